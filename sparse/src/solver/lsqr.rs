//! LSQR (Paige and Saunders, 1982), in cycles that each start from the true residual.
//!
//! The operator is taken in units of its size, so that the bidiagonal matrix is near 1. A vector
//! keeps its norm, which goes into the coefficients of the next step. The host does the rotations,
//! so it waits in each iteration.

use warpmath_device::Result;
use warpmath_runtime::{RawArray, RawView, RawViewMut};

use super::Report;
use super::cycles::ROUTINE;
use super::failure::Failure;
use super::kernels::chain::{
    Coefficient, FIRST_FREE, RESIDUAL, ScalarId, StoppingCriterion, UNUSED,
};
use super::kernels::{FusedVectorOp, VectorKernel};
use super::runner::{Ending, Runner};
use super::scaling::Magnitude;
use super::tuning::LSQR_ROUNDING;
use super::workspace::Vectors;
use crate::common::precision::power_of_two;
use crate::device_csr::raw::zeroed;

/// `u` and `A v`; `v`, `Aᴴ u` and `w`.
pub(super) const VECTORS: [usize; 2] = [2, 3];

/// `alpha^2`. [`RESIDUAL`] holds `beta^2`.
const V_V: ScalarId = FIRST_FREE;

struct Lsqr<'a, 'r, 's> {
    runner: &'a mut Runner<'r, 's>,
    left: [RawViewMut<'a>; 2],
    right: [RawViewMut<'a>; 3],
    /// A lower bound on the norm of the operator, in its unit.
    norm: f64,
}

pub(super) fn solve(
    runner: &mut Runner,
    vectors: &mut Vectors,
    tolerance: f64,
    b: &RawView,
    x: &mut RawViewMut,
) -> Result<Report> {
    let [[u, p], [v, q, w]] = vectors.both(VECTORS)? else { unreachable!() };
    match runner.measure([b])? {
        [Magnitude::Zero] => {
            runner
                .copy(&zeroed(ROUTINE, runner.backend(), x.element(), x.shape()[0])?.view(), x)?;
            return Ok(Report { iterations: 0, relative_residual: 0.0 });
        }
        [Magnitude::Exponent(exponent)] => runner.units = runner.units.with_b(exponent),
        [Magnitude::NotFinite] => {}
    }
    let (left, right) = ([u, p].map(RawArray::view_mut), [v, q, w].map(RawArray::view_mut));
    let mut lsqr = Lsqr { runner, left, right, norm: 0.0 };
    let (mut best, mut margin, mut ending) = ([f64::INFINITY; 2], 1.0, None);
    loop {
        let ([residual, normal], norm_of_b) = lsqr.restart(b, x.view(), ending.is_none())?;
        let (iterations, precision) = (lsqr.runner.iterations, lsqr.runner.units.precision);
        let report = Report { iterations, relative_residual: residual / norm_of_b };
        let has_gained = residual < 0.99 * best[0] || normal < 0.5 * best[1];
        let failure = match ending {
            _ if !(residual + normal).is_finite() => Some(Failure::NotFinite),
            _ if report.relative_residual <= tolerance => return Ok(report),
            _ if normal <= tolerance * lsqr.norm * residual => return Ok(report),
            Some(Ending::Breakdown) => Some(Failure::Breakdown),
            Some(Ending::Stopped) => Some(Failure::Stopped),
            _ if lsqr.runner.iterations_left() == 0 => Some(Failure::Limit),
            _ if has_gained => None,
            _ => {
                // The rounding of a small residual is large beside it, and `Aᴴ` does not remove it.
                let rounding = lsqr.rounding(x.view(), norm_of_b)?;
                if residual > rounding && normal <= lsqr.norm * rounding {
                    return Ok(report);
                }
                Some(Failure::Stalled)
            }
        };
        if let Some(failure) = failure {
            return Err(failure.error(precision, tolerance, report));
        }
        if ending.is_some() {
            margin /= 2.0;
        }
        best = [best[0].min(residual), best[1].min(normal)];
        let aim = (margin * tolerance).max(precision.epsilon());
        let criterion = StoppingCriterion { target: (aim * norm_of_b).powi(2), rho_noise: 0.0 };
        lsqr.runner.set_criterion(criterion, norm_of_b * norm_of_b);
        ending = Some(lsqr.cycle(x, [normal, residual], aim)?);
    }
}

fn combine(coefficients: [Coefficient; 3]) -> FusedVectorOp {
    FusedVectorOp::new(VectorKernel::Combine).with(coefficients)
}

impl Lsqr<'_, '_, '_> {
    /// Sets `u` to the residual and `v` to `Aᴴ u`. Returns their norms, and that of `b`.
    fn restart(&mut self, b: &RawView, x: &RawView, is_first: bool) -> Result<([f64; 2], f64)> {
        let Self { runner, left: [u, _], right: [v, q, _], .. } = self;
        let one = [Coefficient::constant(1.0)];
        runner.apply(x, u)?;
        let subtract = FusedVectorOp::new(VectorKernel::ComputeResidual)
            .with(one)
            .scaling(&[-runner.units.b; 2])
            .summing([RESIDUAL, UNUSED]);
        runner.resume().run(subtract, &[u], &[b])?;
        let [square, square_of_b] = runner.read([RESIDUAL, UNUSED])?;
        runner.apply_adjoint(u.view(), q)?;
        if is_first
            && let [Magnitude::Exponent(from), Magnitude::Exponent(to)] =
                [runner.measure([u.view()])?[0], runner.measure([q.view()])?[0]]
        {
            let limit = runner.units.precision.limit;
            runner.units.q = (to - from).clamp(-limit, limit);
        }
        let scale =
            FusedVectorOp::new(VectorKernel::Scale).with(one).scaling(&[0, -runner.units.q]);
        runner.resume().run(scale, &[v], &[q.view()])?;
        let dots = FusedVectorOp::new(VectorKernel::Dots).summing([V_V, UNUSED]);
        runner.resume().run(dots, &[], &[v.view(); 2])?;
        let normal = runner.fetch(V_V + 1)?[V_V as usize].re.sqrt();
        Ok(([square.sqrt(), normal], square_of_b.sqrt()))
    }

    /// The error that rounding may leave in the residual of the best `x`.
    fn rounding(&mut self, x: &RawView, norm_of_b: f64) -> Result<f64> {
        let unit = self.runner.units;
        let exponent = (unit.q - unit.b).clamp(-unit.precision.limit, unit.precision.limit);
        let dots = FusedVectorOp::new(VectorKernel::Dots).scaling(&[exponent; 2]);
        self.runner.resume().run(dots.summing([RESIDUAL, UNUSED]), &[], &[x; 2])?;
        let size =
            self.runner.read([RESIDUAL])?[0].sqrt() * power_of_two(unit.q - unit.b - exponent);
        Ok(LSQR_ROUNDING * unit.precision.epsilon() * (norm_of_b + self.norm * size))
    }

    /// Iterates until an estimate meets `aim`. `u` and `v` have the norms that `restart` has given.
    fn cycle(
        &mut self,
        x: &mut RawViewMut,
        [mut of_v, mut beta]: [f64; 2],
        aim: f64,
    ) -> Result<Ending> {
        let Self { runner, left: [u, p], right: [v, q, w], norm } = self;
        let (unit, (to_x, step)) = (runner.units, runner.units.step());
        let constant = |value: f64| Coefficient::constant(value);
        let mut alpha = of_v / beta;
        let scale = FusedVectorOp::new(VectorKernel::Scale).with([constant(of_v.recip())]);
        runner.resume().run(scale, &[w], &[v.view()])?;
        let (mut phi, mut diagonal) = (beta, alpha);
        loop {
            // u = A v / |v| - (alpha / beta) u
            runner.apply(v.view(), p)?;
            let op =
                combine([of_v.recip(), 0.0, -alpha / beta].map(constant)).scaling(&[0, -unit.q, 0]);
            runner.resume().run(op.summing([RESIDUAL, UNUSED]), &[u], &[p.view(); 2])?;
            beta = runner.read([RESIDUAL])?[0].sqrt();
            *norm = norm.max(alpha.hypot(beta));
            alpha = 0.0;
            if beta > unit.precision.epsilon() * *norm {
                // v = Aᴴ u / beta - (beta / |v|) v
                runner.apply_adjoint(u.view(), q)?;
                let op = combine([beta.recip(), 0.0, -beta / of_v].map(constant))
                    .scaling(&[0, -unit.q, 0]);
                runner.resume().run(op.summing([V_V, UNUSED]), &[v], &[q.view(); 2])?;
                alpha = runner.fetch(V_V + 1)?[V_V as usize].re.sqrt();
            }
            let rho = diagonal.hypot(beta);
            if !(rho + alpha).is_normal() {
                return Ok(Ending::Breakdown);
            }
            let (cosine, sine) = (diagonal / rho, beta / rho);
            // x += (cosine phi / rho) w
            let op = FusedVectorOp::new(VectorKernel::Subtract)
                .with([constant(-cosine * phi / rho * step)]);
            runner.resume().run(op.scaling(&[0, to_x]), &[x], &[w.view()])?;
            (phi, diagonal, of_v) = (sine * phi, -cosine * alpha, alpha);
            // `|Aᴴ r|` is `|diagonal| phi`.
            let is_least = diagonal.abs() <= aim * *norm;
            if let Some(ending) = runner.count(phi * phi).or(is_least.then_some(Ending::Converged))
            {
                return Ok(ending);
            }
            // w = v / alpha - (sine alpha / rho) w
            let op = combine([alpha.recip(), 0.0, -sine * alpha / rho].map(constant));
            runner.resume().run(op, &[w], &[v.view(); 2])?;
        }
    }
}
