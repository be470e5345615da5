//! Sparse matrices on a device.

mod builder;
mod raw;

use std::fmt;
use std::marker::PhantomData;

use warpmath_device::{AsView, AsViewMut, Device, Result, Scalar};
use warpmath_runtime::{ElementType, RawView, RawViewMut, widen};

use crate::Csr;
use crate::device_csr::raw::RawCsr;
pub use builder::MatrixBuilder;
use raw::{ProductKind, RawMatrix};

/// A sparse matrix on a device, in the format that the analysis chose.
///
/// Its products run on the stream that it was made with, and give the same bits every time.
pub struct Matrix<T> {
    raw: RawMatrix,
    scalar: PhantomData<T>,
}

impl<T: Scalar> Matrix<T> {
    /// Analyses `csr`, in time linear in its rows and entries, and copies it to `dev`.
    pub fn new(dev: &impl Device, csr: &Csr<T>) -> Result<Self> {
        Self::builder(csr).build(dev)
    }

    /// Starts a matrix that is stored in another way than [`new`](Self::new) chooses.
    pub fn builder(csr: &Csr<T>) -> MatrixBuilder<'_, T> {
        MatrixBuilder::new(csr)
    }

    /// The analysis of `csr`, which must hold `T`. Its values are `stored` as that type.
    #[doc(hidden)]
    pub fn from_raw_csr(routine: &str, csr: &RawCsr, stored: ElementType) -> Result<Self> {
        assert_eq!(csr.values().element(), ElementType::of::<T>());
        Ok(Self { raw: RawMatrix::from_csr(routine, csr, stored)?, scalar: PhantomData })
    }

    /// The number of rows and of columns.
    pub fn shape(&self) -> [usize; 2] {
        self.raw.shape()
    }

    /// Describes the formats that the analysis chose, and how many entries each has. The wording
    /// may change.
    pub fn format(&self) -> String {
        self.raw.format()
    }

    /// The memory that it holds on its device, with the transposed copy if that has been built.
    pub fn bytes(&self) -> usize {
        self.raw.bytes()
    }

    /// `y = alpha A x + beta y`. With `beta = 0`, `y` is not read.
    ///
    /// `x` has one element for each column and `y` one for each row. Strided vectors are packed
    /// first.
    pub fn spmv(
        &self,
        alpha: T,
        x: &(impl AsView<Elem = T> + ?Sized),
        beta: T,
        y: &mut (impl AsViewMut<Elem = T> + ?Sized),
    ) -> Result<()> {
        self.multiply(ProductKind::Vector, alpha, x, beta, y)
    }

    /// `y = alpha Aᵀ x + beta y`. The first such product builds a transposed copy, which is kept.
    pub fn spmv_transposed(
        &self,
        alpha: T,
        x: &(impl AsView<Elem = T> + ?Sized),
        beta: T,
        y: &mut (impl AsViewMut<Elem = T> + ?Sized),
    ) -> Result<()> {
        self.multiply(ProductKind::Transposed, alpha, x, beta, y)
    }

    /// `y = alpha Aᴴ x + beta y`, with the copy of [`spmv_transposed`](Self::spmv_transposed).
    pub fn spmv_adjoint(
        &self,
        alpha: T,
        x: &(impl AsView<Elem = T> + ?Sized),
        beta: T,
        y: &mut (impl AsViewMut<Elem = T> + ?Sized),
    ) -> Result<()> {
        self.multiply(ProductKind::Adjoint, alpha, x, beta, y)
    }

    /// `Y = alpha A X + beta Y`, for `x` of shape `[columns, k]` and `y` of shape `[rows, k]`.
    ///
    /// Blocks that are not contiguous and row-major are packed first.
    pub fn spmm(
        &self,
        alpha: T,
        x: &(impl AsView<Elem = T> + ?Sized),
        beta: T,
        y: &mut (impl AsViewMut<Elem = T> + ?Sized),
    ) -> Result<()> {
        self.multiply(ProductKind::Block, alpha, x, beta, y)
    }

    /// Replaces the values, in the order of [`Csr::values`], and keeps the analysis.
    ///
    /// The values may be on the host or on the matrix's device. The first call finds where each
    /// belongs, and keeps that in 4 bytes for each entry. A matrix that is
    /// [`stored_as`](MatrixBuilder::stored_as) a narrower type waits for them, and is scaled anew.
    /// It keeps its old values if the new ones do not fit.
    pub fn set_values(&mut self, in_csr_order: &(impl AsView<Elem = T> + ?Sized)) -> Result<()> {
        self.raw.set_values(RawView::of(&in_csr_order.as_view()))
    }

    fn multiply(
        &self,
        kind: ProductKind,
        alpha: T,
        x: &(impl AsView<Elem = T> + ?Sized),
        beta: T,
        y: &mut (impl AsViewMut<Elem = T> + ?Sized),
    ) -> Result<()> {
        let (x, y) = (&x.as_view(), &mut y.as_view_mut());
        self.raw.multiply(kind, [alpha, beta].map(widen), RawView::of(x), &mut RawViewMut::of(y))
    }
}

impl<T> fmt::Debug for Matrix<T> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_struct("Matrix")
            .field("shape", &self.raw.shape())
            .field("format", &self.raw.format())
            .field("device", &self.raw.device.info().name)
            .finish()
    }
}
