//! The outer loop of every method. It runs the method in cycles, each of which starts from the true
//! residual `b - A x`, and it decides when a solve has succeeded or failed.

use warpmath_device::Result;
use warpmath_runtime::cuda::{compiling_in_parallel, forbid_wait};
use warpmath_runtime::{Backend, Purpose, RawArray, RawView, RawViewMut, ensure};

use super::failure::Failure;
use super::gmres::Gmres;
use super::kernels::chain::StoppingCriterion;
use super::kernels::{FusedVectorOp, VectorKernel};
use super::residual::{self, Goal};
use super::runner::{Ending, Preconditioner, Problem, Runner};
use super::scaling::Magnitude;
use super::tuning::{MAX_SETBACKS, MIN_RHO_COSINE, MIN_SCALARS};
use super::workspace::{Vectors, Workspace};
use super::{Report, bicgstab, cg, gmres, lsqr, minres};
use crate::common::arguments::{Signature, square};
use crate::common::precision::{Precision, power_of_two};

pub(super) const ROUTINE: &str = "solve";

#[derive(Clone, Copy, Debug)]
pub(super) enum Method {
    Cg,
    Bicgstab,
    Gmres { restart: usize, is_flexible: bool },
    Minres,
    Lsqr,
}

impl Method {
    /// The most vectors of each list that a cycle takes.
    fn vectors(self, m: &Preconditioner) -> [usize; 2] {
        let is_preconditioned = !matches!(m, Preconditioner::None);
        match self {
            Self::Cg => [cg::VECTORS, 0],
            Self::Bicgstab => [bicgstab::vectors(is_preconditioned), 0],
            Self::Gmres { restart, is_flexible } => {
                [restart + gmres::VECTORS_BESIDE_BASIS, if is_flexible { restart } else { 0 }]
            }
            Self::Minres => minres::vectors(is_preconditioned),
            Self::Lsqr => lsqr::VECTORS,
        }
    }
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Settings {
    pub method: Method,
    pub tolerance: f64,
    pub max_iterations: Option<usize>,
}

impl Settings {
    pub fn solve(
        self,
        kept: &mut Option<Workspace>,
        mut problem: Problem,
        b: &RawView,
        x: &mut RawViewMut,
    ) -> Result<Report> {
        let (backend, shape) = (Backend::of(problem.device), problem.a.shape());
        self.check(backend, &problem, shape)?;
        let [rows, columns] = shape;
        if let Backend::Cuda(_) = backend {
            forbid_wait(ROUTINE)?;
        }
        let global_rows =
            problem.collective.as_ref().map_or(rows, |collective| collective.global_rows());
        let limit = self.max_iterations.unwrap_or(global_rows.saturating_mul(10).max(1000));
        let (method, scalar_count) = match self.method {
            Method::Gmres { restart, is_flexible } => {
                let restart = restart.min(global_rows).min(limit);
                let is_flexible =
                    is_flexible && !matches!(problem.preconditioner, Preconditioner::None);
                (Method::Gmres { restart, is_flexible }, MIN_SCALARS + restart)
            }
            other => (other, MIN_SCALARS),
        };
        // One grid of the operator's size stands for a vector.
        if b.shape().len() > 1
            && b.shape() == x.shape()
            && b.shape().iter().product::<usize>() == rows
        {
            return self.solve_on_grid(kept, problem, b, x);
        }
        let signature =
            Signature { routine: ROUTINE, names: ["b", "x"], shape, reads_output: true };
        // The outcome is wrapped, so that a strided `x` is copied back even after an error.
        signature.call(backend, (b, x), [&[rows], &[columns]], |b, x| {
            let Workspace { vectors, scalars, gmres } =
                Workspace::reuse(kept, problem.device, (b.element(), shape), scalar_count)?;
            gmres.reset(matches!(method, Method::Gmres { is_flexible: true, .. }));
            if let Some(collective) = &mut problem.collective {
                // Once under way, a process that ran out of memory could not tell the others.
                vectors.both(method.vectors(&problem.preconditioner))?;
                if let Method::Gmres { restart, .. } = method {
                    gmres.reserve(restart)?;
                }
                let settings = format!(
                    "{method:?} with {}, a tolerance of {:e} and at most {limit} iterations",
                    problem.preconditioner.description(),
                    self.tolerance
                );
                collective.start(&settings, problem.callback.is_some())?;
            }
            let is_collective = problem.collective.is_some();
            let mut runner = Runner::new(problem, scalars, limit, Precision::of(b.element()));
            let mut run = || match method {
                Method::Lsqr => lsqr::solve(&mut runner, vectors, self.tolerance, b, x),
                _ => Self { method, ..self }.run_cycles(&mut runner, vectors, gmres, b, x),
            };
            // An operator's error must reach the other processes, so it cannot be deferred.
            Ok(if is_collective { run() } else { compiling_in_parallel(run) })
        })?
    }

