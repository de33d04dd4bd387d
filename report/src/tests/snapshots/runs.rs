//! The runs that the snapshots show. None needs a GPU, a compiler or a clock.

use std::sync::Arc;

use omniprobe_transport::record::{Access, Lanes, RecordBuffer, Span, Totals, Wave};
use omniprobe_transport::trace::Trace;
use omniprobe_transport::{
    AccessKind, AccessSite, Allocation, Argument, Batch, BlockSite, Coverage, Dispatch, Gpu, IsaAccess, Kernel,
    Location, Needs, Outcome, Probes, Process, Record, SharedArray, Sink, Site, SiteKind, SiteTable, Skipped, Sources,
    Space, Timing, WorkgroupFilter,
};

use crate::Session;
use crate::tests::deliver;

/// Feeds a session, and gives what its source would know at the end.
pub(super) type Run = fn(&Session) -> Coverage;

const FILE: &str = "/src/tiles.hip";
const SOURCE: [&str; 8] = [
    "__global__ void transpose(const float* in, float* out, int n) {",
    "\tfloat x = fetch(in, i * n); // \"é\" <b>",
    "  tile[row][column] = x;",
    "  __syncthreads();",
    "  out[i] = tile[column][row];",
    "  for (int k = 0; k < n; k++)",
    "    atomicAdd(&count, 1);",
    "}",
];
const INPUT: u64 = 0x7f00_0000_0000;
const OUTPUT: u64 = 0x7f00_0020_0000;

const GLOBAL_READ: u32 = 0;
const LDS_WRITE: u32 = 1;
const LDS_READ: u32 = 2;
const GLOBAL_WRITE: u32 = 3;
const LDS_ATOMIC: u32 = 4;
const FIRST_BLOCK: u32 = 5;
const LOOP_BLOCK: u32 = 6;

fn sites() -> SiteTable {
    let at = |file: &str, line, column| Location { file: file.into(), line, column, function: "transpose".into() };
    let site = |line, column, kind| Site { location: at(FILE, line, column), inlined_at: Vec::new(), kind };
    let access = |kind, mnemonic: &str, array: Option<&SharedArray>| {
        let isa = Some(IsaAccess { mnemonic: mnemonic.into(), bytes: 4 });
        SiteKind::Access(AccessSite { kind, bytes: 4, isa, array: array.cloned(), ..AccessSite::default() })
    };
    let block = |index, end_line| {
        let instructions = [("v_add_f32".into(), 2), ("s_branch".into(), 1)].into();
        SiteKind::Block(BlockSite { index, end_line, instructions })
    };
    let tile = SharedArray { name: "_ZZ9transposeE4tile".into(), bytes: 16384, element_bytes: 4, row_bytes: 256 };
    let count = SharedArray { name: "count".into(), bytes: 4, element_bytes: 4, row_bytes: 0 };
    let inlined = Site {
        location: at("/src/fetch.h", 3, 10),
        inlined_at: vec![at(FILE, 2, 12)],
        kind: access(AccessKind::Read, "global_load_dword", None),
    };
    let sites = vec![
        inlined,
        site(3, 21, access(AccessKind::Write, "ds_write_b32", Some(&tile))),
        site(5, 12, access(AccessKind::Read, "ds_read_b32", Some(&tile))),
        site(5, 10, access(AccessKind::Write, "global_store_dword", None)),
        site(7, 5, access(AccessKind::ReadWrite, "ds_add_u32", Some(&count))),
        site(2, 2, block(0, 5)),
        site(6, 3, block(1, 7)),
    ];
    SiteTable { sites, ..SiteTable::default() }
}

fn kernel(name: &str) -> Kernel {
    let lines = (1..).zip(SOURCE.map(String::from)).collect();
    Kernel {
        symbol: "_Z6symbol".into(),
        name: name.into(),
        gpu: Gpu { architecture: "gfx942".into(), wave_size: 64, ..Gpu::default() },
        code_hash: name.len() as u64,
        sites: Arc::new(sites()),
        sources: Sources([(FILE.into(), lines)].into()),
        ..Kernel::default()
    }
}

fn tuned(variant: &str) -> Kernel {
    Kernel { variant: Some(variant.into()), ..kernel("transpose(float const*, float*, int)") }
}

