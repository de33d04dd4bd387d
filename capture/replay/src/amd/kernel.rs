//! One kernel in an AMD code object, and how that object lies in memory.

use std::ops::Range;

use anyhow::{Context, bail, ensure};
use object::read::elf::ElfFile64;
use object::{LittleEndian, Object, ObjectSegment, ObjectSymbol, ObjectSymbolTable, RelocationFlags, RelocationTarget};
use omniprobe_capture::{PAGE_BYTES, Pages};
use omniprobe_codeobj::{CodeObject, KernelMetadata, LineTable, Metadata, demangle};
use omniprobe_transport::text;

use crate::code::Code;

/// No code object takes more addresses than this.
const MOST_IMAGE_BYTES: u64 = 1 << 40;

pub struct Kernel {
    pub bytes: Vec<u8>,
    pub symbol: Vec<u8>,
    pub metadata: KernelMetadata,
    /// The descriptor's address in the file.
    pub descriptor: u64,
}

impl Kernel {
    pub fn new(code: &Code) -> anyhow::Result<Self> {
        let (object, symbol) = (CodeObject::parse(&code.bytes)?, text::to_bytes(&code.symbol));
        let metadata = Metadata::parse(&object.metadata_note()?)?.kernel(&symbol).cloned();
        let descriptor = object.kernel_descriptors().into_iter().find(|it| it.name == symbol).map(|it| it.address);
        let (metadata, descriptor) = metadata.zip(descriptor).context("its code lacks the kernel")?;
        Ok(Self { bytes: code.bytes.clone(), symbol, metadata, descriptor })
    }

    pub fn object(&self) -> CodeObject<'_> {
        CodeObject::parse(&self.bytes).expect("it was parsed when this was made")
    }

    /// Such as `k.hip:12`, for the instruction at this distance from the kernel's first.
    pub fn line_at(&self, offset: i64) -> Option<String> {
        let object = self.object();
        let address =
            object.kernel_descriptor(self.descriptor)?.code_start(self.descriptor).wrapping_add_signed(offset);
        let frame = LineTable::read(&object).ok()?.frames(address).into_iter().find(|frame| frame.line != 0)?;
        Some(format!("{}:{}", frame.file, frame.line))
    }

    /// The pages that it takes, before the loader's delta is added.
    pub fn addresses(&self) -> anyhow::Result<Range<u64>> {
        let file = ElfFile64::<LittleEndian>::parse(&*self.bytes)?;
        let end = file.segments().map(|segment| segment.address().saturating_add(segment.size())).max();
        let end = end.filter(|&end| self.descriptor < end && end < MOST_IMAGE_BYTES);
        Ok(0..end.context("its code is not linked; compile without -fgpu-rdc")?.next_multiple_of(PAGE_BYTES as u64))
    }

    /// What a loader that adds `delta` puts in memory. Pages that are left out are zeros.
    pub fn image(&self, delta: u64) -> anyhow::Result<Pages> {
        let (file, mut image) = (ElfFile64::<LittleEndian>::parse(&*self.bytes)?, Pages::default());
        let addresses = self.addresses()?;
        let mut put = |address: u64, bytes: &[u8]| {
            ensure!(address.saturating_add(bytes.len() as u64) <= addresses.end, "its code object is damaged");
            image.write(address + delta, bytes);
            Ok(())
        };
        for segment in file.segments() {
            put(segment.address(), segment.data()?)?;
        }
        for (address, relocation) in file.dynamic_relocations().into_iter().flatten() {
            let mut target = delta.wrapping_add_signed(relocation.addend());
            if let (RelocationTarget::Symbol(index), Some(symbols)) = (relocation.target(), file.dynamic_symbol_table())
            {
                let symbol = symbols.symbol_by_index(index)?;
                ensure!(!symbol.is_undefined(), "it uses {}, which it does not define", demangle(symbol.name()?));
                target = target.wrapping_add(symbol.address());
            }
            // LLVM's "User Guide for AMDGPU Backend" lists these.
            let RelocationFlags::Elf { r_type } = relocation.flags() else { continue };
            match r_type.0 {
                1 | 6 => put(address, &target.to_le_bytes()[..4])?,
                2 => put(address, &target.to_le_bytes()[4..])?,
                3 | 13 => put(address, &target.to_le_bytes())?,
                other => bail!("it has a relocation of type {other}, which no loader takes"),
            }
        }
        Ok(image)
    }
}
