//! Eigenpairs, against closed forms and residuals that the host computes.

use std::f64::consts::PI;

use warpmath_runtime::{narrow, widen};
use warpmath_sparse_linalg::device::ErrorKind::{InvalidArgument, NotConverged, Shape};
use warpmath_sparse_linalg::device::ndarray::{Array2, s};
use warpmath_sparse_linalg::device::{AnyDevice, Complex64, Device, Result, Scalar};
use warpmath_sparse_linalg::sparse::{Csr, DeviceCsr, Matrix, Report};
use warpmath_sparse_linalg::{Amg, Lobpcg};
use warpmath_test_support::{assert_error, devices, hardware};

use crate::models::{converted, elasticity, in_every_type, norm, poisson, times};

fn diagonal(values: impl IntoIterator<Item = f64>) -> Csr<f64> {
    let entries = Vec::from_iter(values.into_iter().enumerate().map(|(i, value)| (i, i, value)));
    Csr::from_triplets([entries.len(); 2], entries).unwrap()
}

/// The eigenvalues of [`poisson`], in ascending order.
fn spectrum(shape: [usize; 3]) -> Vec<f64> {
    let mut sums = vec![0.0];
    for len in shape.into_iter().filter(|&len| len > 1) {
        let own = (1..=len).map(|k| 4.0 * (PI * k as f64 / (2 * len + 2) as f64).sin().powi(2));
        sums = own.flat_map(|value| sums.iter().map(move |sum| sum + value)).collect();
    }
    sums.sort_by(f64::total_cmp);
    sums
}

struct Pairs<T> {
    values: Vec<f64>,
    vectors: Array2<T>,
    outcome: Result<Report>,
}

fn solve<T: Scalar>(
    dev: &AnyDevice,
    problem: Lobpcg<T>,
    mut vectors: Array2<T>,
) -> Result<Pairs<T>> {
    let mut values = dev.zeros::<T::Real>(vectors.ncols())?;
    let outcome = problem.solve(dev, &mut values, &mut vectors);
    println!("{outcome:?}");
    Ok(Pairs {
        values: values.to_vec()?.into_iter().map(|value| widen(value).re).collect(),
        vectors,
        outcome,
    })
}

impl<T: Scalar> Pairs<T> {
    /// Checks the values, that the vectors are orthonormal in `b`, and their residuals. Errors are
    /// relative to the largest of the values.
    #[track_caller]
    fn check(&self, a: &Csr<T>, b: Option<&Csr<T>>, expected: &[f64]) {
        let [near, small] = if size_of::<T::Real>() == 4 { [2e-5, 5e-4] } else { [1e-12, 1.1e-8] };
        let size = expected.iter().fold(0.0, |most, value| value.abs().max(most));
        assert_eq!(self.values.len(), expected.len());
        for (pair, (value, expected)) in self.values.iter().zip(expected).enumerate() {
            assert!(
                (value - expected).abs() <= near * size,
                "value {pair} is {value}; expected {expected}"
            );
            let x = self.vectors.column(pair).to_vec();
            let b_x = b.map_or_else(|| x.iter().map(|&x| widen(x)).collect(), |b| times(b, &x));
            let residual = norm(times(a, &x).iter().zip(&b_x).map(|(a_x, b_x)| a_x - b_x * value));
            assert!(residual <= small * size * norm(b_x.clone()), "residual {pair} is {residual}");
            for (other, y) in self.vectors.columns().into_iter().enumerate() {
                let dot: Complex64 =
                    y.iter().zip(&b_x).map(|(&y, b_x)| widen(y).conj() * b_x).sum();
                assert!(
                    (dot - f64::from(other == pair)).norm() <= near,
                    "vectors {pair} and {other}: {dot}"
                );
            }
        }
    }

    #[track_caller]
    fn iterations(&self) -> usize {
        self.outcome.as_ref().unwrap().iterations
    }
}

