//! NVIDIA's machine code: ELF files, which hold their PTX too if they were built with line information.

use std::collections::BTreeMap;

use gimli::{AttributeValue, DebugLine, DebugLineOffset, EndianSlice, LineProgramHeader};
use object::elf::FileHeader64;
use object::read::elf::{ElfFile64, FileHeader};
use object::{LittleEndian, Object, ObjectSection};

const PTX_SECTION: &str = ".nv_debug_ptx_txt";

pub const HEADER_BYTES: usize = size_of::<FileHeader64<LittleEndian>>();

/// The size of the cubin that starts with `header`. Its two tables come after all else.
pub fn size(header: &[u8; HEADER_BYTES]) -> Option<usize> {
    let header = FileHeader64::<LittleEndian>::parse(&header[..]).ok()?;
    let end = |offset: u64, count: u16, bytes: u16| offset.checked_add(u64::from(count) * u64::from(bytes));
    let sections = end(header.e_shoff(LittleEndian), header.e_shnum(LittleEndian), header.e_shentsize(LittleEndian))?;
    let segments = end(header.e_phoff(LittleEndian), header.e_phnum(LittleEndian), header.e_phentsize(LittleEndian))?;
    isize::try_from(sections.max(segments)).ok().map(isize::cast_unsigned)
}

/// The PTX of each file that went into `cubin`. The assembler leaves `.loc` and `.file` out; they are put back from
/// its two line tables, which give each machine instruction's line in the PTX and in the source.
pub fn embedded_ptx(cubin: &[u8]) -> Vec<Vec<u8>> {
    let Ok(file) = ElfFile64::<LittleEndian>::parse(cubin) else { return Vec::new() };
    let table =
        |name| file.section_by_name(name).and_then(|section| section.data().ok()).map(read_lines).unwrap_or_default();
    let (in_ptx, in_source) = (table(".nv_debug_line_sass"), table(".debug_line"));
    let texts = file.sections().filter_map(|section| {
        let name = section.name().ok().filter(|name| name.starts_with(PTX_SECTION))?;
        Some(with_places(section.data().ok()?, &places(name, &in_ptx, &in_source), &in_source.files))
    });
    texts.collect()
}

/// Turns the `YIELD` instructions of the functions whose names hold `word` into `NOP`, as NVIDIA's linker does where
/// it can. It knows the 128-bit instructions of sm_70 and later.
pub fn remove_yields(cubin: &mut [u8], word: &str) {
    const OPCODE: u128 = 0xfff;
    const YIELD: u128 = 0x946;
    const NOP: u128 = 0x918;
    const CONDITION: u128 = 0xf << 87;
    let Ok(file) = ElfFile64::<LittleEndian>::parse(&*cubin) else { return };
    let is_wanted = |name: &str| name.starts_with(".text.") && name.contains(word);
    let sections = file.sections().filter(|section| section.name().is_ok_and(is_wanted));
    let ranges: Vec<_> = sections.filter_map(|section| section.file_range()).collect();
    for (start, bytes) in ranges {
        let code = cubin.get_mut(start as usize..).and_then(|rest| rest.get_mut(..bytes as usize)).unwrap_or_default();
        for instruction in code.as_chunks_mut().0 {
            let bits = u128::from_le_bytes(*instruction);
            if bits & OPCODE == YIELD {
                *instruction = (bits & !(OPCODE | CONDITION) | NOP).to_le_bytes();
            }
        }
    }
}

struct Row {
    address: u64,
    /// An index into [`Lines::files`].
    file: Option<usize>,
    line: u64,
}

#[derive(Default)]
struct Lines {
    files: Vec<Vec<u8>>,
    /// One for each function.
    sequences: Vec<Vec<Row>>,
}

/// The paths that a line program names.
pub(crate) fn file_names(header: &LineProgramHeader<EndianSlice<gimli::LittleEndian>>) -> Vec<Vec<u8>> {
    let text = |value: Option<_>| {
        if let Some(AttributeValue::String(text)) = value { EndianSlice::slice(&text) } else { &[] }
    };
    let paths = header.file_names().iter().map(|file| {
        let (folder, name) = (text(file.directory(header)), text(Some(file.path_name())));
        if folder.is_empty() || name.starts_with(b"/") { name.into() } else { [folder, name].join(&b'/') }
    });
    paths.collect()
}

fn read_lines(section: &[u8]) -> Lines {
    let (mut lines, mut offset) = (Lines::default(), 0);
    while let Ok(program) = DebugLine::new(section, gimli::LittleEndian).program(DebugLineOffset(offset), 8, None, None)
    {
        let header = program.header();
        offset += header.unit_length() + usize::from(header.format().initial_length_size());
        let files = lines.files.len()..lines.files.len() + header.file_names().len();
        lines.files.extend(file_names(header));
        let (mut rows, mut sequence) = (program.rows(), Vec::new());
        while let Ok(Some((_, row))) = rows.next_row() {
            let file = (row.file_index() as usize).checked_sub(1).and_then(|index| files.clone().nth(index));
            match row.end_sequence() {
                true => lines.sequences.push(std::mem::take(&mut sequence)),
                false => sequence.push(Row { address: row.address(), file, line: row.line().map_or(0, u64::from) }),
            }
        }
    }
    lines
}

/// The source file and line for lines of the PTX in `section`.
fn places(section: &str, in_ptx: &Lines, in_source: &Lines) -> BTreeMap<u64, (usize, u64)> {
    let mut places = BTreeMap::new();
    // The tables list the functions in the same order, unless some had no line information.
    let functions = in_ptx.sequences.iter().zip(&in_source.sequences);
    for (ptx_rows, source_rows) in functions.filter(|_| in_ptx.sequences.len() == in_source.sequences.len()) {
        for row in ptx_rows.iter().filter(|row| row.file.is_none_or(|file| in_ptx.files[file] == section.as_bytes())) {
            let reached = source_rows.partition_point(|source| source.address <= row.address);
            if let Some(&Row { file: Some(file), line, .. }) = source_rows[..reached].last() {
                places.entry(row.line).or_insert((file, line));
            }
        }
    }
    places
}

fn with_places(text: &[u8], places: &BTreeMap<u64, (usize, u64)>, files: &[Vec<u8>]) -> Vec<u8> {
    let (mut ptx, mut between_statements) = (Vec::new(), false);
    for (number, line) in (1..).zip(text.split(|&byte| byte == 0)) {
        if let Some((file, line)) = places.get(&number).filter(|_| between_statements) {
            ptx.extend(format!(".loc {} {line} 0\n", file + 1).bytes());
        }
        ptx.extend(line.iter().chain(b"\n"));
        between_statements = line.trim_ascii().last().map_or(between_statements, |last| b";{}:".contains(last));
    }
    for (number, path) in (1..).zip(files) {
        let escaped: String = path.iter().map(|byte| format!("\\{byte:03o}")).collect();
        ptx.extend(format!(".file {number} \"{escaped}\"\n").bytes());
    }
    ptx
}
