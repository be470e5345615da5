//! The arithmetic that butterflies need, on both layouts of complex lanes: [`Split`] and
//! [`Interleaved`].
//!
//! These functions stay calls at opt-level 0, which keeps stack frames small. See `build.rs`.

use warpmath_device::Complex64;
use warpmath_simt::complex::{Interleaved, Split};
use warpmath_simt::{Float, Lanes, Warp, operation};

use super::table::nearest;

/// The operations of a butterfly. Those that give both signs need only one register for their
/// constant.
pub(crate) trait ComplexLanes: Copy {
    type Real: Float;

    /// Zero, in the same lanes.
    fn zero(self) -> Self;
    /// See [`Lanes::optimization_barrier`].
    fn optimization_barrier(self) -> Self;
    fn plus(self, other: Self) -> Self;
    /// `self + factor * other`.
    fn plus_scaled(self, factor: Self::Real, other: Self) -> Self;
    /// [`plus_scaled`](Self::plus_scaled) for a constant.
    #[cfg_attr(not(unoptimized), inline(always))]
    fn plus_times(self, factor: f64, other: Self) -> Self {
        self.plus_scaled(Self::Real::nearest(factor), other)
    }
    fn times_root(self, root: Complex64) -> Self;
    /// `self ± other`.
    fn plus_minus(self, other: Self) -> [Self; 2];
    /// `self ± factor * other`.
    fn plus_minus_scaled(self, factor: f64, other: Self) -> [Self; 2];
    /// `self ± -i * other`.
    fn plus_minus_rotated(self, other: Self) -> [Self; 2];
    /// `self ± -i * factor * other`.
    fn plus_minus_rotated_scaled(self, factor: f64, other: Self) -> [Self; 2];
}

/// `sum ± factor * term`.
#[cfg_attr(not(unoptimized), inline(always))]
fn plus_minus_product<T: Float, W: Warp>(
    sum: Lanes<T, W>,
    factor: Lanes<T, W>,
    term: Lanes<T, W>,
) -> [Lanes<T, W>; 2] {
    [term.mul_add(factor, sum), (-term).mul_add(factor, sum)]
}

impl<T: Float, W: Warp> ComplexLanes for Interleaved<T, W> {
    type Real = T;

    #[cfg_attr(not(unoptimized), inline(always))]
    fn zero(self) -> Self {
        Self(Lanes::zero(self.0.warp()))
    }

    /// Does nothing: interleaved values take half as many registers, and so are not spilled.
    #[cfg_attr(not(unoptimized), inline(always))]
    fn optimization_barrier(self) -> Self {
        self
    }

    #[cfg_attr(not(unoptimized), inline(always))]
    fn plus(self, other: Self) -> Self {
        self + other
    }

    #[cfg_attr(not(unoptimized), inline(always))]
    fn plus_scaled(self, factor: T, other: Self) -> Self {
        Self(other.0.mul_add(Lanes::splat(self.0.warp(), factor), self.0))
    }

    #[cfg_attr(not(unoptimized), inline(always))]
    fn times_root(self, root: Complex64) -> Self {
        self.times_fusing_im(nearest(root))
    }

    #[cfg_attr(not(unoptimized), inline(always))]
    fn plus_minus(self, other: Self) -> [Self; 2] {
        [self + other, self - other]
    }

    #[cfg_attr(not(unoptimized), inline(always))]
    fn plus_minus_scaled(self, factor: f64, other: Self) -> [Self; 2] {
        operation!(self.0.warp(), {
            let factor = Lanes::splat(self.0.warp(), T::nearest(factor));
            let [plus, minus] = plus_minus_product(self.0, factor, other.0);
            [Self(plus), Self(minus)]
        })
    }

    #[cfg_attr(not(unoptimized), inline(always))]
    fn plus_minus_rotated(self, other: Self) -> [Self; 2] {
        self.plus_minus_rotated_scaled(1.0, other)
    }

    #[cfg_attr(not(unoptimized), inline(always))]
    fn plus_minus_rotated_scaled(self, factor: f64, other: Self) -> [Self; 2] {
        operation!(self.0.warp(), {
            let factor = Self::alternating(self.0.warp(), T::nearest(factor));
            let [plus, minus] = plus_minus_product(self.0, factor, other.0.swap_pairs());
            [Self(plus), Self(minus)]
        })
    }
}

impl<T: Float, W: Warp> ComplexLanes for Split<T, W> {
    type Real = T;

    #[cfg_attr(not(unoptimized), inline(always))]
    fn zero(self) -> Self {
        Self::splat(self.re.warp(), [T::ZERO; 2])
    }

    #[cfg_attr(not(unoptimized), inline(always))]
    fn optimization_barrier(self) -> Self {
        Split::optimization_barrier(self)
    }

    #[cfg_attr(not(unoptimized), inline(always))]
    fn plus(self, other: Self) -> Self {
        self + other
    }

    #[cfg_attr(not(unoptimized), inline(always))]
    fn plus_scaled(self, factor: T, other: Self) -> Self {
        Split::plus_scaled(self, factor, other)
    }

    #[cfg_attr(not(unoptimized), inline(always))]
    fn times_root(self, root: Complex64) -> Self {
        self * Self::splat(self.re.warp(), nearest(root))
    }

    #[cfg_attr(not(unoptimized), inline(always))]
    fn plus_minus(self, other: Self) -> [Self; 2] {
        [self + other, self - other]
    }

    #[cfg_attr(not(unoptimized), inline(always))]
    fn plus_minus_scaled(self, factor: f64, other: Self) -> [Self; 2] {
        operation!(self.re.warp(), {
            let factor = Lanes::splat(self.re.warp(), T::nearest(factor));
            let re = plus_minus_product(self.re, factor, other.re);
            let im = plus_minus_product(self.im, factor, other.im);
            [Self { re: re[0], im: im[0] }, Self { re: re[1], im: im[1] }]
        })
    }

    #[cfg_attr(not(unoptimized), inline(always))]
    fn plus_minus_rotated(self, Self { re, im }: Self) -> [Self; 2] {
        operation!(re.warp(), {
            let plus = Self { re: self.re + im, im: self.im - re };
            [plus, Self { re: self.re - im, im: self.im + re }]
        })
    }

    #[cfg_attr(not(unoptimized), inline(always))]
    fn plus_minus_rotated_scaled(self, factor: f64, other: Self) -> [Self; 2] {
        operation!(self.re.warp(), {
            let factor = Lanes::splat(self.re.warp(), T::nearest(factor));
            let re = plus_minus_product(self.re, factor, other.im);
            let im = plus_minus_product(self.im, factor, other.re);
            [Self { re: re[0], im: im[1] }, Self { re: re[1], im: im[0] }]
        })
    }
}

/// The product of two complex numbers, outside the lanes.
#[cfg_attr(not(unoptimized), inline(always))]
pub(crate) fn times<T: Float>([a, b]: [T; 2], [c, d]: [T; 2]) -> [T; 2] {
    [a * c - b * d, a * d + b * c]
}
