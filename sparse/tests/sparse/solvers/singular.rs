//! Systems that have no solution.

use warpmath_sparse::device::ErrorKind::NotConverged;
use warpmath_sparse::device::{AnyDevice, Complex64, Result, Scalar};
use warpmath_test_support::{RngExt, assert_error, seeded};

use crate::harness::entries::Entries;
use crate::harness::problem::Method::{Bicgstab, Cg, Gmres};
use crate::harness::problem::Preconditioner::{Cholesky, Diagonal, Identity, Lu};
use crate::harness::problem::Problem;
use crate::harness::{Round, Values, draw_all, each_type, eps, is_single, rounded};

/// The Laplacian of a grid with whole weights. Its null space is exactly the constants.
fn laplacian([rows, columns]: [usize; 2], heaviest: u8) -> Entries {
    let (n, random) = (rows * columns, &mut seeded(1));
    let right = (0..n).filter(|i| (i + 1) % columns > 0).map(|i| (i, i + 1));
    let (mut degrees, mut list) = (vec![Complex64::ZERO; n], Vec::new());
    for (i, j) in right.chain((columns..n).map(|j| (j - columns, j))) {
        let weight = Complex64::from(f64::from(random.random_range(1..=heaviest)));
        list.extend([(i, j, -weight), (j, i, -weight)]);
        (degrees[i], degrees[j]) = (degrees[i] + weight, degrees[j] + weight);
    }
    list.extend(Entries::diagonal(degrees).list);
    Entries { shape: [n; 2], list }
}

pub fn check_least_residual<T: Scalar>(dev: &AnyDevice, grid: [usize; 2]) -> Result<()> {
    for (heaviest, restart) in [(1, 30), (1, 200), (5, 30), (5, 200)] {
        let mut problem = Problem::of(laplacian(grid, heaviest), rounded::<T>);
        let n = problem.b.len();
        let unit = Values::from_shape_fn(problem.b.shape(), |at| f64::from(at[0] == 0).into());
        for b in [unit, problem.b.mapv(|b| rounded::<T>(b + 0.5)), problem.b.mapv(|_| 0.5.into())] {
            problem.b = b;
            let outcome = problem.run(dev, &mut Gmres(restart).solver::<T>())?;
            assert_error(outcome.result, NotConverged, &[]);
            let square: f64 = problem.b.iter().map(Complex64::norm_sqr).sum();
            let least = problem.b.sum().norm() / (n as f64 * square).sqrt();
            let excess = problem.a.relative_residual(&problem.b, &outcome.x) / least - 1.0;
            assert!(
                excess <= if is_single::<T>() { 5e-3 } else { 1e-6 },
                "{excess:e} above the least"
            );
        }
    }
    Ok(())
}

#[test]
fn gmres_reaches_the_least_residual_of_a_symmetric_system() {
    each_type!(|dev| {
        let grids = [[1, 2], [1, 3], [1, 4], [1, 10], [1, 29], [1, 100], [3, 3], [12, 12]];
        grids.into_iter().try_for_each(|grid| check_least_residual::<T>(dev, grid))
    });
}

/// A product of two random factors of this rank, which rounding makes only nearly singular.
fn low_rank(n: usize, rank: usize, round: Round) -> Entries {
    let random = &mut seeded((n * rank) as u64);
    let [left, right] = [(); 2].map(|()| draw_all(random, round, &[n, rank]));
    let value = |i, j| round((0..rank).map(|k| left[[i, k]] * right[[j, k]]).sum());
    let list = (0..n * n).map(|at| (at / n, at % n, value(at / n, at % n))).collect();
    Entries { shape: [n; 2], list }
}

