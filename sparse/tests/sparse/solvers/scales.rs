//! Systems whose values lie at the ends of their type's range, and sums that are long for `f32`.

use warpmath_sparse::device::ErrorKind::Singular;
use warpmath_sparse::device::{AnyDevice, AsView, AsViewMut, Complex64, Device, Result, Scalar};
use warpmath_sparse::{
    Csr, IncompleteCholesky, IncompleteLu, Jacobi, LinearOperator, Matrix, Triangular,
};
use warpmath_test_support::Layout::RowMajor;
use warpmath_test_support::{assert_error, devices};

use crate::harness::entries::Entries;
use crate::harness::problem::Method::Cg;
use crate::harness::problem::Preconditioner::{self, Cholesky, Diagonal, Identity, Lu};
use crate::harness::problem::{METHODS, Method, Problem};
use crate::harness::{each_type, eps, is_single, place, read, rounded};

/// `2^exponent value`, in steps that stay in range.
fn shifted(value: Complex64, exponent: i32) -> Complex64 {
    value * 2f64.powi(exponent / 2) * 2f64.powi(exponent - exponent / 2)
}

/// The exponents of the smallest normal value and of the largest.
fn range<T: Scalar>() -> [i32; 2] {
    if is_single::<T>() { [-126, 127] } else { [-1022, 1023] }
}

/// Its values are multiples of 1/16 below 128, so they are exact even as subnormal ones.
fn coarse<T: Scalar>(method: Method, n: usize) -> Problem {
    let coarse =
        |it: Complex64| Complex64::new((16.0 * it.re).round(), (16.0 * it.im).round()) / 16.0;
    let problem = Problem::suiting::<T>(method, n);
    Problem { a: problem.a.map(|_, _, it| coarse(it)), b: problem.b.mapv(coarse), ..problem }
}

/// The exponents of `A` and of `b`. The solution stays normal.
pub fn extreme_scales<T: Scalar>() -> [[i32; 2]; 13] {
    let [low, high] = range::<T>();
    [
        [low - 14, low - 14],
        [high - 7, high],
        [low - 14, -30],
        [high - 7, 40],
        [low, low],
        [low / 2 - 9, 0],
        [high / 2 + 9, 0],
        [low * 3 / 4, low * 3 / 4],
        [high * 3 / 4, high * 3 / 4],
        [0, high - 2],
        [low / 8 - 2, 0],
        [high / 8 - 6, 0],
        [-50, low - 14],
    ]
}

pub fn check_scales<T: Scalar>(
    dev: &AnyDevice,
    (method, preconditioner): (Method, Preconditioner),
    scales: &[[i32; 2]],
) -> Result<()> {
    let kind = if matches!(preconditioner, Cholesky) { Cg } else { method };
    let plain = Problem { preconditioner, ..coarse::<T>(kind, 40) };
    let solver = &mut method.solver::<T>();
    let (iterations, _) = plain.solve(dev, solver);
    for &[of_a, of_b] in scales {
        println!("  A times 2^{of_a}, b times 2^{of_b}");
        let (a, b) =
            (plain.a.map(|_, _, it| shifted(it, of_a)), plain.b.mapv(|it| shifted(it, of_b)));
        let outcome = Problem { a, b, ..plain.clone() }.run(dev, solver)?;
        let (report, x) = (outcome.result?, outcome.x.mapv(|x| shifted(x, of_a - of_b)));
        let truth = plain.a.relative_residual(&plain.b, &x);
        assert!((report.relative_residual - truth).abs() <= 8.0 * eps::<T>(), "{truth:e}");
        assert!(report.iterations.abs_diff(iterations) <= 1, "expected {iterations}");
    }
    Ok(())
}

#[test]
fn a_solve_takes_as_many_iterations_at_any_scale() {
    each_type!(|dev| {
        for method in METHODS {
            for preconditioner in [Identity, Diagonal, Lu, Cholesky] {
                check_scales::<T>(dev, (method, preconditioner), &extreme_scales::<T>())?;
            }
        }
        Ok(())
    });
}

#[test]
fn a_start_that_is_far_off_still_leads_to_the_solution() {
    each_type!(|dev| {
        for method in METHODS {
            for exponent in [20, range::<T>()[1] / 2, range::<T>()[1]] {
                let problem = coarse::<T>(method, 40);
                let start = problem.b.mapv(|b| shifted(b, exponent));
                Problem { start, ..problem }.solve(dev, &mut method.solver::<T>());
            }
        }
        Ok(())
    });
}

