//! Plans the reduction of rows. The kernel is `cuda/reduce/reduce.cu`.

use warpmath_runtime::cuda::WARP;

use super::tuning::{
    BUSY_REDUCE_BLOCKS, MAX_SERIAL_ROW, MIN_ADJACENT_ROWS, MIN_BLOCK_ROW, MIN_VECTOR_ROW,
    REDUCE_BLOCKS, REDUCE_THREADS,
};
use super::{GpuSpec, batch_steps, vector_width};
use crate::engine::{ReduceTask, Reduction};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct ReducePlan {
    pub reduction: Reduction,
    /// The threads that share a segment of a row.
    pub team: usize,
    /// The entries in one access.
    pub width: usize,
    /// True if the rows lie side by side, so that neighbouring threads take neighbouring rows.
    pub across: bool,
    /// True for the launch that joins the segments.
    pub finishing: bool,
}

impl ReducePlan {
    /// The size of the largest `Partial` of `partial.cuh`.
    pub const PARTIAL_BYTES: usize = 32;

    pub fn new(task: &ReduceTask) -> Self {
        let ReduceTask { kind: reduction, ref a, ref x, ref batch, .. } = *task;
        let inner = batch.inner();
        let across = inner.len >= MIN_ADJACENT_ROWS
            && a.step(batch).unsigned_abs() < a.strides().column.unsigned_abs();
        // Pivots and partial products are read one at a time.
        let takes_vectors =
            task.pivots.is_none() && !matches!(reduction, Reduction::Sum | Reduction::HermitianSum);
        let is_dense =
            a.strides().column == 1 && x.as_ref().is_none_or(|x| x.strides().column == 1);
        let width = if takes_vectors && is_dense && !across && a.columns() >= MIN_VECTOR_ROW {
            let of_x = x.as_ref().map_or(usize::MAX, |x| vector_width(x, batch_steps(x, batch)));
            vector_width(a, batch_steps(a, batch)).min(of_x)
        } else {
            1
        };
        let team = match a.columns() {
            ..=MAX_SERIAL_ROW if across => 1,
            _ if across => REDUCE_THREADS / inner.len.next_power_of_two().min(WARP),
            len @ ..MIN_BLOCK_ROW => len.div_ceil(8).next_power_of_two().min(WARP),
            _ => REDUCE_THREADS,
        };
        Self { reduction, team, width, across, finishing: false }
    }

    /// The launch that joins so many `segments` of each row.
    pub fn finishing(self, segments: usize) -> Self {
        let team = if segments > REDUCE_THREADS { REDUCE_THREADS } else { WARP };
        Self { team, width: 1, across: false, finishing: true, ..self }
    }

    /// True if a block works on one row, whose last block can then join its segments.
    pub fn has_one_row(&self) -> bool {
        self.team == REDUCE_THREADS && !self.across
    }

    /// The blocks that take one segment of every row.
    pub fn blocks(&self, task: &ReduceTask) -> usize {
        task.batch.count().div_ceil(REDUCE_THREADS / self.team)
    }

    /// The columns of a segment, so that a few long rows still fill the GPU.
    pub fn segment(&self, gpu: GpuSpec, task: &ReduceTask) -> usize {
        let (len, round, blocks) =
            (task.a.columns(), 4 * self.team * self.width, self.blocks(task));
        let segments = |each: usize| (each * gpu.multiprocessors / blocks).max(1);
        // Without a second launch to pay for, short segments are worth their blocks.
        let least =
            if self.has_one_row() { len / segments(BUSY_REDUCE_BLOCKS) } else { usize::MAX };
        len.div_ceil(segments(REDUCE_BLOCKS)).max(least.clamp(1, 8 * round)).next_multiple_of(round)
    }
}
