//! The user's options for how a matrix is stored.

use std::marker::PhantomData;

use warpmath_device::{AsView, Device, FloatElement, Result, Scalar};
use warpmath_runtime::{ElementType, RawView, ensure};

use super::{Matrix, RawMatrix};
use crate::Csr;
use crate::spmv::plan::StorageOptions;

/// Chooses how a [`Matrix`] is stored.
///
/// ```
/// use warpmath_sparse::device::{Cpu, f16};
/// use warpmath_sparse::{Csr, Matrix};
///
/// let csr = Csr::<f64>::from_triplets([2, 2], [(0, 1, 0.5), (1, 0, -2.0)])?;
/// let a = Matrix::builder(&csr).stored_as::<f16>().build(&Cpu::new())?;
/// let mut y = [0.0; 2];
/// a.spmv(1.0, &[0.1, 0.2], 0.0, &mut y)?;
/// assert_eq!(y, [0.1, -0.2]);
/// # Ok::<(), warpmath_sparse::device::Error>(())
/// ```
#[derive(Clone, Debug)]
#[must_use = "it does nothing until `build` is called"]
pub struct MatrixBuilder<'a, T> {
    csr: &'a Csr<T>,
    /// The type of each part of a stored value.
    part: ElementType,
    is_plain: bool,
    is_large: bool,
}

impl<'a, T: Scalar> MatrixBuilder<'a, T> {
    pub(super) fn new(csr: &'a Csr<T>) -> Self {
        Self { csr, part: ElementType::of::<T::Real>(), is_plain: false, is_large: false }
    }

    /// Skips the analysis, and keeps every row as CSR. That pays for a few products only.
    pub fn plain_csr(self) -> Self {
        Self { is_plain: true, ..self }
    }

    /// Chooses the formats that a GPU has for large matrices, so that tests can afford them.
    #[doc(hidden)]
    pub fn as_if_large(self) -> Self {
        Self { is_large: true, ..self }
    }

    /// Rounds the values, or both parts of complex ones, to `f32` or `f16`. The arithmetic stays
    /// in `T`.
    ///
    /// All are scaled by one power of two, so only their ratio is limited: to about 2^29 in `f16`,
    /// and 2^253 in `f32`. Values that would overflow or lose digits are an `InvalidArgument`
    /// error.
    pub fn stored_as<S: FloatElement>(self) -> Self {
        Self { part: ElementType::of::<S>(), ..self }
    }

    /// Makes the matrix on `dev`.
    pub fn build(self, dev: &impl Device) -> Result<Matrix<T>> {
        let (Self { csr, part, is_plain, is_large }, scalar) = (self, ElementType::of::<T>());
        ensure!(
            part != ElementType::Bf16 && part.size() <= scalar.real().size(),
            InvalidArgument,
            "MatrixBuilder::build: cannot store {scalar} as {part}; expected f16, f32 or f64, and \
             no wider than the arithmetic"
        );
        let stored = part.complex().filter(|_| scalar != scalar.real()).unwrap_or(part);
        let (values, options) =
            (csr.values().as_view(), StorageOptions { scalar, stored, is_plain, is_large });
        let raw = RawMatrix::new(dev.to_any(), &csr.pattern, RawView::of(&values), options)?;
        Ok(Matrix { raw, scalar: PhantomData })
    }
}
