//! Exchanges the rows of large matrices.

use std::marker::PhantomData;
use std::ops::Range;

use warpmath_simt::{Error, Executor, Float, Grid, Kernel, Shared, Warp};

use crate::plan::{Matrix, Task};

/// The columns of a block.
const COLUMNS: usize = 256;

pub(super) fn run<T: Float, const COMPLEX: bool>(
    executor: &mut Executor,
    backwards: bool,
    offset: usize,
    task: &Task<2>,
) -> Result<(), Error> {
    let [b, pivots] = &task.operands;
    let blocks = task.batch.count() * b.columns().div_ceil(COLUMNS);
    let grid = Grid::new(blocks, pivots.rows() * (10 + b.columns().min(COLUMNS)));
    executor.launch(grid, &Launch::<T, COMPLEX> { task, backwards, offset, real: PhantomData })
}

struct Launch<'a, T, const COMPLEX: bool> {
    task: &'a Task<2>,
    backwards: bool,
    offset: usize,
    real: PhantomData<T>,
}

impl<T: Float, const COMPLEX: bool> Kernel for Launch<'_, T, COMPLEX> {
    #[inline(always)]
    fn run<W: Warp>(&self, _: W, blocks: Range<usize>, _: &mut Shared) {
        let Task { operands: [b, pivots], batch, .. } = self.task;
        let (across, nan) = (b.columns().div_ceil(COLUMNS), T::nearest(f64::NAN));
        for block in blocks {
            let (offsets, left) = (batch.offsets(block / across), block % across * COLUMNS);
            let b = b.moved(offsets[0]).with_columns(left..b.columns().min(left + COLUMNS));
            let pivots = pivots.moved(offsets[1]);
            // SAFETY: the columns are this block's, and an entry is made of so many reals.
            unsafe {
                if COMPLEX { self.swap(b, pivots, [nan; 2]) } else { self.swap(b, pivots, nan) }
            }
        }
    }
}

impl<T: Float, const COMPLEX: bool> Launch<'_, T, COMPLEX> {
    #[inline(always)]
    unsafe fn swap<Entry: Copy>(&self, b: Matrix, pivots: Matrix, nan: Entry) {
        let (count, [rows, columns]) = (pivots.rows(), b.shape);
        // SAFETY: the pivots exist, and are used only if they all name rows of `b`.
        unsafe {
            let pivot = |row| (*pivots.entry::<u32>(row, 0) as usize).wrapping_sub(self.offset);
            if (0..count).any(|row| pivot(row) >= rows) {
                return (0..rows * columns).for_each(|i| *b.entry(i / columns, i % columns) = nan);
            }
            let pairs = (0..count).map(|i| if self.backwards { count - 1 - i } else { i });
            let pairs = pairs.map(|row| [row, pivot(row)]).filter(|[row, other]| row != other);
            if b.strides.column == 1 {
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
