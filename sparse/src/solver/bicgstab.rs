//! BiCGSTAB (van der Vorst, 1992), preconditioned on the right.
//!
//! Besides the two products, an iteration reads or writes a vector 18 times. The `scaling` of each
//! step only keeps its sums in range; `scaling.rs` explains it.

use warpmath_device::Result;
use warpmath_runtime::{RawArray, RawView, RawViewMut};

use super::kernels::chain::{Coefficient, FIRST_FREE, RESIDUAL, RHO, ScalarId, UNUSED};
use super::kernels::{FusedVectorOp, VectorKernel};
use super::runner::{Ending, Runner};
use super::workspace::Vectors;

/// `<shadow, v>`
const SHADOW_V: ScalarId = FIRST_FREE;
/// `<t, t>`
const T_T: ScalarId = FIRST_FREE + 1;
/// `<t, s>`
const T_S: ScalarId = FIRST_FREE + 2;

/// The number of vectors that a cycle takes.
pub(super) fn vectors(is_preconditioned: bool) -> usize {
    if is_preconditioned { 7 } else { 5 }
}

/// Iterates from the residual of `x`, which is in the first vector.
pub(super) fn cycle(
    runner: &mut Runner,
    vectors: &mut Vectors,
    x: &mut RawViewMut,
) -> Result<Ending> {
    let count = self::vectors(runner.is_preconditioned());
    let [r, shadow, p, v, t, others @ ..] = vectors.first(count)? else { unreachable!() };
    let [r, shadow, p, v, t] = &mut [r, shadow, p, v, t].map(RawArray::view_mut);
    let mut others = others.iter_mut().map(RawArray::view_mut);
    let (mut for_m_p, mut for_m_s) = (others.next(), others.next());

    // shadow = p = r
    runner.copy(r.view(), shadow)?;
    runner.copy(r.view(), p)?;
    // rho = <shadow, r>
    dot_shadow_r(runner, shadow.view(), r.view())?;
    loop {
        // v = A M p
        let m_p = runner.preconditioned(p.view(), for_m_p.as_mut())?;
        runner.apply(&m_p, v)?;
        if let Some(ending) = runner.poll()? {
            return Ok(ending);
        }
        if !runner.find_units([p.view(), &m_p, v.view()])? {
            return Ok(Ending::Rescaled);
        }
        // alpha = rho / <shadow, v>
        dot_shadow_v(runner, shadow.view(), v.view())?;
        // s = r - alpha v, which takes the place of r
        update_s(runner, r, v.view())?;

        // t = A M s
        let m_s = runner.preconditioned(r.view(), for_m_s.as_mut())?;
        runner.apply(&m_s, t)?;
        // omega = <t, s> / <t, t>
        dots_t_s(runner, t.view(), r.view())?;
        // x += alpha M p + omega M s; r = s - omega t; rho = <shadow, r>
        update_x_r(runner, [x, r], [&m_p, &m_s], t.view(), shadow.view())?;
        if let Some(ending) = runner.end_iteration()? {
            return Ok(ending);
        }

        // p = r + beta (p - omega v)
        update_p(runner, p, r.view(), v.view())?;
    }
}

/// `alpha = rho / <shadow, v>`
fn alpha() -> Coefficient {
    Coefficient::quotient(RHO, SHADOW_V).as_pivot()
}

/// `omega = <t, s> / <t, t>`
fn omega() -> Coefficient {
    Coefficient::quotient(T_S, T_T)
}

/// `beta = (rho / old rho) (alpha / omega)`. The old `rho` cancels against the one in `alpha`.
fn beta() -> Coefficient {
    Coefficient::quotient(RHO, SHADOW_V).times_quotient(T_T, T_S)
}

fn dot_shadow_r(runner: &mut Runner, shadow: &RawView, r: &RawView) -> Result<()> {
    let op = FusedVectorOp::new(VectorKernel::Dots).scaling(&[-runner.units.r; 2]);
    runner.run(op.summing([UNUSED, RHO]), &[], &[shadow, r])
}

/// This is the step at which the chain halts once the residual or `rho` is small enough.
fn dot_shadow_v(runner: &mut Runner, shadow: &RawView, v: &RawView) -> Result<()> {
    let op = FusedVectorOp::new(VectorKernel::Dots).scaling(&[-runner.units.r, -runner.units.q]);
    runner.run(op.summing([UNUSED, SHADOW_V]).until(runner.criterion), &[], &[shadow, v])
}

fn update_s(runner: &mut Runner, r: &RawViewMut, v: &RawView) -> Result<()> {
    let unit = runner.units;
    let op = FusedVectorOp::new(VectorKernel::Subtract).with([alpha()]);
    runner.run(op.scaling(&[-unit.r, unit.r - unit.q]), &[r], &[v])
}

fn dots_t_s(runner: &mut Runner, t: &RawView, s: &RawView) -> Result<()> {
    let op = FusedVectorOp::new(VectorKernel::Dots).scaling(&[-runner.units.q, -runner.units.r]);
    runner.run(op.summing([T_T, T_S]), &[], &[t, s])
}

fn update_x_r(
    runner: &mut Runner,
    [x, r]: [&RawViewMut; 2],
    [m_p, m_s]: [&RawView; 2],
    t: &RawView,
    shadow: &RawView,
) -> Result<()> {
    let (unit, (to_x, step)) = (runner.units, runner.units.step());
    let op = FusedVectorOp::new(VectorKernel::BicgstabUpdateXR)
        .with([alpha().times(step), omega().times(step), omega()])
        .scaling(&[0, -unit.r, to_x, to_x, unit.r - unit.q, -unit.r])
        .summing([RESIDUAL, RHO]);
    runner.run(op, &[x, r], &[m_p, m_s, t, shadow])
}

fn update_p(runner: &mut Runner, p: &RawViewMut, r: &RawView, v: &RawView) -> Result<()> {
    let op = FusedVectorOp::new(VectorKernel::BicgstabUpdateP).with([beta(), omega()]);
    runner.run(op.scaling(&[0, 0, runner.units.r - runner.units.q]), &[p], &[r, v])
}
