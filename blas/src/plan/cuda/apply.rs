//! Plans the steps of a small matrix, with a column in each thread. The kernel is
//! `cuda/factor/apply.cu`.

use warpmath_runtime::cuda::WARP;

use super::tuning::{
    APPLY_COLUMNS, APPLY_THREADS, MAX_PADDED_COLUMNS, MAX_SHORT_COLUMN_BYTES, MIN_PADDED_ROWS,
    PADDED_APPLY_THREADS, RESIDENT_APPLY_THREADS, STAGED_BYTES, STAGED_BYTES_PER_THREAD,
};
use super::{Uplo, aligned_group, group_width, staged_entries};
use crate::engine::{ApplyTask, Step};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct ApplyPlan {
    pub steps: [Option<Step>; 3],
    /// The shape of `a`.
    pub shape: [usize; 2],
    /// True if the shape and the columns are only the most, so that one kernel serves many orders.
    pub is_padded: bool,
    /// The entries of `a` that the steps read.
    pub uplo: Uplo,
    /// The columns that a block takes of each matrix.
    pub columns: usize,
    /// The matrices in a block.
    pub group: usize,
    pub threads: usize,
    /// The blocks that must fit a multiprocessor, which limits the registers of a thread.
    pub min_blocks: usize,
    /// For each operand's slot, the entries in one access, or 0 if it is not dense.
    pub widths: [usize; 4],
    pub shared_bytes: usize,
}

impl ApplyPlan {
    pub fn new(task: &ApplyTask) -> Self {
        let ApplyTask { steps, to, a, from, batch, .. } = task;
        let is_triangular = |step: &Step| !matches!(step, Step::Symm { .. } | Step::Ormqr { .. });
        let is_padded = batch.count() == 1
            && to.columns() <= MAX_PADDED_COLUMNS
            && steps.iter().all(is_triangular);
        let (size, mut shape, mut columns) =
            (a.element().size(), a.shape(), to.columns().min(APPLY_COLUMNS));
        if is_padded {
            shape = [a.rows().next_power_of_two().max(MIN_PADDED_ROWS); 2];
            columns = if columns == 1 { 1 } else { columns.next_multiple_of(WARP) };
        }
        let staged = staged_entries(shape, 1) + staged_entries([shape[0], columns], 1);
        let bytes = staged * size + (shape[0] | 1) * (size + size_of::<u32>());
        let is_whole = columns == to.columns() && !is_padded;
        let most = if is_whole { (APPLY_THREADS / columns).min(STAGED_BYTES / bytes) } else { 1 };
        let group = aligned_group(most, size);
        let mut widths = [0; 4];
        if !is_padded {
            *a.pick_mut(&mut widths) = group_width(a, batch, group);
        }
        if is_whole {
            *to.pick_mut(&mut widths) = group_width(to, batch, group);
            *from.pick_mut(&mut widths) = group_width(from, batch, group);
        }
        let uplo = match steps {
            [Step::Trsm(form) | Step::Trmm(form)] => Uplo::of(form.triangle),
            [Step::Laswp { .. }, ..] | [.., Step::Laswp { .. }] => Uplo::Whole,
            _ => Uplo::Lower,
        };
        let helpers =
            if is_padded { PADDED_APPLY_THREADS } else { group * bytes / STAGED_BYTES_PER_THREAD };
        let threads = (group * columns).max(helpers).next_multiple_of(WARP);
        let is_short = shape[0] * size <= MAX_SHORT_COLUMN_BYTES;
        let resident = if is_short { RESIDENT_APPLY_THREADS } else { 0 };
        Self {
            steps: [0, 1, 2].map(|number| steps.get(number).copied()),
            shape,
            is_padded,
            uplo,
            columns,
            group,
            threads,
            min_blocks: (resident / threads).max(1),
            widths,
            shared_bytes: group * bytes,
        }
    }

    pub fn blocks(&self, task: &ApplyTask) -> usize {
        task.batch.count().div_ceil(self.group) * task.to.columns().div_ceil(self.columns)
    }
}
