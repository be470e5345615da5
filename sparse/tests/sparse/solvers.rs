//! Solves that must succeed. The modules have the harder cases, and the solves that must fail.

pub mod allocations;
mod graded;
mod indefinite;
mod least_squares;
pub mod scales;
pub mod singular;
pub mod stops;

use warpmath_runtime::{narrow, widen};
use warpmath_sparse::device::ndarray::s;
use warpmath_sparse::device::{
    AnyDevice, Complex64, Device, Error, ErrorKind, Result, View, ViewMut,
};
use warpmath_sparse::{Csr, LinearOperator, Matrix, Solver};
use warpmath_test_support::Layout::{Offset, Reversed, RowMajor, Stepped};
use warpmath_test_support::{assert_error, devices, hardware};

use crate::harness::entries::Entries;
use crate::harness::problem::Method::{Bicgstab, Cg, Gmres};
use crate::harness::problem::Preconditioner::{Cholesky, Diagonal, Identity, Lu};
use crate::harness::problem::{METHODS, Problem, system};
use crate::harness::{NAN, Values, each_type, is_single, place, read, rounded};

#[test]
fn better_preconditioners_take_fewer_iterations() {
    each_type!(|dev| {
        for method in METHODS {
            let solver = &mut method.solver::<T>();
            let mut count = |problem: &Problem, preconditioner| {
                Problem { preconditioner, ..problem.clone() }.solve(dev, solver).0
            };
            let problem = Problem::suiting::<T>(method, 500);
            let [none, jacobi, lu] = [Identity, Diagonal, Lu].map(|kind| count(&problem, kind));
            assert!(none > jacobi && jacobi > lu);
            let hermitian = Problem::suiting::<T>(Cg, 500);
            assert!(count(&hermitian, Diagonal) > count(&hermitian, Cholesky));
        }
        Ok(())
    });
}

/// A wrong coefficient or conjugate often still converges, but loses this.
#[test]
fn a_matrix_with_few_eigenvalues_takes_as_many_iterations() {
    each_type!(|dev| {
        // A restart beyond the size must not be allocated.
        for method in [Cg, Bicgstab, Gmres(usize::MAX)] {
            for (n, count) in [(1, 1), (40, 1), (40, 4)] {
                let twist = if method == Cg { 0.0 } else { 1.0 };
                let eigenvalue = |i: f64| rounded::<T>(Complex64::new(1.0 + i, twist * (i - 1.0)));
                let a = Entries::diagonal((0..n).map(|i| eigenvalue(f64::from(i % count))));
                let problem = Problem::of(a, rounded::<T>);
                assert_eq!(problem.solve(dev, &mut method.solver::<T>()).0, count as usize);
            }
        }
        Ok(())
    });
}

#[test]
fn a_grid_stands_for_its_points_in_row_major_order() -> Result<()> {
    let csr = Csr::from_triplets([6, 6], (0..6).map(|i| (i, i, 1.0 / (1 + i) as f64)))?;
    for dev in &devices() {
        let (a, b) = (Matrix::new(dev, &csr)?, dev.full([2, 3], 1.0)?);
        let (mut plain, mut padded) = (dev.zeros([2, 3])?, dev.zeros([2, 4])?);
        for mut x in [plain.slice_mut(s![.., ..])?, padded.slice_mut(s![.., 1..])?] {
            Solver::cg().tolerance(1e-12).with(&a).solve(dev, &b, &mut x)?;
            assert!((1..).zip(x.to_vec()?).all(|(i, x)| (x - f64::from(i)).abs() < 1e-10));
        }
        let turned = Solver::cg().with(&a).solve(dev, &b, &mut dev.zeros([3, 2])?);
        assert_error(turned, ErrorKind::Shape, &["`b`"]);
    }
    Ok(())
}

#[test]
fn an_exact_preconditioner_takes_one_iteration() {
    each_type!(|dev| {
        let tridiagonal = system(100, true, rounded::<T>).filter(|i, j| i.abs_diff(j) <= 1);
        let problem = Problem::of(tridiagonal, rounded::<T>);
        for (method, preconditioner) in METHODS.into_iter().zip([Cholesky, Lu, Lu, Cholesky, Lu]) {
            let problem = Problem { preconditioner, ..problem.clone() };
            assert_eq!(problem.solve(dev, &mut method.solver::<T>()).0, 1);
        }
        Ok(())
    });
}

