//! Householder's reductions to real tridiagonal and bidiagonal form, and their unitary factors.
//!
//! A reflector is `H = I - tau v vᴴ`, as in LAPACK. Its `v` is a whole column, with its leading zeros and
//! its 1. A spread matrix is updated in whole registers, which spoils only rows that are done with.

use std::ops::Range;

use warpmath_simt::complex::Split;
use warpmath_simt::{Float, Lanes, Warp};

use super::matrix::{Matrix, Vector};
use super::workspace::Workspace;
use crate::decomposition::problem::Structure;
use crate::decomposition::tuning::Limits;

/// Reduces the matrices. If vectors are wanted, it leaves the unitary factors in their place.
#[inline(always)]
pub(super) fn reduce<T: Float, W: Warp, const COMPLEX: bool>(
    workspace: &Workspace<T, W, COMPLEX>,
    limits: &Limits,
) {
    let Workspace { warp, shape, left, right, taus, off_diagonal, .. } = workspace;
    let (n, negligible) = (shape.columns, T::nearest(limits.negligible_square));
    off_diagonal.put(0, Lanes::zero(*warp));
    off_diagonal.put(n, Lanes::zero(*warp));
    match shape.structure {
        Structure::Hermitian => tridiagonalize(workspace, negligible),
        _ => bidiagonalize(workspace, negligible),
    }
    if shape.goal.needs_vectors() {
        accumulate(left, taus[0], usize::from(shape.structure == Structure::Hermitian)..n);
        if shape.structure == Structure::General {
            accumulate(right, taus[1], 1..n);
        }
    }
}

/// `A = Hᴴ A H` for each reflector in turn. It keeps both triangles, so that it needs only whole columns.
#[inline(always)]
fn tridiagonalize<T: Float, W: Warp, const COMPLEX: bool>(
    workspace: &Workspace<T, W, COMPLEX>,
    negligible: T,
) {
    let Workspace { warp, left: a, product, taus, diagonal, off_diagonal, .. } = *workspace;
    let n = a.rows;
    for first in 1..=n {
        let v = a.column(first - 1);
        diagonal.put(first - 1, v.get(first - 1).re);
        if first == n {
            break;
        }
        let (tau, beta) = make_reflector(v, first..n, negligible);
        taus[0].set(first - 1, tau);
        off_diagonal.put(first, beta);
        // A reflector of one entry only changes its phase.
        if first + 1 == n {
            continue;
        }
        // w = -(p - tau (pᴴ v) v / 2), where p = tau A v
        multiply(&a, first, first..n, v, product);
        let (w, tail) = (product.tail(first), v.tail(first));
        w.assign_multiple(-tau, w);
        let half = Lanes::splat(warp, T::nearest(-0.5));
        w.add_multiple((tau * w.dot(tail)).scaled(half), tail);
        // A += v wᴴ + w vᴴ
        for j in first..n {
            let factors = [product.get(j).conjugate(), v.get(j).conjugate()];
            a.column(j).tail(first).add_multiples(factors, [tail, w]);
        }
    }
}

/// Golub and Kahan's reduction, which clears a column from the left and then a row from the right.
#[inline(always)]
fn bidiagonalize<T: Float, W: Warp, const COMPLEX: bool>(
    workspace: &Workspace<T, W, COMPLEX>,
    negligible: T,
) {
    let Workspace { shape, left: a, right, product, taus, diagonal, off_diagonal, .. } = *workspace;
    let n = shape.columns;
    for k in 0..n {
        let (tau, beta) = make_reflector(a.column(k), k..shape.rows, negligible);
        taus[0].set(k, tau);
        diagonal.put(k, beta);
        reflect(&a, k, k + 1..n, tau.conjugate(), a.column(k));
        if k + 1 == n {
            break;
        }
        let v = right.column(k.min(right.columns - 1));
        v.clear();
        for j in k + 1..n {
            v.set(j, a.column(j).get(k).conjugate());
        }
        let (tau, beta) = make_reflector(v, k + 1..n, negligible);
        taus[1].set(k, tau);
        off_diagonal.put(k + 1, beta);
        // A -= tau (A v) vᴴ
        multiply(&a, k + 1, k + 1..n, v, product);
        for j in k + 1..n {
            let factor = -(tau * v.get(j).conjugate());
            a.column(j).tail(k + 1).add_multiple(factor, product.tail(k + 1));
        }
    }
}

