//! BiCGSTAB, preconditioned on the right. Beside the two products, an iteration passes 18 times over
//! a vector.

use warpmath_device::Result;
use warpmath_runtime::RawViewMut;

use super::runner::{Ending, Runner};
use super::workspace::Vectors;
use crate::precision::Precision;
use crate::sweep::{Coefficient, FIRST_FREE, Kind, RESIDUAL, RHO, SPARE, Slot, Sweep};

/// `<shadow, v>`, `<t, t>` and `<t, r>`.
const SHADOW_V: Slot = FIRST_FREE;
const T_T: Slot = FIRST_FREE + 1;
const T_R: Slot = FIRST_FREE + 2;

/// The cosine of the residual and its shadow at which a cycle ends. Below it `rho` is mostly
/// rounding, and the method wanders or breaks down. Far above it, restarts cost iterations.
pub(super) fn least_cosine(precision: Precision) -> f64 {
    16.0 * precision.epsilon()
}

pub(super) fn vectors(is_preconditioned: bool) -> usize {
    if is_preconditioned { 7 } else { 5 }
}

/// The first vector holds the residual of `x`.
pub(super) fn cycle(
    runner: &mut Runner,
    vectors: &mut Vectors,
    x: &mut RawViewMut,
) -> Result<Ending> {
    let count = self::vectors(runner.is_preconditioned());
    let mut views = Vec::from_iter(vectors.first(count)?.iter_mut().map(|array| array.view_mut()));
    let [r, shadow, p, v, t, rooms @ ..] = &mut views[..] else { unreachable!() };
    runner.copy(r, shadow)?;
    runner.copy(r, p)?;
    let dots = |sums, exponents: [i32; 2]| Sweep::new(Kind::Dots).scaling(&exponents).summing(sums);
    runner.sweep(dots([SPARE, RHO], [-runner.units.r; 2]), &[], &[shadow, r])?;
    let alpha = Coefficient::quotient(RHO, SHADOW_V).as_pivot();
    let omega = Coefficient::quotient(T_R, T_T);
    loop {
        // v = A M p, r -= alpha v
        let m_p = runner.preconditioned(p, rooms.get_mut(0))?;
        runner.apply(&m_p, v)?;
        if let Some(ending) = runner.poll()? {
            return Ok(ending);
        }
        if !runner.settle_units([p, &m_p, v])? {
            return Ok(Ending::Rescaled);
        }
        let (unit, (to_x, step)) = (runner.units, runner.units.step());
        let to_r = unit.r - unit.q;
        let project = dots([SPARE, SHADOW_V], [-unit.r, -unit.q]);
        runner.sweep(project.until(runner.aim), &[], &[shadow, v])?;
        let subtract = Sweep::new(Kind::Subtract).with([alpha]);
        runner.sweep(subtract.scaling(&[-unit.r, to_r]), &[r], &[v])?;

        // t = A M r; x += alpha M p + omega M r, r -= omega t
        let m_r = runner.preconditioned(r, rooms.get_mut(1))?;
        runner.apply(&m_r, t)?;
        runner.sweep(dots([T_T, T_R], [-unit.q, -unit.r]), &[], &[t, r])?;
        let stabilize = Sweep::new(Kind::Stabilize)
            .with([alpha.times(step), omega.times(step), omega])
            .scaling(&[0, -unit.r, to_x, to_x, to_r, -unit.r])
            .summing([RESIDUAL, RHO]);
        runner.sweep(stabilize, &[x, r], &[&m_p, &m_r, t, shadow])?;
        if let Some(ending) = runner.end_iteration()? {
            return Ok(ending);
        }

        // p = r + beta (p - omega v), where the last rho has cancelled out of beta
        let beta = Coefficient::quotient(RHO, SHADOW_V).times_quotient(T_T, T_R);
        let turn = Sweep::new(Kind::Turn).with([beta, omega]);
        runner.sweep(turn.scaling(&[0, 0, to_r]), &[p], &[r, v])?;
    }
}
