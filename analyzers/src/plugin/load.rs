//! Opens an analyzer's library and checks what it offers.

use std::path::Path;

use omniprobe_events::Probes;

use super::{Plugin, sys};
use crate::{Column, ColumnKind};

const MAX_COLUMNS: usize = 1024;
/// What a handler library for AMD's tool exports, mangled or not.
const AMD_ENTRY: &[u8] = b"getMessageHandlers";

/// Why a library cannot be used as an analyzer.
#[derive(Debug, thiserror::Error)]
pub enum LoadError {
    /// The file cannot be read.
    #[error(transparent)]
    Unreadable(#[from] std::io::Error),
    /// It has the interface of AMD's Omniprobe.
    #[error(
        "it is a handler for AMD's Omniprobe, whose C++ interface is not a stable one; port it to omniprobe_analyzer.h, \
         as docs/analyzers.md shows"
    )]
    AmdHandler,
    /// The dynamic loader refused it, for this reason.
    #[error("{0}")]
    Loader(String),
    /// It lacks the entry function.
    #[error("it does not export {}; omniprobe_analyzer.h declares it", sys::ENTRY)]
    NoEntry,
    /// It was built for this other version of the header.
    #[error("it was built for version {0} of omniprobe_analyzer.h, and this is version {v}; build it again", v = sys::VERSION)]
    Version(u32),
    /// Its table of functions and columns is wrong in this way.
    #[error("its omniprobe_analyzer {0}")]
    Invalid(&'static str),
}

impl Plugin {
    /// Loads the library at `path` for good.
    ///
    /// # Safety
    /// The library's code runs in this process, and must keep to omniprobe_analyzer.h.
    pub unsafe fn load(path: &Path) -> Result<Self, LoadError> {
        // AMD's handlers need its libraries, so they would fail to load with an error that explains nothing.
        if !path.metadata()?.is_file() {
            return Err(LoadError::Loader("it is not a file".into()));
        }
        let bytes = std::fs::read(path)?;
        let mentions = |name: &[u8]| bytes.windows(name.len()).any(|window| window == name);
        if !mentions(sys::ENTRY.as_bytes()) && mentions(AMD_ENTRY) {
            return Err(LoadError::AmdHandler);
        }

        // Binding every symbol now finds a missing one before the program starts.
        let flags = libloading::os::unix::RTLD_NOW | libloading::os::unix::RTLD_LOCAL;
        // SAFETY: the caller trusts the library.
        let library = unsafe { libloading::os::unix::Library::open(Some(std::path::absolute(path)?), flags) };
        let cause =
            |error: libloading::Error| std::error::Error::source(&error).map_or(error.to_string(), ToString::to_string);
        let library = std::mem::ManuallyDrop::new(library.map_err(|error| LoadError::Loader(cause(error)))?);
        // SAFETY: the header gives the entry this type, and the library stays loaded.
        let table = unsafe {
            library.get::<unsafe extern "C" fn() -> *const sys::Analyzer>(sys::ENTRY).map_err(|_| LoadError::NoEntry)?()
        };
        // SAFETY: every version of the structure starts with its number.
        match unsafe { table.cast::<u32>().as_ref() } {
            None => Err(LoadError::Invalid("is NULL")),
            // SAFETY: it is of our version, and the caller trusts its pointers.
            Some(&sys::VERSION) => unsafe { Self::from_table(&*table) },
            Some(&other) => Err(LoadError::Version(other)),
        }
    }

    /// # Safety
    /// The table's pointers are null or valid.
    unsafe fn from_table(table: &sys::Analyzer) -> Result<Self, LoadError> {
        let (Some(begin), Some(read), Some(merge), Some(end), Some(release)) =
            (table.begin, table.read, table.merge, table.end, table.release)
        else {
            return Err(LoadError::Invalid("lacks one of begin, read, merge, end and release"));
        };
        let probes = match table.records {
            sys::ACCESS => Probes::ACCESSES,
            sys::BLOCK => Probes::BLOCKS,
            both if both == sys::ACCESS | sys::BLOCK => Probes::ACCESSES | Probes::BLOCKS,
            _ => return Err(LoadError::Invalid("must ask for OMNIPROBE_ACCESS, OMNIPROBE_BLOCK or both")),
        };
        if table.columns.is_null() || !(1..=MAX_COLUMNS).contains(&table.column_count) {
            return Err(LoadError::Invalid("must have from 1 to 1024 columns"));
        }
        let kinds = [ColumnKind::Text, ColumnKind::Unsigned, ColumnKind::Signed, ColumnKind::Float];
        // SAFETY: the caller promises it.
        let name = |pointer| unsafe { sys::text(pointer) }.filter(|name| !name.is_empty());
        let column = |it: &sys::Column| Some(Column::new(name(it.name)?, *kinds.get(it.column_type as usize)?));
        // SAFETY: the caller promises it.
        let columns = unsafe { std::slice::from_raw_parts(table.columns, table.column_count) }.iter().map(column);
        let columns =
            columns.collect::<Option<_>>().ok_or(LoadError::Invalid("has a column without a name or a type"))?;
        let name = name(table.name).ok_or(LoadError::Invalid("has no name"))?;
        Ok(Self { name, columns, probes, begin, read, merge, end, release })
    }
}
