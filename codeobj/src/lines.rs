//! From a code address to its source line, through DWARF.

use std::collections::BTreeSet;

use gimli::{Dwarf, EndianSlice, LittleEndian};

use crate::{CodeObject, Error};

type Reader<'a> = EndianSlice<'a, LittleEndian>;

/// A code object's line tables. Without debug information every answer is empty.
pub struct LineTable<'a> {
    dwarf: std::sync::Arc<Dwarf<Reader<'a>>>,
    context: addr2line::Context<Reader<'a>>,
}

/// One level of inlining.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Frame {
    pub file: String,
    pub line: u32,
    pub column: u32,
    /// Demangled.
    pub function: String,
}

impl<'a> LineTable<'a> {
    pub fn read(object: &CodeObject<'a>) -> Result<Self, Error> {
        let section = |id: gimli::SectionId| {
            Ok::<_, Error>(Reader::new(object.section(id.name()).unwrap_or_default(), LittleEndian))
        };
        let dwarf = std::sync::Arc::new(Dwarf::load(section)?);
        Ok(Self { context: addr2line::Context::from_arc_dwarf(dwarf.clone())?, dwarf })
    }

    /// The place of the instruction at `address`, then the calls through which it was inlined.
    pub fn frames(&self, address: u64) -> Vec<Frame> {
        let Ok(mut found) = self.context.find_frames(address).skip_all_loads() else { return Vec::new() };
        let mut frames = Vec::new();
        while let Ok(Some(frame)) = found.next() {
            let Some(location) = frame.location else { continue };
            frames.push(Frame {
                file: location.file.unwrap_or_default().into(),
                line: location.line.unwrap_or(0),
                column: location.column.unwrap_or(0),
                function: frame.function.and_then(|f| Some(crate::demangle(&f.raw_name().ok()?))).unwrap_or_default(),
            });
        }
        frames
    }

    /// Each file that the tables name, as the compiler may have spelled it: the directory, `/` and the name, with
    /// and without the compilation's directory before it. Nothing is normalised.
    pub fn file_spellings(&self) -> Result<BTreeSet<Vec<u8>>, Error> {
        let join = |folder: &[u8], name: &[u8]| [folder, b"/", name].concat();
        let mut spellings = BTreeSet::new();
        let mut headers = self.dwarf.units();
        while let Some(header) = headers.next()? {
            let unit = self.dwarf.unit(header)?;
            let Some(program) = &unit.line_program else { continue };
            for file in program.header().file_names() {
                let name = self.dwarf.attr_string(&unit, file.path_name())?.slice();
                let mut paths = vec![name.to_vec()];
                if let Some(folder) = file.directory(program.header()) {
                    paths.push(join(self.dwarf.attr_string(&unit, folder)?.slice(), name));
                }
                spellings
                    .extend(unit.comp_dir.iter().flat_map(|base| paths.iter().map(|path| join(base.slice(), path))));
                spellings.extend(paths);
            }
        }
        Ok(spellings)
    }
}
