//! The methods that an [`Array`] and a [`ViewMut`] share, and how all three kinds of array print.

use std::fmt::{self, Display};

use warpmath_runtime::Backend;

use crate::{
    AnyDevice, Array, AsView, AsViewMut, Complex, Element, IntoShape, Result, Slicing, View,
    ViewMut,
};

/// Forwards methods to [`View`].
macro_rules! reading {
    ($($name:ident [$($generics:tt)*] ($($argument:ident: $type:ty),*) -> $result:ty;)*) => {$(
        #[doc = concat!("Works like [`View::", stringify!($name), "`].")]
        pub fn $name<$($generics)*>(&self, $($argument: $type),*) -> $result {
            self.as_view().$name($($argument),*)
        }
    )*};
}

macro_rules! shared_methods {
    ($owner:ident $(<$lifetime:lifetime>)?) => {
        impl<T: Element> $owner<$($lifetime,)? T> {
            reading! {
                len[]() -> usize;
                is_empty[]() -> bool;
                device[]() -> AnyDevice;
                to_vec[]() -> Result<Vec<T>>;
                to_ndarray[]() -> Result<ndarray::ArrayD<T>>;
                item[]() -> Result<T>;
                slice[](at: impl Slicing) -> Result<View<'_, T>>;
                index_axis[](axis: isize, index: usize) -> Result<View<'_, T>>;
                unstack[const N: usize](axis: isize) -> Result<[View<'_, T>; N]>;
                diagonal[]() -> Result<View<'_, T>>;
                broadcast[](shape: impl IntoShape) -> Result<View<'_, T>>;
                windows[](axis: usize, len: usize, hop: usize) -> Result<View<'_, T>>;
            }

            /// Gives every element this `value`, on the [`device`](Self::device) that they are on.
            pub fn fill(&mut self, value: T) -> Result<()> {
                let (value, dev) = (std::slice::from_ref(&value).as_view().reshape([])?, self.device());
                Backend::of(&dev).copy("fill", &value.raw, &mut self.as_view_mut().raw)
            }

            /// The part that [`View::slice`] gives, for writing.
            pub fn slice_mut(&mut self, at: impl Slicing) -> Result<ViewMut<'_, T>> {
                self.as_view_mut().slice_move(at)
            }

            /// The part that [`View::index_axis`] gives, for writing.
            pub fn index_axis_mut(&mut self, axis: isize, index: usize) -> Result<ViewMut<'_, T>> {
                self.as_view_mut().raw.into_indexed(axis, index).map(ViewMut::from_raw)
            }

            /// The components that [`View::unstack`] gives, for writing.
            pub fn unstack_mut<const N: usize>(&mut self, axis: isize) -> Result<[ViewMut<'_, T>; N]> {
                let mut parts = self.as_view_mut().raw.into_unstacked(axis, N)?.into_iter();
                Ok([(); N].map(|()| ViewMut::from_raw(parts.next().expect("there are so many"))))
            }

            /// The part that [`View::diagonal`] gives, for writing.
            pub fn diagonal_mut(&mut self) -> Result<ViewMut<'_, T>> {
                self.as_view_mut().raw.into_diagonal().map(ViewMut::from_raw)
            }
        }

        impl<T: Element> $owner<$($lifetime,)? Complex<T>>
        where
            Complex<T>: Element,
        {
            reading! {
                re[]() -> View<'_, T>;
                im[]() -> View<'_, T>;
            }

            /// The real and the imaginary parts, for writing.
            pub fn parts_mut(&mut self) -> [ViewMut<'_, T>; 2] {
                self.as_view_mut().raw.into_parts().map(ViewMut::from_raw)
            }
        }

        /// It prints as a [`View`] does.
        impl<T: Element + Display> Display for $owner<$($lifetime,)? T> {
            fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
                self.as_view().fmt(f)
            }
        }
    };
}
shared_methods!(Array);
shared_methods!(ViewMut<'_>);

/// It copies the elements to the host, and prints them as ndarray does: with `...` in a large array, unless
/// the format is `{:#}`. If the copy fails, it prints the error.
impl<T: Element + Display> Display for View<'_, T> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self.to_ndarray() {
            Ok(values) => values.fmt(f),
            Err(cause) => write!(f, "<{cause}>"),
        }
    }
}
