//! Matrices whose rows, columns or pivots are near the ends of the range.

use warpmath_blas::device::ndarray::{Array2, Axis, array, stack};
use warpmath_blas::device::{AnyDevice, Complex64, Device, ErrorKind, Real, Result};
use warpmath_blas::{Diagonal, Side, Triangle, det, gels, getrf, inv, lstsq, slogdet, solve, trsm};
use warpmath_test_support::{assert_error, devices, hardware};

use crate::harness::chosen::*;
use crate::harness::{BlasScalar, Number};
use crate::reference::{Matrix, ONE, ZERO};

/// `rows a columns`, with a solution `x / columns`, which is known to full precision.
struct System {
    a: Matrix,
    x: Matrix,
    rows: Vec<f64>,
    columns: Vec<f64>,
}

impl System {
    fn new<T: BlasScalar>(bench: &mut Bench, a: Matrix, [rows, columns]: [f64; 2]) -> Self {
        let (rows, columns) =
            (bench.scales::<T>(a.rows, rows), bench.scales::<T>(a.columns, columns));
        Self { x: bench.general::<T>([a.columns, 1]), a: rounded::<T>(&a), rows, columns }
    }

    fn a(&self) -> Matrix {
        with_scales(&self.a, &self.rows, &self.columns)
    }

    fn b(&self) -> Matrix {
        with_scales(&self.a.times(&self.x), &self.rows, &[])
    }

    #[track_caller]
    fn assert_solved<T: BlasScalar>(&self, got: &Matrix, digits_lost: f64) {
        let got = with_scales(&got.corner([self.x.rows, 1]), &self.columns, &[]);
        assert_near("x", &got, &self.x, digits_lost * T::EPS);
    }
}

fn each(systems: &[System], part: fn(&System) -> Matrix) -> Vec<Matrix> {
    Vec::from_iter(systems.iter().map(part))
}

fn uneven_squares<T: BlasScalar>(bench: &mut Bench) {
    let n = bench.n;
    // A matrix with zeros needs its rows or its columns scaled first, whichever are uneven.
    for (fractions, band) in
        [([0.8, 0.0], 1), ([0.0, 0.8], 1), ([0.15, 0.15], 1), ([0.4, 0.4], n), ([0.8, 0.0], n)]
    {
        let systems = bench.batch(|bench| {
            let a = bench.general::<T>([n, n]).map(|i, j, z| match i.abs_diff(j) {
                0 => z + 3.0 * band as f64 + 1.0,
                distance if distance <= band => z,
                _ => ZERO,
            });
            System::new::<T>(bench, a, fractions)
        });
        let (dev, a) = (bench.dev, &bench.upload::<T>(&each(&systems, System::a)));
        let b = &bench.upload::<T>(&each(&systems, System::b));
        let [x, fit] = [solve, lstsq].map(|routine| download(&routine(dev, a, b).unwrap()));
        let (inverses, (signs, logs)) = (download(&inv(dev, a).unwrap()), slogdet(dev, a).unwrap());
        let (signs, logs) = (signs.to_vec().unwrap(), logs.to_vec().unwrap());
        for (k, system) in systems.iter().enumerate() {
            // With both uneven, no scaling by the largest entries finds the best pivots.
            let growth = if fractions.contains(&0.0) { 1.0 } else { n as f64 };
            system.assert_solved::<T>(&x[k], 100.0 * growth);
            // The errors of QR are relative to each column's norm, so it needs even rows.
            if fractions[0] == 0.0 {
                system.assert_solved::<T>(&fit[k], 100.0);
            }
            if band == n {
                let product =
                    system.a.times(&with_scales(&inverses[k], &system.columns, &system.rows));
                assert_near("a a⁻¹", &product, &Matrix::identity([n, n]), 300.0 * growth * T::EPS);
            }

            let (lu, pivots) = system.a.lu();
            let (plain, scales) =
                (lu.determinant(&pivots), system.rows.iter().chain(&system.columns));
            let log = plain.norm().ln() + scales.map(|scale| scale.log2()).sum::<f64>() * 2f64.ln();
            let got = logs[k].widen().re;
            assert!((got - log).abs() <= 4.0 * T::EPS * (log.abs() + 100.0), "{got}, not {log}");
            assert!((signs[k].widen() - plain / plain.norm()).norm() <= 100.0 * T::EPS);
        }
    }
}

#[test]
fn uneven_rows_and_columns_lose_nothing() {
    at_each_order(in_every_type!(uneven_squares));
}

