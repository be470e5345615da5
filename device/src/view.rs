//! Borrowed, strided parts of arrays.

use std::fmt;
use std::marker::PhantomData;

use crate::backend::{Layout, RawView, RawViewMut, ensure, error, host_vec};
use crate::{Element, IntoShape, Result, Slicing};

/// Elements of an [`Array`](crate::Array), a slice or an ndarray array, with any strides.
///
/// Making a view never copies. [`AsView::as_view`](crate::AsView::as_view) gives the first one.
#[derive(Clone)]
pub struct View<'a, T> {
    pub(crate) raw: RawView<'a>,
    borrow: PhantomData<&'a T>,
}

/// A [`View`] that can be written. No element appears in it twice.
pub struct ViewMut<'a, T> {
    pub(crate) raw: RawViewMut<'a>,
    borrow: PhantomData<&'a mut T>,
}

impl<'a, T: Element> View<'a, T> {
    #[inline]
    pub(crate) fn from_raw(raw: RawView<'a>) -> Self {
        Self { raw, borrow: PhantomData }
    }

    /// Applies one of [`Layout`]'s operations that keep the origin.
    fn derive(
        &self,
        routine: &str,
        derive: impl FnOnce(&Layout) -> Result<Layout>,
    ) -> Result<Self> {
        // SAFETY: those operations reach no new element.
        unsafe { self.raw.derive(routine, |layout| Ok((derive(layout)?, 0))) }.map(Self::from_raw)
    }

    /// The length of each axis.
    pub fn shape(&self) -> &[usize] {
        self.raw.shape()
    }

    /// The distance between neighbours along each axis, in elements.
    pub fn strides(&self) -> &[isize] {
        self.raw.layout().strides()
    }

    /// A copy on the host, in row-major order. Waits for the work that writes the elements.
    pub fn to_vec(&self) -> Result<Vec<T>> {
        host_vec("to_vec", self.shape(), |to| crate::copy::to_host("to_vec", &self.raw, to))
    }

    /// A copy on the host, with the same shape. Waits for the work that writes the elements.
    pub fn to_ndarray(&self) -> Result<ndarray::ArrayD<T>> {
        ndarray::ArrayD::from_shape_vec(self.shape(), self.to_vec()?)
            .map_err(|cause| error!(TooLarge, "to_ndarray: {cause}"))
    }

    /// The value of a view with exactly one element. Waits for the work that writes it.
    pub fn item(&self) -> Result<T> {
        let shape = self.shape();
        ensure!(
            shape.iter().all(|&len| len == 1),
            Shape,
            "item: the shape is {shape:?}; expected one element"
        );
        Ok(self.to_vec()?[0])
    }

    /// The part that ndarray's [`s!`](ndarray::s) selects, with one entry for each axis.
    ///
    /// Where ndarray would panic, this returns an error.
    pub fn slice(&self, at: impl Slicing) -> Result<Self> {
        // SAFETY: a slice reaches no new element.
        unsafe { self.raw.derive("slice", |layout| layout.slice(at.slice_elements())) }
            .map(Self::from_raw)
    }

    /// Swaps the last two axes; changes nothing below rank 2.
    #[inline]
    pub fn matrix_transpose(&self) -> Self {
        Self::from_raw(self.raw.matrix_transpose())
    }

    /// Axis `i` of the result is axis `axes[i]` of this view.
    pub fn permute(&self, axes: &[usize]) -> Result<Self> {
        self.derive("permute", |layout| layout.permute(axes))
    }

    /// The same elements in the same row-major order; an error where that would take a copy.
    pub fn reshape(&self, shape: impl IntoShape) -> Result<Self> {
        self.derive("reshape", |layout| {
            shape.with_lengths(|shape| layout.reshape("reshape", shape))
        })
    }

    /// Repeats the elements to fill `shape`, by NumPy's rules.
    pub fn broadcast(&self, shape: impl IntoShape) -> Result<Self> {
        shape
            .with_lengths(|shape| self.raw.broadcast("broadcast", "self", shape))
            .map(Self::from_raw)
    }

    /// The whole windows of `len` elements that start every `hop` elements along `axis`.
    ///
    /// `axis` counts the windows, and a new last axis runs along each.
    pub fn windows(&self, axis: usize, len: usize, hop: usize) -> Result<Self> {
        self.derive("windows", |layout| layout.windows(axis, len, hop))
    }
}

impl<'a, T: Element> ViewMut<'a, T> {
    #[inline]
    pub(crate) fn from_raw(raw: RawViewMut<'a>) -> Self {
        Self { raw, borrow: PhantomData }
    }

    /// # Safety
    /// The elements of `view` must be distinct, writable, and used by nothing else for `'a`.
    #[inline]
    pub(crate) unsafe fn from_view(view: View<'a, T>) -> Self {
        // SAFETY: passed on to the caller.
        Self::from_raw(unsafe { RawViewMut::new(view.raw) })
    }

    /// Applies one of [`View`]'s operations that repeat no element.
    fn derive(self, derive: impl FnOnce(View<'a, T>) -> Result<View<'a, T>>) -> Result<Self> {
        // SAFETY: the result takes over from `self`, and its elements are distinct.
        derive(View::from_raw(*self.raw)).map(|view| unsafe { Self::from_view(view) })
    }

    /// The length of each axis.
    pub fn shape(&self) -> &[usize] {
        self.raw.shape()
    }

    /// See [`View::slice`].
    pub fn slice_mut(&mut self, at: impl Slicing) -> Result<ViewMut<'_, T>> {
        ViewMut::from_raw(self.raw.reborrow()).slice_move(at)
    }

    /// As [`slice_mut`](Self::slice_mut), but the result lives as long as this view could.
    pub fn slice_move(self, at: impl Slicing) -> Result<Self> {
        self.derive(|view| view.slice(at))
    }

    /// Swaps the last two axes; changes nothing below rank 2.
    pub fn matrix_transpose(self) -> Self {
        // SAFETY: the same elements take over from `self`.
        unsafe { Self::from_view(View::from_raw(self.raw.matrix_transpose())) }
    }

    /// See [`View::permute`].
    pub fn permute(self, axes: &[usize]) -> Result<Self> {
        self.derive(|view| view.permute(axes))
    }

    /// See [`View::reshape`].
    pub fn reshape(self, shape: impl IntoShape) -> Result<Self> {
        self.derive(|view| view.reshape(shape))
    }

    /// The elements before `index` along `axis`, and the rest.
    pub fn split_at(self, axis: usize, index: usize) -> Result<(Self, Self)> {
        let side = |second: bool| {
            // SAFETY: the two sides are disjoint parts of `self`, and take over from it.
            unsafe {
                let part =
                    self.raw.derive("split_at", |layout| layout.side_of(axis, index, second))?;
                Ok(Self::from_view(View::from_raw(part)))
            }
        };
        side(false).and_then(|first| Ok((first, side(true)?)))
    }
}

impl<T> fmt::Debug for View<'_, T> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_tuple("View").field(&self.raw).finish()
    }
}

impl<T> fmt::Debug for ViewMut<'_, T> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_tuple("ViewMut").field(&*self.raw).finish()
    }
}
