//! Scales the matrices, so that nothing overflows or underflows in the work on them.

use warpmath_simt::{Float, Lanes, Warp};

use super::matrix::Matrix;
use crate::decomposition::tuning::{Limits, SCALED_SIZE};

/// Scales the first `columns` of each matrix by a power of two. Returns its scale, which is its largest
/// entry rounded down to a power of two.
///
/// A matrix that is not finite becomes zero, and its scale is NaN.
#[inline(always)]
pub(super) fn scale<T: Float, W: Warp, const COMPLEX: bool>(
    matrix: &Matrix<T, W, COMPLEX>,
    columns: usize,
    limits: &Limits,
) -> Lanes<T, W> {
    let warp = matrix.entries.warp;
    let (a, zero) = (matrix.as_real(), Lanes::zero(warp));
    // Zero times an entry is NaN unless that is finite.
    let (mut largest, mut poison) = (Lanes::splat(warp, T::nearest(limits.least)), zero);
    for column in (0..columns).map(|j| a.column(j)) {
        let mut own = zero;
        for i in 0..column.len() {
            (largest, own) = (largest.max(column.at(i).abs()), column.at(i).mul_add(zero, own));
        }
        poison = poison + own;
    }
    if matrix.entries.is_spread {
        (largest, poison) =
            (Lanes::splat(warp, largest.largest()), Lanes::splat(warp, poison.sum()));
    }
    let exponent_bits = Lanes::splat(warp, T::nearest(f64::INFINITY)).cast_bits::<u32>();
    let power = (largest.cast_bits::<u32>() & exponent_bits).cast_bits::<T>();
    let (is_finite, shrink) = (poison.equals(zero), Lanes::splat(warp, T::ONE) / power);
    // The whole factor may overflow. Its parts must not take a small entry down and then up again.
    let (one, size) = (Lanes::splat(warp, T::ONE), Lanes::splat(warp, T::nearest(SCALED_SIZE)));
    let is_large = one.below(power);
    let (first, second) = (is_large.select(size, one) * shrink, is_large.select(one, size));
    for column in (0..columns).map(|j| a.column(j)) {
        for i in 0..column.len() {
            column.put(i, is_finite.select(column.at(i) * first * second, zero));
        }
    }
    power + poison
}
