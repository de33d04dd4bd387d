//! One kernel in an AMD code object, and how that object lies in memory.

use std::ops::Range;

use anyhow::{Context, bail, ensure};
use object::read::elf::ElfFile64;
use object::{LittleEndian, Object, ObjectSegment, ObjectSymbol, ObjectSymbolTable, RelocationFlags, RelocationTarget};
use omniprobe_arch::{Architecture, Vendor};
use omniprobe_capture::{Capture, PAGE_BYTES, Pages};
use omniprobe_codeobj::{CodeObject, KernelMetadata, LineTable, Metadata, base_name, demangle};
use omniprobe_transport::text;

use crate::bundle;

/// No code object takes more addresses than this.
const MOST_IMAGE_BYTES: u64 = 1 << 40;

/// Says whether a kernel of this name and symbol is the one that is meant.
type Rule<'a> = &'a dyn Fn(&str, &str) -> bool;

/// A kernel that can stand in for the captured one.
pub struct Code {
    pub(crate) bytes: Vec<u8>,
    pub(crate) symbol: Vec<u8>,
    pub(crate) metadata: KernelMetadata,
    /// The descriptor's address in the file.
    pub(crate) descriptor: u64,
    /// Whether this is the captured kernel, in the very same file.
    pub(crate) is_original: bool,
}

impl Code {
    /// The captured kernel.
    pub fn original(capture: &Capture) -> anyhow::Result<Self> {
        ensure!(
            Vendor::of(&capture.description.architecture) == Some(Vendor::Amd),
            "it was made on {}, and only captures from AMD GPUs can be replayed yet",
            capture.description.architecture
        );
        Self::new(capture, &capture.code, &text::to_bytes(&capture.description.symbol))
    }

    /// The kernel of this `name`, or else the one that corresponds to the captured one, in a file that a compiler wrote.
    pub fn in_file(capture: &Capture, file: &[u8], name: Option<&str>) -> anyhow::Result<Self> {
        let (wanted, mut objects) = (&capture.description, bundle::code_objects(file));
        ensure!(
            !objects.is_empty(),
            "it holds no AMD code object; compile with --offload-device-only --offload-arch={}",
            wanted.architecture
        );
        let machine = |bytes: &[u8]| CodeObject::parse(bytes).ok().map(|object| object.machine());
        let row = |machine: Option<u8>| Architecture::of_elf_machine(machine?).filter(|row| row.emulation.is_some());
        let (ours, gpu) = (machine(&capture.code), Architecture::find(&wanted.architecture));
        objects.retain(|it| machine(it) == ours || gpu.is_some() && row(machine(it)) == gpu);
        ensure!(!objects.is_empty(), "it has no code for {0}; compile with --offload-arch={0}", wanted.architecture);

        let mut kernels = Vec::new();
        for object in &objects {
            let symbols =
                CodeObject::parse(object)?.kernel_descriptors().into_iter().map(|it| text::from_bytes(it.name));
            let originals = symbols.filter(|symbol| !omniprobe_instrument::amd::is_clone(symbol));
            kernels.extend(originals.map(|symbol| (demangle(&symbol), symbol, object)));
        }
        let (symbol, full_name) = name.map_or((&*wanted.symbol, &*wanted.name), |name| (name, name));
        let rules: [Rule; 4] = [
            &|their_name, their_symbol| their_symbol == symbol || their_name == full_name,
            &|their_name, _| base_name(their_name) == base_name(full_name),
            // A define may choose a template's arguments.
            &|their_name, _| without_template(their_name) == without_template(full_name),
            &|_, _| name.is_none(),
        ];
        for rule in rules {
            let mut fitting = Vec::from_iter(kernels.iter().filter(|(name, symbol, _)| rule(name, symbol)));
            fitting.dedup_by_key(|(_, symbol, _)| symbol.clone());
            if let [(_, symbol, object)] = fitting[..] {
                return Self::new(capture, object, &text::to_bytes(symbol));
            }
        }
        let names: Vec<_> = kernels.iter().take(8).map(|(name, ..)| base_name(name)).collect();
        match names.is_empty() {
            true => bail!("it has no kernels; a template needs to be launched or instantiated"),
            false => {
                bail!("it has no one kernel {}; choose among {} with --kernel", base_name(full_name), names.join(", "))
            }
        }
    }

    fn new(capture: &Capture, bytes: &[u8], symbol: &[u8]) -> anyhow::Result<Self> {
        let object = CodeObject::parse(bytes)?;
        let metadata = Metadata::parse(&object.metadata_note()?)?.kernel(symbol).cloned();
        let descriptor = object.kernel_descriptors().into_iter().find(|it| it.name == symbol).map(|it| it.address);
        let (metadata, descriptor) = metadata.zip(descriptor).context("its code lacks the kernel")?;
        let is_original = bytes == capture.code && symbol == text::to_bytes(&capture.description.symbol);
        Ok(Self { bytes: bytes.into(), symbol: symbol.into(), metadata, descriptor, is_original })
    }

    pub(crate) fn object(&self) -> CodeObject<'_> {
        CodeObject::parse(&self.bytes).expect("it was parsed when this was made")
    }

    /// Such as `k.hip:12`, for the instruction at this distance from the kernel's first.
    pub(crate) fn line_at(&self, offset: i64) -> Option<String> {
        let object = self.object();
        let address =
            object.kernel_descriptor(self.descriptor)?.code_start(self.descriptor).wrapping_add_signed(offset);
        let frame = LineTable::read(&object).ok()?.frames(address).into_iter().find(|frame| frame.line != 0)?;
        Some(format!("{}:{}", frame.file, frame.line))
    }

    /// The pages that it takes, before the loader's delta is added.
    pub(crate) fn addresses(&self) -> anyhow::Result<Range<u64>> {
        let file = ElfFile64::<LittleEndian>::parse(&*self.bytes)?;
        let end = file.segments().map(|segment| segment.address().saturating_add(segment.size())).max();
        let end = end.filter(|&end| self.descriptor < end && end < MOST_IMAGE_BYTES);
        Ok(0..end.context("its code is not linked; compile without -fgpu-rdc")?.next_multiple_of(PAGE_BYTES as u64))
    }

    /// What a loader that adds `delta` puts in memory. Pages that are left out are zeros.
    pub(crate) fn image(&self, delta: u64) -> anyhow::Result<Pages> {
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

fn without_template(name: &str) -> &str {
    base_name(name).split('<').next().unwrap_or_default()
}
