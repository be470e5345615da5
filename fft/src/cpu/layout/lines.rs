//! The addresses of evenly spaced lines.

use warpmath_simt::{CACHE_LINE, Global, Shared};

use crate::cpu::tuning::MAX_LONE_REALS;

/// Room on the stack for one short line.
#[repr(align(64))]
pub(crate) struct StackLine<T>([T; MAX_LONE_REALS]);

/// Evenly spaced lines of real or complex points. This is only address arithmetic: a
/// [`Job`](crate::cpu::job::Job) is what says that the lines exist.
#[derive(Clone, Copy)]
pub(crate) struct Lines<T> {
    pub start: Global<T>,
    /// The distance from one line to the next, in reals.
    pub distance: isize,
    /// The distance from one point to the next, in reals.
    pub stride: isize,
}

impl<T: Copy> Lines<T> {
    /// Complex lines with stride 1.
    #[inline(always)]
    pub fn dense(start: *mut T, distance: usize) -> Self {
        Self { start: Global::new(start), distance: distance as isize, stride: 2 }
    }

    /// Complex lines side by side: the columns of a matrix of `width` points.
    #[inline(always)]
    pub fn columns(start: *mut T, width: usize) -> Self {
        Self { start: Global::new(start), distance: 2, stride: 2 * width as isize }
    }

    /// The least distance between lines of `reals` values that each start a cache line.
    pub fn aligned_distance(reals: usize) -> usize {
        reals.next_multiple_of(CACHE_LINE / size_of::<T>())
    }

    /// Dense lines of `reals` each, at the start of `buffer`.
    pub fn within(buffer: &Shared, reals: usize) -> Self {
        Self::dense(buffer.start().cast(), Self::aligned_distance(reals))
    }

    /// The size of a buffer for `count` lines [`within`](Self::within) it.
    pub fn bytes(count: usize, reals: usize) -> usize {
        count * Self::aligned_distance(reals) * size_of::<T>()
    }

    #[inline(always)]
    pub fn line(self, line: usize) -> *mut T {
        self.start.offset(self.distance.wrapping_mul(line as isize))
    }

    #[inline(always)]
    pub fn point(self, line: usize, point: usize) -> *mut T {
        self.line(line).wrapping_offset(self.stride.wrapping_mul(point as isize))
    }

    /// True if complex lines of `len` points follow each other without a gap.
    #[inline(always)]
    pub fn is_packed(self, len: usize) -> bool {
        self.stride == 2 && self.distance == 2 * len as isize
    }

    /// The lines from `line` on.
    #[inline(always)]
    pub fn skip(self, line: usize) -> Self {
        Self { start: Global::new(self.line(line)), ..self }
    }
}
