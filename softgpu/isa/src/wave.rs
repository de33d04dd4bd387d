//! The state of one wave: its registers, program counter and private memory.

use std::ops::{Deref, DerefMut};

use crate::memory::Scratch;
use crate::mode;

/// Lanes in a wave.
pub const LANES: usize = 64;

pub(crate) const VCC: u8 = 106;
pub(crate) const M0: u8 = 124;
pub(crate) const EXEC: u8 = 126;
/// Where the accumulation registers start in the vector register file.
pub(crate) const FIRST_AGPR: u16 = 256;
/// Both files, and room for the widest operand to start at the last register.
const VECTOR_REGISTERS: usize = 512 + 32;

/// One vector register: a dword for each lane.
#[derive(Clone, Copy)]
#[repr(align(64))]
pub(crate) struct Row(pub [u32; LANES]);

impl Row {
    pub const ZERO: Self = Self([0; LANES]);

    /// All ones in the lanes of `mask`, and zero elsewhere.
    #[inline(always)]
    pub fn from_mask(mask: u64) -> Self {
        let mut row = Self::ZERO;
        for half in 0..2 {
            let bits = (mask >> (32 * half)) as u32;
            for lane in 0..32 {
                row[32 * half + lane] = if bits & (1 << lane) != 0 { u32::MAX } else { 0 };
            }
        }
        row
    }

    /// The inverse of [`Row::from_mask`].
    #[inline(always)]
    pub fn as_mask(&self) -> u64 {
        let mut halves = [0u32; 2];
        for half in 0..2 {
            for lane in 0..32 {
                halves[half] |= self[32 * half + lane] & (1 << lane);
            }
        }
        u64::from(halves[0]) | u64::from(halves[1]) << 32
    }

    /// Copies the lanes of `mask` from `values`.
    #[inline(always)]
    pub fn assign(&mut self, values: &Self, mask: u64) {
        if mask == u64::MAX {
            *self = *values;
            return;
        }
        let chosen = Self::from_mask(mask);
        for lane in 0..LANES {
            self[lane] = values[lane] & chosen[lane] | self[lane] & !chosen[lane];
        }
    }
}

impl Deref for Row {
    type Target = [u32; LANES];

    #[inline(always)]
    fn deref(&self) -> &Self::Target {
        &self.0
    }
}

impl DerefMut for Row {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut Self::Target {
        &mut self.0
    }
}

/// The lanes of a mask, lowest first.
#[inline(always)]
pub(crate) fn lanes_of(mut mask: u64) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let lane = (mask != 0).then(|| mask.trailing_zeros() as usize % LANES);
        mask &= mask.wrapping_sub(1);
        lane
    })
}

/// A wave. As on a card, registers hold what their last user left until the kernel writes them.
pub struct Wave {
    /// The address of the next instruction.
    pub pc: u64,
    /// What `s_memtime` reads. Each instruction of this wave adds one.
    pub clock: u64,
    /// The `HW_ID` register.
    pub hardware_id: u32,
    /// The `MODE` register.
    pub mode: u32,
    /// Indexed by operand code, so `VCC`, `M0` and `EXEC` are among them.
    pub(crate) sgprs: [u32; 256],
    pub(crate) vgprs: Box<[Row; VECTOR_REGISTERS]>,
    pub(crate) scc: bool,
    pub(crate) scratch: Scratch,
}

impl Default for Wave {
    fn default() -> Self {
        let vgprs = vec![Row::ZERO; VECTOR_REGISTERS].try_into().unwrap_or_else(|_| unreachable!());
        let scratch = Scratch::default();
        Self { pc: 0, clock: 0, hardware_id: 0, mode: 0, sgprs: [0; 256], vgprs, scc: false, scratch }
    }
}

impl Wave {
    /// Readies the wave to run from `entry`, with its first scalar registers and `v0` as given.
    pub fn start(&mut self, entry: u64, exec: u64, sgprs: &[u32], v0: &[u32; LANES]) {
        self.pc = entry;
        self.sgprs[..sgprs.len()].copy_from_slice(sgprs);
        self.set_pair(EXEC, exec);
        self.vgprs[0] = Row(*v0);
        self.mode &= !(mode::INDEXES_REGISTERS | mode::SKIPS_VECTOR);
    }

    /// The active lanes.
    #[inline(always)]
    pub fn exec(&self) -> u64 {
        self.pair(EXEC)
    }

    #[inline(always)]
    pub(crate) fn sgpr(&self, register: u8) -> u32 {
        self.sgprs[usize::from(register)]
    }

    #[inline(always)]
    pub(crate) fn set_sgpr(&mut self, register: u8, value: u32) {
        self.sgprs[usize::from(register)] = value;
    }

    #[inline(always)]
    pub(crate) fn pair(&self, register: u8) -> u64 {
        u64::from(self.sgpr(register)) | u64::from(self.sgpr(register.wrapping_add(1))) << 32
    }

    #[inline(always)]
    pub(crate) fn set_pair(&mut self, register: u8, value: u64) {
        self.set_sgpr(register, value as u32);
        self.set_sgpr(register.wrapping_add(1), (value >> 32) as u32);
    }

    #[inline(always)]
    pub(crate) fn row(&self, register: u16) -> &Row {
        &self.vgprs[usize::from(register)]
    }

    #[inline(always)]
    pub(crate) fn row_mut(&mut self, register: u16) -> &mut Row {
        &mut self.vgprs[usize::from(register)]
    }

    /// One lane of a pair of vector registers.
    #[inline(always)]
    pub(crate) fn lane_pair(&self, register: u16, lane: usize) -> u64 {
        u64::from(self.row(register)[lane]) | u64::from(self.row(register + 1)[lane]) << 32
    }
}
