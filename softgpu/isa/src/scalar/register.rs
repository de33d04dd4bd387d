//! The hardware registers that `s_getreg` and `s_setreg` reach.

use omniprobe_arch::Feature;

use crate::local::{LDS_APERTURE, SCRATCH_APERTURE};
use crate::operand::Encoding;
use crate::wave::Wave;
use crate::{Cause, mode};

const SHORT_COUNTER_MASK: u32 = (1 << 20) - 1;

#[derive(Clone, Copy)]
enum Register {
    Mode,
    HardwareId,
    Apertures,
    LowClock,
    HighClock,
    /// It reads as zero: no trap is pending, no access is outstanding, and there is one XCC.
    Other,
}

/// Some bits of a hardware register.
#[derive(Clone, Copy)]
pub(crate) struct RegisterField {
    register: Register,
    offset: u32,
    mask: u32,
}

impl RegisterField {
    pub const ROUNDING_MODE: Self = Self { register: Register::Mode, offset: 0, mask: 15 };
    pub const DENORMAL_MODE: Self = Self { register: Register::Mode, offset: 4, mask: 15 };
    pub const LOW_CLOCK: Self = Self { register: Register::LowClock, offset: 0, mask: u32::MAX };

    pub fn decode(encoding: &Encoding) -> Self {
        let has_short_counter = encoding.architecture.has(Feature::ShortCycleCounter);
        let (register, present) = match (encoding.field(0, 6), encoding.is_radeon()) {
            (1, false) => (Register::Mode, u32::MAX),
            (1, true) => (Register::Mode, !(mode::INDEXES_REGISTERS | mode::SKIPS_VECTOR)),
            (4, false) | (23, true) => (Register::HardwareId, u32::MAX),
            (15, _) => (Register::Apertures, u32::MAX),
            (29, true) => (Register::LowClock, if has_short_counter { SHORT_COUNTER_MASK } else { u32::MAX }),
            (30, true) if !has_short_counter => (Register::HighClock, u32::MAX),
            _ => (Register::Other, 0),
        };
        let offset = encoding.field(6, 5);
        Self { register, offset, mask: u32::MAX >> (31 - encoding.field(11, 5)) & present >> offset }
    }

    pub(super) fn read(self, wave: &Wave) -> u32 {
        let whole = match self.register {
            Register::Mode => wave.mode,
            Register::HardwareId => wave.hardware_id,
            Register::Apertures => (SCRATCH_APERTURE >> 48 | LDS_APERTURE >> 32) as u32,
            Register::LowClock => wave.clock as u32,
            Register::HighClock => (wave.clock >> 32) as u32,
            Register::Other => 0,
        };
        whole >> self.offset & self.mask
    }

    /// Only the mode can be changed.
    pub(super) fn write(self, wave: &mut Wave, value: u32) -> Result<(), Cause> {
        if let Register::Mode = self.register {
            wave.mode = wave.mode & !(self.mask << self.offset) | (value & self.mask) << self.offset;
        }
        mode::check(wave.mode)
    }
}
