//! `capture`, `replay` and `tune` of CUDA kernels, with nvcc's and Triton's code on a mock card.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::OnceLock;

use omniprobe_capture::{AllocationKind, Capture};
use omniprobe_tests::{Finished, Run, omniprobe, repository, scratch, tool};
use serde_json::{Value, json};
use tempfile::TempDir;

use super::interception::cc;
use super::{cuda_tool, nvcc};

pub const KERNELS: &str = "tests/programs/capture/cuda_cases.cu";

/// The folder with the mock card, the program and its kernels.
pub fn built() -> &'static Path {
    static FOLDER: OnceLock<PathBuf> = OnceLock::new();
    FOLDER.get_or_init(|| {
        let folder = PathBuf::from(env!("CARGO_TARGET_TMPDIR")).join("cuda-card");
        fs::create_dir_all(&folder).unwrap();
        let [memory, driver] =
            ["mock_card_memory.c", "mock_driver.c"].map(|name| repository("tests/programs/cuda").join(name));
        let link = "-Wl,-Bsymbolic,--allow-multiple-definition,-soname,libcuda.so.1";
        let flags = [memory.to_str().unwrap(), driver.to_str().unwrap(), "-std=gnu17", "-O1", "-shared", "-fPIC", link];
        cc(&folder, "mock_card.c", &[&flags[..], &["-o", "libcuda.so.1"]].concat());
        cc(&folder, "../capture/cuda_cases.c", &["libcuda.so.1", "-O1", "-o", "cuda_cases"]);
        nvcc(&folder, KERNELS, &["-fatbin", "--no-compress"], "with_ptx.fatbin");
        nvcc(&folder, KERNELS, &["-cubin"], "bare.cubin");
        folder
    })
}

/// A folder to work in. Its capture is called `c`.
pub struct Desk(pub TempDir);

impl Desk {
    fn on_mock(&self, mut command: Command) -> Command {
        let path = format!("{}:{}", tool("cuda").join("bin").display(), std::env::var("PATH").unwrap());
        command.current_dir(self.0.path()).env("PATH", path).env("LD_LIBRARY_PATH", built());
        command.env("MOCK_PTXAS", "ptxas").env("OMNIPROBE_SANITIZER", "/absent").env("TRITON_HOME", self.0.path());
        command.env("TRITON_LIBCUDA_PATH", built()).env_remove("TRITON_CACHE_DIR");
        command
    }

    pub fn omniprobe(&self, words: &str) -> Command {
        let mut command = self.on_mock(omniprobe());
        command.args(words.split_whitespace());
        command
    }

    /// `image` is a file of [`built`], or a whole path.
    fn capture(&self, flags: &str, image: impl AsRef<Path>, case: &str) -> Command {
        let mut command = self.omniprobe(&format!("capture -o c {flags} --"));
        command.args([built().join("cuda_cases"), built().join(image), case.into()]);
        command
    }

    fn with_capture(flags: &str, image: &str, case: &str) -> (Self, Finished) {
        let desk = Self(scratch());
        let finished = desk.capture(flags, image, case).succeed();
        assert_eq!(finished.stdout.lines().next(), Some("right"));
        (desk, finished)
    }

    #[track_caller]
    fn json(&self, words: &str, status: i32) -> Value {
        serde_json::from_str(&self.omniprobe(words).arg("--json").finish().exited_with(status).stdout).unwrap()
    }

