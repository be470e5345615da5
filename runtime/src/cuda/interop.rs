//! Orders the work of other CUDA code on our memory, and our work on its memory.

use std::fmt;

use super::memory::Kind;
use super::{Access, Allocation, Stream};
use crate::raw::MemorySpace;
use crate::{Backend, ElementType, Layout, RawView, RawViewMut, Result, ensure};

/// A view that other code uses on a stream. Its work counts as queued when the loan is dropped.
#[derive(Debug)]
pub struct RawLoan<'a> {
    stream: &'a Stream,
    view: RawView<'a>,
    access: Access,
}

impl<'a> RawLoan<'a> {
    /// Makes `stream` wait for earlier writes of `view`. Errors name `routine`.
    pub fn for_reading(routine: &str, stream: &'a Stream, view: RawView<'a>) -> Result<Self> {
        Self::new(routine, stream, view, Access::Read)
    }

    /// Makes `stream` wait for earlier reads and writes of `view`. Errors name `routine`.
    pub fn for_writing(routine: &str, stream: &'a Stream, view: RawViewMut<'a>) -> Result<Self> {
        Self::new(routine, stream, view.into_view(), Access::Write)
    }

    fn new(routine: &str, stream: &'a Stream, view: RawView<'a>, access: Access) -> Result<Self> {
        Backend::Cuda(stream).acquire(routine, "view", &view, access)?;
        ensure!(
            !super::is_recording(),
            InvalidArgument,
            "{routine}: a recording cannot replay the work of other CUDA code; expected only \
             warpmath's calls"
        );
        view.allocation().expect("it was acquired").0.before_use(stream, access)?;
        Ok(Self { stream, view, access })
    }

    /// The view that is lent.
    pub fn view(&self) -> &RawView<'_> {
        &self.view
    }
}

impl Drop for RawLoan<'_> {
    fn drop(&mut self) {
        if let Some(memory) = self.view.allocation() {
            memory.0.after_use(self.stream, self.access);
        }
    }
}

/// GPU memory that other code owns. Dropping it waits for our work on it.
pub struct RawForeign {
    memory: Allocation,
    layout: Layout,
    element: ElementType,
}

impl RawForeign {
    /// Elements at `address` that work on `stream` may still be writing.
    ///
    /// # Safety
    /// Until it is dropped, all the elements must be memory of the stream's context that no other
    /// work writes. If a routine writes them, they must be distinct, and no other work may read
    /// them. Work on other streams must have ended.
    pub unsafe fn new(
        stream: &Stream,
        address: u64,
        element: ElementType,
        shape: &[usize],
        strides: &[isize],
    ) -> Result<Self> {
        Self::of_kind(Kind::Foreign, stream, address, element, shape, strides)
    }

    /// Like [`new`](Self::new), but dropping it does not wait.
    ///
    /// # Safety
    /// What `new` asks must hold until the work on the elements has ended.
    pub unsafe fn lent(
        stream: &Stream,
        address: u64,
        element: ElementType,
        shape: &[usize],
        strides: &[isize],
    ) -> Result<Self> {
        Self::of_kind(Kind::Lent, stream, address, element, shape, strides)
    }

    fn of_kind(
        kind: Kind,
        stream: &Stream,
        address: u64,
        element: ElementType,
        shape: &[usize],
        strides: &[isize],
    ) -> Result<Self> {
        let dense = Layout::contiguous("foreign", shape)?;
        ensure!(
            strides.len() == dense.rank(),
            Shape,
            "foreign: `strides` is {strides:?}; expected one for each axis of {:?}",
            dense.shape()
        );
        let size = element.size() as u64;
        ensure!(
            address.is_multiple_of(size),
            InvalidArgument,
            "foreign: `address` is {address:#x}; expected a multiple of the element's size, {size}"
        );
        let layout = Layout::strided(dense.shape(), strides);
        Ok(Self { memory: Allocation::borrowed(stream, kind, address), layout, element })
    }

    /// All the elements.
    pub fn view(&self) -> RawView<'_> {
        let space = MemorySpace::Cuda(&self.memory);
        // SAFETY: the caller of `new` vouches for the elements.
        unsafe { RawView::new(self.memory.start(), self.layout, self.element, space) }
    }

    /// All the elements, for writing.
    pub fn view_mut(&mut self) -> RawViewMut<'_> {
        // SAFETY: the caller of `new` vouches that elements which are written are distinct.
        unsafe { RawViewMut::new(self.view()) }
    }
}

impl fmt::Debug for RawForeign {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{:?} in {}", self.layout, self.memory)
    }
}
