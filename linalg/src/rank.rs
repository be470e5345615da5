//! What follows from the singular values: the rank, the condition number and the pseudo-inverse.

use warpmath_device::{Array, AsView, AsViewMut, Device, Result, Scalar};
use warpmath_runtime::{IntoTyped, RawView, RawViewMut};

use crate::decomposition::{Call, Goal};

/// Counts the singular values of each `[m, n]` matrix that are above `max(m, n) ε` times its largest.
///
/// It waits. A matrix that has NaN or infinity is an `InvalidArgument` error.
pub fn matrix_rank<T: Scalar>(
    dev: &impl Device,
    a: &(impl AsView<Elem = T> + ?Sized),
) -> Result<Array<i64>> {
    let [rank] =
        Call::general("matrix_rank", dev, RawView::of(&a.as_view()), Goal::Rank)?.results()?;
    Ok(rank.into_typed())
}

/// Writes the results of [`matrix_rank`], with `rtol` in place of `max(m, n) ε` if it is given.
///
/// It does not wait. The statuses are those of [`eigh_into`](crate::eigh_into), and the rank of a matrix
/// that has failed is -1.
pub fn matrix_rank_into<T: Scalar>(
    dev: &impl Device,
    a: &(impl AsView<Elem = T> + ?Sized),
    rtol: Option<f64>,
    rank: &mut (impl AsViewMut<Elem = i64> + ?Sized),
    status: &mut (impl AsViewMut<Elem = u32> + ?Sized),
) -> Result<()> {
    Call::general("matrix_rank_into", dev, RawView::of(&a.as_view()), Goal::Rank)?
        .with_rtol(rtol)?
        .run(&[RawViewMut::of(&mut rank.as_view_mut())], &RawViewMut::of(&mut status.as_view_mut()))
}

/// Returns each matrix's largest singular value over its smallest, or infinity if that is zero. It waits.
pub fn cond<T: Scalar>(
    dev: &impl Device,
    a: &(impl AsView<Elem = T> + ?Sized),
) -> Result<Array<T::Real>> {
    let [cond] =
        Call::general("cond", dev, RawView::of(&a.as_view()), Goal::Condition)?.results()?;
    Ok(cond.into_typed())
}

/// Writes the results of [`cond`], with the statuses of [`eigh_into`](crate::eigh_into). It does not wait.
pub fn cond_into<T: Scalar>(
    dev: &impl Device,
    a: &(impl AsView<Elem = T> + ?Sized),
    cond: &mut (impl AsViewMut<Elem = T::Real> + ?Sized),
    status: &mut (impl AsViewMut<Elem = u32> + ?Sized),
) -> Result<()> {
    Call::general("cond_into", dev, RawView::of(&a.as_view()), Goal::Condition)?
        .run(&[RawViewMut::of(&mut cond.as_view_mut())], &RawViewMut::of(&mut status.as_view_mut()))
}

/// Returns the `[.., n, m]` pseudo-inverses of `a` of `[.., m, n]`. It waits.
///
/// It inverts only the singular values that [`matrix_rank`] counts.
pub fn pinv<T: Scalar>(
    dev: &impl Device,
    a: &(impl AsView<Elem = T> + ?Sized),
) -> Result<Array<T>> {
    let [inverse] =
        Call::general("pinv", dev, RawView::of(&a.as_view()), Goal::PseudoInverse)?.results()?;
    Ok(inverse.into_typed())
}

/// Writes the results of [`pinv`], with the `rtol` of [`matrix_rank_into`] and the statuses of
/// [`eigh_into`](crate::eigh_into). It does not wait.
pub fn pinv_into<T: Scalar>(
    dev: &impl Device,
    a: &(impl AsView<Elem = T> + ?Sized),
    rtol: Option<f64>,
    inverse: &mut (impl AsViewMut<Elem = T> + ?Sized),
    status: &mut (impl AsViewMut<Elem = u32> + ?Sized),
) -> Result<()> {
    Call::general("pinv_into", dev, RawView::of(&a.as_view()), Goal::PseudoInverse)?
        .with_rtol(rtol)?
        .run(
            &[RawViewMut::of(&mut inverse.as_view_mut())],
            &RawViewMut::of(&mut status.as_view_mut()),
        )
}
