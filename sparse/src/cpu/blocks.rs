//! Products with several columns, which run across the lanes. Each entry then has so much work that
//! one kernel serves windows and tiles, and decodes their rows on the way. Bands need no decoding,
//! and their rows go several at a time.

use std::ops::Range;

use warpmath_device::Result;
use warpmath_simt::{
    CACHE_LINE, Global, Grid, Kernel, Shared, Stores, ThreadPool, Warp, prefetch, prefetch_far,
    unroll,
};

use super::operands::Operands;
use super::pack::{Number, Pack, Products};
use crate::plan::decoded::{Entry, Reader};
use crate::plan::diagonals::{BAND_ROWS, Band, Diagonal};
use crate::plan::slices::{Coding, LINE, Window};
use crate::plan::{Format, WINDOW_ROWS};

/// The rows of a band that go together, to hide the latency of each sum.
const TOGETHER: usize = 4;
/// The processor prefetches longer rows of `x` and `y` by itself.
const MAX_FETCHED_ROW_BYTES: usize = 4 * CACHE_LINE;

/// Calls `$rows.$method::<N>(.., column, count)` for `N` registers of `count` columns at a time,
/// until it has done all columns.
macro_rules! for_all_columns {
    ($rows:ident.$method:ident($first:expr, $second:expr), $($registers:literal),*) => {{
        let (lanes, width, mut column) = (Pack::<S, W>::COUNT, $rows.operands.width, 0);
        $(while width - column >= $registers * lanes {
            $rows.$method::<$registers>($first, $second, column, lanes);
            column += $registers * lanes;
        })*
        if column < width {
            $rows.$method::<1>($first, $second, column, width - column);
        }
    }};
}

pub(super) fn multiply<S: Number>(
    pool: &ThreadPool,
    operands: &Operands<S>,
    blocks: Range<usize>,
) -> Result<()> {
    let format = operands.format;
    let size = (format.parts.slots + operands.rows()) / format.blocks()[1].end.max(1);
    let grid = Grid::new(blocks.len(), size * (2 + operands.width / 4));
    let grid = grid.with_shared(operands.widening_bytes());
    Ok(pool.launch(grid, &Blocks { operands, first: blocks.start })?)
}

struct Blocks<'a, S> {
    operands: &'a Operands<'a, S>,
    first: usize,
}

impl<S: Number> Kernel for Blocks<'_, S> {
    #[inline(always)]
    fn run<W: Warp>(&self, warp: W, blocks: Range<usize>, shared: &mut Shared) {
        let (operands, none) = (*self.operands, std::ptr::null());
        let mut rows = Rows {
            warp,
            operands,
            widened: shared.values(),
            values: none,
            next: none,
            x: none,
            next_lines: &[],
        };
        let Format { tables, parts } = operands.format;
        for block in blocks.map(|block| self.first + block) {
            match tables.get(parts.bands).get(block) {
                Some(band) => rows.band(band, &tables.get(parts.diagonals)[band.diagonals()]),
                None => {
                    rows.foresee(tables.get(parts.windows).get(block + 1 - parts.bands.len));
                    operands.format.decode_indexed(block, &mut rows);
                }
            }
        }
    }
}

/// Takes rows and pieces that are this thread's.
struct Rows<'a, S, W> {
    warp: W,
    operands: Operands<'a, S>,
    widened: &'a mut [u8],
    /// What the entries of the current block refer to.
    values: *const S,
    x: *const S,
    /// The values of the next block. A row's lie too far apart for the processor to foresee them.
    next: *const S,
    /// The lines of `x` that the next window lists, and that are yet to be prefetched.
    next_lines: &'a [u32],
}

impl<S: Number, W: Warp> Reader for Rows<'_, S, W> {
    #[inline(always)]
    fn start(&mut self, slots: Range<usize>, is_wide: bool) {
        self.values = self.operands.values(self.warp, slots.clone(), self.widened);
        self.next = self.values.wrapping_add(slots.len());
        self.x = if is_wide { self.operands.wide_x } else { self.operands.x }.add(0);
    }

    #[inline(always)]
    fn row(&mut self, row: usize, entries: impl Iterator<Item = Entry> + Clone) {
        self.fetch_for_next_window(row);
        // SAFETY: the macro keeps to the columns that exist.
        unsafe { for_all_columns!(self.multiply_row(row, entries.clone()), 4, 2, 1) }
    }
}

