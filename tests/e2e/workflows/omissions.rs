//! What a run left out is in its data, and what is no regression is not called one.

use omniprobe_tests::read_csv;

use super::support::{Folder, has};

/// Checks that every format of a run says `omission`, and so does a merge of each table.
#[track_caller]
fn is_in_every_format(folder: &Folder, trace: &str, status: i32, omission: &str) {
    for ending in ["txt", "csv", "json", "html", "sarif", "parquet"] {
        let file = format!("all.{ending}");
        folder.omniprobe(&format!("analyze {trace} -a MemoryAnalysis -l {file}"), status);
        if ending != "parquet" {
            has(&folder.text(&file), omission);
        }
        if ["csv", "json", "parquet"].contains(&ending) {
            folder.omniprobe(&format!("merge {file} -l merged.csv"), status);
            has(&folder.text("merged.csv"), omission);
        }
    }
}

#[test]
fn a_scope_shows_everywhere_and_hides_no_waste_from_diff() {
    let folder = Folder::with_partial();
    folder.observe("-i -a MemoryAnalysis -l whole.csv -- ./plain two-lines", 0);
    let run =
        folder.observe("--instrumentation-scope :9 --fail-on uninstrumented --record scoped.trace -- ./plain x", 3);
    has(&run.stderr, "1 dispatch had code without probes");
    is_in_every_format(&folder, "scoped.trace", 0, "left out: code outside the scope :9");

    has(&folder.omniprobe("diff whole.csv merged.csv", 3).stdout, "0 better, 1 unchanged, 1 not compared");
    has(&folder.omniprobe("diff whole.csv scoped.trace --allow-incomplete", 0).stdout, "0 better");
}

#[test]
fn a_scope_says_when_it_matches_everything_nothing_or_cannot_apply() {
    let folder = Folder::with_partial();
    let scoped = |scope: &str, rest: &str| {
        folder.observe(&format!("-i -a MemoryAnalysis -l out.csv --instrumentation-scope {scope} -- {rest}"), 0).stderr
    };
    scoped("./partial.hip", "./plain ragged 64 1");
    let rows = read_csv(&folder.join("out.csv"));
    assert_eq!(Vec::from_iter(rows.iter().map(|row| (row.number("line"), row.text("coverage")))), [(24, "complete")]);
    has(&scoped("./artial.hip", "./plain two-lines"), "the scope ./artial.hip matches nothing");
    has(&scoped(":9", "./cloned two-lines"), "the scope does not apply to kernels that `omniprobe cc` has compiled");
}

#[test]
fn an_unprobed_call_shows_everywhere_and_fails_the_gate() {
    let folder = Folder::with_partial();
    folder.emulate("--fail-on excess-lines,uninstrumented --record cloned.trace -- ./cloned indirect", 3);
    is_in_every_format(&folder, "cloned.trace", 0, "indirect call");

    has(&folder.observe("--fail-on excess-lines -l whole.csv -- ./plain indirect", 3).stderr, "62 excess lines");
    has(&folder.omniprobe("diff whole.csv merged.csv", 3).stdout, " 0 better");
}

#[test]
fn a_killed_program_shows_everywhere() {
    let folder = Folder::with_partial();
    folder.emulate("-a MemoryAnalysis --record killed.trace -- ./cloned killed", 137);
    is_in_every_format(&folder, "killed.trace", 125, "the program was ended by signal 9");
}

#[test]
fn diff_passes_any_size_or_sampling_of_one_binary_and_fails_a_wider_stride() {
    let folder = Folder::with_partial();
    let runs = [("", 1), ("", 33), ("", 1000), ("", 100_000), ("--sample 4", 1000), ("--sample 3", 100_000)];
    for (index, (flags, count)) in runs.iter().enumerate() {
        folder.emulate(&format!("-i -a MemoryAnalysis {flags} -l {index}.csv -- ./cloned ragged {count} 2"), 0);
    }
    for (old, new) in (0..runs.len()).flat_map(|old| (0..runs.len()).map(move |new| (old, new))) {
        has(&folder.omniprobe(&format!("diff {old}.csv {new}.csv"), 0).stdout, "0 sites worse, 0 better");
    }
    for (count, stride) in [(1000, 3), (100_000, 4)] {
        folder.emulate(&format!("-i -a MemoryAnalysis -l worse.csv -- ./cloned ragged {count} {stride}"), 0);
        has(&folder.omniprobe("diff 2.csv worse.csv", 3).stdout, "1 site worse");
    }
}

#[test]
fn a_damaged_baseline_is_refused_by_its_line() {
    let folder = Folder::new();
    folder.emulate("-i -a MemoryAnalysis -l good.csv -- ./strides 32 1", 0);
    let good = folder.text("good.csv");
    let (header, rows) = good.split_once('\n').unwrap();
    for (damaged, line) in [
        (format!("{header}\n<<<<<<< HEAD\n{rows}=======\n{rows}>>>>>>> fix\n"), 2),
        (format!("<<<<<<< HEAD\n{good}=======\n{good}>>>>>>> fix\n"), 1),
        (format!("{good}{}", &rows[..rows.find(",4,").unwrap()]), good.lines().count() + 1),
        (format!("{good}{}", rows.replace(",write,4,4,", ",write,4,8,")), good.lines().count() + 1),
    ] {
        std::fs::write(folder.join("damaged.csv"), damaged).unwrap();
        has(&folder.omniprobe("diff damaged.csv good.csv", 2).stderr, &format!("damaged.csv: line {line}"));
    }
}

#[test]
fn two_outputs_on_one_path_are_refused_however_it_is_spelled() {
    let folder = Folder::new();
    std::fs::write(folder.join("x"), "earlier").unwrap();
    std::os::unix::fs::symlink("x", folder.join("link")).unwrap();
    for flags in [
        "-l x --record x",
        "-l link --record ./missing/../x",
        "-l x --variants x",
        "--variants link --record x",
        "-a MemoryAnalysis Heatmap -l y.csv --record y.Heatmap.csv",
        "-l y.%p --record y.%p",
    ] {
        has(&folder.emulate(&format!("-i {flags} -- ./strides 1 1"), 2).stderr, "it would serve both");
        assert_eq!(folder.text("x"), "earlier");
    }
}

#[test]
fn many_processes_give_one_finding() {
    let folder = Folder::new();
    std::fs::write(folder.join("thrice"), "for i in 1 2 3; do ./strides 32 1; done").unwrap();
    let report = folder.emulate("-i -a MemoryAnalysis -- sh thrice", 0).stdout;
    assert_eq!(report.matches("strides.hip:12:").count(), 1, "{report}");
    has(&report, "executed 12 times, 24 cache lines needed, 768 cache lines used");
    has(&report, "instrumented 3 of 3 dispatches, in 1 kernel");
}
