//! Solves that must end without success.

use warpmath_sparse::device::ErrorKind::NotConverged;
use warpmath_sparse::device::{
    AnyDevice, Complex32, Complex64, Device, Result, Scalar, View, ViewMut,
};
use warpmath_sparse::{LinearOperator, Matrix, Report, Solver};
use warpmath_test_support::Layout::{RowMajor, Stepped};
use warpmath_test_support::{assert_error, hardware};

use crate::harness::entries::Entries;
use crate::harness::problem::Method::{Bicgstab, Cg, Gmres};
use crate::harness::problem::Preconditioner::Diagonal;
use crate::harness::problem::{METHODS, Method, Problem};
use crate::harness::{each_type, eps, rounded};

pub fn check_same_without_callback<T: Scalar>(
    dev: &AnyDevice,
    problem: &Problem,
    solver: &mut Solver<T>,
) -> Result<()> {
    let watched = problem.run(dev, solver)?;
    let unwatched = Problem { has_callback: false, ..problem.clone() }.run(dev, solver)?;
    assert_eq!(format!("{:?}", watched.result), format!("{:?}", unwatched.result));
    assert_eq!(watched.x, unwatched.x);
    Ok(())
}

/// A `Break` and a limit must leave the same iterate: the one whose residual was last reported.
pub fn check_stop_at<T: Scalar>(dev: &AnyDevice, method: Method, stop: usize) -> Result<()> {
    let problem = Problem { layouts: [RowMajor, Stepped], ..Problem::suiting::<T>(method, 200) };
    let limited = problem.run(dev, &mut method.solver::<T>().max_iterations(stop))?;
    let broken =
        Problem { break_at: stop, ..problem.clone() }.run(dev, &mut method.solver::<T>())?;
    assert_eq!(limited.history, broken.history);
    check_same_without_callback(dev, &problem, &mut method.solver::<T>().max_iterations(stop))?;
    for outcome in [limited, broken] {
        let report: Report = *outcome.result.as_ref().unwrap_err().detail().unwrap();
        assert_error(outcome.result, NotConverged, &[&format!("{stop} iteration"), "residual"]);
        assert_eq!(outcome.history.len(), stop);
        let (told, truth) =
            (outcome.history[stop - 1], problem.a.relative_residual(&problem.b, &outcome.x));
        assert!((told - truth).abs() <= 100.0 * eps::<T>(), "told {told:e}, but left {truth:e}");
        assert_eq!(report.iterations, stop);
        assert!((report.relative_residual - truth).abs() <= 100.0 * eps::<T>(), "{report:?}");
    }
    Ok(())
}

#[test]
fn a_limit_or_a_break_stops_at_exactly_that_iteration() {
    each_type!(|dev| {
        for method in METHODS {
            // For GMRES these are within a cycle, at its end, and in the next.
            [1, 3, 5, 7].into_iter().try_for_each(|stop| check_stop_at::<T>(dev, method, stop))?;
            let problem = Problem::suiting::<T>(method, 50);
            let idle = problem.run(dev, &mut method.solver::<T>().max_iterations(0))?;
            assert_error(idle.result, NotConverged, &[]);
            assert!(idle.x == problem.start && idle.history.is_empty());

            // Neither spoils a solve that has just converged.
            let (last, _) = problem.solve(dev, &mut method.solver::<T>());
            problem.solve(dev, &mut method.solver::<T>().max_iterations(last));
            Problem { break_at: last, ..problem }.solve(dev, &mut method.solver::<T>());
        }
        Ok(())
    });
}

#[test]
fn an_unreachable_tolerance_ends_with_the_best_that_the_type_allows() {
    each_type!(|dev| {
        for method in METHODS {
            let problem = Problem { preconditioner: Diagonal, ..Problem::suiting::<T>(method, 200) };
            // The recurrence's residual passes the first, and underflows on the way to the second.
            for (tolerance, limit) in [(1e-12, usize::MAX), (0.0, 300)] {
                let mut solver = method.solver::<T>().tolerance(tolerance).max_iterations(limit);
                let outcome = problem.run(dev, &mut solver)?;
                assert_error(outcome.result, NotConverged, &[]);
                assert!(outcome.history.len() < problem.break_at, "stagnation went unnoticed");
                assert!(problem.a.relative_residual(&problem.b, &outcome.x) < 1e-5);
            }
        }
        Ok(())
    }; f32, Complex32);
}