fn balanced_determinants<T: BlasScalar>(bench: &mut Bench) {
    let n = bench.n;
    let a = bench.batch(|bench| rounded::<T>(&bench.with_condition::<T>([n, n], 2.0)));
    let mut scales = bench.scales::<T>(n / 2, 0.8);
    scales[0] = 2f64.powi(max_exponent::<T>() * 4 / 5);
    scales.extend(reciprocals(&scales));
    for [rows, columns] in [[&scales[..], &[]], [&[], &scales[..]]] {
        let scaled = Vec::from_iter(a.iter().map(|a| with_scales(a, rows, columns)));
        let got = det(bench.dev, &bench.upload::<T>(&scaled)).unwrap().to_vec().unwrap();
        for (got, (lu, pivots)) in got.iter().zip(a.iter().map(Matrix::lu)) {
            let error = (got.widen() / lu.determinant(&pivots) - ONE).norm();
            assert!(error <= 100.0 * T::EPS, "the error is {error:e}");
        }
    }
}

#[test]
fn scales_that_cancel_leave_the_determinant() {
    at_each_order(in_every_type!(balanced_determinants));
}

fn weighted_fits<T: BlasScalar>(bench: &mut Bench) {
    let shape = [2 * bench.n + 1, bench.n];
    // A few rows are far heavier than the rest, and come last.
    let systems = bench.batch(|bench| {
        let a = bench.general::<T>(shape);
        let mut system = System::new::<T>(bench, a, [0.0, 0.2]);
        system.rows[shape[0] - shape[1] / 2..].fill(2f64.powi(max_exponent::<T>() / 2));
        system
    });
    let [a, b] = [System::a, System::b].map(|part| bench.upload::<T>(&each(&systems, part)));
    for (got, system) in download(&lstsq(bench.dev, &a, &b).unwrap()).iter().zip(&systems) {
        system.assert_solved::<T>(got, 1000.0);
    }

    // In a wide system the heavy lines are columns, and only the residual can be checked.
    let wide = Vec::from_iter(systems.iter().map(|s| with_scales(&s.a, &s.rows, &[]).adjoint()));
    let b = each(&systems, |system| system.x.clone());
    let x = lstsq(bench.dev, &bench.upload::<T>(&wide), &bench.upload::<T>(&b)).unwrap();
    for ((a, x), b) in wide.iter().zip(download(&x)).zip(&b) {
        assert_near("a x", &a.times(&x), b, 1000.0 * T::EPS);
    }
}

#[test]
fn lstsq_takes_rows_of_any_weight() {
    at_each_order(in_every_type!(weighted_fits));
}

/// Two of the rows are heavy. They have zeros, and in every other system they are parallel.
fn constrained_fits<T: BlasScalar>(bench: &mut Bench) {
    let n = bench.n.max(12);
    let shape @ [m, _] = [2 * n + 1, n];
    for turn in 0..8 {
        let (a, heavy) = (bench.general::<T>(shape), [m - 1, turn % (m - 1)]);
        let first = turn / 2;
        let a = a.map(|i, j, z| match heavy.contains(&i) {
            true if j < first || (j > first && (i + j) % 3 == 0 && turn % 2 == 0) => ZERO,
            true if turn % 2 == 1 => a[[m - 1, j]] * if i == m - 1 { 1.0 } else { 0.3 },
            _ => z,
        });
        let mut system = System::new::<T>(bench, a, [0.0, 0.0]);
        heavy.iter().for_each(|&i| system.rows[i] = 2f64.powi(20) / T::EPS);
        let [a, b] = [system.a(), system.b()].map(|part| bench.upload::<T>(&[part]));
        let outcome = lstsq(bench.dev, &a, &b);
        if turn % 2 == 0 {
            system.assert_solved::<T>(&download(&outcome.unwrap())[0], 1000.0);
        } else {
            // Rounding has made the rows independent, so it alone would decide a part of `x`.
            assert_error(outcome, ErrorKind::Singular, &["singular"]);
        }
    }
}

#[test]
fn lstsq_solves_sparse_heavy_rows_and_refuses_parallel_ones() {
    at_each_order(in_every_type!(constrained_fits));
}

