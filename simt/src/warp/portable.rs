//! What every processor of the target has: SSE2 on x86-64, and plain Rust elsewhere.

use fearless_simd::Simd;

use super::Warp;

#[cfg(target_arch = "x86_64")]
type Baseline = fearless_simd::Sse2;
#[cfg(not(target_arch = "x86_64"))]
type Baseline = fearless_simd::Fallback;

#[inline(always)]
fn baseline() -> Baseline {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: SSE2 is a part of x86-64.
    return unsafe { Baseline::assume_supported() };
    #[cfg(not(target_arch = "x86_64"))]
    Baseline::new()
}

macro_rules! portable_warp {
    (
        $warp:ident, $name:literal, $simd:ty = $token:expr,
        $registers:literal x [$f32:tt, $f64:tt, $u32:tt, $u64:tt],
        fixed_sizes: $fixed_sizes:literal, #[$inlining:meta]
    ) => {
        #[derive(Clone, Copy, Debug)]
        pub(crate) struct $warp;

        impl Warp for $warp {
            const NAME: &'static str = $name;
            const BYTES: usize = size_of::<Self::F32>();
            const REGISTERS: usize = $registers;
            const HAS_FIXED_SIZE_KERNELS: bool = $fixed_sizes;

            type Narrow = Portable;
            type Simd = $simd;
            type F32 = fearless_simd::$f32<$simd>;
            type F64 = fearless_simd::$f64<$simd>;
            type U32 = fearless_simd::$u32<$simd>;
            type U64 = fearless_simd::$u64<$simd>;

            #[inline(always)]
            fn narrow(self) -> Portable {
                Portable
            }

            #[$inlining]
            fn in_own_frame<R>(part: impl FnOnce() -> R) -> R {
                part()
            }

            #[$inlining]
            fn operation<R>(self, operation: impl FnOnce() -> R) -> R {
                self.simd().vectorize(operation)
            }

            // These are too much code to inline at every use.
            #[inline(never)]
            fn emulated<R>(operation: impl FnOnce() -> R) -> R {
                operation()
            }

            #[inline(always)]
            fn simd(self) -> $simd {
                $token
            }
        }
    };
}

portable_warp!(
    Portable, "portable", Baseline = baseline(), 16 x [f32x4, f64x2, u32x4, u64x2],
    fixed_sizes: false, #[cfg_attr(not(unoptimized), inline(always))]
);
// This level has the shape of AVX-512. Inlined, its operations would take many minutes to compile.
#[cfg(feature = "wide-lanes")]
portable_warp!(
    Portable512, "portable512", fearless_simd::Fallback = fearless_simd::Fallback::new(),
    32 x [f32x16, f64x8, u32x16, u64x8],
    fixed_sizes: true, #[inline(never)]
);
