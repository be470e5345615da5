//! The small dense problems of LOBPCG, on the host.
//!
//! Vectors are rows, so the Gram matrix of `U` and `V` is `U Vᴴ`, and a matrix `C` of coefficients
//! makes the vectors `C U`.

use warpmath_blas::{adjoint, gemm};
use warpmath_device::ndarray::{Array2, ArrayView2, Axis, concatenate, s};
use warpmath_device::{Array, Cpu, Result, Scalar};
use warpmath_linalg::{eigh, eigh_generalized};
use warpmath_runtime::{narrow, widen};
use warpmath_sparse::internal::conjugate;

/// The eigenvalues, and the coefficients of each eigenvector as a row.
fn as_rows<T: Scalar>(
    (values, vectors): (Array<T::Real>, Array<T>),
) -> Result<(Vec<f64>, Array2<T>)> {
    let (order, vectors) = (values.shape()[0], vectors.host()?);
    let rows = Array2::from_shape_fn([order; 2], |(i, j)| conjugate(vectors[j * order + i]));
    Ok((values.host()?.iter().map(|&value| widen(value).re).collect(), rows))
}

/// `u vᴴ`
fn gram<T: Scalar>(u: ArrayView2<T>, v: ArrayView2<T>) -> Result<Array2<T>> {
    let mut product = Array2::zeros([u.nrows(), v.nrows()]);
    gemm(&Cpu::new(), T::one(), &u, &adjoint(&v), T::zero(), &mut product).map(|()| product)
}

/// `c u`
fn combined<T: Scalar>(c: ArrayView2<T>, u: ArrayView2<T>) -> Result<Array2<T>> {
    let mut product = Array2::zeros([c.nrows(), u.ncols()]);
    gemm(&Cpu::new(), T::one(), &c, &u, T::zero(), &mut product).map(|()| product)
}

/// The coefficients that make vectors with this `gram` matrix orthonormal, by SVQB (Stathopoulos
/// and Wu, 2002). Each vector is first divided by the root of its size in `squares`, and directions
/// whose square is then at most `least` are dropped.
pub(super) fn orthonormaliser<T: Scalar>(
    gram: &Array2<T>,
    squares: &[f64],
    least: f64,
) -> Result<Array2<T>> {
    let scales = Vec::from_iter(
        squares.iter().map(|&square| if square > 0.0 { square.sqrt().recip() } else { 0.0 }),
    );
    let scaled = Array2::from_shape_fn(gram.dim(), |(i, j)| {
        narrow::<T>(widen(gram[[i, j]]) * scales[i] * scales[j])
    });
    let (values, rows) = as_rows(eigh(&Cpu::new(), &scaled)?)?;
    let least = least * values.last().map_or(1.0, |largest| largest.max(1.0));
    let dropped = values.partition_point(|&value| value <= least);
    Ok(Array2::from_shape_fn([values.len() - dropped, values.len()], |(i, j)| {
        narrow(widen(rows[[dropped + i, j]]) * (scales[j] / values[dropped + i].sqrt()))
    }))
}

pub(super) fn diagonal<T: Scalar>(gram: &Array2<T>) -> Vec<f64> {
    gram.diag().iter().map(|&square| widen(square).re).collect()
}

/// The result of a Rayleigh-Ritz step.
pub(super) struct Ritz<T> {
    pub values: Vec<f64>,
    /// The coefficients of the Ritz vectors, and then of the next directions.
    pub coefficients: Array2<T>,
}

/// Takes the `count` best pairs of the projections of `A` and `B`, of a basis that starts with the
/// old Ritz vectors.
///
/// The directions span the steps of the `active` pairs, orthogonal to all new Ritz vectors. Made
/// here, they stay orthonormal however small the steps get (Hetmaniuk and Lehoucq, 2006).
pub(super) fn rayleigh_ritz<T: Scalar>(
    [a, b]: [&Array2<T>; 2],
    count: usize,
    wants_highest: bool,
    active: &[usize],
    least: f64,
) -> Result<Ritz<T>> {
    let (mut values, mut rows) = as_rows(eigh_generalized(&Cpu::new(), a, b)?)?;
    if wants_highest {
        values.reverse();
        rows.invert_axis(Axis(0));
    }
    values.truncate(count);
    let (best, others) = rows.view().split_at(Axis(0), count);
    let mut steps = best.select(Axis(0), active);
    steps.slice_mut(s![.., ..count]).fill(T::zero());
    // The steps in the basis of the other eigenvectors.
    let mut steps = gram(combined(steps.view(), b.view())?.view(), others)?;
    for _ in 0..2 {
        let own = gram(steps.view(), steps.view())?;
        steps = combined(orthonormaliser(&own, &diagonal(&own), least)?.view(), steps.view())?;
    }
    let directions = combined(steps.view(), others)?;
    let coefficients =
        concatenate(Axis(0), &[best, directions.view()]).expect("their widths agree");
    Ok(Ritz { values, coefficients })
}