#[test]
fn a_heavy_row_is_a_constraint() -> Result<()> {
    // The heavy row says that y + z = 2. The light ones then want x = 1 and y - z = 1.
    let a = array![
        [1.0, 0.0, 0.0],
        [0.0, 1.0, 0.0],
        [0.0, 0.0, 1.0],
        [1.0, 0.0, 0.0],
        [0.0, 1e30, 1e30]
    ];
    let b = [0.5, 4.0, 3.0, 1.5, 2e30];
    for dev in &devices() {
        let x: Vec<f64> = lstsq(dev, &dev.upload(&a)?, &dev.upload(&b)?)?.to_vec()?;
        assert!(x.iter().zip([1.0, 1.5, 0.5]).all(|(x, y)| (x - y).abs() < 1e-15), "{x:?}");
    }
    Ok(())
}

#[test]
fn a_subnormal_stiff_problem_keeps_its_digits() -> Result<()> {
    let heavy = 2f64.powi(80);
    let tiny = |value: f64| value * 2f64.powi(-1000) * 2f64.powi(-70);
    // The heavy row says that x + y = 0, and the light ones then want x = 9 / 57.
    let tall = array![[heavy, heavy], [3.0, -1.0], [1.0, 5.0], [2.0, 7.0]];
    // The difference of the two equations is light, and gives the last three unknowns.
    let (wide, least_norm) = (tall.t().to_owned(), [-8.0 / 57.0, 8.0 / 57.0, 10.0 / 57.0]);
    for dev in &devices() {
        let (a, b) = (dev.upload(&tall.mapv(tiny))?, dev.upload(&[0.0, 1.0, 0.0, -1.0].map(tiny))?);
        let x = lstsq(dev, &a, &b)?.to_vec()?;
        assert!([x[0], -x[1]].iter().all(|x| (x - 9.0 / 57.0).abs() < 1e-15), "{x:?}");
        let (a, b) = (dev.upload(&wide.mapv(tiny))?, dev.upload(&[1.0, 3.0].map(tiny))?);
        let x = lstsq(dev, &a, &b)?.to_vec()?;
        assert!(x[1..].iter().zip(least_norm).all(|(x, y)| (x - y).abs() < 1e-15), "{x:?}");
    }
    Ok(())
}

/// One heavy row fixes one unknown, so that scaling its column hides the weight.
fn penalised_fits<T: BlasScalar>(bench: &mut Bench) {
    let shape @ [m, n] = [2 * bench.n + 1, bench.n];
    for heavy in [0, m - 1] {
        let systems = bench.batch(|bench| {
            let a = bench.with_condition::<T>(shape, 3.0);
            let a = a.map(|i, j, z| if i == heavy { ONE * f64::from(j == n - 1) } else { z });
            let mut system = System::new::<T>(bench, a, [0.0, 0.0]);
            system.rows[heavy] = 2f64.powi(20) / T::EPS;
            system
        });
        let [a, b] = [System::a, System::b].map(|part| bench.upload::<T>(&each(&systems, part)));
        for (got, system) in download(&lstsq(bench.dev, &a, &b).unwrap()).iter().zip(&systems) {
            system.assert_solved::<T>(got, 1000.0);
        }
    }
}

#[test]
fn a_penalty_on_one_unknown_leaves_the_others_their_digits() {
    at_each_order(in_every_type!(penalised_fits));
}

/// The heavy row is as small as the others but for one entry, and so is that entry's column.
fn fits_with_a_huge_entry<T: BlasScalar>(bench: &mut Bench) {
    let shape @ [m, n] = [2 * bench.n + 1, bench.n];
    for (heavy, column) in [(0, n - 1), (m - 1, n / 2)] {
        let weight = 2f64.powi(20) / T::EPS;
        let systems = bench.batch(|bench| {
            let a = bench.with_condition::<T>(shape, 3.0).map(|i, j, z| match i == heavy {
                true if j == column => ONE,
                true => z / weight,
                false => z,
            });
            let mut system = System::new::<T>(bench, a, [0.0, 0.0]);
            system.rows[heavy] = weight;
            system
        });
        let [a, b] = [System::a, System::b].map(|part| bench.upload::<T>(&each(&systems, part)));
        for (got, system) in download(&lstsq(bench.dev, &a, &b).unwrap()).iter().zip(&systems) {
            system.assert_solved::<T>(got, 1000.0);
        }
    }
}

#[test]
fn one_huge_entry_leaves_the_other_unknowns_their_digits() {
    at_each_order(in_every_type!(fits_with_a_huge_entry));
}

