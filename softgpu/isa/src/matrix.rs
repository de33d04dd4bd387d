//! The matrix cores: `D = A * B + C` for one or more square blocks, spread over the lanes of several registers.

use crate::lanes::LANES;
use crate::narrow::{BF8, FP8, half_to_float};
use crate::operand::Operand;
use crate::wave::Wave;

/// The most elements of an input that one lane holds.
pub(crate) const MOST_ITEMS: usize = 16;

/// The type of A's or B's elements.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Element {
    F64,
    F32,
    Xf32,
    F16,
    Bf16,
    Fp8,
    Bf8,
    I8,
}

impl Element {
    pub fn named(name: &str) -> Option<Self> {
        Some(match name {
            "f64" => Self::F64,
            "f32" => Self::F32,
            "xf32" => Self::Xf32,
            "f16" => Self::F16,
            "bf16" => Self::Bf16,
            "fp8" => Self::Fp8,
            "bf8" => Self::Bf8,
            "i8" => Self::I8,
            _ => return None,
        })
    }

    #[inline(always)]
    pub fn bits(self) -> usize {
        [64, 32, 32, 16, 16, 8, 8, 8][self as usize]
    }
}

/// Each of `blocks` products is `size` x `size` x `depth`.
#[derive(Clone, Copy)]
pub(crate) struct Shape {
    pub size: usize,
    pub depth: usize,
    pub blocks: usize,
}

pub(crate) struct MatrixProduct {
    pub shape: Shape,
    pub elements: [Element; 2],
    pub inputs: [Operand; 2],
    pub addend: Operand,
    pub destination: u16,
    /// For a sparse A, the register that says where its elements belong, and the first bit that counts.
    pub sparse: Option<(u16, u32)>,
    /// Within each run of `1 << .0` blocks, all take their A from block `.1`.
    pub broadcast: (u32, usize),
    /// How the lanes of B are rearranged.
    pub lane_pattern: usize,
    /// Whether the product and the addend are negated.
    pub negated: [bool; 2],
}

/// The type of C and D, to which the inputs are widened.
trait Accumulator: Copy + Default + std::ops::Neg<Output = Self> {
    const DWORDS: u16;
    fn from_bits(bits: u64) -> Self;
    fn into_bits(self) -> u64;
    fn widened(element: Element, bits: u64) -> Self;
    fn plus_product(self, a: Self, b: Self) -> Self;
}

macro_rules! accumulator {
    ($rust:ty, $unsigned:ty, $widened:expr, $plus_product:expr) => {
        impl Accumulator for $rust {
            const DWORDS: u16 = size_of::<Self>() as u16 / 4;
            #[inline(always)]
            fn from_bits(bits: u64) -> Self {
                Self::from_ne_bytes((bits as $unsigned).to_ne_bytes())
            }
            #[inline(always)]
            fn into_bits(self) -> u64 {
                <$unsigned>::from_ne_bytes(self.to_ne_bytes()).into()
            }
            #[inline(always)]
            fn widened(element: Element, bits: u64) -> Self {
                $widened(element, bits)
            }
            #[inline(always)]
            fn plus_product(self, a: Self, b: Self) -> Self {
                $plus_product(a, b, self)
            }
        }
    };
}
accumulator!(f32, u32, widened_to_float, f32::mul_add);
accumulator!(f64, u64, |_, bits| f64::from_bits(bits), f64::mul_add);
accumulator!(i32, u32, |_, bits| i32::from(bits as i8), |a: i32, b: i32, sum| (a * b).wrapping_add(sum));

#[inline(always)]
fn widened_to_float(element: Element, bits: u64) -> f32 {
    let bits = bits as u32;
    match element {
        Element::F16 => half_to_float(bits),
        Element::Bf16 => f32::from_bits(bits << 16),
        Element::Fp8 => FP8.decode(bits),
        Element::Bf8 => BF8.decode(bits),
        Element::Xf32 => f32::from_bits(bits & !0x1fff),
        _ => f32::from_bits(bits),
    }
}

/// The bits of `operand` from its `dword`th register on. A constant stands for every element.
#[inline(always)]
fn bits_at(wave: &Wave, operand: Operand, dword: u16, lane: usize) -> u64 {
    match operand {
        Operand::Vector(register) => wave.lane_pair(register + dword, lane),
        Operand::Scalar(constant) => constant.read(wave),
    }
}

impl MatrixProduct {
    /// The matrix cores take no notice of `EXEC`.
    #[inline(always)]
    pub fn run(&self, wave: &mut Wave) {
        match (self.elements[0], self.shape.size) {
            (Element::F64, 4) => self.multiply::<f64, 4>(wave),
            (Element::F64, _) => self.multiply::<f64, 16>(wave),
            (Element::I8, 4) => self.multiply::<i32, 4>(wave),
            (Element::I8, 16) => self.multiply::<i32, 16>(wave),
            (Element::I8, _) => self.multiply::<i32, 32>(wave),
            (_, 4) => self.multiply::<f32, 4>(wave),
            (_, 16) => self.multiply::<f32, 16>(wave),
            _ => self.multiply::<f32, 32>(wave),
        }
    }

