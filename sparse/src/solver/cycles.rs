//! What every method shares: it runs in cycles, each of which starts from the true residual.

use warpmath_device::Result;
use warpmath_device::backend::{Backend, ElementType, RawView, RawViewMut, ensure, error};

use super::runner::{Ending, Preconditioner, Problem, Runner};
use super::workspace::{Vectors, Workspace};
use super::{Report, bicgstab, cg, gmres};
use crate::arguments::{Signature, square};
use crate::sweep::{Aim, Coefficient, Kind, RESIDUAL, SPARE, Sweep};

pub(super) const ROUTINE: &str = "solve";
/// Enough for several iterations of GMRES between two looks.
const MIN_SLOTS: usize = 1024;
/// A cycle may get lost at a peak of its residual, so this many in a row may end with no gain.
const PATIENCE: usize = 8;

#[derive(Clone, Copy, Debug)]
pub(super) enum Method {
    Cg,
    Bicgstab,
    Gmres { restart: usize },
}

impl Method {
    /// The most that a cycle takes.
    fn vectors(self, m: &Preconditioner) -> usize {
        match self {
            Self::Cg => cg::VECTORS,
            Self::Bicgstab => bicgstab::vectors(!matches!(m, Preconditioner::None)),
            Self::Gmres { restart } => restart + gmres::VECTORS_BESIDE_BASIS,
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
        let rows = square(ROUTINE, "the operator", shape)?;
        self.check(backend, &problem.preconditioner, shape)?;
        let all_rows = problem.joint.as_ref().map_or(rows, |joint| joint.all_rows());
        let limit = self.max_iterations.unwrap_or(all_rows.saturating_mul(10).max(1000));
        let (method, slots) = match self.method {
            Method::Gmres { restart } => {
                let restart = restart.min(all_rows).min(limit);
                (Method::Gmres { restart }, MIN_SLOTS + restart)
            }
            other => (other, MIN_SLOTS),
        };
        let signature =
            Signature { routine: ROUTINE, names: ["b", "x"], shape, reads_output: true };
        // The outcome is wrapped, so that `x` is unpacked whatever that is.
        signature.call(backend, (b, x), [&shape[..1]; 2], |b, x| {
            let Workspace { vectors, scalars } =
                Workspace::reuse(kept, problem.device, (b.element(), rows), slots)?;
            if let Some(joint) = &mut problem.joint {
                // Once under way, a process that ran out of memory could not tell the others.
                vectors.first(method.vectors(&problem.preconditioner))?;
                let settings = format!(
                    "{method:?} with {}, a tolerance of {:e} and at most {limit} iterations",
                    problem.preconditioner.description(),
                    self.tolerance
                );
                joint.start(&settings, problem.callback.is_some())?;
            }
            let mut runner = Runner::new(problem, scalars, limit);
            Ok(Self { method, ..self }.run_cycles(&mut runner, vectors, b, x, all_rows))
        })?
    }

    fn check(self, backend: Backend, m: &Preconditioner, shape: [usize; 2]) -> Result<()> {
        let tolerance = self.tolerance;
        ensure!(
            tolerance >= 0.0,
            InvalidArgument,
            "{ROUTINE}: the tolerance is {tolerance}; expected 0 or more"
        );
        ensure!(
            !matches!(self.method, Method::Gmres { restart: 0 }),
            InvalidArgument,
            "{ROUTINE}: the restart of GMRES is 0; expected at least 1"
        );
        let own = match m {
            Preconditioner::None => shape,
            Preconditioner::Operator(m) => m.shape(),
            Preconditioner::Weights(weights) => {
                backend.admit_input(ROUTINE, "preconditioner", weights)?;
                [weights.shape()[0]; 2]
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
        b: &RawView,
        x: &mut RawViewMut,
        all_rows: usize,
    ) -> Result<Report> {
        let Some(scale) = scale_of(runner, b, all_rows)? else {
            runner.sweep(Sweep::new(Kind::Scale), &[x], &[b])?;
            return Ok(Report { iterations: 0, relative_residual: 0.0 });
        };
        let cosine = match self.method {
            Method::Bicgstab => bicgstab::least_cosine(b.element().real()),
            _ => 0.0,
        };
        let (mut best, mut setbacks, mut margin, mut ending) = (f64::INFINITY, 0, 1.0, None);
        loop {
            // r = scale (b - A x)
            let r = &mut vectors.first(1)?[0].view_mut();
            runner.apply(x, r)?;
            let residual = Sweep::new(Kind::Residual).with([Coefficient::constant(scale)]);
            runner.resume().sweep(residual.summing([RESIDUAL, SPARE]), &[r], &[b])?;
            let [square, square_of_b] = runner.read([RESIDUAL, SPARE])?;

            let (iterations, relative_residual) =
                (runner.iterations, (square / square_of_b).sqrt());
            setbacks = if square < best { 0 } else { setbacks + 1 };
            let why = match ending {
                _ if relative_residual <= self.tolerance => {
                    return Ok(Report { iterations, relative_residual });
                }
                _ if !square.is_finite() => "the residual is not finite",
                Some(Ending::Breakdown) => "the method broke down",
                Some(Ending::Stopped) => "the callback stopped it",
                _ if runner.iterations_left() == 0 => "it reached its limit",
                Some(Ending::Lost) if setbacks <= PATIENCE => "",
                _ if setbacks > 0 => "the residual no longer falls",
                _ => "",
            };
            if !why.is_empty() {
                return Err(error!(
                    NotConverged,
                    "{ROUTINE}: {why} after {iterations} iteration{}, at a relative residual of \
                     {relative_residual:.3e}; expected at most {:e}",
                    if iterations == 1 { "" } else { "s" },
                    self.tolerance
                ));
            }
            // Rounding has parted the method's own residual from the true one, so it aims lower.
            if ending == Some(Ending::Converged) {
                margin /= 2.0;
            }
            best = best.min(square);
            let target = (margin * self.tolerance).powi(2) * square_of_b;
            runner.aim_at(Aim { target, noise: cosine * cosine * square }, square_of_b);
            ending = Some(match self.method {
                Method::Cg => cg::cycle(runner, vectors, x, scale),
                Method::Bicgstab => bicgstab::cycle(runner, vectors, x, scale),
                Method::Gmres { restart } => {
                    gmres::cycle(runner, vectors, x, scale, restart, square)
                }
            }?);
        }
    }
}

/// The power of two that brings the elements of `b` near 1, so that their squares stay in range.
/// There is none if all are zero.
fn scale_of(runner: &mut Runner, b: &RawView, all_rows: usize) -> Result<Option<f64>> {
    const SHRINK: f64 = 1.0 / (1u128 << 64) as f64;
    let measure = Sweep::new(Kind::Measure).with([Coefficient::constant(SHRINK)]);
    runner.resume().sweep(measure.summing([RESIDUAL, SPARE]), &[], &[b])?;
    let ([sum, shrunk], count) = (runner.read([RESIDUAL, SPARE])?, all_rows as f64);
    let exponent = if sum.is_finite() { sum.log2() } else { shrunk.log2() - SHRINK.log2() };
    let most = if b.element().real() == ElementType::F32 { 100 } else { 900 };
    Ok((sum != 0.0).then(|| 2f64.powi(((count.log2() - exponent) as i32).clamp(-most, most))))
}
