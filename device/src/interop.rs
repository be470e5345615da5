//! Our arrays in other CUDA code, and other code's memory in our routines.

use std::ffi::c_void;
use std::marker::PhantomData;

use warpmath_runtime::cuda::{RawForeign, RawLoan};
use warpmath_runtime::{ElementType, with_lengths};

use crate::{AsView, AsViewMut, Cuda, Element, IntoShape, Result, View, ViewMut};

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
        let raw = RawLoan::for_reading("lend", &self.0, view.as_view().raw)?;
        Ok(Loan { raw, element: PhantomData })
    }

    /// Lends `view` to work of your own that writes it.
    ///
    /// The rules are those of [`lend`](Self::lend), and the work follows earlier reads too.
    pub fn lend_mut<'a, T: Element>(
        &'a self,
        view: &'a mut (impl AsViewMut<Elem = T> + ?Sized),
    ) -> Result<Loan<'a, T>> {
        let raw = RawLoan::for_writing("lend_mut", &self.0, view.as_view_mut().raw)?;
        Ok(Loan { raw, element: PhantomData })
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
        let raw = with_lengths(shape, |shape| {
            // SAFETY: the raw view asks the same of the memory as this function does.
            unsafe { RawForeign::new(&self.0, address, ElementType::of::<T>(), shape, strides) }
        })?;
        Ok(Foreign { raw, element: PhantomData })
    }
}

/// A view's memory, lent to other CUDA code by [`Cuda::lend`] or [`Cuda::lend_mut`].
#[derive(Debug)]
#[must_use = "work must be queued while the loan lives"]
pub struct Loan<'a, T> {
    raw: RawLoan<'a>,
    element: PhantomData<T>,
}

impl<T> Loan<'_, T> {
    /// The `CUdeviceptr` of the element whose indices are all 0.
    pub fn address(&self) -> u64 {
        self.raw.view().address()
    }

    /// The length of each axis.
    pub fn shape(&self) -> &[usize] {
        self.raw.view().shape()
    }

    /// The distance between neighbours along each axis, in elements.
    pub fn strides(&self) -> &[isize] {
        self.raw.view().layout().strides()
    }
}

/// GPU memory that other code owns, as an input or output of routines. See [`Cuda::foreign`].
///
/// Dropping it waits for the work that uses it, so the owner can then free or reuse the memory.
pub struct Foreign<T> {
    raw: RawForeign,
    element: PhantomData<T>,
}

impl<T: Element> AsView for Foreign<T> {
    type Elem = T;

    fn as_view(&self) -> View<'_, T> {
        View::from_raw(self.raw.view())
    }
}

impl<T: Element> AsViewMut for Foreign<T> {
    fn as_view_mut(&mut self) -> ViewMut<'_, T> {
        ViewMut::from_raw(self.raw.view_mut())
    }
}

impl<T> std::fmt::Debug for Foreign<T> {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(f, "Foreign({:?})", self.raw)
    }
}
