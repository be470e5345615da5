//! The inputs of butterflies, which fuse the product with a twiddle into the butterfly's first sum.

use warpmath_simt::complex::Split;
use warpmath_simt::{Float, Warp, operation};

use super::complex_lanes::ComplexLanes;

/// An input of a butterfly, which may still have to be multiplied by its twiddle.
pub(crate) trait Input: Copy {
    type Value: ComplexLanes;

    fn value(self) -> Self::Value;
    /// `centre ± self`.
    fn around(self, centre: Self::Value) -> [Self::Value; 2];
}

impl<C: ComplexLanes> Input for C {
    type Value = C;

    #[cfg_attr(not(unoptimized), inline(always))]
    fn value(self) -> C {
        self
    }

    #[cfg_attr(not(unoptimized), inline(always))]
    fn around(self, centre: C) -> [C; 2] {
        centre.plus_minus(self)
    }
}

/// A value and its twiddle, if it has one. After inlining, that is known at compile time.
#[derive(Clone, Copy)]
pub(crate) struct Twiddled<T: Float, W: Warp>(pub Split<T, W>, pub Option<Split<T, W>>);

impl<T: Float, W: Warp> Input for Twiddled<T, W> {
    type Value = Split<T, W>;

    #[cfg_attr(not(unoptimized), inline(always))]
    fn value(self) -> Split<T, W> {
        if let Self(value, Some(twiddle)) = self { value * twiddle } else { self.0 }
    }

    /// Fuses the twiddle's product into the sum, and derives the difference as `2 centre - sum`:
    /// six operations in place of eight. If the sum overflows, so does the difference.
    #[cfg_attr(not(unoptimized), inline(always))]
    fn around(self, centre: Split<T, W>) -> [Split<T, W>; 2] {
        let Self(value, Some(twiddle)) = self else { return centre.plus_minus(self.0) };
        operation!(centre.re.warp(), {
            let re = (-value.im).mul_add(twiddle.im, value.re.mul_add(twiddle.re, centre.re));
            let im = value.im.mul_add(twiddle.re, value.re.mul_add(twiddle.im, centre.im));
            [Split { re, im }, Split { re: -re, im: -im }.plus_times(2.0, centre)]
        })
    }
}
