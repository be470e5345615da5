//! The traits through which the libraries open the types of `warpmath-device`, and make them.
//!
//! That crate is above this one, so they cannot be named here. Users cannot call the methods of a
//! trait that they cannot import, except those of a supertrait, and these take a [`Token`].

use crate::{Backend, Element, RawView, RawViewMut};

/// An argument that only this crate can make.
#[derive(Clone, Copy, Debug)]
pub struct Token(pub(crate) ());

/// The supertrait of `Device`. Call it through [`Backend::of`].
pub trait HasBackend {
    /// What runs the device's work.
    fn backend(&self, _: Token) -> Backend<'_>;
}

/// Implemented by `View`. Call it through [`RawView::of`].
pub trait TypedView<'a> {
    /// The elements, without their type.
    fn raw(&self) -> &RawView<'a>;
}

/// Implemented by `ViewMut`. Call it through [`RawViewMut::of`] and [`RawViewMut::inside`].
pub trait TypedViewMut<'a> {
    /// The elements, without their type, for a shorter time.
    fn reborrow_raw(&mut self) -> RawViewMut<'_>;

    /// The elements, without their type.
    fn into_raw(self) -> RawViewMut<'a>;
}

/// Gives a raw array or view its element type back.
///
/// Each raw type has one implementation, from which the compiler infers that `Typed` is an `Array`,
/// a `View` or a `ViewMut`.
pub trait IntoTyped<Typed> {
    /// The type of the elements.
    type Elem: Element;

    /// Panics unless the elements have that type.
    fn into_typed(self) -> Typed;
}

/// Undoes [`RawView::of`], and panics unless the result has the type of the elements.
#[inline]
pub fn typed<'a, V>(raw: &RawView<'a>) -> V
where
    RawView<'a>: IntoTyped<V>,
{
    raw.into_typed()
}

/// Undoes [`RawViewMut::of`], and panics unless the result has the type of the elements.
#[inline]
pub fn typed_mut<'a, V>(raw: &'a mut RawViewMut) -> V
where
    RawViewMut<'a>: IntoTyped<V>,
{
    raw.reborrow().into_typed()
}

/// The supertrait of `IntoShape`. Call it through [`with_lengths`].
pub trait Lengths {
    /// Calls `f` with the length of each axis.
    fn with_lengths<R>(self, _: Token, f: impl FnOnce(&[usize]) -> R) -> R;
}

/// Calls `f` with the lengths in `shape`.
#[inline]
pub fn with_lengths<R>(shape: impl Lengths, f: impl FnOnce(&[usize]) -> R) -> R {
    shape.with_lengths(Token(()), f)
}

macro_rules! shapes {
    ($([$($generics:tt)*] $shape:ty: |$value:ident| $lengths:expr;)*) => {$(
        impl<$($generics)*> Lengths for $shape {
            #[inline]
            fn with_lengths<R>(self, _: Token, f: impl FnOnce(&[usize]) -> R) -> R {
                let $value = self;
                f($lengths)
            }
        }
    )*};
}
shapes! {
    [] usize: |len| &[len];
    [] (usize, usize): |pair| &[pair.0, pair.1];
    [] (usize, usize, usize): |triple| &[triple.0, triple.1, triple.2];
    [const N: usize] [usize; N]: |lengths| &lengths;
    [] &[usize]: |lengths| lengths;
    [] Vec<usize>: |lengths| &lengths;
    [] &Vec<usize>: |lengths| lengths;
}
