//! Bad matrices in a batch: each is reported, and none touches its neighbours.

use warpmath_blas::device::ndarray::{Array3, Array4, array, s};
use warpmath_blas::device::{Complex64, Device, ErrorKind, Result};
use warpmath_blas::{gels, geqrf, getrf, inv, lstsq_with_rank, potrf, solve};
use warpmath_test_support::{assert_error, devices, hardware};

use crate::harness::{
    BlasScalar, Routine, Trial, assert_entrywise, assert_only_written_in, assert_same_bits,
    every_type, general, positive, sample,
};
use crate::reference::Symmetry::Hermitian;
use crate::reference::{Matrix, ONE, ZERO};

/// Batches of five, at orders from one in registers to a blocked one.
fn check_at_each_order(types: [Routine; 4], on_gpu: usize) {
    let mut cases = vec![];
    for (turn, routine) in types.into_iter().enumerate() {
        let orders = [3, 8, 17, 40, 100].map(|n| routine.case(&[5], [n; 3]));
        cases.extend(orders.map(|case| if turn % 2 == 0 { case } else { case.upper() }));
    }
    sample(cases, on_gpu);
}

/// For each of five matrices of order `n`, the steps at which it is to fail.
fn failing_steps(n: usize) -> [Vec<usize>; 5] {
    [vec![0, n - 1], vec![], vec![n * 2 / 3, n - 1], vec![n - 1], vec![]]
}

fn assert_status(got: &[Matrix], n: usize) {
    let expected = failing_steps(n).map(|steps| steps.first().map_or(0, |step| step + 1));
    assert_eq!(Vec::from_iter(got.iter().flat_map(Matrix::indices)), expected, "the status");
}

fn zero_columns<T: BlasScalar>(trial: &mut Trial) {
    let [n, ..] = trial.sizes;
    let matrices = failing_steps(n).map(|steps| {
        general(&mut trial.random, [n, n]).map(|_, j, z| if steps.contains(&j) { ZERO } else { z })
    });
    let mut a = trial.given::<T>(&[n, n], &matrices);
    let (mut pivots, mut status) = (trial.output(&[n]), trial.output(&[]));
    getrf(trial.dev, &mut a, &mut pivots, &mut status).unwrap();
    assert_status(&status.after(), n);
    for (i, (lu, pivots)) in a.after().iter().zip(pivots.after()).enumerate() {
        assert_entrywise(
            T::EPS,
            &a[i].swapped(&pivots.indices()),
            &[(ONE, &lu.lower_and_upper().each_ref())],
        );
    }

    let (mut a, mut b) = (trial.given::<T>(&[n, n], &matrices), trial.updated(&[n, 1], &general));
    let mut status = trial.output(&[]);
    gels(trial.dev, &mut a, &mut b, &mut status).unwrap();
    assert_status(&status.after(), n);
}

#[test]
fn getrf_and_gels_report_the_first_zero_pivot_and_go_on() {
    check_at_each_order(every_type!(zero_columns), 4);
}

fn bad_minors<T: BlasScalar>(trial: &mut Trial) {
    let ([n, ..], triangle, filler) = (trial.sizes, trial.options.triangle, trial.filler);
    for bad in [-1.0, 0.0, f64::NAN] {
        let matrices = failing_steps(n).map(|steps| {
            let matrix = positive(&mut trial.random, [n, n])
                .map(|i, j, z| if i == j && steps.contains(&i) { bad.into() } else { z });
            Hermitian.half(triangle, filler, &matrix)
        });
        let (mut a, mut status) = (trial.given::<T>(&[n, n], &matrices), trial.output(&[]));
        potrf(trial.dev, triangle, &mut a, &mut status).unwrap();
        assert_status(&status.after(), n);
        a.after()
            .iter()
            .enumerate()
            .for_each(|(i, got)| assert_only_written_in(triangle, got, &a[i]));
    }
}

#[test]
fn potrf_reports_the_first_minor_that_is_not_positive() {
    check_at_each_order(every_type!(bad_minors), 5);
}

