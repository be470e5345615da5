//! Banded systems, by LU with partial pivoting or by Cholesky's factorisation.
//!
//! A matrix is stored as in LAPACK and SciPy: each diagonal is a row of `ab`, and each entry stays in its
//! column. The corners of `ab` that stand for no entry are never read or written.

mod cpu;
mod cuda;
mod systems;
mod tuning;

use warpmath_blas::Triangle;
use warpmath_device::{Array, AsView, AsViewMut, Device, Result, Scalar};
use warpmath_runtime::{Backend, IntoTyped, RawView, RawViewMut};

use systems::{Call, Structure};

/// Returns `a⁻¹ b`, for matrices with `[lower, upper]` diagonals below and above the main one.
///
/// `ab` is `[.., lower + upper + 1, n]`, and `ab[upper + i - j, j]` is `a[i, j]`. `b` is one vector if it has one
/// axis, and else `[.., n, columns]`. The batches broadcast together. It waits, and a `Singular` error names
/// the first matrix that is singular to working precision.
#[doc(alias("gbsv"))]
pub fn solve_banded<T: Scalar>(
    dev: &impl Device,
    bands: [usize; 2],
    ab: &(impl AsView<Elem = T> + ?Sized),
    b: &(impl AsView<Elem = T> + ?Sized),
) -> Result<Array<T>> {
    let call = Call::new("solve_banded", Backend::of(dev), Structure::General(bands));
    Ok(call.solve(RawView::of(&ab.as_view()), RawView::of(&b.as_view()))?.into_typed())
}

/// [`solve_banded`] for Hermitian positive definite matrices, of which `ab` has one `triangle`.
///
/// The main diagonal is the first row of `ab` for the lower triangle, and the last for the upper one. An
/// `InvalidArgument` error names the first matrix that is not positive definite.
#[doc(alias("pbsv"))]
pub fn solveh_banded<T: Scalar>(
    dev: &impl Device,
    triangle: Triangle,
    ab: &(impl AsView<Elem = T> + ?Sized),
    b: &(impl AsView<Elem = T> + ?Sized),
) -> Result<Array<T>> {
    let call = Call::new("solveh_banded", Backend::of(dev), Structure::Definite(triangle));
    Ok(call.solve(RawView::of(&ab.as_view()), RawView::of(&b.as_view()))?.into_typed())
}

/// Factorises each matrix in place by LU with partial pivoting, in LAPACK's form. It does not wait.
///
/// `ab` is `[.., 2 lower + upper + 1, n]`. Its first `lower` rows are room for the factors, and the others are
/// as in [`solve_banded`]. Step `i` exchanged rows `i` and `pivots[i]`, counted from 0. `status` gets 0, or one
/// more than the index of the first zero on the diagonal of `U`.
pub fn gbtrf<T: Scalar>(
    dev: &impl Device,
    bands: [usize; 2],
    ab: &mut (impl AsViewMut<Elem = T> + ?Sized),
    pivots: &mut (impl AsViewMut<Elem = u32> + ?Sized),
    status: &mut (impl AsViewMut<Elem = u32> + ?Sized),
) -> Result<()> {
    Call::new("gbtrf", Backend::of(dev), Structure::General(bands)).factorize(
        &RawViewMut::of(&mut ab.as_view_mut()),
        Some(&RawViewMut::of(&mut pivots.as_view_mut())),
        &RawViewMut::of(&mut status.as_view_mut()),
    )
}

/// Replaces `b` of `[.., n, columns]` by `a⁻¹ b`, given what [`gbtrf`] made. It does not wait.
///
/// The factors broadcast to the batch of `b`. A pivot that is out of range makes its matrix's result NaN.
pub fn gbtrs<T: Scalar>(
    dev: &impl Device,
    bands: [usize; 2],
    ab: &(impl AsView<Elem = T> + ?Sized),
    pivots: &(impl AsView<Elem = u32> + ?Sized),
    b: &mut (impl AsViewMut<Elem = T> + ?Sized),
) -> Result<()> {
    Call::new("gbtrs", Backend::of(dev), Structure::General(bands)).substitute(
        RawView::of(&ab.as_view()),
        Some(RawView::of(&pivots.as_view())),
        &RawViewMut::of(&mut b.as_view_mut()),
    )
}

/// Replaces each positive definite matrix by its Cholesky factor: `L` of `L Lᴴ`, or `U` of `Uᴴ U`. It does not
/// wait.
///
/// `ab` is as in [`solveh_banded`]. `status` gets 0, or the order of the first leading minor that is not positive.
#[doc(alias("cholesky_banded"))]
pub fn pbtrf<T: Scalar>(
    dev: &impl Device,
    triangle: Triangle,
    ab: &mut (impl AsViewMut<Elem = T> + ?Sized),
    status: &mut (impl AsViewMut<Elem = u32> + ?Sized),
) -> Result<()> {
    Call::new("pbtrf", Backend::of(dev), Structure::Definite(triangle)).factorize(
        &RawViewMut::of(&mut ab.as_view_mut()),
        None,
        &RawViewMut::of(&mut status.as_view_mut()),
    )
}

/// Does what [`gbtrs`] does, given what [`pbtrf`] made.
#[doc(alias("cho_solve_banded"))]
pub fn pbtrs<T: Scalar>(
    dev: &impl Device,
    triangle: Triangle,
    ab: &(impl AsView<Elem = T> + ?Sized),
    b: &mut (impl AsViewMut<Elem = T> + ?Sized),
) -> Result<()> {
    Call::new("pbtrs", Backend::of(dev), Structure::Definite(triangle)).substitute(
        RawView::of(&ab.as_view()),
        None,
        &RawViewMut::of(&mut b.as_view_mut()),
    )
}
