use std::fmt;
use std::marker::PhantomData;

use crate::backend::{Backend, ElementType, Purpose, RawArray};
use crate::cuda::Access;
use crate::{AsView, AsViewMut, Element, IntoShape, Result, Slicing, View, ViewMut};

/// An owned, row-major array on one device. A [`Device`](crate::Device) makes it.
///
/// The device is a value, not a type parameter: a routine that gets an array from another device
/// returns [`WrongDevice`](crate::ErrorKind::WrongDevice).
pub struct Array<T> {
    raw: RawArray,
    element: PhantomData<T>,
}

impl<T: Element> Array<T> {
    pub(crate) fn new(
        routine: &str,
        backend: Backend,
        shape: impl IntoShape,
        purpose: Purpose,
    ) -> Result<Self> {
        shape
            .with_lengths(|shape| {
                RawArray::new(routine, backend, ElementType::of::<T>(), shape, purpose)
            })
            .map(Self::from_raw)
    }

    pub(crate) fn from_raw(raw: RawArray) -> Self {
        assert_eq!(raw.element(), ElementType::of::<T>());
        Self { raw, element: PhantomData }
    }

    /// The length of each axis.
    pub fn shape(&self) -> &[usize] {
        self.raw.shape()
    }

    /// The same elements under a shape that has as many.
    pub fn into_shape(self, shape: impl IntoShape) -> Result<Self> {
        shape.with_lengths(|shape| self.raw.into_shape(shape)).map(Self::from_raw)
    }

    /// A copy on the host, in row-major order. Waits for the work that writes the array.
    pub fn to_vec(&self) -> Result<Vec<T>> {
        self.as_view().to_vec()
    }

    /// A copy on the host, with the same shape. Waits for the work that writes the array.
    pub fn to_ndarray(&self) -> Result<ndarray::ArrayD<T>> {
        self.as_view().to_ndarray()
    }

    /// The value of an array with exactly one element. Waits for the work that writes it.
    pub fn item(&self) -> Result<T> {
        self.as_view().item()
    }

    /// The elements of a CPU or pinned array. Waits for the work on this array, and for no other.
    pub fn host(&self) -> Result<&[T]> {
        // SAFETY: pending writes have ended, and new ones need `&mut self`.
        self.raw.on_host("host", Access::Read).map(|elements| unsafe { &*elements })
    }

    /// The elements of a CPU or pinned array. Waits for the work on this array, and for no other.
    pub fn host_mut(&mut self) -> Result<&mut [T]> {
        // SAFETY: all pending uses have ended, and `&mut self` keeps new ones out.
        self.raw.on_host("host_mut", Access::Write).map(|elements| unsafe { &mut *elements })
    }

    /// See [`View::slice`].
    pub fn slice(&self, at: impl Slicing) -> Result<View<'_, T>> {
        self.as_view().slice(at)
    }

    /// See [`View::slice`].
    pub fn slice_mut(&mut self, at: impl Slicing) -> Result<ViewMut<'_, T>> {
        self.as_view_mut().slice_move(at)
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

impl<T> fmt::Debug for Array<T> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_tuple("Array").field(&self.raw).finish()
    }
}
