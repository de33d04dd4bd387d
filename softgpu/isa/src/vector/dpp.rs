//! Data-parallel primitives: the first source comes from another lane.

use crate::lanes::{LANES, Row};
use crate::operand::Encoding;
use crate::wave::Wave;

#[derive(Clone)]
pub(crate) struct Dpp {
    /// The lane that each lane reads.
    from: [Option<u8>; LANES],
    /// The lanes that the row and bank masks leave.
    enabled: u64,
    /// Whether a lane with nothing to read takes zero. Otherwise it is not written.
    zero_if_missing: bool,
    /// Without this, an inactive lane has nothing to be read.
    reads_inactive: bool,
}

impl Dpp {
    /// Reads the dword from bit `first` on, which chooses one of some patterns within rows of 16 lanes.
    pub fn decode(encoding: &Encoding, first: u32) -> Option<Self> {
        let field = |bit: u32, count| encoding.field(first + bit, count);
        let (control, banks, rows) = (field(8, 9), field(24, 4), field(28, 4));
        let mut from = [None; LANES];
        for (lane, from) in from.iter_mut().enumerate() {
            *from = source_lane(control, lane as u8, encoding.is_radeon())?;
        }
        let enabled = (0..LANES).map(|lane| u64::from(rows >> (lane / 16) & banks >> (lane / 4 % 4) & 1) << lane).sum();
        let reads_inactive = encoding.is_radeon() && field(18, 1) != 0;
        Some(Self { from, enabled, zero_if_missing: field(19, 1) != 0, reads_inactive })
    }

    /// Reads the dword from bit `first` on, which names a source for each lane within groups of eight.
    pub fn decode_by_eights(encoding: &Encoding, first: u32, reads_inactive: bool) -> Self {
        let from = |lane: u32| Some((lane & !7 | encoding.field(first + 8 + 3 * (lane % 8), 3)) as u8);
        Self {
            from: std::array::from_fn(|lane| from(lane as u32)),
            enabled: u64::MAX,
            zero_if_missing: true,
            reads_inactive,
        }
    }

    /// Fills `rows` from the registers that start at `register`, and gives the lanes that are to be written.
    pub fn permute(&self, wave: &Wave, register: u16, rows: &mut [Row]) -> u64 {
        let (exec, lanes) = (wave.exec(), wave.lanes());
        let readable = if self.reads_inactive { u64::MAX } else { exec };
        let mut missing = 0;
        for (register, row) in (register..).zip(rows) {
            for (lane, from) in self.from[..lanes].iter().enumerate() {
                let value =
                    from.filter(|from| readable >> from & 1 != 0).map(|from| wave.row(register)[usize::from(from)]);
                missing |= u64::from(value.is_none()) << lane;
                row[lane] = value.unwrap_or(0);
            }
        }
        exec & self.enabled & if self.zero_if_missing { u64::MAX } else { !missing }
    }
}

/// The outer option is empty for an invalid control, and the inner for a lane with nothing to read.
fn source_lane(control: u32, lane: u8, is_radeon: bool) -> Option<Option<u8>> {
    let (row, column, count) = (lane & 48, lane & 15, control as u8 & 15);
    Some(match control {
        0x000..=0x0ff => Some(lane & !3 | (control >> (2 * (lane & 3)) & 3) as u8),
        0x101..=0x10f => (column + count < 16).then_some(lane + count),
        0x111..=0x11f => column.checked_sub(count).map(|column| row + column),
        0x121..=0x12f => Some(row + (column + 16 - count) % 16),
        // Radeon has no patterns that cross rows.
        0x130..=0x13f | 0x142 | 0x143 if is_radeon => return None,
        0x130 => (lane < 63).then_some(lane + 1),
        0x134 => Some((lane + 1) % 64),
        0x138 => lane.checked_sub(1),
        0x13c => Some((lane + 63) % 64),
        0x140 => Some(lane ^ 15),
        0x141 => Some(lane ^ 7),
        0x142 => row.checked_sub(1),
        0x143 => (lane >= 32).then_some(31),
        0x150..=0x15f => Some(row + count),
        0x160..=0x16f if is_radeon => Some(lane ^ count),
        _ => return None,
    })
}
