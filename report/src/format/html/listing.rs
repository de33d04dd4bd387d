//! The text that a kernel's figures stand beside: its source, or else its machine code.

use std::collections::BTreeMap;

use omniprobe_transport::{Location, MachineLine, Sources};

/// Instructions that lie further apart than the longest one have a gap between them.
const LONGEST_INSTRUCTION: u32 = 16;

/// A file and a line. In machine code, a function and the number of a row.
pub(super) type Line<'a> = (&'a str, u32);

pub(super) struct Listing<'a> {
    sources: &'a Sources,
    /// Machine code, a row for each label and each instruction. Only instructions have an offset.
    rows: BTreeMap<Line<'a>, (Option<u32>, String)>,
    /// By the function and the offset.
    row_numbers: BTreeMap<(&'a str, u32), u32>,
}

impl<'a> Listing<'a> {
    pub fn new(sources: &'a Sources) -> Self {
        let mut listing = Self { sources, rows: BTreeMap::new(), row_numbers: BTreeMap::new() };
        let (mut number, mut last_offset) = (0, 0);
        for MachineLine { symbol, offset, label, text, .. } in sources.machine_lines() {
            number += 1 + u32::from(offset.abs_diff(last_offset) > LONGEST_INSTRUCTION);
            if let Some(label) = label {
                listing.rows.insert((symbol, number), (None, format!("{label}:")));
                number += 1;
            }
            listing.rows.insert((symbol, number), (Some(offset), format!("    {text}")));
            listing.row_numbers.insert((symbol, offset), number);
            last_offset = offset;
        }
        listing
    }

    pub fn is_machine_code(&self) -> bool {
        !self.rows.is_empty()
    }

    pub fn line_of(&self, place: &'a Location) -> Line<'a> {
        let row = place.in_machine_code().and_then(|at| Some((at.0, *self.row_numbers.get(&at)?)));
        row.unwrap_or((&place.file, place.line))
    }

    pub fn text(&self, line: Line<'a>) -> Option<&str> {
        self.rows.get(&line).map(|(_, text)| text.as_str()).or_else(|| self.sources.line(line.0, line.1))
    }

    /// What stands in the margin: a line's number, or an instruction's offset.
    pub fn margin(&self, line: Line<'a>) -> String {
        match self.rows.get(&line) {
            Some((offset, _)) => offset.map(|offset| format!("{offset:#x}")).unwrap_or_default(),
            None => line.1.to_string(),
        }
    }
}
