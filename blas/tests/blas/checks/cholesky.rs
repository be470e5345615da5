//! Cholesky. The sizes are the order and the number of right-hand sides.

use warpmath_blas::{self as blas, Diagonal, Triangle};

use super::level3::assert_real_diagonal;
use super::lu::assert_all_succeed;
use crate::harness::{
    BlasScalar, Options, Trial, assert_entrywise, assert_only_written_in, general, passed, positive,
};
use crate::reference::Symmetry::Hermitian;
use crate::reference::{Matrix, NAN, ONE};

/// `L` and `L^H`, from either triangle.
fn factors(triangle: Triangle, stored: &Matrix) -> [Matrix; 2] {
    let factor = stored.triangular(triangle, Diagonal::Stored);
    let adjoint = factor.adjoint();
    if triangle == Triangle::Lower { [factor, adjoint] } else { [adjoint, factor] }
}

pub fn potrf<T: BlasScalar>(trial: &mut Trial) {
    let ([n, ..], triangle, filler) = (trial.sizes, trial.options.triangle, trial.filler);
    let mut a = trial.updated::<T>(&[n, n], &|random, shape| {
        Hermitian.half(triangle, filler, &positive(random, shape))
    });
    let mut status = trial.output(&[]);
    blas::potrf(trial.dev, triangle, &mut a, &mut status).unwrap();
    assert_all_succeed(&status);
    for (i, got) in a.after().iter().enumerate() {
        assert_only_written_in(triangle, got, &a[i]);
        assert_real_diagonal(got);
        assert!(got.diagonal().all(|z| z.re > 0.0), "the diagonal is not positive");
        assert_entrywise(
            T::EPS,
            &Hermitian.whole(triangle, &a[i]),
            &[(ONE, &factors(triangle, got).each_ref())],
        );
    }
}

pub fn potrs<T: BlasScalar>(trial: &mut Trial) {
    let ([n, nrhs, _], Options { a: form, triangle, .. }) = (trial.sizes, trial.options);
    let factor = trial.operand::<T>(form, [n, n], &|random, shape| {
        positive(random, shape).masked(triangle, Diagonal::Stored, [NAN; 2])
    });
    let mut b = trial.updated(&[n, nrhs], &general);
    passed!(form, factor => blas::potrs(trial.dev, triangle, factor, &mut b)).unwrap();
    for (i, x) in b.after().iter().enumerate() {
        let [lower, upper] = factors(triangle, &factor[i]);
        assert_entrywise(T::EPS, &b[i], &[(ONE, &[&lower, &upper, x])]);
    }
}
