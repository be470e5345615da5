//! How the warpmath libraries reach a device. Not part of the stable API.

use warpmath_simt::ThreadPool;

use crate::cuda::{Access, Stream};
pub use crate::element::{ElementType, narrow, widen};
pub use crate::layout::{Layout, MAX_RANK, broadcasts_to, common_shape, resolve_axes};
pub use crate::nest::{FROM, Loop, LoopNest, Loops, Run, TO};
use crate::raw::MemorySpace;
pub use crate::raw::{Purpose, RawArray, RawView, RawViewMut};
pub use crate::{__ensure as ensure, __error as error, __for_scalar as for_scalar};
use crate::{Array, Device, Element, IntoShape, Result, View, ViewMut, memory};

/// What runs a device's work.
#[derive(Clone, Copy, Debug)]
pub enum Backend<'a> {
    /// Threads of the host.
    Cpu(&'a ThreadPool),
    /// A stream on a GPU.
    Cuda(&'a Stream),
}

impl<'a> Backend<'a> {
    /// The backend of `device`.
    #[inline]
    pub fn of(device: &'a impl Device) -> Self {
        device.backend()
    }

    /// The CPU, for the host's share of a GPU's work.
    pub fn host() -> Self {
        static AMBIENT: ThreadPool = ThreadPool::ambient();
        Self::Cpu(&AMBIENT)
    }

    /// Whether both are the CPU, or streams of one GPU.
    pub fn same_processor(self, other: Backend) -> bool {
        match (self, other) {
            (Self::Cpu(_), Backend::Cpu(_)) => true,
            (Self::Cuda(own), Backend::Cuda(other)) => own.gpu() == other.gpu(),
            _ => false,
        }
    }

    /// Checks that this backend's kernels can read `view`, and waits until the CPU's can.
    #[inline]
    pub fn acquire_read(self, routine: &str, argument: &str, view: &RawView) -> Result<()> {
        self.admit(routine, argument, view, Access::Read)
    }

    /// Checks that this backend's kernels can write `view`, and waits until the CPU's can.
    #[inline]
    pub fn acquire_write(self, routine: &str, argument: &str, view: &RawViewMut) -> Result<()> {
        self.admit(routine, argument, view, Access::Write)
    }

    #[inline]
    pub(crate) fn admit(
        self,
        routine: &str,
        argument: &str,
        view: &RawView,
        access: Access,
    ) -> Result<()> {
        match (self, view.memory_space()) {
            (Self::Cpu(_), MemorySpace::Host) => Ok(()),
            (Self::Cuda(stream), MemorySpace::Cuda(allocation))
                if stream.gpu() == allocation.gpu() =>
            {
                Ok(())
            }
            (Self::Cpu(_), MemorySpace::Cuda(allocation)) if allocation.is_pinned() => {
                allocation.wait_on_host(access)
            }
            _ => Err(self.refusal(routine, argument, view)),
        }
    }

    #[cold]
    pub(crate) fn refusal(self, routine: &str, argument: &str, view: &RawView) -> crate::Error {
        match (self, view.memory_space()) {
            (_, MemorySpace::TooManyAxes(shape)) => {
                error!(
                    Shape,
                    "{routine}: `{argument}` has {} axes; expected at most {MAX_RANK}",
                    shape.len()
                )
            }
            (Self::Cpu(_), home) => {
                error!(
                    WrongDevice,
                    "{routine}: `{argument}` is in {home}; expected host memory (`to_vec` \
                     downloads)"
                )
            }
            (Self::Cuda(stream), home) => {
                error!(
                    WrongDevice,
                    "{routine}: `{argument}` is in {home}; expected an array of {} (`upload` \
                     makes one)",
                    stream.gpu()
                )
            }
        }
    }

    /// See [`Device::copy`]. Both views must have the same element type.
    pub fn copy(self, routine: &str, from: &RawView, to: &mut RawViewMut) -> Result<()> {
        crate::copy::copy(routine, self, from, to)
    }

    /// An array with arbitrary elements, for a routine to overwrite and return.
    pub fn output<T: Element>(self, routine: &str, shape: impl IntoShape) -> Result<Array<T>> {
        Array::new(routine, self, shape, Purpose::Output)
    }

    /// Lets `compute` write a result on this backend, and brings it to `to` in host memory. The CPU
    /// writes `to` itself, and a GPU a workspace that is then downloaded.
    #[inline]
    pub fn compute_to_host(
        self,
        routine: &str,
        to: &mut RawViewMut,
        compute: impl FnOnce(RawViewMut) -> Result<()>,
    ) -> Result<()> {
        if let Self::Cpu(_) = self {
            return compute(to.reborrow());
        }
        let mut result =
            RawArray::new(routine, self, to.element(), to.shape(), Purpose::Workspace)?;
        compute(result.view_mut())?;
        self.copy(routine, &result.view(), to)
    }

    /// Returns the one value that `compute` writes on this backend, through a view with no axes.
    #[inline]
    pub fn fetch_one<T: Element>(
        self,
        routine: &str,
        compute: impl FnOnce(RawViewMut) -> Result<()>,
    ) -> Result<T> {
        let mut value = T::default();
        let (origin, element) = ((&raw mut value).cast(), ElementType::of::<T>());
        // SAFETY: the view's one element is `value`, which nothing else uses until the view ends.
        let mut view = unsafe {
            RawViewMut::new(RawView::new(origin, Layout::SCALAR, element, MemorySpace::Host))
        };
        self.compute_to_host(routine, &mut view, compute)?;
        Ok(value)
    }
}

/// Undoes [`RawView::of`]. `T` must be the type of the elements.
pub fn typed<'a, T: Element>(raw: &RawView<'a>) -> View<'a, T> {
    assert_eq!(raw.element(), ElementType::of::<T>());
    View::from_raw(*raw)
}

/// Undoes [`RawViewMut::of`]. `T` must be the type of the elements.
pub fn typed_mut<'a, T: Element>(raw: &'a mut RawViewMut) -> ViewMut<'a, T> {
    assert_eq!(raw.element(), ElementType::of::<T>());
    ViewMut::from_raw(raw.reborrow())
}

/// Calls `f` with the lengths in `shape`.
pub fn with_lengths<R>(shape: impl IntoShape, f: impl FnOnce(&[usize]) -> R) -> R {
    shape.with_lengths(f)
}

/// A `Vec` that `fill` writes through a view of `shape`.
pub fn host_vec<T: Element>(
    routine: &str,
    shape: &[usize],
    fill: impl FnOnce(&mut RawViewMut) -> Result<()>,
) -> Result<Vec<T>> {
    let count = Layout::contiguous(routine, shape)?.count();
    let mut values = memory::zeros::<T>(routine, count)?;
    fill(&mut RawViewMut::of(&mut crate::AsViewMut::as_view_mut(&mut values).reshape(shape)?))?;
    Ok(values)
}
