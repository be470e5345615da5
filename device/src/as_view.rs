//! What routines take as inputs and outputs.

use ndarray::{ArrayBase, ArrayRef, Data, DataMut, Dimension};
use warpmath_runtime::{RawView, RawViewMut};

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

impl<T: Element> AsView for [T] {
    type Elem = T;

    #[inline]
    fn as_view(&self) -> View<'_, T> {
        View::from_raw(RawView::of_slice(self))
    }
}

impl<T: Element> AsViewMut for [T] {
    #[inline]
    fn as_view_mut(&mut self) -> ViewMut<'_, T> {
        ViewMut::from_raw(RawViewMut::of_slice(self))
    }
}

impl<T: Element, D: Dimension> AsView for ArrayRef<T, D> {
    type Elem = T;

    #[inline]
    fn as_view(&self) -> View<'_, T> {
        View::from_raw(RawView::of_ndarray(self))
    }
}

impl<T: Element, D: Dimension> AsViewMut for ArrayRef<T, D> {
    #[inline]
    fn as_view_mut(&mut self) -> ViewMut<'_, T> {
        ViewMut::from_raw(RawViewMut::of_ndarray(self))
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
        View::from_raw(*self.raw.view())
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
