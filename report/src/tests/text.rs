//! Reports for the eye.

use omniprobe_transport::{Argument, Timing};

use super::*;
use crate::Builtin::{BasicBlockAnalysis, Heatmap, MemoryAnalysis};

fn with_options(change: impl FnOnce(&mut Options), feed: impl FnOnce(&Session)) -> String {
    let file = tempfile::NamedTempFile::new().unwrap();
    let mut options = options(file.path());
    change(&mut options);
    let session = Session::open(&options, vec![MemoryAnalysis.into()]).unwrap();
    feed(&session);
    assert_eq!(session.finish(&Coverage::default()), Ending::Complete);
    std::fs::read_to_string(file.path()).unwrap()
}

#[test]
fn per_dispatch_text_is_amds() {
    let text = with_options(|options| options.per_dispatch = true, |session| run(session, dispatch(3)));
    let expected = "
Memory analysis of copy(float*, int) [clone .kd], dispatch 3

=== L2 cache line use report ======================
k.hip:70001:6
        x = in[i]; // \\u{1b}[2J
            ^
\tread of 4 bytes at IR level (0 bytes at ISA level: \"\")
\texecuted 1 times, 2 cache lines needed, 64 cache lines used
=== End of L2 cache line use report ===============

=== Bank conflicts report =========================
k.hip:70000:6
\tread of 4 bytes at IR level
\texecuted 1 times, 62 bank conflicts in total
=== End of bank conflicts report ====================

coverage: instrumented 1 of 1 dispatch, in 1 kernel
";
    assert_eq!(text, expected);
}

#[test]
fn ten_thousand_dispatches_give_one_screen() {
    for (analyzer, sum) in [
        (MemoryAnalysis, "\texecuted 10000 times, 20000 cache lines needed, 640000 cache lines used\n"),
        (Heatmap, "[clone .kd][1])\n\tpage size = 1048576\n\tpage[0x7f0000000000:7f00000fffff] 640000 accesses\n"),
        (Heatmap, "time_interval report:\n\ttotal time for all 10000 intervals: 400000\n"),
        (BasicBlockAnalysis, "Overhead, Count\n70002,70009,400000,k.hip,0.000000,1.000000,10000\n"),
    ] {
        let text = written(analyzer, "txt", |session| (1..=10_000).for_each(|id| run(session, dispatch(id))));
        assert!(text.contains(sum) && text.contains("sum of 10000 dispatches") && text.lines().count() <= 30, "{text}");
    }
}

#[test]
fn findings_are_ranked_across_kernels_and_show_their_callers() {
    let feed = |session: &Session| {
        for (id, name, stride) in [(1, "mild()", 8), (2, "worst()", 128), (3, "bad()", 32)] {
            let mut kernel = kernel(name, "k.hip");
            let call = |file: &str, line| Location { file: file.into(), line, column: 2, ..Location::default() };
            Arc::make_mut(&mut kernel.sites).sites[1].inlined_at = vec![call("helper.h", 5), call("k.hip", 70_001)];
            deliver(session, dispatch_of(kernel, id, 100), &records(stride), None);
        }
    };
    let text = with_options(|options| options.top = Some(2), feed);
    let global = text.split("=== End").next().unwrap();
    assert_eq!(global.lines().filter_map(|line| line.strip_prefix("\tin ")).collect::<Vec<_>>(), ["worst()", "bad()"]);
    assert!(global.contains("\tinlined at helper.h:5:2\n\tinlined at k.hip:70001:2\n\t        x = in[i];"), "{text}");
    assert!(global.contains("\tlanes are 128 bytes apart: 32.0 times the lines needed, 79% of all excess lines\n"));
    assert!(global.contains("and 1 more, with 3% of the waste; --top 3 shows them"));
}

#[test]
fn variants_are_ranked_for_each_shape_and_named_whole_in_files() {
    let name = format!("void gemm<{}int>(float*, int)", "Sequence<1, 2>, ".repeat(300));
    let ranking = tempfile::Builder::new().suffix(".json").tempfile().unwrap();
    let text = with_options(
        |options| options.variants = Some(ranking.path().into()),
        |session| {
            for (size, variant, stride, time) in [(512, "B=32", 4, 900), (512, "B=64", 128, 700), (99, "B=32", 4, 5)] {
                let kernel = Kernel { variant: Some(variant.into()), ..kernel(&name, "k.hip") };
                let pointer = Argument { index: 0, name: None, bytes: 8, value: (0x7f << 40) + time };
                let arguments = vec![pointer, Argument { index: 1, name: Some("n".into()), bytes: 4, value: size }];
                let dispatch = Dispatch { arguments, ..dispatch_of(kernel, 1, 100) };
                for end in [time * 9, time] {
                    session.timed(&dispatch, Timing { launched: 0, start: 0, end });
                }
                deliver(session, dispatch, &records(stride), None);
            }
        },
    );
    let table = "Variants of gemm for n=512, per dispatch:
      fastest ns  excess lines  conflicts  variant
  1.         700            62         62  B=64
  2.         900             0          0  B=32
";
    assert!(text.contains(table) && text.contains("; variant B=64") && !text.contains("n=99"), "{text}");
    assert!(text.lines().all(|line| line.len() < 160));
    let problems = &json_values(&std::fs::read_to_string(ranking.path()).unwrap())[0]["problems"];
    assert_eq!([&problems[0]["shape"], &problems[1]["shape"]], ["n=512", "n=99"]);
    assert_eq!(
        (&problems[0]["variants"][0]["kernel"], &problems[0]["variants"][0]["mean_ns"]),
        (&name.into(), &3500.into())
    );
}