fn both_ends<T: Scalar>(dev: &AnyDevice) -> Result<()> {
    // The cube's eigenvalues come in threes, and the fifth cuts through such a cluster.
    let (csr, mut values) = (converted::<T>(&poisson([12; 3])), spectrum([12; 3]));
    let (on_device, start) = (DeviceCsr::new(dev, &csr)?, || Array2::zeros([1728, 5]));
    let (a, amg) = (on_device.to_matrix()?, Amg::new(&on_device)?);
    let plain = solve(dev, Lobpcg::lowest(&a), start())?;
    let quick = solve(dev, Lobpcg::lowest(&a).preconditioner(&amg), start())?;
    [&plain, &quick].iter().for_each(|pairs| pairs.check(&csr, None, &values[..5]));
    assert!(2 * quick.iterations() < plain.iterations());
    solve(dev, Lobpcg::lowest(&a), quick.vectors.clone())?.check(&csr, None, &values[..5]);
    let four = quick.vectors.slice(s![.., ..4]).to_owned();
    let warm = solve(dev, Lobpcg::lowest(&a).preconditioner(&amg), four)?;
    warm.check(&csr, None, &values[..4]);
    assert!(warm.iterations() < quick.iterations());
    values.reverse();
    let highest = solve(dev, Lobpcg::highest(&a), start())?;
    highest.check(&csr, None, &values[..5]);
    // A start of wrong eigenvectors has no residual to lead away from them.
    solve(dev, Lobpcg::lowest(&a), highest.vectors)?.check(&csr, None, &spectrum([12; 3])[..5]);
    Ok(())
}

#[test]
fn both_ends_of_a_spectrum_are_found() {
    in_every_type!(both_ends);
}

fn hidden<T: Scalar>(dev: &AnyDevice) -> Result<()> {
    let csr = converted::<T>(&diagonal((1..=100).map(f64::from)));
    let a = Matrix::new(dev, &csr)?;
    // Each column is a sum of the unit vectors in these rows.
    let start = |rows: [&[usize]; 4]| {
        Array2::from_shape_fn([100, 4], |(i, j)| narrow(f64::from(rows[j].contains(&i)).into()))
    };
    let starts: [[&[usize]; 4]; _] = [
        [&[4], &[5], &[6], &[7]],
        [&[0], &[1], &[2], &[4]],
        [&[1], &[2], &[3], &[]],
        [&[1, 5], &[2, 6], &[3, 7], &[4, 8]],
        [&[98], &[97], &[96], &[95]],
    ];
    for rows in starts {
        solve(dev, Lobpcg::lowest(&a), start(rows))?.check(&csr, None, &[1.0, 2.0, 3.0, 4.0]);
        solve(dev, Lobpcg::highest(&a), start(rows))?.check(&csr, None, &[100.0, 99.0, 98.0, 97.0]);
    }
    let unchecked = solve(dev, Lobpcg::lowest(&a).max_iterations(1), start(starts[1]))?;
    assert_error(unchecked.outcome, NotConverged, &["check of the start"]);
    Ok(())
}

#[test]
fn a_start_of_other_eigenvectors_hides_nothing() {
    in_every_type!(hidden);
}

/// Linear elements on a string, with the consistent mass matrix.
fn string<T: Scalar>(dev: &AnyDevice) -> Result<()> {
    let stiffness = poisson([1, 1, 40]);
    let expected =
        Vec::from_iter(spectrum([1, 1, 40])[..4].iter().map(|value| value / (6.0 - value)));
    let large = 2f64.powi(if size_of::<T::Real>() == 4 { 40 } else { 400 });
    for [of_a, of_b] in [[1.0; 2], [large, large.recip()], [large.recip(), large]] {
        let made = |value_of: &dyn Fn(f64) -> f64| {
            Csr::from_triplets(
                [40; 2],
                stiffness.triplets().map(|(i, j, value)| (i, j, value_of(value))),
            )
            .map(|csr| converted::<T>(&csr))
        };
        let (a, b) = (made(&|value| value * of_a)?, made(&|value| value * value * of_b)?);
        let problem = (Matrix::new(dev, &a)?, Matrix::new(dev, &b)?);
        let pairs = solve(dev, Lobpcg::lowest(&problem.0).mass(&problem.1), Array2::ones([40, 4]))?;
        pairs.check(
            &a,
            Some(&b),
            &Vec::from_iter(expected.iter().map(|value| value * of_a / of_b)),
        );
        assert!(pairs.iterations() < 100);
    }
    Ok(())
}

