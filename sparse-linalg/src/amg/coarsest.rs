//! The inverse of the coarsest matrix, which may be singular.

use warpmath_device::ndarray::Array2;
use warpmath_device::{Complex64, Cpu, Result, Scalar};
use warpmath_linalg::eigh;
use warpmath_runtime::{RawArray, narrow, widen};
use warpmath_sparse::internal::{Precision, RawCsr, download};
use warpmath_sparse::{Csr, Matrix};

use super::tuning::NOISE;

/// Inverts `a` on the host, by the eigenvalues of its scaling by the `sizes` of its rows. One that is
/// only rounding counts as 1, which keeps the result definite and does not magnify a null vector.
pub(super) fn inverse<T: Scalar>(routine: &str, a: &RawCsr, sizes: &RawArray) -> Result<Matrix<T>> {
    let (order, sizes) = (a.shape()[0], download::<f64>(routine, a.backend(), &sizes.view())?);
    let scales = Vec::from_iter(
        sizes.iter().map(|&size| if size > 0.0 { size.sqrt().recip() } else { 0.0 }),
    );
    let mut scaled = Array2::<Complex64>::zeros([order; 2]);
    for (i, j, value) in a.download::<T>(routine)?.triplets() {
        scaled[[i, j]] = widen(value) * scales[i] * scales[j];
    }
    let (values, vectors) = eigh(&Cpu::new(), &scaled)?;
    let (values, vectors) = (values.host()?, vectors.host()?);
    let largest = values.last().copied().unwrap_or(0.0);
    let noise =
        NOISE * (Precision::of(a.values().element()).epsilon() + 4.0 * f64::EPSILON * largest);
    let weights =
        Vec::from_iter(values.iter().map(|&value| if value > noise { value.recip() } else { 1.0 }));
    let row = |i: usize| &vectors[i * order..][..order];
    let entries = (0..order).flat_map(|i| (0..order).map(move |j| (i, j))).map(|(i, j)| {
        let terms =
            row(i).iter().zip(row(j)).zip(&weights).map(|((u, v), weight)| u * v.conj() * weight);
        (i, j, narrow::<T>(terms.sum::<Complex64>() * (scales[i] * scales[j])))
    });
    Matrix::new(a.device(), &Csr::from_triplets([order; 2], entries)?)
}
