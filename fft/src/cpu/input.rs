//! The inputs of butterflies.

use warpmath_simt::{Float, Warp};

use super::lanes::{ComplexLanes, Split};

/// An input of a butterfly, which may still have to be multiplied by its twiddle.
pub(super) trait Input: Copy {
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

/// A value and any twiddle. Once inlined, whether it has one is a constant.
#[derive(Clone, Copy)]
pub(super) struct Twiddled<T: Float, W: Warp>(pub Split<T, W>, pub Option<Split<T, W>>);

impl<T: Float, W: Warp> Input for Twiddled<T, W> {
    type Value = Split<T, W>;

    #[cfg_attr(not(unoptimized), inline(always))]
    fn value(self) -> Split<T, W> {
        if let Self(value, Some(twiddle)) = self { value.times(twiddle) } else { self.0 }
    }

    /// The product is part of the sum, and the difference follows from that: six steps, not eight.
    /// If the sum overflows, so does the difference.
    #[cfg_attr(not(unoptimized), inline(always))]
    fn around(self, centre: Split<T, W>) -> [Split<T, W>; 2] {
        let Self(value, Some(twiddle)) = self else { return centre.plus_minus(self.0) };
        let re = (-value.im).mul_add(twiddle.im, value.re.mul_add(twiddle.re, centre.re));
        let im = value.im.mul_add(twiddle.re, value.re.mul_add(twiddle.im, centre.im));
        [Split { re, im }, Split { re: -re, im: -im }.plus_times(2.0, centre)]
    }
}
