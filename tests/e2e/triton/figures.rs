//! Triton kernels on the software GPU, against figures worked out here.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::Path;
use std::process::Command;

use omniprobe_tests::{Clang, Rocm, Row, Run, read_csv, repository, sum};

use super::{User, files_in};

const EXAMPLE: &str = "assets/examples/triton/with_hip.py";
const KERNELS: &str = "assets/examples/triton/kernels.py";
const ACCESSES: &str = "tests/programs/triton/accesses.py";
const CLONED: &str = "instrumented.hsaco";
const LINE_BYTES: u64 = 128;

/// A MemoryAnalysis table.
struct Report(Vec<Row>);

impl Report {
    /// Runs a script that checks its own results. `observe` is `never` for clones and `always` for direct observation.
    fn of(user: &User, script: &str, flags: &str, observe: &str) -> Self {
        let mut command = user.python(&format!("-i -d 1 -a MemoryAnalysis -c clones -l report.csv {flags}"));
        let run = command.arg(repository(script)).env("OMNIPROBE_OBSERVE", observe).succeed();
        assert!(run.stdout.contains(": ok"), "{}", run.stdout);
        Self(read_csv(&user.path("report.csv")))
    }

    /// Sums of `columns` over the accesses to `space` on the line of `file` that holds `text`.
    fn totals<const N: usize>(&self, variant: &str, place: (&str, &str), space: &str, columns: [&str; N]) -> [u64; N] {
        let (file, line) = (repository(place.0), line_of(place.0, place.1));
        let rows: Vec<_> = (self.0.iter())
            .filter(|row| file.as_os_str() == row.text("file") && row.number("line") == line as u64)
            .filter(|row| row.text("space") == space && row.text("variant").contains(variant))
            .collect();
        assert!(!rows.is_empty(), "nothing at {place:?} for {variant:?}: {:#?}", self.0);
        columns.map(|column| sum(rows.iter().copied(), column))
    }

    fn lines(&self, variant: &str, place: (&str, &str)) -> [u64; 3] {
        self.totals(variant, place, "global", ["executions", "lines_needed", "lines_used"])
    }

    /// Lines used and conflicts, for each variant, source line, space and kind.
    fn costs(&self) -> BTreeMap<[&str; 6], [u64; 2]> {
        self.costs_by(["kernel", "variant", "file", "line", "space", "kind"])
    }

    fn costs_by<const N: usize>(&self, columns: [&str; N]) -> BTreeMap<[&str; N], [u64; 2]> {
        let mut costs = BTreeMap::<_, [u64; 2]>::new();
        for row in &self.0 {
            let key = columns.map(|column| row.text(column));
            for (total, column) in costs.entry(key).or_default().iter_mut().zip(["lines_used", "bank_conflicts"]) {
                *total += row.number(column);
            }
        }
        costs
    }
}

fn line_of(file: &str, text: &str) -> usize {
    1 + fs::read_to_string(repository(file)).unwrap().lines().position(|line| line.contains(text)).unwrap()
}

/// Executions, lines needed and lines used, for waves whose active lanes each take one of these 4-byte elements.
fn count<Wave: Iterator<Item = u64>>(waves: impl IntoIterator<Item = Wave>) -> [u64; 3] {
    let waves = waves.into_iter().map(Vec::from_iter).filter(|elements| !elements.is_empty());
    waves.fold([0; 3], |[executions, needed, used], elements| {
        let lines = elements.iter().map(|element| element * 4 / LINE_BYTES).collect::<BTreeSet<_>>().len() as u64;
        [executions + 1, needed + lines.min((elements.len() as u64 * 4).div_ceil(LINE_BYTES)), used + lines]
    })
}

/// Each code object that Triton made has its kernel's instructions and metadata again in one with clones.
fn originals_are_unchanged(cache: &Path) {
    let code_objects = files_in(cache).into_iter().filter(|file| file.extension().is_some_and(|end| end == "hsaco"));
    let (cloned, originals): (Vec<_>, Vec<_>) = code_objects.partition(|file| file.ends_with(CLONED));
    assert_eq!((cloned.len(), originals.len()), (4, 4));
    let describe = |file: &Path, name: &str| {
        let llvm = |tool, flags: &[&str]| Command::new(Clang::V22.program(tool)).args(flags).arg(file).succeed().stdout;
        let code = llvm("llvm-objdump", &[&format!("--disassemble-symbols={name}")]);
        let code = code.lines().filter_map(|line| Some(line.split_once("//")?.1.split_once(':')?.1.to_owned()));
        let notes = llvm("llvm-readelf", &["--notes"]);
        let mut kernels = notes.split("\namdhsa.target").next().unwrap().split("\n  - ");
        (Vec::from_iter(code), kernels.find(|kernel| kernel.contains(&format!(" {name}.kd"))).map(str::to_owned))
    };
    for original in &originals {
        let name = original.file_stem().unwrap().to_str().unwrap();
        let (code, metadata) = describe(original, name);
        assert!(code.len() > 20 && metadata.as_ref().is_some_and(|it| it.contains(".vgpr_count")));
        // An object with one kernel ends in more padding.
        let length = code.iter().rposition(|word| word.trim() == "BF810000").expect("it has an s_endpgm") + 1;
        let is_same = |(other, notes): (Vec<String>, _)| other.starts_with(&code[..length]) && notes == metadata;
        assert!(cloned.iter().any(|file| is_same(describe(file, name))), "{original:?} was changed");
    }
}

