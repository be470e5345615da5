//! The singular value decomposition.

use warpmath_device::{Array, AsView, AsViewMut, Device, Result, Scalar};
use warpmath_runtime::{IntoTyped, RawView, RawViewMut};

use crate::decomposition::{Call, Goal};

/// The `(u, s, vh)` of a singular value decomposition.
type Factors<T> = (Array<T>, Array<<T as Scalar>::Real>, Array<T>);

/// Returns the thin `(u, s, vh)` of each matrix in `a` of `[.., m, n]`, so that `a = u diag(s) vh`.
///
/// With `k = min(m, n)`, they have the shapes `[.., m, k]`, `[.., k]` and `[.., k, n]`. The values
/// descend. It waits.
#[doc(alias("gesvd", "gesdd"))]
pub fn svd<T: Scalar>(
    dev: &impl Device,
    a: &(impl AsView<Elem = T> + ?Sized),
) -> Result<Factors<T>> {
    let [u, s, vh] =
        Call::general("svd", dev, RawView::of(&a.as_view()), Goal::Vectors)?.results()?;
    Ok((u.into_typed(), s.into_typed(), vh.into_typed()))
}

/// Returns what [`svd`] does, but completes `u` to `[.., m, m]` and `vh` to `[.., n, n]`.
pub fn svd_full<T: Scalar>(
    dev: &impl Device,
    a: &(impl AsView<Elem = T> + ?Sized),
) -> Result<Factors<T>> {
    let [u, s, vh] =
        Call::general("svd_full", dev, RawView::of(&a.as_view()), Goal::FullVectors)?.results()?;
    Ok((u.into_typed(), s.into_typed(), vh.into_typed()))
}

/// Returns only the values of [`svd`]. It waits.
pub fn svdvals<T: Scalar>(
    dev: &impl Device,
    a: &(impl AsView<Elem = T> + ?Sized),
) -> Result<Array<T::Real>> {
    let [s] = Call::general("svdvals", dev, RawView::of(&a.as_view()), Goal::Values)?.results()?;
    Ok(s.into_typed())
}

/// Writes the results of [`svd`], or those of [`svd_full`] if `u` and `vh` are square. It does not wait.
///
/// The statuses are those of [`eigh_into`](crate::eigh_into).
pub fn svd_into<T: Scalar>(
    dev: &impl Device,
    a: &(impl AsView<Elem = T> + ?Sized),
    u: &mut (impl AsViewMut<Elem = T> + ?Sized),
    s: &mut (impl AsViewMut<Elem = T::Real> + ?Sized),
    vh: &mut (impl AsViewMut<Elem = T> + ?Sized),
    status: &mut (impl AsViewMut<Elem = u32> + ?Sized),
) -> Result<()> {
    let (u, vh) = (&mut u.as_view_mut(), &mut vh.as_view_mut());
    let is_square = |shape: &[usize]| shape.last_chunk().is_some_and(|[m, n]| m == n);
    let goal = if is_square(u.shape()) && is_square(vh.shape()) {
        Goal::FullVectors
    } else {
        Goal::Vectors
    };
    Call::general("svd_into", dev, RawView::of(&a.as_view()), goal)?.run(
        &[RawViewMut::of(u), RawViewMut::of(&mut s.as_view_mut()), RawViewMut::of(vh)],
        &RawViewMut::of(&mut status.as_view_mut()),
    )
}

/// Writes only the values, by the rules of [`svd_into`].
pub fn svdvals_into<T: Scalar>(
    dev: &impl Device,
    a: &(impl AsView<Elem = T> + ?Sized),
    s: &mut (impl AsViewMut<Elem = T::Real> + ?Sized),
    status: &mut (impl AsViewMut<Elem = u32> + ?Sized),
) -> Result<()> {
    Call::general("svdvals_into", dev, RawView::of(&a.as_view()), Goal::Values)?
        .run(&[RawViewMut::of(&mut s.as_view_mut())], &RawViewMut::of(&mut status.as_view_mut()))
}
