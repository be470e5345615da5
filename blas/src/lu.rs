//! The LU factorisation, and the solutions, inverses and determinants that its factors give. The
//! algorithm is in `blocked/lu.rs`.

use warpmath_device::{AsView, AsViewMut, Device, Result, Scalar};
use warpmath_runtime::{Backend, RawViewMut, ensure};

use crate::Operand;
use crate::engine::{ANY, Call, Engine, FactorTask, Input, Lone, Reduction, order};
use crate::plan::cpu::tuning::MAX_LONE_LU;

/// Factorises each `[m, n]` matrix of `a` in place as `P L U`, with a unit diagonal in `L`.
///
/// `pivots` is `[.., min(m, n)]`: step `i` exchanged rows `i` and `pivots[i]`, counted from 0, to
/// get the first largest `|re| + |im|`. `status` is `[..]`, and gets LAPACK's `info`: 0, or one
/// more than the index of the first zero on the diagonal of `U`. In a small matrix of small whole
/// numbers, a pivot that differs from zero only by rounding is made zero.
pub fn getrf<T: Scalar>(
    dev: &impl Device,
    a: &mut (impl AsViewMut<Elem = T> + ?Sized),
    pivots: &mut (impl AsViewMut<Elem = u32> + ?Sized),
    status: &mut (impl AsViewMut<Elem = u32> + ?Sized),
) -> Result<()> {
    factorise(
        Backend::of(dev),
        &RawViewMut::of(&mut a.as_view_mut()),
        &RawViewMut::of(&mut pivots.as_view_mut()),
        &RawViewMut::of(&mut status.as_view_mut()),
    )
}

/// Replaces `b` of `[.., n, columns]` by `A⁻¹ b`, given what [`getrf`] made of `A`.
///
/// With `&adjoint(&lu)` it solves with the adjoint of `A`. A transposed view is only another layout
/// of the factors. A pivot that is out of range makes its matrix's result NaN.
pub fn getrs<T: Scalar>(
    dev: &impl Device,
    lu: &(impl Operand<Elem = T> + ?Sized),
    pivots: &(impl AsView<Elem = u32> + ?Sized),
    b: &mut (impl AsViewMut<Elem = T> + ?Sized),
) -> Result<()> {
    solve(
        Call::new("getrs", Backend::of(dev)),
        &Input::of(lu),
        &Input::of(pivots),
        &RawViewMut::of(&mut b.as_view_mut()),
    )
}

/// [`getrf`] and then [`getrs`], with one batch for all arguments. The solution for a matrix whose
/// `status` is not 0 has infinities or NaN.
pub fn gesv<T: Scalar>(
    dev: &impl Device,
    a: &mut (impl AsViewMut<Elem = T> + ?Sized),
    pivots: &mut (impl AsViewMut<Elem = u32> + ?Sized),
    b: &mut (impl AsViewMut<Elem = T> + ?Sized),
    status: &mut (impl AsViewMut<Elem = u32> + ?Sized),
) -> Result<()> {
    factorise_and_solve(
        Call::new("gesv", Backend::of(dev)),
        &RawViewMut::of(&mut a.as_view_mut()),
        &RawViewMut::of(&mut pivots.as_view_mut()),
        &RawViewMut::of(&mut b.as_view_mut()),
        &RawViewMut::of(&mut status.as_view_mut()),
    )
}

/// The inverse of each `A`, given what [`getrf`] made of it.
pub fn getri<T: Scalar>(
    dev: &impl Device,
    lu: &(impl AsView<Elem = T> + ?Sized),
    pivots: &(impl AsView<Elem = u32> + ?Sized),
    inverse: &mut (impl AsViewMut<Elem = T> + ?Sized),
) -> Result<()> {
    invert(
        Call::new("getri", Backend::of(dev)),
        &Input::of(lu),
        &Input::of(pivots),
        &RawViewMut::of(&mut inverse.as_view_mut()),
    )
}

/// The determinant of each `A` into `det` of `[..]`, given what [`getrf`] made of it.
///
/// Nothing overflows or underflows unless the result does.
pub fn lu_det<T: Scalar>(
    dev: &impl Device,
    lu: &(impl AsView<Elem = T> + ?Sized),
    pivots: &(impl AsView<Elem = u32> + ?Sized),
    det: &mut (impl AsViewMut<Elem = T> + ?Sized),
) -> Result<()> {
    determinants(
        Call::new("lu_det", Backend::of(dev)),
        &Input::of(lu),
        &Input::of(pivots),
        &[("det", Reduction::Determinant, &RawViewMut::of(&mut det.as_view_mut()))],
    )
}

