//! Counts the LDS bank conflicts of one access.

use omniprobe_arch::{BANK_BYTES, ConflictRule, LaneGroups};
use omniprobe_events::AccessKind;
use omniprobe_events::record::Access;

use super::lanes::lanes_of;
use super::operation::Operation;
use super::repeats::repeats;
use super::targets::Model;

/// No GPU has this much LDS, so a wider access comes from a damaged site. The limit keeps its count from overflowing.
const MAX_BYTES: u32 = 1 << 20;

pub(super) fn conflicts(model: &Model, operation: Operation, access: &Access) -> u64 {
    let addresses = lds_addresses(access);
    let mut total = 0;
    for (bytes, times) in piece_widths(operation) {
        let piece = Piece::new(model, operation.kind, bytes, access.wave.mask, &addresses);
        total += u64::from(times) * piece_conflicts(&piece);
    }
    total
}

/// The address of each lane, and 0 for the lanes that are not active.
#[inline(always)]
pub(super) fn lds_addresses(access: &Access) -> [u32; 64] {
    let mut addresses = [0; 64];
    for (lane, address) in access.active() {
        addresses[lane] = address as u32;
    }
    addresses
}

/// The widths of the instructions that make up an access, and how many there are of each.
///
/// Moving every lane by whole dwords only renames the banks, so pieces of one width cost the same.
#[inline(always)]
pub(super) fn piece_widths(operation: Operation) -> impl Iterator<Item = (u32, u32)> {
    let bytes = operation.bytes.min(MAX_BYTES);
    let (whole, rest) = (bytes / operation.piece_bytes, bytes % operation.piece_bytes);
    [(operation.piece_bytes, whole), (rest, 1)].into_iter().filter(|&(bytes, times)| bytes > 0 && times > 0)
}

/// One LDS instruction of at most 16 bytes for each lane, with the GPU's rules for it.
pub(super) struct Piece<'a> {
    pub kind: AccessKind,
    pub bytes: u32,
    pub addresses: &'a [u32; 64],
    pub banks: u32,
    mask: u64,
    groups: &'static [u64],
    is_aligned: bool,
    rule: ConflictRule,
}

impl<'a> Piece<'a> {
    #[inline(always)]
    pub fn new(model: &Model, kind: AccessKind, bytes: u32, mask: u64, addresses: &'a [u32; 64]) -> Self {
        let rule = model.memory.conflict_rule;
        let is_aligned = addresses.iter().fold(0, |bits, address| bits | address) % bytes.next_power_of_two() == 0;
        let (mut groups, banks) = model.lane_groups(kind, bytes);
        let is_wide_load = kind == AccessKind::Read && bytes > 4;
        if rule == ConflictRule::BeyondIdeal && is_wide_load && agree_in_pairs(mask, addresses) {
            groups = if bytes <= 8 { LaneGroups::RUNS_OF_32.masks } else { LaneGroups::RUNS_OF_16.masks };
        }
        Self { kind, bytes, addresses, banks, mask, groups, is_aligned, rule }
    }

    /// Whether the GPU serves one lane at a time, so that no two can conflict.
    #[inline(always)]
    pub fn is_served_lane_by_lane(&self) -> bool {
        self.rule == ConflictRule::PerGroupUnlessMisaligned && self.bytes > 4 && !self.is_aligned
    }

    /// The active lanes of each group that has any.
    #[inline(always)]
    pub fn busy_groups(&self) -> impl Iterator<Item = u64> {
        self.groups.iter().map(|group| group & self.mask).filter(|&lanes| lanes != 0)
    }

    /// How many of the passes of all groups are conflicts.
    #[inline(always)]
    pub fn conflicts(&self, passes: u64, busy_groups: u64) -> u64 {
        if self.rule == ConflictRule::BeyondIdeal {
            // The number of banks is a power of two, and a shift is much faster than a division.
            let pass_bytes = self.banks * BANK_BYTES;
            let ideal = (self.mask.count_ones() * self.bytes + pass_bytes - 1) >> pass_bytes.trailing_zeros();
            passes.saturating_sub(ideal.into())
        } else {
            passes - busy_groups
        }
    }
}

#[inline(always)]
fn piece_conflicts(piece: &Piece) -> u64 {
    if piece.is_served_lane_by_lane() {
        return 0;
    }
    let broadcasts = piece.kind != AccessKind::ReadWrite;
    let (mut passes, mut busy_groups) = (0, 0);
    for lanes in piece.busy_groups() {
        busy_groups += 1;
        passes += u64::from(match piece.is_aligned {
            true => aligned_passes(lanes, piece.addresses, piece.banks, broadcasts),
            false => misaligned_passes(lanes, piece.addresses, piece.banks, broadcasts, piece.bytes),
        });
    }
    piece.conflicts(passes, busy_groups)
}

/// Whether every active lane has the address of its active `lane ^ 1`, or every one that of its `lane ^ 2`.
fn agree_in_pairs(mask: u64, addresses: &[u32; 64]) -> bool {
    let agree = |step: usize| {
        lanes_of(mask).all(|lane| mask >> (lane ^ step) & 1 == 0 || addresses[lane] == addresses[lane ^ step])
    };
    agree(1) || agree(2)
}

/// Aligned lanes collide on all their dwords or on none, so it is enough to look at the first dword of each.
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
