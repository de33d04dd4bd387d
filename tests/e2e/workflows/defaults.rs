//! The launcher and the daemon agree on the analyzers that a run gets by default.

use omniprobe_tests::{Run, omniprobe};

use super::support::has;

#[test]
fn triton_is_asked_for_the_clones_that_the_analyzers_need() {
    for (flags, clones) in [
        ("", "accesses"),
        ("-l blocks.pftrace", "blocks"),
        ("-l report.html", "accesses"),
        ("-a BasicBlockAnalysis", "blocks"),
        ("-a BasicBlockLogger Heatmap", "both"),
        ("-a ./libmine.so", "both"),
        ("--record run.trace", "both"),
    ] {
        let variables = omniprobe().args(["-i", "--env-dump"]).args(flags.split_whitespace()).succeed().stdout;
        has(&variables, &format!("OMNIPROBE_TRITON_CLONES={clones} "));
    }
}
