//! The leading axes of a call, and the slabs that they are cut into.

use warpmath_runtime::{ElementType, Loop, LoopNest, MAX_RANK};
use warpmath_simt::Global;

use super::{Matrices, Strides};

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

    /// With one more axis, innermost.
    pub fn times(mut self, len: usize) -> Self {
        self.lens[self.rank] = len;
        Self { rank: self.rank + 1, ..self }
    }

    /// Without the repeats of matrices that were broadcast.
    pub fn distinct(mut self, matrices: &Matrices) -> Self {
        for (len, &step) in self.lens.iter_mut().zip(&matrices.steps) {
            *len = if step == 0 { (*len).min(1) } else { *len };
        }
        self
    }

    /// Row-major matrices that follow each other at `origin`. They repeat along axes of length 1.
    pub fn dense(&self, origin: Global<u8>, element: ElementType, shape: [usize; 2]) -> Matrices {
        let (mut steps, mut step) = ([0; MAX_RANK], shape[0] * shape[1]);
        for axis in (0..self.rank).rev().filter(|&axis| self.lens[axis] > 1) {
            steps[axis] = step as isize;
            step *= self.lens[axis];
        }
        let strides = Strides::row_major(shape[1]);
        Matrices { origin, element, shape, strides, conjugate: false, steps }
    }

    /// The loops over the batch, and over the first `axes` of the matrices themselves.
    #[inline]
    pub fn nest<const N: usize>(&self, operands: &[Matrices; N], axes: usize) -> LoopNest<N> {
        let along = |len, stride: &dyn Fn(&Matrices) -> isize| Loop {
            len,
            strides: operands.each_ref().map(stride),
        };
        LoopNest::in_memory_order(self.rank + axes, |axis| match axis.checked_sub(self.rank) {
            None => along(self.lens[axis], &|operand| operand.steps[axis]),
            Some(0) => along(operands[0].rows(), &|operand| operand.strides.row),
            Some(_) => along(operands[0].columns(), &|operand| operand.strides.column),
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

pub(crate) struct Slabs {
    whole: Batch,
    /// The largest.
    pub slab: Batch,
}

impl Slabs {
    fn cuts(&self, axis: usize) -> usize {
        self.whole.lens[axis].div_ceil(self.slab.lens[axis])
    }

    pub fn count(&self) -> usize {
        (0..self.whole.rank).map(|axis| self.cuts(axis)).product()
    }

    /// A slab, and its share of the whole batch's `operands`.
    pub fn get<const N: usize>(
        &self,
        mut number: usize,
        mut operands: [Matrices; N],
    ) -> (Batch, [Matrices; N]) {
        let mut slab = self.slab;
        for axis in (0..slab.rank).rev() {
            let start = number % self.cuts(axis) * slab.lens[axis];
            number /= self.cuts(axis);
            slab.lens[axis] = slab.lens[axis].min(self.whole.lens[axis] - start);
            operands = operands.map(|each| each.moved(each.steps[axis] * start as isize));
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
        let all = batch.dense(Global::new(std::ptr::null_mut()), ElementType::U8, [1, 1]);
        for most in [0, 1, 4, 5, 11, 36, 70, usize::MAX] {
            let (slabs, mut seen) = (batch.slabs(most), Vec::new());
            for (slab, operands) in (0..slabs.count()).map(|number| slabs.get(number, [all])) {
                assert!(slab.count() <= most.max(1));
                let (nest, start) = (slab.nest(&operands, 0), operands[0].origin.add(0).addr());
                seen.extend(nest.iterations(0..slab.count()).map(|[at]| start + at as usize));
            }
            seen.sort_unstable();
            assert_eq!(seen, Vec::from_iter(0..105), "{most}");
        }
    }
}
