//! The card checks the interpreter. These tests make that one wrong, by having it misread a dword of the code.

use super::*;

fn misreading(card: &Card, flags: &str, dwords: &str) -> Command {
    let mut command = card.analysing(flags, &cases());
    command.arg("literals").env("OMNIPROBE_SHADOW_MISREAD", dwords);
    command
}

fn doubted(card: &Card) -> Vec<String> {
    let rows = card.rows().into_iter().filter(|row| row.text("coverage").starts_with("not to be trusted: "));
    let mut kernels = Vec::from_iter(rows.map(|row| row.kernel().to_owned()));
    kernels.dedup();
    kernels
}

#[test]
fn a_wrong_integer_or_float_is_noticed_and_a_last_bit_is_not() {
    let card = Card::new();
    let run = misreading(&card, "", "1234567=1234568").succeed();
    assert_eq!(run.stdout, "literals: ok\n");
    has(&run.stderr, "differs from the card in 64 of 256 bytes");
    has(&run.stderr, "with 0x01234568 for 0x01234567");
    assert_eq!(doubted(&card), ["offset"]);

    misreading(&card, "", "4049999a=404a999a").succeed();
    assert_eq!(doubted(&card), ["scale"]);
    misreading(&card, "", "4049999a=4049999b").succeed();
    assert_eq!((doubted(&card), card.rows().len()), (Vec::new(), 4));
}

#[test]
fn doubted_figures_are_judged_by_no_gate_and_no_diff() {
    let card = Card::new();
    misreading(&card, "-l right.csv --fail-on excess-lines", "").finish().exited_with(3);
    misreading(&card, "--record run.trace --fail-on excess-lines", "4049999a=404a999a").succeed();
    for new in ["table.csv", "run.trace"] {
        has(&card.omniprobe(&format!("diff right.csv {new}")).succeed().stderr, "not compared: scale");
    }
    let alone = misreading(&card, "-k scale --fail-on excess-lines", "4049999a=404a999a").finish().exited_with(3);
    has(&alone.stderr, "no figures are to be trusted");
}

#[test]
fn results_that_depend_on_the_order_of_atomics_raise_no_doubt() {
    let card = Card::new();
    has(&card.case("", "queue").stderr, "depend on the order of its atomics");
    assert!(card.rows().iter().all(|row| row.text("coverage") == "complete"));
}

#[test]
fn an_unknown_instruction_ends_the_shadow_run_alone() {
    // It takes the place of `s_endpgm`.
    let run = misreading(&Card::new(), "", "bf810000=bfff0000").succeed();
    assert_eq!(run.stdout, "literals: ok\n");
    has(&run.stderr, "is invalid or not implemented");
}
