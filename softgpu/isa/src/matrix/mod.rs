//! The matrix cores: `D = A * B + C` for one or more square blocks, spread over the lanes of several registers.
//!
//! `inputs` widens A and B and undoes their special layouts. Each register of D is then a few whole rows, which `tile`
//! works out together.

mod inputs;
pub(crate) mod tile;
pub(crate) mod wave_product;

pub(crate) use inputs::MOST_ITEMS;
pub(crate) use wave_product::WaveProduct;

use crate::conversion::scale_factor;
use crate::element::Element;
use crate::lanes::LANES;
use crate::operand::Operand;
use crate::wave::Wave;
use inputs::Inputs;
use tile::{Accumulator, from_registers, multiply_add, to_registers};

/// Each of `blocks` products is `size` x `size` x `depth`.
#[derive(Clone, Copy)]
pub(crate) struct Shape {
    pub size: usize,
    pub depth: usize,
    pub blocks: usize,
}

/// Where each lane finds the exponent that scales its run of A or B.
#[derive(Clone, Copy)]
pub(crate) struct Scale {
    pub operand: Operand,
    pub first_bit: u32,
}

pub(crate) struct MatrixProduct {
    pub shape: Shape,
    pub elements: [Element; 2],
    /// The first registers of A and B.
    pub inputs: [u16; 2],
    pub addend: Operand,
    pub destination: u16,
    /// For a sparse A, the register that says where its elements belong, and the first bit that counts.
    pub sparse: Option<(u16, u32)>,
    pub scales: Option<[Scale; 2]>,
    /// Within each run of `1 << .0` blocks, all take their A from block `.1`.
    pub broadcast: (u32, usize),
    /// How the lanes of B are rearranged.
    pub lane_pattern: usize,
    /// Whether the product and the addend are negated.
    pub negated: [bool; 2],
}

/// Room for the widened inputs. Each kind is made when a kernel first needs it.
#[derive(Default)]
pub(crate) struct Workspace {
    singles: Option<Box<Inputs<f32>>>,
    doubles: Option<Box<Inputs<f64>>>,
    integers: Option<Box<Inputs<i32>>>,
}

impl MatrixProduct {
    /// The matrix cores take no notice of `EXEC`. Only the interpreter's AVX2 entry may set `AVX2`.
    #[inline(always)]
    pub fn run<const AVX2: bool>(&self, wave: &mut Wave, workspace: &mut Workspace) {
        if !AVX2 {
            self.run_plainly(wave, workspace);
        } else if is_x86_feature_detected!("avx512f") {
            // SAFETY: the CPU has the feature.
            unsafe { self.run_with_avx512(wave, workspace) }
        } else {
            // SAFETY: the AVX2 entry has checked the CPU.
            unsafe { self.run_with_avx2(wave, workspace) }
        }
    }

    /// These three keep the large frames of matrix products out of the interpreter's loop.
    #[inline(never)]
    fn run_plainly(&self, wave: &mut Wave, workspace: &mut Workspace) {
        self.run_by_type::<false>(wave, workspace);
    }

    #[inline(never)]
    #[target_feature(enable = "avx2,fma,f16c")]
    fn run_with_avx2(&self, wave: &mut Wave, workspace: &mut Workspace) {
        self.run_by_type::<true>(wave, workspace);
    }

    #[inline(never)]
    #[target_feature(enable = "avx512f")]
    fn run_with_avx512(&self, wave: &mut Wave, workspace: &mut Workspace) {
        self.run_by_type::<true>(wave, workspace);
    }

    #[inline(always)]
    fn run_by_type<const AVX2: bool>(&self, wave: &mut Wave, workspace: &mut Workspace) {
        match self.elements[0] {
            Element::F64 => self.run_by_size::<AVX2, f64>(wave, made(&mut workspace.doubles)),
            Element::I8 => self.run_by_size::<AVX2, i32>(wave, made(&mut workspace.integers)),
            _ => self.run_by_size::<AVX2, f32>(wave, made(&mut workspace.singles)),
        }
    }

    #[inline(always)]
    fn run_by_size<const AVX2: bool, T: Accumulator>(&self, wave: &mut Wave, inputs: &mut Inputs<T>) {
        let Shape { size, depth, blocks } = self.shape;
        inputs.read::<AVX2>(self, wave, size * depth * blocks / LANES);
        match size {
            4 => self.multiply::<T, 4, 1>(wave, inputs),
            16 => self.multiply::<T, 16, 4>(wave, inputs),
            _ => self.multiply::<T, 32, 2>(wave, inputs),
        }
    }

