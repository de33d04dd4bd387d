//! Machine code in the place of source text, for sites whose [`Location`] reads `symbol+0xOFFSET`.
//!
//! It is kept among a kernel's [`Sources`], by offset, under the symbol and an ending that no path has. Traces hold the
//! endings, so they must never change.

use crate::{Location, Sources};

const INSTRUCTIONS: &str = "+(instructions)";
const LABELS: &str = "+(labels)";

/// One instruction of a kernel's machine code.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct MachineLine<'a> {
    /// The function that it is in.
    pub symbol: &'a str,
    /// Its distance from the function's start.
    pub offset: u32,
    /// The label that stands before it.
    pub label: Option<&'a str>,
    /// Its name and operands.
    pub text: &'a str,
}

impl Location {
    /// The symbol and the offset of a place that has no source line.
    pub fn in_machine_code(&self) -> Option<(&str, u32)> {
        let (symbol, offset) = self.file.rsplit_once("+0x").filter(|_| self.line == 0)?;
        Some((symbol, u32::from_str_radix(offset, 16).ok()?))
    }
}

impl Sources {
    /// Keeps the text of the instruction at a place that has no source line.
    pub fn add_instruction(&mut self, place: &Location, text: String) {
        self.add(place, INSTRUCTIONS, text);
    }

    /// Keeps the label that an assembler has left at such a place.
    pub fn add_label(&mut self, place: &Location, label: String) {
        self.add(place, LABELS, label);
    }

    fn add(&mut self, place: &Location, ending: &str, text: String) {
        if let Some((symbol, offset)) = place.in_machine_code() {
            self.0.entry(format!("{symbol}{ending}")).or_default().insert(offset, text);
        }
    }

    /// The source line at `place`, or else its instruction.
    pub fn code(&self, place: &Location) -> Option<&str> {
        match place.in_machine_code() {
            Some((symbol, offset)) => self.line(&format!("{symbol}{INSTRUCTIONS}"), offset),
            None => self.line(&place.file, place.line),
        }
    }

    /// The place as a distance from the last label before it: `label_LoopBeginL+0x1c`.
    pub fn after_label(&self, place: &Location) -> Option<String> {
        let (symbol, offset) = place.in_machine_code()?;
        let (start, label) = self.0.get(&format!("{symbol}{LABELS}"))?.range(..=offset).next_back()?;
        Some(format!("{label}+{:#x}", offset - start))
    }

    /// All the instructions that were kept, in order.
    pub fn machine_lines(&self) -> impl Iterator<Item = MachineLine<'_>> {
        let functions = self.0.iter().filter_map(|(key, lines)| Some((key.strip_suffix(INSTRUCTIONS)?, lines)));
        functions.flat_map(|(symbol, lines)| {
            let labels = self.0.get(&format!("{symbol}{LABELS}"));
            let label = move |offset| Some(labels?.get(offset)?.as_str());
            lines.iter().map(move |(offset, text)| MachineLine { symbol, offset: *offset, label: label(offset), text })
        })
    }
}
