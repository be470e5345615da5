//! The preconditioned Lanczos process, in Paige's order, for MINRES and for estimates of the
//! largest eigenvalue.
//!
//! No pass is spent on normalising. A vector keeps its norm `beta`, which goes into the
//! coefficients of the next step.

use warpmath_device::{AnyDevice, Result, Scalar};
use warpmath_runtime::{RawArray, RawView};

use super::kernels::chain::{Coefficient, FIRST_FREE, ScalarId, UNUSED};
use super::kernels::{FusedVectorOp, VectorKernel};
use super::runner::{Preconditioner, Problem, Runner};
use super::tuning::{EIGENVALUE_MARGIN, LANCZOS_STEPS, MIN_SCALARS};
use super::workspace::Workspace;
use crate::common::precision::Precision;
use crate::{LinearOperator, Matrix};

/// `beta^2 alpha`
const Z_Q: ScalarId = FIRST_FREE;
/// `beta^2`
const U_Z: ScalarId = FIRST_FREE + 1;

pub(super) struct Lanczos<'a> {
    /// The newest vector, and the one before it.
    pub u: &'a mut RawArray,
    old_u: &'a mut RawArray,
    /// `M u`, which is `u` itself without a preconditioner.
    z: Option<&'a mut RawArray>,
    /// `A z` before a step, and after it the `z` before, if there is a preconditioner.
    q: &'a mut RawArray,
    /// The norms of `u` and of the vector before it, in the inner product of `M`.
    pub beta: f64,
    old_beta: f64,
}

impl<'a> Lanczos<'a> {
    pub fn vectors(is_preconditioned: bool) -> usize {
        3 + usize::from(is_preconditioned)
    }

    /// Starts from `first`, which must be finite. It returns `None` if the units have moved.
    pub fn new(
        runner: &mut Runner,
        vectors: &'a mut [RawArray],
        first: &RawView,
    ) -> Result<Option<Self>> {
        let [u, old_u, q, z @ ..] = vectors else { unreachable!() };
        runner.copy(first, &mut u.view_mut())?;
        // The first step multiplies it by zero, which would not remove an earlier solve's NaN.
        runner.copy(first, &mut old_u.view_mut())?;
        let mut own = Self { u, old_u, z: z.first_mut(), q, beta: 0.0, old_beta: f64::INFINITY };
        if let Some(z) = &mut own.z {
            runner.precondition(first, &mut z.view_mut())?;
        }
        own.multiply(runner)?;
        let z = own.z.as_ref().unwrap_or(&own.u).view();
        if !runner.find_units([first, &z, &own.q.view()])? {
            return Ok(None);
        }
        sum_u_z(runner, first, &z)?;
        own.beta = runner.fetch(U_Z + 1)?[U_Z as usize].re.sqrt();
        Ok(Some(own))
    }

    /// `q = A z`, which must come before each step but the first.
    pub fn multiply(&mut self, runner: &mut Runner) -> Result<()> {
        runner.apply(&self.z.as_ref().unwrap_or(&self.u).view(), &mut self.q.view_mut())
    }

    /// The `z` from which the last step started.
    pub fn old_z(&self) -> RawView<'_> {
        if self.z.is_some() { self.q.view() } else { self.old_u.view() }
    }

    /// Makes the next vector, and returns the new entry on the diagonal of the tridiagonal matrix.
    /// The one beside it is `beta`, which is NaN if the preconditioner is not definite.
    pub fn step(&mut self, runner: &mut Runner) -> Result<f64> {
        let (unit, beta) = (runner.units, self.beta);
        let (u, z) = (&self.u.view(), &self.z.as_ref().unwrap_or(&self.u).view());
        // q -= (beta^2 / old beta) old u; <z, q>
        let orthogonalise = FusedVectorOp::new(VectorKernel::GramSchmidtStep)
            .with([Coefficient::constant(beta * beta / self.old_beta)])
            .scaling(&[-unit.q, unit.q - unit.r, -unit.z])
            .summing([UNUSED, Z_Q]);
        runner.resume().run(orthogonalise, &[&self.q.view_mut()], &[&self.old_u.view(), z])?;
        // new u = (q - alpha u) / beta
        let by_alpha = Coefficient::of(Z_Q).times(-beta.powi(-3));
        let combine = FusedVectorOp::new(VectorKernel::Combine)
            .with([Coefficient::constant(beta.recip()), by_alpha, Coefficient::constant(0.0)])
            .scaling(&[-unit.r, unit.r - unit.q, 0])
            .summing([UNUSED, U_Z]);
        runner.resume().run(combine, &[&self.old_u.view_mut()], &[&self.q.view(), u])?;
        std::mem::swap(&mut self.u, &mut self.old_u);
        if let Some(z) = &mut self.z {
            runner.precondition(&self.u.view(), &mut self.q.view_mut())?;
            std::mem::swap(z, &mut self.q);
            sum_u_z(runner, &self.u.view(), &z.view())?;
        }
        let scalars = runner.fetch(U_Z + 1)?;
        (self.old_beta, self.beta) = (beta, scalars[U_Z as usize].re.sqrt());
        Ok(scalars[Z_Q as usize].re / (beta * beta))
    }
}

