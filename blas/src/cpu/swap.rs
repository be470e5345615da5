//! The kernel that exchanges the rows of large matrices, as LAPACK's `laswp` does.

use std::marker::PhantomData;
use std::ops::Range;

use warpmath_device::Result;
use warpmath_simt::{Error, Executor, Float, Grid, Kernel, Shared, Warp};

use crate::engine::{Matrix, SwapTask};
use crate::plan::cpu::tuning::SWAPPED_COLUMNS;

pub(super) fn run<T: Float, const COMPLEX: bool>(
    executor: &mut Executor,
    task: &SwapTask,
) -> Result<(), Error> {
    let SwapTask { b, pivots, .. } = task;
    let blocks = task.batch.count() * b.columns().div_ceil(SWAPPED_COLUMNS);
    let grid = Grid::new(blocks, pivots.rows() * (10 + b.columns().min(SWAPPED_COLUMNS)));
    executor.launch(grid, &SwapKernel::<T, COMPLEX> { task, real: PhantomData })
}

/// A block is some columns of one matrix.
struct SwapKernel<'a, T, const COMPLEX: bool> {
    task: &'a SwapTask,
    real: PhantomData<T>,
}

impl<T: Float, const COMPLEX: bool> Kernel for SwapKernel<'_, T, COMPLEX> {
    #[inline(always)]
    fn run<W: Warp>(&self, _: W, mut blocks: Range<usize>, _: &mut Shared) {
        let SwapTask { b, pivots, batch, .. } = self.task;
        let (across, nan) = (b.columns().div_ceil(SWAPPED_COLUMNS), T::nearest(f64::NAN));
        while !blocks.is_empty() {
            // Neighbouring blocks of one matrix go together, in longer runs of memory.
            let (offsets, first) = (batch.offsets(blocks.start / across), blocks.start % across);
            let end = across.min(first + blocks.len());
            blocks.start += end - first;
            let b = b.at(offsets);
            let b = b.with_columns(first * SWAPPED_COLUMNS..b.columns().min(end * SWAPPED_COLUMNS));
            let pivots = pivots.at(offsets);
            // SAFETY: the columns are this block's, and an entry is made of so many reals.
            unsafe {
                if COMPLEX { self.swap(b, pivots, [nan; 2]) } else { self.swap(b, pivots, nan) }
            }
        }
    }
}

impl<T: Float, const COMPLEX: bool> SwapKernel<'_, T, COMPLEX> {
    /// Exchanges the rows of `b`, or fills it with `nan` if a pivot is out of range.
    ///
    /// # Safety
    /// `b` must be this thread's to write and made of `Entry`, and `pivots` must be readable.
    #[inline(always)]
    unsafe fn swap<Entry: Copy>(&self, b: Matrix, pivots: Matrix, nan: Entry) {
        let (count, [rows, columns]) = (pivots.rows(), b.shape());
        // SAFETY: the pivots exist, and are used only if they all name rows of `b`.
        unsafe {
            let pivot =
                |row| (*pivots.entry::<u32>(row, 0) as usize).wrapping_sub(self.task.first_row);
            if (0..count).any(|row| pivot(row) >= rows) {
                return (0..rows * columns).for_each(|i| *b.entry(i / columns, i % columns) = nan);
            }
            let pairs = (0..count).map(|i| if self.task.backwards { count - 1 - i } else { i });
            let pairs = pairs.map(|row| [row, pivot(row)]).filter(|[row, other]| row != other);
            if b.strides().column == 1 {
                for [row, other] in pairs {
                    std::ptr::swap_nonoverlapping(
                        b.entry::<Entry>(row, 0),
                        b.entry(other, 0),
                        columns,
                    );
                }
            } else {
                for column in 0..columns {
                    for [row, other] in pairs.clone() {
                        b.entry::<Entry>(row, column).swap(b.entry(other, column));
                    }
                }
            }
        }
    }
}
