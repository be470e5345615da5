//! A job: the lines that one call of a transform reads and writes, and how it scales them.

use warpmath_simt::{Float, Stores};

use super::layout::lines::Lines;
use crate::plan::Direction;

/// The factors around a forward transform that give it a direction and a scale. The inverse is the
/// forward transform between two conjugations, of which the second also scales.
#[derive(Clone, Copy, PartialEq)]
pub(crate) struct Scaling<T> {
    /// Multiplies the imaginary part of each input.
    pub sign: T,
    /// Multiplies the real and the imaginary part of each output.
    pub output: [T; 2],
}

impl<T: Float> Scaling<T> {
    pub const NONE: Self = Self { sign: T::ONE, output: [T::ONE; 2] };

    #[inline(always)]
    pub fn new(direction: Direction, scale: f64) -> Self {
        let sign = if direction == Direction::Forward { T::ONE } else { -T::ONE };
        Self { sign, output: [T::nearest(scale), sign * T::nearest(scale)] }
    }

    /// Only the factor of the input, for the first part of an algorithm.
    pub fn of_input(self) -> Self {
        Self { sign: self.sign, ..Self::NONE }
    }

    /// Only the factors of the output, for the last part of an algorithm.
    pub fn of_output(self) -> Self {
        Self { output: self.output, ..Self::NONE }
    }
}

/// Hints on how to treat the cache. They change no result.
#[derive(Clone, Copy)]
pub(crate) struct CachePolicy {
    /// True if the input is too large for the cache, and so worth prefetching.
    pub exceeds_cache: bool,
    /// How to write the output. A kernel streams only where the lines are aligned for it.
    pub stores: Stores,
}

impl CachePolicy {
    /// The policy for data that is in the cache, and should stay there.
    pub const CACHED: Self = Self { exceeds_cache: false, stores: Stores::Cached };
}

/// A transform of `count` lines that exist, and whose output nothing else uses.
#[derive(Clone, Copy)]
pub(crate) struct Job<T> {
    input: Lines<T>,
    output: Lines<T>,
    count: usize,
    scaling: Scaling<T>,
    cache: CachePolicy,
}

impl<T: Float> Job<T> {
    /// An unscaled forward transform of data in the cache.
    ///
    /// # Safety
    /// For as long as the job is used, `count` lines of `input` must be valid for reading, and as
    /// many of `output` for reading and writing, with the lengths of the transform that it is made
    /// for. Nothing else may write either side or read the output while the job runs. The output
    /// lines must not overlap each other, and must be the input lines or apart from them.
    #[inline(always)]
    pub unsafe fn new(input: Lines<T>, output: Lines<T>, count: usize) -> Self {
        Self { input, output, count, scaling: Scaling::NONE, cache: CachePolicy::CACHED }
    }

    #[inline(always)]
    pub fn with_scaling(self, scaling: Scaling<T>) -> Self {
        Self { scaling, ..self }
    }

    #[inline(always)]
    pub fn with_cache(self, cache: CachePolicy) -> Self {
        Self { cache, ..self }
    }

    /// The part of this job that transforms one of its lines.
    pub fn only_line(self, line: usize) -> Self {
        assert!(line < self.count);
        Self { input: self.input.skip(line), output: self.output.skip(line), count: 1, ..self }
    }

    #[inline(always)]
    pub fn input(&self) -> Lines<T> {
        self.input
    }

    #[inline(always)]
    pub fn output(&self) -> Lines<T> {
        self.output
    }

    #[inline(always)]
    pub fn count(&self) -> usize {
        self.count
    }

    #[inline(always)]
    pub fn scaling(&self) -> &Scaling<T> {
        &self.scaling
    }

    #[inline(always)]
    pub fn cache(&self) -> CachePolicy {
        self.cache
    }

    #[inline(always)]
    pub fn is_in_place(&self) -> bool {
        self.input.line(0) == self.output.line(0)
    }
}
