//! Finds the executable or library that a code object came from, for the library filter.
//!
//! The runtime names the file if the code object lies in one. A compressed bundle or SPIR-V is unpacked or compiled
//! into plain memory first, so there it cannot. But the file that holds such code also holds its kernels' names, as the
//! strings with which it registers them with HIP.

use std::path::Path;

use object::read::elf::ElfFile64;
use object::{LittleEndian, Object, ObjectSection};
use omniprobe_transport::text;

use crate::core::process;

/// So many names tell files apart, and a code object can have thousands.
const MOST_NAMES: usize = 32;
/// The start of a bundle says whether it is compressed, and lists its targets.
const HEADER_BYTES: usize = 4096;

/// The path in `file:///a%20b.so#offset=8192&size=100`.
pub fn file_in_uri(uri: &[u8]) -> Option<String> {
    let path = uri.strip_prefix(b"file://")?.split(|byte| b"#?".contains(byte)).next()?;
    Some(text::from_bytes(&percent_encoding::percent_decode(path).collect::<Vec<_>>()))
}

/// The loaded files with such code that register all these kernels. There are several if they were built from the same source.
pub fn files_that_register<'a>(kernels: impl Iterator<Item = &'a [u8]>) -> Vec<String> {
    let names: Vec<_> = kernels.take(MOST_NAMES).map(|name| [name, b"\0"].concat()).collect();
    let files = process::executable().into_iter().chain(process::loaded_libraries());
    let files = files.filter(|file| registers(file, &names) == Some(true));
    files.map(|file| process::real_path(&file)).collect()
}

fn registers(path: &Path, names: &[Vec<u8>]) -> Option<bool> {
    // SAFETY: the loader has the same file mapped, so changing it would already harm the program.
    let bytes = unsafe { memmap2::Mmap::map(&std::fs::File::open(path).ok()?) }.ok()?;
    let file = ElfFile64::<LittleEndian>::parse(&*bytes).ok()?;
    let bundles = file.section_by_name(".hip_fatbin")?.data().ok()?;
    let header = &bundles[..bundles.len().min(HEADER_BYTES)];
    if !header.starts_with(b"CCOB") && memchr::memmem::find(header, b"amdgcnspirv").is_none() {
        return Some(false);
    }
    let strings = file.section_by_name(".rodata")?.data().ok()?;
    Some(!names.is_empty() && names.iter().all(|name| memchr::memmem::find(strings, name).is_some()))
}

#[cfg(test)]
mod tests {
    use super::file_in_uri;

    #[test]
    fn uris_give_their_paths() {
        assert_eq!(file_in_uri(b"file:///a%20b/c.so#offset=8192&size=100").unwrap(), "/a b/c.so");
        assert_eq!(file_in_uri(b"memory://12#offset=0x1000&size=100"), None);
    }
}