/// The unsafe methods need `N` registers of `count` columns each, from `column` on.
impl<S: Number, W: Warp> Rows<'_, S, W> {
    #[inline(always)]
    fn foresee(&mut self, next: Option<&Window>) {
        let Format { tables, parts } = self.operands.format;
        let gathered = next.filter(|window| window.coding() == Coding::Gathered);
        self.next_lines = gathered.map_or(&[], |window| &tables.get(parts.lines)[window.lines()]);
    }

    /// Each row prefetches a share of what the next window will touch. That takes its rows in order
    /// of length, which the processor cannot foresee.
    #[inline(always)]
    fn fetch_for_next_window(&mut self, row: usize) {
        let Operands { x, y, width, .. } = self.operands;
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
        if let Some(&line) = self.next_lines.split_off_first() {
            fetch(x, line as usize, LINE);
        }
    }

    #[inline(always)]
    fn band(&mut self, band: &Band, diagonals: &[Diagonal]) {
        self.start(band.slots(), false);
        let rows = (band.first_row as usize..self.operands.rows()).take(BAND_ROWS);
        for first in rows.enumerate().step_by(TOGETHER) {
            // SAFETY: the macro keeps to the columns that exist.
            unsafe { for_all_columns!(self.multiply_diagonals(first, diagonals), 2, 1) }
        }
    }

    #[inline(always)]
    unsafe fn multiply_row<const N: usize>(
        &self,
        row: usize,
        entries: impl Iterator<Item = Entry>,
        column: usize,
        count: usize,
    ) {
        let mut sums = [Products::zero(self.warp); N];
        // SAFETY: passed on to the caller.
        unsafe {
            for entry in entries {
                let x = self.x.add(entry.column as usize * self.operands.width + column);
                prefetch(self.next.wrapping_add(entry.slot as usize));
                self.add(&mut sums, entry.slot as usize, x, count);
            }
            self.finish(row, sums, column, count);
        }
    }

    /// For [`TOGETHER`] rows, the first of which has this `lane` of its band.
    #[inline(always)]
    unsafe fn multiply_diagonals<const N: usize>(
        &self,
        (lane, row): (usize, usize),
        diagonals: &[Diagonal],
        column: usize,
        count: usize,
    ) {
        const ALL: u32 = (1 << TOGETHER) - 1;
        let (width, mut sums) = (self.operands.width, [[Products::zero(self.warp); N]; TOGETHER]);
        // SAFETY: passed on to the caller. Each row in a mask has an entry, so `x` has its column.
        unsafe {
            for (number, diagonal) in diagonals.iter().enumerate() {
                let (slot, present) = (number * BAND_ROWS + lane, diagonal.rows >> lane & ALL);
                let first = (row as isize + diagonal.offset as isize) * width as isize;
                let x = |i: usize| self.x.wrapping_offset(first).wrapping_add(i * width + column);
                prefetch(self.next.wrapping_add(slot));
                if present == ALL {
                    unroll!(i in 0..TOGETHER => { self.add(&mut sums[i], slot + i, x(i), count) });
                    continue;
                }
                unroll!(i in 0..TOGETHER => {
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

    #[inline(always)]
    unsafe fn add<const N: usize>(
        &self,
        sums: &mut [Products<S, W>; N],
        slot: usize,
        x: *const S,
        count: usize,
    ) {
        // SAFETY: passed on to the caller.
        unsafe {
            let value = Pack::splat(self.warp, *self.values.add(slot));
            unroll!(index in 0..N => {
                let x = Pack::load_first(self.warp, x.add(index * count), count);
                sums[index] = sums[index].plus(value, x);
            });
        }
    }

    #[inline(always)]
    unsafe fn finish<const N: usize>(
        &self,
        row: usize,
        sums: [Products<S, W>; N],
        column: usize,
        count: usize,
    ) {
        let operands @ Operands { width, conjugates, pieces, .. } = &self.operands;
        unroll!(index in 0..N => {
            let (column, sums) = (column + index * count, sums[index].total(*conjugates));
            // SAFETY: passed on to the caller.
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
