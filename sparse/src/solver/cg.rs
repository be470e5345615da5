//! Preconditioned conjugate gradients (Hestenes and Stiefel, 1952).
//!
//! Besides the product, an iteration reads or writes a vector 10 times, or 12 times with Jacobi.
//! The `scaling` of each step only keeps its sums in range; `scaling.rs` explains it.

use warpmath_device::Result;
use warpmath_runtime::{RawArray, RawView, RawViewMut};

use super::kernels::chain::{Coefficient, FIRST_FREE, RESIDUAL, ScalarId, UNUSED};
use super::kernels::{FusedVectorOp, VectorKernel};
use super::runner::{Ending, Runner};
use super::workspace::Vectors;

pub(super) const VECTORS: usize = 3;

/// `<p, q>`
const P_Q: ScalarId = FIRST_FREE;

/// Iterates from the residual of `x`, which is in the first vector.
pub(super) fn cycle(
    runner: &mut Runner,
    vectors: &mut Vectors,
    x: &mut RawViewMut,
) -> Result<Ending> {
    let [r, p, q] = vectors.first(VECTORS)? else { unreachable!() };
    let [r, p, q] = &mut [r, p, q].map(RawArray::view_mut);
    let mut rho = Rho { old: P_Q + 1, new: P_Q + 2 };

    // p = M r
    runner.precondition(r.view(), p)?;
    // q = A p
    runner.apply(p.view(), q)?;
    if !runner.find_units([r.view(), p.view(), q.view()])? {
        return Ok(Ending::Rescaled);
    }
    // rho = <r, p>
    dot_r_z(runner, rho.old, r.view(), p.view())?;
    loop {
        // alpha = rho / <p, q>
        dot_p_q(runner, p.view(), q.view())?;
        if let Some(d) = runner.inverse_diagonal() {
            // r -= alpha q; new rho = <r, d r>
            update_r_jacobi(runner, rho, r, q.view(), d)?;
            // x += alpha p; p = d r + beta p
            update_x_p_jacobi(runner, rho, [x, p], r.view(), d)?;
        } else if runner.is_preconditioned() {
            // r -= alpha q
            update_r(runner, rho, r, q.view())?;
            // z = M r, which takes the place of q
            runner.precondition(r.view(), q)?;
            // new rho = <r, z>
            dot_r_z(runner, rho.new, r.view(), q.view())?;
            // x += alpha p; p = z + beta p
            update_x_p(runner, rho, [x, p], q.view())?;
        } else {
            // r -= alpha q; new rho = <r, r>
            update_r(runner, rho, r, q.view())?;
            // x += alpha p; p = r + beta p
            update_x_p(runner, rho, [x, p], r.view())?;
        }
        if let Some(ending) = runner.end_iteration()? {
            return Ok(ending);
        }
        rho = Rho { old: rho.new, new: rho.old };

        // q = A p
        runner.apply(p.view(), q)?;
        if let Some(ending) = runner.poll()? {
            return Ok(ending);
        }
    }
}

/// The scalars that hold `rho = <r, z>` before and after an iteration.
#[derive(Clone, Copy)]
struct Rho {
    old: ScalarId,
    new: ScalarId,
}

impl Rho {
    /// `alpha = rho / <p, q>`
    fn alpha(self) -> Coefficient {
        Coefficient::quotient(self.old, P_Q).as_pivot()
    }

    /// `beta = new rho / rho`
    fn beta(self) -> Coefficient {
        Coefficient::quotient(self.new, self.old)
    }
}

fn dot_r_z(runner: &mut Runner, rho: ScalarId, r: &RawView, z: &RawView) -> Result<()> {
    let op = FusedVectorOp::new(VectorKernel::Dots).scaling(&[-runner.units.r, -runner.units.z]);
    runner.run(op.summing([UNUSED, rho]), &[], &[r, z])
}

/// This is the step at which the chain halts once the residual is small enough.
fn dot_p_q(runner: &mut Runner, p: &RawView, q: &RawView) -> Result<()> {
    let op = FusedVectorOp::new(VectorKernel::Dots).scaling(&[-runner.units.z, -runner.units.q]);
    runner.run(op.summing([UNUSED, P_Q]).until(runner.criterion), &[], &[p, q])
}

fn update_r(runner: &mut Runner, rho: Rho, r: &RawViewMut, q: &RawView) -> Result<()> {
    let unit = runner.units;
    let op = FusedVectorOp::new(VectorKernel::Subtract)
        .with([rho.alpha()])
        .scaling(&[-unit.r, unit.r - unit.q])
        .summing([RESIDUAL, rho.new]);
    runner.run(op, &[r], &[q])
}

fn update_r_jacobi(
    runner: &mut Runner,
    rho: Rho,
    r: &RawViewMut,
    q: &RawView,
    d: &RawView,
) -> Result<()> {
    let unit = runner.units;
    let op = FusedVectorOp::new(VectorKernel::CgUpdateRJacobi)
        .with([rho.alpha()])
        .scaling(&[-unit.r, unit.r - unit.q, -unit.z])
        .summing([RESIDUAL, rho.new]);
    runner.run(op, &[r], &[q, d])
}

fn update_x_p(runner: &mut Runner, rho: Rho, [x, p]: [&RawViewMut; 2], z: &RawView) -> Result<()> {
    let (to_x, step) = runner.units.step();
    let op = FusedVectorOp::new(VectorKernel::CgUpdateXP)
        .with([rho.alpha().times(step), rho.beta()])
        .scaling(&[0, to_x, 0]);
    runner.run(op, &[x, p], &[z])
}

fn update_x_p_jacobi(
    runner: &mut Runner,
    rho: Rho,
    [x, p]: [&RawViewMut; 2],
    r: &RawView,
    d: &RawView,
) -> Result<()> {
    let (to_x, step) = runner.units.step();
    let op = FusedVectorOp::new(VectorKernel::CgUpdateXPJacobi)
        .with([rho.alpha().times(step), rho.beta()])
        .scaling(&[0, to_x, 0, 0]);
    runner.run(op, &[x, p], &[r, d])
}