/// Replaces the reflectors in the first columns of `q` by their product. They start at these `rows`.
#[inline(always)]
fn accumulate<T: Float, W: Warp, const COMPLEX: bool>(
    q: &Matrix<T, W, COMPLEX>,
    taus: Vector<T, W, COMPLEX>,
    rows: Range<usize>,
) {
    let one = Split::real(Lanes::splat(taus.warp, T::ONE));
    q.set_identity(rows.end..q.columns);
    for first in rows.clone().rev() {
        let (v, tau) = (q.column(first - rows.start), taus.get(first - rows.start));
        reflect(q, first, first + 1..q.columns, tau, v);
        q.column(first).assign_multiple(-tau, v);
        q.column(first).set(first, one - tau);
    }
    q.set_identity(0..rows.start.min(q.columns));
}

/// Replaces `x` by the `v` of a reflector whose adjoint takes these `rows` of `x` to a real multiple of
/// their first unit vector. Returns `tau` and that multiple.
#[inline(always)]
fn make_reflector<T: Float, W: Warp, const COMPLEX: bool>(
    x: Vector<T, W, COMPLEX>,
    rows: Range<usize>,
    negligible: T,
) -> (Split<T, W, COMPLEX>, Lanes<T, W>) {
    let (zero, one) = (Lanes::zero(x.warp), Lanes::splat(x.warp, T::ONE));
    let (alpha, tail) = (x.get(rows.start), x.tail(rows.start + 1));
    x.clear_rows(0..rows.start + 1);
    let (mut tau, mut beta) = (Split::real(zero), alpha.re);
    if COMPLEX || rows.len() > 1 {
        let below = tail.dot(tail).re;
        let rest = if COMPLEX { alpha.im.mul_add(alpha.im, below) } else { below };
        let norm = alpha.re.mul_add(alpha.re, rest).sqrt();
        let is_identity = rest.below(Lanes::splat(x.warp, negligible));
        // The sign of beta avoids cancellation in this difference.
        let signed = alpha.re.below(zero).select(norm, -norm);
        let difference = alpha - Split::real(signed);
        tail.assign_multiple(
            Split::select(is_identity, tau, difference.unscaled_reciprocal()),
            tail,
        );
        tau = Split::select(is_identity, tau, difference.scaled(-one / signed));
        beta = is_identity.select(beta, signed);
    }
    x.set(rows.start, Split::real(one));
    (tau, beta)
}

/// `A -= tau v (vᴴ A)` in these `columns`. `v` is zero above row `first`.
#[inline(always)]
fn reflect<T: Float, W: Warp, const COMPLEX: bool>(
    a: &Matrix<T, W, COMPLEX>,
    first: usize,
    columns: Range<usize>,
    tau: Split<T, W, COMPLEX>,
    v: Vector<T, W, COMPLEX>,
) {
    for j in columns {
        let (column, v) = (a.column(j).tail(first), v.tail(first));
        column.add_multiple(-tau * v.dot(column), v);
    }
}

/// `product = A v` from row `first` on. `v` is 1 in the first of these `columns`, and zero before it.
#[inline(always)]
fn multiply<T: Float, W: Warp, const COMPLEX: bool>(
    a: &Matrix<T, W, COMPLEX>,
    first: usize,
    columns: Range<usize>,
    v: Vector<T, W, COMPLEX>,
    product: Vector<T, W, COMPLEX>,
) {
    let (product, mut j) = (product.tail(first), columns.start + 1);
    product.assign_multiple(v.get(columns.start), a.column(columns.start).tail(first));
    while j + 1 < columns.end {
        let pair = [a.column(j).tail(first), a.column(j + 1).tail(first)];
        product.add_multiples([v.get(j), v.get(j + 1)], pair);
        j += 2;
    }
    if j < columns.end {
        product.add_multiple(v.get(j), a.column(j).tail(first));
    }
}
