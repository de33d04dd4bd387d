//! Which files each compilation read, as far as its line table says.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use super::LineTable;
use crate::Error;

/// One run of the compiler.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct CompilationUnit {
    /// The folder in which it ran.
    pub directory: PathBuf,
    /// The file that it compiled, and then each file that gave it a line.
    pub files: Vec<PathBuf>,
}

impl LineTable<'_> {
    /// The compilation that made the code at `address`.
    pub fn unit_at(&self, address: u64) -> Result<Option<CompilationUnit>, Error> {
        let path = |bytes: &[u8]| Path::new(OsStr::from_bytes(bytes)).to_owned();
        let mut headers = self.dwarf.units();
        while let Some(header) = headers.next()? {
            let unit = self.dwarf.unit(header)?;
            let (mut ranges, mut is_there) = (self.dwarf.unit_ranges(&unit)?, false);
            while let Some(range) = ranges.next()? {
                is_there |= (range.begin..range.end).contains(&address);
            }
            let Some(program) = unit.line_program.as_ref().filter(|_| is_there) else { continue };
            let directory = path(unit.comp_dir.as_deref().unwrap_or_default());
            let mut files = Vec::from_iter(unit.name.as_deref().map(|name| directory.join(path(name))));
            for file in program.header().file_names() {
                let folder =
                    file.directory(program.header()).map(|it| self.dwarf.attr_string(&unit, it)).transpose()?;
                let name = self.dwarf.attr_string(&unit, file.path_name())?;
                files.push(directory.join(path(folder.as_deref().unwrap_or_default())).join(path(&name)));
            }
            return Ok(Some(CompilationUnit { directory, files }));
        }
        Ok(None)
    }
}
