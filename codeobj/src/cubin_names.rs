//! What a cubin defines, and the files that it was compiled from.

use gimli::{DebugLine, DebugLineOffset};
use object::read::elf::ElfFile64;
use object::{LittleEndian, Object, ObjectSection, ObjectSymbol, SymbolFlags};

use crate::cubin::file_names;
use crate::cubin_code::IS_KERNEL;

/// Where `__device__` and `__managed__` variables lie, with and without initial values, and `__constant__` ones.
const VARIABLE_SECTIONS: [&str; 3] = [".nv.global", ".nv.global.init", ".nv.constant3"];

/// Raw symbols and paths.
#[derive(Default)]
#[non_exhaustive]
pub struct Names {
    pub kernels: Vec<Vec<u8>>,
    pub variables: Vec<Vec<u8>>,
    /// The functions that it calls and does not define.
    pub imports: Vec<Vec<u8>>,
    /// Those that its line table names.
    pub files: Vec<Vec<u8>>,
}

/// Empty if `cubin` cannot be read.
pub fn read(cubin: &[u8]) -> Names {
    let (Ok(file), mut names) = (ElfFile64::<LittleEndian>::parse(cubin), Names::default()) else {
        return Names::default();
    };
    for symbol in file.symbols().filter(|symbol| symbol.size() > 0) {
        let section = symbol.section_index().and_then(|index| file.section_by_index(index).ok());
        let Some((name, section)) = symbol.name_bytes().ok().zip(section.and_then(|it| it.name().ok())) else {
            continue;
        };
        let is_marked = matches!(symbol.flags(), SymbolFlags::Elf { st_other, .. } if st_other.0 & IS_KERNEL != 0);
        if VARIABLE_SECTIONS.contains(&section) && symbol.kind() != object::SymbolKind::Section {
            names.variables.push(name.into());
        } else if is_marked && section.starts_with(".text.") {
            names.kernels.push(name.into());
        }
    }
    let imports = file.symbols().filter(|symbol| symbol.is_undefined() && symbol.kind() == object::SymbolKind::Text);
    names.imports.extend(imports.filter_map(|symbol| symbol.name_bytes().ok()).map(Vec::from));
    let lines = file.section_by_name(".debug_line").and_then(|section| section.data().ok()).unwrap_or_default();
    let (table, mut offset) = (DebugLine::new(lines, gimli::LittleEndian), 0);
    while let Ok(program) = table.program(DebugLineOffset(offset), 8, None, None) {
        let header = program.header();
        offset += header.unit_length() + usize::from(header.format().initial_length_size());
        names.files.extend(file_names(header));
    }
    names
}
