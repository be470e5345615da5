//! The operations in which each entry finds its own place: transposition, addition and scaling.

mod cpu;
mod cuda;

use std::sync::Arc;

use warpmath_device::{Complex64, Result};
use warpmath_runtime::cuda::{compiling_in_parallel, forbid_wait};
use warpmath_runtime::{Backend, ensure, for_scalar, narrow};

use super::raw::{DevicePattern, RawCsr};

impl RawCsr {
    /// The transpose, or the adjoint if it `conjugates`.
    pub fn transpose(&self, routine: &str, conjugates: bool) -> Result<Self> {
        let element = self.values.element();
        match self.backend() {
            Backend::Cpu(_) => {
                for_scalar!(element, S => cpu::transpose::<S>(routine, self, conjugates))
            }
            Backend::Cuda(stream) => {
                forbid_wait(routine)?;
                compiling_in_parallel(|| cuda::transpose(routine, stream, self, conjugates))
            }
        }
    }

    pub(super) fn add(&self, routine: &str, b: &Self, factors: [Complex64; 2]) -> Result<Self> {
        ensure!(
            b.shape() == self.shape(),
            Shape,
            "{routine}: `b` has shape {:?}; expected {:?}",
            b.shape(),
            self.shape()
        );
        b.acquire(routine, "b", self.backend())?;
        match self.backend() {
            Backend::Cpu(pool) => for_scalar!(self.values.element(), S => {
                cpu::add::<S>(routine, pool, [self, b], factors.map(narrow))
            }),
            Backend::Cuda(stream) => {
                forbid_wait(routine)?;
                // SAFETY: both are on this GPU, and have one shape and type.
                compiling_in_parallel(|| unsafe { cuda::add(routine, stream, [self, b], factors) })
            }
        }
    }

    pub(super) fn scale(&mut self, routine: &str, alpha: Complex64) -> Result<()> {
        match Backend::of(&self.device) {
            Backend::Cpu(pool) => for_scalar!(self.values.element(), S => {
                cpu::scale::<S>(routine, pool, self.values.on_cpu_mut(), narrow(alpha))
            }),
            Backend::Cuda(stream) => cuda::scale(stream, &mut self.values, alpha),
        }
    }

    /// A matrix like this one, from the arrays that an operation has filled.
    ///
    /// # Safety
    /// As for [`DevicePattern::new`], on this device.
    unsafe fn result(
        &self,
        shape: [usize; 2],
        [starts, columns, values]: [warpmath_runtime::RawArray; 3],
    ) -> Self {
        // SAFETY: the caller vouches for the arrays.
        let pattern = Arc::new(unsafe { DevicePattern::new(shape, starts, columns) });
        Self { device: self.device.clone(), pattern, values }
    }
}
