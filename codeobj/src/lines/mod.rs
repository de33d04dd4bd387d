//! From a code address to its source line, through DWARF.

mod bare;
mod parameters;
mod units;

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsStr;
use std::marker::PhantomData;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::sync::Arc;

use addr2line::{LookupContinuation, LookupResult, SplitDwarfLoad};
use gimli::{Dwarf, LittleEndian, SectionId};

use self::bare::BareLines;
pub use self::parameters::ParameterNames;
pub use self::units::CompilationUnit;
use crate::{CodeObject, Error};

type Reader = gimli::EndianArcSlice<LittleEndian>;

/// A code object's line tables. Without debug information every answer is empty.
///
/// It holds a copy of the sections, which may have been compressed. [`LineTable::into_owned`] therefore costs nothing.
pub struct LineTable<'a> {
    dwarf: Arc<Dwarf<Reader>>,
    context: addr2line::Context<Reader>,
    bare: BareLines,
    object: PhantomData<&'a [u8]>,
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
        let dwarf = Arc::new(sections(object, |id| Some(id.name()))?);
        let context = addr2line::Context::from_arc_dwarf(dwarf.clone())?;
        Ok(Self { context, bare: BareLines::read(&dwarf), dwarf, object: PhantomData })
    }

    /// The same table, for use after its code object has gone.
    pub fn into_owned(self) -> LineTable<'static> {
        LineTable { dwarf: self.dwarf, context: self.context, bare: self.bare, object: PhantomData }
    }

    /// The place of the instruction at `address`, then the calls through which it was inlined.
    ///
    /// After `-gsplit-dwarf` those calls are in a `.dwo` file, which this reads if it is where the compiler left it.
    pub fn frames(&self, address: u64) -> Vec<Frame> {
        let mut lookup = self.context.find_frames(address);
        let found = loop {
            match lookup {
                LookupResult::Output(found) => break found,
                LookupResult::Load { load, continuation } => lookup = continuation.resume(split_off(&load)),
            }
        };
        let mut frames = Vec::new();
        let Ok(mut found) = found else { return frames };
        while let Ok(Some(frame)) = found.next() {
            let Some(location) = frame.location else { continue };
            frames.push(Frame {
                file: location.file.unwrap_or_default().into(),
                line: location.line.unwrap_or(0),
                column: location.column.unwrap_or(0),
                function: frame.function.and_then(|f| Some(crate::demangle(&f.raw_name().ok()?))).unwrap_or_default(),
            });
        }
        if frames.is_empty() {
            frames.extend(self.bare.frame(address));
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
                let name = self.dwarf.attr_string(&unit, file.path_name())?;
                let mut paths = vec![name.to_vec()];
                if let Some(folder) = file.directory(program.header()) {
                    paths.push(join(&self.dwarf.attr_string(&unit, folder)?, &name));
                }
                spellings.extend(unit.comp_dir.iter().flat_map(|base| paths.iter().map(|path| join(base, path))));
                spellings.extend(paths);
            }
        }
        Ok(spellings)
    }

    /// The names of each function's parameters, by its symbol. Line tables alone have none: that takes `-g`.
    pub fn parameter_names(&self) -> ParameterNames {
        parameters::read(&self.dwarf)
    }

    /// The MD5 sums that DWARF 5 keeps of the sources, by the last part of their paths.
    pub fn checksums(&self) -> BTreeMap<String, BTreeSet<[u8; 16]>> {
        let mut checksums: BTreeMap<_, BTreeSet<_>> = BTreeMap::new();
        for program in bare::programs(&self.dwarf).filter(|program| program.header().file_has_md5()) {
            for file in program.header().file_names() {
                let path = bare::string(&self.dwarf, file.path_name());
                checksums.entry(path.rsplit('/').next().unwrap_or_default().into()).or_default().insert(*file.md5());
            }
        }
        checksums
    }
}

fn sections(object: &CodeObject, name: impl Fn(SectionId) -> Option<&'static str>) -> Result<Dwarf<Reader>, Error> {
    Dwarf::load(|id| {
        let bytes = name(id).map(|name| object.unpacked_section(name)).transpose()?.unwrap_or_default();
        Ok(Reader::new(bytes.into(), LittleEndian))
    })
}

fn split_off(load: &SplitDwarfLoad<Reader>) -> Option<Arc<Dwarf<Reader>>> {
    let folder = Path::new(OsStr::from_bytes(load.comp_dir.as_deref().unwrap_or_default()));
    // Only a plain file: opening a pipe would block.
    let path = Some(folder.join(OsStr::from_bytes(load.path.as_deref()?))).filter(|path| path.is_file())?;
    let mut dwarf = sections(&CodeObject::parse(&std::fs::read(path).ok()?).ok()?, SectionId::dwo_name).ok()?;
    dwarf.make_dwo(&load.parent);
    // A later build may have replaced the file.
    let unit = dwarf.unit(dwarf.units().next().ok()??).ok()?;
    (unit.dwo_id == Some(load.dwo_id)).then(|| dwarf.into())
}
