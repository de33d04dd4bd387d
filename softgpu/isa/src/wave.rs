//! The state of one wave: its registers, program counter and private memory.

use crate::lanes::{LANES, Row};
use crate::local::Scratch;
use crate::mode;

pub(crate) const VCC: u8 = 106;
pub(crate) const M0: u8 = 124;
pub(crate) const EXEC: u8 = 126;
/// Takes what is written to Radeon's null register. No operand code names it or those after it.
pub(crate) const DISCARDED: u8 = 192;
/// Where the accumulation registers start in the vector register file.
pub(crate) const FIRST_AGPR: u16 = 256;
/// Both files, and room for the widest operand to start at the last register.
const VECTOR_REGISTERS: usize = 512 + 32;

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
    /// A bit for each lane that the wave has. The other lanes of its registers hold nothing.
    all_lanes: u64,
    /// Indexed by gfx9's operand code, so `VCC`, `M0` and `EXEC` are among them.
    pub(crate) sgprs: [u32; 256],
    pub(crate) vgprs: Box<[Row; VECTOR_REGISTERS]>,
    pub(crate) scc: bool,
    pub(crate) scratch: Scratch,
}

impl Default for Wave {
    fn default() -> Self {
        let vgprs = vec![Row::ZERO; VECTOR_REGISTERS].try_into().unwrap_or_else(|_| unreachable!());
        let scratch = Scratch::default();
        Self {
            pc: 0,
            clock: 0,
            hardware_id: 0,
            mode: 0,
            all_lanes: u64::MAX,
            sgprs: [0; 256],
            vgprs,
            scc: false,
            scratch,
        }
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

    /// Makes it a wave of 32 lanes, or else of 64, as a new wave is.
    pub fn set_lanes(&mut self, lanes: u32) {
        self.all_lanes = if lanes == 32 { u32::MAX.into() } else { u64::MAX };
    }

    /// The number of its lanes, active or not.
    #[inline(always)]
    pub fn lanes(&self) -> usize {
        if self.all_lanes == u64::MAX { LANES } else { LANES / 2 }
    }

    /// The active lanes.
    #[inline(always)]
    pub fn exec(&self) -> u64 {
        self.mask(EXEC)
    }

    /// A bit for each lane. That takes one register in a wave of 32, and the next may hold something else.
    #[inline(always)]
    pub(crate) fn mask(&self, register: u8) -> u64 {
        self.pair(register) & self.all_lanes
    }

    #[inline(always)]
    pub(crate) fn set_mask(&mut self, register: u8, mask: u64) {
        if self.lanes() == LANES { self.set_pair(register, mask) } else { self.set_sgpr(register, mask as u32) }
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
