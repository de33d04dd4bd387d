//! The kernels of assets/workloads/costs.cu, played from their index formulas and held against an H200's counters.

use std::sync::Arc;

use omniprobe_events::AccessKind::{self, Read, ReadWrite, Write};
use omniprobe_events::record::{RecordBuffer, Span, Wave};
use omniprobe_events::{Argument, BlockSite, Device, Dispatch, Provenance, Record, Resources, SiteKind, Space};

use super::*;
use crate::testing::{access_site, dispatch, site};
use crate::{Measured, Table};

const COUNTERS: &str = include_str!("../../../assets/workloads/costs.h200.csv");
const N: u64 = 1 << 24;
const SIDE: u64 = 1 << 12;
const IN: u64 = 1 << 40;
const OUT: u64 = 2 << 40;

/// One thread of a block of 8 warps.
#[derive(Clone, Copy)]
struct Thread {
    block: [u64; 2],
    x: u64,
    y: u64,
}

impl Thread {
    fn local(self) -> u64 {
        self.y * 32 + self.x
    }

    fn index(self) -> u64 {
        self.block[0] * 256 + self.local()
    }
}

type Step = (Space, AccessKind, u64);

fn load(element: u64) -> Step {
    (Space::Global, Read, IN + 4 * element)
}

fn store(element: u64) -> Step {
    (Space::Global, Write, OUT + 4 * element)
}

fn scramble(i: u64) -> u64 {
    u64::from(((i ^ i >> 15) as u32).wrapping_mul(2654435761) >> 3)
}

fn steps(kernel: &str, is_fixed: bool, thread: Thread) -> Vec<Step> {
    let (i, [column, row]) = (thread.index(), thread.block);
    let choose = |wasteful, fixed| if is_fixed { fixed } else { wasteful };
    let (x, y) = (column * 32 + thread.x, row * 8 + thread.y);
    let mut steps: Vec<Step> = match kernel {
        "all_fields" => (0..5).map(|field| load(choose(i * 5 + field, field * N + i))).collect(),
        "one_field" | "mostly_arithmetic" => vec![load(choose(i * 8, i))],
        "neighbours" => vec![load(i + 32 - choose(1, 32)), load(i + 32), load(i + 32 + choose(1, 32))],
        "column_store" => return vec![load(y * SIDE + x), store(choose(x * SIDE + y, y * SIDE + x))],
        "tile_columns" => {
            let (pitch, turns) = (choose(32, 33), (thread.y..32).step_by(8));
            let fill = |y| [load((row * 32 + y) * SIDE + x), (Space::Lds, Write, 4 * (y * pitch + thread.x))];
            let drain = |y| {
                [(Space::Lds, Read, 4 * (thread.x * pitch + y)), store((column * 32 + y) * SIDE + row * 32 + thread.x)]
            };
            return turns.clone().flat_map(fill).chain(turns.flat_map(drain)).collect();
        }
        "hidden_conflict" => {
            let staged =
                [(Write, 0), (Read, 32)].map(|(kind, flip)| (Space::Lds, kind, (thread.local() ^ flip) * choose(8, 4)));
            (0..4).map(|part| load(part * N + i)).chain(staged).collect()
        }
        "large_table" => vec![load(choose(scramble(i) & (8 * N - 1), i))],
        "small_table" => vec![load(N + i), load(2 * N + i), load(choose(scramble(i), i) & 255)],
        "row_per_thread" => (0..64).map(|k| load(choose(i * 64 + k, k * N / 8 + i))).collect(),
        "private_array" if !is_fixed => {
            let bin = |k: u64, kind| (Space::Scratch, kind, 4 * (scramble(i) >> (5 * k) & 31));
            let updates = (0..4).flat_map(|k| [bin(k, Read), bin(k, Write)]);
            (0..32).map(|k| (Space::Scratch, Write, 4 * k)).chain(updates).chain([bin(4, Read), load(i)]).collect()
        }
        "private_array" => vec![load(i)],
        "one_counter" => return vec![load(i), (Space::Global, ReadWrite, OUT + 4 * choose(0, i))],
        _ => panic!("costs.cu has no {kernel}"),
    };
    steps.push(store(i));
    steps
}

