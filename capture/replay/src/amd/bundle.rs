//! Finds the code objects in what a compiler wrote: one alone, a bundle of them, or a program that holds bundles.

use std::borrow::Cow;
use std::io::Read;

use anyhow::ensure;
use omniprobe_arch::Architecture;
use omniprobe_capture::Capture;
use omniprobe_codeobj::CodeObject;
use omniprobe_transport::text;

use crate::code::Kernels;

const BUNDLE: &[u8] = b"__CLANG_OFFLOAD_BUNDLE__";
const COMPRESSED_BUNDLE: &[u8] = b"CCOB";
const ZSTD_FRAME: &[u8] = &[0x28, 0xb5, 0x2f, 0xfd];
/// The header of a compressed bundle has grown with each version, but not beyond this.
const MOST_HEADER_BYTES: usize = 40;
const MOST_UNPACKED_BYTES: u64 = 1 << 30;

/// Those for the capture's GPU, without their clones.
pub fn kernels<'a>(capture: &Capture, file: &'a [u8]) -> anyhow::Result<Kernels<'a>> {
    let (wanted, mut objects) = (&capture.description.architecture, code_objects(file));
    ensure!(
        !objects.is_empty(),
        "it holds no AMD code object; compile with --offload-device-only --offload-arch={wanted}"
    );
    let machine = |bytes: &[u8]| CodeObject::parse(bytes).ok().map(|object| object.machine());
    let row = |machine: Option<u8>| Architecture::of_elf_machine(machine?).filter(|row| row.emulation.is_some());
    let (ours, gpu) = (machine(&capture.code), Architecture::find(wanted));
    objects.retain(|it| machine(it) == ours || gpu.is_some() && row(machine(it)) == gpu);
    ensure!(!objects.is_empty(), "it has no code for {wanted}; compile with --offload-arch={wanted}");

    let mut kernels = Kernels::default();
    for object in objects {
        let symbols = CodeObject::parse(&object)?.kernel_descriptors().into_iter().map(|it| text::from_bytes(it.name));
        let originals = Vec::from_iter(symbols.filter(|symbol| !omniprobe_instrument::amd::is_clone(symbol)));
        kernels.add(object, originals);
    }
    Ok(kernels)
}

fn code_objects(file: &[u8]) -> Vec<Cow<'_, [u8]>> {
    let mut found: Vec<_> =
        is_code_object(file).then_some(file).into_iter().chain(bundled(file)).map(Cow::from).collect();
    for unpacked in memchr::memmem::find_iter(file, COMPRESSED_BUNDLE).filter_map(|start| unpack(&file[start..])) {
        found.extend(bundled(&unpacked).map(|object| Cow::from(object.to_vec())));
    }
    found
}

fn is_code_object(bytes: &[u8]) -> bool {
    bytes.starts_with(b"\x7fELF") && bytes.get(18..20) == Some(&object::elf::EM_AMDGPU.0.to_le_bytes())
}

fn bundled(file: &[u8]) -> impl Iterator<Item = &[u8]> {
    let bundles = memchr::memmem::find_iter(file, BUNDLE).filter_map(|start| entries(&file[start..]));
    bundles.flatten().filter(|entry| is_code_object(entry))
}

/// A bundle lists each entry's offset, its size, and its target's name with that name's length before it.
fn entries(bundle: &[u8]) -> Option<Vec<&[u8]>> {
    let number = |at: usize| usize::try_from(u64::from_le_bytes(*bundle.get(at..)?.first_chunk()?)).ok();
    let mut at = BUNDLE.len() + 8;
    let mut next = || {
        let entry = bundle.get(number(at)?..)?.get(..number(at + 8)?)?;
        at = (at + 24).checked_add(number(at + 16)?)?;
        Some(entry)
    };
    (0..number(BUNDLE.len())?).map(|_| next()).collect()
}

fn unpack(bundle: &[u8]) -> Option<Vec<u8>> {
    let start = memchr::memmem::find(&bundle[..bundle.len().min(MOST_HEADER_BYTES)], ZSTD_FRAME)?;
    let (frame, mut unpacked) = (zstd::Decoder::with_buffer(&bundle[start..]).ok()?.single_frame(), Vec::new());
    frame.take(MOST_UNPACKED_BYTES).read_to_end(&mut unpacked).ok().map(|_| unpacked)
}
