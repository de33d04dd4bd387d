//! Line programs that no compilation unit refers to. `-gline-directives-only` and assemblers leave such programs.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
use std::sync::Arc;

use gimli::{AttributeValue, DebugLineOffset, Dwarf, FileEntry, IncompleteLineProgram, LineProgramHeader};

use super::{Frame, Reader};

const ADDRESS_BYTES: u8 = 8;

/// The file, line and column from each address on. `None` ends a sequence.
#[derive(Default)]
pub(super) struct BareLines(BTreeMap<u64, Option<(Arc<str>, u32, u32)>>);

impl BareLines {
    pub fn read(dwarf: &Dwarf<Reader>) -> Self {
        let (mut headers, mut referred_to, mut lines) = (dwarf.units(), BTreeSet::new(), Self::default());
        while let Ok(Some(header)) = headers.next() {
            let program = dwarf.unit(header).ok().and_then(|unit| unit.line_program);
            referred_to.extend(program.map(|program| program.header().offset().0));
        }
        for program in programs(dwarf).filter(|program| !referred_to.contains(&program.header().offset().0)) {
            lines.add(dwarf, program);
        }
        lines
    }

    fn add(&mut self, dwarf: &Dwarf<Reader>, program: IncompleteLineProgram<Reader>) {
        let (mut rows, mut paths) = (program.rows(), BTreeMap::new());
        while let Ok(Some((header, row))) = rows.next_row() {
            if row.end_sequence() {
                self.0.entry(row.address()).or_default();
            } else if let Some(file) = row.file(header) {
                let path = paths.entry(row.file_index()).or_insert_with(|| path(dwarf, header, file)).clone();
                let column = if let gimli::ColumnType::Column(column) = row.column() { column.get() } else { 0 };
                self.0.insert(row.address(), Some((path, row.line().map_or(0, u64::from) as u32, column as u32)));
            }
        }
    }

    pub fn frame(&self, address: u64) -> Option<Frame> {
        let (file, line, column) = self.0.range(..=address).next_back()?.1.as_ref()?;
        Some(Frame { file: file.to_string(), line: *line, column: *column, function: String::new() })
    }
}

/// Every line program, up to the first that is damaged.
pub(super) fn programs(dwarf: &Dwarf<Reader>) -> impl Iterator<Item = IncompleteLineProgram<Reader>> {
    let at = |offset| dwarf.debug_line.program(DebugLineOffset(offset), ADDRESS_BYTES, None, None).ok();
    std::iter::successors(at(0), move |program| {
        let header = program.header();
        at(header.offset().0 + usize::from(header.format().initial_length_size()) + header.unit_length())
    })
}

/// Empty if it cannot be read.
pub(super) fn string(dwarf: &Dwarf<Reader>, value: AttributeValue<Reader>) -> String {
    dwarf.attr_line_string(value).map(|bytes| String::from_utf8_lossy(&bytes).into()).unwrap_or_default()
}

fn path(dwarf: &Dwarf<Reader>, header: &LineProgramHeader<Reader>, file: &FileEntry<Reader>) -> Arc<str> {
    // The first directory is the compilation's. An absolute part replaces those before it.
    let folder = file.directory(header).filter(|_| file.directory_index() != 0);
    let parts = [header.directory(0), folder, Some(file.path_name())].into_iter().flatten();
    parts.map(|part| string(dwarf, part)).collect::<PathBuf>().to_string_lossy().into()
}
