//! LU. Routines that take factors are given random ones, so each is judged alone.

use std::f64::consts::SQRT_2;

use warpmath_blas as blas;
use warpmath_blas::device::Complex64;

use crate::harness::{
    Argument, BlasScalar, Form, Trial, assert_entrywise, assert_normwise, assert_small, general,
    passed, swaps, well_conditioned,
};
use crate::reference::{Matrix, ONE};

/// The sizes are the rows and the columns.
pub fn getrf<T: BlasScalar>(trial: &mut Trial) {
    let [m, n, _] = trial.sizes;
    let mut a = trial.updated::<T>(&[m, n], &general);
    let (mut pivots, mut status) = (trial.output(&[m.min(n)]), trial.output(&[]));
    blas::getrf(trial.dev, &mut a, &mut pivots, &mut status).unwrap();
    assert_all_succeed(&status);
    // Choosing by |re| + |im| can miss the largest modulus by a factor of the root of 2.
    let bound = if T::IS_COMPLEX { SQRT_2 } else { 1.0 } * (1.0 + 4.0 * T::EPS);
    for (i, (lu, pivots)) in a.after().iter().zip(pivots.after()).enumerate() {
        let ([l, u], pivots) = (lu.lower_and_upper(), pivots.indices());
        assert!(
            pivots.iter().enumerate().all(|(row, pivot)| (row..m).contains(pivot)),
            "the pivots are {pivots:?}"
        );
        assert!(l.entries.iter().all(|z| z.norm_sqr() <= bound * bound), "L is not bounded");
        assert_entrywise(T::EPS, &a[i].swapped(&pivots), &[(ONE, &[&l, &u])]);
    }
}

pub(super) fn assert_all_succeed(status: &Argument<u32>) {
    for (i, status) in status.after().iter().enumerate() {
        assert_eq!(status.indices(), [0], "the status of matrix {i}");
    }
}

/// The sizes are the order and the number of right-hand sides.
pub fn getrs<T: BlasScalar>(trial: &mut Trial) {
    let ([n, nrhs, _], form) = (trial.sizes, trial.options.a);
    let (lu, pivots) = (trial.factors::<T>([n, n], &well_conditioned), trial.input(&[n], &swaps));
    let mut b = trial.updated(&[n, nrhs], &general);
    passed!(form, lu => blas::getrs(trial.dev, lu, &pivots, &mut b)).unwrap();
    for (i, x) in b.after().iter().enumerate() {
        let ([l, u], pivots) = (lu[i].lower_and_upper(), pivots[i].indices());
        if form == Form::Adjoint {
            assert_entrywise(
                T::EPS,
                &b[i],
                &[(ONE, &[&u.adjoint(), &l.adjoint(), &x.swapped(&pivots)])],
            );
        } else {
            assert_entrywise(T::EPS, &b[i].swapped(&pivots), &[(ONE, &[&l, &u, x])]);
        }
    }
}

pub fn gesv<T: BlasScalar>(trial: &mut Trial) {
    let [n, nrhs, _] = trial.sizes;
    let (mut a, mut b) =
        (trial.updated::<T>(&[n, n], &general), trial.updated(&[n, nrhs], &general));
    let (mut pivots, mut status) = (trial.output(&[n]), trial.output(&[]));
    blas::gesv(trial.dev, &mut a, &mut pivots, &mut b, &mut status).unwrap();
    assert_all_succeed(&status);
    for (i, ((lu, pivots), x)) in a.after().iter().zip(pivots.after()).zip(b.after()).enumerate() {
        let ([l, u], pivots) = (lu.lower_and_upper(), pivots.indices());
        assert_entrywise(T::EPS, &a[i].swapped(&pivots), &[(ONE, &[&l, &u])]);
        assert_entrywise(T::EPS, &b[i].swapped(&pivots), &[(ONE, &[&l, &u, &x])]);
    }
}

pub fn getri<T: BlasScalar>(trial: &mut Trial) {
    let [n, ..] = trial.sizes;
    let (lu, pivots) = (trial.input::<T>(&[n, n], &well_conditioned), trial.input(&[n], &swaps));
    let mut inverse = trial.output(&[n, n]);
    blas::getri(trial.dev, &lu, &pivots, &mut inverse).unwrap();
    for (i, inverse) in inverse.after().iter().enumerate() {
        let ([l, u], permutation) =
            (lu[i].lower_and_upper(), Matrix::identity([n, n]).swapped(&pivots[i].indices()));
        assert_normwise(T::EPS, &permutation, &[(ONE, &[&l, &u, inverse])]);
    }
}

/// Both `lu_det` and `lu_slogdet`.
pub fn lu_det<T: BlasScalar>(trial: &mut Trial) {
    let [n, ..] = trial.sizes;
    let (lu, pivots) = (trial.input::<T>(&[n, n], &well_conditioned), trial.input(&[n], &swaps));
    let (mut det, mut sign, mut log) = (trial.output(&[]), trial.output(&[]), trial.output(&[]));
    blas::lu_det(trial.dev, &lu, &pivots, &mut det).unwrap();
    blas::lu_slogdet(trial.dev, &lu, &pivots, &mut sign, &mut log).unwrap();
    let results = [det.after(), sign.after(), log.after()];
    for i in 0..trial.count() {
        let expected = lu[i].determinant(&pivots[i].indices());
        assert_determinant(T::EPS, n, results.each_ref().map(|all| all[i].scalar()), expected);
    }
}

pub(super) fn assert_determinant(
    eps: f64,
    n: usize,
    [det, sign, log]: [Complex64; 3],
    expected: Complex64,
) {
    let (size, roundings) = (expected.norm(), n as f64);
    assert_small("the determinant", (det - expected).norm(), eps, roundings * size);
    assert_small("the sign", (sign - expected / size).norm(), eps, roundings);
    assert_small("the logarithm", (log - size.ln()).norm(), eps, roundings);
}
