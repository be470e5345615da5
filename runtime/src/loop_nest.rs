//! The canonical form of a loop over several strided operands.

use std::ops::Range;

use crate::layout::{Layout, MAX_RANK};

/// The operand number of the output, in the [`LoopNest`] of a routine with one output and one input.
pub const TO: usize = 0;
/// The operand number of the input, in the [`LoopNest`] of a routine with one output and one input.
pub const FROM: usize = 1;

/// One loop of a [`LoopNest`]. `loop_nest.cuh` declares it for the GPU.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(C)]
pub struct Loop<const N: usize> {
    /// The number of steps.
    pub len: usize,
    /// How far each of the `N` operands moves in a step, in elements.
    pub strides: [isize; N],
}

impl<const N: usize> Loop<N> {
    /// A loop that changes nothing.
    pub const ONCE: Self = Self { len: 1, strides: [1; N] };

    /// The loop along `axis` of layouts that have one shape.
    #[inline(always)]
    pub fn along(axis: usize, layouts: [&Layout; N]) -> Self {
        Self {
            len: layouts[0].shape()[axis],
            strides: std::array::from_fn(|i| layouts[i].strides()[axis]),
        }
    }

    /// One loop that does the same as this one inside `outer`, if there is one.
    #[inline(always)]
    fn merged_with(self, outer: Self) -> Option<Self> {
        let continues =
            |i: usize| self.strides[i].wrapping_mul(self.len as isize) == outer.strides[i];
        match (self.len, outer.len) {
            (_, 1) => Some(self),
            (1, _) => Some(outer),
            _ => (0..N).all(continues).then_some(Self { len: self.len * outer.len, ..self }),
        }
    }

    #[inline(always)]
    fn advance(&self, mut offsets: [isize; N], steps: usize) -> [isize; N] {
        let mut i = 0;
        // Every kernel inlines this, and an iterator here would add to the time of each build.
        while i < N {
            offsets[i] = offsets[i].wrapping_add(self.strides[i].wrapping_mul(steps as isize));
            i += 1;
        }
        offsets
    }
}

/// Nested loops over `N` operands, with every pair of loops merged that can be.
///
/// Iterations are numbered from 0 in the order that the loops run.
#[derive(Clone, Debug)]
pub struct LoopNest<const N: usize> {
    inner: Loop<N>,
    /// The other loops, innermost first. Most calls have none, and so allocate nothing.
    outer: Vec<Loop<N>>,
}

/// A [`LoopNest`] as an argument of a GPU kernel: its loops, innermost first. See `loop_nest.cuh`.
pub type Loops<const N: usize> = [Loop<N>; MAX_RANK];

// SAFETY: it is `repr(C)` and made of pointer-sized integers alone, so it has no padding.
unsafe impl<const N: usize> bytemuck::Zeroable for Loop<N> {}
// SAFETY: it has no padding, and any bits are valid for its integers.
unsafe impl<const N: usize> bytemuck::Pod for Loop<N> {}

impl<const N: usize> LoopNest<N> {
    /// A single loop.
    #[inline(always)]
    pub fn of_one(inner: Loop<N>) -> Self {
        Self { inner, outer: Vec::new() }
    }

    /// Runs the loops `along(0..rank)`, the last one innermost. `rank` is at most [`MAX_RANK`].
    #[inline(always)]
    pub fn new(rank: usize, along: impl Fn(usize) -> Loop<N>) -> Self {
        match Self::single(rank, &along) {
            Some(inner) => Self::of_one(inner),
            None => Self::deep(rank, &along, false),
        }
    }

    /// Runs the same loops in the order of the first operand's memory.
    #[inline(always)]
    pub fn in_memory_order(rank: usize, along: impl Fn(usize) -> Loop<N>) -> Self {
        match Self::single(rank, &along) {
            Some(inner) => Self::of_one(inner),
            None => Self::deep(rank, &along, true),
        }
    }

    /// The elements of layouts that have one shape, in row-major order.
    #[inline(always)]
    pub fn row_major(layouts: [&Layout; N]) -> Self {
        Self::new(layouts[0].rank(), |axis| Loop::along(axis, layouts))
    }

    /// The elements of layouts that have one shape, in the order of the first one's memory.
    #[inline(always)]
    pub fn elementwise(layouts: [&Layout; N]) -> Self {
        Self::in_memory_order(layouts[0].rank(), |axis| Loop::along(axis, layouts))
    }

