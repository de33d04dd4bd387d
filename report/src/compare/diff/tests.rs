//! Which changes pass, and which sites are taken for the same.

use super::{Diff, Leniency};
use crate::compare::sums::tests::{HEADER, read};

/// A read that needs 100 lines and uses `used`.
fn global(line: u32, column: u32, used: u32) -> String {
    format!("k(float*),1,/old/k.hip,{line},{column},global,read,4,50,100,{used},0,complete\n")
}

fn lds(line: u32, conflicts: u32) -> String {
    format!("k(float*),1,/old/k.hip,{line},3,lds,read,4,50,0,0,{conflicts},complete\n")
}

/// The text, followed by the warnings.
fn lenient(old: &str, new: &str, leniency: Leniency) -> String {
    let [old, new] = [old, new].map(|rows| read([HEADER, rows].concat()).unwrap());
    let diff = Diff::new(&old, &new, leniency);
    assert_eq!(diff.passes(), !diff.text().contains("FAILED"));
    diff.text() + &diff.warnings().join("\n")
}

fn diff(old: &str, new: &str) -> String {
    lenient(old, new, Leniency::default())
}

#[track_caller]
fn has(text: &str, wanted: &str) {
    assert!(text.contains(wanted), "no {wanted:?} in:\n{text}");
}

#[test]
fn moved_lines_new_indentation_and_another_checkout_change_nothing() {
    let old = [global(10, 12, 100), global(11, 14, 3200), lds(12, 3100)].concat();
    let new = [global(11, 14, 100), global(12, 16, 3200), lds(40, 3100)].concat().replace("/old/", "/ci/build/");
    has(&diff(&old, &new), "passed: 0 sites worse, 0 better, 3 unchanged");
}

#[test]
fn a_clean_access_above_a_wasteful_one_is_not_taken_for_it() {
    let new = [global(10, 12, 100), global(11, 12, 3200)].concat();
    has(&diff(&global(10, 12, 3200), &new), "passed: 0 sites worse, 0 better, 2 unchanged");
}

#[test]
fn one_site_s_gain_does_not_hide_another_s_loss() {
    let old = [global(10, 12, 100), global(11, 12, 3200)].concat();
    let text = diff(&old, &[global(20, 12, 3200), global(21, 12, 100)].concat());
    has(
        &text,
        "Worse:\n  /old/k.hip:20:12 in k(float*)\n    global read of 4 bytes: 1 -> 32 lines used per line needed (was line 10)",
    );
    has(&text, "FAILED: 1 site worse, 1 better, 0 unchanged");
}

#[test]
fn more_dispatches_are_no_regression_and_fewer_hide_none() {
    let thrice: String = (1..=3).map(|id| lds(5, 100).replace("),1,", &format!("),{id},"))).collect();
    has(&diff(&lds(5, 100), &thrice), "passed: 0 sites worse, 0 better, 1 unchanged");
    let text = diff(&thrice, &lds(5, 150));
    has(&text, "2 -> 3 bank conflicts per execution");
    has(&text, "100 -> 150      3 -> 1  k(float*)");
}

#[test]
fn the_tolerance_covers_growth_up_to_itself_and_never_a_first_conflict() {
    let leniency = Leniency { tolerance: 0.05, ..Leniency::default() };
    has(&lenient(&global(1, 1, 200), &global(1, 1, 210), leniency), "passed: 0 sites worse, 1 within the tolerance");
    has(&lenient(&global(1, 1, 200), &global(1, 1, 211), leniency), "FAILED");
    has(&lenient(&lds(1, 0), &lds(1, 1), leniency), "FAILED");
}

#[test]
fn new_waste_fails_and_waste_that_is_gone_counts_as_better() {
    let (clean, both) = (global(1, 1, 100), global(1, 1, 100) + &lds(2, 50));
    has(&diff(&clean, &both), "new LDS read of 4 bytes: 1 bank conflicts per execution");
    has(&diff(&both, &clean), "passed: 0 sites worse, 1 better");
    has(&diff(&clean, &(clean.clone() + &lds(2, 50).replace("k(", "other("))), "FAILED: 1 site worse");
}

#[test]
fn a_kernel_is_known_again_with_other_parameters_or_another_name() {
    has(&diff(&lds(1, 50), &lds(1, 25).replace("k(float*)", "k(int)")), "k(int), which was k(float*)");
    has(&diff(&lds(1, 50), &lds(9, 50).replace("k(", "renamed(")), "passed: 0 sites worse, 0 better, 1 unchanged");
}

#[test]
fn nothing_to_compare_fails() {
    has(&diff(&lds(1, 0), ""), "nothing was analysed in NEW");
    has(&diff("", &lds(1, 0)), "nothing was analysed in OLD");
    has(&diff(&lds(1, 0), &global(1, 1, 100).replace("k(", "other(")), "no kernel in common");
}

#[test]
fn what_is_missing_is_said() {
    let old = lds(1, 50) + &global(2, 2, 100).replace("k(", "other(");
    has(&diff(&old, &lds(1, 50)), "other(float*) has no figures in NEW");
    let cut = lds(1, 50).replace("complete", "incomplete: the program died");
    has(&diff(&lds(1, 50), &cut), "NEW is incomplete");
    let allowed = lenient(&lds(1, 50), &cut, Leniency { incomplete: true, ..Leniency::default() });
    has(&allowed, "1 unchanged\nNEW: incomplete: the program died (k(float*))");
    has(&allowed, "passed");
    has(&diff(&lds(1, 50), &lds(1, 50).replace("complete", "sampled: 1 workgroup in 8")), "NEW: sampled");
}
