//! The two layers of framing: checksummed, compressed chunks, and the entries within one.

use std::io::{self, Read};

use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};

use super::Event;

/// The limit on a chunk, packed or not.
const MAX_BYTES: usize = 128 << 20;
/// An empty map takes one byte in the file and up to a few hundred in memory, so maps and arrays are limited too.
pub const MAX_CONTAINERS: usize = 2 << 20;
const ZSTD_LEVEL: i32 = 1;
const EVENT: u8 = 1;
const RECORDS: u8 = 2;

/// Why reading stopped, as the end of the sentence "the trace ...".
pub type Damage = String;

pub enum Entry<'a> {
    /// An event, and an upper bound on the number of maps and arrays in it.
    Event(Box<Event>, usize),
    Records {
        dispatch: u64,
        columns: &'a [u8],
    },
}

pub fn push_event(entries: &mut Vec<u8>, event: &Event) -> io::Result<()> {
    let body = rmp_serde::to_vec_named(event).map_err(io::Error::other)?;
    if containers(&body) > MAX_CONTAINERS {
        return Err(io::Error::other("a kernel has too many sites for a trace; narrow them with a scope"));
    }
    push_entry(entries, EVENT, &[&body]);
    Ok(())
}

pub fn push_records(entries: &mut Vec<u8>, dispatch: u64, columns: &[u8]) {
    push_entry(entries, RECORDS, &[&dispatch.to_le_bytes(), columns]);
}

fn push_entry(entries: &mut Vec<u8>, kind: u8, parts: &[&[u8]]) {
    entries.push(kind);
    entries.extend((parts.iter().map(|part| part.len()).sum::<usize>() as u32).to_le_bytes());
    parts.iter().for_each(|part| entries.extend_from_slice(part));
}

/// Takes the first entry off `entries`.
pub fn next_entry<'a>(entries: &mut &'a [u8]) -> Result<Entry<'a>, Damage> {
    let split = || {
        let (&[kind, length @ ..], rest) = entries.split_first_chunk::<5>()?;
        Some((kind, rest.split_at_checked(u32::from_le_bytes(length) as usize)?))
    };
    let (kind, (body, rest)) = split().ok_or("has an entry that runs past its chunk")?;
    *entries = rest;
    match (kind, body.split_first_chunk()) {
        (RECORDS, Some((&dispatch, columns))) => Ok(Entry::Records { dispatch: u64::from_le_bytes(dispatch), columns }),
        (EVENT, _) => match containers(body) {
            count @ ..=MAX_CONTAINERS => match rmp_serde::from_slice(body) {
                Ok(event) => Ok(Entry::Event(event, count)),
                Err(error) => Err(format!("has an event that makes no sense ({error})")),
            },
            _ => Err(format!("has an event of more than {MAX_CONTAINERS} parts")),
        },
        _ => Err("has an entry of an unknown kind".into()),
    }
}

/// Counts the bytes that could start a MessagePack map or array.
fn containers(body: &[u8]) -> usize {
    body.iter().filter(|byte| matches!(byte, 0x80..=0x9f | 0xdc..=0xdf)).count()
}

/// Compresses entries into a chunk: the packed size, the unpacked size, the checksum, and the packed bytes.
pub fn pack(entries: &[u8]) -> io::Result<Vec<u8>> {
    let packed = zstd::bulk::compress(entries, ZSTD_LEVEL)?;
    if entries.len().max(packed.len()) > MAX_BYTES {
        return Err(io::Error::other("a kernel's description is too large for a trace"));
    }
    let sizes = (packed.len() as u64 | (entries.len() as u64) << 32).to_le_bytes();
    Ok([&sizes[..], &checksum(sizes, &packed).to_le_bytes(), &packed].concat())
}

/// The next chunk's entries; `None` at the end of the file.
pub fn unpack(file: &mut impl Read) -> Result<Option<Vec<u8>>, Damage> {
    let mut read = |bytes: usize| {
        let mut buffer = Vec::new();
        file.by_ref()
            .take(bytes as u64)
            .read_to_end(&mut buffer)
            .map_err(|error| format!("cannot be read on ({error})"))?;
        Ok::<_, Damage>(buffer)
    };
    let header = read(16)?;
    let &[sizes, sum] = header.as_chunks::<8>().0 else {
        return if header.is_empty() { Ok(None) } else { Err("is cut short".into()) };
    };
    let [packed_size, size] = [0, 32].map(|shift| (u64::from_le_bytes(sizes) >> shift) as u32 as usize);
    if packed_size.max(size) > MAX_BYTES {
        return Err(format!("is damaged (a chunk claims more than {} MiB)", MAX_BYTES >> 20));
    }
    let packed = read(packed_size)?;
    if packed.len() < packed_size {
        return Err("is cut short".into());
    }
    if checksum(sizes, &packed) != u64::from_le_bytes(sum) {
        return Err("is damaged (a checksum does not match)".into());
    }
    zstd::bulk::decompress(&packed, size).map(Some).map_err(|error| format!("is damaged ({error})"))
}

fn checksum(sizes: [u8; 8], packed: &[u8]) -> u64 {
    xxh3_64_with_seed(packed, xxh3_64(&sizes))
}
