//! Turns `A x = λ B x` into the eigenproblem of `L⁻¹ A L⁻ᴴ`, where `B = L Lᴴ`, and turns its results back.
//!
//! `L` is kept without its diagonal, so that its columns can be used whole. The reciprocals of that
//! diagonal take the place of the right reflectors' factors.

use warpmath_simt::complex::Split;
use warpmath_simt::{Float, Lanes, Warp};

use super::workspace::Workspace;
use crate::decomposition::tuning::{Limits, SCALED_SIZE};

/// Replaces `B` by `L` and `A` by `L⁻¹ A L⁻ᴴ`. Returns the lanes whose `B` is not positive definite.
#[inline(always)]
pub(super) fn standardize<T: Float, W: Warp, const COMPLEX: bool>(
    workspace: &Workspace<T, W, COMPLEX>,
    limits: &Limits,
) -> u32 {
    let Workspace { warp, left: a, cholesky: l, taus: [_, reciprocals], .. } = *workspace;
    let (zero, one, mut definite) = (Lanes::zero(warp), Lanes::splat(warp, T::ONE), u32::MAX);
    let least = Lanes::splat(warp, T::nearest(limits.least));
    for j in 0..l.columns {
        let column = l.column(j);
        for k in 0..j {
            column.tail(j).add_multiple(-l.column(k).get(j).conjugate(), l.column(k).tail(j));
        }
        let (pivot, is_positive) = (column.get(j).re, least.below(column.get(j).re));
        definite &= is_positive.votes();
        reciprocals.set(j, Split::real(is_positive.select(one / pivot.sqrt(), zero)));
        column.clear_rows(0..j + 1);
        column.assign_multiple(reciprocals.get(j), column);
    }
    // Each round takes X to (X L⁻ᴴ)ᴴ.
    for _ in 0..2 {
        for j in 0..l.columns {
            for k in 0..j {
                a.column(j).add_multiple(-l.column(k).get(j).conjugate(), a.column(k));
            }
            a.column(j).assign_multiple(reciprocals.get(j), a.column(j));
        }
        for (i, j) in (0..l.columns).flat_map(|j| (0..=j).map(move |i| (i, j))) {
            let (upper, lower) = (a.column(j).get(i), a.column(i).get(j));
            a.column(j).set(i, lower.conjugate());
            a.column(i).set(j, upper.conjugate());
        }
    }
    !definite
}

/// Multiplies the vectors by `L⁻ᴴ`.
#[inline(always)]
pub(super) fn substitute<T: Float, W: Warp, const COMPLEX: bool>(
    workspace: &Workspace<T, W, COMPLEX>,
) {
    let Workspace { left: vectors, cholesky: l, taus: [_, reciprocals], .. } = *workspace;
    for i in (0..l.columns).rev() {
        for x in (0..l.columns).map(|j| vectors.column(j)) {
            x.set(i, (x.get(i) - l.column(i).tail(i).dot(x.tail(i))) * reciprocals.get(i));
        }
    }
}

/// Gives the results the scale that they have for `A` and `B` as they were before their `scales`.
#[inline(always)]
pub(super) fn unscale<T: Float, W: Warp, const COMPLEX: bool>(
    workspace: &Workspace<T, W, COMPLEX>,
    [a, b]: [Lanes<T, W>; 2],
    limits: &Limits,
) {
    let Workspace { warp, shape, left: vectors, diagonal: values, .. } = *workspace;
    let (least, most) = (
        Lanes::splat(warp, T::nearest(limits.least)),
        Lanes::splat(warp, T::nearest(limits.least.recip())),
    );
    // The ratio of the scales may be out of range, so it comes in two factors.
    let first = (a / b).max(least).min(most);
    let (second, grow) =
        (a / first / b, Lanes::splat(warp, T::nearest(SCALED_SIZE.sqrt())) / b.sqrt());
    for j in 0..shape.columns {
        values.put(j, values.at(j) * first * second);
        if shape.goal.needs_vectors() {
            vectors.column(j).assign_multiple(Split::real(grow), vectors.column(j));
        }
    }
}
