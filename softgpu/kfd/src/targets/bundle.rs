//! Reads the list of targets at the start of one of clang's offload bundles.

use std::io::{self, Read};

const PLAIN_MAGIC: &[u8; 24] = b"__CLANG_OFFLOAD_BUNDLE__";
const COMPRESSED_MAGIC: &[u8; 4] = b"CCOB";
const ZSTD: u16 = 1;

/// The AMD targets, such as `gfx942:xnack+`. Nothing is read beyond the bundle's end, which only the bundle knows.
pub fn targets(mut bundle: impl Read) -> io::Result<Vec<String>> {
    let magic = read::<4>(&mut bundle)?;
    if &magic != COMPRESSED_MAGIC {
        return plain_targets(magic.chain(bundle));
    }
    let version = u16::from_le_bytes(read(&mut bundle)?);
    let method = u16::from_le_bytes(read(&mut bundle)?);
    // After the total size come the unpacked size and a hash.
    let packed_bytes = match (version, method) {
        (2, ZSTD) => u64::from(u32::from_le_bytes(read(&mut bundle)?)).saturating_sub(24),
        (3, ZSTD) => u64::from_le_bytes(read(&mut bundle)?).saturating_sub(32),
        _ => return Err(io::ErrorKind::Unsupported.into()),
    };
    bundle.read_exact(&mut [0; 16][..if version == 2 { 12 } else { 16 }])?;
    let mut unpacked = zstd::Decoder::new(bundle.take(packed_bytes))?;
    // Clang compresses with a window as large as the bundle.
    unpacked.window_log_max(31)?;
    plain_targets(unpacked)
}

fn plain_targets(mut bundle: impl Read) -> io::Result<Vec<String>> {
    if &read(&mut bundle)? != PLAIN_MAGIC {
        return Err(io::ErrorKind::InvalidData.into());
    }
    let mut targets = Vec::new();
    for _ in 0..u64::from_le_bytes(read(&mut bundle)?) {
        let _offset_and_size = read::<16>(&mut bundle)?;
        let length = u64::from_le_bytes(read(&mut bundle)?);
        // An entry is named like `hipv4-amdgcn-amd-amdhsa--gfx942:xnack+`.
        let name = io::read_to_string(bundle.by_ref().take(length))?;
        if let Some((_, rest)) = name.split_once("-amdhsa-") {
            targets.push(rest.trim_start_matches("unknown").trim_start_matches('-').into());
        }
    }
    Ok(targets)
}

fn read<const BYTES: usize>(from: &mut impl Read) -> io::Result<[u8; BYTES]> {
    let mut bytes = [0; BYTES];
    from.read_exact(&mut bytes)?;
    Ok(bytes)
}