/// Two rows are heavy in one entry each, a third everywhere, and a fourth is heavier still in one.
#[test]
fn heavy_rows_of_several_kinds_leave_the_light_unknowns_their_digits() -> Result<()> {
    for (dev, exponent) in devices().iter().flat_map(|dev| [(dev, 60), (dev, 200)]) {
        let h = 2f64.powi(exponent);
        // The heavy rows want x + y + z = 0 and x = 2 y, so the solution starts with
        // t [2, 1, -3]. The light rows decide t.
        let a = array![
            [1.0, 0.0, 1.0, 0.5],
            [0.0, 3.0, 0.0, 0.3 * h],
            [h, h, h, 0.7 * h],
            [0.9 * h, 0.1 * h, 0.3 * h, h * h],
            [1.0, 1.0, 2.0, 0.7 * h],
            [h, -2.0 * h, 0.0, 0.2 * h],
            [0.0, 0.0, 1.0, 1.0],
        ];
        let b = [2.0, 1.0, 0.0, 0.0, 2.0, 0.0, 4.0];
        // The fourth row makes w = -t / h, which adds -0.3 t and -0.7 t to the second and fifth.
        let (along, light_b) = ([-1.0, 2.7, -3.7, -3.0], [2.0, 1.0, 2.0, 4.0]);
        let dot = |other: [f64; 4]| along.iter().zip(other).map(|(x, y)| x * y).sum::<f64>();
        let t = dot(light_b) / dot(along);
        let x = lstsq(dev, &dev.upload(&a)?, &dev.upload(&b)?)?.to_vec()?;
        let got = [x[0] / 2.0, x[1], x[2] / -3.0, -h * x[3]];
        assert!(got.iter().all(|got| (got - t).abs() < 1e-14), "{x:?}, {t}");
    }
    Ok(())
}

/// The multipliers are `light / heavy`. In the last two problems they underflow.
#[test]
fn rows_at_both_ends_of_the_range_are_solved_or_refused() -> Result<()> {
    fn fit<T: Real>(dev: &AnyDevice, [heavy, light]: [f64; 2]) -> Result<Vec<T>> {
        let a = array![[heavy, heavy], [light, 2.0 * light], [2.0 * light, light]].mapv(T::of);
        let b = [2.0 * heavy, 3.0 * light, 3.0 * light].map(T::of);
        lstsq(dev, &dev.upload(&a)?, &dev.upload(&b)?)?.to_vec()
    }
    for dev in &devices() {
        assert!(fit::<f64>(dev, [1e125, 1e-120])?.iter().all(|x| (x - 1.0).abs() < 1e-14));
        assert!(fit::<f32>(dev, [1e15, 1e-19])?.iter().all(|x| (x - 1.0).abs() < 1e-5));
        assert_error(fit::<f64>(dev, [1e160, 1e-160]), ErrorKind::Singular, &["singular"]);
        assert_error(fit::<f32>(dev, [1e25, 1e-25]), ErrorKind::Singular, &["singular"]);
    }
    Ok(())
}

#[test]
fn a_large_pivot_leaves_a_small_multiplier_its_digits() -> Result<()> {
    for (dev, count) in devices().iter().flat_map(|dev| [(dev, 1), (dev, 5)]) {
        let one = array![[1e15f32, 1e15], [1e-19, 2e-19]];
        let mut a = dev.upload(&one.broadcast([count, 2, 2]).unwrap())?;
        getrf(dev, &mut a, &mut dev.zeros([count, 2])?, &mut dev.zeros(count)?)?;
        let lu = a.to_vec()?;
        assert!((lu[2] / 1e-34 - 1.0).abs() < 1e-6 && (lu[3] / 1e-19 - 1.0).abs() < 1e-6, "{lu:?}");
    }
    Ok(())
}

/// The dense row fills the two sparse ones in, and then they cancel.
#[test]
fn heavy_rows_that_swamp_each_other_are_refused() -> Result<()> {
    let h = 1e40;
    let a = array![
        [1.0, 2.0, 0.5],
        [0.3, 0.7 * h, 1.0],
        [0.9 * h, 2.0 * h, 0.6 * h],
        [1.0, 0.4 * h, -0.2],
        [-1.0, 0.1, 1.0]
    ];
    for dev in &devices() {
        let outcome = lstsq(dev, &dev.upload(&a)?, &dev.upload(&[1.0, 2.0, 3.0, -1.0, 0.5])?);
        assert_error(outcome, ErrorKind::Singular, &["singular"]);
    }
    Ok(())
}

