//! Balanced CSR. A block is one tile, and a row runs across the lanes.

use std::ops::Range;

use warpmath_device::Result;
use warpmath_simt::{Float, Global, Grid, Kernel, Lanes, Processor, Shared, Warp};

use super::Vectors;
use crate::plan::tiles::{LongRow, TILE_ENTRIES, Tile};
use crate::stored::StoredTiles;

pub(super) fn spmv<T: Float>(
    processor: &Processor,
    matrix: &StoredTiles,
    vectors: Vectors<T>,
) -> Result<()> {
    let mut scratch = Shared::lease(matrix.pieces * size_of::<T>())?;
    let kernel = Tiles {
        tiles: matrix.tiles.memory.on_cpu(),
        row_ends: matrix.row_ends.on_cpu(),
        columns: matrix.columns.on_cpu(),
        values: matrix.values.on_cpu(),
        pieces: Global::new(scratch.start().cast()),
        vectors,
    };
    processor.launch(Grid::new(matrix.tiles.count, 2 * TILE_ENTRIES), &kernel)?;
    for long in matrix.long_rows.memory.on_cpu::<LongRow>() {
        let pieces = &scratch.values::<T>()[long.first_piece as usize..][..long.pieces as usize];
        // SAFETY: the row exists, and the launch has ended.
        unsafe {
            finish(
                vectors,
                long.row as usize,
                pieces.iter().fold(T::ZERO, |sum, &piece| sum + piece),
            )
        };
    }
    Ok(())
}

struct Tiles<'a, T> {
    tiles: &'a [Tile],
    row_ends: &'a [u16],
    columns: &'a [u32],
    values: &'a [T],
    pieces: Global<T>,
    vectors: Vectors<T>,
}

impl<T: Float> Kernel for Tiles<'_, T> {
    #[inline(always)]
    fn run<W: Warp>(&self, warp: W, tiles: Range<usize>, _: &mut Shared) {
        let vectors = self.vectors;
        for tile in &self.tiles[tiles] {
            let (first, entry) = (tile.first as usize, tile.first_entry as usize);
            let (columns, values) = (self.columns[entry..].as_ptr(), self.values[entry..].as_ptr());
            // SAFETY: the tile's entries, rows and piece exist, and its rows and piece are its own.
            unsafe {
                if tile.rows == 0 {
                    *self.pieces.add(first) =
                        dot(warp, columns, values, 0..tile.entries.into(), vectors.x);
                }
                let mut start = 0;
                for row in first..first + usize::from(tile.rows) {
                    let end = usize::from(*self.row_ends.get_unchecked(row));
                    finish(vectors, row, dot(warp, columns, values, start..end, vectors.x));
                    start = end;
                }
            }
        }
    }
}

/// # Safety
/// The `entries` must exist, and `x` must have their columns.
#[inline(always)]
unsafe fn dot<T: Float, W: Warp>(
    warp: W,
    columns: *const u32,
    values: *const T,
    mut entries: Range<usize>,
    x: Global<T>,
) -> T {
    let (lanes, mut sum) = (Lanes::<T, W>::COUNT, T::ZERO);
    // SAFETY: passed on to the caller.
    unsafe {
        if entries.len() >= lanes {
            let mut sums = Lanes::zero(warp);
            while entries.len() >= lanes {
                let gathered = Lanes::from_fn(
                    warp,
                    #[inline(always)]
                    |lane| *x.add(*columns.add(entries.start + lane) as usize),
                );
                sums = Lanes::load(warp, values.add(entries.start)).mul_add(gathered, sums);
                entries.start += lanes;
            }
            sum = sums.sum();
        }
        for entry in entries {
            sum = sum + *values.add(entry) * *x.add(*columns.add(entry) as usize);
        }
    }
    sum
}

/// # Safety
/// The row must exist, and be this thread's to write.
#[inline(always)]
unsafe fn finish<T: Float>(Vectors { alpha, beta, y, .. }: Vectors<T>, row: usize, sum: T) {
    // SAFETY: passed on to the caller.
    unsafe {
        *y.add(row) = if beta == T::ZERO { alpha * sum } else { alpha * sum + beta * *y.add(row) }
    };
}
