//! A matrix without its type, so that its code is compiled once.

use std::sync::{Mutex, OnceLock, PoisonError};

use warpmath_device::{AnyDevice, Complex64, Result};
use warpmath_runtime::cuda::unrecorded;
use warpmath_runtime::{
    Backend, ElementType, Purpose, RawArray, RawView, RawViewMut, ensure, error,
};

use crate::common::arguments::Signature;
use crate::csr::Pattern;
use crate::device_csr::raw::RawCsr;
use crate::spmv::narrowing::scale_for;
use crate::spmv::plan::StorageOptions;
use crate::spmv::{DeviceMatrix, Product, from_device};

pub(super) struct RawMatrix {
    pub device: AnyDevice,
    stored: DeviceMatrix,
    transposed: OnceLock<Box<DeviceMatrix>>,
    /// Held while the transposed copy is built, so that racing products build only one.
    building: Mutex<()>,
}

/// The public product that was called.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum ProductKind {
    Vector,
    Transposed,
    Adjoint,
    Block,
}

impl RawMatrix {
    pub fn new(
        device: AnyDevice,
        pattern: &Pattern,
        values: &RawView,
        options: StorageOptions,
    ) -> Result<Self> {
        let backend = Backend::of(&device);
        let stored = DeviceMatrix::new("Matrix::new", backend, &pattern.slab(), values, options)?;
        Ok(Self::holding(device, stored))
    }

    /// The values are `stored` as that type, which may be narrower than theirs.
    pub fn from_csr(routine: &str, csr: &RawCsr, stored: ElementType) -> Result<Self> {
        let (values, scalar) = (&csr.values.view(), csr.values.element());
        let options = StorageOptions { scalar, stored, is_plain: false, is_large: false };
        let stored = match csr.backend() {
            Backend::Cuda(stream) => from_device::build(routine, stream, csr, options),
            cpu => DeviceMatrix::new(routine, cpu, &csr.pattern.slab(), values, options),
        };
        Ok(Self::holding(csr.device.clone(), stored?))
    }

    fn holding(device: AnyDevice, stored: DeviceMatrix) -> Self {
        Self { device, stored, transposed: OnceLock::new(), building: Mutex::new(()) }
    }

    pub fn shape(&self) -> [usize; 2] {
        self.stored.format.layout.shape
    }

    pub fn format(&self) -> String {
        self.stored.format.layout.to_string()
    }

    pub fn bytes(&self) -> usize {
        self.stored.bytes() + self.transposed.get().map_or(0, |copy| copy.bytes())
    }

    pub fn multiply(
        &self,
        kind: ProductKind,
        [alpha, beta]: [Complex64; 2],
        x: &RawView,
        y: &mut RawViewMut,
    ) -> Result<()> {
        let (backend, shape @ [rows, columns]) = (Backend::of(&self.device), self.shape());
        let (routine, is_transposed) = match kind {
            ProductKind::Vector => ("spmv", false),
            ProductKind::Transposed => ("spmv_transposed", true),
            ProductKind::Adjoint => ("spmv_adjoint", true),
            ProductKind::Block => ("spmm", false),
        };
        let (rank, width) = match (kind, x.shape()) {
            (ProductKind::Block, &[_, width]) => (2, width),
            (ProductKind::Block, other) => {
                return Err(error!(
                    Shape,
                    "spmm: `x` has shape {other:?}; expected [{columns}, k]"
                ));
            }
            _ => (1, 1),
        };
        let lens = if is_transposed { [rows, columns] } else { [columns, rows] };
        let [x_shape, y_shape] = lens.map(|len| [len, width]);
        let reads_output = beta != Complex64::ZERO;
        let signature = Signature { routine, names: ["x", "y"], shape, reads_output };
        signature.call(backend, (x, y), [&x_shape[..rank], &y_shape[..rank]], |x, y| {
            if y.layout().count() == 0 {
                return Ok(());
            }
            let stored = if is_transposed { self.transposed(routine)? } else { &self.stored };
            let job =
                Product { alpha, x, beta, y, width, conjugates: kind == ProductKind::Adjoint };
            // SAFETY: the signature has checked and acquired both.
            unsafe { stored.multiply(routine, backend, job) }
        })
    }

    /// The transposed copy, which the first call builds.
    fn transposed(&self, routine: &str) -> Result<&DeviceMatrix> {
        if let Some(copy) = self.transposed.get() {
            return Ok(copy);
        }
        // The holder needs no other thread, and runs none of the caller's jobs, so it always
        // returns.
        let _building = self.building.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(copy) = self.transposed.get() {
            return Ok(copy);
        }
        let copy = unrecorded(|| self.stored.transposed(routine, Backend::of(&self.device)))?;
        Ok(self.transposed.get_or_init(|| Box::new(copy)))
    }

    pub fn set_values(&mut self, values: &RawView) -> Result<()> {
        const ROUTINE: &str = "set_values";
        let (backend, entries) = (Backend::of(&self.device), self.stored.format.layout.nnz.total());
        ensure!(
            values.shape() == [entries],
            Shape,
            "{ROUTINE}: the values have shape {:?}; expected [{entries}], one for each entry",
            values.shape()
        );
        let is_on_device = backend.acquire_read(ROUTINE, "in_csr_order", values).is_ok();
        if !is_on_device || !values.layout().is_contiguous() {
            let packed = RawArray::copy_of(ROUTINE, backend, values, Purpose::Workspace)?;
            return self.set_values(&packed.view());
        }
        // The steps that can fail come first, so that the two copies never disagree.
        let stored = self.stored.values.view().element();
        // SAFETY: the values are acquired and contiguous.
        let scale = unsafe { scale_for(ROUTINE, backend, values, stored) }?;
        unrecorded(|| self.stored.find_slots(ROUTINE, backend, true))?;
        if let Some(copy) = self.transposed.get_mut() {
            unrecorded(|| copy.find_slots(ROUTINE, backend, false))?;
            // SAFETY: the values are acquired and contiguous, with one for each entry.
            unsafe { copy.set_values(backend, values, scale) }?;
        }
        // SAFETY: the values are acquired and contiguous, with one for each entry.
        unsafe { self.stored.set_values(backend, values, scale) }
    }
}