    /// `ROWS` neighbours in an item of D belong to one block, and so share their B.
    #[inline(always)]
    fn multiply<T: Accumulator, const SIZE: usize, const ROWS: usize>(&self, wave: &mut Wave, inputs: &Inputs<T>) {
        let Shape { depth, blocks, .. } = self.shape;
        let a = &inputs.a.as_flattened().as_chunks::<SIZE>().0[..depth * blocks];
        let b = &inputs.b.as_flattened().as_chunks::<SIZE>().0[..depth * blocks];
        let scales = self.scales.map(|scales| scales.map(|scale| scale.factors(wave)));
        for item in 0..SIZE * SIZE * blocks / LANES {
            let mut lanes = self.addend::<T>(wave, item);
            for (tile, sums) in lanes.as_chunks_mut::<SIZE>().0.as_chunks_mut::<ROWS>().0.iter_mut().enumerate() {
                let block = row_at::<T, SIZE>(item, tile * ROWS).0;
                let rows = std::array::from_fn(|index| row_at::<T, SIZE>(item, tile * ROWS + index).1);
                if let Some(scales) = &scales {
                    add_scaled(sums, rows, [a, b], scales);
                } else if blocks == 1 {
                    *sums = multiply_add(*sums, rows, a.iter().zip(b));
                } else {
                    let a_block = ((block >> self.broadcast.0 << self.broadcast.0) + self.broadcast.1) % blocks;
                    let steps = (0..depth).map(|step| (&a[step * blocks + a_block], &b[step * blocks + block]));
                    *sums = multiply_add(*sums, rows, steps);
                }
            }
            to_registers(&lanes, &mut wave.vgprs[usize::from(self.destination) + item * T::DWORDS..]);
        }
    }

    /// One item of C. A constant stands for every element.
    #[inline(always)]
    fn addend<T: Accumulator>(&self, wave: &Wave, item: usize) -> [T; LANES] {
        let mut lanes = match self.addend {
            Operand::Vector(first) => from_registers(&wave.vgprs[usize::from(first) + item * T::DWORDS..]),
            Operand::Scalar(constant) => [T::from_bits(constant.read(wave)); LANES],
        };
        if T::DWORDS == 2 && self.negated[1] {
            lanes.iter_mut().for_each(|value| *value = -*value);
        }
        lanes
    }
}

#[inline(always)]
fn made<T: Accumulator>(inputs: &mut Option<Box<Inputs<T>>>) -> &mut Inputs<T> {
    #[cold]
    #[inline(never)]
    fn make<T: Accumulator>() -> Box<Inputs<T>> {
        Box::default()
    }
    inputs.get_or_insert_with(make)
}

impl Scale {
    fn factors(self, wave: &Wave) -> [f64; LANES] {
        let dwords = match self.operand {
            Operand::Vector(register) => wave.row(register).0,
            Operand::Scalar(scalar) => [scalar.read(wave) as u32; LANES],
        };
        dwords.map(|dword| scale_factor((dword >> self.first_bit) as u8))
    }
}

/// Adds each run of the depth apart, with its scales. They apply to the run's sum, since either alone might overflow.
/// Only products of floats have scales.
#[inline(always)]
fn add_scaled<T: Accumulator, const SIZE: usize, const ROWS: usize>(
    sums: &mut [[T; SIZE]; ROWS],
    rows: [usize; ROWS],
    [a, b]: [&[[T; SIZE]]; 2],
    [a_scales, b_scales]: &[[f64; LANES]; 2],
) {
    let (runs, float) = (LANES / SIZE, |value: T| f64::from(f32::from_bits(value.into_bits() as u32)));
    for run in 0..runs {
        let parts = multiply_add([[T::default(); SIZE]; ROWS], rows, a[run..].iter().zip(&b[run..]).step_by(runs));
        for ((sums, parts), row) in sums.iter_mut().zip(parts).zip(rows) {
            for column in 0..SIZE {
                let scaled = float(parts[column]) * a_scales[run * SIZE + row] * b_scales[run * SIZE + column];
                sums[column] = T::from_bits(((float(sums[column]) + scaled) as f32).to_bits().into());
            }
        }
    }
}

/// The block and the row that lie in an item of C and D, in its `place`th run of `SIZE` lanes.
#[inline(always)]
fn row_at<T: Accumulator, const SIZE: usize>(item: usize, place: usize) -> (usize, usize) {
    let rows_across = LANES / SIZE;
    let row_of_all = match (T::DWORDS, SIZE) {
        (2, 4) => place % 4 * SIZE + place / 4,
        (2, _) => item * rows_across + place,
        // Four rows go down the registers, and the next four beside them.
        _ => item % 4 + 4 * (item / 4 * rows_across + place),
    };
    (row_of_all / SIZE, row_of_all % SIZE)
}
