//! The Cholesky factorisation, and solves with its factor. The algorithm is in
//! `blocked/cholesky.rs`.

use warpmath_device::{AsViewMut, Device, Result, Scalar};
use warpmath_runtime::{Backend, RawViewMut};

use crate::blocked::ONE;
use crate::engine::{ANY, ApplyOperands, Call, Input, Step, Triangular, order};
use crate::{Operand, Triangle};

/// Factorises each positive definite `[n, n]` matrix of `a` in one triangle, as `L Lᴴ` or `Uᴴ U`.
///
/// `status` is `[..]`, and gets LAPACK's `info`: 0, or the order of the first leading minor that is
/// not positive. The triangle of such a matrix is left with arbitrary values. As in LAPACK, one
/// that is singular within rounding may pass, but a zero minor of a small matrix of small whole
/// numbers is found.
pub fn potrf<T: Scalar>(
    dev: &impl Device,
    triangle: Triangle,
    a: &mut (impl AsViewMut<Elem = T> + ?Sized),
    status: &mut (impl AsViewMut<Elem = u32> + ?Sized),
) -> Result<()> {
    factorise(
        Call::new("potrf", Backend::of(dev)),
        triangle,
        &RawViewMut::of(&mut a.as_view_mut()),
        &RawViewMut::of(&mut status.as_view_mut()),
    )
}

/// Replaces `b` of `[.., n, columns]` by `A⁻¹ b`, given what [`potrf`] made of `A`.
pub fn potrs<T: Scalar>(
    dev: &impl Device,
    triangle: Triangle,
    factor: &(impl Operand<Elem = T> + ?Sized),
    b: &mut (impl AsViewMut<Elem = T> + ?Sized),
) -> Result<()> {
    solve(
        Call::new("potrs", Backend::of(dev)),
        triangle,
        &Input::of(factor),
        &RawViewMut::of(&mut b.as_view_mut()),
    )
}

fn factorise<'a>(
    mut call: Call<'a>,
    triangle: Triangle,
    a: &'a RawViewMut,
    status: &'a RawViewMut,
) -> Result<()> {
    let a = call.output("a", a, &[order(call.routine, "a", a.view())?; 2])?;
    let status = call.output("status", status, &[])?;
    // The transpose of `Uᴴ U` is `L Lᴴ`, with the transpose of `U` for `L`.
    call.run(|job| job.potrf(if triangle == Triangle::Lower { a } else { a.transposed() }, status))
}

fn solve<'a>(
    mut call: Call<'a>,
    triangle: Triangle,
    factor: &'a Input,
    b: &'a RawViewMut,
) -> Result<()> {
    let n = order(call.routine, "factor", &factor.view)?;
    let b = call.output("b", b, &[n, ANY])?;
    let factor = call.input("factor", factor, &[n, n])?;
    let lower = if triangle == Triangle::Lower { factor } else { factor.adjoint() };
    let steps = [Step::Trsm(Triangular::LOWER), Step::TrsmAdjoint];
    call.run(|job| job.apply(&steps, ONE, &ApplyOperands::plain(lower), b))
}
