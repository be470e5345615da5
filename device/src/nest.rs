//! The canonical form of a loop over several strided operands.

use std::ops::Range;

use crate::layout::MAX_RANK;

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
    const ONCE: Self = Self { len: 1, strides: [1; N] };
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
    /// Runs at most [`MAX_RANK`] `loops`, given outermost first.
    #[inline]
    pub fn new(loops: impl DoubleEndedIterator<Item = Loop<N>>) -> Self {
        let mut nest = Self { loops: [Loop::ONCE; MAX_RANK], depth: 1 };
        for next in loops.rev().filter(|next| next.len != 1) {
            let last = &mut nest.loops[nest.depth - 1];
            if last.len == 1 {
                *last = next;
            } else if (0..N)
                .all(|i| last.strides[i].wrapping_mul(last.len as isize) == next.strides[i])
            {
                last.len *= next.len;
            } else {
                nest.loops[nest.depth] = next;
                nest.depth += 1;
            }
        }
        nest
    }

    /// Visits `shape` in row-major order, with the given strides for each operand.
    #[inline]
    pub fn row_major(shape: &[usize], strides: [&[isize]; N]) -> Self {
        Self::new(
            shape
                .iter()
                .enumerate()
                .map(|(axis, &len)| Loop { len, strides: strides.map(|of| of[axis]) }),
        )
    }

    /// Reorders the iterations to follow the first operand's memory.
    #[inline]
    pub fn sort_by_memory(&mut self) {
        if self.depth > 1 {
            let loops = &mut self.loops[..self.depth];
            loops.sort_unstable_by_key(|each| each.strides[0].unsigned_abs());
            *self = Self::new(loops.iter().rev().copied());
        }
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
    #[inline]
    pub fn offsets(&self, index: usize) -> [isize; N] {
        self.runs(index..index + 1).offsets
    }

    /// Where each operand is in each of a range of iterations.
    #[inline]
    pub fn iterations(&self, iterations: Range<usize>) -> impl Iterator<Item = [isize; N]> {
        let (mut runs, strides) = (self.runs(iterations), self.inner().strides);
        let mut run = Run { first: 0, len: 0, offsets: [0; N] };
        std::iter::from_fn(move || {
            if run.len == 0 {
                run = runs.next()?;
            }
            let offsets = run.offsets;
            run.offsets = std::array::from_fn(|i| offsets[i].wrapping_add(strides[i]));
            run.len -= 1;
            Some(offsets)
        })
    }

    /// Cuts a range of iterations into stretches of the innermost loop.
    #[inline]
    pub fn runs(&self, iterations: Range<usize>) -> Runs<'_, N> {
        let mut runs = Runs { nest: self, counters: [0; MAX_RANK], offsets: [0; N], iterations };
        let mut rest = runs.iterations.start;
        for (level, each) in self.loops().iter().enumerate() {
            if rest < each.len || each.len == 0 {
                runs.step(level, rest as isize);
                break;
            }
            runs.step(level, (rest % each.len) as isize);
            rest /= each.len;
        }
        runs
    }
}

/// Consecutive iterations of the innermost loop of a [`Nest`].
#[derive(Clone, Copy, Debug)]
pub struct Run<const N: usize> {
    /// The number of the first iteration.
    pub first: usize,
    /// How many there are.
    pub len: usize,
    /// Where each operand is in the first.
    pub offsets: [isize; N],
}

/// See [`Nest::runs`].
#[derive(Debug)]
pub struct Runs<'a, const N: usize> {
    nest: &'a Nest<N>,
    counters: [usize; MAX_RANK],
    offsets: [isize; N],
    iterations: Range<usize>,
}

impl<const N: usize> Runs<'_, N> {
    #[inline]
    fn step(&mut self, level: usize, steps: isize) {
        self.counters[level] = self.counters[level].wrapping_add_signed(steps);
        for (offset, stride) in self.offsets.iter_mut().zip(self.nest.loops[level].strides) {
            *offset += steps * stride;
        }
    }

    /// Rewinds each loop that has ended, and steps the first that has not.
    #[inline]
    fn carry(&mut self) {
        for (level, each) in self.nest.loops().iter().enumerate() {
            if level > 0 && self.counters[level] + 1 < each.len {
                return self.step(level, 1);
            }
            self.step(level, -(self.counters[level] as isize));
        }
    }
}

impl<const N: usize> Iterator for Runs<'_, N> {
    type Item = Run<N>;

    #[inline]
    fn next(&mut self) -> Option<Run<N>> {
        if self.iterations.is_empty() {
            return None;
        }
        let len = self.iterations.len().min(self.nest.inner().len - self.counters[0]);
        let run = Run { first: self.iterations.start, len, offsets: self.offsets };
        self.iterations.start += len;
        if !self.iterations.is_empty() {
            self.carry();
        }
        Some(run)
    }
}
