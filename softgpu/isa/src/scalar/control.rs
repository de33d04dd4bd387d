//! Scalar instructions that steer a wave or reach its special registers.

use super::RegisterField;
use crate::lanes::LANES;
use crate::operand::{Indexing, Scalar};
use crate::wave::{M0, Wave};
use crate::{Cause, Pause, mode};

#[derive(Clone, Copy)]
pub(crate) enum Control {
    /// Jumps by `offset` bytes from the next instruction if `condition` reads as `expected`.
    Branch {
        condition: Scalar,
        expected: bool,
        offset: i32,
    },
    Call {
        offset: i32,
        link: u8,
    },
    Jump {
        target: Scalar,
        link: Option<u8>,
    },
    GetPc(u8),
    Pause(Pause),
    /// The vector register holds the number of waves to wait for, less one.
    GridBarrier(u16),
    Trap,
    ReadClock(u8),
    GetRegister {
        field: RegisterField,
        destination: u8,
    },
    SetRegister {
        field: RegisterField,
        value: Scalar,
    },
    /// Copies scalar registers, whose numbers have some bits of `M0` added.
    MoveRelative {
        source: Scalar,
        destination: u8,
        indexing: Indexing,
        wide: bool,
    },
    /// Changes the parts of `M0` and `MODE` that index vector registers.
    SetIndexing {
        index: Option<Scalar>,
        operands: Option<u32>,
        enable: Option<bool>,
    },
    /// Vector instructions are skipped from here on if that bit is set, and run again if it is not.
    SkipVector {
        bits: Scalar,
        bit: Scalar,
    },
}

impl Control {
    pub fn ends_block(&self) -> bool {
        matches!(
            self,
            Self::Branch { .. }
                | Self::Call { .. }
                | Self::Jump { .. }
                | Self::Pause(_)
                | Self::GridBarrier(_)
                | Self::Trap
                | Self::SetRegister { .. }
                | Self::SkipVector { .. }
        )
    }

    #[inline(always)]
    pub fn run(&self, wave: &mut Wave) -> Result<Option<Pause>, Cause> {
        match *self {
            Self::Branch { condition, expected, offset } => {
                if (condition.read(wave) != 0) == expected {
                    wave.pc = wave.pc.wrapping_add_signed(offset.into());
                }
            }
            Self::Call { offset, link } => {
                wave.set_pair(link, wave.pc);
                wave.pc = wave.pc.wrapping_add_signed(offset.into());
            }
            Self::Jump { target, link } => {
                let target = target.read(wave);
                if let Some(link) = link {
                    wave.set_pair(link, wave.pc);
                }
                wave.pc = target;
            }
            Self::GetPc(register) => wave.set_pair(register, wave.pc),
            Self::Pause(pause) => return Ok(Some(pause)),
            Self::GridBarrier(register) => {
                let others = wave.row(register)[wave.exec().trailing_zeros() as usize % LANES];
                return Ok(Some(Pause::GridBarrier(others.saturating_add(1))));
            }
            Self::Trap => return Err(Cause::Trap),
            Self::ReadClock(register) => wave.set_pair(register, wave.clock),
            Self::GetRegister { field, destination } => wave.set_sgpr(destination, field.read(wave)),
            Self::SetRegister { field, value } => field.write(wave, value.read(wave) as u32)?,
            Self::MoveRelative { source, destination, indexing, wide } => {
                let [from, to] = indexing.offsets(wave).map(|offset| offset as u8);
                let value = match source {
                    Scalar::Register(first) => wave.pair(first.wrapping_add(from)),
                    _ => source.read(wave),
                };
                let destination = destination.wrapping_add(to);
                if wide { wave.set_pair(destination, value) } else { wave.set_sgpr(destination, value as u32) }
            }
            Self::SetIndexing { index, operands, enable } => {
                let m0 = wave.sgpr(M0);
                let index = index.map_or(m0, |index| index.read(wave) as u32) & 0xff;
                let operands = operands.unwrap_or(m0 >> 12) & 15;
                wave.set_sgpr(M0, m0 & !0xf0ff | operands << 12 | index);
                if let Some(enable) = enable {
                    switch_mode(wave, mode::INDEXES_REGISTERS, enable);
                }
            }
            Self::SkipVector { bits, bit } => {
                let skips = bits.read(wave) >> (bit.read(wave) % 32) & 1 != 0;
                switch_mode(wave, mode::SKIPS_VECTOR, skips);
            }
        }
        Ok(None)
    }
}

fn switch_mode(wave: &mut Wave, bit: u32, on: bool) {
    wave.mode = if on { wave.mode | bit } else { wave.mode & !bit };
}