pub fn check_not_finite<T: Scalar>(dev: &AnyDevice, method: Method) -> Result<()> {
    let mut problems = [(); 4].map(|()| Problem::suiting::<T>(method, 70));
    problems[0].b[69] = f64::NAN.into();
    problems[1].b[0] = f64::INFINITY.into();
    problems[2].start[33] = f64::NAN.into();
    problems[3].a.list[100].2 = f64::NAN.into();
    for problem in problems {
        let outcome = problem.run(dev, &mut method.solver::<T>())?;
        assert_error(outcome.result, NotConverged, &["not finite"]);
        assert!(outcome.history.len() <= 1);
    }
    Ok(())
}

#[test]
fn nan_or_infinity_stops_a_solve_at_once() {
    each_type!(|dev| METHODS.into_iter().try_for_each(|method| check_not_finite::<T>(dev, method)));
}

/// The identity, but for NaN from its third call on.
struct Failing {
    len: usize,
    calls: usize,
}

impl LinearOperator<f64> for Failing {
    fn shape(&self) -> [usize; 2] {
        [self.len; 2]
    }

    fn apply(&mut self, dev: &AnyDevice, x: View<'_, f64>, mut y: ViewMut<'_, f64>) -> Result<()> {
        self.calls += 1;
        if self.calls < 3 {
            dev.copy(&x, &mut y)
        } else {
            dev.copy(&vec![f64::NAN; self.len], &mut y)
        }
    }
}

pub fn check_late_nan(dev: &AnyDevice, method: Method) -> Result<()> {
    let len = 70;
    let a = Matrix::new(dev, &Problem::suiting::<f64>(method, len).a.csr::<f64>())?;
    let (b, mut x, mut m) = (dev.full(len, 1.0)?, dev.zeros(len)?, Failing { len, calls: 0 });
    let result = method.solver().with(&a).preconditioner(&mut m).solve(dev, &b, &mut x);
    assert_error(result, NotConverged, &[]);
    assert!((3..10).contains(&m.calls), "{} calls", m.calls);
    Ok(())
}

#[test]
fn nan_in_the_middle_of_a_solve_stops_it() -> Result<()> {
    hardware()
        .iter()
        .try_for_each(|dev| METHODS.into_iter().try_for_each(|method| check_late_nan(dev, method)))
}

#[test]
fn a_breakdown_stops_a_solve_at_once_and_leaves_x_finite() -> Result<()> {
    let list = vec![(0, 1, Complex64::ONE), (1, 0, Complex64::ONE)];
    // Here `A b` is orthogonal to `b`, which only GMRES with two steps gets past.
    let mut exchange = Problem::of(Entries { shape: [2, 2], list }, rounded::<f64>);
    exchange.b[1] = Complex64::ZERO;
    let zero = Problem::of(Entries::diagonal([Complex64::ZERO; 9]), rounded::<f64>);
    for dev in hardware() {
        for (problem, method) in
            [Cg, Bicgstab, Gmres(1)].into_iter().flat_map(|m| [(&exchange, m), (&zero, m)])
        {
            let outcome = problem.run(&dev, &mut method.solver::<f64>().max_iterations(1000))?;
            let stalls = method == Gmres(1) && problem.a.shape == [2, 2];
            assert_error(
                outcome.result,
                NotConverged,
                &[if stalls { "no longer falls" } else { "broke down" }],
            );
            assert!(outcome.history.len() <= 10 && outcome.x.iter().all(|x| x.is_finite()));
            check_same_without_callback(&dev, problem, &mut method.solver::<f64>())?;
        }
        assert_eq!(exchange.solve(&dev, &mut Gmres(2).solver::<f64>()).0, 2);
    }
    Ok(())
}

#[test]
fn bicgstab_restarts_where_its_residual_is_orthogonal_to_the_first() {
    // With `b` the first unit vector, every later residual has a zero there.
    let rows = [(0, 0, 2.0), (1, 0, 1.0), (1, 1, 3.0), (2, 0, -1.0), (2, 1, 1.0), (2, 2, 5.0)];
    let list = Vec::from_iter(rows.map(|(row, column, value)| (row, column, value.into())));
    each_type!(|dev| {
        let mut problem = Problem::of(Entries { shape: [3, 3], list: list.clone() }, rounded::<T>);
        problem.b.fill(Complex64::ZERO);
        problem.b[0] = Complex64::ONE;
        problem.start.fill(Complex64::ZERO);
        let (iterations, _) = problem.solve(dev, &mut Bicgstab.solver::<T>());
        assert!((2..=4).contains(&iterations), "{iterations}");
        check_same_without_callback(dev, &problem, &mut Bicgstab.solver::<T>())
    });
}
