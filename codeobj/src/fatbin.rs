//! NVIDIA's fatbins: a header, then PTX and cubins for several architectures, each perhaps compressed.

use std::borrow::Cow;

pub const MAGIC: u32 = 0xba55_ed50;
pub const HEADER_BYTES: usize = 16;
/// No entry is unpacked to more than this.
pub const MAX_ENTRY_BYTES: u64 = 1 << 30;

const ENTRY_HEADER_BYTES: usize = 64;
const LZ4: u64 = 0x2000;
const ZSTD: u64 = 0x8000;
/// Built for `sm_90a`, or for a family such as `sm_100f`.
const SPECIFIC: u64 = 0x30_0000;

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    #[error("it is no fatbin")]
    NotFatbin,
    #[error("the fatbin is cut short or damaged")]
    Damaged,
    #[error("an entry of the fatbin unpacks to more than {MAX_ENTRY_BYTES} bytes")]
    TooLarge,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Ptx,
    Cubin,
    Other,
}

#[derive(Clone, Copy, Debug)]
pub struct Entry<'a> {
    pub kind: Kind,
    /// 90 for `sm_90` and `compute_90a`.
    pub architecture: u32,
    flags: u64,
    payload: &'a [u8],
    packed_bytes: usize,
    unpacked_bytes: u64,
}

fn number<const BYTES: usize>(bytes: &[u8], offset: usize) -> u64 {
    bytes[offset..][..BYTES].iter().rev().fold(0, |value, &byte| value << 8 | u64::from(byte))
}

/// The size of the fatbin that starts with `header`.
pub fn size(header: &[u8; HEADER_BYTES]) -> Result<usize, Error> {
    if number::<4>(header, 0) != u64::from(MAGIC) {
        return Err(Error::NotFatbin);
    }
    let size = number::<8>(header, 8).checked_add(number::<2>(header, 6));
    size.and_then(|size| isize::try_from(size).ok()).map(isize::cast_unsigned).ok_or(Error::Damaged)
}

pub fn entries(fatbin: &[u8]) -> Result<Vec<Entry<'_>>, Error> {
    let header = fatbin.first_chunk().ok_or(Error::NotFatbin)?;
    let mut rest = fatbin.get(number::<2>(header, 6) as usize..size(header)?).ok_or(Error::Damaged)?;
    let mut entries = Vec::new();
    while !rest.is_empty() {
        let header = rest.get(..ENTRY_HEADER_BYTES).ok_or(Error::Damaged)?;
        let body = rest.get((number::<4>(header, 4) as usize).max(ENTRY_HEADER_BYTES)..).ok_or(Error::Damaged)?;
        let (payload, after) = body.split_at_checked(number::<8>(header, 8) as usize).ok_or(Error::Damaged)?;
        entries.push(Entry {
            kind: match number::<2>(header, 0) {
                1 => Kind::Ptx,
                2 => Kind::Cubin,
                _ => Kind::Other,
            },
            architecture: number::<4>(header, 28) as u32,
            flags: number::<8>(header, 40),
            payload,
            packed_bytes: number::<4>(header, 16) as usize,
            unpacked_bytes: number::<8>(header, 56),
        });
        rest = after;
    }
    Ok(entries)
}

impl<'a> Entry<'a> {
    /// Whether it may use features that later architectures lack.
    pub fn is_specific(&self) -> bool {
        self.flags & SPECIFIC != 0
    }

    pub fn contents(&self) -> Result<Cow<'a, [u8]>, Error> {
        if self.flags & (LZ4 | ZSTD) == 0 {
            return Ok(self.payload.into());
        }
        if self.unpacked_bytes > MAX_ENTRY_BYTES {
            return Err(Error::TooLarge);
        }
        let (packed, size) =
            (self.payload.get(..self.packed_bytes).ok_or(Error::Damaged)?, self.unpacked_bytes as usize);
        let unpacked = match self.flags & ZSTD {
            0 => lz4_flex::block::decompress(packed, size).ok(),
            _ => zstd::bulk::decompress(packed, size).ok(),
        };
        unpacked.map(Cow::from).ok_or(Error::Damaged)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const PTX: &[u8] = b".version 8.0\n.target sm_90\n.address_size 64\n// aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa\n";

    fn fatbin() -> Vec<u8> {
        let packings =
            [(0, PTX.to_vec()), (LZ4, lz4_flex::compress(PTX)), (ZSTD, zstd::bulk::compress(PTX, 3).unwrap())];
        let mut body = Vec::new();
        for (flags, packed) in packings {
            let size = packed.len() as u64;
            let header: [u64; 8] = [1 | 64 << 32, size, size, 90 << 32, 0, flags, 0, PTX.len() as u64];
            body.extend(header.iter().flat_map(|word| word.to_le_bytes()).chain(packed));
        }
        let header = [u64::from(MAGIC) | 1 << 32 | 16 << 48, body.len() as u64];
        header.iter().flat_map(|word| word.to_le_bytes()).chain(body).collect()
    }

    #[test]
    fn every_packing_gives_the_same_text() {
        let fatbin = fatbin();
        let entries = entries(&fatbin).unwrap();
        assert_eq!(entries.len(), 3);
        for entry in entries {
            assert_eq!((entry.kind, entry.architecture, &*entry.contents().unwrap()), (Kind::Ptx, 90, PTX));
        }
    }

    #[test]
    fn a_cut_or_an_absurd_size_is_refused() {
        let fatbin = fatbin();
        assert!((0..fatbin.len()).all(|length| entries(&fatbin[..length]).is_err()));
        let huge = Entry { unpacked_bytes: 1 << 40, ..entries(&fatbin).unwrap()[2] };
        assert_eq!(huge.contents(), Err(Error::TooLarge));
    }

    #[test]
    fn a_damaged_byte_is_refused_or_changes_only_its_own_entry() {
        let whole = fatbin();
        let mut start = HEADER_BYTES;
        for (index, entry) in entries(&whole).unwrap().iter().enumerate() {
            let length = ENTRY_HEADER_BYTES + entry.payload.len();
            for (offset, bit) in (0..length).flat_map(|offset| (0..8).map(move |bit| (offset, bit))) {
                let mut fatbin = whole.clone();
                fatbin[start + offset] ^= 1 << bit;
                let case = format!("entry {index}, byte {offset}, bit {bit}");
                // Bytes 4 to 15 give the sizes of the header and the payload, which lead to the next entry.
                let moves_the_next = (4..16).contains(&offset);
                let Ok(entries) = entries(&fatbin) else {
                    assert!(moves_the_next, "{case}");
                    continue;
                };
                let mut changed =
                    (0..3).filter(|&other| entries.get(other).map(Entry::contents) != Some(Ok(PTX.into())));
                assert!(changed.all(|other| other == index || moves_the_next && other > index), "{case}");
            }
            start += length;
        }
    }

    #[test]
    fn no_text_is_longer_than_its_header_says_whatever_the_damage() {
        let (whole, mut random, mut checked) = (fatbin(), fastrand::Rng::with_seed(4), 0);
        for _ in 0..5000 {
            let mut fatbin = whole.clone();
            for _ in 0..random.usize(1..4) {
                fatbin[random.usize(..whole.len())] = random.u8(..);
            }
            for entry in entries(&fatbin).unwrap_or_default() {
                let Ok(text) = entry.contents() else { continue };
                assert!(text == entry.payload || text.len() as u64 <= entry.unpacked_bytes);
                checked += 1;
            }
        }
        assert!(checked > 5000, "{checked}");
    }
}
