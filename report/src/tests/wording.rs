//! The words of each vendor, and what tells findings apart.

use super::*;
use crate::Builtin::{BasicBlockAnalysis, MemoryAnalysis};

#[test]
fn on_nvidia_amd_s_sentences_stay_and_ours_take_its_words() {
    let gpu = Gpu { architecture: "sm_90".into(), wave_size: 32, ..Gpu::default() };
    let (mut records, wave) = (RecordBuffer::default(), Wave { mask: u32::MAX.into(), ..Wave::default() });
    for (site, space, base, stride) in [(0, Space::Lds, 0, 128), (1, Space::Global, 4, 4)] {
        records.push(&Record::Access(Access { site, space, wave, lanes: Lanes::Strided { base, stride } }));
    }
    records.push(&Record::Block(Span { site: 2, wave, ticks: 40 }));
    let dispatch = dispatch_of(Kernel { gpu, ..kernel("k()", "k.cu") }, 1, 100);
    let write = |analyzer, ending| written(analyzer, ending, |it| deliver(it, dispatch.clone(), &records, None));

    let text = write(MemoryAnalysis, "txt");
    for sentence in [
        "\tread of 4 bytes at IR level\n\texecuted 1 times, 4 cache lines needed, 5 cache lines used\n",
        "lanes start 4 bytes past a sector: 1.2 times the sectors needed, 100% of all excess sectors\n",
        "for 128 bytes more shared memory\n",
    ] {
        assert!(text.contains(sentence), "{sentence:?} in {text}");
    }
    let page = write(MemoryAnalysis, "html");
    let shown = page.split_once("</style>").unwrap().1.split_once("<script>").unwrap().0;
    assert!(["LDS", "wave", "cache line"].iter().all(|word| !shown.contains(word)), "{shown}");

    let file = tempfile::NamedTempFile::new().unwrap();
    let session =
        Session::open_as("svg".parse().unwrap(), &options(file.path()), vec![BasicBlockAnalysis.into()]).unwrap();
    deliver(&session, dispatch, &records, None);
    assert_eq!(session.finish(&Coverage::default()), Ending::Complete);
    let picture = std::fs::read_to_string(file.path()).unwrap();
    assert!(picture.contains("each of 1 SM") && picture.contains("summed over warps") && !picture.contains("XCC"));
}

#[test]
fn of_many_calls_those_that_tell_two_findings_apart_are_shown() {
    let mut kernel = kernel("k()", "k.hip");
    let call = |line| Location { file: "tile.h".into(), line, ..Location::default() };
    let inlined = |own| Site {
        inlined_at: (1..=12).map(|it| call(if it == 10 { own } else { it })).collect(),
        ..kernel.sites.sites[1].clone()
    };
    kernel.sites = Arc::new(SiteTable { sites: vec![inlined(100), inlined(200)], ..SiteTable::default() });
    let (mut records, wave) = (RecordBuffer::default(), Wave { mask: !0, ..Wave::default() });
    for site in 0..2 {
        let lanes = Lanes::Strided { base: 0, stride: 128 };
        records.push(&Record::Access(Access { site, space: Space::Global, wave, lanes }));
    }
    let text = written(MemoryAnalysis, "txt", |session| deliver(session, dispatch_of(kernel, 1, 100), &records, None));
    for line in [100, 200] {
        assert!(
            text.contains(&format!("tile.h:5:0\n\tand at 4 further calls\n\tinlined at tile.h:{line}:0\n")),
            "{text}"
        );
    }
}
