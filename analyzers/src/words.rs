//! Spells numbers, names and places the same way in every summary and every format.

use omniprobe_arch::Vendor;
use omniprobe_events::text::printable;
use omniprobe_events::{AccessKind, Clock, Kernel, Location, Process, Space};

pub use crate::names::{brief_name, short_name, short_names};
use crate::sites::kind_name;

/// Kernels that a list names before it counts the rest.
const NAMED_KERNELS: usize = 3;

/// The words that one vendor's programmers use. Each is in the singular.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Terms {
    /// `wave` or `warp`.
    pub wave: &'static str,
    /// `workgroup` or `thread block`.
    pub workgroup: &'static str,
    /// `compute unit` or `SM`.
    pub unit: &'static str,
    /// `LDS` or `shared memory`.
    pub lds: &'static str,
    /// `line` or `sector`.
    pub line: &'static str,
}

impl Terms {
    /// AMD's words, which also serve where the vendor is not known.
    pub const AMD: Self = Self { wave: "wave", workgroup: "workgroup", unit: "compute unit", lds: "LDS", line: "line" };
    /// NVIDIA's words.
    pub const NVIDIA: Self =
        Self { wave: "warp", workgroup: "thread block", unit: "SM", lds: "shared memory", line: "sector" };

    /// The words for the kernel's GPU.
    pub fn of(kernel: &Kernel) -> Self {
        if Vendor::of(&kernel.gpu.architecture) == Some(Vendor::Nvidia) { Self::NVIDIA } else { Self::AMD }
    }

    /// Puts a phrase of ours, which is written in AMD's words, into these. In it, `line` must mean a cache line, and
    /// nothing may be the user's text.
    pub fn say(self, phrase: &str) -> String {
        if self == Self::AMD {
            return phrase.into();
        }
        let word = |piece: &str| {
            let (word, mark) = piece.split_at(piece.trim_end_matches(|it: char| !it.is_alphabetic()).len());
            let (stem, ending) = word.strip_suffix('s').map_or((word, ""), |stem| (stem, "s"));
            let stem = match stem {
                "wave" => self.wave.into(),
                "workgroup" => self.workgroup.into(),
                "LDS" => self.lds.into(),
                "line" => self.line.into(),
                "Line" => capitalised(self.line),
                other => other.into(),
            };
            format!("{stem}{ending}{mark}")
        };
        let phrase = phrase.replace("cache line", "line").replace("compute unit", self.unit);
        phrase.split_inclusive(|it: char| !it.is_alphabetic()).map(word).collect()
    }
}

/// With a capital as its first letter.
pub fn capitalised(text: &str) -> String {
    let mut letters = text.chars();
    letters.next().into_iter().flat_map(char::to_uppercase).chain(letters).collect()
}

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

/// Three digits and a unit: `1520.0` is `1.52 µs`.
pub fn duration(nanoseconds: f64) -> String {
    let units = [(1e9, "s"), (1e6, "ms"), (1e3, "µs")];
    let Some((size, unit)) = units.into_iter().find(|(size, _)| nanoseconds >= size * 0.9995) else {
        return format!("{:.0} ns", nanoseconds.abs());
    };
    let value = nanoseconds / size;
    format!("{value:.*} {unit}", usize::from(value < 9.995) + usize::from(value < 99.95))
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn phrases_are_put_into_nvidia_s_words() {
        let phrase = "LDS reads by waves: 3 excess cache lines, inlined past a line";
        assert_eq!(Terms::NVIDIA.say(phrase), "shared memory reads by warps: 3 excess sectors, inlined past a sector");
        assert_eq!(Terms::NVIDIA.say("Lines needed"), "Sectors needed");
        assert_eq!(Terms::AMD.say(phrase), phrase);
    }

    #[test]
    fn close_figures_get_the_decimals_that_tell_them_apart() {
        assert_eq!(spelled_apart(1.0, 1.0004), ("1".into(), "1.0004".into()));
        assert_eq!(spelled_apart(0.0, 620.0), ("0".into(), "620".into()));
    }
}
