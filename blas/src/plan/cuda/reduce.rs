//! Reductions of rows. See `reduce.cu`.

use warpmath_runtime::cuda::WARP;

use super::{Machine, batch_steps, vector_width};
use crate::plan::{Reduction, Task};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Reduce {
    pub reduction: Reduction,
    pub team: usize,
    pub width: usize,
    pub across: bool,
    pub finishing: bool,
}

impl Reduce {
    pub const THREADS: usize = 256;
    /// Of any `Partial`.
    pub const PARTIAL_BYTES: usize = 32;

    pub fn new(reduction: Reduction, task: &Task<3>) -> Self {
        let (inner, [_, a, x]) = (task.batch.inner(), &task.operands);
        let across =
            inner.len >= 8 && inner.strides[1].unsigned_abs() < a.strides.column.unsigned_abs();
        let is_dense = [a, x].iter().all(|row| row.strides.column == 1 && row.element == a.element);
        let width = |operand| vector_width(task, operand, batch_steps(task, operand));
        let width =
            if is_dense && !across && a.columns() >= 1024 { width(1).min(width(2)) } else { 1 };
        let team = match a.columns() {
            ..=64 if across => 1,
            _ if across => Self::THREADS / inner.len.next_power_of_two().min(WARP),
            len @ ..2048 => len.div_ceil(8).next_power_of_two().min(WARP),
            _ => Self::THREADS,
        };
        Self { reduction, team, width, across, finishing: false }
    }

    /// The launch that joins so many `parts` of each row.
    pub fn finishing(self, parts: usize) -> Self {
        let team = if parts > 256 { Self::THREADS } else { WARP };
        Self { team, width: 1, across: false, finishing: true, ..self }
    }

    /// For one part of every row.
    pub fn blocks(&self, task: &Task<3>) -> usize {
        task.batch.count().div_ceil(Self::THREADS / self.team)
    }

    /// The columns of a part, so that a few long rows still fill the GPU.
    pub fn part(&self, machine: Machine, task: &Task<3>) -> usize {
        let (len, round) = (task.operands[1].columns(), 8 * self.team * self.width);
        let parts = (32 * machine.multiprocessors / self.blocks(task)).max(1);
        len.div_ceil(parts).max(4 * round).next_multiple_of(round)
    }
}
