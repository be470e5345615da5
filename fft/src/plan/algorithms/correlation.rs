//! The circular correlation to which Rader's and Bluestein's algorithms reduce a transform.
//!
//! The correlation of `a` with a fixed kernel is `F(F(a) · weights)`, where `F` is the forward
//! transform. Unlike a convolution it needs no inverse, so one set of twiddles serves both halves.

use warpmath_device::{Complex64, Result};

use crate::plan::try_table;

/// A forward transform on the host. The backend that asks for weights supplies it.
pub(crate) type HostTransform = fn(&[Complex64]) -> Result<Vec<Complex64>>;

/// The weights that make point `q` of the correlation `Σ a[i] kernel(i + q)`.
pub(super) fn weights(
    len: usize,
    kernel: impl Fn(usize) -> Complex64,
    transform: HostTransform,
) -> Result<Vec<Complex64>> {
    let mut weights = transform(&try_table(len, |i| kernel(i).conj())?)?;
    weights.iter_mut().for_each(|weight| *weight = weight.conj() / len as f64);
    Ok(weights)
}
