//! The ways to write a shape or a slice.

use ndarray::{Dimension, SliceInfo, SliceInfoElem};
use warpmath_runtime::Lengths;

mod sealed {
    pub trait Slicing {
        fn slice_elements(&self) -> &[ndarray::SliceInfoElem];
    }
}

/// The lengths of at most 8 axes: a number, a pair, a triple, an array, a slice or a `Vec`. Sealed.
pub trait IntoShape: Lengths {}

/// The result of ndarray's [`s!`](ndarray::s) macro, with one entry for each axis. Sealed.
pub trait Slicing: sealed::Slicing {}

impl IntoShape for usize {}
impl IntoShape for (usize, usize) {}
impl IntoShape for (usize, usize, usize) {}
impl<const N: usize> IntoShape for [usize; N] {}
impl IntoShape for &[usize] {}
impl IntoShape for Vec<usize> {}
impl IntoShape for &Vec<usize> {}

impl<T: AsRef<[SliceInfoElem]>, I: Dimension, O: Dimension> sealed::Slicing for SliceInfo<T, I, O> {
    fn slice_elements(&self) -> &[SliceInfoElem] {
        self.as_ref()
    }
}
impl<T: AsRef<[SliceInfoElem]>, I: Dimension, O: Dimension> Slicing for SliceInfo<T, I, O> {}