    /// Solves in views of the grids as vectors, or in copies where their strides allow no such view.
    fn solve_on_grid(
        self,
        kept: &mut Option<Workspace>,
        problem: Problem,
        b: &RawView,
        x: &mut RawViewMut,
    ) -> Result<Report> {
        let (backend, rows) = (Backend::of(problem.device), &[b.layout().count()]);
        backend.acquire_read(ROUTINE, "b", b)?;
        backend.acquire_write(ROUTINE, "x", x)?;
        let copy = |grid: &RawView| {
            let is_needed = grid.reshape(rows).is_err();
            is_needed
                .then(|| RawArray::copy_of(ROUTINE, backend, grid, Purpose::Workspace))
                .transpose()
        };
        let (own_b, own_x) = (copy(b)?, copy(x.view())?);
        let b = &own_b.as_ref().map_or(*b, RawArray::view).reshape(rows)?;
        let Some(mut own_x) = own_x else {
            return self.solve(kept, problem, b, &mut x.reborrow().into_reshaped(rows)?);
        };
        let outcome = self.solve(kept, problem, b, &mut own_x.view_mut().into_reshaped(rows)?);
        backend.copy(ROUTINE, &own_x.view(), x).and(outcome)
    }

    fn check(self, backend: Backend, problem: &Problem, shape: [usize; 2]) -> Result<()> {
        let (tolerance, m) = (self.tolerance, &problem.preconditioner);
        if let Method::Lsqr = self.method {
            ensure!(
                matches!(m, Preconditioner::None) && problem.collective.is_none(),
                InvalidArgument,
                "{ROUTINE}: LSQR has a preconditioner or a distributed operator; expected neither"
            );
        } else {
            square(ROUTINE, "the operator", shape)?;
        }
        ensure!(
            tolerance >= 0.0,
            InvalidArgument,
            "{ROUTINE}: the tolerance is {tolerance}; expected 0 or more"
        );
        ensure!(
            !matches!(self.method, Method::Gmres { restart: 0, .. }),
            InvalidArgument,
            "{ROUTINE}: the restart of GMRES is 0; expected at least 1"
        );
        let own = match m {
            Preconditioner::None => shape,
            Preconditioner::Operator(m) => m.shape(),
            Preconditioner::Jacobi(inverse_diagonal) => {
                backend.acquire_read(ROUTINE, "preconditioner", inverse_diagonal)?;
                [inverse_diagonal.shape()[0]; 2]
            }
        };
        ensure!(
            own == shape,
            Shape,
            "{ROUTINE}: the preconditioner has shape {own:?}; expected {shape:?}, as the operator"
        );
        Ok(())
    }

