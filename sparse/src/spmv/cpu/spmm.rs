//! The product with a block of several columns (SpMM) on the CPU. The columns run across the lanes.
//!
//! Each entry then has so much work that one kernel serves SELL-C-sigma and CSR-adaptive, and
//! decodes their rows on the way. DIA needs no decoding, and its rows go several at a time.

use std::ops::Range;

use warpmath_device::Result;
use warpmath_simt::{
    CACHE_LINE, Global, Grid, Kernel, Shared, Stores, ThreadPool, Warp, prefetch, prefetch_far,
    unroll,
};

use super::operands::Operands;
use super::tuning::{MAX_FETCHED_ROW_BYTES, SPMM_ROWS};
use crate::common::pack::{Number, Pack, Products};
use crate::spmv::decode::{Entry, RowSink};
use crate::spmv::plan::dia::{BAND_ROWS, Band, Diagonal};
use crate::spmv::plan::sell::{ColumnCoding, SEGMENT, Window};
use crate::spmv::plan::{Format, WINDOW_ROWS};

/// Calls `$rows.$method::<N>(.., column, count)` for `N` registers of `count` columns at a time,
/// until it has done all columns.
macro_rules! for_all_columns {
    ($rows:ident.$method:ident($first:expr, $second:expr), $($registers:literal),*) => {{
        let (lanes, width, mut column) = (Pack::<S, W>::COUNT, $rows.operands.width(), 0);
        // A column's sum has the same bits with any `N`, so the portable level needs only the last.
        $(if const { W::HAS_FIXED_SIZE_KERNELS || $registers == 1 } {
            while width - column >= $registers * lanes {
                $rows.$method::<$registers>($first, $second, column, lanes);
                column += $registers * lanes;
            }
        })*
        if column < width {
            $rows.$method::<1>($first, $second, column, width - column);
        }
    }};
}

pub(super) fn multiply<S: Number>(pool: &ThreadPool, operands: &Operands<S>) -> Result<()> {
    let format = operands.format();
    let blocks = format.blocks()[1].end;
    let size = (format.layout.slots + operands.rows()) / blocks.max(1);
    let grid = Grid::new(blocks, size * (2 + operands.width() / 4));
    let grid = grid.with_shared(operands.widening_bytes());
    Ok(pool.launch(grid, &SpmmKernel { operands })?)
}

struct SpmmKernel<'a, S> {
    operands: &'a Operands<'a, S>,
}

impl<S: Number> Kernel for SpmmKernel<'_, S> {
    #[inline(always)]
    fn run<W: Warp>(&self, warp: W, blocks: Range<usize>, shared: &mut Shared) {
        let (operands, widened) = (self.operands, shared.values());
        let Format { tables, layout } = operands.format();
        for block in blocks {
            match tables.get(layout.bands).get(block) {
                Some(band) => warp.codelet(
                    #[inline(always)]
                    || {
                        let diagonals = &tables.get(layout.diagonals)[band.diagonals()];
                        RowMultiplier::new(warp, operands, widened).band(band, diagonals);
                    },
                ),
                None => warp.codelet(
                    #[inline(always)]
                    || {
                        let mut rows = RowMultiplier::new(warp, operands, widened);
                        rows.set_next_window(
                            tables.get(layout.windows).get(block + 1 - layout.bands.len),
                        );
                        operands.format().decode_indexed(block, &mut rows);
                    },
                ),
            }
        }
    }
}

/// Multiplies the rows and pieces of a block as they are decoded.
struct RowMultiplier<'a, S, W> {
    warp: W,
    operands: Operands<'a, S>,
    widened: &'a mut [u8],
    /// The values and the `x` that the entries of the current block index.
    values: *const S,
    x: *const S,
    /// The values of the next block, to prefetch. Those of one row lie too far apart for the
    /// hardware prefetcher.
    next: *const S,
    /// The segments of `x` that the next window lists, and that are yet to be prefetched.
    next_segments: &'a [u32],
}

impl<S: Number, W: Warp> RowSink for RowMultiplier<'_, S, W> {
    #[inline(always)]
    fn start(&mut self, slots: Range<usize>, is_wide: bool) {
        // SAFETY: the decoder and `band` pass the slots of a block of the format.
        self.values = unsafe { self.operands.values(self.warp, slots.clone(), self.widened) };
        self.next = self.values.wrapping_add(slots.len());
        self.x = if is_wide { self.operands.wide_x() } else { self.operands.x() }.add(0);
    }

    #[inline(always)]
    fn row(&mut self, row: usize, entries: impl Iterator<Item = Entry> + Clone) {
        self.prefetch_next_window(row);
        // SAFETY: the macro keeps to the columns that exist.
        unsafe { for_all_columns!(self.multiply_row(row, entries.clone()), 4, 2, 1) }
    }
}

impl<'a, S: Number, W: Warp> RowMultiplier<'a, S, W> {
    #[inline(always)]
    fn new(warp: W, &operands: &Operands<'a, S>, widened: &'a mut [u8]) -> Self {
        let none = std::ptr::null();
        Self { warp, operands, widened, values: none, next: none, x: none, next_segments: &[] }
    }

    #[inline(always)]
    fn set_next_window(&mut self, next: Option<&Window>) {
        let Format { tables, layout } = self.operands.format();
        let gathered = next.filter(|window| window.coding() == ColumnCoding::Gathered);
        self.next_segments =
            gathered.map_or(&[], |window| &tables.get(layout.segments)[window.segments()]);
    }

