//! Conjugate gradients. Beside the product, an iteration passes 10 times over a vector, or 12 with
//! Jacobi.

use warpmath_device::Result;
use warpmath_runtime::{RawArray, RawViewMut};

use super::runner::{Ending, Runner};
use super::workspace::Vectors;
use crate::sweep::{Coefficient, FIRST_FREE, Kind, RESIDUAL, SPARE, Slot, Sweep};

pub(super) const VECTORS: usize = 3;
const CURVATURE: Slot = FIRST_FREE;

/// The first vector holds the residual of `x`.
pub(super) fn cycle(
    runner: &mut Runner,
    vectors: &mut Vectors,
    x: &mut RawViewMut,
) -> Result<Ending> {
    let [r, p, q] = vectors.first(VECTORS)? else { unreachable!() };
    let [r, p, q] = &mut [r, p, q].map(RawArray::view_mut);
    let [mut rho, mut next_rho] = [CURVATURE + 1, CURVATURE + 2];
    // p = M r, q = A p, rho = <r, p>
    runner.precondition(r, p)?;
    runner.apply(p, q)?;
    if !runner.settle_units([r, p, q])? {
        return Ok(Ending::Rescaled);
    }
    let (unit, (to_x, step)) = (runner.units, runner.units.step());
    let dots = |slot, exponents: [i32; 2]| {
        Sweep::new(Kind::Dots).scaling(&exponents).summing([SPARE, slot])
    };
    runner.sweep(dots(rho, [-unit.r, -unit.z]), &[], &[r, p])?;
    loop {
        // alpha = rho / <p, q>
        runner.sweep(dots(CURVATURE, [-unit.z, -unit.q]).until(runner.aim), &[], &[p, q])?;
        let alpha = Coefficient::quotient(rho, CURVATURE).as_pivot();

        // r -= alpha q, z = M r, beta = <r, z> / rho; x += alpha p, p = z + beta p
        let subtract = |kind: Kind| {
            let exponents = &[-unit.r, unit.r - unit.q, -unit.z][..kind.vectors()];
            Sweep::new(kind).with([alpha]).scaling(exponents).summing([RESIDUAL, next_rho])
        };
        let steps = [alpha.times(step), Coefficient::quotient(next_rho, rho)];
        let advance =
            |kind: Kind| Sweep::new(kind).with(steps).scaling(&[0, to_x, 0, 0][..kind.vectors()]);
        if let Some(weights) = runner.weights() {
            runner.sweep(subtract(Kind::SubtractAndWeigh), &[r], &[q, weights])?;
            runner.sweep(advance(Kind::AdvanceAndWeigh), &[x, p], &[r, weights])?;
        } else if runner.is_preconditioned() {
            runner.sweep(subtract(Kind::Subtract), &[r], &[q])?;
            runner.precondition(r, q)?;
            runner.sweep(dots(next_rho, [-unit.r, -unit.z]), &[], &[r, q])?;
            runner.sweep(advance(Kind::Advance), &[x, p], &[q])?;
        } else {
            runner.sweep(subtract(Kind::Subtract), &[r], &[q])?;
            runner.sweep(advance(Kind::Advance), &[x, p], &[r])?;
        }
        if let Some(ending) = runner.end_iteration()? {
            return Ok(ending);
        }
        (rho, next_rho) = (next_rho, rho);

        // q = A p
        runner.apply(p, q)?;
        if let Some(ending) = runner.poll()? {
            return Ok(ending);
        }
    }
}
