//! Sparse matrices on a device.

use std::fmt;
use std::marker::PhantomData;

use warpmath_device::backend::{
    Backend, ElementType, Purpose, RawArray, RawView, RawViewMut, ensure, error, widen,
};
use warpmath_device::{AnyDevice, AsView, AsViewMut, Device, Result, Scalar};

use crate::csr::Pattern;
use crate::stored::{Spmv, Stored};
use crate::{Csr, cpu, cuda};

/// A sparse matrix on a device, in the format that the analysis chose.
///
/// Its products run on the stream that it was made with, and give the same bits every time.
pub struct Matrix<T> {
    raw: RawMatrix,
    scalar: PhantomData<T>,
}

struct RawMatrix {
    device: AnyDevice,
    shape: [usize; 2],
    stored: Stored,
}

impl<T: Scalar> Matrix<T> {
    /// Analyses `csr`, in time linear in its rows and entries, and copies it to `dev`.
    pub fn new(dev: &impl Device, csr: &Csr<T>) -> Result<Self> {
        let raw = RawMatrix::new(
            dev.to_any(),
            &csr.pattern,
            ElementType::of::<T>(),
            bytemuck::cast_slice(csr.values()),
        )?;
        Ok(Self { raw, scalar: PhantomData })
    }

    /// The number of rows and of columns.
    pub fn shape(&self) -> [usize; 2] {
        self.raw.shape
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
        let (x, y) = (&x.as_view(), &mut y.as_view_mut());
        self.raw.spmv(Spmv {
            alpha: widen(alpha).re,
            x: RawView::of(x),
            beta: widen(beta).re,
            y: RawViewMut::of(y),
        })
    }
}

impl RawMatrix {
    fn new(
        device: AnyDevice,
        pattern: &Pattern,
        element: ElementType,
        values: &[u8],
    ) -> Result<Self> {
        let _span = tracing::info_span!("plan", routine = "spmv", shape = ?pattern.shape).entered();
        let stored = match element {
            ElementType::F32 => {
                Stored::new::<f32>(Backend::of(&device), pattern, bytemuck::cast_slice(values))
            }
            ElementType::F64 => {
                Stored::new::<f64>(Backend::of(&device), pattern, bytemuck::cast_slice(values))
            }
            _ => Err(error!(
                InvalidArgument,
                "Matrix::new: the type is {element}; only f32 and f64 are supported"
            )),
        }?;
        Ok(Self { device, shape: pattern.shape, stored })
    }

    fn spmv(&self, Spmv { alpha, x, beta, y }: Spmv) -> Result<()> {
        let (backend, [rows, columns]) = (Backend::of(&self.device), self.shape);
        ensure!(
            x.shape() == [columns],
            Shape,
            "spmv: `x` has shape {:?}; expected [{columns}], for a {rows} x {columns} matrix",
            x.shape()
        );
        ensure!(
            y.shape() == [rows],
            Shape,
            "spmv: `y` has shape {:?}; expected [{rows}], for a {rows} x {columns} matrix",
            y.shape()
        );
        backend.admit_input("spmv", "x", x)?;
        backend.admit_output("spmv", "y", y)?;

        if !x.layout().is_contiguous() {
            let packed = RawArray::copy_of("spmv", backend, x, Purpose::Workspace)?;
            return self.spmv(Spmv { alpha, x: &packed.view(), beta, y });
        }
        if !y.layout().is_contiguous() {
            let mut packed =
                RawArray::new("spmv", backend, y.element(), y.shape(), Purpose::Workspace)?;
            if beta != 0.0 {
                backend.copy("spmv", y, &mut packed.view_mut())?;
            }
            self.spmv(Spmv { alpha, x, beta, y: &mut packed.view_mut() })?;
            return backend.copy("spmv", &packed.view(), y);
        }
        match (backend, y.element(), Spmv { alpha, x, beta, y }) {
            (Backend::Cpu(processor), ElementType::F32, job) => {
                cpu::spmv::<f32>(processor, &self.stored, job)
            }
            (Backend::Cpu(processor), _, job) => cpu::spmv::<f64>(processor, &self.stored, job),
            (Backend::Cuda(stream), _, job) => cuda::spmv(stream, &self.stored, job),
        }
    }
}

impl<T> fmt::Debug for Matrix<T> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let RawMatrix { device, shape, stored } = &self.raw;
        f.debug_struct("Matrix")
            .field("shape", shape)
            .field("format", &stored.name())
            .field("device", &device.info().name)
            .finish()
    }
}
