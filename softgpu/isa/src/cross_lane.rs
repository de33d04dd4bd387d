//! Instructions that move values between lanes, between registers, or between a lane and a scalar register.

use crate::lanes::{LANES, Row, lanes_of};
use crate::operand::{Indexing, Operand, Scalar};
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
    /// `v_permlane64_b32`: each lane reads the other half of the wave. It does nothing in a wave of 32.
    SwapHalves {
        source: u16,
        destination: u16,
    },
    PermuteRows(RowPermutation),
    /// `ds_bpermute_b32`: each lane names the lane that it reads.
    Pull {
        partner: Partner,
        source: u16,
        destination: u16,
        reads_inactive: bool,
    },
    /// `ds_permute_b32`: each lane names the lane that it writes.
    Push {
        partner: Partner,
        source: u16,
        destination: u16,
    },
    /// Copies or swaps registers whose numbers have some bits of `M0` added.
    MoveRelative {
        source: Operand,
        destination: u16,
        indexing: Indexing,
        swaps: bool,
    },
    Swizzle {
        pattern: u32,
        source: u16,
        destination: u16,
    },
}

/// The lane that each lane names, as four times its number.
#[derive(Clone, Copy)]
pub(crate) struct Partner {
    pub register: u16,
    pub offset: u32,
    /// Whether it is always in the same half of the wave.
    pub within_half: bool,
}

impl Partner {
    fn of(self, wave: &Wave, lane: usize) -> usize {
        let reach = if self.within_half { LANES / 2 } else { wave.lanes() } - 1;
        lane & !reach | (wave.row(self.register)[lane].wrapping_add(self.offset) as usize / 4) & reach
    }
}

/// `v_permlane16_b32` and its like: each lane reads any lane of its row of 16, or of the row beside it.
#[derive(Clone, Copy)]
pub(crate) struct RowPermutation {
    pub source: u16,
    pub destination: u16,
    /// One vector register with a choice for each lane, or two scalars with four bits for each lane of a row.
    pub choices: [Operand; 2],
    pub crosses: bool,
    pub reads_inactive: bool,
    /// Whether a lane whose partner is inactive takes zero. Otherwise it is not written.
    pub zero_if_missing: bool,
}

impl RowPermutation {
    fn run(&self, wave: &mut Wave) {
        let (exec, source) = (wave.exec(), *wave.row(self.source));
        for lane in lanes_of(exec) {
            let choice = match self.choices[lane / 8 % 2] {
                Operand::Vector(register) => wave.row(register)[lane],
                Operand::Scalar(scalar) => scalar.read(wave) as u32 >> (4 * (lane % 8)),
            };
            let partner = (lane & !15 ^ usize::from(self.crosses) << 4) | choice as usize & 15;
            if self.reads_inactive || exec >> partner & 1 != 0 {
                wave.row_mut(self.destination)[lane] = source[partner];
            } else if self.zero_if_missing {
                wave.row_mut(self.destination)[lane] = 0;
            }
        }
    }
}

impl CrossLane {
    pub fn run(&self, wave: &mut Wave) {
        let exec = wave.exec();
        match *self {
            Self::Read { source, lane, destination } => {
                let lane = lane.map_or(exec.trailing_zeros().into(), |lane| lane.read(wave)) as usize % wave.lanes();
                let value = match source {
                    Operand::Vector(register) => wave.row(register)[lane],
                    Operand::Scalar(scalar) => scalar.read(wave) as u32,
                };
                wave.set_sgpr(destination, value);
            }
            Self::Write { value, lane, destination } => {
                let (value, lane) = (value.read(wave) as u32, lane.read(wave) as usize % wave.lanes());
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
            Self::SwapHalves { source, destination } if wave.lanes() == LANES => {
                let swapped = pull(wave.row(source), u64::MAX, |lane| lane ^ 32);
                wave.row_mut(destination).assign(&swapped, exec);
            }
            Self::SwapHalves { .. } => {}
            Self::PermuteRows(ref permutation) => permutation.run(wave),
            Self::MoveRelative { source, destination, indexing, swaps } => {
                let [from, to] = indexing.offsets(wave);
                // A register beyond the file is read as the first, and is not written.
                let moved =
                    |register: u16, by: u32| Some(u32::from(register).saturating_add(by)).filter(|&it| it < 256);
                let Some(destination) = moved(destination, to).map(|register| register as u16) else { return };
                let values = match source {
                    Operand::Vector(register) => {
                        let source = moved(register, from).unwrap_or(0) as u16;
                        if swaps {
                            return Self::Swap(source, destination).run(wave);
                        }
                        *wave.row(source)
                    }
                    Operand::Scalar(scalar) => Row([scalar.read(wave) as u32; LANES]),
                };
                wave.row_mut(destination).assign(&values, exec);
            }
            Self::Pull { partner, source, destination, reads_inactive } => {
                let readable = if reads_inactive { u64::MAX } else { exec };
                let pulled = pull(wave.row(source), readable, |lane| partner.of(wave, lane));
                wave.row_mut(destination).assign(&pulled, exec);
            }
            Self::Push { partner, source, destination } => {
                let mut pushed = Row::ZERO;
                lanes_of(exec).for_each(|lane| pushed[partner.of(wave, lane)] = wave.row(source)[lane]);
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
