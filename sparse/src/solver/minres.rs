//! MINRES (Paige and Saunders, 1975). The host does the rotations, so it waits in each iteration.
//!
//! With a preconditioner the method minimises another norm than the user's, so the residual itself
//! is updated too, by the recurrence of Choi (2006).

use warpmath_device::Result;
use warpmath_runtime::RawViewMut;

use super::kernels::chain::{Coefficient, RESIDUAL, UNUSED};
use super::kernels::{FusedVectorOp, VectorKernel};
use super::lanczos::Lanczos;
use super::runner::{Ending, Runner};
use super::workspace::Vectors;

/// The residual and two directions, and then the vectors of the Lanczos process.
pub(super) fn vectors(is_preconditioned: bool) -> [usize; 2] {
    [3, Lanczos::vectors(is_preconditioned)]
}

/// Iterates from the residual of `x`, which is in the first vector.
pub(super) fn cycle(runner: &mut Runner, all: &mut Vectors, x: &mut RawViewMut) -> Result<Ending> {
    let [[r, w, old_w], others] = all.both(vectors(runner.is_preconditioned()))? else {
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
    loop {
        let beta = lanczos.beta;
        let (alpha, next_beta) = (lanczos.step(runner)?, lanczos.beta);
        let (above, diagonal) = (cosine * delta + sine * alpha, sine * delta - cosine * alpha);
        let gamma = diagonal.hypot(next_beta);
        largest = largest.max(alpha.hypot(next_beta));
        // A pivot of rounding errors, which a singular operator gives, would spoil `x`.
        if !(gamma.is_finite() && gamma > unit.precision.epsilon() * largest) {
            return Ok(Ending::Breakdown);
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
