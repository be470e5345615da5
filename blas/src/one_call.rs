//! The routines of NumPy's `linalg`, which leave their inputs alone and return new arrays.

mod least_squares;
mod status;
mod system;

use warpmath_device::{Array, AsView, AsViewMut, Device, Result, Scalar};
use warpmath_runtime::{Backend, RawViewMut};

use crate::Operand;
use crate::engine::{ANY, Call, Input, batch_of, order};
use status::Statuses;
use system::CheckedSystem;

/// `a⁻¹ b`, for `a` of `[.., n, n]`.
///
/// As in NumPy, `b` is one vector if it has one axis, and else `[.., n, columns]`. The batches
/// broadcast against each other. It waits, and a `Singular` error names the first matrix that is
/// singular to working precision, whatever the scales of its rows and columns.
pub fn solve<T: Scalar>(
    dev: &impl Device,
    a: &(impl Operand<Elem = T> + ?Sized),
    b: &(impl AsView<Elem = T> + ?Sized),
) -> Result<Array<T>> {
    let (a, b) = (&Input::of(a), &Input::of(b));
    order("solve", "a", &a.view)?;
    CheckedSystem::new("solve", Backend::of(dev), a, b)?.solved_by(|system, x| {
        system.run(|job, system| job.solve(system), 0, x)?.refuse_singular(system.routine)
    })
}

/// The `x` of least norm that minimises `|a x - b|`, for `a` of `[.., m, n]` with any shape and rank.
///
/// It takes `b` as [`solve`] does, and waits. The rank is that to working precision, whatever the scales
/// of the rows and the columns.
pub fn lstsq<T: Scalar>(
    dev: &impl Device,
    a: &(impl Operand<Elem = T> + ?Sized),
    b: &(impl AsView<Elem = T> + ?Sized),
) -> Result<Array<T>> {
    let (a, b) = (&Input::of(a), &Input::of(b));
    CheckedSystem::new("lstsq", Backend::of(dev), a, b)?
        .solved_by(|system, x| least_squares::lstsq(system, x).map(drop))
}

/// Returns the `x` of [`lstsq`], and for each member of its batch the rank that `a` was found to have.
pub fn lstsq_with_rank<T: Scalar>(
    dev: &impl Device,
    a: &(impl Operand<Elem = T> + ?Sized),
    b: &(impl AsView<Elem = T> + ?Sized),
) -> Result<(Array<T>, Array<i64>)> {
    let (a, b) = (&Input::of(a), &Input::of(b));
    let (system, mut low) =
        (CheckedSystem::new("lstsq_with_rank", Backend::of(dev), a, b)?, Vec::new());
    let x =
        system.solved_by(|system, x| least_squares::lstsq(system, x).map(|ranks| low = ranks))?;
    let full = dev.full(system.batch(), a.len_from_end(0).min(a.len_from_end(1)) as i64)?;
    if low.is_empty() {
        return Ok((x, full));
    }
    let mut ranks = full.to_vec()?;
    low.into_iter().for_each(|(member, rank)| ranks[member] = rank);
    Ok((x, dev.upload(&ranks)?.into_shape(system.batch())?))
}

/// The inverse of each `[n, n]` matrix. It waits, and fails as [`solve`] does.
pub fn inv<T: Scalar>(
    dev: &impl Device,
    a: &(impl Operand<Elem = T> + ?Sized),
) -> Result<Array<T>> {
    let (backend, a) = (Backend::of(dev), &Input::of(a));
    square_batch("inv", backend, a)?;
    let mut inverse = backend.output("inv", a.view.shape())?;
    invert(backend, a, &RawViewMut::of(&mut inverse.as_view_mut()))?;
    Ok(inverse)
}

/// The determinant of each `[n, n]` matrix. No intermediate value overflows or underflows unless
/// the determinant itself does.
pub fn det<T: Scalar>(
    dev: &impl Device,
    a: &(impl Operand<Elem = T> + ?Sized),
) -> Result<Array<T>> {
    let (backend, a) = (Backend::of(dev), &Input::of(a));
    let mut det = backend.output("det", square_batch("det", backend, a)?)?;
    determinants(Call::new("det", backend), a, &RawViewMut::of(&mut det.as_view_mut()), None)?;
    Ok(det)
}

/// The determinant of each `[n, n]` matrix as `(sign, log)`, which stand for `sign exp(log)`. A
/// singular matrix has 0 and -∞.
pub fn slogdet<T: Scalar>(
    dev: &impl Device,
    a: &(impl Operand<Elem = T> + ?Sized),
) -> Result<(Array<T>, Array<T::Real>)> {
    let (backend, a) = (Backend::of(dev), &Input::of(a));
    let batch = square_batch("slogdet", backend, a)?;
    let (mut sign, mut log) =
        (backend.output("slogdet", batch)?, backend.output("slogdet", batch)?);
    determinants(
        Call::new("slogdet", backend),
        a,
        &RawViewMut::of(&mut sign.as_view_mut()),
        Some(&RawViewMut::of(&mut log.as_view_mut())),
    )?;
    Ok((sign, log))
}

fn square_batch<'a>(routine: &str, backend: Backend, a: &'a Input) -> Result<&'a [usize]> {
    backend.acquire_read(routine, "a", &a.view)?;
    batch_of(routine, "a", &a.view, &[order(routine, "a", &a.view)?; 2])
}

fn invert(backend: Backend, a: &Input, inverse: &RawViewMut) -> Result<()> {
    let statuses = Statuses::of("inv", backend, a, 0, |status| {
        let mut call = Call::new("inv", backend);
        let inverse = call.output("inverse", inverse, &[ANY, ANY])?;
        let (a, status) = (call.input("a", a, &[ANY, ANY])?, call.own_output(status, 1)?);
        call.run(|job| job.invert(a, inverse, status))
    })?;
    statuses.refuse_singular("inv")
}

/// Checks and runs `det`, or `slogdet` if there is a `log`. Then `det` receives the sign.
fn determinants<'a>(
    mut call: Call<'a>,
    a: &'a Input,
    det: &'a RawViewMut,
    log: Option<&'a RawViewMut>,
) -> Result<()> {
    let det = call.output("det", det, &[])?;
    let log = log.map(|log| call.output("log", log, &[])).transpose()?;
    let a = call.input("a", a, &[ANY, ANY])?;
    call.run(|job| job.determinants(a, det, log))
}
