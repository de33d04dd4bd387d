//! The text that a kernel's figures stand beside: its source, or else its machine code.

use std::collections::BTreeMap;

use omniprobe_analyzers::words::short_name;
use omniprobe_transport::{Kernel, Location, MachineLine, Site, Sources};

/// Instructions that lie further apart than the longest one have a gap between them.
const LONGEST_INSTRUCTION: u32 = 16;

/// A file and a line. In machine code, a function and the number of a row.
pub(super) type Line<'a> = (&'a str, u32);

pub(super) struct Listing<'a> {
    pub title: &'static str,
    sources: &'a Sources,
    /// Machine code, a row for each label and each instruction. Only instructions have an offset.
    rows: BTreeMap<Line<'a>, (Option<u32>, String)>,
    /// By the function and the offset.
    row_numbers: BTreeMap<(&'a str, u32), u32>,
}

impl<'a> Listing<'a> {
    pub fn new(kernel: &'a Kernel) -> Self {
        let (sources, sites) = (&kernel.sources, &kernel.sites.sites);
        let mut listing = Self { title: "Source", sources, rows: BTreeMap::new(), row_numbers: BTreeMap::new() };
        if sources.machine_lines().next().is_some() {
            listing.add_disassembly();
        } else if sites.iter().all(|site| site.location.line == 0) {
            listing.add_accesses(sites);
        }
        listing
    }

    fn add_disassembly(&mut self) {
        self.title = "Machine code";
        let (mut number, mut last_offset) = (0, 0);
        for MachineLine { symbol, offset, label, text, .. } in self.sources.machine_lines() {
            number += 1 + u32::from(offset.abs_diff(last_offset) > LONGEST_INSTRUCTION);
            if let Some(label) = label {
                self.rows.insert((symbol, number), (None, format!("{label}:")));
                number += 1;
            }
            self.add_instruction((symbol, number), offset, format!("    {text}"));
            last_offset = offset;
        }
    }

    /// Without a disassembly, the sites still name their own instructions.
    fn add_accesses(&mut self, sites: &'a [Site]) {
        self.title = "Memory instructions";
        let named = |site: &'a Site| Some((site.location.in_machine_code()?, site.access()?.isa.as_ref()?));
        for (number, ((symbol, offset), isa)) in (1..).zip(BTreeMap::from_iter(sites.iter().filter_map(named))) {
            self.add_instruction((symbol, number), offset, isa.mnemonic.clone());
        }
    }

    fn add_instruction(&mut self, line: Line<'a>, offset: u32, text: String) {
        self.rows.insert(line, (Some(offset), text));
        self.row_numbers.insert((line.0, offset), line.1);
    }

    pub fn line_of(&self, place: &'a Location) -> Line<'a> {
        let row = place.in_machine_code().and_then(|at| Some((at.0, *self.row_numbers.get(&at)?)));
        row.unwrap_or((&place.file, place.line))
    }

    pub fn text(&self, line: Line<'a>) -> Option<&str> {
        self.rows.get(&line).map(|(_, text)| text.as_str()).or_else(|| self.sources.line(line.0, line.1))
    }

    /// What stands above a file or a function.
    pub fn heading(&self, name: &str) -> String {
        if self.rows.is_empty() { name.into() } else { short_name(name) }
    }

    /// What stands in the margin: a line's number, or an instruction's offset.
    pub fn margin(&self, line: Line<'a>) -> String {
        match self.rows.get(&line) {
            Some((offset, _)) => offset.map(|offset| format!("{offset:#x}")).unwrap_or_default(),
            None => line.1.to_string(),
        }
    }
}
