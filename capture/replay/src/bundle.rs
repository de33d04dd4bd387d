//! Finds the code objects in what a compiler wrote: one alone, a bundle of them, or a program that holds bundles.

use std::borrow::Cow;
use std::io::Read;

const BUNDLE: &[u8] = b"__CLANG_OFFLOAD_BUNDLE__";
const COMPRESSED_BUNDLE: &[u8] = b"CCOB";
const ZSTD_FRAME: &[u8] = &[0x28, 0xb5, 0x2f, 0xfd];
/// The header of a compressed bundle has grown with each version, but not beyond this.
const MOST_HEADER_BYTES: usize = 40;
const MOST_UNPACKED_BYTES: u64 = 1 << 30;

pub fn code_objects(file: &[u8]) -> Vec<Cow<'_, [u8]>> {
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
