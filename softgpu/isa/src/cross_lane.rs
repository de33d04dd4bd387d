//! Instructions that move values between lanes, or between a lane and a scalar register.

use crate::lanes::{LANES, Row, lanes_of};
use crate::operand::{Operand, Scalar};
use crate::wave::Wave;

#[derive(Clone, Copy)]
pub(crate) enum CrossLane {
    /// With no `lane`, reads the first active one.
    Read {
        source: Operand,
        lane: Option<Scalar>,
        destination: u8,
    },
    Write {
        value: Scalar,
        lane: Scalar,
        destination: u16,
    },
    Swap(u16, u16),
    /// Swaps the odd runs of `run` lanes in the first register with the even runs in the second.
    SwapRuns {
        registers: [u16; 2],
        run: u8,
        reads_inactive: bool,
        /// Whether a lane whose partner is inactive takes zero. Otherwise it is not written.
        zero_if_missing: bool,
    },
    /// `ds_bpermute_b32`: each lane names the lane that it reads.
    Pull {
        index: u16,
        offset: u32,
        source: u16,
        destination: u16,
    },
    /// `ds_permute_b32`: each lane names the lane that it writes.
    Push {
        index: u16,
        offset: u32,
        source: u16,
        destination: u16,
    },
    Swizzle {
        pattern: u32,
        source: u16,
        destination: u16,
    },
}

impl CrossLane {
    pub fn run(&self, wave: &mut Wave) {
        let exec = wave.exec();
        let named = |wave: &Wave, index, offset: u32, lane: usize| {
            wave.row(index)[lane].wrapping_add(offset) as usize / 4 % LANES
        };
        match *self {
            Self::Read { source, lane, destination } => {
                let lane = lane.map_or(exec.trailing_zeros().into(), |lane| lane.read(wave)) as usize % LANES;
                let value = match source {
                    Operand::Vector(register) => wave.row(register)[lane],
                    Operand::Scalar(scalar) => scalar.read(wave) as u32,
                };
                wave.set_sgpr(destination, value);
            }
            Self::Write { value, lane, destination } => {
                let (value, lane) = (value.read(wave) as u32, lane.read(wave) as usize % LANES);
                wave.row_mut(destination)[lane] = value;
            }
            Self::Swap(first, second) => {
                let rows = (*wave.row(first), *wave.row(second));
                wave.row_mut(first).assign(&rows.1, exec);
                wave.row_mut(second).assign(&rows.0, exec);
            }
            Self::SwapRuns { registers, run, reads_inactive, zero_if_missing } => {
                let rows = registers.map(|register| *wave.row(register));
                for lane in lanes_of(exec) {
                    let (partner, written) = (lane ^ usize::from(run), usize::from(lane & usize::from(run) == 0));
                    let is_readable = reads_inactive || exec >> partner & 1 != 0;
                    if is_readable || zero_if_missing {
                        wave.row_mut(registers[written])[lane] =
                            if is_readable { rows[1 - written][partner] } else { 0 };
                    }
                }
            }
            Self::Pull { index, offset, source, destination } => {
                let pulled = pull(wave.row(source), exec, |lane| named(wave, index, offset, lane));
                wave.row_mut(destination).assign(&pulled, exec);
            }
            Self::Push { index, offset, source, destination } => {
                let mut pushed = Row::ZERO;
                lanes_of(exec).for_each(|lane| pushed[named(wave, index, offset, lane)] = wave.row(source)[lane]);
                wave.row_mut(destination).assign(&pushed, exec);
            }
            Self::Swizzle { pattern, source, destination } => {
                let pulled = pull(wave.row(source), exec, |lane| swizzled(pattern as usize, lane));
                wave.row_mut(destination).assign(&pulled, exec);
            }
        }
    }
}

/// An inactive lane reads as zero.
fn pull(source: &Row, exec: u64, from: impl Fn(usize) -> usize) -> Row {
    let mut active = Row::ZERO;
    active.assign(source, exec);
    Row(std::array::from_fn(|lane| active[from(lane) % LANES]))
}

/// The lane that `lane` reads under a `ds_swizzle_b32` pattern.
fn swizzled(pattern: usize, lane: usize) -> usize {
    let (half, within, mask) = (lane & 32, lane & 31, pattern & 31);
    let (second, third) = (pattern >> 5 & 31, pattern >> 10 & 31);
    match pattern {
        // The FFT pattern.
        0xe000.. => half | ((within as u8).reverse_bits() as usize >> 3 >> mask.count_ones()) | within & mask,
        0xc000.. => {
            let rotation = if third & 1 == 0 { second } else { 32 - second };
            half | within & mask | (within + rotation) & 31 & !mask
        }
        0x8000.. => lane & !3 | pattern >> (2 * (lane & 3)) & 3,
        _ => half | (within & mask | second) ^ third,
    }
}