fn dispatch(id: u64, kernel: Kernel) -> Dispatch {
    let argument = |index, name: &str, bytes, value| Argument { index, name: Some(name.into()), bytes, value };
    let allocation = |number, start| Allocation { start, bytes: 1 << 14, number, label: None };
    Dispatch {
        id,
        grid: [4, 1, 1],
        workgroup_size: [64, 1, 1],
        lds_bytes: 16388,
        arguments: vec![argument(0, "in", 8, INPUT), argument(1, "out", 8, OUTPUT), argument(2, "n", 4, 64)],
        probes: Probes::ACCESSES | Probes::BLOCKS | Probes::INTERVALS,
        process: Arc::new(Process { pid: 100, host: "node1".into(), rank: None, program: "/bin/tiles".into() }),
        kernel: Arc::new(kernel),
        allocations: Arc::new(vec![allocation(1, INPUT), allocation(2, OUTPUT)]),
        ..Dispatch::default()
    }
}

fn wave(mask: u64, time: u64) -> Wave {
    Wave { mask, time, workgroup: [2, 0, 0], xcc: 1, shader_engine: 2, compute_unit: 3, ..Wave::default() }
}

fn strided(site: u32, space: Space, wave: Wave, base: u64, stride: i64) -> Record<'static> {
    Record::Access(Access { site, space, wave, lanes: Lanes::Strided { base, stride } })
}

fn buffer(records: &[Record]) -> RecordBuffer {
    let mut buffer = RecordBuffer::default();
    records.iter().for_each(|record| buffer.push(record));
    buffer
}

/// One wave's way through the kernel, which reads with its lanes `stride` bytes apart.
fn transposing(stride: i64) -> RecordBuffer {
    buffer(&[
        strided(GLOBAL_READ, Space::Global, wave(!0, 10), INPUT, stride),
        strided(LDS_WRITE, Space::Lds, wave(!0, 20), 0, 4),
        strided(LDS_READ, Space::Lds, wave(!0, 30), 0, stride),
        strided(GLOBAL_WRITE, Space::Global, wave(!0, 40), OUTPUT, 4),
        Record::Block(Span { site: FIRST_BLOCK, wave: wave(!0, 5), ticks: 1400 }),
        Record::Block(Span { site: LOOP_BLOCK, wave: wave(0xff, 1500), ticks: 70 }),
    ])
}

/// Half a wave writes past the end of a buffer, all lanes add to one counter, and one access goes to scratch memory.
fn misbehaving() -> RecordBuffer {
    buffer(&[
        Record::BlockEntry { site: FIRST_BLOCK, wave: wave(!0, 1) },
        strided(GLOBAL_WRITE, Space::Global, wave(0xffff_ffff, 10), OUTPUT + (1 << 14) - 64, 8),
        strided(GLOBAL_READ, Space::Scratch, wave(1, 20), 0, 4),
        Record::BlockEntry { site: LOOP_BLOCK, wave: wave(!0, 25) },
        strided(LDS_ATOMIC, Space::Lds, wave(!0, 30), 16384, 0),
        Record::Interval(Span { site: LOOP_BLOCK, wave: wave(!0, 25), ticks: 40 }),
    ])
}

pub(super) fn empty(_: &Session) -> Coverage {
    Coverage::default()
}

