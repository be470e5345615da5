//! Plain Rust, which the compiler vectorises as far as the target's baseline allows.

use fearless_simd::{Fallback, f32x4, f64x2, u32x4, u64x2};

use super::Warp;

#[derive(Clone, Copy, Debug)]
pub(crate) struct Portable;

impl Warp for Portable {
    const NAME: &'static str = "portable";
    const BYTES: usize = 16;
    const REGISTERS: usize = 16;

    type Simd = Fallback;
    type F32 = f32x4<Fallback>;
    type F64 = f64x2<Fallback>;
    type U32 = u32x4<Fallback>;
    type U64 = u64x2<Fallback>;

    #[inline(always)]
    fn simd(self) -> Fallback {
        Fallback::new()
    }

    #[inline(always)]
    fn from_simd(_: Fallback) -> Self {
        Self
    }
}