    /// Prefetches one row's share of what the next window will touch. A window takes its rows in
    /// order of length, which the hardware prefetcher cannot predict.
    #[inline(always)]
    fn prefetch_next_window(&mut self, row: usize) {
        let (x, y, width) = (self.operands.x(), self.operands.y(), self.operands.width());
        if width * size_of::<S>() > MAX_FETCHED_ROW_BYTES {
            return;
        }
        let fetch = |array: Global<S>, first: usize, rows: usize| {
            for at in (0..rows * width).step_by(CACHE_LINE / size_of::<S>()) {
                prefetch_far(array.add(first * width + at));
            }
        };
        fetch(y, row + WINDOW_ROWS, 1);
        // Near columns mostly lie about the diagonal.
        fetch(x, row + WINDOW_ROWS, 1);
        if let Some(&segment) = self.next_segments.split_off_first() {
            fetch(x, segment as usize, SEGMENT);
        }
    }

    #[inline(always)]
    fn band(&mut self, band: &Band, diagonals: &[Diagonal]) {
        self.start(band.slots(), false);
        let rows = (band.first_row as usize..self.operands.rows()).take(BAND_ROWS);
        for first in rows.enumerate().step_by(SPMM_ROWS) {
            // SAFETY: the macro keeps to the columns that exist.
            unsafe { for_all_columns!(self.multiply_diagonals(first, diagonals), 2, 1) }
        }
    }

    /// Multiplies one row or piece.
    ///
    /// # Safety
    /// The row and its `entries` must be of the current block, and `x` and `y` must have `N` runs
    /// of `count` columns from `column` on.
    #[inline(always)]
    unsafe fn multiply_row<const N: usize>(
        &self,
        row: usize,
        entries: impl Iterator<Item = Entry>,
        column: usize,
        count: usize,
    ) {
        let mut sums = [Products::zero(self.warp); N];
        // SAFETY: each entry's column is a row of `x`, and the caller vouches for the rest.
        unsafe {
            for entry in entries {
                let x = self.x.add(entry.column as usize * self.operands.width() + column);
                prefetch(self.next.wrapping_add(entry.slot as usize));
                self.add(&mut sums, entry.slot as usize, x, count);
            }
            self.finish(row, sums, column, count);
        }
    }

    /// Multiplies [`SPMM_ROWS`] rows of a band, of which the first has this `lane`.
    ///
    /// # Safety
    /// `diagonals` must be those of the current block, and `x` and `y` must have `N` runs of
    /// `count` columns from `column` on.
    #[inline(always)]
    unsafe fn multiply_diagonals<const N: usize>(
        &self,
        (lane, row): (usize, usize),
        diagonals: &[Diagonal],
        column: usize,
        count: usize,
    ) {
        const ALL: u32 = (1 << SPMM_ROWS) - 1;
        let (width, mut sums) =
            (self.operands.width(), [[Products::zero(self.warp); N]; SPMM_ROWS]);
        // SAFETY: each row in a mask has an entry, so `x` has its column.
        unsafe {
            for (number, diagonal) in diagonals.iter().enumerate() {
                let (slot, present) = (number * BAND_ROWS + lane, diagonal.rows >> lane & ALL);
                let first = (row as isize + diagonal.offset as isize) * width as isize;
                let x = |i: usize| self.x.wrapping_offset(first).wrapping_add(i * width + column);
                prefetch(self.next.wrapping_add(slot));
                if present == ALL {
                    unroll!(i in 0..SPMM_ROWS => { self.add(&mut sums[i], slot + i, x(i), count) });
                    continue;
                }
                unroll!(i in 0..SPMM_ROWS => {
                    if present >> i & 1 != 0 {
                        self.add(&mut sums[i], slot + i, x(i), count);
                    }
                });
            }
            for (row, sums) in (row..self.operands.rows()).zip(sums) {
                self.finish(row, sums, column, count);
            }
        }
    }

    /// Adds the value in `slot` times a row of `x` to `sums`.
    ///
    /// # Safety
    /// The current block must have `slot`, and `x` must be valid for reading `N * count` scalars.
    #[inline(always)]
    unsafe fn add<const N: usize>(
        &self,
        sums: &mut [Products<S, W>; N],
        slot: usize,
        x: *const S,
        count: usize,
    ) {
        // SAFETY: one value and `N` runs of `count` scalars are read.
        unsafe {
            let value = Pack::splat(self.warp, *self.values.add(slot));
            unroll!(index in 0..N => {
                let x = Pack::load_first(self.warp, x.add(index * count), count);
                sums[index] = sums[index].plus(value, x);
            });
        }
    }

    /// Writes the sums of a row to `y`, or those of a piece to the scratch.
    ///
    /// # Safety
    /// The row or piece must be this thread's, and `x` and `y` must have `N` runs of `count`
    /// columns from `column` on.
    #[inline(always)]
    unsafe fn finish<const N: usize>(
        &self,
        row: usize,
        sums: [Products<S, W>; N],
        column: usize,
        count: usize,
    ) {
        let operands = &self.operands;
        let (width, pieces) = (operands.width(), operands.pieces());
        unroll!(index in 0..N => {
            let (column, sums) = (column + index * count, sums[index].total(operands.conjugates()));
            // SAFETY: `y` and the scratch both have `width` columns, and this row is this thread's.
            unsafe {
                match row.checked_sub(operands.rows()) {
                    None => operands.finish(row * width + column, count, sums, Stores::Cached),
                    Some(piece) => {
                        sums.store_first(pieces.add(piece * width + column), count, Stores::Cached)
                    }
                }
            }
        });
    }
}
