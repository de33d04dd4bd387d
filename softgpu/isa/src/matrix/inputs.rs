//! Brings A and B of a matrix product into one plain layout. Along the lanes come the row of A or the column of B, then
//! the block, then runs of the depth. A lane's items are one such run.

use super::MatrixProduct;
use super::tile::Accumulator;
use crate::lanes::LANES;
use crate::wave::Wave;

/// The most elements of an input that one lane holds.
pub(crate) const MOST_ITEMS: usize = 32;
/// An input of this many bits in each lane has the first half of the depth in its first four registers.
const BITS_OF_TWO_HALVES: usize = 256;

type Items<T> = [[T; LANES]; MOST_ITEMS];

#[repr(C, align(64))]
pub(super) struct Inputs<T> {
    pub a: Items<T>,
    pub b: Items<T>,
    pub spare: Items<T>,
}

impl<T: Accumulator> Default for Inputs<T> {
    fn default() -> Self {
        let zeros = [[T::default(); LANES]; MOST_ITEMS];
        Self { a: zeros, b: zeros, spare: zeros }
    }
}

impl<T: Accumulator> Inputs<T> {
    /// Fills the first `run` items of A and B.
    #[inline(always)]
    pub fn read<const AVX2: bool>(&mut self, product: &MatrixProduct, wave: &Wave, run: usize) {
        let spare = &mut self.spare[..run];
        for (which, items) in [&mut self.a[..run], &mut self.b[..run]].into_iter().enumerate() {
            let (element, registers) = (product.elements[which], &wave.vgprs[product.inputs[which].into()..]);
            let sparse = product.sparse.filter(|_| which == 0);
            let held = if sparse.is_some() { run / 2 } else { run };
            let has_two_halves = held * element.bits() == BITS_OF_TWO_HALVES;
            let widened = if sparse.is_some() || has_two_halves { &mut *spare } else { &mut *items };
            T::widen::<AVX2>(element, registers, &mut widened[..held]);
            if let Some((indices, first_bit)) = sparse {
                spread(&spare[..held], wave.row(indices).map(|places| places >> first_bit), items);
            } else if has_two_halves {
                join_halves(spare, product.shape.size, items);
            }
        }
        if product.lane_pattern != 0 {
            rearrange(&mut self.b[..run], product.lane_pattern);
        }
        if product.negated[0] {
            self.a[0] = self.a[0].map(|value| -value);
        }
    }
}

/// A sparse A holds two of each four elements, and two bits of `places` for each say which it is.
pub(super) fn spread<T: Accumulator>(held: &[[T; LANES]], places: [u32; LANES], items: &mut [[T; LANES]]) {
    items.fill([T::default(); LANES]);
    for (index, item) in held.iter().enumerate() {
        for lane in 0..LANES {
            items[index / 2 * 4 + (places[lane] >> (2 * index) & 3) as usize][lane] = item[lane];
        }
    }
}

/// Each half of `held` is laid out as an input of half the depth would be.
#[inline(always)]
fn join_halves<T: Copy>(held: &[[T; LANES]], size: usize, items: &mut [[T; LANES]]) {
    let (runs, short_run) = (LANES / size, held.len() / 2);
    for (index, item) in items.iter_mut().enumerate() {
        for (run, lanes) in item.chunks_exact_mut(size).enumerate() {
            let short = 2 * run + index / short_run;
            let from = &held[short / runs * short_run + index % short_run];
            lanes.copy_from_slice(&from[short % runs * size..][..size]);
        }
    }
}

fn rearrange<T: Copy>(items: &mut [[T; LANES]], pattern: usize) {
    let from = |lane: usize| match pattern {
        1 | 2 => lane % 32 + 32 * (pattern - 1),
        3 => (lane + 16) % LANES,
        _ => lane % 16 + 16 * (pattern - 4),
    };
    for item in items {
        *item = std::array::from_fn(|lane| item[from(lane)]);
    }
}
