//! The memory that a solver keeps between solves.

use warpmath_device::ndarray::s;
use warpmath_device::{AnyDevice, Array, AsView, AsViewMut, Complex64, Device, Result};
use warpmath_runtime::{Backend, ElementType, Purpose, RawArray, RawViewMut};

use super::cycles::ROUTINE;
use crate::csr::reserve;
use crate::sweep::Chain;
use crate::{cpu, cuda};

pub(super) struct Workspace {
    pub vectors: Vectors,
    pub scalars: Scalars,
}

impl Workspace {
    /// The one in `kept` if that fits, and else a new one, which replaces it.
    pub fn reuse<'a>(
        kept: &'a mut Option<Self>,
        device: &AnyDevice,
        (element, len): (ElementType, usize),
        slots: usize,
    ) -> Result<&'a mut Self> {
        let fits = |Self { vectors, .. }: &Self| {
            vectors.len == len && Backend::of(&vectors.device).same_processor(Backend::of(device))
        };
        let workspace = match kept.take().filter(fits) {
            Some(workspace) if workspace.scalars.capacity() >= slots => workspace,
            _ => Self {
                vectors: Vectors { device: device.clone(), element, len, arrays: Vec::new() },
                scalars: Scalars::new(device, slots, len)?,
            },
        };
        Ok(kept.insert(workspace))
    }
}

/// They are made as they are needed. They start as zeros, because the operator is applied even to
/// those that a halted chain has not written.
pub(super) struct Vectors {
    device: AnyDevice,
    element: ElementType,
    len: usize,
    arrays: Vec<RawArray>,
}

impl Vectors {
    pub fn first(&mut self, count: usize) -> Result<&mut [RawArray]> {
        while self.arrays.len() < count {
            let (backend, shape) = (Backend::of(&self.device), [self.len]);
            reserve(ROUTINE, &mut self.arrays, 1)?;
            self.arrays.push(RawArray::new(
                ROUTINE,
                backend,
                self.element,
                &shape,
                Purpose::Zeros,
            )?);
        }
        Ok(&mut self.arrays[..count])
    }
}

/// The slots of a chain of sweeps, and the host's view of them.
pub(super) struct Scalars {
    slots: Array<Complex64>,
    scratch: Array<f64>,
    /// Only for a GPU. It is pinned, so reading it waits for nothing that was queued later.
    snapshot: Option<Array<Complex64>>,
}

impl Scalars {
    fn new(device: &AnyDevice, slots: usize, len: usize) -> Result<Self> {
        let is_gpu = device.as_cuda().is_some();
        Ok(Self {
            slots: device.zeros(slots)?,
            scratch: device.zeros(if is_gpu {
                cuda::sweeps::SCRATCH
            } else {
                cpu::sweeps::scratch_len(len)
            })?,
            snapshot: is_gpu.then(|| device.pinned(slots)).transpose()?,
        })
    }

    pub fn capacity(&self) -> usize {
        self.slots.shape()[0]
    }

    pub fn is_remote(&self) -> bool {
        self.snapshot.is_some()
    }

    pub fn with_chain<R>(&mut self, run: impl FnOnce(&Chain) -> R) -> R {
        let (slots, scratch) = (&mut self.slots.as_view_mut(), &mut self.scratch.as_view_mut());
        run(&Chain { slots: &mut RawViewMut::of(slots), scratch: &mut RawViewMut::of(scratch) })
    }

    /// Asks for the first `count` slots, as they are after the sweeps that have been queued.
    pub fn request(&mut self, device: &AnyDevice, count: usize) -> Result<()> {
        let Some(snapshot) = &mut self.snapshot else { return Ok(()) };
        device
            .copy(&self.slots.as_view().slice(s![..count])?, &mut snapshot.slice_mut(s![..count])?)
    }

    /// Waits for the first `count` slots, and lets the host change them.
    pub fn revise(
        &mut self,
        device: &AnyDevice,
        count: usize,
        change: impl FnOnce(&mut [Complex64]) -> Result<()>,
    ) -> Result<()> {
        self.request(device, count)?;
        let Some(snapshot) = &mut self.snapshot else { return change(self.slots.host_mut()?) };
        change(snapshot.host_mut()?)?;
        device.copy(&snapshot.slice(s![..count])?, &mut self.slots.slice_mut(s![..count])?)
    }

    /// Waits for the last request.
    pub fn receive(&self) -> Result<&[Complex64]> {
        self.snapshot.as_ref().unwrap_or(&self.slots).host()
    }
}
