//! The factorisations and their solves, on matrices that are ill conditioned or extremely scaled.
//! Their backward errors must not grow with either.

use warpmath_blas::device::{Array, Device};
use warpmath_blas::{Diagonal, Triangle, gesv, getrf, potrf, potrs};

use crate::harness::chosen::*;
use crate::harness::{BlasScalar, assert_entrywise};
use crate::reference::{Matrix, ONE, Symmetry};

/// The largest condition number at which rounding cannot yet make a matrix of order `n` singular.
fn high_condition<T: BlasScalar>(n: usize) -> f64 {
    1.0 / (T::EPS * 30.0 * n as f64)
}

fn positive_definite<T: BlasScalar>(bench: &mut Bench, condition: f64) -> Matrix {
    let root = bench.with_condition::<T>([bench.n; 2], condition.sqrt());
    rounded::<T>(&Symmetry::Hermitian.whole(Triangle::Lower, &root.times(&root.adjoint())))
}

#[track_caller]
fn assert_all_zero(status: &Array<u32>) {
    assert_eq!(status.to_vec().unwrap(), vec![0; status.shape()[0]], "the statuses");
}

/// The Cholesky factors as `potrf` leaves them, and their lower triangles.
fn cholesky<T: BlasScalar>(bench: &Bench, a: &[Matrix]) -> (Array<T>, Vec<Matrix>) {
    let (mut factors, mut status) = (bench.upload::<T>(a), bench.dev.full(a.len(), 9).unwrap());
    potrf(bench.dev, Triangle::Lower, &mut factors, &mut status).unwrap();
    assert_all_zero(&status);
    let lower = |stored: &Matrix| stored.triangular(Triangle::Lower, Diagonal::Stored);
    let lower = Vec::from_iter(download(&factors).iter().map(lower));
    (factors, lower)
}

/// The pivots of each matrix of order `n`.
fn split_pivots(pivots: &Array<u32>, n: usize) -> Vec<Vec<usize>> {
    let rows = |own: &[u32]| Vec::from_iter(own.iter().map(|&row| row as usize));
    Vec::from_iter(pivots.to_vec().unwrap().chunks(n).map(rows))
}

fn ill_conditioned_cholesky<T: BlasScalar>(bench: &mut Bench) {
    let n = bench.n;
    let a = bench.batch(|bench| positive_definite::<T>(bench, high_condition::<T>(n)));
    let b = bench.batch(|bench| bench.general::<T>([n, 2]));
    let ((factors, lower), mut x) = (cholesky::<T>(bench, &a), bench.upload::<T>(&b));
    potrs(bench.dev, Triangle::Lower, &factors, &mut x).unwrap();
    for (k, (l, x)) in lower.iter().zip(&download(&x)).enumerate() {
        assert_entrywise(T::EPS, &a[k], &[(ONE, &[l, &l.adjoint()])]);
        assert_entrywise(T::EPS, &b[k], &[(ONE, &[l, &l.adjoint(), x])]);
    }
}

#[test]
fn cholesky_is_backward_stable_at_a_high_condition_number() {
    at_each_order(in_every_type!(ill_conditioned_cholesky));
}

/// The factor of `D A D` is `D L`. The first and the last pivot are far outside the safe range.
fn scaled_cholesky<T: BlasScalar>(bench: &mut Bench) {
    let (n, extreme) = (bench.n, 2f64.powi(max_exponent::<T>() * 2 / 5));
    for first in [extreme, extreme.recip()] {
        let a = bench.batch(|bench| positive_definite::<T>(bench, 10.0));
        let mut scales = bench.scales::<T>(n, 0.4);
        (scales[0], scales[n - 1]) = (first, first.recip());
        let scaled = Vec::from_iter(a.iter().map(|a| with_scales(a, &scales, &scales)));
        for (a, l) in a.iter().zip(&cholesky::<T>(bench, &scaled).1) {
            let l = with_scales(l, &reciprocals(&scales), &[]);
            assert_entrywise(T::EPS, a, &[(ONE, &[&l, &l.adjoint()])]);
        }
    }
}

#[test]
fn cholesky_takes_huge_and_tiny_pivots() {
    at_each_order(in_every_type!(scaled_cholesky));
}

fn ill_conditioned_lu<T: BlasScalar>(bench: &mut Bench) {
    let (dev, n, count) = (bench.dev, bench.n, bench.count);
    let a = bench
        .batch(|bench| rounded::<T>(&bench.with_condition::<T>([n, n], high_condition::<T>(n))));
    let b = bench.batch(|bench| bench.general::<T>([n, 2]));
    let (mut lu, mut x) = (bench.upload::<T>(&a), bench.upload::<T>(&b));
    let (mut pivots, mut status) = (dev.zeros([count, n]).unwrap(), dev.full(count, 9).unwrap());
    gesv(dev, &mut lu, &mut pivots, &mut x, &mut status).unwrap();
    assert_all_zero(&status);
    let (lu, x) = (download(&lu), download(&x));
    for (k, pivots) in split_pivots(&pivots, n).iter().enumerate() {
        let [l, u] = lu[k].lower_and_upper();
        assert_entrywise(T::EPS, &a[k].swapped(pivots), &[(ONE, &[&l, &u])]);
        assert_entrywise(T::EPS, &b[k].swapped(pivots), &[(ONE, &[&l, &u, &x[k]])]);
    }
}

#[test]
fn lu_is_backward_stable_at_a_high_condition_number() {
    at_each_order(in_every_type!(ill_conditioned_lu));
}

/// The factors of `A D` are `L` and `U D`.
fn scaled_lu<T: BlasScalar>(bench: &mut Bench) {
    let (dev, n, count) = (bench.dev, bench.n, bench.count);
    let extreme = 2f64.powi(max_exponent::<T>() * 3 / 4);
    for first in [extreme, extreme.recip()] {
        let a = bench.batch(|bench| bench.general::<T>([n, n]));
        let mut scales = bench.scales::<T>(n, 0.75);
        (scales[0], scales[n - 1]) = (first, first.recip());
        let mut lu =
            bench.upload::<T>(&Vec::from_iter(a.iter().map(|a| with_scales(a, &[], &scales))));
        let (mut pivots, mut status) =
            (dev.zeros([count, n]).unwrap(), dev.full(count, 9).unwrap());
        getrf(dev, &mut lu, &mut pivots, &mut status).unwrap();
        assert_all_zero(&status);
        for ((a, lu), pivots) in a.iter().zip(download(&lu)).zip(split_pivots(&pivots, n)) {
            let [l, u] = lu.lower_and_upper();
            let u = with_scales(&u, &[], &reciprocals(&scales));
            assert_entrywise(T::EPS, &a.swapped(&pivots), &[(ONE, &[&l, &u])]);
        }
    }
}

#[test]
fn lu_takes_dense_matrices_with_huge_and_tiny_columns() {
    at_each_order(in_every_type!(scaled_lu));
}
