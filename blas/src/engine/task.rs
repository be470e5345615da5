//! What the kernels of either backend are asked to do: a task type for each kernel.
//!
//! A task has a named field for each operand, and an `Option` for one that may be absent. Its
//! `batch` is the loop nest over all of its matrices, and is never empty. The type of an operand,
//! [`Slot`], says which of the nest's offsets is its own, so no kernel counts positions.

mod apply;
mod factor;
mod gemm;
mod reduce;
mod scaling;
mod triangular;
mod update;

use std::ops::Deref;

use warpmath_runtime::LoopNest;

use super::batch::Motion;
use super::{Batch, Matrices, Matrix, Strides};

pub(crate) use apply::{ApplyOperands, ApplyTask, Diag, Step, SwapTask, Triangular};
pub(crate) use factor::{CompletePivotingTask, FactorTask, Factorisation, SolveTask};
pub(crate) use gemm::{Gemm, GemmTask, Symmetry};
pub(crate) use reduce::{Counter, ReduceTask, Reduction};
pub(crate) use scaling::{EquilibrateTask, RescaleTask, ScaledLu, SingularTask, SubstituteTask};
pub(crate) use triangular::TriangularTask;
pub(crate) use update::{Update, UpdateTask};

/// An operand of a task: its first matrix, which moves by offset number `I` of the task's batch.
///
/// Only a task's constructor makes one, from [`Matrices`] and together with that batch.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Slot<const I: usize>(Matrix);

impl<const I: usize> Slot<I> {
    #[inline(always)]
    fn of(matrices: &Matrices) -> Self {
        Self(matrices.first())
    }

    /// This operand's item, in an array that has one for each slot.
    #[inline(always)]
    pub fn pick<'a, T, const N: usize>(&self, all: &'a [T; N]) -> &'a T {
        const { assert!(I < N) };
        &all[I]
    }

    /// Like [`pick`](Self::pick), to change the item.
    #[inline(always)]
    pub fn pick_mut<'a, T, const N: usize>(&self, all: &'a mut [T; N]) -> &'a mut T {
        const { assert!(I < N) };
        &mut all[I]
    }

    /// The matrix of the iteration of the batch that has these `offsets`.
    #[inline(always)]
    pub fn at<const N: usize>(&self, offsets: [isize; N]) -> Matrix {
        self.0.moved(*self.pick(&offsets))
    }

    /// The distance between the matrices in the innermost loop of `batch`.
    #[inline(always)]
    pub fn step<const N: usize>(&self, batch: &LoopNest<N>) -> isize {
        *self.pick(&batch.inner().strides)
    }

    /// True if the matrices follow each other without gaps, by rows or by columns.
    #[inline]
    pub fn is_dense<const N: usize>(&self, batch: &LoopNest<N>) -> bool {
        let ([rows, columns], strides) = (self.shape(), self.strides());
        (strides == Strides::row_major(columns) || strides == Strides::row_major(rows).transposed())
            && batch.advances_by(I, rows * columns)
    }
}

impl<const I: usize> Deref for Slot<I> {
    type Target = Matrix;

    #[inline(always)]
    fn deref(&self) -> &Matrix {
        &self.0
    }
}

/// The loops over `batch` for these operands, in the order of their slots.
#[inline(always)]
fn loops_over<const N: usize>(batch: &Batch, operands: [Option<&Matrices>; N]) -> LoopNest<N> {
    batch.loops(operands.map(Motion::of_optional), 0, [1, 1])
}
