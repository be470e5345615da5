//! Borrowed, strided parts of arrays.

use std::fmt;
use std::marker::PhantomData;

use warpmath_runtime::{
    ElementType, IntoTyped, RawView, RawViewMut, TypedView, TypedViewMut, copy_to_host, ensure,
    error, host_vec, with_lengths,
};

use crate::{AnyDevice, Complex, Cpu, Cuda, Element, IntoShape, Result, Slicing};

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
    /// The elements of `raw` must have the type `T`.
    #[inline]
    pub(crate) fn from_raw(raw: RawView<'a>) -> Self {
        Self { raw, borrow: PhantomData }
    }

    /// The length of each axis.
    pub fn shape(&self) -> &[usize] {
        self.raw.shape()
    }

    /// The distance between neighbours along each axis, in elements.
    pub fn strides(&self) -> &[isize] {
        self.raw.layout().strides()
    }

    /// The number of elements.
    #[doc(alias = "size")]
    pub fn len(&self) -> usize {
        self.shape().iter().product()
    }

    /// True if there are no elements.
    pub fn is_empty(&self) -> bool {
        self.shape().contains(&0)
    }

    /// The device that the elements are on: the CPU with all its threads, or a GPU with the stream that has last
    /// written them.
    pub fn device(&self) -> AnyDevice {
        self.raw.stream().map_or_else(|| Cpu::new().into(), |stream| Cuda(stream).into())
    }

    /// A copy on the host, in row-major order. Waits for the work that writes the elements.
    pub fn to_vec(&self) -> Result<Vec<T>> {
        host_vec("to_vec", self.shape(), |to| copy_to_host("to_vec", &self.raw, to))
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
        self.raw.slice(at.slice_elements()).map(Self::from_raw)
    }

    /// Swaps the last two axes; changes nothing below rank 2.
    #[inline]
    pub fn matrix_transpose(&self) -> Self {
        Self::from_raw(self.raw.matrix_transpose())
    }

    /// Axis `i` of the result is axis `axes[i]` of this view.
    pub fn permute(&self, axes: &[usize]) -> Result<Self> {
        self.raw.permute(axes).map(Self::from_raw)
    }

    /// Views the elements in row-major order under a new shape. Fails if that would take a copy.
    pub fn reshape(&self, shape: impl IntoShape) -> Result<Self> {
        with_lengths(shape, |shape| self.raw.reshape(shape)).map(Self::from_raw)
    }

    /// Repeats the elements to fill `shape`, by NumPy's rules.
    pub fn broadcast(&self, shape: impl IntoShape) -> Result<Self> {
        with_lengths(shape, |shape| self.raw.broadcast("broadcast", "self", shape))
            .map(Self::from_raw)
    }

    /// The whole windows of `len` elements that start every `hop` elements along `axis`.
    ///
    /// `axis` counts the windows, and a new last axis runs along each.
    pub fn windows(&self, axis: usize, len: usize, hop: usize) -> Result<Self> {
        self.raw.windows(axis, len, hop).map(Self::from_raw)
    }

    /// The part at `index` of `axis`, without that axis. A negative axis counts from the end.
    pub fn index_axis(&self, axis: isize, index: usize) -> Result<Self> {
        self.raw.index_axis(axis, index).map(Self::from_raw)
    }

    /// The `N` components along an `axis` of that length, as in `let [x, y, z] = points.unstack(-1)?`.
    pub fn unstack<const N: usize>(&self, axis: isize) -> Result<[Self; N]> {
        let parts = self.raw.unstack(axis, N)?;
        Ok(std::array::from_fn(|index| Self::from_raw(parts[index])))
    }

    /// The main diagonal of the last two axes, which it replaces.
    pub fn diagonal(&self) -> Result<Self> {
        self.raw.diagonal().map(Self::from_raw)
    }
}

impl<'a, T: Element> View<'a, Complex<T>>
where
    Complex<T>: Element,
{
    /// The real parts.
    #[doc(alias = "real")]
    pub fn re(&self) -> View<'a, T> {
        View::from_raw(self.raw.parts()[0])
    }

    /// The imaginary parts.
    #[doc(alias = "imag")]
    pub fn im(&self) -> View<'a, T> {
        View::from_raw(self.raw.parts()[1])
    }
}

impl<'a, T: Element> ViewMut<'a, T> {
    /// The elements of `raw` must have the type `T`.
    #[inline]
    pub(crate) fn from_raw(raw: RawViewMut<'a>) -> Self {
        Self { raw, borrow: PhantomData }
    }

    /// The length of each axis.
    pub fn shape(&self) -> &[usize] {
        self.raw.shape()
    }

    /// The distance between neighbours along each axis, in elements.
    pub fn strides(&self) -> &[isize] {
        self.raw.layout().strides()
    }

    /// The part that [`slice_mut`](Self::slice_mut) gives, for as long as this view could live.
    pub fn slice_move(self, at: impl Slicing) -> Result<Self> {
        self.raw.into_sliced(at.slice_elements()).map(Self::from_raw)
    }

    /// Swaps the last two axes; changes nothing below rank 2.
    pub fn matrix_transpose(self) -> Self {
        Self::from_raw(self.raw.into_transposed())
    }

    /// Axis `i` of the result is axis `axes[i]` of this view.
    pub fn permute(self, axes: &[usize]) -> Result<Self> {
        self.raw.into_permuted(axes).map(Self::from_raw)
    }

    /// Views the elements in row-major order under a new shape. Fails if that would take a copy.
    pub fn reshape(self, shape: impl IntoShape) -> Result<Self> {
        with_lengths(shape, |shape| self.raw.into_reshaped(shape)).map(Self::from_raw)
    }

    /// The elements before `index` along `axis`, and the rest.
    pub fn split_at(self, axis: usize, index: usize) -> Result<(Self, Self)> {
        let (first, second) = self.raw.split_at(axis, index)?;
        Ok((Self::from_raw(first), Self::from_raw(second)))
    }
}

#[doc(hidden)]
impl<'a, T> TypedView<'a> for View<'a, T> {
    #[inline]
    fn raw(&self) -> &RawView<'a> {
        &self.raw
    }
}

#[doc(hidden)]
impl<'a, T> TypedViewMut<'a> for ViewMut<'a, T> {
    #[inline]
    fn reborrow_raw(&mut self) -> RawViewMut<'_> {
        self.raw.reborrow()
    }

    #[inline]
    fn into_raw(self) -> RawViewMut<'a> {
        self.raw
    }
}

#[doc(hidden)]
impl<'a, T: Element> IntoTyped<View<'a, T>> for RawView<'a> {
    type Elem = T;

    fn into_typed(self) -> View<'a, T> {
        assert_eq!(self.element(), ElementType::of::<T>());
        View::from_raw(self)
    }
}

#[doc(hidden)]
impl<'a, T: Element> IntoTyped<ViewMut<'a, T>> for RawViewMut<'a> {
    type Elem = T;

    fn into_typed(self) -> ViewMut<'a, T> {
        assert_eq!(self.element(), ElementType::of::<T>());
        ViewMut::from_raw(self)
    }
}

impl<T> fmt::Debug for View<'_, T> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_tuple("View").field(&self.raw).finish()
    }
}

impl<T> fmt::Debug for ViewMut<'_, T> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_tuple("ViewMut").field(self.raw.view()).finish()
    }
}
