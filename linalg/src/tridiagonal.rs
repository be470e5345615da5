//! Tridiagonal systems along any axis of an array.
//!
//! Each backend first eliminates without pivoting, and checks on the way that this is stable. It
//! writes only the solutions that pass. The other systems then get partial pivoting.

mod cpu;
mod cuda;
mod systems;
mod tuning;

use warpmath_device::{Array, AsView, AsViewMut, Device, Result, Scalar};
use warpmath_runtime::{
    Backend, IntoTyped, Purpose, RawArray, RawView, RawViewMut, common_shape, error, resolve_axes,
};

use crate::status::check_statuses;
use systems::{Call, Status, Systems, without_axis};

/// Solves `lower[i] x[i - 1] + diagonal[i] x[i] + upper[i] x[i + 1] = b[i]` along `axis`.
///
/// All four broadcast together. The first entry of `lower` and the last of `upper` are ignored. It
/// waits, and a `Singular` error names the first system that is singular to working precision.
pub fn solve_tridiagonal<T: Scalar>(
    dev: &impl Device,
    axis: isize,
    lower: &(impl AsView<Elem = T> + ?Sized),
    diagonal: &(impl AsView<Elem = T> + ?Sized),
    upper: &(impl AsView<Elem = T> + ?Sized),
    b: &(impl AsView<Elem = T> + ?Sized),
) -> Result<Array<T>> {
    let (lower, diagonal, upper) = (&lower.as_view(), &diagonal.as_view(), &upper.as_view());
    let diagonals = [RawView::of(lower), RawView::of(diagonal), RawView::of(upper)];
    let (routine, backend) = ("solve_tridiagonal", Backend::of(dev));
    let call = Call { routine, backend, is_periodic: false, axis, diagonals };
    solve(&call, RawView::of(&b.as_view())).map(RawArray::into_typed)
}

/// Solves as [`solve_tridiagonal`] does, but the indices wrap around. So the first entry of `lower`
/// multiplies the last unknown, and the last entry of `upper` multiplies the first.
#[doc(alias = "cyclic")]
pub fn solve_periodic_tridiagonal<T: Scalar>(
    dev: &impl Device,
    axis: isize,
    lower: &(impl AsView<Elem = T> + ?Sized),
    diagonal: &(impl AsView<Elem = T> + ?Sized),
    upper: &(impl AsView<Elem = T> + ?Sized),
    b: &(impl AsView<Elem = T> + ?Sized),
) -> Result<Array<T>> {
    let (lower, diagonal, upper) = (&lower.as_view(), &diagonal.as_view(), &upper.as_view());
    let diagonals = [RawView::of(lower), RawView::of(diagonal), RawView::of(upper)];
    let (routine, backend) = ("solve_periodic_tridiagonal", Backend::of(dev));
    let call = Call { routine, backend, is_periodic: true, axis, diagonals };
    solve(&call, RawView::of(&b.as_view())).map(RawArray::into_typed)
}

/// Replaces `b` by the solutions of [`solve_tridiagonal`], and does not wait.
///
/// The diagonals broadcast to the shape of `b`, and `status` has that shape without `axis`. A status
/// is 0, or 1 for a system that is singular to working precision, whose solution is NaN.
pub fn gtsv<T: Scalar>(
    dev: &impl Device,
    axis: isize,
    lower: &(impl AsView<Elem = T> + ?Sized),
    diagonal: &(impl AsView<Elem = T> + ?Sized),
    upper: &(impl AsView<Elem = T> + ?Sized),
    b: &mut (impl AsViewMut<Elem = T> + ?Sized),
    status: &mut (impl AsViewMut<Elem = u32> + ?Sized),
) -> Result<()> {
    let (lower, diagonal, upper) = (&lower.as_view(), &diagonal.as_view(), &upper.as_view());
    let diagonals = [RawView::of(lower), RawView::of(diagonal), RawView::of(upper)];
    let (routine, backend) = ("gtsv", Backend::of(dev));
    let call = Call { routine, backend, is_periodic: false, axis, diagonals };
    solve_in_place(
        &call,
        &RawViewMut::of(&mut b.as_view_mut()),
        &RawViewMut::of(&mut status.as_view_mut()),
    )
}

