//! Finds the values that occur more than once among a wave's lanes, with SIMD where the CPU has it.

/// A bit for each of the first `count` values that equals an earlier one. `count` is from 1 to 64.
#[inline]
pub(super) fn repeats(values: &[u32; 64], count: usize) -> u64 {
    #[cfg(target_arch = "x86_64")]
    if std::arch::is_x86_feature_detected!("avx2") {
        // SAFETY: the CPU has AVX2.
        return unsafe { with_avx2(values, count) };
    }
    portable(values, count)
}

fn portable(values: &[u32; 64], count: usize) -> u64 {
    (1..count).fold(0, |found, index| found | u64::from(values[..index].contains(&values[index])) << index)
}

/// Compares every pair, eight at a time. With so few values that beats sorting and hashing, as it has no branches.
#[cfg(target_arch = "x86_64")]
#[target_feature(enable = "avx2")]
fn with_avx2(values: &[u32; 64], count: usize) -> u64 {
    use std::arch::x86_64::*;

    let places = _mm256_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7);
    let (blocks, _) = values.as_chunks::<8>();
    let mut found = 0;
    for (number, block) in blocks.iter().enumerate().take(count.div_ceil(8)) {
        let vector: __m256i = bytemuck::cast(*block);
        let equals = |value: u32| _mm256_cmpeq_epi32(vector, _mm256_set1_epi32(value as i32));
        let mut seen = _mm256_setzero_si256();
        for &value in blocks[..number].as_flattened() {
            seen = _mm256_or_si256(seen, equals(value));
        }
        for (place, &value) in block[..7].iter().enumerate() {
            let later = _mm256_cmpgt_epi32(places, _mm256_set1_epi32(place as i32));
            seen = _mm256_or_si256(seen, _mm256_and_si256(later, equals(value)));
        }
        found |= (_mm256_movemask_ps(_mm256_castsi256_ps(seen)) as u64) << (8 * number);
    }
    found & u64::MAX >> (64 - count)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn simd_agrees_with_the_portable_loop() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..2000 {
            let range = 1 << random.u32(1..32);
            let values = std::array::from_fn(|_| random.u32(..range).wrapping_mul(0x0101_0101));
            let count = random.usize(1..=64);
            assert_eq!(repeats(&values, count), portable(&values, count));
        }
    }
}
