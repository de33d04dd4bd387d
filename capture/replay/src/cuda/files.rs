//! Finds the kernels in what nvcc wrote: a cubin, a fatbin, PTX, or a program that holds fatbins.

use anyhow::ensure;
use object::read::elf::{ElfFile64, FileHeader};
use object::{LittleEndian, Object, ObjectSection};
use omniprobe_capture::Description;
use omniprobe_codeobj::fatbin;
use omniprobe_instrument::ptx::Listing;

use crate::code::Kernels;

/// Those that the capture's GPU can run.
pub fn kernels<'a>(description: &Description, file: &'a [u8]) -> anyhow::Result<Kernels<'a>> {
    let mut kernels = Kernels::default();
    for module in modules(file) {
        kernels.add(module.into(), listing(description, module).kernels);
    }
    ensure!(
        !kernels.symbols.is_empty(),
        "it holds no CUDA kernel for {0}; compile with nvcc -cubin -arch={0}, and launch or instantiate any template",
        description.architecture
    );
    Ok(kernels)
}

pub fn listing(description: &Description, module: &[u8]) -> Listing {
    Listing::read(module, &description.architecture)
}

/// What the driver could be given.
fn modules(file: &[u8]) -> Vec<&[u8]> {
    let is_hosts = |elf: &ElfFile64<LittleEndian>| elf.elf_header().e_machine(LittleEndian) != object::elf::EM_CUDA;
    let Some(program) = ElfFile64::parse(file).ok().filter(is_hosts) else { return vec![file] };
    // With -rdc, only the linked code is in the first. An object file has only the second.
    let section = [".nv_fatbin", "__nv_relfatbin"].into_iter().find_map(|name| program.section_by_name(name));
    let (mut rest, mut found) = (section.and_then(|it| it.data().ok()).unwrap_or_default(), Vec::new());
    while let Some(start) = memchr::memmem::find(rest, &fatbin::MAGIC.to_le_bytes()) {
        let size = rest[start..].first_chunk().and_then(|header| fatbin::size(header).ok());
        let Some((one, after)) = size.and_then(|size| rest[start..].split_at_checked(size.max(1))) else { break };
        found.push(one);
        rest = after;
    }
    found
}
