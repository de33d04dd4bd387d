//! Splits an access into the 128-byte lines that it touches. Every card's sectors are whole quarters of such a line.

use omniprobe_events::record::Access;

use crate::model::active_addresses;

pub(super) const LINE_BYTES: u64 = 128;
const QUARTER_BYTES: u32 = 32;
/// No instruction moves more for one lane.
const WIDEST: u32 = 64;

/// The part of one line that an access touches.
#[derive(Clone, Copy, Debug)]
pub(super) struct Piece {
    pub line: u64,
    /// A bit for each byte.
    pub bytes: u128,
    /// A bit for each word of 4 bytes.
    pub words: u32,
    /// The most lanes that have one address in it.
    pub crowd: u32,
}

/// Fills `pieces` in the order of their lines.
pub(super) fn split(access: &Access, width: u32, pieces: &mut Vec<Piece>) {
    let (mut space, width) = ([0; 64], u64::from(width.clamp(1, WIDEST)));
    let addresses = active_addresses(access, &mut space);
    if !addresses.is_sorted() {
        addresses.sort_unstable();
    }
    pieces.clear();
    for same in addresses.chunk_by(u64::eq) {
        let (line, offset, crowd) = (same[0] / LINE_BYTES, same[0] % LINE_BYTES, same.len() as u32);
        let mut add = |line: u64, start: u64, end: u64| {
            let bytes = (u128::MAX >> (128 - (end - start))) << start;
            let words = (u32::MAX >> (31 - (end - 1) / 4)) & (u32::MAX << (start / 4));
            // Only an access that straddles two lines can have put a later one first.
            match pieces.iter_mut().rev().take(2).find(|piece| piece.line == line) {
                Some(piece) => {
                    *piece = Piece {
                        line,
                        bytes: piece.bytes | bytes,
                        words: piece.words | words,
                        crowd: piece.crowd.max(crowd),
                    }
                }
                None => pieces.push(Piece { line, bytes, words, crowd }),
            }
        };
        add(line, offset, (offset + width).min(LINE_BYTES));
        if offset + width > LINE_BYTES {
            add(line + 1, 0, offset + width - LINE_BYTES);
        }
    }
}

/// A bit for each quarter of a line that moves when these `bytes` do, in sectors of `sector_bytes`.
#[inline]
pub(super) fn quarters(bytes: u128, sector_bytes: u32) -> u8 {
    let touched =
        (0..4).fold(0, |touched, quarter| touched | u8::from((bytes >> (32 * quarter)) as u32 != 0) << quarter);
    match sector_bytes {
        ..=32 => touched,
        64 => ((touched | touched >> 1) & 0b0101) * 3,
        _ => u8::from(touched != 0) * 0b1111,
    }
}

#[inline]
pub(super) fn size(quarters: u8) -> f64 {
    (quarters.count_ones() * QUARTER_BYTES).into()
}

/// The passes that a memory of 32 banks needs for these pieces.
pub(super) fn bank_passes(pieces: &[Piece]) -> usize {
    // Each pass takes one word from every bank that has any left, so level N has the banks with more than N words.
    let (mut levels, mut depth) = ([0u32; 128], 0);
    for piece in pieces {
        let (mut words, mut level) = (piece.words, 0);
        while words != 0 && level < levels.len() {
            (levels[level], words) = (levels[level] | words, levels[level] & words);
            level += 1;
        }
        depth = depth.max(level);
    }
    depth
}