/// Elimination loses every digit on the first matrix, which is Wilkinson's with two more rows.
#[test]
fn a_stiff_problem_leaves_its_neighbours_alone() -> Result<()> {
    let entry = |i: usize, j: usize| match i {
        64.. => 0.1 * ((i * j) as f64).sin(),
        _ if i == j || j == 63 => 1.0,
        _ => -f64::from(j < i),
    };
    let x = Array2::from_shape_fn([64, 2], |(i, side)| ((1 + i + 70 * side) as f64).sin());
    let plain = Array2::from_shape_fn([66, 64], |(i, j)| entry(i, j));
    let stiff = Array2::from_shape_fn([66, 64], |(i, j)| match i {
        65 => 1e25 * entry(i, j),
        _ => f64::from(i == j) + 0.01 * entry(i, j),
    });
    let b = stack![Axis(0), plain.dot(&x), stiff.dot(&x)];
    // The first axis of `b` is one along which `a` is broadcast.
    let (a, b) = (stack![Axis(0), plain, stiff], stack![Axis(0), b, b]);
    for dev in &hardware() {
        let got = lstsq(dev, &dev.upload(&a)?, &dev.upload(&b)?)?.to_vec()?;
        assert!(got.iter().zip(x.iter().cycle()).all(|(got, x)| (got - x).abs() < 1e-12));
    }
    Ok(())
}

/// A GPU copies so large a matrix in bands, and only the last of them has the huge entries.
#[test]
fn the_scale_of_a_tall_matrix_is_found_in_any_row() -> Result<()> {
    let weight = |i: usize| if i >= 39_990 { 1e30f32 } else { 1.0 };
    let a = Array2::from_shape_fn([40_000, 2], |(i, j)| weight(i) * ((i + j) % 2) as f32);
    let b = a.dot(&array![3.0, -5.0]);
    for dev in &devices() {
        let x = lstsq(dev, &dev.upload(&a)?, &dev.upload(&b)?)?.to_vec()?;
        assert!((x[0] - 3.0).abs() < 1e-5 && (x[1] + 5.0).abs() < 1e-5, "{x:?}");
    }
    Ok(())
}

/// Whole numbers times a power of two are exact, however few digits a subnormal number has.
fn extreme_matrices<T: BlasScalar>(bench: &mut Bench) {
    let (dev, n) = (bench.dev, bench.n);
    let lowest = 1 - max_exponent::<T>() + T::EPS.log2() as i32;
    let whole = |z: Complex64| Complex64::new(z.re.round(), z.im.round());
    let a = bench.batch(|bench| {
        bench.general::<T>([n, n]).map(|i, j, z| match i.abs_diff(j) {
            0 => whole(z) + 12.0,
            1 => whole(z),
            _ => ZERO,
        })
    });
    let x = Matrix::from_fn([n, 1], |i, _| if i % 3 == 0 { -ONE } else { ONE });
    for exponent in [lowest, lowest + 20, max_exponent::<T>() - 3] {
        let upload = |part: &dyn Fn(&Matrix) -> Matrix| {
            let scaled = |a| part(a).map(|_, _, z| shifted(z, exponent));
            bench.upload::<T>(&Vec::from_iter(a.iter().map(scaled)))
        };
        let lower = |a: &Matrix| a.triangular(Triangle::Lower, Diagonal::Stored);
        let (mut factors, mut b) = (upload(&Matrix::clone), upload(&|a| a.times(&x)));
        let mut results =
            vec![solve(dev, &factors, &b).unwrap(), lstsq(dev, &factors, &b).unwrap()];

        let mut solved = upload(&|a| lower(a).times(&x));
        trsm(dev, Side::Left, Triangle::Lower, Diagonal::Stored, T::one(), &factors, &mut solved)
            .unwrap();
        let mut status = dev.full(a.len(), 9).unwrap();
        gels(dev, &mut factors, &mut b, &mut status).unwrap();
        assert_eq!(status.to_vec().unwrap(), vec![0; a.len()]);
        results.extend([solved, b]);
        for (routine, got) in ["solve", "lstsq", "trsm", "gels"].iter().zip(&results) {
            download(got).iter().for_each(|got| assert_near(routine, got, &x, 8.0 * T::EPS));
        }
        // `R` has the scale of the matrix, and its first entry is the norm of the first column.
        for (r, a) in download(&factors).iter().zip(&a).filter(|_| exponent > 0) {
            let norm = shifted(r[[0, 0]], -exponent).norm();
            assert!((norm / a.corner([n, 1]).norm() - 1.0).abs() <= 4.0 * T::EPS);
        }
    }
}

#[test]
fn subnormal_and_huge_matrices_are_solved() {
    at_each_order(in_every_type!(extreme_matrices));
}