fn sum_u_z(runner: &mut Runner, u: &RawView, z: &RawView) -> Result<()> {
    let op = FusedVectorOp::new(VectorKernel::Dots).scaling(&[-runner.units.r, -runner.units.z]);
    runner.resume().run(op.summing([UNUSED, U_Z]), &[], &[u, z])
}

/// A value a little above the largest eigenvalue of `D A`, or a known `bound` if that is lower.
///
/// `D` is `inverse_diagonal`, and `start` should be random signs over the roots of that.
pub(crate) fn largest_eigenvalue<T: Scalar>(
    device: &AnyDevice,
    a: &Matrix<T>,
    [inverse_diagonal, start]: [&RawView; 2],
    bound: f64,
) -> Result<f64> {
    let (mut kept, mut operator) = (None, Box::new(a) as Box<dyn LinearOperator<T>>);
    let Workspace { vectors, scalars, .. } =
        Workspace::reuse(&mut kept, device, (start.element(), a.shape()), MIN_SCALARS)?;
    let preconditioner = Preconditioner::Jacobi(inverse_diagonal);
    let problem =
        Problem { device, a: &mut operator, preconditioner, callback: None, collective: None };
    let precision = Precision::of(start.element());
    let runner = &mut Runner::new(problem, scalars, LANCZOS_STEPS, precision);
    // With this start, every product that is summed is near 1.
    runner.units.keep();
    let lanczos = Lanczos::new(runner, vectors.first(Lanczos::vectors(true))?, start)?;
    let (mut lanczos, mut rows) = (lanczos.expect("the units stay"), Vec::new());
    let mut estimate = bound;
    for step in 0..LANCZOS_STEPS {
        if step > 0 {
            lanczos.multiply(runner)?;
        }
        let beside = if step == 0 { 0.0 } else { lanczos.beta };
        let alpha = lanczos.step(runner)?;
        if !alpha.is_finite() {
            break;
        }
        rows.push([beside, alpha]);
        estimate = EIGENVALUE_MARGIN * largest_of_tridiagonal(&rows, bound);
        // A small `beta` means that the Krylov space is invariant, and the estimate exact.
        if estimate >= bound || lanczos.beta <= precision.epsilon().sqrt() * estimate {
            break;
        }
    }
    Ok(estimate.min(bound))
}

/// Bisection with Sturm sequences, from 1 up to `bound`. Each row has the entry left of the
/// diagonal, and the one on it. A matrix with ones on its diagonal has an eigenvalue of 1 or more.
fn largest_of_tridiagonal(rows: &[[f64; 2]], bound: f64) -> f64 {
    let is_above_all = |shift: f64| {
        let next = |pivot: f64, &[beta, alpha]: &[f64; 2]| {
            Some(shift - alpha - beta * beta / pivot).filter(|&pivot| pivot > 0.0)
        };
        rows.iter().try_fold(1.0, next).is_some()
    };
    let (mut low, mut high) = (1.0, bound.min(f64::MAX.sqrt()));
    while high > 1.001 * low {
        let middle = (low * high).sqrt();
        *if is_above_all(middle) { &mut high } else { &mut low } = middle;
    }
    high
}
