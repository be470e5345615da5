//! Real or complex arithmetic in each lane, from one source.

use std::ops::{Add, Mul, Neg, Sub};

use warpmath_device::Complex64;
use warpmath_simt::{Float, Lanes, Mask, Warp, unroll};

use crate::plan::SafeRange;

/// Unless it is `COMPLEX`, `im` means nothing and is never stored, so the compiler drops it.
#[derive(Clone, Copy)]
pub(super) struct Number<T: Float, W: Warp, const COMPLEX: bool> {
    pub re: Lanes<T, W>,
    pub im: Lanes<T, W>,
}

/// `value` in every lane.
#[inline(always)]
pub(super) fn constant<T: Float, W: Warp>(warp: W, value: f64) -> Lanes<T, W> {
    Lanes::splat(warp, T::nearest(value))
}

/// The power of two that brings each magnitude into `range`.
#[inline(always)]
pub(super) fn scale_into<T: Float, W: Warp>(
    SafeRange { limit, scale }: SafeRange,
    magnitude: Lanes<T, W>,
) -> Lanes<T, W> {
    let warp = magnitude.warp();
    let up = magnitude
        .below(constant(warp, 1.0 / limit))
        .select(constant(warp, scale), constant(warp, 1.0));
    constant(warp, limit).below(magnitude).select(constant(warp, 1.0 / scale), up)
}

/// The power of two that makes each magnitude safe to square.
#[inline(always)]
pub(super) fn safe_scale<T: Float, W: Warp>(magnitude: Lanes<T, W>) -> Lanes<T, W> {
    scale_into(SafeRange::of(size_of::<T>()), magnitude)
}

/// Whether [`safe_scale`] is 1 in every lane.
#[inline(always)]
pub(super) fn is_safe<T: Float, W: Warp>(magnitude: Lanes<T, W>) -> bool {
    let (warp, SafeRange { limit, .. }) = (magnitude.warp(), SafeRange::of(size_of::<T>()));
    let is_tiny = magnitude.below(constant(warp, 1.0 / limit));
    is_tiny.votes() | constant(warp, limit).below(magnitude).votes() == 0
}

/// The sum of `len` terms, where `add(i, sum)` adds term `i`. Its error does not grow with `len`:
/// short runs are summed as they come, and their totals by Kahan's compensated summation.
#[inline(always)]
pub(super) fn long_sum<T: Float, W: Warp, const COMPLEX: bool>(
    warp: W,
    len: usize,
    add: impl Fn(usize, Number<T, W, COMPLEX>) -> Number<T, W, COMPLEX>,
) -> Number<T, W, COMPLEX> {
    const CHAINS: usize = 4;
    const RUN: usize = 8 * CHAINS;
    let zero = Number::real(Lanes::zero(warp));
    let (mut total, mut lost, mut first) = (zero, zero, 0);
    while first + RUN <= len {
        let mut sums = [zero; CHAINS];
        for step in 0..RUN / CHAINS {
            unroll!(i in 0..CHAINS => { sums[i] = add(first + step * CHAINS + i, sums[i]) });
        }
        let run = (sums[0] + sums[1]) + (sums[2] + sums[3]) + lost;
        let new = total + run;
        (total, lost, first) = (new, run - (new - total), first + RUN);
    }
    for i in first..len {
        lost = add(i, lost);
    }
    total + lost
}

/// Each lane's own number.
#[inline(always)]
pub(super) fn lane_numbers<T: Float, W: Warp>(warp: W) -> Lanes<T, W> {
    Lanes::from_fn(
        warp,
        #[inline(always)]
        |lane| T::nearest(lane as f64),
    )
}

/// True in one lane.
#[inline(always)]
pub(super) fn only_lane<T: Float, W: Warp>(warp: W, lane: usize) -> Mask<T, W> {
    lane_numbers(warp).equals(constant(warp, lane as f64))
}

impl<T: Float, W: Warp, const COMPLEX: bool> Number<T, W, COMPLEX> {
    #[inline(always)]
    pub fn real(re: Lanes<T, W>) -> Self {
        Self { re, im: Lanes::zero(re.warp()) }
    }

    #[inline(always)]
    pub fn splat(warp: W, value: Complex64) -> Self {
        Self { re: constant(warp, value.re), im: constant(warp, value.im) }
    }

