//! Makes a matrix easier for the QR iteration by exact similarities, as LAPACK's `gebal` does.

use crate::decomposition::tuning::{MAX_BALANCING_SWEEPS, MIN_BALANCING_GAIN, SCALED_SIZE};
use crate::number::{Number, Reals, Square};

/// Orders the indices of a matrix so that it is block upper triangular, with as many single entries as
/// it has at both ends. Those are values, which then come out exactly.
pub(super) fn isolate(order: &mut [usize], is_zero: impl Fn(usize, usize) -> bool) {
    order.iter_mut().enumerate().for_each(|(i, index)| *index = i);
    let mut rest = order;
    while let Some(row) = rest.iter().rposition(|&i| rest.iter().all(|&j| i == j || is_zero(i, j)))
    {
        let last = rest.len() - 1;
        rest.swap(row, last);
        rest = &mut rest[..last];
    }
    while let Some(column) =
        rest.iter().position(|&j| rest.iter().all(|&i| i == j || is_zero(i, j)))
    {
        rest.swap(column, 0);
        rest = &mut rest[1..];
    }
}

/// Multiplies each matrix by [`SCALED_SIZE`] over its largest entry, rounded down to a power of two, and
/// returns that power. A matrix that is not finite becomes zero, and its power is NaN.
#[inline(always)]
pub(super) fn scale<R: Reals, const PARTS: usize>(a: &mut Square<R, PARTS>) -> R {
    let zero = a.zero;
    let (mut largest, mut poison) = (zero, zero);
    for j in 0..a.n {
        for entry in a.column(j) {
            (largest, poison) = (largest.max(entry.size()), poison + entry.poison());
        }
    }
    // The whole factor may overflow. Its parts must not take a small entry down and then up again.
    let (power, one, size) = (largest.power_of_two(), zero.like(1.0), zero.like(SCALED_SIZE));
    let (is_finite, is_large) = (poison.equals(zero), one.below(power));
    let (first, second) = (R::select(is_large, size, one) / power, R::select(is_large, one, size));
    for j in 0..a.n {
        for entry in a.column_mut(j) {
            *entry =
                Number::select(is_finite, entry.scaled(first).scaled(second), Number::real(zero));
        }
    }
    power + poison
}

/// Replaces `A` by `D⁻¹ A D`, where the powers of two in `factors` bring each row near its column in norm.
///
/// The norms include the diagonal, since without it balancing can spoil the vectors (James, Langou and
/// Lowery, 2014). It returns the lanes where that may still happen, which are among those that it `may_keep`.
#[inline(always)]
pub(super) fn equilibrate<R: Reals, const PARTS: usize>(
    a: &mut Square<R, PARTS>,
    factors: &mut [Number<R, 1>],
    needs_vectors: bool,
    may_keep: R::Mask,
) -> R::Mask {
    let (zero, one) = (a.zero, a.zero.like(1.0));
    let before = if needs_vectors { square_of_norm(a) } else { zero };
    if !sweep(a, factors) || !needs_vectors {
        return zero.below(zero);
    }
    let is_kept =
        may_keep & (square_of_norm(a) * zero.like(MIN_BALANCING_GAIN as f64)).below(before);
    for j in 0..a.n {
        let shrink = factors[j].re().recip();
        for (entry, factor) in a.column_mut(j).iter_mut().zip(&*factors) {
            *entry = entry.scaled(R::select(is_kept, one, factor.re() * shrink));
        }
    }
    for factor in factors {
        *factor = Number::select(is_kept, *factor, Number::real(one));
    }
    is_kept
}

#[inline(always)]
fn square_of_norm<R: Reals, const PARTS: usize>(a: &Square<R, PARTS>) -> R {
    let mut sum = a.zero;
    for j in 0..a.n {
        for entry in a.column(j) {
            sum = sum + entry.norm_sqr();
        }
    }
    sum
}

/// Sweeps until nothing changes, and returns true if anything has.
#[inline(always)]
fn sweep<R: Reals, const PARTS: usize>(
    a: &mut Square<R, PARTS>,
    factors: &mut [Number<R, 1>],
) -> bool {
    let (zero, one) = (a.zero, a.zero.like(1.0));
    let least = zero.least().sqrt();
    factors.fill(Number::real(one));
    for done in 0..MAX_BALANCING_SWEEPS {
        let mut has_changed = false;
        for (i, total) in factors.iter_mut().enumerate() {
            let (mut column, mut row) = (zero, zero);
            for j in 0..a.n {
                (column, row) = (column + a[[j, i]].norm_sqr(), row + a[[i, j]].norm_sqr());
            }
            let (column, row) = (column.sqrt(), row.sqrt());
            let factor = ((row + row) / column).sqrt().power_of_two();
            let (product, shrink) = (total.re() * factor, factor.recip());
            let gains =
                column.mul_add(factor, row * shrink).below(zero.like(0.95) * (column + row))
                    & least.below(product)
                    & (product * least).below(one);
            if !R::any(gains) {
                continue;
            }
            let (factor, shrink) = (R::select(gains, factor, one), R::select(gains, shrink, one));
            for j in (0..a.n).filter(|&j| j != i) {
                (a[[j, i]], a[[i, j]]) = (a[[j, i]].scaled(factor), a[[i, j]].scaled(shrink));
            }
            (*total, has_changed) = (total.scaled(factor), true);
        }
        if !has_changed {
            return done > 0;
        }
    }
    true
}
