//! QR. The sizes are the rows, the columns and the number of right-hand sides.

use warpmath_blas::device::Complex64;
use warpmath_blas::{self as blas, Diagonal, Triangle};
use warpmath_test_support::RngExt;

use super::level3::assert_real_diagonal;
use super::lu::assert_all_succeed;
use crate::harness::{
    Argument, BlasScalar, Form, Trial, assert_normwise, assert_small, general, passed,
};
use crate::reference::{Matrix, NAN, ONE, ZERO};

/// LAPACK allows a factor of `rows`, which would let anything pass in a tall matrix of `f32`.
fn eps_for<T: BlasScalar>(rows: usize) -> f64 {
    T::EPS * (rows as f64).sqrt()
}

fn upper(qr: &Matrix) -> Matrix {
    qr.triangular(Triangle::Upper, Diagonal::Stored)
}

/// Holds each column of `got` to that of `Q b` or `Q^H b`.
fn assert_reflected(eps: f64, got: &Matrix, [qr, tau]: [&Matrix; 2], is_adjoint: bool, b: &Matrix) {
    let error = got.plus(-ONE, &qr.reflect(tau, is_adjoint, b));
    for j in 0..b.columns {
        assert_small(
            "a column of the product with Q",
            error.column(j).norm(),
            eps,
            b.column(j).norm(),
        );
    }
}

pub fn geqrf<T: BlasScalar>(trial: &mut Trial) {
    scaled_geqrf::<T>(trial, 1.0, &|_, _, z| z);
}

/// Factorises entries whose squares overflow, and entries whose squares vanish.
pub fn badly_scaled_geqrf<T: BlasScalar>(trial: &mut Trial) {
    let scale = if T::EPS == f64::EPSILON { 1e200 } else { 1e25 };
    scaled_geqrf::<T>(trial, scale, &|_, _, z| z);
    scaled_geqrf::<T>(trial, 1.0 / scale, &|_, _, z| z);
}

/// Factorises columns whose dot products are zero, and columns whose dot products underflow.
pub fn nearly_orthogonal_geqrf<T: BlasScalar>(trial: &mut Trial) {
    let (n, tiny) = (trial.sizes[1], if T::EPS == f64::EPSILON { 1e-130 } else { 1e-28 });
    scaled_geqrf::<T>(trial, 1.0, &|i, j, z| if i % n == j { z } else { ZERO });
    scaled_geqrf::<T>(trial, 1.0, &|_, j, z| if j % 3 == 1 { ZERO } else { z });
    scaled_geqrf::<T>(trial, 1.0, &|_, j, z| z * [1e-14, tiny, 1.0][j % 3]);
}

/// `entry` makes each entry of its row, its column and a random number.
fn scaled_geqrf<T: BlasScalar>(
    trial: &mut Trial,
    scale: f64,
    entry: &dyn Fn(usize, usize, Complex64) -> Complex64,
) {
    let ([m, n, _], eps) = (trial.sizes, eps_for::<T>(trial.sizes[0]));
    let mut a = trial.updated::<T>(&[m, n], &|random, shape| {
        general(random, shape).map(entry).scaled(scale.into())
    });
    let mut tau = trial.output(&[m.min(n)]);
    blas::geqrf(trial.dev, &mut a, &mut tau).unwrap();
    for (i, (qr, tau)) in a.after().iter().zip(&tau.after()).enumerate() {
        assert_real_diagonal(qr);
        for (step, tau) in tau.entries.iter().enumerate() {
            let defect = 2.0 * tau.re - tau.norm_sqr() * qr.reflector(step).norm().powi(2);
            assert_small("a reflector's distance from unitary", defect.abs(), eps, 2.0);
        }
        let [a, r] = [&a[i], &upper(qr)].map(|matrix| matrix.scaled(scale.recip().into()));
        assert_reflected(eps, &a, [qr, tau], false, &r);
    }
}

