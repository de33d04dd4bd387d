//! Scaled conversions between floats of 8 bits or fewer and wider ones. A lane converts up to 32 numbers, which is more
//! than a row of the vector tables can take.

use crate::element::Element;
use crate::lanes::lanes_of;
use crate::math::power_of_two;
use crate::mode;
use crate::narrow::{BFLOAT, HALF, next_noise};
use crate::operand::Operand;
use crate::wave::Wave;

/// The most numbers that a lane converts, and so the most registers that it writes.
const MOST_NUMBERS: usize = 32;

/// Numbers that lie one after another in a lane's registers.
#[derive(Clone, Copy)]
pub(crate) struct Numbers {
    pub operand: Operand,
    pub first_bit: usize,
    pub abs: bool,
    pub negate: bool,
}

pub(crate) struct ScaledConversion {
    pub from: Element,
    pub to: Element,
    pub count: usize,
    /// With two sources, the numbers come from each in turn.
    pub sources: Vec<Numbers>,
    /// A float of which only the exponent counts. Widening multiplies by it, and narrowing divides.
    pub scale: Operand,
    /// For rounding at random.
    pub noise: Option<Operand>,
    pub destination: u16,
    /// Where a result of less than a dword goes. The other bits of its register are kept.
    pub first_bit: usize,
}

/// The value of a scale's 8-bit exponent.
pub(crate) fn scale_factor(exponent: u8) -> f64 {
    if exponent == u8::MAX { f64::NAN } else { power_of_two(i32::from(exponent) - 127) }
}

/// A lane's dword from bit `first` of `operand` on. A scalar stands for each of its registers.
fn bits_from(wave: &Wave, operand: Operand, first: usize, lane: usize) -> u32 {
    match operand {
        Operand::Vector(register) => (wave.lane_pair(register + first as u16 / 32, lane) >> (first % 32)) as u32,
        Operand::Scalar(scalar) => (scalar.read(wave) as u32).rotate_right(first as u32),
    }
}

impl ScaledConversion {
    #[inline(never)]
    pub fn run(&self, wave: &mut Wave) {
        let bits = self.count * self.to.bits();
        let replaced = (u32::MAX >> 32usize.saturating_sub(bits)) << self.first_bit;
        for lane in lanes_of(wave.exec()) {
            for (register, dword) in (self.destination..).zip(&self.convert(wave, lane)[..bits.div_ceil(32)]) {
                let old = &mut wave.row_mut(register)[lane];
                *old = *old & !replaced | dword << self.first_bit;
            }
        }
    }

    /// One lane's results, packed, and a spare dword.
    fn convert(&self, wave: &Wave, lane: usize) -> [u32; MOST_NUMBERS + 1] {
        let scale = scale_factor((bits_from(wave, self.scale, 0, lane) >> 23) as u8);
        let factor = if self.to.bits() < self.from.bits() { scale.recip() } else { scale };
        let mut noise = self.noise.map(|noise| bits_from(wave, noise, 0, lane));
        let clamps_overflow = wave.mode & mode::CLAMPS_OVERFLOW != 0;
        let mut packed = [0; MOST_NUMBERS + 1];
        for index in 0..self.count {
            let value = f64::from(self.number(wave, index, lane)) * factor;
            let code = match self.to {
                Element::Small(format) => format.encode(value, noise, clamps_overflow),
                Element::F16 => HALF.encode(value, None, clamps_overflow),
                Element::Bf16 => BFLOAT.encode(value, None, false),
                _ => (value as f32).to_bits(),
            };
            noise = noise.map(next_noise);
            let first = index * self.to.bits();
            let placed = u64::from(code) << (first % 32);
            packed[first / 32] |= placed as u32;
            packed[first / 32 + 1] |= (placed >> 32) as u32;
        }
        packed
    }

    fn number(&self, wave: &Wave, index: usize, lane: usize) -> f32 {
        let Numbers { operand, first_bit, abs, negate } = self.sources[index % self.sources.len()];
        let first = first_bit + index / self.sources.len() * self.from.bits();
        let value = self.from.to_float(bits_from(wave, operand, first, lane));
        let value = if abs { value.abs() } else { value };
        if negate { -value } else { value }
    }
}
