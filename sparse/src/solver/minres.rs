//! MINRES (Paige and Saunders, 1975). The host does the rotations, so it waits in each iteration.
//!
//! With a preconditioner the method minimises another norm than the user's, so the residual itself
//! is updated too, by the recurrence of Choi (2006).
//!
//! Its rounding grows as the square of the condition number, which on a singular system without a
//! solution can ruin `x`. So it keeps the last iterate that is sure to be sound.

use warpmath_device::Result;
use warpmath_runtime::{RawView, RawViewMut};

use super::kernels::chain::{Coefficient, RESIDUAL, UNUSED};
use super::kernels::{FusedVectorOp, VectorKernel};
use super::lanczos::Lanczos;
use super::residual;
use super::runner::{Ending, Runner};
use super::workspace::Vectors;

/// The vector that holds the last iterate before a risky step.
const SAFE_X: usize = 3;
/// A step is risky if its rounding may be this share of the residual.
const RISK: f64 = 0.01;

/// The residual, two directions and [`SAFE_X`], and then the vectors of the Lanczos process.
pub(super) fn vectors(is_preconditioned: bool) -> [usize; 2] {
    [SAFE_X + 1, Lanczos::vectors(is_preconditioned)]
}

/// Iterates from the residual of `x`, which is in the first vector and has the squared norm `square`.
pub(super) fn cycle(
    runner: &mut Runner,
    all: &mut Vectors,
    b: &RawView,
    x: &mut RawViewMut,
    square: f64,
) -> Result<Ending> {
    let mut safe_square = None;
    runner.estimate = square;
    let ending = iterate(runner, all, x, &mut safe_square)?;
    if let Some(safe) = safe_square {
        let [last, _] = residual::compute(runner, all, b, x.view(), 1.0)?;
        if last.is_nan() || last > safe {
            runner.copy(&all.first(SAFE_X + 1)?[SAFE_X].view(), x)?;
            runner.estimate = safe;
        }
    }
    Ok(ending)
}

/// Before the first risky step it fills [`SAFE_X`], and sets `safe_square` to its squared residual.
fn iterate(
    runner: &mut Runner,
    all: &mut Vectors,
    x: &mut RawViewMut,
    safe_square: &mut Option<f64>,
) -> Result<Ending> {
    let [[r, w, old_w, safe_x], others] = all.both(vectors(runner.is_preconditioned()))? else {
        unreachable!()
    };
    let Some(mut lanczos) = Lanczos::new(runner, others, &r.view())? else {
        return Ok(Ending::Rescaled);
    };
    let (mut w, mut old_w) = (w, old_w);
    for direction in [&mut w, &mut old_w] {
        runner.resume().run(
            FusedVectorOp::new(VectorKernel::Scale),
            &[&direction.view_mut()],
            &[&r.view()],
        )?;
    }
    let (unit, (to_x, step)) = (runner.units, runner.units.step());
    let combine = |coefficients: [f64; 3]| {
        FusedVectorOp::new(VectorKernel::Combine).with(coefficients.map(Coefficient::constant))
    };
    // The last reflection, what it leaves of the next column, and the norm that is minimised.
    let (mut cosine, mut sine, mut delta, mut epsilon) = (-1.0, 0.0, 0.0, 0.0);
    let (mut phi, mut largest) = (lanczos.beta, 0f64);
    // The square of the newer direction, the product of both, and the square of the older.
    let mut of_directions = [0f64; 3];
    loop {
        let beta = lanczos.beta;
        let (alpha, next_beta) = (lanczos.step(runner)?, lanczos.beta);
        let (above, diagonal) = (cosine * delta + sine * alpha, sine * delta - cosine * alpha);
        let gamma = diagonal.hypot(next_beta);
        largest = largest.max(alpha.hypot(next_beta));
        let [newer, both, older] = of_directions;
        let square =
            (1.0 + above * (above * newer + 2.0 * epsilon * both) + epsilon * epsilon * older)
                / (gamma * gamma);
        of_directions = [square, -(above * newer + epsilon * both) / gamma, newer];
        let (condition, rounding) = (largest * square.abs().sqrt(), unit.precision.epsilon());
        if !(alpha + next_beta).is_finite() {
            return Ok(Ending::Breakdown);
        }
        // The direction of a singular operator would be all rounding.
        if condition.is_nan() || rounding * condition >= 1.0 {
            return Ok(if newer == 0.0 { Ending::Breakdown } else { Ending::Exhausted });
        }
        if safe_square.is_none() && rounding * condition * condition * diagonal.abs() > RISK * gamma
        {
            runner.copy(x.view(), &mut safe_x.view_mut())?;
            *safe_square = Some(runner.estimate);
        }
        // new w = (z / beta - above w - epsilon old w) / gamma
        let op = combine([beta.recip() / gamma, -above / gamma, -epsilon / gamma]);
        runner.resume().run(op, &[&old_w.view_mut()], &[&lanczos.old_z(), &w.view()])?;
        std::mem::swap(&mut w, &mut old_w);
        (delta, epsilon) = (-cosine * next_beta, sine * next_beta);
        (cosine, sine) = (diagonal / gamma, next_beta / gamma);

        // x += cosine phi w
        let op = FusedVectorOp::new(VectorKernel::Subtract)
            .with([Coefficient::constant(-cosine * phi * step)]);
        runner.resume().run(op.scaling(&[0, to_x]), &[x], &[&w.view()])?;
        let square = if runner.is_preconditioned() {
            // r = sine^2 r - (cosine phi / gamma) u
            let op = combine([-cosine * phi / gamma, 0.0, sine * sine]).scaling(&[-unit.r, 0, 0]);
            let u = &lanczos.u.view();
            runner.resume().run(op.summing([RESIDUAL, UNUSED]), &[&r.view_mut()], &[u, u])?;
            runner.read([RESIDUAL])?[0]
        } else {
            (sine * phi).powi(2)
        };
        phi *= sine;
        if let Some(ending) = runner.count(square) {
            return Ok(ending);
        }
        // The Krylov space is exhausted.
        if next_beta <= unit.precision.epsilon() * largest {
            return Ok(Ending::Exhausted);
        }
        lanczos.multiply(runner)?;
    }
}
