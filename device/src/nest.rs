//! The canonical form of a loop over several strided operands.

use std::ops::Range;

use crate::layout::{Layout, MAX_RANK};

/// One loop of a [`Nest`]. `nest.cuh` has the same layout.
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
    fn advance(&self, offsets: [isize; N], steps: usize) -> [isize; N] {
        std::array::from_fn(|i| {
            offsets[i].wrapping_add(self.strides[i].wrapping_mul(steps as isize))
        })
    }
}

/// Nested loops over `N` operands, with every pair of loops merged that can be.
///
/// Iterations are numbered from 0 in the order that the loops run. `nest.cuh` has the same layout.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct Nest<const N: usize> {
    /// Innermost first.
    loops: [Loop<N>; MAX_RANK],
    /// At least 1.
    depth: usize,
}

// SAFETY: both are `repr(C)` and made of pointer-sized integers alone, so they have no padding.
unsafe impl<const N: usize> bytemuck::Zeroable for Loop<N> {}
// SAFETY: as above.
unsafe impl<const N: usize> bytemuck::Pod for Loop<N> {}
// SAFETY: as above.
unsafe impl<const N: usize> bytemuck::Zeroable for Nest<N> {}
// SAFETY: as above.
unsafe impl<const N: usize> bytemuck::Pod for Nest<N> {}

impl<const N: usize> Nest<N> {
    /// Runs the loops `along(0..rank)`, the last one innermost. `rank` is at most [`MAX_RANK`].
    #[inline(always)]
    pub fn new(rank: usize, along: impl Fn(usize) -> Loop<N>) -> Self {
        Self::single(rank, &along).map_or_else(|| Self::deep(rank, &along, false), Self::of_one)
    }

    /// Runs the same loops in the order of the first operand's memory.
    #[inline(always)]
    pub fn in_memory_order(rank: usize, along: impl Fn(usize) -> Loop<N>) -> Self {
        Self::single(rank, &along).map_or_else(|| Self::deep(rank, &along, true), Self::of_one)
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

    /// Most calls come down to one loop, and finding that out takes no memory.
    #[inline(always)]
    fn single(rank: usize, along: &impl Fn(usize) -> Loop<N>) -> Option<Loop<N>> {
        let mut merged = Loop::ONCE;
        for axis in (0..rank).rev() {
            merged = merged.merged_with(along(axis))?;
        }
        Some(merged)
    }

    #[inline(always)]
    fn of_one(only: Loop<N>) -> Self {
        Self { loops: [only; MAX_RANK], depth: 1 }
    }

    #[inline(never)]
    fn deep(rank: usize, along: &dyn Fn(usize) -> Loop<N>, sorted: bool) -> Self {
        let mut loops: [_; MAX_RANK] =
            std::array::from_fn(|level| rank.checked_sub(level + 1).map_or(Loop::ONCE, along));
        if sorted {
            loops.sort_unstable_by_key(|each| each.strides[0].unsigned_abs());
        }
        let mut nest = Self::of_one(Loop::ONCE);
        for outer in loops {
            let merged = nest.loops[nest.depth - 1].merged_with(outer);
            nest.depth += usize::from(merged.is_none());
            nest.loops[nest.depth - 1] = merged.unwrap_or(outer);
        }
        nest
    }

    /// The loops, innermost first. There is at least one.
    #[inline]
    pub fn loops(&self) -> &[Loop<N>] {
        &self.loops[..self.depth]
    }

    /// The innermost loop.
    #[inline]
    pub fn inner(&self) -> Loop<N> {
        self.loops[0]
    }

    /// The number of iterations.
    #[inline]
    pub fn count(&self) -> usize {
        self.loops().iter().map(|each| each.len).product()
    }

    /// Whether `operand` is at offset `i * stride` in iteration `i`.
    #[inline]
    pub fn advances_by(&self, operand: usize, stride: usize) -> bool {
        let mut expected = stride as isize;
        self.loops().iter().all(|each| {
            let fits = each.len == 1 || each.strides[operand] == expected;
            expected = expected.wrapping_mul(each.len as isize);
            fits
        })
    }

    /// Where each operand is in iteration `index`.
    #[inline(always)]
    pub fn offsets(&self, mut index: usize) -> [isize; N] {
        let mut offsets = [0; N];
        for each in self.loops() {
            if index < each.len {
                return each.advance(offsets, index);
            }
            (offsets, index) = (each.advance(offsets, index % each.len), index / each.len);
        }
        unreachable!("the nest has no such iteration")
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

/// Consecutive iterations of the innermost loop of a [`Nest`].
#[derive(Clone, Copy, Debug)]
pub struct Run<const N: usize> {
    /// How many there are.
    pub len: usize,
    /// Where each operand is in the first.
    pub offsets: [isize; N],
}
