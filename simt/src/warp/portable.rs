//! Plain Rust, which the compiler vectorises as far as the target's baseline allows.

use fearless_simd::Fallback;

use super::Warp;

macro_rules! portable_warp {
    (
        $warp:ident, $name:literal, $registers:literal x [$f32:tt, $f64:tt, $u32:tt, $u64:tt],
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
            type Simd = Fallback;
            type F32 = fearless_simd::$f32<Fallback>;
            type F64 = fearless_simd::$f64<Fallback>;
            type U32 = fearless_simd::$u32<Fallback>;
            type U64 = fearless_simd::$u64<Fallback>;

            #[inline(always)]
            fn narrow(self) -> Portable {
                Portable
            }

            #[$inlining]
            fn operation<R>(operation: impl FnOnce() -> R) -> R {
                operation()
            }

            // An FMA in software is too much code to inline at every use.
            #[inline(never)]
            fn fused<R>(operation: impl FnOnce() -> R) -> R {
                operation()
            }

            #[inline(always)]
            fn simd(self) -> Fallback {
                Fallback::new()
            }

            #[inline(always)]
            fn from_simd(_: Fallback) -> Self {
                Self
            }
        }
    };
}

portable_warp!(
    Portable, "portable", 16 x [f32x4, f64x2, u32x4, u64x2],
    fixed_sizes: false, #[cfg_attr(not(unoptimized), inline(always))]
);
// This level has the shape of AVX-512. Inlined, its operations would take many minutes to compile.
#[cfg(feature = "wide-lanes")]
portable_warp!(
    Portable512, "portable512", 32 x [f32x16, f64x8, u32x16, u64x8],
    fixed_sizes: true, #[inline(never)]
);