#[test]
fn the_scale_the_strides_and_the_start_are_respected() {
    each_type!(|dev| {
        for method in METHODS {
            let (problem, solver) = (Problem::suiting::<T>(method, 130), &mut method.solver::<T>());
            let problem = Problem { preconditioner: Diagonal, ..problem };
            let (iterations, x) = problem.solve(dev, solver);
            let scale = if is_single::<T>() { 1e25 } else { 1e200 };
            for (scale, layouts) in [(scale, [Stepped, Offset]), (1.0 / scale, [Offset, Reversed])]
            {
                let b = problem.b.mapv(|b| rounded::<T>(b * scale));
                let scaled = Problem { b, layouts, ..problem.clone() };
                assert!(scaled.solve(dev, solver).0.abs_diff(iterations) <= 2);
            }
            let start = x.mapv(|x| rounded::<T>(x * 1.001));
            let near = Problem { start, layouts: [Reversed, Stepped], ..problem.clone() };
            assert!((1..iterations).contains(&near.solve(dev, solver).0));
            assert!(Problem { start: x.clone(), ..problem }.solve(dev, solver) == (0, x));
        }
        Ok(())
    });
}

#[test]
fn a_zero_right_side_gives_zero_at_once() -> Result<()> {
    for dev in devices() {
        for (method, n) in METHODS.into_iter().flat_map(|method| [(method, 0), (method, 40)]) {
            let problem = Problem::suiting::<f64>(method, n);
            let problem = Problem { b: problem.start, start: problem.b, ..problem };
            let outcome = problem.run(&dev, &mut method.solver::<f64>())?;
            let report = outcome.result?;
            assert_eq!((report.iterations, report.relative_residual), (0, 0.0));
            assert!(outcome.x == problem.b && outcome.history.is_empty());
        }
    }
    Ok(())
}

#[test]
fn a_used_solver_gives_the_bits_of_a_new_one() -> Result<()> {
    for method in METHODS {
        let used = &mut method.solver::<f64>();
        for (n, preconditioner) in [(90, Identity), (700, Lu), (33, Diagonal)] {
            let problem = Problem { preconditioner, ..Problem::suiting::<f64>(method, n) };
            let spoilt = Problem {
                a: problem.a.map(|_, _, _| NAN),
                preconditioner: Identity,
                ..problem.clone()
            };
            for dev in hardware() {
                // This leaves NaN in the workspace.
                assert_error(spoilt.run(&dev, used)?.result, ErrorKind::NotConverged, &[]);
                assert!(
                    problem.solve(&dev, used) == problem.solve(&dev, &mut method.solver::<f64>())
                );
            }
        }
    }
    Ok(())
}

/// An operator that multiplies on the host, and fails once it has been applied `limit` times.
struct Counted {
    a: Entries,
    calls: usize,
    limit: usize,
}

impl LinearOperator<f64> for Counted {
    fn shape(&self) -> [usize; 2] {
        self.a.shape
    }

    fn apply(&mut self, dev: &AnyDevice, x: View<'_, f64>, mut y: ViewMut<'_, f64>) -> Result<()> {
        if self.calls == self.limit {
            return Err(Error::new(ErrorKind::Io, "the operator gave up"));
        }
        self.calls += 1;
        let x: Values = x.to_ndarray()?.mapv(widen);
        let product = self.a.product([Complex64::ONE, Complex64::ZERO], &x, &x);
        dev.copy(&Vec::from_iter(product.iter().map(|y| narrow::<f64>(y.value))), &mut y)
    }
}

#[test]
fn operators_need_no_matrix_and_their_errors_come_back() -> Result<()> {
    for dev in hardware() {
        for (method, products) in [(Cg, 1), (Bicgstab, 2), (Gmres(50), 1)] {
            let Problem { a, b, start, .. } = Problem::suiting::<f64>(method, 100);
            let inverse = a.filter(|i, j| i == j).map(|_, _, value| value.inv());
            let [mut a, mut m] = [a, inverse].map(|a| Counted { a, calls: 0, limit: usize::MAX });
            let (mut solver, right) = (method.solver().tolerance(1e-12), place(&dev, RowMajor, &b));
            let mut x = place(&dev, RowMajor, &start);
            let report = solver.with(&mut a).preconditioner(&mut m).solve(&dev, &right, &mut x)?;
            assert!(a.a.relative_residual(&b, &read(&x)) <= 1.01e-12);
            // The true residual takes a product at each end, and BiCGSTAB may stop half way.
            let least = products * report.iterations;
            let most = least + if dev.as_cuda().is_some() { 64 } else { 3 };
            assert!((least..=most).contains(&a.calls), "{} products, {report:?}", a.calls);

            a.limit = a.calls + 4;
            let failed =
                solver.with(&mut a).solve(&dev, &right, &mut place(&dev, RowMajor, &start));
            assert_error(failed, ErrorKind::Io, &["the operator gave up"]);
        }
    }
    Ok(())
}
