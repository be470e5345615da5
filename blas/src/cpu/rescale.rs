//! The kernel that scales results back after an equilibration, as a [`Rescaling`] says.

use warpmath_device::Result;
use warpmath_simt::{Error, Executor, Float, Grid};

use super::entries::{are_zero, scale_entry};
use crate::engine::{Matrix, RescaleTask};
use crate::plan::Rescaling;

pub(super) fn run<T: Float, const COMPLEX: bool>(
    executor: &mut Executor,
    task: &RescaleTask,
) -> Result<(), Error> {
    let grid = Grid::new(task.batch.count(), 5 + (task.x.rows() + task.x.columns()) / 8);
    executor.launch_scalar(grid, &|blocks, _| {
        let RescaleTask { kind, x, row_exponents, column_exponents, batch } = task;
        let exponents = |all: &Matrix, offset: isize| {
            // SAFETY: exponents are contiguous, and nothing writes them meanwhile.
            unsafe {
                std::slice::from_raw_parts(
                    all.entry::<i32>(0, 0).wrapping_offset(offset),
                    all.rows(),
                )
            }
        };
        for offsets in batch.iterations(blocks) {
            let rows =
                row_exponents.as_ref().map_or(&[][..], |all| exponents(all, *all.pick(&offsets)));
            let columns = exponents(column_exponents, *column_exponents.pick(&offsets));
            if !(are_zero(rows) && are_zero(columns)) {
                // SAFETY: the matrix is this block's, and has an exponent for each column.
                unsafe { rescale::<T, COMPLEX>(*kind, &x.at(offsets), rows, columns) };
            }
        }
    })
}

/// Scales one matrix, which is rare.
///
/// # Safety
/// `x` must be this thread's to write, and have a column for each of `columns`.
#[inline(never)]
unsafe fn rescale<T: Float, const COMPLEX: bool>(
    kind: Rescaling,
    x: &Matrix,
    rows: &[i32],
    columns: &[i32],
) {
    let sign = if kind == Rescaling::Inverse { -1 } else { 1 };
    for i in 0..x.rows() {
        let row = rows.get(i).copied().unwrap_or(0);
        let first = if kind == Rescaling::Triangle { i } else { 0 };
        for (j, column) in columns.iter().enumerate().skip(first) {
            let entry = if COMPLEX { x.entry::<[T; 2]>(i, j).cast() } else { x.entry(i, j) };
            // SAFETY: the entry is in `x`.
            unsafe { scale_entry::<T, COMPLEX>(entry, sign * column - row) };
        }
    }
}