#[test]
fn gmres_never_ends_worse_than_it_started() {
    each_type!(|dev| {
        let ranks = [(2, 1), (3, 2), (5, 1), (8, 7), (20, 10), (25, 24)];
        let matrices = ranks.map(|(n, rank)| low_rank(n, rank, rounded::<T>));
        let nilpotent = low_rank(12, 5, rounded::<T>).filter(|i, j| j > i);
        for a in matrices.into_iter().chain([laplacian([5, 5], 3), nilpotent]) {
            let cold = Problem::of(a, rounded::<T>);
            let warm = Problem { start: cold.b.mapv(|b| b / 8.0), ..cold.clone() };
            for (problem, preconditioner) in
                [(&cold, Identity), (&warm, Identity), (&cold, Diagonal), (&warm, Lu)]
            {
                let problem = Problem { preconditioner, ..problem.clone() };
                let before = problem.a.relative_residual(&problem.b, &problem.start);
                for (restart, limit) in [(1, 50), (3, 200), (30, 200), (30, problem.b.len())] {
                    let solver = &mut Gmres(restart).solver::<T>().max_iterations(limit);
                    // A singular matrix need not have a preconditioner.
                    let Ok(outcome) = problem.run(dev, solver) else { continue };
                    let after = problem.a.relative_residual(&problem.b, &outcome.x);
                    assert!(after <= before * (1.0 + 8.0 * eps::<T>()), "from {before} to {after}");
                    assert!(outcome.result.is_err() || after < 1e-4, "success at {after}");
                }
            }
        }
        Ok(())
    });
}

/// The Laplacian of a graph on `n` nodes. Its factorisations may end in a pivot that is rounding.
pub fn graph(n: usize, edges: impl IntoIterator<Item = (usize, usize, f64)>) -> Entries {
    let mut dense = vec![0.0; n * n];
    for (i, j, weight) in edges {
        for (row, column, sign) in [(i, i, 1.0), (j, j, 1.0), (i, j, -1.0), (j, i, -1.0)] {
            dense[row * n + column] += sign * weight;
        }
    }
    let places = (0..n * n).filter(|&at| dense[at] != 0.0);
    Entries { shape: [n; 2], list: places.map(|at| (at / n, at % n, dense[at].into())).collect() }
}

/// `b` is the unit vector of `row`, so there is no solution.
pub fn check_noisy_pivot<T: Scalar>(dev: &AnyDevice, a: Entries, row: usize) {
    let plain = Problem::of(a.map(|_, _, value| rounded::<T>(value)), rounded::<T>);
    let b = Values::from_shape_fn(plain.b.shape(), |at| f64::from(at[0] == row).into());
    for preconditioner in [Lu, Cholesky] {
        let problem = Problem { b: b.clone(), preconditioner, ..plain.clone() };
        for method in [Gmres(30), Cg, Bicgstab] {
            // A pivot of exactly zero is refused.
            let Ok(outcome) = problem.run(dev, &mut method.solver::<T>()) else { continue };
            let after = problem.a.relative_residual(&b, &outcome.x);
            assert!(outcome.result.is_err() || after < 1e-4, "success at {after}");
            assert!(method != Gmres(30) || after <= 1.0 + 8.0 * eps::<T>(), "from 1 to {after}");
        }
    }
}

#[test]
fn a_pivot_that_is_only_rounding_gives_no_false_success_or_gain() {
    each_type!(|dev| {
        for ([p, q, r], row) in
            [([7., 0., 8.], 0), ([10., 3., 3.], 0), ([14., 5., 4.], 2), ([1.6, 0., 0.4], 0)]
        {
            check_noisy_pivot::<T>(dev, graph(3, [(0, 1, p), (0, 2, q), (1, 2, r)]), row);
        }
        let random = &mut seeded(2);
        // Each of these tiny solves waits for a GPU many times.
        for trial in 0..if dev.as_cuda().is_some() { 100 } else { 1500 } {
            let (n, unit) =
                (random.random_range(3..[4, 15][trial % 2]), [1.0, 1.0, 0.1][trial % 3]);
            let edges = (2..2 * n).map(|twice| twice / 2).map(|i| {
                (i, random.random_range(0..i), unit * f64::from(random.random_range(1..10)))
            });
            check_noisy_pivot::<T>(dev, graph(n, edges), trial / 6 % n);
        }
        Ok(())
    });
}
