//! Arithmetic in the lanes that the factorisations share: scaling into a safe range, reciprocals,
//! and compensated sums.

use warpmath_device::Complex64;
use warpmath_simt::complex::Split;
use warpmath_simt::{Float, Lanes, Mask, Warp, unroll};

use crate::plan::SafeRange;

/// `value` in every lane.
#[inline(always)]
pub(in crate::cpu) fn constant<T: Float, W: Warp>(warp: W, value: f64) -> Lanes<T, W> {
    Lanes::splat(warp, T::nearest(value))
}

/// The power of two that brings each magnitude into `range`.
#[inline(always)]
fn scale_into<T: Float, W: Warp>(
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

/// True if [`safe_scale`] is 1 in every lane.
#[inline(always)]
pub(super) fn is_safe<T: Float, W: Warp>(magnitude: Lanes<T, W>) -> bool {
    let (warp, SafeRange { limit, .. }) = (magnitude.warp(), SafeRange::of(size_of::<T>()));
    let is_tiny = magnitude.below(constant(warp, 1.0 / limit));
    is_tiny.votes() | constant(warp, limit).below(magnitude).votes() == 0
}

/// The sum of `len` terms, where `add(i, sum)` adds term `i`. Its error does not grow with `len`:
/// short runs are summed as they come, and their totals by Kahan's compensated summation.
#[inline(always)]
pub(super) fn compensated_sum<T: Float, W: Warp, const COMPLEX: bool>(
    warp: W,
    len: usize,
    add: impl Fn(usize, Split<T, W, COMPLEX>) -> Split<T, W, COMPLEX>,
) -> Split<T, W, COMPLEX> {
    const CHAINS: usize = 4;
    const RUN: usize = 8 * CHAINS;
    let zero = Split::real(Lanes::zero(warp));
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

/// 0 in the first lane, 1 in the second, and so on.
#[inline(always)]
pub(in crate::cpu) fn lane_numbers<T: Float, W: Warp>(warp: W) -> Lanes<T, W> {
    Lanes::from_fn(
        warp,
        #[inline(always)]
        |lane| T::nearest(lane as f64),
    )
}

/// A mask that is true only in `lane`.
#[inline(always)]
pub(super) fn only_lane<T: Float, W: Warp>(warp: W, lane: usize) -> Mask<T, W> {
    lane_numbers(warp).equals(constant(warp, lane as f64))
}

/// A real or complex `value` in every lane.
#[inline(always)]
pub(super) fn constant_number<T: Float, W: Warp, const COMPLEX: bool>(
    warp: W,
    value: Complex64,
) -> Split<T, W, COMPLEX> {
    Split::splat(warp, [T::nearest(value.re), T::nearest(value.im)])
}

/// `1 / value`, without overflow or underflow in a complex value's square.
#[inline(always)]
pub(in crate::cpu) fn reciprocal<T: Float, W: Warp, const COMPLEX: bool>(
    value: Split<T, W, COMPLEX>,
) -> Split<T, W, COMPLEX> {
    if !COMPLEX {
        return value.unscaled_reciprocal();
    }
    let scale = safe_scale(value.l1_norm());
    value.scaled(scale).unscaled_reciprocal().scaled(scale)
}

/// A subnormal pivot has no reciprocal, and a huge one an inexact one. This power of two mends
/// both.
#[inline(always)]
pub(super) fn pivot_scale<T: Float, W: Warp, const COMPLEX: bool>(
    pivot: Split<T, W, COMPLEX>,
) -> Lanes<T, W> {
    scale_into(SafeRange::of_divisors(size_of::<T>()), pivot.l1_norm())
}
