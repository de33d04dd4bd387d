//! Radeon's matrix products (WMMA): `D = A * B + C` for one block of 16 x 16, in a wave of either size.
//!
//! The wave is two or four *groups* of 16 lanes. A lane of a group holds part of a row of A, and of a column of B, C and D.

use super::inputs::{Inputs, spread};
use super::tile::{Accumulator, multiply_add, unpack};
use super::{Workspace, made};
use crate::element::Element;
use crate::lanes::{LANES, Row};
use crate::narrow::{Bfloat, float_to_half};
use crate::operand::Operand;
use crate::wave::Wave;

const SIZE: usize = 16;
/// The rows that are worked out together.
const TILE_ROWS: usize = 4;
const GREATEST_DEPTH: usize = 64;

type Block<T> = [[T; SIZE]; SIZE];

pub(crate) struct WaveProduct {
    pub numbers: Numbers,
    pub layout: Layout,
    pub depth: usize,
    /// The first registers of A and B.
    pub inputs: [u16; 2],
    pub addend: Operand,
    pub destination: u16,
    /// For a sparse A, the register that says where its elements belong, and which of the sets in it counts.
    pub sparse: Option<(u16, u32)>,
}

#[derive(Clone, Copy)]
pub(crate) enum Numbers {
    Floats(Floats),
    Integers(Integers),
}

#[derive(Clone, Copy)]
pub(crate) struct Floats {
    pub inputs: [Element; 2],
    pub result: Element,
    /// For A and for B, whether the even and whether the odd elements of each lane are negated.
    pub negated: [[bool; 2]; 2],
    pub absolute_addend: bool,
    pub negated_addend: bool,
}

#[derive(Clone, Copy)]
pub(crate) struct Integers {
    pub bits: usize,
    pub signed: [bool; 2],
    pub saturates: bool,
}

#[derive(Clone, Copy)]
pub(crate) enum Layout {
    /// RDNA3's: each group holds all of A and B. The rows of D are dealt round the groups, and each takes a register,
    /// of which a 16-bit result uses one half.
    Repeated { high_half: bool },
    /// RDNA4's: each group holds one run of the depth, and one run of the rows of D.
    Spread,
}

/// Where a row of C or D lies.
struct Place {
    register: u16,
    first_lane: usize,
    shift: u32,
}

/// The group that holds one of so many `runs`. A wave of 64 splits each run of a wave of 32 between its halves.
#[inline(always)]
fn group_of(run: usize, runs: usize) -> usize {
    if runs == 4 { run / 2 + run % 2 * 2 } else { run }
}

impl WaveProduct {
    /// The matrix cores take no notice of `EXEC`. Only the interpreter's AVX2 entry may set `AVX2`.
    #[inline(always)]
    pub fn run<const AVX2: bool>(&self, wave: &mut Wave, workspace: &mut Workspace) {
        if AVX2 {
            // SAFETY: the AVX2 entry has checked the CPU.
            unsafe { self.run_with_avx2(wave, workspace) }
        } else {
            self.run_plainly(wave, workspace);
        }
    }

    #[inline(never)]
    fn run_plainly(&self, wave: &mut Wave, workspace: &mut Workspace) {
        self.run_by_type::<false>(wave, workspace);
    }

    #[inline(never)]
    #[target_feature(enable = "avx2,fma,f16c")]
    fn run_with_avx2(&self, wave: &mut Wave, workspace: &mut Workspace) {
        self.run_by_type::<true>(wave, workspace);
    }

    #[inline(always)]
    fn run_by_type<const AVX2: bool>(&self, wave: &mut Wave, workspace: &mut Workspace) {
        match self.numbers {
            Numbers::Floats(floats) => self.run_on_floats::<AVX2>(floats, wave, made(&mut workspace.singles)),
            Numbers::Integers(integers) => self.run_on_integers(integers, wave, made(&mut workspace.integers)),
        }
    }

    #[inline(always)]
    fn run_on_floats<const AVX2: bool>(&self, floats: Floats, wave: &mut Wave, inputs: &mut Inputs<f32>) {
        let is_narrow = floats.result != Element::F32;
        let addend = self.read_addend(wave, is_narrow);
        let mut sums = match floats.result {
            Element::F16 => converted(&addend, |bits| Element::F16.to_float(bits)),
            Element::Bf16 => converted(&addend, |bits| Element::Bf16.to_float(bits)),
            _ => converted(&addend, f32::from_bits),
        };
        if floats.absolute_addend || floats.negated_addend {
            let (clear, flip) = (u32::from(floats.absolute_addend) << 31, u32::from(floats.negated_addend) << 31);
            sums = converted(&sums, |sum| f32::from_bits(sum.to_bits() & !clear ^ flip));
        }
        self.add_product(
            &mut sums,
            wave,
            floats.inputs[0].bits(),
            inputs,
            #[inline(always)]
            |which, registers, items| {
                f32::widen::<AVX2>(floats.inputs[which], registers, items);
                for (_, item) in items.iter_mut().enumerate().filter(|(index, _)| floats.negated[which][index % 2]) {
                    item.iter_mut().for_each(|value| *value = -*value);
                }
            },
        );
        let results = match floats.result {
            Element::F16 => converted(&sums, float_to_half),
            Element::Bf16 => converted(&sums, |sum| Bfloat(sum).bits()),
            _ => converted(&sums, f32::to_bits),
        };
        self.write_results(wave, &results, is_narrow);
    }