fn poisoned_neighbours<T: BlasScalar>(trial: &mut Trial) {
    let ([n, ..], triangle) = (trial.sizes, trial.options.triangle);
    let clean = [(); 5].map(|()| positive(&mut trial.random, [n, n]));
    let mut poisoned = clean.clone();
    poisoned[1] =
        clean[1].map(|i, j, z| if i == n / 2 || j == n / 2 { f64::NAN.into() } else { z });
    poisoned[3] =
        clean[3].map(|i, j, z| if i.min(j) == 0 { Complex64::from(f64::INFINITY) } else { z });
    let [expected, got] = [clean, poisoned].map(|matrices| {
        let [mut lu, mut cholesky, mut qr] = [(); 3].map(|()| trial.given::<T>(&[n, n], &matrices));
        let (mut pivots, mut tau) = (trial.output(&[n]), trial.output(&[n]));
        let [mut lu_status, mut cholesky_status] = [(); 2].map(|()| trial.output(&[]));
        getrf(trial.dev, &mut lu, &mut pivots, &mut lu_status).unwrap();
        potrf(trial.dev, triangle, &mut cholesky, &mut cholesky_status).unwrap();
        geqrf(trial.dev, &mut qr, &mut tau).unwrap();
        let pivots = pivots.after();
        assert!(
            pivots.iter().flat_map(Matrix::indices).all(|pivot| pivot < n),
            "a pivot is out of range"
        );
        [
            pivots,
            lu.after(),
            lu_status.after(),
            cholesky.after(),
            cholesky_status.after(),
            qr.after(),
            tau.after(),
        ]
    });
    let names = ["pivots", "LU", "LU's status", "Cholesky", "Cholesky's status", "QR", "tau"];
    for (name, (got, expected)) in names.iter().zip(got.iter().zip(&expected)) {
        [0, 2, 4].into_iter().for_each(|i| assert_same_bits(name, &got[i], &expected[i]));
    }
}

#[test]
fn nan_and_infinity_stay_in_their_own_matrices() {
    check_at_each_order(every_type!(poisoned_neighbours), 4);
}

#[test]
fn a_singular_matrix_leaves_the_identity_beside_it_alone() -> Result<()> {
    for dev in &devices() {
        let matrices = Array3::from_shape_fn([2, 3, 3], |(matrix, i, j)| {
            f64::from(i == j && (matrix, i) != (0, 2))
        });
        let (mut a, mut pivots, mut status) =
            (dev.upload(&matrices)?, dev.zeros([2, 3])?, dev.full(2, 9)?);
        getrf(dev, &mut a, &mut pivots, &mut status)?;
        assert_eq!(status.to_vec()?, [3, 0]);
        assert_eq!(pivots.to_vec()?, [0, 1, 2, 0, 1, 2]);
        assert_eq!(a.to_ndarray()?, matrices.into_dyn());
    }
    Ok(())
}

#[test]
fn one_call_names_the_first_singular_matrix() -> Result<()> {
    for dev in &hardware() {
        for n in [3, 100] {
            let mut a = Array4::from_shape_fn([2, 4, n, n], |(_, _, i, j)| f64::from(i == j));
            a.slice_mut(s![1, 2.., n - 1, ..]).fill(0.0);
            let (a, b) = (dev.upload(&a)?, dev.full(n, 1.0)?);
            assert_error(solve(dev, &a, &b), ErrorKind::Singular, &["solve: ", "matrix [1, 2]"]);
            assert_error(inv(dev, &a), ErrorKind::Singular, &["inv: ", "matrix [1, 2]"]);
            let (full, ranks) = (n as i64, lstsq_with_rank(dev, &a, &b)?.1.to_ndarray()?);
            assert_eq!(ranks, array![[full; 4], [full, full, full - 1, full - 1]].into_dyn());
            assert_eq!(solve(dev, &a, &b).unwrap_err().index(), Some(&[1, 2][..]));
        }
    }
    Ok(())
}
