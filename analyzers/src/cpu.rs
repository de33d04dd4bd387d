//! Chooses at run time which instructions the hot loops use.

/// Runs `work`, compiled for AVX2 and the bit instructions if the CPU has them. Mark it `#[inline(always)]`.
#[inline(always)]
pub(crate) fn with_best_instructions(work: impl FnOnce()) {
    #[cfg(target_arch = "x86_64")]
    {
        use std::arch::is_x86_feature_detected as has;

        #[target_feature(enable = "avx2,bmi1,bmi2,lzcnt,popcnt")]
        fn with_avx2(work: impl FnOnce()) {
            work();
        }

        if has!("avx2") && has!("bmi1") && has!("bmi2") && has!("lzcnt") && has!("popcnt") {
            // SAFETY: the CPU has these features.
            return unsafe { with_avx2(work) };
        }
    }
    work();
}
