//! Householder's reflectors, and the reduction to Hessenberg form by one of them at a time.

use super::Schur;
use crate::number::{Number, Reals, Scratch, Square, add_multiple, dot};

/// Replaces `x` by the `v` of a reflector `I - tau v vᴴ` that takes it to `beta` times its first unit
/// vector, and returns `tau` and `beta`. Where `x` is such a multiple already, `tau` is zero.
#[inline(always)]
pub(super) fn make_reflector<R: Reals, const PARTS: usize>(
    x: &mut [Number<R, PARTS>],
) -> (R, Number<R, PARTS>) {
    let (alpha, zero) = (x[0], x[0].re().like(0.0));
    let (one, mut below) = (zero.like(1.0), zero);
    for entry in &x[1..] {
        below = below.max(entry.size());
    }
    let (is_identity, power) = (below.below(zero.least()), below.max(alpha.size()).power_of_two());
    let (shrink, mut squares) = (power.recip(), zero);
    for entry in &mut *x {
        *entry = entry.scaled(shrink);
        squares = squares + entry.norm_sqr();
    }
    let (norm, first) =
        (squares.sqrt(), if PARTS == 1 { x[0].re().abs() } else { x[0].norm_sqr().sqrt() });
    // This phase avoids cancellation in the first entry of `v`.
    let phase = match PARTS {
        1 => Number::real(R::select(alpha.re().below(zero), -one, one)),
        _ => Number::select(
            (zero.epsilon() * zero.epsilon()).below(first),
            x[0].scaled(first.recip()),
            Number::real(one),
        ),
    };
    let factor = phase.conjugate().scaled(R::select(is_identity, zero, (first + norm).recip()));
    for entry in &mut x[1..] {
        *entry = *entry * factor;
    }
    x[0] = Number::real(one);
    (
        R::select(is_identity, zero, one + first / norm),
        Number::select(is_identity, alpha, phase.scaled(-norm * power)),
    )
}

/// `T = Hᴴ T H` and `Z = Z H`, for each reflector in turn.
#[inline(always)]
pub(super) fn reduce<R: Reals, const PARTS: usize>(
    Schur { t, z }: &mut Schur<R, PARTS>,
    mut scratch: Scratch<R>,
) {
    t.zero.codelet(
        #[inline(always)]
        || {
            let (n, zero) = (t.n, t.zero);
            let (vector, product) = (scratch.vector(n), scratch.vector(n));
            for first in 1..n.saturating_sub(1) {
                let (v, column) = (&mut vector[first..], &mut t.column_mut(first - 1)[first..]);
                v.copy_from_slice(column);
                column.fill(Number::real(zero));
                let tau;
                (tau, column[0]) = make_reflector(v);
                if !R::any(zero.below(tau)) {
                    continue;
                }
                for column in t.columns_mut(first..n) {
                    let factor = dot(zero, v, &column[first..]).scaled(-tau);
                    add_multiple(&mut column[first..], v, factor);
                }
                reflect_rows(t, tau, v, product);
                if let Some(z) = z {
                    reflect_rows(z, tau, v, product);
                }
            }
        },
    );
}

/// `A -= tau (A v) vᴴ`, where `v` has the last columns.
#[inline(always)]
fn reflect_rows<R: Reals, const PARTS: usize>(
    a: &mut Square<R, PARTS>,
    tau: R,
    v: &[Number<R, PARTS>],
    product: &mut [Number<R, PARTS>],
) {
    let first = a.n - v.len();
    product.copy_from_slice(a.column(first));
    for (j, weight) in v.iter().enumerate().skip(1) {
        add_multiple(product, a.column(first + j), *weight);
    }
    for (j, weight) in v.iter().enumerate() {
        add_multiple(a.column_mut(first + j), product, weight.conjugate().scaled(-tau));
    }
}