#[test]
fn a_definite_pair_is_solved_at_any_scale() {
    in_every_type!(string);
}

fn degenerate<T: Scalar>(dev: &AnyDevice) -> Result<()> {
    let two_values = |i: usize| if i.is_multiple_of(8) { 1.0 } else { 2.0 };
    let cases: [(Vec<f64>, usize); _] = [
        (vec![1.0; 100], 6),
        ((0..100).map(two_values).collect(), 20),
        (vec![3.0, -1.0, 2.0, 0.0], 4),
        (vec![3.0, -1.0, 2.0, 0.0, 7.0], 2),
        (vec![0.0; 9], 2),
        (vec![5.0], 1),
        (vec![5.0], 0),
    ];
    for (mut values, count) in cases {
        let csr = converted::<T>(&diagonal(values.clone()));
        let pairs = solve(
            dev,
            Lobpcg::lowest(&Matrix::new(dev, &csr)?),
            Array2::zeros([values.len(), count]),
        )?;
        values.sort_by(f64::total_cmp);
        pairs.check(&csr, None, &values[..count]);
        assert!(pairs.iterations() <= 10);
    }
    Ok(())
}

#[test]
fn repeated_values_and_tiny_orders_give_orthonormal_vectors() {
    in_every_type!(degenerate);
}

#[test]
fn a_free_body_has_six_modes_of_frequency_zero() -> Result<()> {
    let (csr, motions) = elasticity([10, 3, 4], false);
    for dev in &hardware() {
        let on_device = DeviceCsr::new(dev, &csr)?;
        let (a, amg) =
            (on_device.to_matrix()?, Amg::with_near_null_space(&on_device, 3, &motions)?);
        let pairs = solve(
            dev,
            Lobpcg::lowest(&a).preconditioner(&amg),
            Array2::zeros([csr.shape()[0], 7]),
        )?;
        let elastic = warpmath_linalg::eigvalsh(dev, &dev.upload(&csr.to_dense()?)?)?.to_vec()?[6];
        pairs.check(&csr, None, &[0.0, 0.0, 0.0, 0.0, 0.0, 0.0, elastic]);
        assert!(pairs.iterations() < 100);
    }
    Ok(())
}

/// A penalty holds both ends at zero, which leaves the eigenvalues of the points between.
#[test]
fn a_few_stiff_rows_give_no_false_success() -> Result<()> {
    let (string, expected) = (poisson([1, 1, 200]), spectrum([1, 1, 198]));
    for dev in &hardware() {
        for penalty in [1e14, 1e20, 1e30] {
            let entries = string
                .triplets()
                .map(|(i, j, value)| (i, j, if i == j && i % 199 == 0 { penalty } else { value }));
            let csr = DeviceCsr::new(dev, &Csr::from_triplets([200; 2], entries)?)?;
            let (a, amg) = (csr.to_matrix()?, Amg::new(&csr)?);
            let is_right = |pairs: &Pairs<f64>| {
                pairs
                    .values
                    .iter()
                    .zip(&expected)
                    .all(|(got, expected)| (got / expected - 1.0).abs() < 1e-9)
            };
            let plain = solve(dev, Lobpcg::lowest(&a), Array2::zeros([200, 4]))?;
            assert!(plain.outcome.is_err() || is_right(&plain), "{:?}", plain.values);
            let quick =
                solve(dev, Lobpcg::lowest(&a).preconditioner(&amg), Array2::zeros([200, 4]))?;
            assert!(
                is_right(&quick) || penalty > 1e20 && quick.outcome.is_err(),
                "{:?}",
                quick.values
            );
        }
        // The null vector of an empty row has no terms of its own.
        let csr = diagonal((0..60).map(f64::from));
        let pairs = solve(dev, Lobpcg::lowest(&Matrix::new(dev, &csr)?), Array2::zeros([60, 2]))?;
        pairs.check(&csr, None, &[0.0, 1.0]);
        assert!(pairs.iterations() < 300);
    }
    Ok(())
}

