//! Arrays that own their elements.

use std::fmt;
use std::marker::PhantomData;

use warpmath_runtime::{Backend, ElementType, IntoTyped, Purpose, RawArray, with_lengths};

use crate::{AsView, AsViewMut, Element, IntoShape, Result, View, ViewMut};

/// An owned, row-major array on one device. A [`Device`](crate::Device) makes it.
///
/// The device is a value, not a type parameter: a routine that gets an array from another device
/// returns [`WrongDevice`](crate::ErrorKind::WrongDevice).
pub struct Array<T> {
    raw: RawArray,
    element: PhantomData<T>,
}

impl<T: Element> Array<T> {
    /// The length of each axis.
    pub fn shape(&self) -> &[usize] {
        self.raw.shape()
    }

    /// Gives the array a new shape with as many elements, without copying them.
    pub fn into_shape(self, shape: impl IntoShape) -> Result<Self> {
        with_lengths(shape, |shape| self.raw.into_shape(shape)).map(RawArray::into_typed)
    }

    /// A copy on the same [`device`](Self::device).
    #[doc(alias = "clone")]
    pub fn try_clone(&self) -> Result<Self> {
        RawArray::copy_of(
            "try_clone",
            Backend::of(&self.device()),
            &self.raw.view(),
            Purpose::Output,
        )
        .map(RawArray::into_typed)
    }

    /// The elements of a CPU or pinned array. Waits for the work on this array, and for no other.
    pub fn host(&self) -> Result<&[T]> {
        self.raw.host("host")
    }

    /// The elements of a CPU or pinned array. Waits for the work on this array, and for no other.
    pub fn host_mut(&mut self) -> Result<&mut [T]> {
        self.raw.host_mut("host_mut")
    }

    /// Swaps the last two axes; changes nothing below rank 2.
    pub fn matrix_transpose(&self) -> View<'_, T> {
        self.as_view().matrix_transpose()
    }
}

impl<T: Element> AsView for Array<T> {
    type Elem = T;

    #[inline]
    fn as_view(&self) -> View<'_, T> {
        View::from_raw(self.raw.view())
    }
}

impl<T: Element> AsViewMut for Array<T> {
    #[inline]
    fn as_view_mut(&mut self) -> ViewMut<'_, T> {
        ViewMut::from_raw(self.raw.view_mut())
    }
}

#[doc(hidden)]
impl<T: Element> IntoTyped<Array<T>> for RawArray {
    type Elem = T;

    fn into_typed(self) -> Array<T> {
        assert_eq!(self.element(), ElementType::of::<T>());
        Array { raw: self, element: PhantomData }
    }
}

impl<T> fmt::Debug for Array<T> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_tuple("Array").field(&self.raw).finish()
    }
}
