//! What the probes must know of a GPU's waves, lines and banks, worked out from its row.

use omniprobe_arch::{Architecture, BANK_BYTES, Direction, Memory, NVIDIA};
use omniprobe_transport::{AccessKind, Space};

use super::layout::{self, LDS_BIT};

/// AMD's probes are written for masks of this many lanes, of which a wave may have only the first half.
pub(super) const WAVE_LANES: u32 = 64;
pub(crate) const WARP_LANES: u32 = NVIDIA.lanes;
const NVIDIA_MEMORY: Memory = NVIDIA.memory.expect("NVIDIA's row has a memory model");
pub(crate) const SECTOR_BYTES: u32 = NVIDIA_MEMORY.line_bytes(Direction::Read);
/// The bytes that NVIDIA's shared memory serves in one pass.
pub(super) const PASS_BYTES: u32 = NVIDIA_MEMORY.lane_groups(Direction::Read, BANK_BYTES).banks * BANK_BYTES;

/// How an AMD probe counts an access.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Shape {
    /// | Bits | Hold |
    /// |---|---|
    /// | 0-7 | The bytes for each lane |
    /// | 8-11 | Log2 of the line, or in LDS of the unit that a lane takes up; 0 if the access must be sent instead |
    /// | 12 | Whether it is in LDS, as in a record's header |
    /// | 13 | Whether it is an atomic |
    /// | 16-20 | The units across all banks, less one |
    /// | 24-27 | The alignment that counting needs, less one |
    pub word: u32,
    /// The lanes that can conflict with lane 0. Another lane's group is this one with the lane's number XORed in.
    pub group: u32,
}

impl Shape {
    pub(super) const UNIT_SHIFT: u32 = 8;
    pub(super) const ATOMIC: u32 = 1 << 13;
    pub(super) const BANKS_SHIFT: u32 = 16;
    pub(super) const ALIGNMENT_SHIFT: u32 = 24;

    /// `bytes` is 1, 2, 4, 8, 12 or 16.
    pub fn of(gpu: &Architecture, space: Space, kind: AccessKind, bytes: u32) -> Self {
        let uncounted = if space == Space::Lds { bytes | LDS_BIT as u32 } else { bytes };
        let Some(memory) = gpu.memory else { return Self { word: uncounted, group: 0 } };
        let direction = if kind == AccessKind::Read { Direction::Read } else { Direction::Write };
        if space != Space::Lds {
            return Self { word: uncounted | memory.line_bytes(direction).ilog2() << Self::UNIT_SHIFT, group: 0 };
        }
        let groups = memory.lane_groups(direction, bytes);
        let alignment = bytes.next_power_of_two();
        let unit = alignment.max(BANK_BYTES);
        let word = uncounted
            | unit.ilog2() << Self::UNIT_SHIFT
            | if kind == AccessKind::ReadWrite { Self::ATOMIC } else { 0 }
            | (groups.banks * BANK_BYTES / unit - 1) << Self::BANKS_SHIFT
            | (alignment - 1) << Self::ALIGNMENT_SHIFT;
        Self { word, group: groups.masks[0] as u32 }
    }
}

pub(super) fn constants() -> Vec<(&'static str, usize)> {
    let (wave_offsets_words, wave_addresses_words) = layout::irregular_words(WAVE_LANES as usize);
    let (warp_offsets_words, warp_addresses_words) = layout::irregular_words(WARP_LANES as usize);
    let sizes = [
        ("shape_unit_shift", Shape::UNIT_SHIFT),
        ("shape_atomic_bit", Shape::ATOMIC),
        ("shape_banks_shift", Shape::BANKS_SHIFT),
        ("shape_alignment_shift", Shape::ALIGNMENT_SHIFT),
        ("warp_lanes", WARP_LANES),
        ("warp_shift", WARP_LANES.ilog2()),
        ("sector_mask", SECTOR_BYTES - 1),
        ("sector_shift", SECTOR_BYTES.ilog2()),
        ("bank_bytes", BANK_BYTES),
        ("bank_mask", BANK_BYTES - 1),
        ("pass_bytes", PASS_BYTES),
        ("pass_mask", PASS_BYTES - 1),
        ("pass_shift", PASS_BYTES.ilog2()),
    ];
    let mut constants = vec![
        // One more than the dwords of a whole wave's record, so that halving what is left of them rounds up.
        ("wave_offsets_dwords_rounded", 2 * wave_offsets_words + 1),
        ("wave_addresses_words", wave_addresses_words),
        ("warp_offsets_words", warp_offsets_words),
        ("warp_addresses_words", warp_addresses_words),
        ("read_kind", AccessKind::Read as usize),
        ("atomic_kind", AccessKind::ReadWrite as usize),
    ];
    constants.extend(sizes.map(|(name, size)| (name, size as usize)));
    constants
}