#[test]
fn a_stiff_pair_excuses_no_other() -> Result<()> {
    for dev in &hardware() {
        let stiff = Matrix::new(dev, &diagonal((1..100).map(f64::from).chain([1e20])))?;
        let pairs = solve(dev, Lobpcg::highest(&stiff), Array2::zeros([100, 2]))?;
        assert!(pairs.outcome.is_err() || (pairs.values[1] - 99.0).abs() < 1e-9);
        // Here the guard of the check stalls.
        let stiff = Matrix::new(dev, &diagonal((1..=90).map(f64::from).chain([1e16; 10])))?;
        let fifth = Array2::from_shape_fn([100, 1], |(row, _)| f64::from(row == 4));
        let pairs = solve(dev, Lobpcg::lowest(&stiff), fifth)?;
        assert!(pairs.outcome.is_err() || (pairs.values[0] - 1.0).abs() < 1e-9);
    }
    Ok(())
}

#[test]
fn a_tolerance_out_of_reach_keeps_the_best_pairs() -> Result<()> {
    let csr = converted::<f32>(&poisson([1, 14, 17]));
    for dev in &hardware() {
        let a = Matrix::new(dev, &csr)?;
        let pairs = solve(dev, Lobpcg::lowest(&a).tolerance(1e-12), Array2::zeros([238, 3]))?;
        pairs.check(&csr, None, &spectrum([1, 14, 17])[..3]);
        let report = pairs.outcome.as_ref().unwrap_err().detail::<Report>().unwrap();
        assert!(report.iterations < 500 && (1e-12..1e-4).contains(&report.relative_residual));
        assert_error(pairs.outcome, NotConverged, &["no longer falls", "raise the tolerance"]);
    }
    Ok(())
}

#[test]
fn bad_arguments_are_refused_and_leave_the_arrays() -> Result<()> {
    for dev in &devices() {
        let matrix = |values: &[f64]| Matrix::new(dev, &diagonal(values.iter().copied()));
        let (a, negative) = (matrix(&[1.0, 2.0, 3.0, 4.0, 5.0, 6.0, 7.0])?, matrix(&[-1.0; 7])?);
        let (nan, short) = (matrix(&[f64::NAN; 7])?, matrix(&[1.0])?);
        for (problem, rows, start, kind, word) in [
            (Lobpcg::lowest(&a), 6, 1.0, Shape, "`vectors`"),
            (Lobpcg::lowest(&a), 7, f64::INFINITY, InvalidArgument, "start"),
            (Lobpcg::lowest(&a).mass(&short), 7, 1.0, Shape, "mass"),
            (Lobpcg::lowest(&a).mass(&negative), 7, 1.0, InvalidArgument, "positive definite"),
            (Lobpcg::lowest(&a).tolerance(f64::NAN), 7, 1.0, InvalidArgument, "tolerance"),
            (Lobpcg::lowest(&nan), 7, 1.0, InvalidArgument, "operator"),
        ] {
            let pairs = solve(dev, problem, Array2::from_elem([rows, 1], narrow(start.into())))?;
            assert!(pairs.vectors.iter().all(|&value| value == start));
            assert_error(pairs.outcome, kind, &[word]);
        }
        let limited = solve(dev, Lobpcg::lowest(&a).max_iterations(1), Array2::ones([7, 1]))?;
        assert_error(limited.outcome, NotConverged, &["limit"]);
    }
    Ok(())
}
