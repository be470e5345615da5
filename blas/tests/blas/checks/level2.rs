//! Routines of a matrix and vectors. The sizes are the rows and the columns of the matrix.

use warpmath_blas as blas;

use crate::harness::{
    Argument, BlasScalar, Options, Trial, assert_entrywise, general, passed, unread_if_zero, unset,
    well_conditioned,
};
use crate::reference::{NAN, ONE, Symmetry};

pub fn gemv<T: BlasScalar>(trial: &mut Trial) {
    let ([m, n, _], [alpha, beta], form) = (trial.sizes, trial.scalars::<T>(), trial.options.a);
    let a = trial.operand::<T>(form, [m, n], &unread_if_zero(alpha.widen()));
    let x = trial.input(&[n], &unread_if_zero(alpha.widen()));
    let mut y = trial.updated(&[m], &unread_if_zero(beta.widen()));
    passed!(form, a => blas::gemv(trial.dev, alpha, a, &x, beta, &mut y)).unwrap();
    for (i, got) in y.after().iter().enumerate() {
        assert_entrywise(
            T::EPS,
            got,
            &[(alpha.widen(), &[&a[i], &x[i]]), (beta.widen(), &[&y[i]])],
        );
    }
}

pub fn ger<T: BlasScalar>(trial: &mut Trial) {
    rank_one_update::<T>(trial, Symmetry::Symmetric);
}

pub fn gerc<T: BlasScalar>(trial: &mut Trial) {
    rank_one_update::<T>(trial, Symmetry::Hermitian);
}

fn rank_one_update<T: BlasScalar>(trial: &mut Trial, symmetry: Symmetry) {
    let ([m, n, _], [alpha, _]) = (trial.sizes, trial.scalars::<T>());
    let [x, y] = [m, n].map(|len| trial.input(&[len], &unread_if_zero(alpha.widen())));
    let mut a = trial.updated(&[m, n], &general);
    let routine = if symmetry == Symmetry::Hermitian { blas::gerc } else { blas::ger };
    routine(trial.dev, alpha, &x, &y, &mut a).unwrap();
    for (i, got) in a.after().iter().enumerate() {
        assert_entrywise(
            T::EPS,
            got,
            &[(alpha.widen(), &[&x[i], &symmetry.mirror(&y[i])]), (ONE, &[&a[i]])],
        );
    }
}

pub fn symv<T: BlasScalar>(trial: &mut Trial) {
    mirrored_product::<T>(trial, Symmetry::Symmetric);
}

pub fn hemv<T: BlasScalar>(trial: &mut Trial) {
    mirrored_product::<T>(trial, Symmetry::Hermitian);
}

fn mirrored_product<T: BlasScalar>(trial: &mut Trial, symmetry: Symmetry) {
    let ([n, ..], [alpha, beta]) = (trial.sizes, trial.scalars::<T>());
    let Options { a: form, triangle, .. } = trial.options;
    let a = mirrored_operand(trial, symmetry, n, alpha);
    let x = trial.input(&[n], &unread_if_zero(alpha.widen()));
    let mut y = trial.updated(&[n], &unread_if_zero(beta.widen()));
    passed!(form, a => {
        let routine = if symmetry == Symmetry::Hermitian { blas::hemv } else { blas::symv };
        routine(trial.dev, triangle, alpha, a, &x, beta, &mut y).unwrap();
    });
    for (i, got) in y.after().iter().enumerate() {
        let a = symmetry.whole(triangle, &a[i]);
        assert_entrywise(T::EPS, got, &[(alpha.widen(), &[&a, &x[i]]), (beta.widen(), &[&y[i]])]);
    }
}

pub fn trmv<T: BlasScalar>(trial: &mut Trial) {
    let ([n, ..], Options { a: form, triangle, diagonal, .. }) = (trial.sizes, trial.options);
    let (a, mut x) = (triangular_operand(trial, n, T::real(1.0)), trial.updated(&[n], &general));
    passed!(form, a => blas::trmv(trial.dev, triangle, diagonal, a, &mut x)).unwrap();
    for (i, got) in x.after().iter().enumerate() {
        assert_entrywise(T::EPS, got, &[(ONE, &[&a[i].triangular(triangle, diagonal), &x[i]])]);
    }
}

pub fn trsv<T: BlasScalar>(trial: &mut Trial) {
    let ([n, ..], Options { a: form, triangle, diagonal, .. }) = (trial.sizes, trial.options);
    let (a, mut x) = (triangular_operand(trial, n, T::real(1.0)), trial.updated(&[n], &general));
    passed!(form, a => blas::trsv(trial.dev, triangle, diagonal, a, &mut x)).unwrap();
    for (i, got) in x.after().iter().enumerate() {
        assert_entrywise(T::EPS, &x[i], &[(ONE, &[&a[i].triangular(triangle, diagonal), got])]);
    }
}

/// A symmetric or Hermitian `a`, with NaN in all that must not be read.
pub(super) fn mirrored_operand<T: BlasScalar>(
    trial: &mut Trial,
    symmetry: Symmetry,
    n: usize,
    alpha: T,
) -> Argument<T> {
    let (Options { a: form, triangle, .. }, draw) = (trial.options, unread_if_zero(alpha.widen()));
    trial.operand(form, [n, n], &|random, shape| symmetry.half(triangle, NAN, &draw(random, shape)))
}

/// A triangular `a`, with NaN in all that must not be read.
pub(super) fn triangular_operand<T: BlasScalar>(
    trial: &mut Trial,
    n: usize,
    alpha: T,
) -> Argument<T> {
    let Options { a: form, triangle, diagonal, .. } = trial.options;
    let draw = if alpha.is_zero() { unset } else { well_conditioned };
    trial.operand(form, [n, n], &|random, shape| {
        draw(random, shape).masked(triangle, diagonal, [NAN; 2])
    })
}