/// Random unitary reflectors, with NaN in the place of R.
fn reflectors<T: BlasScalar>(trial: &mut Trial) -> [Argument<T>; 2] {
    let [m, n, _] = trial.sizes;
    let qr = trial.factors::<T>([m, n], &|random, shape| {
        general(random, shape).map(|i, j, z| if i > j { z / (m as f64).sqrt() } else { NAN })
    });
    let tau = Vec::from_iter((0..trial.count()).map(|i| {
        Matrix::from_fn([m.min(n), 1], |step, _| {
            let angle = if T::IS_COMPLEX { trial.random.random_range(-1.5..1.5) } else { 0.0 };
            let tau = (ONE + Complex64::cis(angle)) / qr[i].reflector(step).norm().powi(2);
            // A column that is reduced already has a tau of zero.
            if trial.random.random_bool(0.05) { ZERO } else { tau }
        })
    }));
    [qr, trial.given(&[m.min(n)], &tau)]
}

pub fn ormqr<T: BlasScalar>(trial: &mut Trial) {
    let ([m, _, nrhs], form, side) = (trial.sizes, trial.options.a, trial.options.side);
    let is_right = side == blas::Side::Right;
    let shape = if is_right { [nrhs, m] } else { [m, nrhs] };
    let ([qr, tau], mut b) = (reflectors::<T>(trial), trial.updated(&shape, &general));
    passed!(form, qr => blas::ormqr(trial.dev, side, qr, &tau, &mut b)).unwrap();
    // `b Q` is the adjoint of `Qᴴ bᴴ`.
    let on_the_left = |b: &Matrix| if is_right { b.adjoint() } else { b.clone() };
    let is_adjoint = (form == Form::Adjoint) != is_right;
    for (i, got) in b.after().iter().enumerate() {
        let [got, b] = [got, &b[i]].map(on_the_left);
        assert_reflected(eps_for::<T>(m), &got, [&qr[i], &tau[i]], is_adjoint, &b);
    }
}

pub fn orgqr<T: BlasScalar>(trial: &mut Trial) {
    let [m, _, columns] = trial.sizes;
    let shape = [m, columns.min(m)];
    let ([qr, tau], mut q) = (reflectors::<T>(trial), trial.output(&shape));
    blas::orgqr(trial.dev, &qr, &tau, &mut q).unwrap();
    for (i, got) in q.after().iter().enumerate() {
        assert_reflected(eps_for::<T>(m), got, [&qr[i], &tau[i]], false, &Matrix::identity(shape));
    }
}

pub fn gels<T: BlasScalar>(trial: &mut Trial) {
    let [m, n, nrhs] = trial.sizes;
    let (n, eps) = (n.min(m), eps_for::<T>(m));
    let [mut a, mut b] = [n, nrhs].map(|columns| trial.updated::<T>(&[m, columns], &general));
    let mut status = trial.output(&[]);
    blas::gels(trial.dev, &mut a, &mut b, &mut status).unwrap();
    assert_all_succeed(&status);
    for (i, (qr, got)) in a.after().iter().zip(&b.after()).enumerate() {
        let (a, b, r, x) = (&a[i], &b[i], upper(&qr.corner([n, n])), got.corner([n, nrhs]));
        assert_least_squares(T::EPS, a, &x, b);
        let zeros = Matrix::from_fn([n, n], |_, _| ZERO);
        assert_normwise(eps, &zeros, &[(ONE, &[&a.adjoint(), a]), (-ONE, &[&r.adjoint(), &r])]);

        let (residual, rest) =
            (b.plus(-ONE, &a.times(&x)), got.map(|row, _, z| if row < n { ZERO } else { z }));
        for j in 0..nrhs {
            let [residual, rest, x, b] = [&residual, &rest, &x, b].map(|all| all.column(j).norm());
            assert_small("a residual's norm", (rest - residual).abs(), eps, a.norm() * x + b);
        }
    }
}

/// The residual is orthogonal to the columns of `a`.
pub(super) fn assert_least_squares(eps: f64, a: &Matrix, x: &Matrix, b: &Matrix) {
    let adjoint = a.adjoint();
    assert_normwise(eps, &x.scaled(ZERO), &[(ONE, &[&adjoint, a, x]), (-ONE, &[&adjoint, b])]);
}
