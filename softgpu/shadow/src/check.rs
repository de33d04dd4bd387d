//! Compares what the shadow wrote with what the card wrote.
//!
//! A card's transcendental and matrix instructions round in their own way. Nothing says which type a buffer holds, so a
//! page passes if all its differences are small in any one of the formats that the kernel computes with.

use anyhow::Context;
use half::{bf16, f16};
use omniprobe_transport::shadow::{Float, Verdict};

use crate::memory::{Memory, PAGE_BYTES};
use crate::writes::{Mark, Writes};

/// Integers, and the halves of wider floats, read as floats that are mostly far smaller or larger than this.
const PLAUSIBLE: std::ops::Range<f64> = 1e-20..1e20;

pub fn check(memory: &Memory, writes: &Writes, floats: &[Float]) -> anyhow::Result<Verdict> {
    let mut verdict = Verdict { depends_on_order: writes.depends_on_order, ..Verdict::default() };
    let (mut start, mut chunk) = (0, Vec::new());
    for (&address, marks) in writes.pages.iter().filter(|(_, marks)| marks.contains(&Mark::Certain)) {
        // The arguments are the shadow's own, and a kernel may use them as scratch space.
        let Some(ours) = memory.page(address) else { continue };
        if address >= start + chunk.len() as u64 {
            (start, chunk) = memory.fetch(address).context("the card's results could not be read")?;
        }
        compare(address, &ours, &chunk[(address - start) as usize..][..PAGE_BYTES], &**marks, floats, &mut verdict);
    }
    Ok(verdict)
}

fn compare(address: u64, ours: &[u8], cards: &[u8], marks: &[Mark], floats: &[Float], verdict: &mut Verdict) {
    let is_certain = |at: usize| marks[at] == Mark::Certain;
    verdict.compared += (0..ours.len()).filter(|&at| is_certain(at)).count() as u64;
    let different = Vec::from_iter((0..ours.len()).filter(|&at| ours[at] != cards[at] && is_certain(at)));
    let Some(&first) = different.first() else { return };

    let is_rounding = |&float: &Float| {
        let (bytes, tolerance) = size_and_tolerance(float);
        let is_whole = |at: usize| (at..at + bytes).all(is_certain);
        let value = |page: &[u8], at: usize| decode(float, &page[at..at + bytes]);
        // A sum that cancels keeps the error of its terms, which are about as large as the sums beside it.
        let usual = median((0..ours.len()).step_by(bytes).filter(|&at| is_whole(at)).map(|at| value(cards, at).abs()));
        different.iter().map(|at| at - at % bytes).all(|at| {
            let (our, card) = (value(ours, at), value(cards, at));
            let is_close = |size: f64| PLAUSIBLE.contains(&size) && (our - card).abs() <= tolerance * size;
            is_whole(at) && (our == card || our.is_nan() && card.is_nan() || is_close(card.abs()) || is_close(usual))
        })
    };
    if !floats.iter().any(is_rounding) {
        let (at, dword) = (first & !3, |page: &[u8]| bytemuck::pod_read_unaligned(&page[first & !3..][..4]));
        verdict.different += different.len() as u64;
        verdict.first.get_or_insert((address + at as u64, [dword(ours), dword(cards)]));
    }
}

/// The tolerance is relative: two units in the last place for narrow formats, which are rounded only once, and more for
/// those in which the errors of many steps add up.
fn size_and_tolerance(float: Float) -> (usize, f64) {
    let (bytes, exact_bits) = match float {
        Float::Bf16 => (2, 6),
        Float::F16 => (2, 9),
        Float::F32 => (4, 16),
        Float::F64 => (8, 40),
    };
    (bytes, 0.5f64.powi(exact_bits))
}

fn decode(float: Float, bytes: &[u8]) -> f64 {
    match float {
        Float::Bf16 => bf16::from_bits(bytemuck::pod_read_unaligned(bytes)).into(),
        Float::F16 => f16::from_bits(bytemuck::pod_read_unaligned(bytes)).into(),
        Float::F32 => bytemuck::pod_read_unaligned::<f32>(bytes).into(),
        Float::F64 => bytemuck::pod_read_unaligned(bytes),
    }
}

/// Of those that are finite and not zero.
fn median(sizes: impl Iterator<Item = f64>) -> f64 {
    let mut sizes = Vec::from_iter(sizes.filter(|size| size.is_normal()));
    let middle = sizes.len() / 2;
    if sizes.is_empty() { 0.0 } else { *sizes.select_nth_unstable_by(middle, f64::total_cmp).1 }
}

#[cfg(test)]
mod tests {
    use super::Float::*;
    use super::*;

    fn differs<T: bytemuck::Pod>(ours: &[T], cards: &[T], floats: &[Float]) -> bool {
        let (marks, mut verdict) = (vec![Mark::Certain; size_of_val(ours)], Verdict::default());
        compare(0, bytemuck::cast_slice(ours), bytemuck::cast_slice(cards), &marks, floats, &mut verdict);
        verdict.first.is_some()
    }

    #[test]
    fn the_last_bits_of_floats_may_differ() {
        let all = [Bf16, F16, F32, F64];
        let cards = [1.234_567f32, -870.123, 55.555_55, 1e-6, f32::NAN, 0.0];
        assert!(!differs(&[1.234_568, -870.123_1, 55.555_55, 3e-6, -f32::NAN, -0.0], &cards, &all));
        assert!(differs(&[1.244_567, -870.123, 55.555_55, 1e-6, f32::NAN, 0.0], &cards, &all));
        assert!(differs(&[f32::NAN, 2.0], &[1.0, 2.0], &all));
        assert!(
            !differs(&[1.1f64, 2.3 + 1e-15], &[1.1, 2.3], &all) && differs(&[1.1, 2.3 + 1e-7], &[1.1, 2.3], &[F64])
        );
        let halves = |values: [f32; 2]| values.map(|value| f16::from_f32(value).to_bits());
        assert!(!differs(&halves([1.001, 7.0]), &halves([1.0, 7.0]), &all));
        assert!(differs(&halves([1.2, 7.0]), &halves([1.0, 7.0]), &[F16, F32]));
    }

    #[test]
    fn integers_may_not() {
        assert!(differs(&[5u32, 2001, 70_000, 9], &[5, 2000, 70_000, 9], &[Bf16, F32, F64]));
        assert!(differs(&[0x3f80_0001u32], &[0x3f80_0000], &[]));
    }

    #[test]
    fn only_certain_bytes_count_and_the_first_difference_is_named() {
        let (mut marks, mut verdict) = ([Mark::Certain; 12], Verdict::default());
        marks[..4].copy_from_slice(&[Mark::Uncertain, Mark::Unwritten, Mark::Certain, Mark::Certain]);
        let (ours, cards) = ([9, 9, 0, 0, 0, 1, 0, 0, 2, 0, 0, 0], [0; 12]);
        compare(4096, &ours, &cards, &marks, &[F32], &mut verdict);
        assert_eq!(
            verdict,
            Verdict { compared: 10, different: 2, first: Some((4100, [256, 0])), ..Verdict::default() }
        );
    }
}