/// The determinant of each `A` as `sign exp(log)`, given what [`getrf`] made of it. A singular
/// matrix has 0 and -∞.
pub fn lu_slogdet<T: Scalar>(
    dev: &impl Device,
    lu: &(impl AsView<Elem = T> + ?Sized),
    pivots: &(impl AsView<Elem = u32> + ?Sized),
    sign: &mut (impl AsViewMut<Elem = T> + ?Sized),
    log: &mut (impl AsViewMut<Elem = T::Real> + ?Sized),
) -> Result<()> {
    let (sign, log) = (&mut sign.as_view_mut(), &mut log.as_view_mut());
    let outputs = [
        ("sign", Reduction::DeterminantSign, &RawViewMut::of(sign)),
        ("log", Reduction::DeterminantLog, &RawViewMut::of(log)),
    ];
    determinants(
        Call::new("lu_slogdet", Backend::of(dev)),
        &Input::of(lu),
        &Input::of(pivots),
        &outputs,
    )
}

fn factorise<'a>(
    backend: Backend<'a>,
    a: &'a RawViewMut,
    pivots: &'a RawViewMut,
    status: &'a RawViewMut,
) -> Result<()> {
    if let Some((call, a)) = Lone::new(backend, a, 2)
        && let (Some(pivots), Some(status)) = (call.output(pivots, 1), call.output(status, 0))
        && pivots.rows() == a.rows().min(a.columns())
        && a.rows().max(a.columns()) <= MAX_LONE_LU
    {
        // SAFETY: the matrices are the borrowed arguments, with a pivot for each step.
        return call.executor().factor(&unsafe { FactorTask::lone_lu(a, pivots, status) });
    }
    let mut call = Call::new("getrf", backend);
    let a = call.output("a", a, &[ANY, ANY])?;
    ensure!(
        u32::try_from(a.rows()).is_ok(),
        TooLarge,
        "getrf: `a` has {} rows; expected fewer than 2^32, which a pivot can name",
        a.rows()
    );
    let pivots = call.output("pivots", pivots, &[a.diagonal().rows()])?;
    let status = call.output("status", status, &[])?;
    call.run(|job| job.getrf(a, pivots, status))
}

fn solve<'a>(
    mut call: Call<'a>,
    factors: &'a Input,
    pivots: &'a Input,
    b: &'a RawViewMut,
) -> Result<()> {
    let n = order(call.routine, "lu", &factors.view)?;
    let b = call.output("b", b, &[n, ANY])?;
    let (lu, pivots) = (call.input("lu", factors, &[n, n])?, call.input("pivots", pivots, &[n])?);
    call.run(|job| job.getrs(factors.is_adjoint, lu, pivots, b))
}

fn factorise_and_solve<'a>(
    mut call: Call<'a>,
    a: &'a RawViewMut,
    pivots: &'a RawViewMut,
    b: &'a RawViewMut,
    status: &'a RawViewMut,
) -> Result<()> {
    let n = order(call.routine, "a", a.view())?;
    let (a, pivots) = (call.output("a", a, &[n, n])?, call.output("pivots", pivots, &[n])?);
    let (b, status) = (call.output("b", b, &[n, ANY])?, call.output("status", status, &[])?);
    call.run(|job| {
        job.in_slabs(a, [pivots, b, status], [], |job, a, [pivots, b, status], []| {
            job.getrf(a, pivots, status)?;
            job.getrs(false, a, pivots, b)
        })
    })
}

fn invert<'a>(
    mut call: Call<'a>,
    lu: &'a Input,
    pivots: &'a Input,
    inverse: &'a RawViewMut,
) -> Result<()> {
    let n = order(call.routine, "lu", &lu.view)?;
    let inverse = call.output("inverse", inverse, &[n, n])?;
    let (lu, pivots) = (call.input("lu", lu, &[n, n])?, call.input("pivots", pivots, &[n])?);
    call.run(|job| job.getri(lu, pivots, inverse))
}

fn determinants<'a>(
    mut call: Call<'a>,
    lu: &'a Input,
    pivots: &'a Input,
    outputs: &[(&'a str, Reduction, &'a RawViewMut)],
) -> Result<()> {
    let n = order(call.routine, "lu", &lu.view)?;
    let checked = |&(name, reduction, view)| Ok((reduction, call.output(name, view, &[])?));
    let outputs: Vec<_> = outputs.iter().map(checked).collect::<Result<_>>()?;
    let (lu, pivots) = (call.input("lu", lu, &[n, n])?, call.input("pivots", pivots, &[n])?);
    call.run(|job| {
        outputs.into_iter().try_for_each(|(kind, out)| job.determinant(kind, lu, pivots, None, out))
    })
}
