//! An AMD code object: an ELF shared object with a descriptor symbol, `NAME.kd`, for each kernel.

use std::borrow::Cow;

use object::read::elf::{ElfFile64, ProgramHeader};
use object::{LittleEndian, Object, ObjectSection, ObjectSegment, ObjectSymbol, SymbolKind};

use crate::{Error, KernelDescriptor};

const METADATA_NOTE: u32 = 32;

pub struct CodeObject<'a> {
    elf: ElfFile64<'a, LittleEndian>,
}

/// A defined symbol. Addresses are the file's; the loader adds its offset.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Symbol<'a> {
    pub name: &'a [u8],
    pub address: u64,
    pub size: u64,
}

impl<'a> CodeObject<'a> {
    pub fn parse(bytes: &'a [u8]) -> Result<Self, Error> {
        Ok(Self { elf: ElfFile64::parse(bytes)? })
    }

    /// Each kernel's name, without `.kd`, and the address of its descriptor.
    pub fn kernel_descriptors(&self) -> Vec<Symbol<'a>> {
        let data = self.symbols(SymbolKind::Data).into_iter();
        data.filter_map(|symbol| Some(Symbol { name: symbol.name.strip_suffix(b".kd")?, ..symbol })).collect()
    }

    /// The descriptor at `address`, which [`Self::kernel_descriptors`] gives.
    pub fn kernel_descriptor(&self, address: u64) -> Option<KernelDescriptor> {
        let bytes = self.bytes_at(address, KernelDescriptor::BYTES as u64)?;
        Some(KernelDescriptor::from_bytes(bytes.try_into().ok()?))
    }

    /// The number of the GPU that the code is for: the low byte of the header's `e_flags`.
    pub fn machine(&self) -> u8 {
        self.elf.data()[std::mem::offset_of!(object::elf::FileHeader64<LittleEndian>, e_flags)]
    }

    /// Kernels' and other functions' code, by address.
    pub fn functions(&self) -> Vec<Symbol<'a>> {
        self.symbols(SymbolKind::Text)
    }

    /// The labels that an assembler has left in the code, by address.
    pub fn labels(&self) -> Vec<Symbol<'a>> {
        let code = self.elf.section_by_name(".text").map(|section| section.index());
        let is_untyped = |kind| matches!(kind, SymbolKind::Unknown | SymbolKind::Label);
        let labels =
            self.elf.symbols().filter(|it| is_untyped(it.kind()) && code.is_some() && it.section_index() == code);
        labels.filter_map(|it| Some(Symbol { name: it.name_bytes().ok()?, address: it.address(), size: 0 })).collect()
    }

    /// Device variables and constants, by address.
    pub fn variables(&self) -> Vec<Symbol<'a>> {
        self.symbols(SymbolKind::Data).into_iter().filter(|symbol| !symbol.name.ends_with(b".kd")).collect()
    }

    /// The `size` bytes that are loaded at `address`.
    pub fn bytes_at(&self, address: u64, size: u64) -> Option<&'a [u8]> {
        self.elf.segments().find_map(|segment| segment.data_range(address, size).ok().flatten())
    }

    pub fn section(&self, name: &str) -> Option<&'a [u8]> {
        self.elf.section_by_name(name)?.data().ok()
    }

    /// A section that may be compressed, as `-gz` does to debug information. Empty if there is none of that name.
    pub(crate) fn unpacked_section(&self, name: &str) -> Result<Cow<'a, [u8]>, Error> {
        Ok(self.elf.section_by_name(name).map(|section| section.uncompressed_data()).transpose()?.unwrap_or_default())
    }

    pub fn section_addresses(&self, name: &str) -> Option<std::ops::Range<u64>> {
        self.elf
            .section_by_name(name)
            .map(|section| section.address()..section.address().saturating_add(section.size()))
    }

    /// The bytes that [`crate::Metadata::parse`] reads. Each partition of a link-time build brings a note of its own.
    pub fn metadata_note(&self) -> Result<Vec<u8>, Error> {
        let mut all = Vec::new();
        for header in self.elf.elf_program_headers() {
            let Some(mut notes) = header.notes(LittleEndian, self.elf.data())? else { continue };
            while let Some(note) = notes.next()? {
                if note.name() == b"AMDGPU" && note.n_type(LittleEndian).0 == METADATA_NOTE {
                    all.extend_from_slice(note.desc());
                }
            }
        }
        if all.is_empty() { Err(Error::NoMetadata) } else { Ok(all) }
    }

    fn symbols(&self, kind: SymbolKind) -> Vec<Symbol<'a>> {
        // A stripped object has only the dynamic table; otherwise most symbols are in both.
        let defined =
            self.elf.symbols().chain(self.elf.dynamic_symbols()).filter(|s| s.kind() == kind && s.is_definition());
        let mut symbols: Vec<_> = defined
            .filter_map(|s| Some(Symbol { name: s.name_bytes().ok()?, address: s.address(), size: s.size() }))
            .collect();
        symbols.sort_unstable_by_key(|symbol| (symbol.address, symbol.name));
        symbols.dedup();
        symbols
    }
}
