//! A trace's outer layer as docs/traces.md gives it, so that the fuzzer can change what lies within.

use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};

const HEADER: &[u8] = b"OMNITRC\n\x01\0\0\0";
const MAX_CHUNK_BYTES: usize = 1 << 20;

/// The entries of all chunks.
pub fn unpack(file: &[u8]) -> Option<Vec<u8>> {
    let (mut rest, mut entries) = (file.strip_prefix(HEADER)?, Vec::new());
    while let Some((header, body)) = rest.split_first_chunk::<16>() {
        let packed;
        (packed, rest) = body.split_at_checked(u32::from_le_bytes(*header.first_chunk()?) as usize)?;
        entries.extend(zstd::bulk::decompress(packed, MAX_CHUNK_BYTES).ok()?);
    }
    Some(entries)
}

/// A file of one chunk.
pub fn pack(entries: &[u8]) -> Vec<u8> {
    let packed = zstd::bulk::compress(entries, 1).expect("any bytes can be compressed");
    let sizes = (packed.len() as u64 | (entries.len() as u64) << 32).to_le_bytes();
    [HEADER, &sizes, &xxh3_64_with_seed(&packed, xxh3_64(&sizes)).to_le_bytes(), &packed].concat()
}

#[cfg(test)]
mod tests {
    use omniprobe_report::{Builtin, Ending, Options, Session};
    use omniprobe_transport::trace::Trace;

    use super::*;

    #[test]
    fn a_trace_that_is_packed_anew_is_read_whole() {
        let file = pack(&unpack(include_bytes!("../../tests/fixtures/patterns.v1.trace")).unwrap());
        let options = Options { location: Some("/dev/null".into()), ..Options::default() };
        let session = Session::open(&options, vec![Builtin::MemoryAnalysis.into()]).unwrap();
        let coverage = Trace::open(&file[..]).unwrap().replay(&session, 1);
        assert_eq!((coverage.seen, session.finish(&coverage)), (14, Ending::Complete));
    }
}
