//! The memory that a solver keeps between solves.

use warpmath_device::ndarray::s;
use warpmath_device::{AnyDevice, Array, AsView, AsViewMut, Complex64, Device, Result};
use warpmath_runtime::{Backend, ElementType, RawArray, RawView, RawViewMut};

use super::cycles::ROUTINE;
use super::gmres::Gmres;
use super::kernels::chain::Chain;
use super::kernels::{cpu, cuda};
use crate::csr::push;
use crate::device_csr::raw::zeroed;

pub(super) struct Workspace {
    pub vectors: Vectors,
    pub scalars: Scalars,
    pub gmres: Gmres,
}

impl Workspace {
    /// Returns the workspace in `kept` if it fits, and else replaces it with a new one.
    pub fn reuse<'a>(
        kept: &'a mut Option<Self>,
        device: &AnyDevice,
        (element, lens): (ElementType, [usize; 2]),
        scalar_count: usize,
    ) -> Result<&'a mut Self> {
        let fits = |Self { vectors, .. }: &Self| {
            vectors.lens == lens && Backend::of(&vectors.device).same_processor(Backend::of(device))
        };
        let workspace = match kept.take().filter(fits) {
            Some(workspace) if workspace.scalars.capacity() >= scalar_count => workspace,
            _ => Self {
                vectors: Vectors {
                    device: device.clone(),
                    element,
                    lens,
                    arrays: Default::default(),
                },
                scalars: Scalars::new(device, scalar_count, (element, lens[0].max(lens[1])))?,
                gmres: Gmres::default(),
            },
        };
        Ok(kept.insert(workspace))
    }
}

/// The vectors of a solve, which are allocated as they are first needed. They start as zeros,
/// because the operator is applied even to vectors that a halted chain has not written.
pub(super) struct Vectors {
    device: AnyDevice,
    element: ElementType,
    /// The length of each list's vectors: the rows and the columns of the operator.
    lens: [usize; 2],
    arrays: [Vec<RawArray>; 2],
}

impl Vectors {
    /// Vectors like `b`.
    pub fn first(&mut self, count: usize) -> Result<&mut [RawArray]> {
        self.both([count, 0]).map(|[first, _]| first)
    }

    /// The vectors of [`first`](Self::first), and a second list of vectors like `x`.
    pub fn both(&mut self, counts: [usize; 2]) -> Result<[&mut [RawArray]; 2]> {
        for ((arrays, count), len) in self.arrays.iter_mut().zip(counts).zip(self.lens) {
            while arrays.len() < count {
                push(
                    ROUTINE,
                    arrays,
                    zeroed(ROUTINE, Backend::of(&self.device), self.element, len)?,
                )?;
            }
        }
        let [first, second] = &mut self.arrays;
        Ok([&mut first[..counts[0]], &mut second[..counts[1]]])
    }
}

/// The scalars of a chain of operations, and the host's view of them.
pub(super) struct Scalars {
    values: Array<Complex64>,
    scratch: Array<f64>,
    /// The type and the greatest length of the vectors that the scratch is for.
    element: ElementType,
    len: usize,
    /// The host's copy of a GPU's scalars. It is pinned, so reading it waits for nothing that was
    /// queued later.
    snapshot: Option<Array<Complex64>>,
}

impl Scalars {
    fn new(device: &AnyDevice, count: usize, (element, len): (ElementType, usize)) -> Result<Self> {
        let is_gpu = device.as_cuda().is_some();
        Ok(Self {
            values: device.zeros(count)?,
            scratch: device.zeros(if is_gpu {
                cuda::scratch_len()
            } else {
                cpu::scratch_len(len)
            })?,
            element,
            len,
            snapshot: is_gpu.then(|| device.pinned(count)).transpose()?,
        })
    }

    pub fn capacity(&self) -> usize {
        self.values.shape()[0]
    }

    /// True if `vector` is contiguous, and has the type of this workspace and is not too long.
    pub fn fits(&self, vector: &RawView) -> bool {
        vector.element() == self.element
            && matches!(vector.shape(), &[len] if len <= self.len)
            && vector.layout().is_contiguous()
    }

    /// True if the scalars are on a GPU.
    pub fn is_remote(&self) -> bool {
        self.snapshot.is_some()
    }

    pub fn with_chain<R>(&mut self, run: impl FnOnce(&Chain) -> R) -> R {
        let (scalars, scratch) = (&mut self.values.as_view_mut(), &mut self.scratch.as_view_mut());
        run(&Chain { scalars: &mut RawViewMut::of(scalars), scratch: &mut RawViewMut::of(scratch) })
    }

    /// Asks for the first `count` scalars, as they are after the operations that have been queued.
    pub fn request(&mut self, device: &AnyDevice, count: usize) -> Result<()> {
        let Some(snapshot) = &mut self.snapshot else { return Ok(()) };
        device
            .copy(&self.values.as_view().slice(s![..count])?, &mut snapshot.slice_mut(s![..count])?)
    }

    /// Waits for the first `count` scalars, and lets the host change them.
    pub fn revise(
        &mut self,
        device: &AnyDevice,
        count: usize,
        change: impl FnOnce(&mut [Complex64]) -> Result<()>,
    ) -> Result<()> {
        self.request(device, count)?;
        let Some(snapshot) = &mut self.snapshot else { return change(self.values.host_mut()?) };
        change(snapshot.host_mut()?)?;
        device.copy(&snapshot.slice(s![..count])?, &mut self.values.slice_mut(s![..count])?)
    }

    /// Waits for the last request.
    pub fn receive(&self) -> Result<&[Complex64]> {
        self.snapshot.as_ref().unwrap_or(&self.values).host()
    }
}