    /// Lane `lane` in all of them.
    #[inline(always)]
    pub fn broadcast(self, lane: usize) -> Self {
        let warp = self.re.warp();
        Self {
            re: Lanes::splat(warp, self.re.as_slice()[lane]),
            im: Lanes::splat(warp, self.im.as_slice()[lane]),
        }
    }

    /// The sum of the lanes, in all of them.
    #[inline(always)]
    pub fn total(self) -> Self {
        let warp = self.re.warp();
        Self { re: Lanes::splat(warp, self.re.sum()), im: Lanes::splat(warp, self.im.sum()) }
    }

    #[inline(always)]
    pub fn conjugate(self) -> Self {
        Self { re: self.re, im: -self.im }
    }

    #[inline(always)]
    pub fn scaled(self, factor: Lanes<T, W>) -> Self {
        Self { re: self.re * factor, im: self.im * factor }
    }

    /// `self * factor + addend`
    #[inline(always)]
    pub fn mul_add(self, factor: Self, addend: Self) -> Self {
        let re = self.re.mul_add(factor.re, addend.re);
        if !COMPLEX {
            return Self { re, im: re };
        }
        let im = self.im.mul_add(factor.re, self.re.mul_add(factor.im, addend.im));
        Self { re: (-self.im).mul_add(factor.im, re), im }
    }

    /// `|re| + |im|`
    #[inline(always)]
    pub fn magnitude(self) -> Lanes<T, W> {
        if COMPLEX { self.re.abs() + self.im.abs() } else { self.re.abs() }
    }

    /// `re² + im²`
    #[inline(always)]
    pub fn square(self) -> Lanes<T, W> {
        if COMPLEX { self.im.mul_add(self.im, self.re * self.re) } else { self.re * self.re }
    }

    /// `re² + im² + sum`
    #[inline(always)]
    pub fn add_square(self, sum: Lanes<T, W>) -> Lanes<T, W> {
        self.re.mul_add(self.re, if COMPLEX { self.im.mul_add(self.im, sum) } else { sum })
    }

    /// For a value in the [`SafeRange`].
    #[inline(always)]
    pub fn safe_reciprocal(self) -> Self {
        let one = constant(self.re.warp(), 1.0);
        if COMPLEX {
            self.conjugate().scaled(one / self.square())
        } else {
            Self::real(one / self.re)
        }
    }

    #[inline(always)]
    pub fn reciprocal(self) -> Self {
        if !COMPLEX {
            return self.safe_reciprocal();
        }
        let scale = safe_scale(self.magnitude());
        self.scaled(scale).safe_reciprocal().scaled(scale)
    }

    /// This in the lanes of `mask`, and `other` elsewhere.
    #[inline(always)]
    pub fn or(self, mask: Mask<T, W>, other: Self) -> Self {
        Self { re: mask.select(self.re, other.re), im: mask.select(self.im, other.im) }
    }
}

impl<T: Float, W: Warp, const COMPLEX: bool> Add for Number<T, W, COMPLEX> {
    type Output = Self;

    #[inline(always)]
    fn add(self, other: Self) -> Self {
        Self { re: self.re + other.re, im: self.im + other.im }
    }
}

impl<T: Float, W: Warp, const COMPLEX: bool> Sub for Number<T, W, COMPLEX> {
    type Output = Self;

    #[inline(always)]
    fn sub(self, other: Self) -> Self {
        Self { re: self.re - other.re, im: self.im - other.im }
    }
}

impl<T: Float, W: Warp, const COMPLEX: bool> Neg for Number<T, W, COMPLEX> {
    type Output = Self;

    #[inline(always)]
    fn neg(self) -> Self {
        Self { re: -self.re, im: -self.im }
    }
}

impl<T: Float, W: Warp, const COMPLEX: bool> Mul for Number<T, W, COMPLEX> {
    type Output = Self;

    #[inline(always)]
    fn mul(self, other: Self) -> Self {
        if !COMPLEX {
            return self.scaled(other.re);
        }
        let re = (-self.im).mul_add(other.im, self.re * other.re);
        Self { re, im: self.im.mul_add(other.re, self.re * other.im) }
    }
}
