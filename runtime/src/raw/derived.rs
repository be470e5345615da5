//! The views that can be made from another view. None of them copies an element.

use std::ops::Range;

use ndarray::SliceInfoElem;

use super::{RawView, RawViewMut};
use crate::{Result, ensure, resolve_axes};

impl RawView<'_> {
    /// Repeats the elements to fill `shape`. Errors name `routine` and `argument`.
    pub fn broadcast(&self, routine: &str, argument: &str, shape: &[usize]) -> Result<Self> {
        // SAFETY: broadcasting repeats elements and adds none.
        unsafe {
            self.derive(routine, |layout| Ok((layout.broadcast(routine, argument, shape)?, 0)))
        }
    }

    /// The part that has the given range of each axis.
    pub fn part(&self, routine: &str, ranges: &[Range<usize>]) -> Result<Self> {
        let at: Vec<SliceInfoElem> = ranges.iter().cloned().map(Into::into).collect();
        // SAFETY: a slice adds no element.
        unsafe { self.derive(routine, |layout| layout.slice(&at)) }
    }

    /// The part that the entries of ndarray's `s!` select.
    #[inline]
    pub fn slice(&self, at: &[SliceInfoElem]) -> Result<Self> {
        // SAFETY: a slice adds no element.
        unsafe { self.derive("slice", |layout| layout.slice(at)) }
    }

    /// Axis `i` of the result is axis `axes[i]` of this view.
    #[inline]
    pub fn permute(&self, axes: &[usize]) -> Result<Self> {
        // SAFETY: a permutation of the axes has the same elements.
        unsafe { self.derive("permute", |layout| Ok((layout.permute(axes)?, 0))) }
    }

    /// Views the elements in row-major order under a new shape. Fails if that would take a copy.
    #[inline]
    pub fn reshape(&self, shape: &[usize]) -> Result<Self> {
        // SAFETY: the new shape has the same elements.
        unsafe { self.derive("reshape", |layout| Ok((layout.reshape("reshape", shape)?, 0))) }
    }

    /// The part at `index` of `axis`, without that axis.
    pub fn index_axis(&self, axis: isize, index: usize) -> Result<Self> {
        // SAFETY: the index is within the axis.
        unsafe { self.derive("index_axis", |layout| layout.at_index("index_axis", axis, index)) }
    }

    /// The parts at each of the `count` indices that `axis` must have.
    pub fn unstack(&self, axis: isize, count: usize) -> Result<Vec<Self>> {
        let len = self.shape()[resolve_axes("unstack", "axis", &[axis], self.shape())?[0]];
        ensure!(
            len == count,
            Shape,
            "unstack: the shape is {:?}; expected {count} components along axis {axis}",
            self.shape()
        );
        (0..count).map(|index| self.index_axis(axis, index)).collect()
    }

    /// The main diagonal of the last two axes, which it replaces.
    pub fn diagonal(&self) -> Result<Self> {
        // SAFETY: the diagonal ends within both axes.
        unsafe { self.derive("diagonal", |layout| Ok((layout.diagonal()?, 0))) }
    }

    /// The whole windows of `len` elements that start every `hop` elements along `axis`.
    #[inline]
    pub fn windows(&self, axis: usize, len: usize, hop: usize) -> Result<Self> {
        // SAFETY: every window ends within the axis.
        unsafe { self.derive("windows", |layout| Ok((layout.windows(axis, len, hop)?, 0))) }
    }
}

impl RawViewMut<'_> {
    /// The part that has the given range of each axis.
    pub fn part_mut(&mut self, routine: &str, ranges: &[Range<usize>]) -> Result<RawViewMut<'_>> {
        // SAFETY: a part repeats no element, and it borrows `self` mutably.
        self.0.part(routine, ranges).map(|part| unsafe { RawViewMut::new(part) })
    }

    /// The part that the entries of ndarray's `s!` select.
    #[inline]
    pub fn into_sliced(self, at: &[SliceInfoElem]) -> Result<Self> {
        // SAFETY: a slice repeats no element, and it takes over from `self`.
        self.0.slice(at).map(|view| unsafe { Self::new(view) })
    }

    /// Swaps the last two axes; changes nothing below rank 2.
    #[inline]
    pub fn into_transposed(self) -> Self {
        // SAFETY: the same elements take over from `self`.
        unsafe { Self::new(self.0.matrix_transpose()) }
    }

    /// Axis `i` of the result is axis `axes[i]` of this view.
    #[inline]
    pub fn into_permuted(self, axes: &[usize]) -> Result<Self> {
        // SAFETY: the same elements take over from `self`.
        self.0.permute(axes).map(|view| unsafe { Self::new(view) })
    }

    /// Views the elements in row-major order under a new shape. Fails if that would take a copy.
    #[inline]
    pub fn into_reshaped(self, shape: &[usize]) -> Result<Self> {
        // SAFETY: the same elements take over from `self`.
        self.0.reshape(shape).map(|view| unsafe { Self::new(view) })
    }

    /// The part at `index` of `axis`, without that axis.
    pub fn into_indexed(self, axis: isize, index: usize) -> Result<Self> {
        // SAFETY: the part repeats no element, and it takes over from `self`.
        self.0.index_axis(axis, index).map(|view| unsafe { Self::new(view) })
    }

    /// The parts at each of the `count` indices that `axis` must have.
    pub fn into_unstacked(self, axis: isize, count: usize) -> Result<Vec<Self>> {
        // SAFETY: the parts are disjoint, and take over from `self`.
        Ok(self
            .0
            .unstack(axis, count)?
            .into_iter()
            .map(|view| unsafe { Self::new(view) })
            .collect())
    }

    /// The main diagonal of the last two axes, which it replaces.
    pub fn into_diagonal(self) -> Result<Self> {
        // SAFETY: the diagonal repeats no element, and it takes over from `self`.
        self.0.diagonal().map(|view| unsafe { Self::new(view) })
    }

    /// The real and the imaginary parts of complex elements.
    pub fn into_parts(self) -> [Self; 2] {
        // SAFETY: the parts are disjoint, and take over from `self`.
        self.0.parts().map(|view| unsafe { Self::new(view) })
    }

    /// The elements before `index` along `axis`, and the rest.
    pub fn split_at(self, axis: usize, index: usize) -> Result<(Self, Self)> {
        // SAFETY: the two sides are disjoint parts of `self`, and take over from it.
        let side = |second: bool| unsafe {
            let part = self.0.derive("split_at", |layout| layout.side_of(axis, index, second))?;
            Ok(Self::new(part))
        };
        side(false).and_then(|first| Ok((first, side(true)?)))
    }
}