    /// The one loop that all of them merge into, if any. Most calls have one, and allocate nothing.
    #[inline(always)]
    fn single(rank: usize, along: &impl Fn(usize) -> Loop<N>) -> Option<Loop<N>> {
        let mut merged = Loop::ONCE;
        for axis in (0..rank).rev() {
            merged = merged.merged_with(along(axis))?;
        }
        Some(merged)
    }

    #[cold]
    #[inline(never)]
    fn deep(rank: usize, along: &dyn Fn(usize) -> Loop<N>, sorted: bool) -> Self {
        let mut outer: Vec<Loop<N>> = Vec::with_capacity(rank);
        // An insertion sort, since the library's sort would be compiled for each `N` in each crate.
        for each in (0..rank).rev().map(along).filter(|each| each.len != 1) {
            let step = each.strides[0].unsigned_abs();
            let at =
                outer.partition_point(|kept| !sorted || kept.strides[0].unsigned_abs() <= step);
            outer.insert(at, each);
        }
        outer.dedup_by(|next, kept| kept.merged_with(*next).map(|merged| *kept = merged).is_some());
        Self { inner: outer.remove(0), outer }
    }

    /// The number of loops, which is at least 1.
    #[inline]
    pub fn depth(&self) -> usize {
        1 + self.outer.len()
    }

    /// The loops, innermost first, and then loops that change nothing.
    #[inline]
    pub fn loops(&self) -> Loops<N> {
        let mut loops = [Loop::ONCE; MAX_RANK];
        loops[0] = self.inner;
        loops[1..self.depth()].copy_from_slice(&self.outer);
        loops
    }

    /// The innermost loop.
    #[inline]
    pub fn inner(&self) -> Loop<N> {
        self.inner
    }

    /// The number of iterations.
    #[inline]
    pub fn count(&self) -> usize {
        self.outer.iter().fold(self.inner.len, |count, each| count * each.len)
    }

    /// True if `operand` is at offset `i * stride` in iteration `i`.
    #[inline]
    pub fn advances_by(&self, operand: usize, stride: usize) -> bool {
        let mut expected = stride as isize;
        [&self.inner].into_iter().chain(&self.outer).all(|each| {
            let fits = each.len == 1 || each.strides[operand] == expected;
            expected = expected.wrapping_mul(each.len as isize);
            fits
        })
    }

    /// Where each operand is in iteration `index`.
    #[inline(always)]
    pub fn offsets(&self, index: usize) -> [isize; N] {
        if self.outer.is_empty() {
            self.inner.advance([0; N], index)
        } else {
            self.nested_offsets(index)
        }
    }

    /// Its divisions take longer than a call, and a loop in every kernel would lengthen the build.
    #[inline(never)]
    fn nested_offsets(&self, mut index: usize) -> [isize; N] {
        let (mut offsets, mut current) = ([0; N], &self.inner);
        for next in &self.outer {
            (offsets, index) = (current.advance(offsets, index % current.len), index / current.len);
            current = next;
        }
        current.advance(offsets, index)
    }

    /// Where each operand is in each of a range of iterations.
    #[inline(always)]
    pub fn iterations(&self, iterations: Range<usize>) -> impl Iterator<Item = [isize; N]> {
        let (mut runs, inner) = (self.runs(iterations), self.inner());
        let (mut left, mut offsets) = (0, [0; N]);
        std::iter::from_fn(
            #[inline(always)]
            move || {
                if left == 0 {
                    Run { len: left, offsets } = runs.next()?;
                }
                left -= 1;
                let next = inner.advance(offsets, 1);
                Some(std::mem::replace(&mut offsets, next))
            },
        )
    }

    /// Cuts a range of iterations into stretches of the innermost loop.
    #[inline(always)]
    pub fn runs(&self, iterations: Range<usize>) -> impl Iterator<Item = Run<N>> {
        let (Range { mut start, end }, whole) = (iterations, self.inner().len);
        let mut skipped = if start < whole { start } else { start.checked_rem(whole).unwrap_or(0) };
        std::iter::from_fn(
            #[inline(always)]
            move || {
                if start >= end {
                    return None;
                }
                let len = (end - start).min(whole - std::mem::take(&mut skipped));
                start += len;
                Some(Run { len, offsets: self.offsets(start - len) })
            },
        )
    }
}

/// Consecutive iterations of the innermost loop of a [`LoopNest`].
#[derive(Clone, Copy, Debug)]
pub struct Run<const N: usize> {
    /// How many there are.
    pub len: usize,
    /// Where each operand is in the first.
    pub offsets: [isize; N],
}
