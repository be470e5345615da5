//! What routines take as inputs and outputs.

use ndarray::{ArrayBase, ArrayRef, Data, DataMut, Dimension};

use crate::backend::{ElementType, Layout, MAX_RANK, RawView};
use crate::raw::MemorySpace;
use crate::{Element, View, ViewMut};

/// An input of a routine: an [`Array`](crate::Array), a view, a slice, a `Vec` or an ndarray array.
///
/// Implement it for a type of your own by viewing one of those. A routine calls it once for each
/// argument.
pub trait AsView {
    /// The type of the elements.
    type Elem: Element;

    /// Borrows all elements.
    fn as_view(&self) -> View<'_, Self::Elem>;
}

/// An output of a routine.
pub trait AsViewMut: AsView {
    /// Borrows all elements.
    fn as_view_mut(&mut self) -> ViewMut<'_, Self::Elem>;
}

/// # Safety
/// Every element of `shape` and `strides`, counted from `origin`, must be readable for `'a`.
#[inline]
unsafe fn host_view<'a, T: Element>(
    origin: *const T,
    shape: &[usize],
    strides: &[isize],
) -> View<'a, T> {
    let layout = Layout::strided(shape, strides);
    // SAFETY: passed on to the caller.
    View::from_raw(unsafe {
        RawView::new(origin.cast(), layout, ElementType::of::<T>(), MemorySpace::Host)
    })
}

/// Views `array` through `origin`, which carries the right to write if the view will need it.
#[inline]
fn ndarray_view<T: Element, D: Dimension>(array: &ArrayRef<T, D>, origin: *const T) -> View<'_, T> {
    // SAFETY: ndarray vouches for its shape and strides, and an empty layout reaches nothing.
    unsafe {
        if array.ndim() > MAX_RANK {
            let (empty, home) =
                (Layout::strided(&[0], &[1]), MemorySpace::TooManyAxes(array.shape()));
            return View::from_raw(RawView::new(
                origin.cast(),
                empty,
                ElementType::of::<T>(),
                home,
            ));
        }
        host_view(origin, array.shape(), array.strides())
    }
}

impl<T: Element> AsView for [T] {
    type Elem = T;

    #[inline]
    fn as_view(&self) -> View<'_, T> {
        // SAFETY: these are the slice's own elements.
        unsafe { host_view(self.as_ptr(), &[self.len()], &[1]) }
    }
}

impl<T: Element> AsViewMut for [T] {
    #[inline]
    fn as_view_mut(&mut self) -> ViewMut<'_, T> {
        // SAFETY: these are the slice's own elements, and it is borrowed mutably.
        unsafe { ViewMut::from_view(host_view(self.as_mut_ptr(), &[self.len()], &[1])) }
    }
}

impl<T: Element, D: Dimension> AsView for ArrayRef<T, D> {
    type Elem = T;

    #[inline]
    fn as_view(&self) -> View<'_, T> {
        ndarray_view(self, self.as_ptr())
    }
}

impl<T: Element, D: Dimension> AsViewMut for ArrayRef<T, D> {
    #[inline]
    fn as_view_mut(&mut self) -> ViewMut<'_, T> {
        let origin = self.as_mut_ptr();
        // SAFETY: ndarray lends `&mut ArrayRef` only for unshared, distinct elements.
        unsafe { ViewMut::from_view(ndarray_view(self, origin)) }
    }
}

impl<T: Element> AsView for View<'_, T> {
    type Elem = T;

    #[inline]
    fn as_view(&self) -> View<'_, T> {
        self.clone()
    }
}

impl<T: Element> AsView for ViewMut<'_, T> {
    type Elem = T;

    #[inline]
    fn as_view(&self) -> View<'_, T> {
        View::from_raw(*self.raw)
    }
}

impl<T: Element> AsViewMut for ViewMut<'_, T> {
    #[inline]
    fn as_view_mut(&mut self) -> ViewMut<'_, T> {
        ViewMut::from_raw(self.raw.reborrow())
    }
}

/// Implements the trait for types that coerce to one that has it.
macro_rules! forward {
    (AsView: $([$($generics:tt)*] $outer:ty => $inner:ty;)*) => {$(
        impl<$($generics)*> AsView for $outer {
            type Elem = <$inner as AsView>::Elem;

            #[inline]
            fn as_view(&self) -> View<'_, Self::Elem> {
                <$inner>::as_view(self)
            }
        }
    )*};
    (AsViewMut: $([$($generics:tt)*] $outer:ty => $inner:ty;)*) => {$(
        impl<$($generics)*> AsViewMut for $outer {
            #[inline]
            fn as_view_mut(&mut self) -> ViewMut<'_, Self::Elem> {
                <$inner>::as_view_mut(self)
            }
        }
    )*};
}
forward! { AsView:
    [T: Element] Vec<T> => [T];
    [T: Element, const N: usize] [T; N] => [T];
    [T: Element, S: Data<Elem = T>, D: Dimension] ArrayBase<S, D> => ArrayRef<T, D>;
    [V: AsView + ?Sized] &V => V;
    [V: AsView + ?Sized] &mut V => V;
}
forward! { AsViewMut:
    [T: Element] Vec<T> => [T];
    [T: Element, const N: usize] [T; N] => [T];
    [T: Element, S: DataMut<Elem = T>, D: Dimension] ArrayBase<S, D> => ArrayRef<T, D>;
    [V: AsViewMut + ?Sized] &mut V => V;
}
