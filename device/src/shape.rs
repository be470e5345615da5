//! The ways to write a shape or a slice.

use ndarray::{Dimension, SliceInfo, SliceInfoElem};

mod sealed {
    pub trait IntoShape {
        fn with_lengths<R>(self, f: impl FnOnce(&[usize]) -> R) -> R;
    }

    pub trait Slicing {
        fn slice_elements(&self) -> &[ndarray::SliceInfoElem];
    }
}

/// The lengths of at most 8 axes: a number, a pair, a triple, an array, a slice or a `Vec`. Sealed.
pub trait IntoShape: sealed::IntoShape {}

/// The result of ndarray's [`s!`](ndarray::s) macro, with one entry for each axis. Sealed.
pub trait Slicing: sealed::Slicing {}

macro_rules! shapes {
    ($([$($generics:tt)*] $shape:ty: |$value:ident| $lengths:expr;)*) => {$(
        impl<$($generics)*> sealed::IntoShape for $shape {
            #[inline]
            fn with_lengths<R>(self, f: impl FnOnce(&[usize]) -> R) -> R {
                let $value = self;
                f($lengths)
            }
        }
        impl<$($generics)*> IntoShape for $shape {}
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

impl<T: AsRef<[SliceInfoElem]>, I: Dimension, O: Dimension> sealed::Slicing for SliceInfo<T, I, O> {
    fn slice_elements(&self) -> &[SliceInfoElem] {
        self.as_ref()
    }
}
impl<T: AsRef<[SliceInfoElem]>, I: Dimension, O: Dimension> Slicing for SliceInfo<T, I, O> {}
