//! GMRES on systems that have no solution.

use warpmath_sparse::device::ErrorKind::NotConverged;
use warpmath_sparse::device::{AnyDevice, Complex64, Result, Scalar};
use warpmath_test_support::{RngExt, assert_error, seeded};

use crate::harness::entries::Entries;
use crate::harness::problem::Method::Gmres;
use crate::harness::problem::Preconditioner::{Diagonal, Identity, Lu};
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
