//! MINRES on indefinite systems, and flexible GMRES with a preconditioner that changes.

use warpmath_sparse::device::{AnyDevice, Device, ErrorKind, Result, View, ViewMut};
use warpmath_sparse::{Csr, Jacobi, LinearOperator, Matrix, Solver};
use warpmath_test_support::Layout::RowMajor;
use warpmath_test_support::{assert_error, devices, hardware};

use crate::harness::entries::Entries;
use crate::harness::problem::{Problem, system};
use crate::harness::{Values, each_type, is_single, place, read, rounded};

#[test]
fn minres_solves_an_indefinite_system_with_a_falling_residual() {
    each_type!(|dev| {
        let definite = system(400, true, rounded::<T>);
        let a = definite.map(|i, j, value| if i == j && i % 3 == 0 { -value } else { value });
        let problem = Problem::of(a, rounded::<T>);
        let (plain, _) = problem.solve(dev, &mut Solver::<T>::minres());
        assert!(problem.run(dev, &mut Solver::<T>::minres())?.history.is_sorted_by(|a, b| a >= b));

        let (a, jacobi) =
            (Matrix::new(dev, &problem.a.csr::<T>())?, Jacobi::new(dev, &definite.csr())?);
        let (b, mut x) =
            (place::<T>(dev, RowMajor, &problem.b), place::<T>(dev, RowMajor, &problem.start));
        let report = Solver::minres().with(&a).preconditioner(&jacobi).solve(dev, &b, &mut x)?;
        assert!(report.iterations < plain);
        assert!(
            problem.a.relative_residual(&problem.b, &read(&x))
                <= if is_single::<T>() { 1e-5 } else { 1e-8 }
        );

        let indefinite = Jacobi::new(dev, &problem.a.csr::<T>())?;
        let outcome = Solver::minres().with(&a).preconditioner(&indefinite).solve(
            dev,
            &b,
            &mut dev.zeros(400)?,
        );
        assert_error(outcome, ErrorKind::NotConverged, &["broke down"]);
        Ok(())
    });
}

/// The solution is so long that a criterion relative to `|A| |x|` would stop at a residual of 0.14.
#[test]
fn minres_is_judged_on_the_residual_and_not_on_the_size_of_x() -> Result<()> {
    let a = Entries::diagonal((0..50).map(|i| f64::from(i).max(1e-6).into()));
    let problem = Problem { b: Values::ones(&[50][..]), ..Problem::of(a, rounded::<f64>) };
    for dev in &devices() {
        let outcome = problem.run(dev, &mut Solver::<f64>::minres().tolerance(1e-5))?;
        assert!(
            outcome.result.is_ok() && problem.a.relative_residual(&problem.b, &outcome.x) <= 1e-5
        );
    }
    Ok(())
}

/// The least residual is the part of `b` along the constant null vector.
#[test]
fn minres_keeps_the_least_residual_of_a_system_with_no_solution() -> Result<()> {
    let (grid, mut degrees) = (Entries::stencil(30, 0.0, 0.0), [0.0; 900]);
    grid.list.iter().for_each(|&(i, _, value)| degrees[i] -= value.re);
    let problem = Problem::of(
        grid.map(|i, j, value| if i == j { degrees[i].into() } else { value }),
        rounded::<f64>,
    );
    let (centred, size) =
        (&problem.b - problem.b.mean().unwrap(), problem.b.mapv(|b| b.norm_sqr()).sum().sqrt());
    for dev in &hardware() {
        for offset in [1e-7, 0.1] {
            let problem = Problem { b: &centred + offset, ..problem.clone() };
            let outcome = problem.run(dev, &mut Solver::<f64>::minres())?;
            assert_error(outcome.result, ErrorKind::NotConverged, &[]);
            assert!(
                problem.a.relative_residual(&problem.b, &outcome.x) < 1.1 * 30.0 * offset / size
            );
        }
    }
    Ok(())
}

/// A rough inner solve, which is not linear in its right-hand side.
struct InnerSolve<'a>(&'a Matrix<f64>, Solver<f64>);

impl LinearOperator<f64> for InnerSolve<'_> {
    fn shape(&self) -> [usize; 2] {
        self.0.shape()
    }

    fn apply(&mut self, dev: &AnyDevice, x: View<f64>, mut y: ViewMut<f64>) -> Result<()> {
        dev.copy(&[0.0], &mut y)?;
        self.1.with(self.0).solve(dev, &x, &mut y).map(drop)
    }
}

#[test]
fn flexible_gmres_takes_an_inner_solve() -> Result<()> {
    let problem = Problem::of(Entries::stencil(30, 4.0, 0.5), rounded::<f64>);
    for dev in &hardware() {
        let (a, b) = (Matrix::new(dev, &problem.a.csr())?, place::<f64>(dev, RowMajor, &problem.b));
        let mut x = place::<f64>(dev, RowMajor, &problem.start);
        let inner = InnerSolve(&a, Solver::gmres(10).tolerance(0.3));
        let report = Solver::fgmres(30).with(&a).preconditioner(inner).solve(dev, &b, &mut x)?;
        // Each iteration gains at least what its inner solve does.
        assert!(
            report.iterations <= 16 && problem.a.relative_residual(&problem.b, &read(&x)) <= 1e-8
        );
    }
    Ok(())
}

#[test]
fn a_stall_in_single_precision_says_what_to_do() -> Result<()> {
    let csr: Csr<f32> = Entries::stencil(30, 4.0, 0.0).csr();
    for dev in &hardware() {
        let (a, b) = (Matrix::new(dev, &csr)?, dev.full(900, 0.1)?);
        for solver in [Solver::cg(), Solver::minres(), Solver::gmres(40), Solver::lsqr()] {
            let outcome = solver.tolerance(1e-9).with(&a).solve(dev, &b, &mut dev.zeros(900)?);
            assert_error(outcome, ErrorKind::NotConverged, &["raise the tolerance", "f64"]);
        }
    }
    Ok(())
}
