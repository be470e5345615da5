//! The Householder QR factorisation, products with its `Q`, and least squares. The algorithm is in
//! `blocked/qr.rs`.

use warpmath_device::{AsView, AsViewMut, Device, Result, Scalar};
use warpmath_runtime::{Backend, RawViewMut, ensure};

use crate::engine::{ANY, Call, Input, Matrices};
use crate::{Operand, Side};

/// Factorises each `[m, n]` matrix of `a` in place as `Q R`, in LAPACK's form.
///
/// `R` is the upper triangle, and has a real diagonal. `Q` is the product of the reflections
/// `I - tau[i] v vᴴ`, where `v` has a 1 on the diagonal and column `i` of `a` below it. `tau` is
/// `[.., min(m, n)]`.
pub fn geqrf<T: Scalar>(
    dev: &impl Device,
    a: &mut (impl AsViewMut<Elem = T> + ?Sized),
    tau: &mut (impl AsViewMut<Elem = T> + ?Sized),
) -> Result<()> {
    factorise(
        Call::new("geqrf", Backend::of(dev)),
        &RawViewMut::of(&mut a.as_view_mut()),
        &RawViewMut::of(&mut tau.as_view_mut()),
    )
}

/// Replaces `b` by `Q b`, or on the right side by `b Q`, given what [`geqrf`] made. With
/// `&adjoint(&qr)`, `Qᴴ` stands for `Q`.
pub fn ormqr<T: Scalar>(
    dev: &impl Device,
    side: Side,
    qr: &(impl Operand<Elem = T> + ?Sized),
    tau: &(impl AsView<Elem = T> + ?Sized),
    b: &mut (impl AsViewMut<Elem = T> + ?Sized),
) -> Result<()> {
    reflect(
        Call::new("ormqr", Backend::of(dev)),
        side,
        &Input::of(qr),
        &Input::of(tau),
        &RawViewMut::of(&mut b.as_view_mut()),
    )
}

/// The first columns of `Q` into `q` of `[.., m, columns]`, given what [`geqrf`] made.
pub fn orgqr<T: Scalar>(
    dev: &impl Device,
    qr: &(impl AsView<Elem = T> + ?Sized),
    tau: &(impl AsView<Elem = T> + ?Sized),
    q: &mut (impl AsViewMut<Elem = T> + ?Sized),
) -> Result<()> {
    generate(
        Call::new("orgqr", Backend::of(dev)),
        &Input::of(qr),
        &Input::of(tau),
        &RawViewMut::of(&mut q.as_view_mut()),
    )
}

/// Finds the `x` that minimises `|a x - b|`, for `a` of `[.., m, n]` with `m ≥ n`, and `b` of
/// `[.., m, columns]`.
///
/// `a` becomes what [`geqrf`] makes of it. The first `n` rows of `b` become `x`, and the others
/// have the norm of the residual. `status` is `[..]`, and gets 0, or one more than the index of the
/// first zero on the diagonal of `R`.
pub fn gels<T: Scalar>(
    dev: &impl Device,
    a: &mut (impl AsViewMut<Elem = T> + ?Sized),
    b: &mut (impl AsViewMut<Elem = T> + ?Sized),
    status: &mut (impl AsViewMut<Elem = u32> + ?Sized),
) -> Result<()> {
    fit(
        Call::new("gels", Backend::of(dev)),
        &RawViewMut::of(&mut a.as_view_mut()),
        &RawViewMut::of(&mut b.as_view_mut()),
        &RawViewMut::of(&mut status.as_view_mut()),
    )
}

fn factorise<'a>(mut call: Call<'a>, a: &'a RawViewMut, tau: &'a RawViewMut) -> Result<()> {
    let a = call.output("a", a, &[ANY, ANY])?;
    let tau = call.output("tau", tau, &[a.diagonal().rows()])?;
    call.run(|job| job.geqrf(a, tau))
}

fn reflect<'a>(
    mut call: Call<'a>,
    side: Side,
    factors: &'a Input,
    tau: &'a Input,
    b: &'a RawViewMut,
) -> Result<()> {
    let b = call.output("b", b, &[ANY, ANY])?;
    let b = if side == Side::Left { b } else { b.transposed() };
    let qr = match factors.is_adjoint {
        true => call.input("qr", factors, &[ANY, b.rows()])?.adjoint(),
        false => call.input("qr", factors, &[b.rows(), ANY])?,
    };
    let tau = call.input("tau", tau, &[qr.diagonal().rows()])?;
    call.run(|job| match side {
        Side::Left => job.ormqr(factors.is_adjoint, qr, tau, b),
        // `b Q` is the transpose of `Qᵀ bᵀ`, and `Qᵀ` the conjugate of `Qᴴ`.
        Side::Right => job.ormqr(!factors.is_adjoint, qr.conjugated(), tau.conjugated(), b),
    })
}

fn generate<'a>(
    mut call: Call<'a>,
    qr: &'a Input,
    tau: &'a Input,
    q: &'a RawViewMut,
) -> Result<()> {
    let q = tall_output(&mut call, "q", q)?;
    let qr = call.input("qr", qr, &[q.rows(), ANY])?;
    let tau = call.input("tau", tau, &[qr.diagonal().rows()])?;
    call.run(|job| {
        job.identity(q)?;
        // Later reflections leave these columns alone.
        job.ormqr(false, qr, tau.with_rows(0..tau.rows().min(q.columns())), q)
    })
}

fn fit<'a>(
    mut call: Call<'a>,
    a: &'a RawViewMut,
    b: &'a RawViewMut,
    status: &'a RawViewMut,
) -> Result<()> {
    let a = tall_output(&mut call, "a", a)?;
    let b = call.output("b", b, &[a.rows(), ANY])?;
    let status = call.output("status", status, &[])?;
    call.run(|job| job.gels(a, b, status))
}

fn tall_output<'a>(call: &mut Call<'a>, name: &'a str, view: &'a RawViewMut) -> Result<Matrices> {
    let matrices = call.output(name, view, &[ANY, ANY])?;
    ensure!(
        matrices.rows() >= matrices.columns(),
        Shape,
        "{}: `{name}` has shape {:?}; expected no more columns than rows",
        call.routine,
        view.shape()
    );
    Ok(matrices)
}
