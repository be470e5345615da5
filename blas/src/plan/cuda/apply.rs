//! A small matrix's steps, with a column in each thread. See `apply.cu`.

use warpmath_runtime::cuda::WARP;

use super::{GROUP_BYTES, Part, aligned_group, group_width, staged_entries};
use crate::plan::{Step, Task};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Apply {
    pub steps: [Option<Step>; 3],
    /// Of `a`.
    pub shape: [usize; 2],
    pub part: Part,
    /// Of each matrix in a block.
    pub columns: usize,
    pub group: usize,
    pub threads: usize,
    pub widths: [usize; 4],
    pub shared_bytes: usize,
}

impl Apply {
    pub const MAX_ROWS: usize = 32;
    const MAX_COLUMNS: usize = 64;

    pub fn new(steps: &[Step], task: &Task<4>) -> Self {
        let [to, a, ..] = &task.operands;
        let (size, columns) = (a.element.size(), to.columns().min(Self::MAX_COLUMNS));
        let staged = staged_entries(a.shape, 1) + staged_entries([a.rows(), columns], 1);
        let bytes = staged * size + (a.rows() | 1) * (size + size_of::<u32>());
        let is_whole = columns == to.columns();
        let most = if is_whole { (128 / columns).min(GROUP_BYTES / bytes) } else { 1 };
        let group = aligned_group(most, size);
        let width =
            |operand| if is_whole || operand == 1 { group_width(task, operand, group) } else { 0 };
        let part = match steps {
            [Step::Solve(form) | Step::Multiply(form)] => Part::of(form.triangle),
            [Step::Swap { .. }, ..] | [.., Step::Swap { .. }] => Part::Whole,
            _ => Part::Lower,
        };
        Self {
            steps: [0, 1, 2].map(|number| steps.get(number).copied()),
            shape: a.shape,
            part,
            columns,
            group,
            // All of them help to move the matrices.
            threads: (group * columns).max(group * bytes / 512).next_multiple_of(WARP),
            widths: [width(0), width(1), 0, width(3)],
            shared_bytes: group * bytes,
        }
    }

    pub fn blocks(&self, task: &Task<4>) -> usize {
        task.batch.count().div_ceil(self.group) * task.operands[0].columns().div_ceil(self.columns)
    }
}