    #[inline(always)]
    fn run_on_integers(
        &self,
        Integers { bits, signed, saturates }: Integers,
        wave: &mut Wave,
        inputs: &mut Inputs<i32>,
    ) {
        let (mut results, mut products) = (self.read_addend(wave, false), Block::default());
        self.add_product(
            &mut products,
            wave,
            bits,
            inputs,
            #[inline(always)]
            |which, registers, items| {
                let (mask, sign) = ((1 << bits) - 1, i32::from(signed[which]) << (bits - 1));
                unpack(bits, registers, items, |element| (element.cast_signed() & mask ^ sign) - sign);
            },
        );
        for (result, &product) in results.as_flattened_mut().iter_mut().zip(products.as_flattened()) {
            let addend = result.cast_signed();
            *result =
                if saturates { addend.saturating_add(product) } else { addend.wrapping_add(product) }.cast_unsigned();
        }
        self.write_results(wave, &results, false);
    }

    /// `widen` is told whether it has A or B, and fills items from registers whose elements have `bits` bits.
    #[inline(always)]
    fn add_product<T: Accumulator>(
        &self,
        sums: &mut Block<T>,
        wave: &Wave,
        bits: usize,
        Inputs { a, b, spare }: &mut Inputs<T>,
        widen: impl Fn(usize, &[Row], &mut [[T; LANES]]),
    ) {
        let registers = self.inputs.map(|first| &wave.vgprs[first.into()..]);
        // No group holds less than a register, so some may hold nothing.
        let runs = |held: usize| match self.layout {
            Layout::Repeated { .. } => 1,
            Layout::Spread => (wave.lanes() / SIZE).min(held * bits / 32),
        };
        let a_runs = runs(if self.sparse.is_some() { self.depth / 2 } else { self.depth });
        let (a, b) = (&mut a[..self.depth / a_runs], &mut b[..self.depth / runs(self.depth)]);
        if let Some((indices, set)) = self.sparse {
            let (held, first_bit) = (&mut spare[..a.len() / 2], set * a.len() as u32 % 32);
            widen(0, registers[0], held);
            spread(held, wave.row(indices).map(|places| places >> first_bit), a);
        } else {
            widen(0, registers[0], a);
        }
        widen(1, registers[1], b);
        let (columns, rows) = (self.steps(a), self.steps(b));
        for (tile, sums) in sums.as_chunks_mut::<TILE_ROWS>().0.iter_mut().enumerate() {
            let steps = columns[..self.depth].iter().copied().zip(rows[..self.depth].iter().copied());
            *sums = multiply_add(*sums, std::array::from_fn(|row| tile * TILE_ROWS + row), steps);
        }
    }

    /// The columns of A or the rows of B, in the order of the depth.
    #[inline(always)]
    fn steps<'a, T>(&self, items: &'a [[T; LANES]]) -> [&'a [T; SIZE]; GREATEST_DEPTH] {
        let (mut steps, runs) = ([&items[0].as_chunks().0[0]; GREATEST_DEPTH], self.depth / items.len());
        for run in 0..runs {
            for (step, item) in steps[run * items.len()..].iter_mut().zip(items) {
                *step = &item.as_chunks().0[group_of(run, runs)];
            }
        }
        steps
    }

    #[inline(always)]
    fn place(&self, row: usize, wave: &Wave, is_narrow: bool) -> Place {
        let is_wide_wave = wave.lanes() == LANES;
        let (register, group, high_half) = match self.layout {
            Layout::Repeated { high_half } if is_wide_wave => (row / 4, row % 4, high_half),
            Layout::Repeated { high_half } => (row / 2, row % 2, high_half),
            Layout::Spread => {
                let (slot, group) = if is_wide_wave { (row % 4, group_of(row / 4, 4)) } else { (row % 8, row / 8) };
                (slot >> u32::from(is_narrow), group, slot % 2 == 1)
            }
        };
        Place { register: register as u16, first_lane: group * SIZE, shift: 16 * u32::from(is_narrow && high_half) }
    }

    /// The elements of C, each in the low bits of a dword. A constant stands for every element.
    #[inline(always)]
    fn read_addend(&self, wave: &Wave, is_narrow: bool) -> Block<u32> {
        let first = match self.addend {
            Operand::Vector(first) => first,
            Operand::Scalar(constant) => return [[constant.read(wave) as u32; SIZE]; SIZE],
        };
        let mut addend = Block::default();
        for (row, elements) in addend.iter_mut().enumerate() {
            let Place { register, first_lane, shift } = self.place(row, wave, is_narrow);
            let dwords = &wave.row(first + register)[first_lane..][..SIZE];
            (0..SIZE).for_each(|column| elements[column] = dwords[column] >> shift);
        }
        addend
    }

    #[inline(always)]
    fn write_results(&self, wave: &mut Wave, results: &Block<u32>, is_narrow: bool) {
        for (row, elements) in results.iter().enumerate() {
            let Place { register, first_lane, shift } = self.place(row, wave, is_narrow);
            let dwords = &mut wave.row_mut(self.destination + register)[first_lane..][..SIZE];
            let kept = if is_narrow { 0xffff_0000 >> shift } else { 0 };
            (0..SIZE).for_each(|column| dwords[column] = elements[column] << shift | dwords[column] & kept);
        }
    }
}

#[inline(always)]
fn converted<T: Copy, U: Copy + Default>(block: &Block<T>, convert: impl Fn(T) -> U) -> Block<U> {
    let mut result = Block::default();
    for (to, &from) in result.as_flattened_mut().iter_mut().zip(block.as_flattened()) {
        *to = convert(from);
    }
    result
}
