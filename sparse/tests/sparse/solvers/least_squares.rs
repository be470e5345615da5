//! LSQR, on problems whose solutions are known by construction.

use warpmath_sparse::device::ErrorKind::{InvalidArgument, NotConverged, Shape};
use warpmath_sparse::device::{AnyDevice, Complex64, Device, Result, Scalar};
use warpmath_sparse::{Csr, Jacobi, Matrix, Report, Solver, Triangular};
use warpmath_test_support::Layout::{Reversed, Stepped};
use warpmath_test_support::{assert_error, devices, seeded};

use crate::harness::entries::Entries;
use crate::harness::problem::system;
use crate::harness::{Values, draw_all, each_type, is_single, place, read, rounded};

fn times(a: &Entries, x: &Values) -> Values {
    let products = a.product([Complex64::ONE, Complex64::ZERO], x, &Values::zeros(&a.shape[..1]));
    Values::from_shape_fn(&a.shape[..1], |at| products[at[0]].value)
}

/// Two copies of a regular `S`, one above the other, and two of those side by side if it `is_wide`.
/// The best `x` of least norm solves `S x = mean(b)`, and shares that out between the copies.
fn check<T: Scalar>(
    dev: &AnyDevice,
    n: usize,
    copies: [usize; 2],
    noise: f64,
    scales: [f64; 2],
) -> Result<Report> {
    println!("{copies:?} copies, noise {noise}, scales {scales:?}");
    let (regular, random) = (system(n, false, rounded::<T>), &mut seeded(2));
    let [own, away] = [(); 2].map(|()| draw_all(random, rounded::<T>, &[n]));
    let tiles = (0..copies[0]).flat_map(|i| (0..copies[1]).map(move |j| (i * n, j * n)));
    let list = tiles.flat_map(|(top, left)| {
        regular.list.iter().map(move |&(i, j, a)| (top + i, left + j, a * scales[0]))
    });
    let (a, mean) = (
        Entries { shape: copies.map(|count| count * n), list: list.collect() },
        times(&regular, &own),
    );
    let b = Values::from_shape_fn(&a.shape[..1], |at| {
        (mean[at[0] % n] + away[at[0] % n] * [noise, -noise][at[0] / n]) * scales[1]
    });
    let mut x = place::<T>(dev, Stepped, &Values::zeros(&a.shape[1..]));
    let report = Solver::lsqr().with(&Matrix::new(dev, &a.csr::<T>())?).solve(
        dev,
        &place::<T>(dev, Reversed, &b),
        &mut x,
    )?;
    let (x, bound) = (read(&x), if is_single::<T>() { 2e-3 } else { 2e-6 });
    for (at, got) in x.iter().enumerate() {
        assert!(
            (got * (scales[0] / scales[1] * copies[1] as f64) - own[at % n]).norm() < bound,
            "x[{at}] is {got}"
        );
    }
    let truth = a.relative_residual(&b, &x);
    assert!((report.relative_residual - truth).abs() <= 1e-3 * truth + bound / 1000.0);
    Ok(report)
}

#[test]
fn lsqr_finds_the_best_fit_of_least_norm() {
    each_type!(|dev| {
        for (copies, noise) in [
            ([1, 1], 0.0),
            ([2, 1], 0.0),
            ([2, 1], 3.0),
            ([2, 1], 1e-3),
            ([1, 2], 0.0),
            ([2, 2], 3.0),
        ] {
            let plain = check::<T>(dev, 150, copies, noise, [1.0; 2])?.iterations;
            let large = 2f64.powi(if is_single::<T>() { 90 } else { 900 });
            for scales in [[large; 2], [large.recip(); 2], [1.0, large], [large, 1.0]] {
                assert!(
                    check::<T>(dev, 150, copies, noise, scales)?.iterations.abs_diff(plain) <= 2
                );
            }
        }
        Ok(())
    });
}

#[test]
fn lsqr_ends_cleanly_on_odd_problems() -> Result<()> {
    let tall = Csr::from_triplets([3, 2], [(0, 0, 1.0), (1, 1, 2.0)])?;
    let square = Csr::from_triplets([2, 2], [(0, 0, 1.0), (1, 1, 2.0)])?;
    for dev in &devices() {
        check::<f64>(dev, 8, [2, 2], 1.0, [1.0; 2])?;
        let (a, solver) = (Matrix::new(dev, &tall)?, &mut Solver::lsqr());
        let mut solve = |b: [f64; 3], start: f64| {
            let mut x = dev.full(2, start)?;
            let report = solver.with(&a).solve(dev, &dev.upload(&b)?, &mut x)?;
            Result::<_>::Ok((x.to_vec()?, report.iterations, report.relative_residual))
        };
        assert_eq!(solve([0.0; 3], f64::NAN)?, (vec![0.0; 2], 0, 0.0));
        assert_eq!(solve([0.0, 0.0, 5.0], 0.0)?, (vec![0.0; 2], 0, 1.0));
        assert_eq!(solve([1.0, 4.0, 0.0], 1.0)?, (vec![1.0, 2.0], 1, 0.0));
        assert_error(solve([1.0, f64::NAN, 0.0], 0.0), NotConverged, &["not finite"]);

        let (b, x) = (&dev.full(2, 1.0)?, &mut dev.zeros(2)?);
        assert_error(solver.with(&a).solve(dev, b, x), Shape, &["`b`", "[3]"]);
        assert_error(
            solver.with(&Triangular::lower(dev, &square)?).solve(dev, b, x),
            InvalidArgument,
            &["adjoint"],
        );
        let (a, jacobi) = (Matrix::new(dev, &square)?, Jacobi::new(dev, &square)?);
        assert_error(
            solver.with(&a).preconditioner(&jacobi).solve(dev, b, x),
            InvalidArgument,
            &["LSQR"],
        );
        assert_error(
            Solver::lsqr().max_iterations(1).with(&a).solve(dev, b, x),
            NotConverged,
            &["limit"],
        );
    }
    Ok(())
}
