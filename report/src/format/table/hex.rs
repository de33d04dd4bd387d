//! Spells addresses, which are most of an address log's bytes.

const DIGITS: [u8; 16] = *b"0123456789abcdef";

/// Each number as `0x` and 16 digits, with commas between them.
pub(super) fn list(out: &mut Vec<u8>, numbers: &[u64]) {
    #[cfg(target_arch = "x86_64")]
    if std::arch::is_x86_feature_detected!("ssse3") {
        // SAFETY: the CPU has SSSE3.
        return unsafe { list_with_ssse3(out, numbers) };
    }
    list_with(out, numbers, digits);
}

fn digits(number: u64) -> [u8; 16] {
    std::array::from_fn(|place| DIGITS[(number >> (60 - 4 * place)) as usize & 15])
}

/// Spreads the nibbles over 16 bytes, and looks them all up with one shuffle.
#[cfg(target_arch = "x86_64")]
#[target_feature(enable = "ssse3")]
fn list_with_ssse3(out: &mut Vec<u8>, numbers: &[u64]) {
    use std::arch::x86_64::*;

    list_with(out, numbers, |number| {
        let bytes = _mm_cvtsi64_si128(number.swap_bytes() as i64);
        let nibbles = _mm_and_si128(_mm_unpacklo_epi8(_mm_srli_epi64::<4>(bytes), bytes), _mm_set1_epi8(15));
        bytemuck::cast(_mm_shuffle_epi8(bytemuck::cast(DIGITS), nibbles))
    });
}

#[inline(always)]
fn list_with(out: &mut Vec<u8>, numbers: &[u64], digits: impl Fn(u64) -> [u8; 16]) {
    let start = out.len();
    out.resize(start + numbers.len() * 19, b',');
    for (cell, &number) in out[start..].as_chunks_mut::<19>().0.iter_mut().zip(numbers) {
        cell[..2].copy_from_slice(b"0x");
        cell[2..18].copy_from_slice(&digits(number));
    }
    out.truncate(out.len() - usize::from(!numbers.is_empty()));
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn both_ways_agree_with_the_standard_library() {
        let mut random = fastrand::Rng::with_seed(1);
        let numbers: Vec<u64> = (0..500).map(|_| random.u64(..) >> random.u32(..64)).collect();
        let (mut best, mut portable) = (Vec::new(), Vec::new());
        list(&mut best, &numbers);
        list_with(&mut portable, &numbers, digits);
        let expected: Vec<_> = numbers.iter().map(|number| format!("{number:#018x}")).collect();
        assert_eq!([best, portable], [expected.join(",").as_bytes(); 2]);
    }
}