/// Replaces `b` by the solutions of [`solve_periodic_tridiagonal`], by the rules of [`gtsv`].
pub fn gtsv_periodic<T: Scalar>(
    dev: &impl Device,
    axis: isize,
    lower: &(impl AsView<Elem = T> + ?Sized),
    diagonal: &(impl AsView<Elem = T> + ?Sized),
    upper: &(impl AsView<Elem = T> + ?Sized),
    b: &mut (impl AsViewMut<Elem = T> + ?Sized),
    status: &mut (impl AsViewMut<Elem = u32> + ?Sized),
) -> Result<()> {
    let (lower, diagonal, upper) = (&lower.as_view(), &diagonal.as_view(), &upper.as_view());
    let diagonals = [RawView::of(lower), RawView::of(diagonal), RawView::of(upper)];
    let (routine, backend) = ("gtsv_periodic", Backend::of(dev));
    let call = Call { routine, backend, is_periodic: true, axis, diagonals };
    solve_in_place(
        &call,
        &RawViewMut::of(&mut b.as_view_mut()),
        &RawViewMut::of(&mut status.as_view_mut()),
    )
}

fn solve_in_place(call: &Call, b: &RawViewMut, status: &RawViewMut) -> Result<()> {
    run(call, b.view(), b, status)
}

fn solve(call: &Call, b: &RawView) -> Result<RawArray> {
    let Call { routine, backend, axis, diagonals, .. } = *call;
    call.acquire_inputs(b)?;
    let shape = common_shape([b].into_iter().chain(diagonals).map(RawView::shape));
    let batch = without_axis(&shape, resolve_axes(routine, "axis", &[axis], &shape)?[0]);
    let mut x = RawArray::new(routine, backend, b.element(), &shape, Purpose::Output)?;
    let refusal = |_, system: &str| {
        error!(Singular, "{routine}: {system} is singular to working precision; expected full rank")
    };
    check_statuses(
        routine,
        backend,
        ("system", &batch),
        Status::Singular as u32,
        |status| run(call, b, &x.view_mut(), status),
        refusal,
    )?;
    Ok(x)
}

fn run(call: &Call, b: &RawView, x: &RawViewMut, status: &RawViewMut) -> Result<()> {
    let systems = Systems::new(call, b, x, status)?;
    match call.backend {
        _ if systems.batch.count() == 0 => Ok(()),
        Backend::Cpu(pool) => cpu::solve(pool, &systems),
        Backend::Cuda(stream) => cuda::solve(stream, &systems),
    }
}

#[cfg(test)]
mod tests {
    use warpmath_device::Complex32;
    use warpmath_device::ndarray::Array2;
    use warpmath_test_support::devices;

    use super::systems::Status::{Pending, Solved};
    use super::*;

    /// Partial pivoting would hide a fault in the fast methods, at a great cost in time.
    #[test]
    fn only_the_systems_that_need_pivoting_are_left_to_it() -> Result<()> {
        // These are diffusion, the Schrödinger equation, a singular system and an indefinite one.
        let diagonal = [2.01.into(), Complex32::new(2.0, -1.0), 2.0.into(), 1.0.into()];
        for (dev, n, axis) in devices().iter().flat_map(|dev| [(dev, 33, 0), (dev, 5000, 1)]) {
            let shape = if axis == 0 { [n, 4] } else { [4, n] };
            let diagonal =
                Array2::from_shape_fn(shape, |(i, j)| diagonal[if axis == 0 { j } else { i }]);
            let (off, diagonal) = (dev.upload(&[-Complex32::ONE])?, dev.upload(&diagonal)?);
            let (mut b, mut status) = (dev.upload(&diagonal)?, dev.zeros::<u32>(4)?);
            let (off, diagonal, backend) = (&off.as_view(), &diagonal.as_view(), Backend::of(dev));
            let diagonals = [off, diagonal, off].map(RawView::of);
            let call = Call { routine: "test", backend, is_periodic: true, axis, diagonals };
            let (x, statuses) = (&mut b.as_view_mut(), &mut status.as_view_mut());
            let (x, statuses) = (&RawViewMut::of(x), &RawViewMut::of(statuses));
            let systems = &Systems::new(&call, x.view(), x, statuses)?;
            match backend {
                Backend::Cpu(pool) => assert!(cpu::solve_without_pivoting(pool, systems)?),
                Backend::Cuda(stream) => cuda::solve_without_pivoting(stream, systems)?,
            }
            assert_eq!(
                status.to_vec()?,
                [Solved, Solved, Pending, Pending].map(|status| status as u32)
            );
        }
        Ok(())
    }
}
