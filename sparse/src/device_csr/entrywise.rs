//! The operations in which each entry finds its own place: transposition, addition, scaling and
//! stacking.

mod cpu;
mod cuda;

use std::sync::Arc;

use warpmath_device::{Complex64, Result};
use warpmath_runtime::cuda::{compiling_in_parallel, forbid_wait};
use warpmath_runtime::{Backend, ElementType, RawArray, ensure, for_scalar, narrow};

use super::raw::{DevicePattern, RawCsr, vector};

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

    /// The rows of `parts` in turn. There must be some, of one width and type, and on one device.
    pub fn stack(routine: &str, mut parts: Vec<Self>) -> Result<Self> {
        if parts.len() == 1 {
            return Ok(parts.remove(0));
        }
        let (like, rows) = (&parts[0], parts.iter().map(|part| part.shape()[0]).sum());
        let (backend, entries) = (like.backend(), parts.iter().map(Self::nnz).sum());
        let mut starts = vector(routine, backend, ElementType::U64, rows + 1)?;
        let mut columns = vector(routine, backend, ElementType::U32, entries)?;
        let mut values = vector(routine, backend, like.values.element(), entries)?;
        let (mut row, mut entry) = (0, 0);
        for part in &parts {
            assert_eq!(part.shape()[1], like.shape()[1]);
            let own = entry..entry + part.nnz();
            for (from, to) in [(&part.pattern.columns, &mut columns), (&part.values, &mut values)] {
                backend.copy(
                    routine,
                    &from.view(),
                    &mut to.view_mut().part_mut(routine, std::slice::from_ref(&own))?,
                )?;
            }
            match backend {
                Backend::Cpu(_) => {
                    let pairs = starts.on_cpu_mut()[row..]
                        .iter_mut()
                        .zip(part.pattern.starts.on_cpu::<usize>());
                    pairs.for_each(|(start, own)| *start = entry + own);
                }
                Backend::Cuda(stream) => {
                    // SAFETY: `starts` has room for the rows of all parts.
                    unsafe { cuda::move_starts(stream, part, [row, entry], &mut starts) }?
                }
            }
            (row, entry) = (row + part.shape()[0], entry + part.nnz());
        }
        // SAFETY: each row is one of a valid matrix.
        Ok(unsafe { like.result([rows, like.shape()[1]], [starts, columns, values]) })
    }

    /// A matrix like this one, from the arrays that an operation has filled.
    ///
    /// # Safety
    /// As for [`DevicePattern::new`], on this device.
    unsafe fn result(&self, shape: [usize; 2], [starts, columns, values]: [RawArray; 3]) -> Self {
        // SAFETY: the caller vouches for the arrays.
        let pattern = Arc::new(unsafe { DevicePattern::new(shape, starts, columns) });
        Self { device: self.device.clone(), pattern, values }
    }
}
