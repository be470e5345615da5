//! Routines of vectors. The first size is their length.

use warpmath_blas as blas;
use warpmath_blas::device::Complex64;

use crate::harness::{
    BlasScalar, Number, Trial, assert_entrywise, assert_same_bits, assert_small, general, pick,
    unread_if_zero,
};
use crate::reference::{Matrix, ONE, sum};

pub fn axpy<T: BlasScalar>(trial: &mut Trial) {
    let ([n, ..], [alpha, _]) = (trial.sizes, trial.scalars::<T>());
    let x = trial.input(&[n], &unread_if_zero(alpha.widen()));
    let mut y = trial.updated(&[n], &general);
    blas::axpy(trial.dev, alpha, &x, &mut y).unwrap();
    for (i, got) in y.after().iter().enumerate() {
        assert_entrywise(T::EPS, got, &[(alpha.widen(), &[&x[i]]), (ONE, &[&y[i]])]);
    }
}

pub fn scal<T: BlasScalar>(trial: &mut Trial) {
    let ([n, ..], alpha) = (trial.sizes, T::narrow(Complex64::new(-1.7, 0.3)));
    let mut x = trial.updated(&[n], &general);
    blas::scal(trial.dev, alpha, &mut x).unwrap();
    for (i, got) in x.after().iter().enumerate() {
        assert_entrywise(T::EPS, got, &[(alpha.widen(), &[&x[i]])]);
    }
}

pub fn swap<T: BlasScalar>(trial: &mut Trial) {
    let [n, ..] = trial.sizes;
    let [mut x, mut y] = [(); 2].map(|()| trial.updated::<T>(&[n], &general));
    blas::swap(trial.dev, &mut x, &mut y).unwrap();
    for (i, (new_x, new_y)) in x.after().iter().zip(&y.after()).enumerate() {
        assert_same_bits("x", new_x, &y[i]);
        assert_same_bits("y", new_y, &x[i]);
    }
}

pub fn rot<T: BlasScalar>(trial: &mut Trial) {
    let [n, ..] = trial.sizes;
    let (c, s) = (<T::Real as Number>::real(0.6), T::narrow(Complex64::new(0.64, -0.48)));
    let [mut x, mut y] = [(); 2].map(|()| trial.updated(&[n], &general));
    blas::rot(trial.dev, &mut x, &mut y, c, s).unwrap();
    let (c, s) = (c.widen(), s.widen());
    for (i, (new_x, new_y)) in x.after().iter().zip(&y.after()).enumerate() {
        assert_entrywise(T::EPS, new_x, &[(c, &[&x[i]]), (s, &[&y[i]])]);
        assert_entrywise(T::EPS, new_y, &[(c, &[&y[i]]), (-s.conj(), &[&x[i]])]);
    }
}

/// The results of an `_into` form and, without a batch, that of the form that returns a value.
fn both_forms<T: Number>(
    trial: &Trial,
    out: Vec<Matrix>,
    returned: impl Fn() -> blas::device::Result<T>,
) -> Vec<(usize, Matrix)> {
    let value = (!trial.is_batched()).then(|| returned().unwrap().widen());
    let value = value.map(|value| (0, Matrix::from_fn([1, 1], |_, _| value)));
    out.into_iter().enumerate().chain(value).collect()
}

pub fn dot<T: BlasScalar>(trial: &mut Trial) {
    let [n, ..] = trial.sizes;
    let ([x, y], mut out) = ([(); 2].map(|()| trial.input::<T>(&[n], &general)), trial.output(&[]));
    blas::dot_into(trial.dev, &x, &y, &mut out).unwrap();
    for (i, got) in both_forms(trial, out.after(), || blas::dot(trial.dev, &x, &y)) {
        assert_entrywise(T::EPS, &got, &[(ONE, &[&x[i].transpose(), &y[i]])]);
    }
}

pub fn dotc<T: BlasScalar>(trial: &mut Trial) {
    let [n, ..] = trial.sizes;
    let ([x, y], mut out) = ([(); 2].map(|()| trial.input::<T>(&[n], &general)), trial.output(&[]));
    blas::dotc_into(trial.dev, &x, &y, &mut out).unwrap();
    for (i, got) in both_forms(trial, out.after(), || blas::dotc(trial.dev, &x, &y)) {
        assert_entrywise(T::EPS, &got, &[(ONE, &[&x[i].adjoint(), &y[i]])]);
    }
}

pub fn nrm2<T: BlasScalar>(trial: &mut Trial) {
    let [n, ..] = trial.sizes;
    let (x, mut out) = (trial.input::<T>(&[n], &general), trial.output(&[]));
    blas::nrm2_into(trial.dev, &x, &mut out).unwrap();
    for (i, got) in both_forms(trial, out.after(), || blas::nrm2(trial.dev, &x)) {
        let norm = x[i].norm();
        assert_small("the norm", (got.scalar() - norm).norm(), T::EPS, norm);
    }
}

pub fn asum<T: BlasScalar>(trial: &mut Trial) {
    let [n, ..] = trial.sizes;
    let (x, mut out) = (trial.input::<T>(&[n], &general), trial.output(&[]));
    blas::asum_into(trial.dev, &x, &mut out).unwrap();
    for (i, got) in both_forms(trial, out.after(), || blas::asum(trial.dev, &x)) {
        let total = sum(&x[i].entries, Complex64::l1_norm);
        assert_small("the sum", (got.scalar() - total).norm(), T::EPS, total);
    }
}

/// The entries are whole numbers, so that `|re| + |im|` is exact and has ties.
pub fn iamax<T: BlasScalar>(trial: &mut Trial) {
    let n = trial.sizes[0].max(1);
    let range = pick(&mut trial.random, &[3.0, n as f64]);
    let whole = |_, _, z: Complex64| Complex64::new((z.re * range).round(), (z.im * range).round());
    let x = trial.input::<T>(&[n], &|random, shape| general(random, shape).map(whole));
    let mut out = trial.output(&[]);
    blas::iamax_into(trial.dev, &x, &mut out).unwrap();
    for (i, got) in
        both_forms(trial, out.after(), || blas::iamax(trial.dev, &x).map(|index| index as u64))
    {
        let size = |index: usize| x[i].entries[index].l1_norm();
        let first_largest =
            (0..n).fold(0, |best, index| if size(index) > size(best) { index } else { best });
        assert_eq!(got.indices(), [first_largest], "vector {i}");
    }
}
