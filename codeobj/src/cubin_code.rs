//! The functions of a cubin: their machine code, and its source lines.

use gimli::{DebugLine, DebugLineOffset, LineInstruction, LineRow, Reader};
use object::read::elf::ElfFile64;
use object::{LittleEndian, Object, ObjectSection, ObjectSymbol, RelocationTarget, SymbolFlags, SymbolIndex};

use crate::Frame;
use crate::cubin::file_names;

/// The bit of `st_other` that marks a kernel.
pub(crate) const IS_KERNEL: u8 = 0x10;
/// NVIDIA's opcode in a line program: the rows that follow were inlined at an earlier row, counted from 1.
const INLINED_AT: gimli::DwLne = gimli::DwLne(0x90);
const MAX_INLINE_DEPTH: usize = 64;

/// A function that has a section of its own. The functions that only it calls are usually part of it.
pub struct Function<'a> {
    pub name: &'a [u8],
    pub code: &'a [u8],
    /// In the order of their offsets.
    rows: Vec<Row>,
    files: Vec<Vec<u8>>,
}

struct Row {
    offset: u64,
    file: u64,
    line: u32,
    /// An index into the function's rows.
    inlined_at: Option<usize>,
}

/// The kernel `name`, and then every function of `cubin` that it might call. Empty if there is no such kernel.
pub fn reachable<'a>(cubin: &'a [u8], name: &[u8]) -> Vec<Function<'a>> {
    let Ok(file) = ElfFile64::<LittleEndian>::parse(cubin) else { return Vec::new() };
    let mut found = Vec::new();
    for symbol in file.symbols().filter(|symbol| symbol.kind() == object::SymbolKind::Text) {
        let is_kernel = matches!(symbol.flags(), SymbolFlags::Elf { st_other, .. } if st_other.0 & IS_KERNEL != 0);
        let Some(own_name) = symbol.name_bytes().ok().filter(|own_name| !is_kernel || *own_name == name) else {
            continue;
        };
        let section = symbol.section_index().and_then(|index| file.section_by_index(index).ok());
        let is_own = |section_name: &[u8]| section_name.strip_prefix(b".text.") == Some(own_name);
        if let Some(section) = section.filter(|section| section.name_bytes().is_ok_and(is_own)) {
            let code = section.data().unwrap_or_default();
            found.push((symbol.index(), Function { name: own_name, code, rows: Vec::new(), files: Vec::new() }));
        }
    }
    let Some(kernel) = found.iter().position(|(_, function)| function.name == name) else { return Vec::new() };
    found[..=kernel].rotate_right(1);
    add_lines(&file, &mut found);
    found.into_iter().map(|(_, function)| function).collect()
}

/// Every sequence of the line table starts at address 0, and has one relocation that names its function.
fn add_lines(file: &ElfFile64<LittleEndian>, functions: &mut [(SymbolIndex, Function)]) -> Option<()> {
    let section = file.section_by_name(".debug_line")?;
    let mut relocations: Vec<_> = section.relocations().map(|(at, relocation)| (at, relocation.target())).collect();
    relocations.sort_by_key(|&(at, _)| at);
    let mut owners = relocations.into_iter().map(|(_, target)| target);
    let (table, mut offset) = (DebugLine::new(section.data().ok()?, gimli::LittleEndian), 0);
    loop {
        let mut program = table.program(DebugLineOffset(offset), 8, None, None).ok()?;
        let header = program.header().clone();
        offset += header.unit_length() + usize::from(header.format().initial_length_size());
        let (mut instructions, mut state) = (header.instructions(), LineRow::new(&header));
        let (mut owner, mut rows, mut inlined_at) = (None, Vec::new(), None);
        while let Some(instruction) = instructions.next_instruction(&header).ok()? {
            match instruction {
                LineInstruction::SetAddress(_) => owner = owners.next(),
                LineInstruction::UnknownExtended(INLINED_AT, mut operands) => {
                    inlined_at = (operands.read_uleb128().ok()? as usize).checked_sub(1);
                }
                _ => {}
            }
            if !state.execute(instruction, &mut program).ok()? {
                continue;
            }
            let line = state.line().map_or(0, u64::from) as u32;
            rows.push(Row { offset: state.address(), file: state.file_index(), line, inlined_at });
            if state.end_sequence() {
                let (rows, is_owner) = (std::mem::take(&mut rows), |it| owner == Some(RelocationTarget::Symbol(it)));
                if let Some((_, function)) = functions.iter_mut().find(|(symbol, _)| is_owner(*symbol)) {
                    (function.rows, function.files) = (rows, file_names(&header));
                }
                inlined_at = None;
            }
            state.reset(&header);
        }
    }
}

impl Function<'_> {
    /// The file and line of the instruction at `offset`, then those of the calls through which it was inlined.
    pub fn lines(&self, offset: u64) -> Vec<Frame> {
        let innermost = self.rows[..self.rows.partition_point(|row| row.offset <= offset)].last();
        let rows = std::iter::successors(innermost, |row| self.rows.get(row.inlined_at?));
        let frames = rows.take(MAX_INLINE_DEPTH).filter(|row| row.line != 0).filter_map(|row| {
            let file = self.files.get((row.file as usize).checked_sub(1)?)?;
            Some(Frame { file: String::from_utf8_lossy(file).into(), line: row.line, ..Frame::default() })
        });
        frames.collect()
    }
}