#[test]
fn the_examples_give_the_right_figures_and_compile_once() {
    let user = User::new();
    let report = Report::of(&user, EXAMPLE, "", "never");

    // A lane has four elements in a row. The ragged tail makes Triton mask them, and so load them, one by one.
    let starts = (0..3072).step_by(256).flat_map(|wave| wave..wave + 4);
    let add = count(starts.map(|start| (0..64).map(move |lane| start + 4 * lane).filter(|&element| element < 2500)));
    for text in ["tl.load(x + offsets, mask=inside)", "tl.load(y + offsets", "left + right"] {
        assert_eq!(report.lines("BLOCK=1024", (KERNELS, text)), add, "{text}");
    }

    let pieces = (0..8).flat_map(|row| (0..781).step_by(64).map(move |start| (row * 781, start)));
    let softmax = count(pieces.map(|(row, start)| row + start..row + (start + 64).min(781)));
    for text in ["row = tl.load", "powers / total"] {
        assert_eq!(report.lines("BLOCK=1024", (KERNELS, text)), softmax, "{text}");
    }

    // Each workgroup reads a band of both matrices, 16 bytes a lane. A tile's row of 32 halves uses half a line.
    for (block, warps) in [(32, 2), (64, 4)] {
        let variant = format!("BLOCK_M={block}, BLOCK_N={block}, BLOCK_K=32, num_warps={warps}, num_stages=2");
        let bytes = (128 / block) * (128 / block) * block * 128 * 2;
        let (executions, needed) = (bytes / (64 * 16), bytes / LINE_BYTES);
        assert_eq!(report.lines(&variant, (KERNELS, "tl.load(a +")), [executions, needed, needed * 2]);
        assert_eq!(report.lines(&variant, (KERNELS, "tl.load(b +")), [executions, needed, needed * 64 / block]);
        assert_eq!(report.totals(&variant, (KERNELS, "tl.store(c +"), "global", ["lines_needed"]), [256]);
    }

    let compiled = || {
        let files = files_in(&user.path("clones")).into_iter();
        Vec::from_iter(files.map(|file| (fs::metadata(&file).unwrap().modified().unwrap(), file)))
    };
    let before = compiled();
    originals_are_unchanged(&user.path("clones"));
    assert_eq!(Report::of(&user, EXAMPLE, "", "always").costs(), report.costs());
    assert_eq!(compiled(), before, "the second run compiled something");
    assert!(!user.path(".triton").exists());
}

/// Gives the examples' report, once their clones and observation agree on it.
fn examples_on(user: &User, wave_lanes: u64) -> Report {
    let report = Report::of(user, EXAMPLE, "", "never");
    let observed = Report::of(user, EXAMPLE, "", "always");
    // The back end gives some instructions the line of a neighbour, so lines are not compared.
    let [by_clones, by_observation] =
        [&report, &observed].map(|it| it.costs_by(["variant", "space", "kind", "kernel"]));
    assert_eq!(by_clones, by_observation);
    let is_misnamed = |row: &&Row| row.text("space") == "global" && row.text("isa_instruction").starts_with("ds_");
    assert_eq!(report.0.iter().filter(is_misnamed).count(), 0);
    let executions = report.totals("BLOCK=1024", (KERNELS, "row = tl.load"), "global", ["executions"]);
    assert_eq!(executions, [8 * 781u64.div_ceil(wave_lanes)]);
    assert!(report.0.iter().any(|row| row.text("kernel").starts_with("matmul") && row.text("space") == "lds"));
    report
}

#[test]
fn the_examples_are_analysed_on_gfx950_where_they_load_into_lds_and_transpose() {
    let report = examples_on(&User::with("gfx950", Rocm::V7), 64);
    for site in [["buffer_load_dwordx4", "lds"], ["ds_read_b64_tr_b16", "lds"]] {
        assert!(report.0.iter().any(|row| [row.text("isa_instruction"), row.text("space")] == site), "{site:?}");
    }
}