/// Each step of a thread is a site of `bytes`, on a line of its own. A last site is a block of `instructions`.
fn play(
    launch: Dispatch,
    bytes: u32,
    instructions: u32,
    mut provenance: Provenance,
    steps: impl Fn(Thread) -> Vec<Step>,
) -> CostTable {
    let first = steps(Thread { block: [0; 2], x: 0, y: 0 });
    let line = |number| if provenance.operator.is_some() { 0 } else { number };
    let mut sites: Vec<_> = (1..).zip(&first).map(|(number, step)| access_site(line(number), step.1, bytes)).collect();
    let block = BlockSite { instructions: [("add".into(), instructions)].into(), ..BlockSite::default() };
    sites.push(site(0, SiteKind::Block(block)));
    let mut kernel = Arc::unwrap_or_clone(dispatch("sm_90", sites).kernel);
    kernel.gpu.wave_size = 32;
    let workgroup_size = if launch.grid[1] == 1 { [256, 1, 1] } else { [32, 8, 1] };
    let launch = Dispatch { kernel: kernel.into(), workgroup_size, ..launch };

    let mut resources = Resources::default();
    let mut h200 = Device::default();
    (h200.units, h200.gigahertz, h200.dram_rate, h200.cache_bytes) = (132, 1.98, 4814.0, 50 << 20);
    (resources.registers, resources.device) = (32, Some(h200));
    resources.scratch_bytes = if first.iter().any(|step| step.0 == Space::Scratch) { 128 } else { 0 };
    provenance.resources = Some(resources.into());

    let mut records = RecordBuffer::default();
    for flat in (0..launch.grid[0] * launch.grid[1]).step_by(launch.filter.sample_every as usize) {
        let workgroup = [flat % launch.grid[0], flat / launch.grid[0], 0];
        for index in 0..8 {
            let wave = Wave { mask: u32::MAX.into(), workgroup, index, ..Wave::default() };
            let thread = |x| Thread { block: [workgroup[0].into(), workgroup[1].into()], x, y: index.into() };
            let lanes: Vec<_> = (0..32).map(|x| steps(thread(x))).collect();
            for (id, step) in first.iter().enumerate() {
                records.push_lanes(id as u32, step.0, wave, &Vec::from_iter(lanes.iter().map(|lane| lane[id].2)));
            }
            records.push(&Record::Block(Span { site: first.len() as u32, wave, ticks: 0 }));
        }
    }
    let mut state = CostAnalysis.begin_launch(&launch, &provenance);
    CostAnalysis.read(&mut state, records.batch(&launch.kernel.sites), &mut |_| {});
    CostAnalysis.end_launch(&launch, &launch.kernel, &provenance, vec![state])
}

fn sampled(grid: [u32; 3], sample_every: u32) -> Dispatch {
    let mut launch = Dispatch { grid, ..Dispatch::default() };
    launch.filter.sample_every = sample_every;
    launch
}

struct Case {
    name: &'static str,
    nanoseconds: f64,
    dram_bytes: f64,
    l2_bytes: f64,
    table: CostTable,
}

/// Each wasteful kernel, and then its mended form.
fn cases() -> Vec<Case> {
    let case = |line: &'static str| {
        let (name, figures) = line.split_once(',').unwrap();
        let figures: Vec<f64> = figures.split(',').map(|figure| figure.parse().unwrap()).collect();
        let (kernel, is_fixed) = (name.split('<').next().unwrap(), name.ends_with("<true>"));
        let grid = match kernel {
            "column_store" => [128, 512, 1],
            "tile_columns" => [128, 128, 1],
            "row_per_thread" => [8192, 1, 1],
            "one_counter" => [4096, 1, 1],
            _ => [65536, 1, 1],
        };
        let (blocks, lds_bytes) = (grid[0] * grid[1], if kernel == "tile_columns" { 4224 } else { 0 });
        let launch = Dispatch { lds_bytes, ..sampled(grid, blocks / 64 + 37) };
        let instructions = figures[6] as u32 / (blocks * 8);
        let table = play(launch, 4, instructions, Provenance::default(), |thread| steps(kernel, is_fixed, thread));
        let (dram_bytes, l2_bytes) = (figures[1] + figures[2], 32.0 * (figures[3] + figures[4]));
        Case { name, nanoseconds: figures[0] * 1e3, dram_bytes, l2_bytes, table }
    };
    COUNTERS.lines().skip(1).map(case).collect()
}

fn gain(table: &CostTable) -> f64 {
    table.forecast().nanoseconds / (table.forecast().nanoseconds - table.forecast().saved())
}

