//! The interface between the algorithms and the backends: the few kernels that every routine is
//! built on, their tasks, and the checked operands that tasks are made of.

mod batch;
mod call;
mod input;
mod lone;
mod matrices;
mod task;

use std::ops::Range;

use warpmath_device::Result;
use warpmath_simt::Global;

use crate::plan::tuning::Limits;

pub(crate) use batch::{Batch, Batched, Slabs};
pub(crate) use call::{ANY, Call, batch_of, common_batch, order};
pub(crate) use input::Input;
pub(crate) use lone::Lone;
pub(crate) use matrices::{Matrices, Matrix, StridedBatch, Strides};
pub(crate) use task::*;

/// Runs a range of independent items on an engine.
pub(crate) type Items<'a> = &'a (dyn Fn(&mut dyn Engine, Range<usize>) -> Result<()> + Sync);
/// Works with an engine and the start of a workspace.
pub(crate) type WithWorkspace<'a> = &'a mut dyn FnMut(&mut dyn Engine, Global<u8>) -> Result<()>;

/// Work that needs only a corner of a product, and so can run beside the rest of it.
#[derive(Clone, Copy)]
pub(crate) struct LookAhead<'a> {
    /// The rows and columns at the top left of `c` that it reads and writes.
    pub corner: [usize; 2],
    /// A guess at its time on one CPU thread.
    pub cycles: usize,
    pub work: &'a (dyn Fn(&mut dyn Engine) -> Result<()> + Sync),
}

/// A backend. No matrix of a task is empty, except that a sum may have no terms.
pub(crate) trait Engine {
    fn limits(&self) -> Limits;

    /// The most columns that [`factor`](Self::factor) takes in `count` matrices with these rows.
    fn panel_columns(&self, kind: Factorisation, a: &Matrix, count: usize) -> usize;

    /// The width of the panels, if the one matrix `a` should be factorised with look-ahead.
    fn look_ahead_columns(&self, _: Factorisation, _a: &Matrix) -> Option<usize> {
        None
    }

    /// The most rows of `count` matrices like `b` that [`apply`](Self::apply) takes through one step.
    fn applied_rows(&self, _: Step, _b: &Matrix, _count: usize) -> usize {
        self.limits().applied_rows
    }

    /// The steps of `k` in each partial product, if `c` alone gives too little work to share out.
    fn split_k(&self, task: &GemmTask) -> Option<usize>;

    fn gemm(&mut self, task: &GemmTask) -> Result<()>;

    /// True if [`gemm_split`](Self::gemm_split) is faster for this `f32` task than `gemm`.
    fn gains_by_splitting(&self, _: &GemmTask) -> bool {
        false
    }

    /// Runs an `f32` product on narrower parts of its factors. `zeros` is a dense workspace with a
    /// word for each matrix.
    fn gemm_split(&mut self, task: &GemmTask, _zeros: &Matrix) -> Result<()> {
        self.gemm(task)
    }

    /// Runs one product whose `k` has at most [`TRAILING_DEPTH`](crate::plan::tuning::TRAILING_DEPTH)
    /// reals, and any `look_ahead`.
    fn update_trailing(&mut self, task: &GemmTask, look_ahead: Option<LookAhead>) -> Result<()>;

    /// Runs small products of one type and of any sizes.
    fn gemm_grouped(&mut self, tasks: &[GemmTask]) -> Result<()>;

    fn update(&mut self, task: &UpdateTask) -> Result<()>;

    fn reduce(&mut self, task: &ReduceTask) -> Result<()>;

    /// Takes a panel of at most [`panel_columns`](Self::panel_columns).
    fn factor(&mut self, task: &FactorTask) -> Result<()>;

    fn complete_pivoting(&mut self, task: &CompletePivotingTask) -> Result<()>;

    /// Takes at most [`Limits::applied_rows`], or for one step [`applied_rows`](Self::applied_rows).
    fn apply(&mut self, task: &ApplyTask) -> Result<()>;

    fn swap_rows(&mut self, task: &SwapTask) -> Result<()>;

    fn equilibrate(&mut self, task: &EquilibrateTask) -> Result<()>;

    fn rescale(&mut self, task: &RescaleTask) -> Result<()>;

    fn find_singular(&mut self, task: &SingularTask) -> Result<()>;

    /// A second route, for speed, through every step of a square system. Returns false, with
    /// arbitrary outputs, for systems that it does not take.
    fn try_fused_solve(&mut self, _: &SolveTask) -> Result<bool> {
        Ok(false)
    }

    /// A second route, for speed, through the steps that follow the factorisation. Returns false,
    /// having done nothing, for systems that it does not take.
    fn try_fused_substitute(&mut self, _: &SubstituteTask) -> Result<bool> {
        Ok(false)
    }

    /// A second route, for speed, through a whole recursion. Returns false, having done nothing, for
    /// tasks that it does not take.
    fn try_triangular(&mut self, _: &dyn Fn() -> Option<TriangularTask>) -> Result<bool> {
        Ok(false)
    }

    /// Runs `count` independent items of about `cycles` each.
    fn parallel_for(&mut self, count: usize, cycles: usize, items: Items) -> Result<()>;

    /// Lends `bytes` with arbitrary contents.
    fn with_workspace(&mut self, bytes: usize, work: WithWorkspace) -> Result<()>;
}
