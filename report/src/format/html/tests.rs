//! The page's size and its pictures of lanes. tests/e2e looks at it in a browser.

use std::sync::Arc;

use omniprobe_transport::record::{Access, Lanes, RecordBuffer, Span, Wave};
use omniprobe_transport::{
    AccessKind, AccessSite, Allocation, BlockSite, Coverage, Dispatch, Gpu, Kernel, Location, Outcome, Probes, Record,
    Sink, Site, SiteKind, SiteTable, Sources, Space,
};

use crate::tests::{deliver, dispatch_of, kernel, written};
use crate::{Builtin, Ending, Options, Session};

const SITES: u32 = 120;
const BUFFER: Allocation = Allocation { start: 1 << 40, bytes: 1 << 24, number: 1, label: None };

/// A long name, 1200 long lines of source, and sites that take turns: global, LDS, block.
fn large_kernel(number: u64) -> Kernel {
    let file = format!("/home/someone/project/src/kernels/kernel_{number}.hip");
    let site = |id: u32| Site {
        location: Location { file: file.clone(), line: id * 10 + 5, column: 9, ..Location::default() },
        kind: match id % 3 {
            2 => SiteKind::Block(BlockSite { index: id, ..BlockSite::default() }),
            _ => SiteKind::Access(AccessSite { kind: AccessKind::Read, bytes: 4, ..AccessSite::default() }),
        },
        ..Site::default()
    };
    let lines = (1..=SITES * 10).map(|line| (line, "sum += a[i << 2] & b->c<T>(\"d\"); ".repeat(4))).collect();
    Kernel {
        name: format!("void gemm_{number}<{}>(float*)", "Tile<128, 64>, ".repeat(300)),
        gpu: Gpu { architecture: "gfx942".into(), wave_size: 64, ..Gpu::default() },
        code_hash: number,
        sites: Arc::new(SiteTable { sites: (0..SITES).map(site).collect(), ..SiteTable::default() }),
        sources: Sources([(file.clone(), lines)].into()),
        ..Kernel::default()
    }
}

fn scattered_records(random: &mut fastrand::Rng) -> RecordBuffer {
    let mut records = RecordBuffer::default();
    for site in 0..SITES {
        let wave = Wave { mask: u64::MAX, time: site.into(), ..Wave::default() };
        let mut scattered = |start, bytes| [0; 64].map(|_| start + random.u64(..bytes / 4) * 4);
        match site % 3 {
            0 => records.push_lanes(site, Space::Global, wave, &scattered(BUFFER.start, BUFFER.bytes)),
            1 => records.push_lanes(site, Space::Lds, wave, &scattered(0, 1 << 12)),
            _ => records.push(&Record::Block(Span { site, wave, ticks: 100 })),
        }
    }
    records
}

#[test]
fn the_page_of_200_large_wasteful_kernels_stays_under_10_mb() {
    let folder = tempfile::tempdir().unwrap();
    let options = Options { location: Some(folder.path().join("report.html")), ..Options::default() };
    let analyzers = [Builtin::MemoryAnalysis, Builtin::Heatmap, Builtin::BasicBlockAnalysis];
    let session = Session::open(&options, analyzers.map(Into::into).into()).unwrap();
    let mut random = fastrand::Rng::with_seed(1);
    for id in 1..=200 {
        let (kernel, probes) = (Arc::new(large_kernel(id)), Probes::ACCESSES | Probes::BLOCKS);
        let allocations = Arc::new(vec![BUFFER]);
        let dispatch = Arc::new(Dispatch { id, probes, kernel: kernel.clone(), allocations, ..Dispatch::default() });
        let mut reader = session.reader(&dispatch);
        session.read(&mut reader, scattered_records(&mut random).batch(&kernel.sites));
        session.end(&dispatch, vec![reader], &Outcome { kernel, incomplete: None });
    }
    assert_eq!(session.finish(&Coverage::default()), Ending::Complete);

    let page = std::fs::read_to_string(options.location.unwrap()).unwrap();
    println!("{} bytes", page.len());
    assert!(page.len() < 10_000_000, "{} bytes", page.len());
    let sections: Vec<_> = page.split("<section id=\"k").skip(1).collect();
    assert_eq!(sections.len(), 200);
    for part in ["<figure ", "class=\"source\"", "Time in blocks", "Left out to keep the page small"] {
        assert!(sections.iter().all(|section| section.contains(part)), "{part}");
    }
}

/// The value of an attribute of the page's only figure, as a list.
fn figure_attribute(kernel: Kernel, record: Access, attribute: &str) -> Vec<String> {
    let mut records = RecordBuffer::default();
    records.push(&Record::Access(record));
    let page = written(Builtin::MemoryAnalysis, "html", |it| deliver(it, dispatch_of(kernel, 1, 100), &records, None));
    let (_, rest) = page.split_once(&format!(" {attribute}=\"")).unwrap();
    rest.split('"').next().unwrap().split(',').map(Into::into).collect()
}

#[test]
fn atomics_on_one_word_are_drawn_with_a_pass_for_each_lane() {
    let one_word = Lanes::Strided { base: 8, stride: 0 };
    let access = Access { site: 0, space: Space::Lds, wave: Wave { mask: !0, ..Wave::default() }, lanes: one_word };
    let mut atomic = kernel("k()", "k.hip");
    let add = AccessSite { kind: AccessKind::ReadWrite, bytes: 4, ..AccessSite::default() };
    Arc::make_mut(&mut atomic.sites).sites[0].kind = SiteKind::Access(add);
    let groups = figure_attribute(atomic.clone(), access, "data-groups").join(",").replace("&quot;", "\"");
    let mut passes = [0; 32];
    passes[2] = 32;
    let group = |lanes| serde_json::json!({ "lanes": lanes, "passes": passes, "conflicts": 31, "times": 1 });
    assert_eq!(groups, serde_json::json!([group("0–31"), group("32–63")]).to_string());
    assert_eq!(figure_attribute(atomic, access, "data-banks"), ["2"; 64]);
}

#[test]
fn a_wave_is_drawn_at_its_own_width_however_few_lanes_are_active() {
    let wave = Wave { mask: 0xffff, ..Wave::default() };
    let access = Access { site: 1, space: Space::Global, wave, lanes: Lanes::Strided { base: 0, stride: 256 } };
    for (architecture, wave_size) in [("gfx942", 64), ("sm_90", 32)] {
        let gpu = Gpu { architecture: architecture.into(), wave_size, ..Gpu::default() };
        let offsets = figure_attribute(Kernel { gpu, ..kernel("k()", "k.hip") }, access, "data-offsets");
        assert_eq!(offsets.len(), wave_size as usize);
    }
}
