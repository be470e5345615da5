//! Conjugate gradients. Beside the product, an iteration passes 10 times over a vector, or 12 with
//! Jacobi.

use warpmath_device::Result;
use warpmath_device::backend::{RawArray, RawViewMut};

use super::runner::{Ending, Runner};
use super::workspace::Vectors;
use crate::sweep::{Coefficient, FIRST_FREE, Kind, RESIDUAL, SPARE, Slot, Sweep};

pub(super) const VECTORS: usize = 3;
const CURVATURE: Slot = FIRST_FREE;

/// The first vector holds the residual of `x`, times `scale`.
pub(super) fn cycle(
    runner: &mut Runner,
    vectors: &mut Vectors,
    x: &mut RawViewMut,
    scale: f64,
) -> Result<Ending> {
    let [r, p, q] = vectors.first(VECTORS)? else { unreachable!() };
    let [r, p, q] = &mut [r, p, q].map(RawArray::view_mut);
    let [mut rho, mut next_rho] = [CURVATURE + 1, CURVATURE + 2];
    // p = M r, rho = <r, p>
    runner.precondition(r, p)?;
    runner.sweep(Sweep::new(Kind::Dots).summing([SPARE, rho]), &[], &[r, p])?;
    loop {
        // q = A p, alpha = rho / <p, q>
        runner.apply(p, q)?;
        if let Some(ending) = runner.poll()? {
            return Ok(ending);
        }
        let curvature = Sweep::new(Kind::Dots).summing([SPARE, CURVATURE]);
        runner.sweep(curvature.until(runner.aim), &[], &[p, q])?;
        let alpha = Coefficient::quotient(rho, CURVATURE).as_pivot();

        // r -= alpha q, z = M r, beta = <r, z> / rho; x += alpha p, p = z + beta p
        let subtract = |kind| Sweep::new(kind).with([alpha]).summing([RESIDUAL, next_rho]);
        let steps = [alpha.times(scale.recip()), Coefficient::quotient(next_rho, rho)];
        let advance = |kind| Sweep::new(kind).with(steps);
        if let Some(weights) = runner.weights() {
            runner.sweep(subtract(Kind::SubtractAndWeigh), &[r], &[q, weights])?;
            runner.sweep(advance(Kind::AdvanceAndWeigh), &[x, p], &[r, weights])?;
        } else if runner.is_preconditioned() {
            runner.sweep(subtract(Kind::Subtract), &[r], &[q])?;
            runner.precondition(r, q)?;
            runner.sweep(Sweep::new(Kind::Dots).summing([SPARE, next_rho]), &[], &[r, q])?;
            runner.sweep(advance(Kind::Advance), &[x, p], &[q])?;
        } else {
            runner.sweep(subtract(Kind::Subtract), &[r], &[q])?;
            runner.sweep(advance(Kind::Advance), &[x, p], &[r])?;
        }
        if let Some(ending) = runner.end_iteration()? {
            return Ok(ending);
        }
        (rho, next_rho) = (next_rho, rho);
    }
}
