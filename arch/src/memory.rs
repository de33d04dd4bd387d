//! Cache lines and LDS banks. docs/figures.md gives the sources.

/// The width of an LDS bank, on every GPU.
pub const BANK_BYTES: u32 = 4;

/// Which way an access moves data. An atomic counts as a write.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Direction {
    /// A load.
    Read,
    /// A store or an atomic.
    Write,
}

/// What decides the cost of an access on one architecture.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Memory {
    pub(crate) read_line_bytes: u32,
    pub(crate) write_line_bytes: u32,
    /// The groups for reads of up to 4, 8, 12 and 16 bytes.
    pub(crate) read_groups: [LaneGroups; 4],
    /// The same for writes.
    pub(crate) write_groups: [LaneGroups; 4],
    /// How the passes of an LDS access are counted as conflicts.
    pub conflict_rule: ConflictRule,
}

impl Memory {
    /// The L2 line on AMD, and the sector on NVIDIA. It is a power of two.
    #[inline]
    pub const fn line_bytes(&self, direction: Direction) -> u32 {
        match direction {
            Direction::Read => self.read_line_bytes,
            Direction::Write => self.write_line_bytes,
        }
    }

    /// The lanes that can conflict in an LDS access of `bytes` for each lane. More than 16 bytes count as 16.
    #[inline]
    pub const fn lane_groups(&self, direction: Direction, bytes: u32) -> LaneGroups {
        let width = match bytes {
            0..=4 => 0,
            5..=8 => 1,
            9..=12 => 2,
            _ => 3,
        };
        match direction {
            Direction::Read => self.read_groups[width],
            Direction::Write => self.write_groups[width],
        }
    }
}

/// How LDS splits a wave. It serves one group of lanes at a time, so only lanes of one group can conflict.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct LaneGroups {
    /// A mask of lanes for each group. Together they cover 64 lanes, and no group has lanes of both halves.
    ///
    /// The first group holds lane 0. XORing a lane's number into each member of that group gives the lane's own group,
    /// which is how the probes find it.
    pub masks: &'static [u64],
    /// The number of banks that a group sees, which is a power of two.
    pub banks: u32,
}

impl LaneGroups {
    /// Runs of 32 consecutive lanes, on 32 banks.
    pub const RUNS_OF_32: Self = Self { masks: &runs::<2>(), banks: 32 };
    /// Runs of 16 consecutive lanes, on 32 banks.
    pub const RUNS_OF_16: Self = Self { masks: &runs::<4>(), banks: 32 };
    /// Runs of 8 consecutive lanes, on 32 banks.
    pub const RUNS_OF_8: Self = Self { masks: &runs::<8>(), banks: 32 };

    /// Lanes 0-3 go with lanes 20-23, 4-7 with 16-19, and so on.
    pub(crate) const INTERLEAVED_8: Self = Self {
        masks: &[
            0x00f0_000f,
            0x000f_00f0,
            0xf000_0f00,
            0x0f00_f000,
            0x00f0_000f << 32,
            0x000f_00f0 << 32,
            0xf000_0f00 << 32,
            0x0f00_f000 << 32,
        ],
        banks: 32,
    };
    /// Lanes 0-3, 12-15 and 20-27 form one group, and the rest of the first 32 lanes form another.
    pub(crate) const INTERLEAVED_16: Self =
        Self { masks: &[0x0ff0_f00f, 0xf00f_0ff0, 0x0ff0_f00f << 32, 0xf00f_0ff0 << 32], banks: 32 };

    pub(crate) const fn on_64_banks(self) -> Self {
        Self { banks: 64, ..self }
    }
}

/// Splits 64 lanes into `COUNT` runs of equal length.
const fn runs<const COUNT: usize>() -> [u64; COUNT] {
    let length = 64 / COUNT;
    let mut masks = [0; COUNT];
    let mut group = 0;
    while group < COUNT {
        masks[group] = (u64::MAX >> (64 - length)) << (group * length);
        group += 1;
    }
    masks
}

/// How a GPU's counter turns the passes of an LDS access into conflicts.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ConflictRule {
    /// Every pass after the first of a lane group is a conflict.
    PerGroup,
    /// The same, but a misaligned access of more than 4 bytes has no conflicts.
    PerGroupUnlessMisaligned,
    /// Every pass beyond those that the bytes need is a conflict. A load of more than 4 bytes has groups of twice the
    /// size if its lanes agree on their addresses in pairs.
    BeyondIdeal,
}
