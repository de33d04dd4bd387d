//! Spells numbers, names and places the same way in every summary and every format.

use std::hash::BuildHasher;

use omniprobe_events::text::printable;
use omniprobe_events::{AccessKind, Clock, Location, Process, Space};

use crate::sites::kind_name;

/// The longest kernel name that is shown whole.
const MAX_CHARS: usize = 100;
/// Kernels that a list names before it counts the rest.
const NAMED_KERNELS: usize = 3;

/// `1 dispatch`, `2 dispatches`.
pub fn count(number: u64, noun: &str) -> String {
    let ending = match number {
        1 => "",
        _ if noun.ends_with("ch") || noun.ends_with('s') => "es",
        _ => "s",
    };
    format!("{number} {noun}{ending}")
}

/// A share from 0 to 1. Only none and all read as 0% and 100%.
pub fn percent(share: f64) -> String {
    match share * 100.0 {
        part if part > 0.0 && part < 1.0 => "<1%".into(),
        part if part > 99.0 && part < 100.0 => ">99%".into(),
        part => format!("{part:.0}%"),
    }
}

/// `15872` is `15,872`.
pub fn grouped(number: u64) -> String {
    match number {
        ..1000 => number.to_string(),
        _ => format!("{},{:03}", grouped(number / 1000), number % 1000),
    }
}

/// `1500` is `1.5k`.
pub fn compact(number: u64) -> String {
    scaled(number, 1000, &["", "k", "M", "G", "T", "P", "E"])
}

/// `1536` is `1.5 KiB`.
pub fn byte_size(bytes: u64) -> String {
    scaled(bytes, 1024, &[" B", " KiB", " MiB", " GiB", " TiB", " PiB", " EiB"])
}

fn scaled(value: u64, base: u64, units: &[&str]) -> String {
    let power = value.max(1).ilog(base);
    decimal(value as f64 / base.pow(power) as f64, 2) + units[power as usize]
}

/// With at most this many decimals, and no zeros at their end.
fn decimal(value: f64, decimals: usize) -> String {
    format!("{value:.decimals$}").trim_end_matches('0').trim_end_matches('.').into()
}

/// Two numbers, with as many decimals as it takes to tell them apart.
pub fn spelled_apart(first: f64, second: f64) -> (String, String) {
    let both = |decimals| (decimal(first, decimals), decimal(second, decimals));
    (2..13).map(both).find(|(first, second)| first != second).unwrap_or_else(|| both(2))
}

/// Such as `process 100 on node1, rank 3`.
pub fn process_name(process: &Process) -> String {
    let rank = process.rank.map(|rank| format!(", rank {rank}")).unwrap_or_default();
    printable(&format!("process {} on {}{rank}", process.pid, process.host)).into()
}

/// The file's path, or AMD's words for an unknown one.
pub fn file_name(location: &Location) -> &str {
    if location.file.is_empty() { "<unknown source file>" } else { &location.file }
}

/// The file's name without its folder.
pub fn base_name(location: &Location) -> &str {
    file_name(location).rsplit('/').next().unwrap_or_default()
}

/// `FILE:LINE:COLUMN`. Where a symbol and an offset stand for the file, a long symbol is shortened.
pub fn place(location: &Location) -> String {
    let file = match location.file.rsplit_once("+0x").filter(|_| location.line == 0) {
        Some((symbol, offset)) => format!("{}+0x{}", short_name(symbol), printable(offset)),
        None => printable(file_name(location)).into(),
    };
    format!("{file}:{}:{}", location.line, location.column)
}

/// Such as `LDS read of 4 bytes`.
pub fn access_name(space: Space, kind: AccessKind, bytes: u32) -> String {
    let space = if space == Space::Lds { "LDS" } else { "global" };
    format!("{space} {} of {}", kind_name(kind), count(bytes.into(), "byte"))
}

/// What a block's duration counts.
pub fn tick_name(clock: Clock) -> &'static str {
    if clock == Clock::Instructions { "instructions" } else { "cycles" }
}

/// Such as `a(), b(), c() and 2 more`.
pub fn kernel_names(kernels: &[&str]) -> String {
    let named = kernels.iter().take(NAMED_KERNELS).map(|name| short_name(name)).collect::<Vec<_>>().join(", ");
    match kernels.len().saturating_sub(NAMED_KERNELS) {
        0 => named,
        more => format!("{named} and {more} more"),
    }
}

/// A kernel's name for the eye. A long one loses its parameters or its innermost template arguments, and gains a hash
/// that tells it from similar names.
pub fn short_name(name: &str) -> String {
    if name.chars().count() <= MAX_CHARS {
        return printable(name).into();
    }
    let room = MAX_CHARS - " #123456".len();
    // The template arguments say more than the parameters do.
    let without_parameters =
        name.find(">(").filter(|_| name.ends_with(')')).map(|end| format!("{}(...)", &name[..=end]));
    let fitting = without_parameters
        .into_iter()
        .chain((0..4).rev().map(|depth| folded(name, depth)))
        .find(|text| text.chars().count() <= room);
    let short = fitting.unwrap_or_else(|| folded(name, 0).chars().take(room - 3).chain("...".chars()).collect());
    format!("{} #{:06x}", printable(&short), rustc_hash::FxBuildHasher.hash_one(name) & 0xff_ffff)
}

/// Replaces what stands inside more than `kept_depth` brackets with dots.
fn folded(name: &str, kept_depth: usize) -> String {
    let (mut text, mut depth) = (String::new(), 0usize);
    for c in name.chars() {
        if matches!(c, '>' | ')') {
            depth = depth.saturating_sub(1);
        }
        if depth <= kept_depth {
            text.push(c);
        }
        if matches!(c, '<' | '(') {
            text.push_str(if depth == kept_depth { "..." } else { "" });
            depth += 1;
        }
    }
    text
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn long_names_become_short_and_stay_apart() {
        let name =
            |tile| format!("void ck::gemm<ck::Grid<{}{tile}>, true>(float*)", "ck::Sequence<1, 2>, ".repeat(200));
        assert!(short_name(&name(64)).starts_with("void ck::gemm<ck::Grid<...>, true>(float*) #"));
        assert_ne!(short_name(&name(64)), short_name(&name(128)));
        assert_eq!(short_name(&"é".repeat(5000)).chars().count(), MAX_CHARS);
        assert_eq!(short_name("copy(float*)"), "copy(float*)");
        assert!(
            short_name(&format!("void k<float, 4>({}int)", "float*, ".repeat(20)))
                .starts_with("void k<float, 4>(...) #")
        );
    }

    #[test]
    fn close_figures_get_the_decimals_that_tell_them_apart() {
        assert_eq!(spelled_apart(1.0, 1.0004), ("1".into(), "1.0004".into()));
        assert_eq!(spelled_apart(0.0, 620.0), ("0".into(), "620".into()));
    }
}