#[test]
fn estimates_agree_with_an_h200() {
    let mut cases = cases();
    for case in &cases {
        let (l2, dram) = (case.table.l2_bytes() / case.l2_bytes, case.table.dram_bytes() / case.dram_bytes);
        let time = case.table.model_nanoseconds() / case.nanoseconds;
        println!("{}: L2 {l2:.2}, DRAM {dram:.2}, time {time:.2}", case.name);
        assert!(
            (0.75..1.25).contains(&l2) && (0.75..1.25).contains(&dram) && (0.6..1.6).contains(&time),
            "{}",
            case.name
        );
    }
    for is_measured in [false, true] {
        for pair in cases.chunks_mut(2) {
            pair.iter_mut()
                .for_each(|case| case.table.take_time(Measured::new(is_measured.then_some(case.nanoseconds), 1.0)));
            let (real, estimate) = (pair[0].nanoseconds / pair[1].nanoseconds, gain(&pair[0].table));
            let bounds = if real < 2.0 { 1.0..=1.15 } else { (real.min(10.0) / 2.0).max(1.5)..=real * 2.0 };
            println!("{}: gains {real:.2}, and by estimate {estimate:.2}", pair[0].name);
            assert!(bounds.contains(&estimate), "{}: {estimate} for {real}", pair[0].name);
            assert_eq!(gain(&pair[1].table), 1.0, "{}", pair[1].name);
        }
    }
}

#[test]
fn each_cause_is_named_with_its_change() {
    let cases = cases();
    for (kernel, cause, change) in [
        ("one_field", "strided", "split the struct"),
        ("column_store", "strided", "stage the tile through shared memory"),
        ("tile_columns", "bank-conflicts", "pad "),
        ("large_table", "scattered", "sort or group the indices"),
        ("row_per_thread", "strided", "let a warp share each row"),
        ("private_array", "scratch", "index the array only with constants"),
        ("one_counter", "contended-atomics", "reduce within the warp"),
    ] {
        let first = &cases.iter().find(|case| case.name.starts_with(kernel)).unwrap().table.forecast().savings[0];
        assert!(first.cause == cause && first.change.starts_with(change), "{kernel}: {first:?}");
    }
}

#[test]
fn a_kernel_that_the_model_cannot_explain_is_promised_little() {
    let mut table = cases().swap_remove(2).table;
    assert!(gain(&table) > 2.0);
    table.take_time(Measured::new(Some(20.0 * table.model_nanoseconds()), 1.0));
    assert_eq!((gain(&table), table.forecast().limit, table.forecast().harmless), (1.0, "not known", 1));
}

/// As cuBLAS's kernels for odd sizes do, each thread moves 8 adjacent halves one by one.
#[test]
fn an_odd_dimension_is_found_among_the_arguments() {
    let product = |columns: u64| {
        let mut provenance = Provenance::default();
        provenance.operator = Some("aten::mm".into());
        let sizes = [4096 | columns << 32, 768 | 393 << 32, 2 * columns, IN, OUT];
        let arguments = sizes.map(|value| Argument { value, bytes: 8, ..Argument::default() }).into();
        play(Dispatch { arguments, ..sampled([393, 64, 1], 449) }, 2, 100, provenance, |thread| {
            let (row, column) = (thread.block[1] * 64 + thread.local() / 4, thread.x % 4 * 8);
            let read = (0..8).map(|k| (Space::Global, Read, IN + 2 * (row * 768 + column + k)));
            read.chain(
                (0..8).map(|k| (Space::Global, Write, OUT + 2 * (row * columns + thread.block[0] * 32 + column + k))),
            )
            .collect()
        })
    };
    let odd = product(50257);
    assert_eq!(odd.forecast().savings[0].change, "pad the dimension of 50257 to a multiple of 8, such as 50264");
    assert!(product(50304).forecast().savings.iter().all(|saving| saving.cause != "misaligned-dimension"));
}

#[test]
fn a_dispatch_without_records_or_a_grid_has_one_row() {
    let launch = dispatch("", Vec::new());
    let mut rows = Vec::new();
    CostAnalysis.end(&launch, &launch.kernel, Vec::new()).rows(&mut |row| rows.push(format!("{:?}", &row[3..6])));
    assert_eq!(rows, [r#"[Text(""), Unsigned(2001), Unsigned(0)]"#]);
}
