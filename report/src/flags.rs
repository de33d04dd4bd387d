//! The words of the `omniprobe` command that reports and errors name as cures. No other file of this crate spells them.

use omniprobe_analyzers::section::{Hint, Note};

pub(crate) const ALLOW_INCOMPLETE: &str = "--allow-incomplete";
pub(crate) const APPEND: &str = "--append";
pub(crate) const COMPILE: &str = "`omniprobe cc`";
/// The analyzer to choose for figures of waste in a ranking of variants.
pub(crate) const COUNTS_WASTE: &str = "MemoryAnalysis";
pub(crate) const FAIL_ON: &str = "--fail-on";
pub(crate) const FORMAT: &str = "-t";
pub(crate) const INSTRUMENT: &str = "-i";
pub(crate) const KERNELS: &str = "-k";
pub(crate) const LOCATION: &str = "-l";
pub(crate) const ONCE: &str = "-d once";
pub(crate) const TOP: &str = "--top";
pub(crate) const VARIANTS: &str = "--variants";
pub(crate) const WRITE_BASELINE: &str = "`omniprobe -i -a MemoryAnalysis -l FILE.csv`";

/// What to type to follow an analyzer's hint, as a clause.
pub(crate) fn hint(hint: Hint) -> &'static str {
    match hint {
        Hint::StreamAccesses => "--stream shows what the lanes did",
        Hint::PerDispatch => "--per-dispatch lists them all",
        Hint::ChooseKernels => "-k chooses others",
        _ => "--help lists the ways to see more",
    }
}

/// A note, followed by its hint.
pub(crate) fn with_hint(note: &Note) -> String {
    match note.hint {
        Some(it) => format!("{}; {}", note.text, hint(it)),
        None => note.text.clone(),
    }
}
