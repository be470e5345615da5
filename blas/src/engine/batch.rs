//! The leading axes of a call, and the slabs that they are cut into.

use warpmath_runtime::{ElementType, Loop, LoopNest, MAX_RANK};
use warpmath_simt::Global;

use super::{Matrices, Strides};

/// The shape of a batch. Axes beyond its rank have length 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Batch {
    rank: usize,
    lens: [usize; MAX_RANK],
}

impl Batch {
    pub fn new(shape: &[usize]) -> Self {
        shape.iter().fold(Self { rank: 0, lens: [1; MAX_RANK] }, |batch, &len| batch.times(len))
    }

    pub fn shape(&self) -> &[usize] {
        &self.lens[..self.rank]
    }

    pub fn rank(&self) -> usize {
        self.rank
    }

    pub fn count(&self) -> usize {
        self.shape().iter().product()
    }

    /// The batch with one more axis, innermost.
    pub fn times(mut self, len: usize) -> Self {
        self.lens[self.rank] = len;
        Self { rank: self.rank + 1, ..self }
    }

    /// The batch without the axes along which `matrices` are broadcast.
    pub fn distinct(mut self, matrices: &Matrices) -> Self {
        for (len, &step) in self.lens.iter_mut().zip(matrices.steps()) {
            *len = if step == 0 { (*len).min(1) } else { *len };
        }
        self
    }

    /// Row-major matrices that follow each other at `origin`. They repeat along axes of length 1.
    ///
    /// # Safety
    /// There must be room for the whole batch at `origin`, as [`Matrices::new`] demands.
    pub unsafe fn dense(
        &self,
        origin: Global<u8>,
        element: ElementType,
        shape: [usize; 2],
    ) -> Matrices {
        let (mut steps, mut step) = ([0; MAX_RANK], shape[0] * shape[1]);
        for axis in (0..self.rank).rev().filter(|&axis| self.lens[axis] > 1) {
            steps[axis] = step as isize;
            step *= self.lens[axis];
        }
        let strides = Strides::row_major(shape[1]);
        // SAFETY: these steps and strides visit each entry of that room once.
        unsafe { Matrices::new(origin, element, shape, strides, steps) }
    }

    /// The loops over the batch, and over the first `axes` of matrices of `shape`.
    #[inline(always)]
    pub(super) fn loops<const N: usize>(
        &self,
        slots: [Motion; N],
        axes: usize,
        shape: [usize; 2],
    ) -> LoopNest<N> {
        LoopNest::in_memory_order(self.rank + axes, |axis| match axis.checked_sub(self.rank) {
            None => Loop { len: self.lens[axis], strides: slots.map(|slot| slot.steps[axis]) },
            Some(0) => Loop { len: shape[0], strides: slots.map(|slot| slot.strides.row) },
            Some(_) => Loop { len: shape[1], strides: slots.map(|slot| slot.strides.column) },
        })
    }

    /// Cuts a batch that is not empty into slabs of at most `most` matrices, or of one.
    pub fn slabs(self, most: usize) -> Slabs {
        let (mut slab, mut room) = (self, most.max(1));
        for len in slab.lens.iter_mut().rev() {
            *len = len.div_ceil(len.div_ceil(room));
            room /= *len;
        }
        Slabs { whole: self, slab }
    }
}

/// How one slot of a task advances along the axes of the batch and of its matrices.
#[derive(Clone, Copy)]
pub(super) struct Motion<'a> {
    pub steps: &'a [isize; MAX_RANK],
    pub strides: Strides,
}

impl<'a> Motion<'a> {
    #[inline(always)]
    pub fn of(matrices: &'a Matrices) -> Self {
        Self { steps: matrices.steps(), strides: matrices.strides() }
    }

    /// An absent operand stands still, so it never keeps two loops from merging.
    #[inline(always)]
    pub fn of_optional(matrices: Option<&'a Matrices>) -> Self {
        let still = Self { steps: &[0; MAX_RANK], strides: Strides { row: 0, column: 0 } };
        matrices.map_or(still, Self::of)
    }
}

/// Any collection of [`Matrices`] over one batch, which can be cut into slabs together.
pub(crate) trait Batched: Copy + Sync {
    fn map_matrices(self, change: &impl Fn(Matrices) -> Matrices) -> Self;
}

impl Batched for Matrices {
    fn map_matrices(self, change: &impl Fn(Matrices) -> Matrices) -> Self {
        change(self)
    }
}

impl<T: Batched> Batched for Option<T> {
    fn map_matrices(self, change: &impl Fn(Matrices) -> Matrices) -> Self {
        self.map(|each| each.map_matrices(change))
    }
}

impl<T: Batched, const N: usize> Batched for [T; N] {
    fn map_matrices(self, change: &impl Fn(Matrices) -> Matrices) -> Self {
        self.map(|each| each.map_matrices(change))
    }
}

impl<T: Batched, U: Batched> Batched for (T, U) {
    fn map_matrices(self, change: &impl Fn(Matrices) -> Matrices) -> Self {
        (self.0.map_matrices(change), self.1.map_matrices(change))
    }
}

/// A batch that is cut into slabs: boxes of matrices that go through an algorithm together.
pub(crate) struct Slabs {
    whole: Batch,
    /// The shape of a slab. Those at the ends of the batch may be smaller.
    slab: Batch,
}

impl Slabs {
    /// The most matrices in a slab.
    pub fn matrices_each(&self) -> usize {
        self.slab.count()
    }

    fn cuts(&self, axis: usize) -> usize {
        self.whole.lens[axis].div_ceil(self.slab.lens[axis])
    }

    pub fn count(&self) -> usize {
        (0..self.whole.rank).map(|axis| self.cuts(axis)).product()
    }

    /// A slab, and its share of the whole batch's `operands`.
    pub fn get<T: Batched>(&self, mut number: usize, mut operands: T) -> (Batch, T) {
        let mut slab = self.slab;
        for axis in (0..slab.rank).rev() {
            let start = number % self.cuts(axis) * slab.lens[axis];
            number /= self.cuts(axis);
            slab.lens[axis] = slab.lens[axis].min(self.whole.lens[axis] - start);
            if start > 0 {
                // SAFETY: along this axis the slab ends where the whole batch does, or before.
                operands = operands.map_matrices(&|each| unsafe { each.starting_at(axis, start) });
            }
        }
        (slab, operands)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn slabs_cover_each_matrix_once_within_their_bound() {
        let batch = Batch::new(&[3, 7, 5]);
        let mut bytes = [0u8; 105];
        let origin = Global::new(bytes.as_mut_ptr());
        // SAFETY: there is a byte for each matrix.
        let all = unsafe { batch.dense(origin, ElementType::U8, [1, 1]) };
        for most in [0, 1, 4, 5, 11, 36, 70, usize::MAX] {
            let (slabs, mut seen) = (batch.slabs(most), Vec::new());
            for (slab, own) in (0..slabs.count()).map(|number| slabs.get(number, all)) {
                assert!(slab.count() <= most.max(1));
                let nest = slab.loops([Motion::of(&own)], 0, [1, 1]);
                let start = own.start().addr() - all.start().addr();
                seen.extend(nest.iterations(0..slab.count()).map(|[at]| start + at as usize));
            }
            seen.sort_unstable();
            assert_eq!(seen, Vec::from_iter(0..105), "{most}");
        }
    }
}
