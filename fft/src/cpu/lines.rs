//! What the CPU's transforms are given to do.

use warpmath_simt::{CACHE_LINE, Float, Global, Shared, Stores};

use crate::plan::Direction;

/// Evenly spaced lines of real or complex points. Distances are counted in reals.
#[derive(Clone, Copy)]
pub(super) struct Lines<T> {
    pub start: Global<T>,
    /// From one line to the next.
    pub distance: isize,
    /// From one point to the next.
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

    /// The distance of lines of `reals` that each start a cache line.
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

    /// Whether complex lines of `len` follow each other without a gap.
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

/// The inverse transform is the forward one between two conjugations, of which the second also
/// scales.
#[derive(Clone, Copy)]
pub(super) struct Scaling<T> {
    /// Multiplies the imaginary part of each input.
    pub sign: T,
    /// Multiplies the parts of each output.
    pub output: [T; 2],
}

impl<T: Float> Scaling<T> {
    pub const NONE: Self = Self { sign: T::ONE, output: [T::ONE; 2] };

    #[inline(always)]
    pub fn new(direction: Direction, scale: f64) -> Self {
        let sign = if direction == Direction::Forward { T::ONE } else { -T::ONE };
        Self { sign, output: [T::nearest(scale), sign * T::nearest(scale)] }
    }

    pub fn of_input(self) -> Self {
        Self { sign: self.sign, ..Self::NONE }
    }

    pub fn of_output(self) -> Self {
        Self { output: self.output, ..Self::NONE }
    }
}

/// A transform of `count` lines.
///
/// Its maker vouches that the lines exist, and that nothing else uses those of `to`. They are
/// either those of `from`, or apart from them.
#[derive(Clone, Copy)]
pub(super) struct Job<T> {
    pub from: Lines<T>,
    pub to: Lines<T>,
    pub count: usize,
    pub scaling: Scaling<T>,
    /// Whether the input is beyond the cache, and worth prefetching.
    pub is_far: bool,
    pub stores: Stores,
}

impl<T: Float> Job<T> {
    /// A plain forward transform of data in the cache.
    pub fn near(from: Lines<T>, to: Lines<T>, count: usize) -> Self {
        Self { from, to, count, scaling: Scaling::NONE, is_far: false, stores: Stores::Cached }
    }

    #[inline(always)]
    pub fn is_in_place(&self) -> bool {
        self.from.line(0) == self.to.line(0)
    }
}
