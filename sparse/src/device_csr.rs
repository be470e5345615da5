//! Compressed sparse rows on a device, and the operations that make one matrix from others.

mod assembly;
mod entrywise;
pub(crate) mod product;
pub(crate) mod raw;
pub(crate) mod scan;
mod tuning;

use std::fmt;
use std::marker::PhantomData;

use warpmath_device::{AsView, Device, Result, Scalar, View, ViewMut};
use warpmath_runtime::{ElementType, IntoTyped, RawView, widen};

use crate::{Csr, Matrix};
pub use assembly::Assembly;
use raw::RawCsr;

/// A sparse matrix on a device, in plain compressed sparse rows with sorted columns.
///
/// It is the form in which matrices are transposed, added and multiplied. Every operation gives
/// the same bits each time on one device, and keeps the entries that cancel to zero.
/// [`to_matrix`](Self::to_matrix) gives the form that multiplies vectors.
///
/// ```
/// use warpmath_sparse::device::AnyDevice;
/// use warpmath_sparse::{Csr, DeviceCsr};
///
/// let csr = Csr::from_triplets([3, 2], [(0, 0, 1.0), (1, 0, 2.0), (1, 1, 3.0)])?;
/// let a = DeviceCsr::new(&AnyDevice::auto()?, &csr)?;
/// let gram = a.transpose()?.matmul(&a)?;
/// assert_eq!(gram.to_csr()?.values(), [5.0, 6.0, 6.0, 9.0]);
/// # Ok::<(), warpmath_sparse::device::Error>(())
/// ```
pub struct DeviceCsr<T> {
    raw: RawCsr,
    scalar: PhantomData<T>,
}

impl<T: Scalar> DeviceCsr<T> {
    /// Copies `csr` to `dev`.
    pub fn new(dev: &impl Device, csr: &Csr<T>) -> Result<Self> {
        let values = csr.values().as_view();
        RawCsr::upload("DeviceCsr::new", dev.to_any(), &csr.pattern, RawView::of(&values))
            .map(Self::from_raw)
    }

    fn from_raw(raw: RawCsr) -> Self {
        Self { raw, scalar: PhantomData }
    }

    /// The matrix without its type, for the libraries that build on this one.
    #[doc(hidden)]
    pub fn raw(&self) -> &RawCsr {
        &self.raw
    }

    /// Copies it to the host.
    pub fn to_csr(&self) -> Result<Csr<T>> {
        self.raw.download("to_csr")
    }

    /// Analyses it for products with vectors, as [`Matrix::new`] does a [`Csr`].
    pub fn to_matrix(&self) -> Result<Matrix<T>> {
        Matrix::from_raw_csr("to_matrix", &self.raw, ElementType::of::<T>())
    }

    /// The number of rows and of columns.
    pub fn shape(&self) -> [usize; 2] {
        self.raw.shape()
    }

    /// The number of stored entries.
    pub fn nnz(&self) -> usize {
        self.raw.nnz()
    }

    /// The memory that it holds on its device.
    pub fn bytes(&self) -> usize {
        self.raw.bytes()
    }

    /// The stored values, by row and then by column.
    pub fn values(&self) -> View<'_, T> {
        self.raw.values.view().into_typed()
    }

    /// The stored values, to change in place.
    pub fn values_mut(&mut self) -> ViewMut<'_, T> {
        self.raw.values.view_mut().into_typed()
    }

    /// The transpose, without conjugation.
    pub fn transpose(&self) -> Result<Self> {
        self.raw.transpose("transpose", false).map(Self::from_raw)
    }

    /// The conjugate transpose.
    pub fn adjoint(&self) -> Result<Self> {
        self.raw.transpose("adjoint", true).map(Self::from_raw)
    }

    /// Multiplies every value by `alpha`.
    pub fn scale(&mut self, alpha: T) -> Result<()> {
        self.raw.scale("scale", widen(alpha))
    }

    /// `alpha A + beta B`, with an entry wherever either has one.
    pub fn add(&self, alpha: T, b: &Self, beta: T) -> Result<Self> {
        self.raw.add("add", &b.raw, [alpha, beta].map(widen)).map(Self::from_raw)
    }

    /// `A B`. The entries are counted first, and a product that memory cannot hold is an
    /// `OutOfMemory` error.
    pub fn matmul(&self, b: &Self) -> Result<Self> {
        self.raw.matmul("matmul", &b.raw).map(Self::from_raw)
    }

    /// Repeats only the numeric phase of a product, after the values of `A` or `B` have changed.
    /// It does not wait for the device.
    ///
    /// `c` must have come from [`matmul`](Self::matmul) of the same two matrices.
    pub fn matmul_values(&self, b: &Self, c: &mut Self) -> Result<()> {
        self.raw.matmul_values("matmul_values", &b.raw, &mut c.raw)
    }
}

impl<T> fmt::Debug for DeviceCsr<T> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_struct("DeviceCsr")
            .field("shape", &self.raw.shape())
            .field("nnz", &self.raw.nnz())
            .field("device", &self.raw.device.info().name)
            .finish()
    }
}
