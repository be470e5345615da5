//! Scales results back after an equilibration. See [`Rescaling`].

use std::marker::PhantomData;
use std::ops::Range;

use warpmath_simt::{Error, Executor, Float, Grid, Kernel, Shared, Warp};

use super::equilibrate::{are_zero, scale_entry};
use crate::plan::{Rescaling, Task};

pub(super) fn run<T: Float, const COMPLEX: bool>(
    executor: &mut Executor,
    kind: Rescaling,
    task: &Task<3>,
) -> Result<(), Error> {
    let [rows, columns] = task.operands[0].shape;
    let grid = Grid::new(task.batch.count(), 5 + (rows + columns) / 8);
    executor.launch(grid, &Launch::<T, COMPLEX> { kind, task, real: PhantomData })
}

/// A block is a matrix.
struct Launch<'a, T, const COMPLEX: bool> {
    kind: Rescaling,
    task: &'a Task<3>,
    real: PhantomData<T>,
}

impl<T: Float, const COMPLEX: bool> Kernel for Launch<'_, T, COMPLEX> {
    #[inline(always)]
    fn run<W: Warp>(&self, _: W, blocks: Range<usize>, _: &mut Shared) {
        let Self { kind, task: Task { operands, batch, .. }, .. } = *self;
        let sign = if kind == Rescaling::Inverse { -1 } else { 1 };
        for offsets in batch.iterations(blocks) {
            let exponents = |i: usize| {
                let first = operands[i].entry::<i32>(0, 0).wrapping_offset(offsets[i]);
                // SAFETY: exponents are contiguous, and nothing writes them meanwhile.
                unsafe { std::slice::from_raw_parts(first, operands[i].rows()) }
            };
            let (rows, columns) = (exponents(1), exponents(2));
            if are_zero(rows) && are_zero(columns) {
                continue;
            }
            let x = operands[0].moved(offsets[0]);
            for i in 0..x.rows() {
                let row = rows.get(i).copied().unwrap_or(0);
                let first = if kind == Rescaling::Triangle { i } else { 0 };
                for (j, column) in columns.iter().enumerate().skip(first) {
                    let entry =
                        if COMPLEX { x.entry::<[T; 2]>(i, j).cast() } else { x.entry(i, j) };
                    // SAFETY: the matrix is this block's.
                    unsafe { scale_entry::<T, COMPLEX>(entry, sign * column - row) };
                }
            }
        }
    }
}