#[test]
fn a_start_at_any_distance_suits_a_huge_matrix() {
    each_type!(|dev| {
        let (plain, high) =
            (Problem::of(Entries::stencil(7, 4.25, 0.0), rounded::<T>), range::<T>()[1]);
        for (method, of_a) in METHODS.into_iter().flat_map(|m| [(m, high - 52), (m, high - 4)]) {
            for distance in (0..high / 3).step_by(if is_single::<T>() { 1 } else { 2 }) {
                println!("  A times 2^{of_a}, b times 2^{}", of_a - distance);
                let problem = Problem {
                    a: plain.a.map(|_, _, it| shifted(it, of_a)),
                    b: plain.b.mapv(|it| shifted(it, of_a - distance)),
                    start: plain.b.mapv(|_| Complex64::ONE),
                    ..plain.clone()
                };
                let outcome = problem.run(dev, &mut method.solver::<T>())?;
                outcome.result?;
                let x = outcome.x.mapv(|x| shifted(x, distance));
                let truth = plain.a.relative_residual(&plain.b, &x);
                assert!(truth <= if is_single::<T>() { 1.1e-5 } else { 1.1e-8 }, "{truth:e}");
            }
        }
        Ok(())
    });
}

#[test]
fn jacobi_solves_a_diagonal_that_spans_most_of_the_range() {
    each_type!(|dev| {
        let exponents = [-1, 0, 1].map(|sign| sign * range::<T>()[1] * 3 / 4);
        let a = Entries::diagonal(exponents.map(|exponent| shifted(3.0.into(), exponent)));
        let problem = Problem { preconditioner: Diagonal, ..Problem::of(a, rounded::<T>) };
        for method in METHODS {
            assert_eq!(problem.solve(dev, &mut method.solver::<T>()).0, 1);
        }
        Ok(())
    });
}

/// `inverse` must take `2^exponent b` to what it takes `b` to at a scale of 1.
pub fn check_pivots<T: Scalar>(dev: &AnyDevice) -> Result<()> {
    let Problem { a, b, .. } = coarse::<T>(Cg, 30);
    // With no fill to drop, each factorisation is exact.
    let hermitian = a.filter(|i, j| i.abs_diff(j) <= 1);
    let twist = rounded::<T>(Complex64::new(0.75, 0.5));
    let general = hermitian.map(|_, _, value| value * twist);
    let (diagonal, lower) = (general.filter(|i, j| i == j), general.filter(|i, j| j <= i));
    let [low, high] = range::<T>();
    // A factorisation of subnormal values keeps only as many digits as they have.
    for (exponent, lost) in [(low - 10, 1024.0), (low, 1.0), (high - 7, 1.0)] {
        let csr = |a: &Entries| a.map(|_, _, value| shifted(value, exponent)).csr::<T>();
        let check = |inverse: &mut dyn LinearOperator<T>, a: &Entries, slack: f64| {
            let right = place::<T>(dev, RowMajor, &b.mapv(|b| shifted(b, exponent + 6)));
            let mut x = place::<T>(dev, RowMajor, &b);
            inverse.apply(dev, right.as_view(), x.as_view_mut()).unwrap();
            let residual = a.relative_residual(&b, &read(&x).mapv(|x| shifted(x, -6)));
            assert!(residual <= 2.0 * slack * eps::<T>(), "{residual:e} at 2^{exponent}");
        };
        check(&mut &Jacobi::new(dev, &csr(&diagonal))?, &diagonal, 1.0);
        check(&mut &Triangular::lower(dev, &csr(&lower))?, &lower, 1.0);
        check(&mut &IncompleteLu::new(dev, &csr(&general))?, &general, lost);
        check(&mut &IncompleteCholesky::new(dev, &csr(&hermitian))?, &hermitian, 2.0 * lost);
    }
    Ok(())
}

#[test]
fn subnormal_and_huge_pivots_divide_accurately() {
    each_type!(check_pivots::<T>);
}

#[test]
fn pivots_that_no_scaling_brings_into_range_are_refused() -> Result<()> {
    let csr = Csr::from_triplets([2, 2], [(0, 0, 3e38f32), (1, 0, 3e38), (1, 1, 1e-44)])?;
    for dev in &devices() {
        assert_error(Jacobi::new(dev, &csr), Singular, &["row 0", "smallest on the diagonal"]);
        assert_error(Triangular::lower(dev, &csr), Singular, &["row 1", "other entries"]);
    }
    Ok(())
}

#[test]
fn a_long_row_in_f32_keeps_its_digits() -> Result<()> {
    for dev in &devices() {
        let is_cpu = dev.as_cuda().is_none();
        let n = if is_cpu { 2_000_000 } else { 20_000 };
        let csr = Csr::from_triplets([n + 1; 2], (0..n).map(|column| (n, column, 0.1f32)))?;
        let (ones, mut y) = (dev.full(n + 1, 1.0)?, dev.zeros(n + 1)?);
        let sum = f64::from(0.1f32) * n as f64;
        Triangular::unit_lower(dev, &csr)?.solve(&ones, &mut y)?;
        assert!((f64::from(y.to_vec()?[n]) / (1.0 - sum) - 1.0).abs() < 2e-6);
        Matrix::new(dev, &csr)?.spmv(1.0, &ones, 0.0, &mut y)?;
        assert!((f64::from(y.to_vec()?[n]) / sum - 1.0).abs() < 6e-6);
    }
    Ok(())
}
