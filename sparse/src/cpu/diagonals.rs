//! Sliced diagonals. A block is one slice, with one row in each lane of a few registers.
//!
//! The processor follows these few straight streams by itself; prefetching them is a tenth slower.

use std::ops::Range;

use warpmath_device::Result;
use warpmath_simt::{
    CACHE_LINE, Float, Grid, Kernel, Lanes, Processor, Shared, Stores, Warp, unroll,
};

use super::Vectors;
use crate::plan::diagonals::{Diagonal, SLICE_ROWS};
use crate::stored::StoredDiagonals;

pub(super) fn spmv<T: Float>(
    processor: &Processor,
    matrix: &StoredDiagonals,
    vectors: Vectors<T>,
) -> Result<()> {
    let (starts, values): (&[u64], &[T]) = (matrix.starts.on_cpu(), matrix.values.on_cpu());
    let far = Stores::for_traffic(size_of_val(values) + 2 * vectors.rows * size_of::<T>());
    let streams = vectors.beta == T::ZERO && vectors.y.add(0).addr().is_multiple_of(CACHE_LINE);
    let kernel = Slices {
        starts,
        diagonals: matrix.diagonals.on_cpu(),
        values,
        vectors,
        stores: if streams { far } else { Stores::Cached },
    };
    let slices = starts.len() - 1;
    Ok(processor.launch(Grid::new(slices, values.len() / slices.max(1) + SLICE_ROWS), &kernel)?)
}

struct Slices<'a, T> {
    starts: &'a [u64],
    diagonals: &'a [Diagonal],
    values: &'a [T],
    vectors: Vectors<T>,
    stores: Stores,
}

impl<T: Float> Kernel for Slices<'_, T> {
    #[inline(always)]
    fn run<W: Warp>(&self, warp: W, slices: Range<usize>, _: &mut Shared) {
        let lanes = Lanes::<T, W>::COUNT;
        let (values, _) = self.values.as_chunks::<SLICE_ROWS>();
        for slice in slices {
            let own = self.starts[slice] as usize..self.starts[slice + 1] as usize;
            let mut sums = [Lanes::zero(warp); SLICE_ROWS / 2];
            for (diagonal, values) in self.diagonals[own.clone()].iter().zip(&values[own]) {
                let x =
                    self.vectors.x.offset((slice * SLICE_ROWS) as isize + diagonal.offset as isize);
                let full = diagonal.rows == u32::MAX;
                unroll!(index in 0..SLICE_ROWS / Lanes::<T, W>::COUNT => {
                    let lane = index * lanes;
                    let (x, rows) = (x.wrapping_add(lane), diagonal.rows >> lane);
                    // SAFETY: each row in the mask has an entry here, so `x` has its column.
                    let x = unsafe {
                        if full { Lanes::load(warp, x) } else { Lanes::load_masked(warp, x, rows) }
                    };
                    sums[index] = Lanes::read(warp, &values[lane..]).mul_add(x, sums[index]);
                });
            }
            unroll!(index in 0..SLICE_ROWS / Lanes::<T, W>::COUNT => {
                self.finish(slice * SLICE_ROWS + index * lanes, sums[index]);
            });
        }
        self.stores.finish();
    }
}

impl<T: Float> Slices<'_, T> {
    /// Writes the rows from `row` on, as far as the matrix has them.
    #[inline(always)]
    fn finish<W: Warp>(&self, row: usize, sums: Lanes<T, W>) {
        let (Vectors { alpha, beta, y, rows, .. }, warp) = (self.vectors, sums.warp());
        let (y, count) = (y.add(row), rows.saturating_sub(row).min(Lanes::<T, W>::COUNT));
        let mut result = sums * Lanes::splat(warp, alpha);
        // SAFETY: these `count` rows exist and are this block's. Stores stream only if `y` is
        // aligned.
        unsafe {
            if beta != T::ZERO {
                result =
                    Lanes::load_first(warp, y, count).mul_add(Lanes::splat(warp, beta), result);
            }
            if count == Lanes::<T, W>::COUNT {
                result.store_as(y, self.stores)
            } else {
                result.store_first(y, count)
            }
        }
    }
}
