//! The processor that runs a call: checks of its arguments, and the arrays for its results.

use warpmath_simt::ThreadPool;

use crate::cuda::{Access, Stream};
use crate::raw::MemorySpace;
use crate::{
    Element, ElementType, HasBackend, IntoTyped, Layout, Lengths, MAX_RANK, Purpose, RawArray,
    RawView, RawViewMut, Result, Token, error, memory, with_lengths,
};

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
    pub fn of(device: &'a impl HasBackend) -> Self {
        device.backend(Token(()))
    }

    /// The CPU, for the host's share of a GPU's work.
    pub fn host() -> Self {
        static AMBIENT: ThreadPool = ThreadPool::ambient();
        Self::Cpu(&AMBIENT)
    }

    /// True if both are the CPU, or streams of one GPU.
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
        self.acquire(routine, argument, view, Access::Read)
    }

    /// Checks that this backend's kernels can write `view`, and waits until the CPU's can.
    #[inline]
    pub fn acquire_write(self, routine: &str, argument: &str, view: &RawViewMut) -> Result<()> {
        self.acquire(routine, argument, view.view(), Access::Write)
    }

    #[inline]
    pub(crate) fn acquire(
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
                allocation.wait_on_host(routine, access)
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
            (Self::Cpu(_), space) => {
                error!(
                    WrongDevice,
                    "{routine}: `{argument}` is in {space}; expected host memory (`to_vec` \
                     downloads)"
                )
            }
            (Self::Cuda(stream), space) => {
                error!(
                    WrongDevice,
                    "{routine}: `{argument}` is in {space}; expected an array of {} (`upload` \
                     makes one)",
                    stream.gpu()
                )
            }
        }
    }

    /// Copies between the host and this backend in any direction, and broadcasts `from`. Both views
    /// must have the same element type.
    pub fn copy(self, routine: &str, from: &RawView, to: &mut RawViewMut) -> Result<()> {
        crate::copy::copy(routine, self, from, to)
    }

    /// A new `Array`. Errors name `routine`.
    pub fn array<A>(self, routine: &str, shape: impl Lengths, purpose: Purpose) -> Result<A>
    where
        RawArray: IntoTyped<A>,
    {
        let element = ElementType::of::<<RawArray as IntoTyped<A>>::Elem>();
        with_lengths(shape, |shape| RawArray::new(routine, self, element, shape, purpose))
            .map(RawArray::into_typed)
    }

    /// An `Array` with arbitrary elements, for a routine to overwrite and return.
    pub fn output<A>(self, routine: &str, shape: impl Lengths) -> Result<A>
    where
        RawArray: IntoTyped<A>,
    {
        self.array(routine, shape, Purpose::Output)
    }

    /// Returns the one value that `compute` writes on this backend, through a view with no axes.
    /// That write must be its last work, and its only one to the view.
    #[inline]
    pub fn fetch_one<T: Element>(
        self,
        routine: &str,
        compute: impl FnOnce(RawViewMut) -> Result<()>,
    ) -> Result<T> {
        let mut value = T::default();
        let element = ElementType::of::<T>();
        if let Self::Cuda(stream) = self {
            stream.fetch(routine, element, bytemuck::bytes_of_mut(&mut value), compute)?;
            return Ok(value);
        }
        let origin = (&raw mut value).cast();
        // SAFETY: the view's one element is `value`, which nothing else uses until the view ends.
        compute(unsafe {
            RawViewMut::new(RawView::new(origin, Layout::SCALAR, element, MemorySpace::Host))
        })?;
        Ok(value)
    }
}

/// A `Vec` that `fill` writes through a view of `shape`.
pub fn host_vec<T: Element>(
    routine: &str,
    shape: &[usize],
    fill: impl FnOnce(&mut RawViewMut) -> Result<()>,
) -> Result<Vec<T>> {
    let count = Layout::contiguous(routine, shape)?.count();
    let mut values = memory::zeros::<T>(routine, count)?;
    fill(&mut RawViewMut::of_slice(&mut values).into_reshaped(shape)?)?;
    Ok(values)
}