    #[track_caller]
    fn refuses(&self, words: &str, text: &str) {
        let stderr = self.omniprobe(words).finish().exited_with(2).stderr;
        assert!(stderr.lines().count() == 1 && stderr.contains(text), "no lone {text:?} in {stderr}");
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn open(&self) -> Capture {
        Capture::open(&self.path("c")).unwrap()
    }
}

fn results(versions: &Value) -> Vec<&str> {
    versions.as_array().unwrap().iter().map(|version| version["result"].as_str().unwrap()).collect()
}

#[test]
fn a_list_and_each_kind_of_variable_replay_right_in_any_kind_of_file() {
    let (desk, _) = Desk::with_capture("-k walk -d 3", "with_ptx.fatbin", "walk");
    let kinds = Vec::from_iter(desk.open().description.allocations.iter().map(|it| it.kind));
    let count = |kind| kinds.iter().filter(|&&other| other == kind).count();
    assert_eq!([AllocationKind::Device, AllocationKind::Host, AllocationKind::Managed].map(count), [3, 2, 1]);

    nvcc(desk.0.path(), KERNELS, &["-ptx", "-DFLAW=1"], "moved.ptx");
    nvcc(desk.0.path(), KERNELS, &["--no-compress", "-DFLAW=2"], "flawed");
    fs::copy(built().join("bare.cubin"), desk.path("bare.cubin")).unwrap();
    let versions = &desk.json("replay c --passes 3 --code bare.cubin --code moved.ptx --code flawed", 3)["versions"];
    assert_eq!(results(versions), ["same", "same", "same", "wrong"], "{versions}");
    assert_eq!(versions[0]["time"]["passes"], 3);
    let [difference] = &versions[3]["differences"].as_array().unwrap()[..] else { panic!("{versions}") };
    assert_eq!(
        ["buffer", "count", "index"].map(|key| &difference[key]),
        [&json!("argument 0"), &json!(1), &json!(777)]
    );

    assert_eq!(results(&desk.json("replay c --block 128", 0)["versions"]), ["same", "same"]);
    assert_eq!(results(&desk.json("replay c --grid 15", 3)["versions"]), ["same", "wrong"]);
    let analysed = desk.omniprobe("replay c -i -a MemoryAnalysis").succeed().stdout;
    // The kernel has two stores, and no line table to tell them apart.
    assert!(analysed.contains("executed 2 times, 8 cache lines needed, 16 cache lines used"), "{analysed}");
    assert!(!analysed.contains("launched at"), "{analysed}");
}

#[test]
fn what_cannot_be_replayed_gets_one_line() {
    let (desk, _) = Desk::with_capture("-k walk", "bare.cubin", "forked");
    desk.refuses("replay c --code c/launch", "it holds no CUDA kernel for sm_90");
    desk.refuses("replay c --kernel sweep", "its arguments have (8, 8, 8) bytes, and the captured ones (8, 8, 4)");
    desk.refuses("replay c --block 2048", "its workgroups have 2048 threads");
    desk.refuses("replay c --lds 300000", "more than the GPU has");
    desk.refuses("replay c --emulate gfx942", "its code is for sm_90, which the software GPU cannot emulate");
    desk.refuses("replay c --rebuild", "the capture has no sources");
    let crowded = desk.omniprobe("replay c").env("MOCK_CROWDED", "1").finish().exited_with(125).stderr;
    assert!(crowded.lines().count() == 1 && crowded.contains("cannot be had (the driver gave others)"), "{crowded}");
}

#[test]
fn clusters_shared_memory_and_tensor_maps_are_kept() {
    let (desk, captured) = Desk::with_capture("-k fetch", "with_ptx.fatbin", "fetch");
    assert!(
        captured.stderr.contains("whole allocations are kept") && captured.stderr.contains("cp.async.bulk.tensor"),
        "{captured:?}"
    );
    let description = desk.open().description;
    assert_eq!((description.launch.cluster_size, description.launch.lds_carveout), (Some([2, 1, 1]), Some(75)));
    assert_eq!(description.needs, ["clusters"]);
    let answer = desk.json("replay c --lds 65536", 3);
    assert_eq!((results(&answer["versions"]), &answer["memory"]), (vec!["same", "wrong"], &json!("reachable")));
    desk.refuses("replay c --grid 3", "is not whole clusters");
}

#[test]
fn a_buffer_may_run_across_mappings() {
    let (desk, _) = Desk::with_capture("-k sweep", "bare.cubin", "mapped");
    let original = &desk.json("replay c --passes 1", 0)["versions"][0];
    assert_eq!((&original["result"], &original["compared_bytes"]), (&json!("same"), &json!(6 << 20)));
}

#[test]
fn only_touched_pages_are_kept_unless_the_probes_miss_some() {
    let size = |desk: &Desk| fs::metadata(desk.path("c/before")).unwrap().len();
    let (desk, _) = Desk::with_capture("-k sweep", "with_ptx.fatbin", "sparse");
    assert!((64 << 10..80 << 10).contains(&size(&desk)), "{}", size(&desk));
    let answer = desk.json("replay c --passes 1", 0);
    assert_eq!((results(&answer["versions"]), &answer["memory"]), (vec!["same"], &json!("touched")));
    assert_eq!(fs::read_dir(desk.path("c")).unwrap().count(), 3);

    let unprobed = desk.capture("-k sweep", "bare.cubin", "sparse").succeed().stderr;
    assert!(size(&desk) > 32 << 20 && unprobed.contains("are not known: not instrumented"), "{unprobed}");
    // Pages that changed are kept in any case, so these must be ones that are only read.
    let blind = desk.capture("-k copy", "with_ptx.fatbin", "copies").env("MOCK_BLIND", "1").succeed().stderr;
    assert!(size(&desk) > 4 << 20 && blind.contains("a replay does not give the same results"), "{blind}");
}

#[test]
fn a_kernel_that_faults_leaves_its_input() {
    let desk = Desk(scratch());
    let captured = desk.capture("-k sweep", "bare.cubin", "faults").finish().exited_with(1);
    assert!(captured.stdout.ends_with("gave 700\n"), "{captured:?}");
    assert!(
        captured.stderr.contains("input but no results: the kernel has faulted, with CUDA error 700"),
        "{captured:?}"
    );
    let original = &desk.json("replay c", 3)["versions"][0];
    assert!(
        original["result"] == "stopped" && original["reason"].as_str().unwrap().contains("ILLEGAL_ADDRESS"),
        "{original}"
    );
}

#[test]
fn a_full_disk_leaves_the_program_right_and_no_capture() {
    let desk = Desk(scratch());
    let Finished { stdout, stderr, .. } = desk.capture("-k sweep", "bare.cubin", "cramped").finish().exited_with(125);
    assert!(
        stdout == "right\n" && stderr.lines().count() == 1 && stderr.contains("cannot be written"),
        "{stdout}{stderr}"
    );
    assert_eq!(fs::read_dir(desk.path("")).unwrap().count(), 0);
}

#[test]
fn a_compile_database_gives_the_sources_to_edit_and_tune() {
    let desk = Desk(scratch());
    for (name, folder) in [("cuda_cases.cu", "src"), ("walk.h", "include")] {
        fs::create_dir(desk.path(folder)).unwrap();
        fs::copy(repository("tests/programs/capture").join(name), desk.path(folder).join(name)).unwrap();
    }
    // It has no lines, and its folders of headers are in a file, as CMake has them.
    fs::write(desk.path("includes.rsp"), "-Iinclude").unwrap();
    let flags = "--options-file includes.rsp -DFLAW=0 --generate-code=arch=compute_90,code=[sm_90] -x cu -c src/cuda_cases.cu -o k.o";
    cuda_tool("nvcc").args(flags.split(' ')).current_dir(desk.0.path()).succeed();
    let entry = json!({"directory": desk.0.path(), "file": "src/cuda_cases.cu", "command": format!("nvcc {flags}")});
    fs::write(desk.path("compile_commands.json"), json!([entry]).to_string()).unwrap();
    desk.capture("-k walk", "bare.cubin", "walk").succeed();
    let copies = Vec::from_iter(desk.open().description.build.sources.into_iter().map(|source| source.copy));
    assert_eq!(copies, ["src/cuda_cases.cu", "include/walk.h"]);
    fs::remove_file(desk.path("includes.rsp")).unwrap();

    let tuned = &desk.json("tune c -D FLAW=1,2 --max-registers 32 --passes 1", 0)["captures"][0];
    assert_eq!(
        (&tuned["winner"]["settings"]["defines"], results(&tuned["rejected"])),
        (&json!({"FLAW": "1"}), vec!["wrong"])
    );
    desk.refuses("tune c --waves-per-eu 1,2", "nvcc has no --waves-per-eu");

    fs::write(desk.path("c/sources/include/walk.h"), "#define STEP 2\n#undef FLAW\n#define FLAW 2\n").unwrap();
    assert_eq!(results(&desk.json("replay c --rebuild --no-findings", 3)["versions"]), ["same", "wrong"]);
    desk.refuses("replay c -D STEP=4", "the source defines STEP itself");

    // The original's player, which waits for the rebuilt version, must not be left waiting.
    fs::write(desk.path("c/sources/include/walk.h"), "nonsense").unwrap();
    let broken = desk.omniprobe("replay c --rebuild").finish();
    assert!(broken.stderr.ends_with("the kernel does not compile\n"), "{broken:?}");
}

#[test]
fn a_triton_kernel_becomes_a_script_with_its_winner() {
    let (desk, python) = (Desk(scratch()), tool("triton").join("bin/python"));
    let mut command = desk.omniprobe("capture -o c -k triple --");
    let captured = command.arg(&python).arg(repository("tests/programs/capture/cuda_autotuned.py")).succeed();
    assert!(captured.stdout == "right\n" && captured.stderr.contains("[BLOCK=512, num_warps=2"), "{captured:?}");

    let mut script = desk.on_mock(Command::new(&python));
    script.args(["c/sources/triple_script.py", "--no-findings", "--json", "-D", "num_warps=4", "-D", "num_ctas=2"]);
    let answer = script.env("XDG_CACHE_HOME", repository("target/test-cache")).succeed().stdout;
    let versions = &serde_json::from_str::<Value>(&answer).unwrap()["versions"];
    assert_eq!(results(versions), ["same", "same"]);
    assert_eq!(
        [0, 1].map(|at| json!([versions[at]["grid"][0], versions[at]["block"][0]])),
        [json!([4, 64]), json!([8, 128])]
    );
}