/// Dispatches with every kind of gap, two variants of one kernel, and a second process.
pub(super) fn with_gaps(session: &Session) -> Coverage {
    deliver(session, dispatch(1, tuned("TILE=64")), &transposing(256), None);
    deliver(session, dispatch(2, tuned("TILE=64")), &transposing(256), None);
    let filter = WorkgroupFilter { start: [2, 0, 0], end: [4, u32::MAX, u32::MAX], sample_every: 2 };
    deliver(session, Dispatch { filter, ..dispatch(3, tuned("TILE=32")) }, &transposing(4), None);
    session.timed(&dispatch(4, tuned("TILE=32")), Timing { launched: 1, start: 100, end: 1900 });
    deliver(session, dispatch(5, kernel("=overrun<\"a,b\">()")), &misbehaving(), Some("the program died"));
    deliver(session, Dispatch { probes: Probes::NONE, ..dispatch(6, kernel("unprobed()")) }, &buffer(&[]), None);

    // A kernel without source lines, on a GPU without a model, whose accesses were counted on the device.
    let mut closed = Kernel { sources: Sources::default(), ..kernel("closed()") };
    closed.gpu.architecture = "gfx803".into();
    let sites = Arc::make_mut(&mut closed.sites);
    sites.sites.iter_mut().for_each(|site| *site = Site { kind: site.kind.clone(), ..Site::default() });
    sites.uncovered.insert("image_load".into(), 2);
    let (site, space) = (GLOBAL_READ, Space::Global);
    let totals = Totals { site, space, executions: 1000, lines_needed: 2000, lines_used: 3000, bank_conflicts: 0 };
    let process = Arc::new(Process { pid: 200, host: "node2".into(), rank: Some(1), program: "/bin/tiles".into() });
    let records = buffer(&[Record::Totals(totals), strided(GLOBAL_WRITE, Space::Global, wave(0b101, 7), OUTPUT, 4)]);
    deliver(session, Dispatch { process, counted: true, ..dispatch(1, closed) }, &records, None);

    let skipped = vec![Skipped { kernel: "fill()".into(), reason: "it has no clone".into(), dispatches: 3 }];
    let losses = vec!["the trace is cut short".into()];
    Coverage { instrumenting: true, seen: 10, deselected: 1, skipped, losses, ..Coverage::default() }
}

/// An earlier version of [`with_gaps`]'s first kernel, which wasted less.
pub(super) fn earlier(session: &Session) -> Coverage {
    deliver(session, dispatch(1, tuned("TILE=64")), &transposing(8), None);
    Coverage::default()
}

pub(super) fn timed(session: &Session) -> Coverage {
    session.timed(&dispatch(1, tuned("TILE=64")), Timing { launched: 10, start: 20, end: 35 });
    let process = Arc::new(Process { pid: 200, host: "node2".into(), rank: Some(1), ..Process::default() });
    let other = Dispatch { process, ..dispatch(1, kernel("=fill<\"a\">()")) };
    session.timed(&other, Timing { launched: 40, start: 50, end: 75 });
    Coverage { seen: 3, losses: vec!["the trace is cut short".into()], ..Coverage::default() }
}

/// The frozen trace of `assets/workloads/patterns.cu`.
pub(super) fn recorded(session: &Session) -> Coverage {
    let path = concat!(env!("CARGO_MANIFEST_DIR"), "/../tests/fixtures/patterns.v1.trace");
    Trace::open(std::fs::File::open(path).unwrap()).unwrap().replay(&Relocating(session), 1)
}

/// Moves every source file to `/src`. SARIF names a file differently if it lies in the checkout that runs the test.
struct Relocating<'a>(&'a Session);

fn relocated(kernel: &Kernel) -> Arc<Kernel> {
    let moved = |file: &str| format!("/src/{}", file.rsplit('/').next().unwrap());
    let mut kernel = kernel.clone();
    for site in &mut Arc::make_mut(&mut kernel.sites).sites {
        let places = site.inlined_at.iter_mut().chain([&mut site.location]);
        places.for_each(|place| place.file = moved(&place.file));
    }
    kernel.sources.0 = kernel.sources.0.into_iter().map(|(file, lines)| (moved(&file), lines)).collect();
    Arc::new(kernel)
}

impl Sink for Relocating<'_> {
    type Reader = <Session as Sink>::Reader;

    fn needs(&self) -> Needs {
        self.0.needs()
    }

    fn reader(&self, dispatch: &Arc<Dispatch>) -> Self::Reader {
        self.0.reader(dispatch)
    }

    fn read(&self, reader: &mut Self::Reader, batch: Batch) {
        self.0.read(reader, batch);
    }

    fn end(&self, dispatch: &Arc<Dispatch>, readers: Vec<Self::Reader>, outcome: &Outcome) {
        self.0.end(dispatch, readers, &Outcome { kernel: relocated(&outcome.kernel), ..outcome.clone() });
    }

    fn timed(&self, dispatch: &Dispatch, timing: Timing) {
        self.0.timed(dispatch, timing);
    }
}
