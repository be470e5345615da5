//! Views of slices and of ndarray's arrays.

use ndarray::{ArrayRef, Dimension};

use super::{MemorySpace, RawView, RawViewMut};
use crate::{Element, ElementType, Layout, MAX_RANK};

/// A view of host memory.
///
/// # Safety
/// Every element of `shape` and `strides`, counted from `origin`, must be readable for `'a`.
#[inline]
unsafe fn host_view<'a, T: Element>(
    origin: *const T,
    shape: &[usize],
    strides: &[isize],
) -> RawView<'a> {
    // SAFETY: the caller vouches for the elements.
    unsafe { RawView::of_host_memory(origin.cast(), ElementType::of::<T>(), shape, strides) }
}

/// Views `array` through `origin`, which carries the right to write if the view will need it.
///
/// # Safety
/// `origin` must be the address of the array's first element.
#[inline]
unsafe fn ndarray_view<T: Element, D: Dimension>(
    array: &ArrayRef<T, D>,
    origin: *const T,
) -> RawView<'_> {
    if array.ndim() > MAX_RANK {
        let (empty, space) = (Layout::strided(&[0], &[1]), MemorySpace::TooManyAxes(array.shape()));
        // SAFETY: an empty layout reaches no element.
        return unsafe { RawView::new(origin.cast(), empty, ElementType::of::<T>(), space) };
    }
    // SAFETY: ndarray vouches for its shape and strides.
    unsafe { host_view(origin, array.shape(), array.strides()) }
}

impl<'a> RawView<'a> {
    /// The elements of a slice.
    #[inline]
    pub fn of_slice<T: Element>(slice: &'a [T]) -> Self {
        // SAFETY: these are the slice's own elements.
        unsafe { host_view(slice.as_ptr(), &[slice.len()], &[1]) }
    }

    /// Host memory that other code owns. It may have at most [`MAX_RANK`] axes.
    ///
    /// # Safety
    /// Every element of `shape` and `strides`, counted from `origin`, must be aligned and readable for `'a`.
    #[inline]
    pub unsafe fn of_host_memory(
        origin: *const u8,
        element: ElementType,
        shape: &[usize],
        strides: &[isize],
    ) -> Self {
        // SAFETY: the layout has exactly the elements that the caller vouches for.
        unsafe { Self::new(origin, Layout::strided(shape, strides), element, MemorySpace::Host) }
    }

    /// The elements of an ndarray array.
    #[inline]
    pub fn of_ndarray<T: Element, D: Dimension>(array: &'a ArrayRef<T, D>) -> Self {
        // SAFETY: the pointer is the array's own.
        unsafe { ndarray_view(array, array.as_ptr()) }
    }
}

impl<'a> RawViewMut<'a> {
    /// The elements of a slice.
    #[inline]
    pub fn of_slice<T: Element>(slice: &'a mut [T]) -> Self {
        // SAFETY: these are the slice's own elements, and it is borrowed mutably.
        unsafe { Self::new(host_view(slice.as_mut_ptr(), &[slice.len()], &[1])) }
    }

    /// The elements of an ndarray array.
    #[inline]
    pub fn of_ndarray<T: Element, D: Dimension>(array: &'a mut ArrayRef<T, D>) -> Self {
        let origin = array.as_mut_ptr();
        // SAFETY: the pointer is the array's own, and ndarray lends `&mut ArrayRef` only for
        // unshared, distinct elements.
        unsafe { Self::new(ndarray_view(array, origin)) }
    }
}
