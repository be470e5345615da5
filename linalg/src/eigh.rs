//! Eigenvalues and eigenvectors of symmetric and Hermitian matrices.

use warpmath_device::{Array, AsView, AsViewMut, Device, Result, Scalar};
use warpmath_runtime::{IntoTyped, RawView, RawViewMut};

use crate::decomposition::{Call, Goal};

/// Returns the `(values, vectors)` of each Hermitian matrix in `a` of `[.., n, n]`.
///
/// It reads only the lower triangle, and of its diagonal only the real parts. The values ascend, and
/// each column of `vectors` belongs to the value with its index. It waits.
#[doc(alias("syevd", "heevd"))]
pub fn eigh<T: Scalar>(
    dev: &impl Device,
    a: &(impl AsView<Elem = T> + ?Sized),
) -> Result<(Array<T::Real>, Array<T>)> {
    let [values, vectors] =
        Call::hermitian("eigh", dev, RawView::of(&a.as_view()), Goal::Vectors)?.results()?;
    Ok((values.into_typed(), vectors.into_typed()))
}

/// Returns only the values of [`eigh`]. It waits.
pub fn eigvalsh<T: Scalar>(
    dev: &impl Device,
    a: &(impl AsView<Elem = T> + ?Sized),
) -> Result<Array<T::Real>> {
    let [values] =
        Call::hermitian("eigvalsh", dev, RawView::of(&a.as_view()), Goal::Values)?.results()?;
    Ok(values.into_typed())
}

/// Writes the results of [`eigh`], and does not wait.
///
/// `status` has the shape of the batch, to which `a` broadcasts. A status is 0, or 1 for a matrix that
/// has NaN or infinity, or 2 if the iteration did not converge. Such a matrix's results are NaN.
pub fn eigh_into<T: Scalar>(
    dev: &impl Device,
    a: &(impl AsView<Elem = T> + ?Sized),
    values: &mut (impl AsViewMut<Elem = T::Real> + ?Sized),
    vectors: &mut (impl AsViewMut<Elem = T> + ?Sized),
    status: &mut (impl AsViewMut<Elem = u32> + ?Sized),
) -> Result<()> {
    Call::hermitian("eigh_into", dev, RawView::of(&a.as_view()), Goal::Vectors)?.run(
        &[RawViewMut::of(&mut values.as_view_mut()), RawViewMut::of(&mut vectors.as_view_mut())],
        &RawViewMut::of(&mut status.as_view_mut()),
    )
}

/// Writes only the values, by the rules of [`eigh_into`].
pub fn eigvalsh_into<T: Scalar>(
    dev: &impl Device,
    a: &(impl AsView<Elem = T> + ?Sized),
    values: &mut (impl AsViewMut<Elem = T::Real> + ?Sized),
    status: &mut (impl AsViewMut<Elem = u32> + ?Sized),
) -> Result<()> {
    Call::hermitian("eigvalsh_into", dev, RawView::of(&a.as_view()), Goal::Values)?.run(
        &[RawViewMut::of(&mut values.as_view_mut())],
        &RawViewMut::of(&mut status.as_view_mut()),
    )
}

/// Solves `a x = λ b x` as [`eigh`] does, for a Hermitian `a` and a positive definite `b`.
///
/// The batches broadcast together, and each vector has `xᴴ b x = 1`. It waits, and an `InvalidArgument`
/// error names the first `b` that is not positive definite.
#[doc(alias("sygvd", "hegvd"))]
pub fn eigh_generalized<T: Scalar>(
    dev: &impl Device,
    a: &(impl AsView<Elem = T> + ?Sized),
    b: &(impl AsView<Elem = T> + ?Sized),
) -> Result<(Array<T::Real>, Array<T>)> {
    let (a, b) = (&a.as_view(), &b.as_view());
    let call = Call::hermitian("eigh_generalized", dev, RawView::of(a), Goal::Vectors)?
        .with_b(RawView::of(b))?;
    let [values, vectors] = call.results()?;
    Ok((values.into_typed(), vectors.into_typed()))
}

/// Returns only the values of [`eigh_generalized`]. It waits.
pub fn eigvalsh_generalized<T: Scalar>(
    dev: &impl Device,
    a: &(impl AsView<Elem = T> + ?Sized),
    b: &(impl AsView<Elem = T> + ?Sized),
) -> Result<Array<T::Real>> {
    let (a, b) = (&a.as_view(), &b.as_view());
    let call = Call::hermitian("eigvalsh_generalized", dev, RawView::of(a), Goal::Values)?
        .with_b(RawView::of(b))?;
    let [values] = call.results()?;
    Ok(values.into_typed())
}

/// Writes the results of [`eigh_generalized`], by the rules of [`eigh_into`].
///
/// A `b` that is not positive definite has the status 3.
pub fn eigh_generalized_into<T: Scalar>(
    dev: &impl Device,
    a: &(impl AsView<Elem = T> + ?Sized),
    b: &(impl AsView<Elem = T> + ?Sized),
    values: &mut (impl AsViewMut<Elem = T::Real> + ?Sized),
    vectors: &mut (impl AsViewMut<Elem = T> + ?Sized),
    status: &mut (impl AsViewMut<Elem = u32> + ?Sized),
) -> Result<()> {
    let (a, b) = (&a.as_view(), &b.as_view());
    let call = Call::hermitian("eigh_generalized_into", dev, RawView::of(a), Goal::Vectors)?
        .with_b(RawView::of(b))?;
    call.run(
        &[RawViewMut::of(&mut values.as_view_mut()), RawViewMut::of(&mut vectors.as_view_mut())],
        &RawViewMut::of(&mut status.as_view_mut()),
    )
}

/// Writes only the values, by the rules of [`eigh_generalized_into`].
pub fn eigvalsh_generalized_into<T: Scalar>(
    dev: &impl Device,
    a: &(impl AsView<Elem = T> + ?Sized),
    b: &(impl AsView<Elem = T> + ?Sized),
    values: &mut (impl AsViewMut<Elem = T::Real> + ?Sized),
    status: &mut (impl AsViewMut<Elem = u32> + ?Sized),
) -> Result<()> {
    let (a, b) = (&a.as_view(), &b.as_view());
    let call = Call::hermitian("eigvalsh_generalized_into", dev, RawView::of(a), Goal::Values)?
        .with_b(RawView::of(b))?;
    call.run(
        &[RawViewMut::of(&mut values.as_view_mut())],
        &RawViewMut::of(&mut status.as_view_mut()),
    )
}