#[test]
fn the_examples_are_analysed_on_gfx1100() {
    examples_on(&User::with("gfx1100", Rocm::V6), 32);
}

#[test]
fn the_examples_are_analysed_on_gfx1201() {
    examples_on(&User::with("gfx1201", Rocm::V7), 32);
}

#[test]
fn scaled_products_of_small_floats_are_right_on_gfx950() {
    let script = repository("tests/programs/triton/scaled_products.py");
    let stdout = User::with("gfx950", Rocm::V7).python("-l /dev/null").arg(script).succeed().stdout;
    let instructions = ["v_mfma_scale_f32_16x16x128", "v_mfma_scale_f32_32x32x64", "tr_b8", "tr_b4"];
    assert!(instructions.iter().all(|name| stdout.contains(name)) && stdout.ends_with(": ok\n"), "{stdout}");
}

#[test]
fn masks_buffers_atomics_copies_and_shared_memory_are_right() {
    let user = User::new();
    let report = Report::of(&user, ACCESSES, "", "never");
    let spaced = |lanes: u64, every: usize, stride: u64| count([(0..lanes).step_by(every).map(|lane| lane * stride)]);

    // The first uses plain pointers, and the second buffers.
    for stride in [8, 32] {
        let variant = format!("STRIDE={stride},");
        assert_eq!(report.lines(&variant, (ACCESSES, "# masked load")), spaced(64, 3, stride));
        assert_eq!(report.lines(&variant, (ACCESSES, "# masked store")), spaced(64, 3, 1));
    }
    assert_eq!(report.lines("", (ACCESSES, "# masked atomic")), spaced(40, 1, 2));
    assert_eq!(report.lines("", (ACCESSES, "# called atomic")), spaced(1, 1, 1));
    assert_eq!(report.lines("", (ACCESSES, "# asynchronous copy")), spaced(64, 1, 8));
    assert_eq!(report.totals("", (ACCESSES, "# asynchronous copy"), "lds", ["executions", "bank_conflicts"]), [1, 0]);

    // Unswizzled, each lane reads its own 128-byte row in 8 pieces, so the 8 lanes of each of 8 groups collide.
    let conflicts = |variant, text| report.totals(variant, (ACCESSES, text), "lds", ["bank_conflicts"])[0];
    assert_eq!(conflicts("SWIZZLE=1,", "# tile load"), 8 * 8 * (8 - 1));
    assert_eq!(conflicts("SWIZZLE=32,", "# tile load"), 0);
    assert_eq!(conflicts("SWIZZLE=", "# tile store"), 0);

    // 22 lanes read from 64 elements of 4 bytes, of 8 bytes, and of 8 bytes that start 8 bytes into a line.
    let same_settings = report.0.iter().filter(|row| row.text("kind") == "read").filter_map(|row| {
        Some((row.text("variant").strip_prefix("STRIDE=1, num_warps=1, num_stages=2")?, row.number("lines_used")))
    });
    assert_eq!(Vec::from_iter(same_settings), [("", 2), (", x=*fp64, out=*fp64", 4), (", build=3", 5)]);

    assert_eq!(Report::of(&user, ACCESSES, "", "always").costs(), report.costs());

    // The cache holds clones with every probe by now, which a scope must not get.
    let line = line_of(ACCESSES, "# tile load");
    let clones = || files_in(&user.path("clones")).iter().filter(|file| file.ends_with(CLONED)).count();
    let earlier = clones();
    let scoped = Report::of(&user, ACCESSES, &format!("-k ^trans --instrumentation-scope accesses.py:{line}"), "never");
    assert_eq!(clones(), earlier + 2, "only the two variants that -k names need clones");
    let mut expected = report.costs();
    expected.retain(|key, _| key[3] == line.to_string());
    assert_eq!(scoped.costs(), expected);
}

#[test]
fn an_autotuner_times_originals_and_the_findings_are_its_winners() {
    let run = User::new().python("-i -a MemoryAnalysis --top 99").arg(repository(EXAMPLE)).succeed();
    let of_matmul: Vec<_> = run.stdout.lines().filter(|line| line.starts_with("\tin matmul")).collect();
    let is_winners = |line: &&str| line.ends_with("the autotuner's choice");
    assert!(!of_matmul.is_empty() && of_matmul.iter().all(is_winners), "{}", run.stdout);

    let caller = format!("launched at {}:{} `add[", repository(EXAMPLE).display(), line_of(EXAMPLE, "    add[("));
    for words in ["an autotuner timed 2 dispatches without probes; the findings leave out 1 variant", &caller] {
        assert!(run.stdout.contains(words), "there is no {words:?} in:\n{}", run.stdout);
    }
}
