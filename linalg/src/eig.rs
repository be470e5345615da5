//! Eigenvalues and eigenvectors of any square matrix.

use warpmath_device::{Array, AsView, AsViewMut, Complex, Device, Result, Scalar};
use warpmath_runtime::{IntoTyped, RawView, RawViewMut};

use crate::decomposition::{Call, Goal};

/// An array of complex numbers with the precision of `T`.
type Complexes<T> = Array<Complex<<T as Scalar>::Real>>;

/// Returns the `(values, vectors)` of each matrix in `a` of `[.., n, n]`. Both are complex.
///
/// The values ascend in their real parts, and each column of `vectors` has the length 1 and belongs to the
/// value with its index. The complex values of a real matrix come in exact conjugate pairs. It waits.
#[doc(alias("geev"))]
pub fn eig<T: Scalar>(
    dev: &impl Device,
    a: &(impl AsView<Elem = T> + ?Sized),
) -> Result<(Complexes<T>, Complexes<T>)> {
    let [values, vectors] =
        Call::square("eig", dev, RawView::of(&a.as_view()), Goal::Vectors)?.results()?;
    Ok((values.into_typed(), vectors.into_typed()))
}

/// Returns only the values of [`eig`]. It waits.
pub fn eigvals<T: Scalar>(
    dev: &impl Device,
    a: &(impl AsView<Elem = T> + ?Sized),
) -> Result<Complexes<T>> {
    let [values] =
        Call::square("eigvals", dev, RawView::of(&a.as_view()), Goal::Values)?.results()?;
    Ok(values.into_typed())
}

/// Writes the results of [`eig`], by the rules of [`eigh_into`](crate::eigh_into).
pub fn eig_into<T: Scalar>(
    dev: &impl Device,
    a: &(impl AsView<Elem = T> + ?Sized),
    values: &mut (impl AsViewMut<Elem = Complex<T::Real>> + ?Sized),
    vectors: &mut (impl AsViewMut<Elem = Complex<T::Real>> + ?Sized),
    status: &mut (impl AsViewMut<Elem = u32> + ?Sized),
) -> Result<()> {
    Call::square("eig_into", dev, RawView::of(&a.as_view()), Goal::Vectors)?.run(
        &[RawViewMut::of(&mut values.as_view_mut()), RawViewMut::of(&mut vectors.as_view_mut())],
        &RawViewMut::of(&mut status.as_view_mut()),
    )
}

/// Writes only the values, by the rules of [`eigh_into`](crate::eigh_into).
pub fn eigvals_into<T: Scalar>(
    dev: &impl Device,
    a: &(impl AsView<Elem = T> + ?Sized),
    values: &mut (impl AsViewMut<Elem = Complex<T::Real>> + ?Sized),
    status: &mut (impl AsViewMut<Elem = u32> + ?Sized),
) -> Result<()> {
    Call::square("eigvals_into", dev, RawView::of(&a.as_view()), Goal::Values)?.run(
        &[RawViewMut::of(&mut values.as_view_mut())],
        &RawViewMut::of(&mut status.as_view_mut()),
    )
}
