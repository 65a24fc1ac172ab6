//! Lets the compiler use wide vectors for the loops over lanes, where the processor has them.

/// Runs `body`. Only code that is inlined into it gains, hence `#[inline(always)]` on such loops.
#[inline(always)]
pub fn vectorized<T>(body: impl FnOnce() -> T) -> T {
    #[cfg(target_arch = "x86_64")]
    if is_x86_feature_detected!("avx2") && is_x86_feature_detected!("fma") {
        #[target_feature(enable = "avx2,fma")]
        fn with_avx2<T>(body: impl FnOnce() -> T) -> T {
            body()
        }
        // SAFETY: the processor has both features.
        return unsafe { with_avx2(body) };
    }
    body()
}
