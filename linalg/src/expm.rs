//! The matrix exponential.

use warpmath_device::{Array, AsView, AsViewMut, Device, Result, Scalar};
use warpmath_runtime::{IntoTyped, RawView, RawViewMut};

use crate::decomposition::{Call, Goal};

/// Returns the exponential of each matrix in `a` of `[.., n, n]`.
///
/// It waits, and an `InvalidArgument` error names the first one whose result is too large for its type.
pub fn expm<T: Scalar>(
    dev: &impl Device,
    a: &(impl AsView<Elem = T> + ?Sized),
) -> Result<Array<T>> {
    let [exponential] =
        Call::square("expm", dev, RawView::of(&a.as_view()), Goal::Exponential)?.results()?;
    Ok(exponential.into_typed())
}

/// Writes the result of [`expm`], by the rules of [`eigh_into`](crate::eigh_into).
///
/// A result that is too large for its type has the status 4.
pub fn expm_into<T: Scalar>(
    dev: &impl Device,
    a: &(impl AsView<Elem = T> + ?Sized),
    exponential: &mut (impl AsViewMut<Elem = T> + ?Sized),
    status: &mut (impl AsViewMut<Elem = u32> + ?Sized),
) -> Result<()> {
    Call::square("expm_into", dev, RawView::of(&a.as_view()), Goal::Exponential)?.run(
        &[RawViewMut::of(&mut exponential.as_view_mut())],
        &RawViewMut::of(&mut status.as_view_mut()),
    )
}