    /// Fills `items` with what each lane holds of input `which`, widened.
    #[inline(always)]
    fn unpack<T: Accumulator>(&self, wave: &Wave, which: usize, items: &mut [[T; LANES]]) {
        let (element, operand) = (self.elements[which], self.inputs[which]);
        for (index, item) in items.iter_mut().enumerate() {
            let first_bit = index * element.bits();
            for (lane, value) in item.iter_mut().enumerate() {
                *value = T::widened(element, bits_at(wave, operand, first_bit as u16 / 32, lane) >> (first_bit % 32));
            }
        }
    }

    /// A and B, with zeros in the gaps of a sparse A. Along the lanes come the row of A or the column of B, then the
    /// block, then runs of the depth. A lane's items are one such run.
    #[inline(always)]
    fn inputs<T: Accumulator>(&self, wave: &Wave, run: usize) -> [[[T; LANES]; MOST_ITEMS]; 2] {
        let [mut a, mut b] = [[[T::default(); LANES]; MOST_ITEMS]; 2];
        if let Some((indices, first_bit)) = self.sparse {
            self.unpack(wave, 0, &mut b[..run / 2]);
            for (item, lane) in (0..run / 2).flat_map(|item| (0..LANES).map(move |lane| (item, lane))) {
                let place = wave.row(indices)[lane] >> (first_bit + 2 * item as u32) & 3;
                a[item / 2 * 4 + place as usize][lane] = b[item][lane];
            }
        } else {
            self.unpack(wave, 0, &mut a[..run]);
        }
        self.unpack(wave, 1, &mut b[..run]);
        let from = |lane: usize| match self.lane_pattern {
            1 | 2 => lane % 32 + 32 * (self.lane_pattern - 1),
            3 => (lane + 16) % LANES,
            pattern => lane % 16 + 16 * (pattern - 4),
        };
        for item in b[..run].iter_mut().filter(|_| self.lane_pattern != 0) {
            *item = std::array::from_fn(|lane| item[from(lane)]);
        }
        if self.negated[0] {
            a[0] = a[0].map(|value| -value);
        }
        [a, b]
    }

    #[inline(always)]
    fn multiply<T: Accumulator, const SIZE: usize>(&self, wave: &mut Wave) {
        let Shape { depth, blocks, .. } = self.shape;
        let run = SIZE * depth * blocks / LANES;
        let [a, b] = self.inputs::<T>(wave, run);
        for (block, row) in (0..blocks).flat_map(|block| (0..SIZE).map(move |row| (block, row))) {
            let (item, first_lane) = place_of_row::<T, SIZE>(block, row);
            let mut sums = [T::default(); SIZE];
            for (column, sum) in sums.iter_mut().enumerate() {
                let addend = T::from_bits(bits_at(wave, self.addend, item * T::DWORDS, (first_lane + column) % LANES));
                *sum = if self.negated[1] { -addend } else { addend };
            }
            let a_block = ((block >> self.broadcast.0 << self.broadcast.0) + self.broadcast.1) % blocks;
            for first in (0..LANES).step_by(SIZE * blocks) {
                for (a, b) in a[..run].iter().zip(&b) {
                    let (a, b) = (a[first + SIZE * a_block + row], &b[first + SIZE * block..][..SIZE]);
                    (0..SIZE).for_each(|column| sums[column] = sums[column].plus_product(a, b[column]));
                }
            }
            for dword in 0..T::DWORDS {
                let lanes = &mut wave.row_mut(self.destination + item * T::DWORDS + dword)[first_lane..][..SIZE];
                (0..SIZE).for_each(|column| lanes[column] = (sums[column].into_bits() >> (32 * dword)) as u32);
            }
        }
    }
}

/// Which item of C and D holds a row, and the lane of its first column.
#[inline(always)]
fn place_of_row<T: Accumulator, const SIZE: usize>(block: usize, row: usize) -> (u16, usize) {
    let (rows_across, row_of_all) = (LANES / SIZE, block * SIZE + row);
    let (item, place) = match (T::DWORDS, SIZE) {
        (2, 4) => (0, 4 * row + block),
        (2, _) => (row / rows_across, row % rows_across),
        // Four rows go down the registers, and the next four beside them.
        _ => (row % 4 + 4 * (row_of_all / 4 / rows_across), row_of_all / 4 % rows_across),
    };
    (item as u16, place * SIZE)
}
