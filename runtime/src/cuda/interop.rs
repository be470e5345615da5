//! Our arrays in other CUDA code, and other code's memory in our routines.

use std::ffi::c_void;
use std::marker::PhantomData;

use super::{Access, Allocation, Cuda, Stream};
use crate::backend::{Backend, ElementType, Layout, RawView, ensure};
use crate::raw::MemorySpace;
use crate::{AsView, AsViewMut, Element, IntoShape, Result, View, ViewMut};

impl Cuda {
    /// The `CUstream`, for queueing work of your own. It is valid while this handle lives.
    pub fn raw_stream(&self) -> *mut c_void {
        self.0.raw() as *mut c_void
    }

    /// Lends `view` to work of your own on the [raw stream](Self::raw_stream), which reads it.
    ///
    /// Queue that work, and then drop the loan. The work follows earlier writes to the array, on
    /// any stream, and later writes and the array's release follow it.
    pub fn lend<'a, T: Element>(
        &'a self,
        view: &'a (impl AsView<Elem = T> + ?Sized),
    ) -> Result<Loan<'a, T>> {
        Loan::new("lend", &self.0, view.as_view().raw, Access::Read)
    }

    /// As [`lend`](Self::lend), for work that writes `view`, and so follows its readers too.
    pub fn lend_mut<'a, T: Element>(
        &'a self,
        view: &'a mut (impl AsViewMut<Elem = T> + ?Sized),
    ) -> Result<Loan<'a, T>> {
        Loan::new("lend_mut", &self.0, *view.as_view_mut().raw, Access::Write)
    }

    /// A view of GPU memory that other code owns. `strides` count elements from the one at
    /// `address`.
    ///
    /// Routines that use it follow the work queued on the raw stream so far.
    ///
    /// # Safety
    /// Until the view is dropped, all its elements must be memory of this GPU's primary context
    /// that no other work writes. If a routine writes the view, no other work may read them either,
    /// and no element may appear twice. Work on other streams must have ended.
    pub unsafe fn foreign<T: Element>(
        &self,
        address: u64,
        shape: impl IntoShape,
        strides: &[isize],
    ) -> Result<Foreign<T>> {
        let dense = Layout::contiguous("foreign", shape)?;
        ensure!(
            strides.len() == dense.rank(),
            Shape,
            "foreign: `strides` is {strides:?}; expected one for each axis of {:?}",
            dense.shape()
        );
        let size = size_of::<T>() as u64;
        ensure!(
            address.is_multiple_of(size),
            InvalidArgument,
            "foreign: `address` is {address:#x}; expected a multiple of the element's size, {size}"
        );
        let (memory, layout) =
            (Allocation::foreign(&self.0, address), Layout::strided(dense.shape(), strides));
        Ok(Foreign { memory, layout, element: PhantomData })
    }
}

/// A view's memory, lent to other CUDA code by [`Cuda::lend`] or [`Cuda::lend_mut`].
#[derive(Debug)]
#[must_use = "work must be queued while the loan lives"]
pub struct Loan<'a, T> {
    stream: &'a Stream,
    view: RawView<'a>,
    access: Access,
    element: PhantomData<T>,
}

impl<'a, T> Loan<'a, T> {
    fn new(routine: &str, stream: &'a Stream, view: RawView<'a>, access: Access) -> Result<Self> {
        Backend::Cuda(stream).admit(routine, "view", &view, access)?;
        view.allocation().expect("it was admitted").before_use(stream, access)?;
        Ok(Self { stream, view, access, element: PhantomData })
    }

    /// The `CUdeviceptr` of the element whose indices are all 0.
    pub fn address(&self) -> u64 {
        self.view.address()
    }

    /// The length of each axis.
    pub fn shape(&self) -> &[usize] {
        self.view.shape()
    }

    /// The distance between neighbours along each axis, in elements.
    pub fn strides(&self) -> &[isize] {
        self.view.layout().strides()
    }
}

impl<T> Drop for Loan<'_, T> {
    fn drop(&mut self) {
        if let Some(memory) = self.view.allocation() {
            memory.after_use(self.stream, self.access);
        }
    }
}

/// GPU memory that other code owns, as an input or output of routines. See [`Cuda::foreign`].
///
/// Dropping it waits for the work that uses it, so the owner can then free or reuse the memory.
pub struct Foreign<T> {
    memory: Allocation,
    layout: Layout,
    element: PhantomData<T>,
}

impl<T: Element> AsView for Foreign<T> {
    type Elem = T;

    fn as_view(&self) -> View<'_, T> {
        let (origin, home) = (self.memory.start(), MemorySpace::Cuda(&self.memory));
        // SAFETY: the caller of `foreign` vouches for the elements.
        View::from_raw(unsafe { RawView::new(origin, self.layout, ElementType::of::<T>(), home) })
    }
}

impl<T: Element> AsViewMut for Foreign<T> {
    fn as_view_mut(&mut self) -> ViewMut<'_, T> {
        // SAFETY: the caller of `foreign` vouches that a view which is written is distinct.
        unsafe { ViewMut::from_view(Self::as_view(self)) }
    }
}

impl<T> std::fmt::Debug for Foreign<T> {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(f, "Foreign({:?} in {})", self.layout, self.memory)
    }
}