    fn run_cycles(
        self,
        runner: &mut Runner,
        vectors: &mut Vectors,
        gmres: &mut Gmres,
        b: &RawView,
        x: &mut RawViewMut,
    ) -> Result<Report> {
        match runner.measure([b])? {
            [Magnitude::Zero] => {
                clear(runner, b, x)?;
                return Ok(Report { iterations: 0, relative_residual: 0.0 });
            }
            [Magnitude::Exponent(exponent)] => runner.units = runner.units.with_b(exponent),
            [Magnitude::NotFinite] => {}
        }
        let cosine = match self.method {
            Method::Bicgstab => MIN_RHO_COSINE * runner.units.precision.epsilon(),
            _ => 0.0,
        };
        let [square, square_of_b] = first_residual(runner, vectors, b, x)?;
        let goal = Goal { b, square_of_b, tolerance: self.tolerance };
        let mut residual =
            goal.check(runner, vectors, x.view(), square, Some(square.sqrt()), 0.0)?;
        let (mut best, mut setbacks, mut margin, mut ending) = (f64::INFINITY, 0, 1.0, None);
        loop {
            let (iterations, square) = (runner.iterations, residual.square);
            let relative_residual = goal.relative(residual.bound());
            let report = Report { iterations, relative_residual };
            setbacks = if square < best { 0 } else { setbacks + 1 };
            let failure = match ending {
                _ if relative_residual <= self.tolerance => return Ok(report),
                _ if !square.is_finite() => Some(Failure::NotFinite),
                _ if goal.is_met_by(residual.norm()) => Some(Failure::Hidden),
                Some(Ending::Breakdown) => Some(Failure::Breakdown),
                Some(Ending::Stopped) => Some(Failure::Stopped),
                _ if runner.iterations_left() == 0 => Some(Failure::Limit),
                Some(Ending::RhoBreakdown) if setbacks <= MAX_SETBACKS => None,
                _ => (setbacks > 0).then_some(Failure::Stalled),
            };
            if let Some(failure) = failure {
                return Err(failure.error(runner.units.precision, self.tolerance, report));
            }
            // Rounding has made the method's own residual smaller than the true one, so the next
            // cycle aims lower.
            if ending == Some(Ending::Converged) {
                margin /= 2.0;
            }
            best = best.min(square);
            let target = (margin * self.tolerance).powi(2) * square_of_b;
            runner.set_criterion(
                StoppingCriterion { target, rho_noise: cosine * cosine * square },
                square_of_b,
            );
            ending = Some(match self.method {
                Method::Cg => cg::cycle(runner, vectors, x),
                Method::Bicgstab => bicgstab::cycle(runner, vectors, x),
                Method::Gmres { restart, .. } => gmres.cycle(runner, vectors, restart, square),
                Method::Minres => minres::cycle(runner, vectors, b, x, square),
                Method::Lsqr => unreachable!("it has its own cycles"),
            }?);
            if ending == Some(Ending::Rescaled) {
                best = f64::INFINITY;
                [residual.square, _] = residual::compute(runner, vectors, b, x.view(), 1.0)?;
            } else if matches!(self.method, Method::Gmres { .. }) {
                residual = gmres.update_x(runner, vectors, &goal, x, residual)?;
            } else {
                residual =
                    goal.assess(runner, vectors, x.view(), Some(runner.estimate.sqrt()), 0.0)?;
            }
        }
    }
}

/// `x = 0`, for a finite `b`.
fn clear(runner: &mut Runner, b: &RawView, x: &mut RawViewMut) -> Result<()> {
    runner.resume().run(FusedVectorOp::new(VectorKernel::Scale), &[x], &[b])
}

/// The squared norms of the start's residual and of `b`. Zero replaces a finite start so far
/// off that `b` is lost in the rounding of `A x`: the units leave no room for a larger residual.
fn first_residual(
    runner: &mut Runner,
    vectors: &mut Vectors,
    b: &RawView,
    x: &mut RawViewMut,
) -> Result<[f64; 2]> {
    let squares @ [square, square_of_b] = residual::compute(runner, vectors, b, x.view(), 1.0)?;
    let is_near = square / square_of_b <= power_of_two(2 * runner.units.precision.digits);
    if is_near || runner.iterations_left() == 0 {
        return Ok(squares);
    }
    let squares = residual::compute(runner, vectors, b, x.view(), 0.0)?;
    if squares[0].is_finite() {
        clear(runner, b, x)?;
    }
    Ok(squares)
}
