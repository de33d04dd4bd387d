//! Counts the LDS bank conflicts of one access.

use omniprobe_transport::AccessKind;
use omniprobe_transport::record::Access;

use super::repeats::repeats;
use super::targets::{Model, Quirk, S16, S32};
use super::{Operation, lanes_of};

/// No GPU has this much LDS, so a wider access is a damaged site, and must not take for ever.
const MAX_BYTES: u32 = 1 << 20;

pub(super) fn conflicts(model: &Model, operation: Operation, access: &Access) -> u64 {
    let mut addresses = [0; 64];
    for (lane, address) in access.active() {
        addresses[lane] = address as u32;
    }
    let piece = |bytes| piece_conflicts(model, operation.kind, bytes, access.wave.mask, &addresses);
    // Moving every lane by whole dwords only renames the banks, so pieces of one width cost the same.
    let bytes = operation.bytes.min(MAX_BYTES);
    let (whole, rest) = (bytes / operation.piece_bytes, bytes % operation.piece_bytes);
    let mut total = 0;
    if whole > 0 {
        total += u64::from(whole) * piece(operation.piece_bytes);
    }
    if rest > 0 {
        total += piece(rest);
    }
    total
}

fn piece_conflicts(model: &Model, kind: AccessKind, bytes: u32, mask: u64, addresses: &[u32; 64]) -> u64 {
    let aligned = addresses.iter().fold(0, |bits, address| bits | address) % bytes.next_power_of_two() == 0;
    if model.quirk == Quirk::MisalignedIsFree && bytes > 4 && !aligned {
        return 0;
    }
    let (mut groups, banks) = model.lane_groups(kind, bytes);
    if model.quirk == Quirk::Nvidia && kind == AccessKind::Read && bytes > 4 && agree_in_pairs(mask, addresses) {
        groups = if bytes <= 8 { S32.masks } else { S16.masks };
    }

    let broadcasts = kind != AccessKind::ReadWrite;
    let (mut passes, mut busy_groups) = (0, 0);
    for lanes in groups.iter().map(|group| group & mask).filter(|&lanes| lanes != 0) {
        busy_groups += 1;
        passes += u64::from(match aligned {
            true => aligned_passes(lanes, addresses, banks, broadcasts),
            false => misaligned_passes(lanes, addresses, banks, broadcasts, bytes),
        });
    }
    match model.quirk {
        Quirk::Nvidia => passes.saturating_sub((mask.count_ones() * bytes).div_ceil(128).into()),
        _ => passes - busy_groups,
    }
}

/// Whether every active lane has the address of its active `lane ^ 1`, or every one that of its `lane ^ 2`.
fn agree_in_pairs(mask: u64, addresses: &[u32; 64]) -> bool {
    let agree = |step: usize| {
        lanes_of(mask).all(|lane| mask >> (lane ^ step) & 1 == 0 || addresses[lane] == addresses[lane ^ step])
    };
    agree(1) || agree(2)
}

/// Aligned lanes collide on all their dwords or on none, so the first stands for them all.
#[inline]
fn aligned_passes(lanes: u64, addresses: &[u32; 64], banks: u32, broadcasts: bool) -> u8 {
    let (mut dwords, mut count, mut busy_banks) = ([0; 64], 0, 0u64);
    for lane in lanes_of(lanes) {
        dwords[count & 63] = addresses[lane] / 4;
        busy_banks |= 1 << ((addresses[lane] / 4) & (banks - 1));
        count += 1;
    }
    if busy_banks.count_ones() as usize == count {
        return 1;
    }
    let served_together = if broadcasts { repeats(&dwords, count) } else { 0 };
    let mut load = [0u8; 64];
    for (index, dword) in dwords[..count].iter().enumerate() {
        load[(dword & (banks - 1) & 63) as usize] += (!served_together >> index & 1) as u8;
    }
    load.into_iter().fold(0, u8::max)
}

fn misaligned_passes(lanes: u64, addresses: &[u32; 64], banks: u32, broadcasts: bool, bytes: u32) -> u8 {
    // A group has at most 32 lanes, and 16 bytes lie on at most 5 dwords.
    let (mut dwords, mut count) = ([0; 32 * 5], 0);
    for address in lanes_of(lanes).map(|lane| u64::from(addresses[lane])) {
        for dword in address / 4..=(address + u64::from(bytes) - 1) / 4 {
            dwords[count] = dword as u32;
            count += 1;
        }
    }
    let dwords = &mut dwords[..count];
    dwords.sort_unstable();
    let mut load = [0u8; 64];
    for same in dwords.chunk_by(|a, b| broadcasts && a == b) {
        load[(same[0] % banks) as usize] += 1;
    }
    load.into_iter().fold(0, u8::max)
}
