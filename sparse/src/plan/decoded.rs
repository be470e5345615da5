//! Reads any block of a format back as plain rows.

use std::ops::Range;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use bytemuck::{Pod, Zeroable};
use warpmath_device::Result;
use warpmath_simt::{Executor, Global, Shared, ThreadPool};

use super::diagonals::{BAND_ROWS, Band};
use super::slices::{Coding, LINE, MAX_ROW, Window};
use super::tiles::{TILE_ENTRIES, TILE_ROWS, Tile};
use super::{Format, WINDOW_ROWS};
use crate::csr::{Pattern, zeros};

/// The most slots of any block.
pub(crate) const MAX_BLOCK_SLOTS: usize = WINDOW_ROWS * (MAX_ROW + 1);

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(crate) struct Entry {
    pub column: u32,
    /// From the block's first.
    pub slot: u32,
}

/// A band, a window or a tile.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(crate) struct Decoded {
    slots: [usize; 2],
    /// Whether the columns are those of the format's own table, which may be renumbered.
    is_wide: u32,
    rows: u32,
    /// The number of each row, and where its entries end.
    ends: [[u32; 2]; TILE_ROWS],
    entries: [[Entry; MAX_BLOCK_SLOTS / WINDOW_ROWS]; WINDOW_ROWS],
}

impl Decoded {
    pub(super) const BYTES: usize = size_of::<Self>();

    /// One with no rows, at the start of `scratch`.
    pub(super) fn within(scratch: &mut [u8]) -> &mut Self {
        let decoded: &mut Self = bytemuck::from_bytes_mut(&mut scratch[..Self::BYTES]);
        decoded.rows = 0;
        decoded
    }

    #[inline(always)]
    pub fn slots(&self) -> Range<usize> {
        self.slots[0]..self.slots[1]
    }

    /// The number and the entries of the row at `index`, in the order of their columns in the matrix.
    #[inline(always)]
    pub(super) fn row_at(&self, index: usize) -> Option<(usize, &[Entry])> {
        let &[row, end] = self.ends[..self.rows as usize].get(index)?;
        let start = index.checked_sub(1).map_or(0, |before| self.ends[before][1]);
        Some((row as usize, &self.entries.as_flattened()[start as usize..end as usize]))
    }

    #[inline(always)]
    pub(super) fn rows(&self) -> impl Iterator<Item = (usize, &[Entry])> {
        (0..).map_while(|index| self.row_at(index))
    }

    /// Gives renumbered columns their numbers in the matrix again.
    fn restore_columns(&mut self, popular: &[u32]) {
        if self.is_wide != 0 && !popular.is_empty() {
            let entries = &mut self.entries.as_flattened_mut()[..self.slots[1] - self.slots[0]];
            entries.iter_mut().for_each(|entry| entry.column = popular[entry.column as usize]);
        }
    }
}

/// Takes the rows of a block.
pub(crate) trait Reader {
    /// `is_wide` is as in [`Decoded`].
    fn start(&mut self, slots: Range<usize>, is_wide: bool);

    fn row(&mut self, row: usize, entries: impl Iterator<Item = Entry> + Clone);
}

impl Reader for Decoded {
    fn start(&mut self, slots: Range<usize>, is_wide: bool) {
        (self.slots, self.is_wide, self.rows) = ([slots.start, slots.end], is_wide.into(), 0);
    }

    #[inline(always)]
    fn row(&mut self, row: usize, entries: impl Iterator<Item = Entry>) {
        let mut end = self.ends[..self.rows as usize].last().map_or(0, |&[_, end]| end as usize);
        for entry in entries {
            self.entries.as_flattened_mut()[end % MAX_BLOCK_SLOTS] = entry;
            end += 1;
        }
        self.ends[self.rows as usize] = [row as u32, end as u32];
        self.rows += 1;
    }
}

/// Takes the row of a run of entries and that row's entries before it, the run, and its block.
type Visitor<'a> = &'a (dyn Fn((usize, usize), &[Entry], &Decoded) + Sync);

/// These need the tables on the host.
impl Format {
    /// The numbers of the bands and windows, and those of the tiles.
    pub fn blocks(&self) -> [Range<usize>; 2] {
        let first_tile = self.parts.bands.len + self.parts.windows.len;
        [0..first_tile, first_tile..first_tile + self.parts.tiles.len]
    }

    /// [`decode`](Self::decode), with the columns as the matrix numbers them.
    pub(super) fn decode_restored(&self, block: usize, to: &mut Decoded) {
        self.decode(block, to);
        to.restore_columns(self.tables.get(self.parts.popular));
    }

    fn decode(&self, block: usize, to: &mut Decoded) {
        match self.tables.get(self.parts.bands).get(block) {
            Some(band) => self.decode_band(band, to),
            None => self.decode_indexed(block, to),
        }
    }

    /// A window or a tile.
    #[inline(always)]
    pub fn decode_indexed(&self, block: usize, to: &mut impl Reader) {
        let Self { tables, parts } = self;
        if let Some(window) = tables.get(parts.windows).get(block - parts.bands.len) {
            self.decode_window(window, to);
        } else {
            self.decode_tile(&tables.get(parts.tiles)[block - self.blocks()[1].start], to);
        }
    }

    fn decode_band(&self, band: &Band, to: &mut Decoded) {
        to.start(band.slots(), false);
        let diagonals = &self.tables.get(self.parts.diagonals)[band.diagonals()];
        for (lane, row) in (0..BAND_ROWS as u32).zip(band.first_row..self.parts.shape[0] as u32) {
            let entries = diagonals.iter().enumerate().filter_map(|(number, diagonal)| {
                let column = row.wrapping_add_signed(diagonal.offset);
                let slot = (number * BAND_ROWS) as u32 + lane;
                (diagonal.rows >> lane & 1 != 0).then_some(Entry { column, slot })
            });
            to.row(row as usize, entries);
        }
    }

    #[inline(always)]
    fn decode_window(&self, window: &Window, to: &mut impl Reader) {
        let (Self { tables, parts }, first) = (self, window.first_code as usize);
        let (coding, codes, columns) =
            (window.coding(), tables.get(parts.codes), tables.get(parts.columns));
        let lines = &tables.get(parts.lines)[window.first_line as usize..];
        let column_at = |at: usize| match coding {
            Coding::Near => window.reach + u32::from(codes[at]),
            Coding::Gathered => {
                lines[usize::from(codes[at]) / LINE] + u32::from(codes[at]) % LINE as u32
            }
            Coding::Wide => columns[at],
        };
        to.start(window.slots(), coding == Coding::Wide);
        window.for_each_row(
            parts.slice_rows,
            #[inline(always)]
            |row, lane, steps| {
                let entry = |slot| Entry { column: column_at(first + slot as usize), slot };
                if row < parts.shape[0] {
                    to.row(row, steps.iter().map(|step| entry(step + lane)));
                }
            },
        );
    }

    #[inline(always)]
    fn decode_tile(&self, tile: &Tile, to: &mut impl Reader) {
        let (Self { tables, parts }, mut start) = (self, 0);
        let columns = &tables.get(parts.columns)[tile.first_column as usize..];
        to.start(tile.slots(), true);
        let ends = &tables.get(parts.row_ends)[tile.rows()];
        for (&row, &end) in tables.get(parts.tile_rows)[tile.rows()].iter().zip(ends) {
            let slots = std::mem::replace(&mut start, u32::from(end))..u32::from(end);
            let entry = |slot| Entry { column: columns[slot as usize], slot };
            to.row(row as usize, slots.map(entry));
        }
    }

    /// The row of the matrix behind the number of a row or a piece, and its entries before that.
    pub(super) fn origin_of(&self, number: usize) -> (usize, usize) {
        let Some(piece) = number.checked_sub(self.parts.shape[0]) else { return (number, 0) };
        let long_rows = self.tables.get(self.parts.long_rows);
        let long =
            long_rows[long_rows.partition_point(|long| long.first_piece as usize <= piece) - 1];
        (long.row as usize, (piece - long.first_piece as usize) * TILE_ENTRIES)
    }

    /// The numbers of the bands, the windows and the tiles that start within `rows`.
    fn blocks_within(&self, rows: &Range<usize>) -> [Range<usize>; 3] {
        fn find<B>(
            blocks: &[B],
            first: usize,
            rows: &Range<usize>,
            row_of: impl Fn(&B) -> usize,
        ) -> Range<usize> {
            let before = |row| first + blocks.partition_point(|block| row_of(block) < row);
            before(rows.start)..before(rows.end)
        }
        let Self { tables, parts } = self;
        let tile_rows = tables.get(parts.tile_rows);
        let row_of_tile = |tile: &Tile| self.origin_of(tile_rows[tile.rows().start] as usize).0;
        [
            find(tables.get(parts.bands), 0, rows, |band| band.first_row as usize),
            find(tables.get(parts.windows), parts.bands.len, rows, |it| it.first_row as usize),
            find(tables.get(parts.tiles), self.blocks()[1].start, rows, row_of_tile),
        ]
    }

    /// Visits every run of entries of `rows` on some thread. They must be whole slabs of the analysis.
    pub fn for_each_run(
        &self,
        pool: &ThreadPool,
        rows: &Range<usize>,
        visit: Visitor,
    ) -> Result<()> {
        let cycles = 4 * (self.parts.slots + self.parts.shape[0]) / self.blocks()[1].end.max(1);
        for blocks in self.blocks_within(rows).into_iter().filter(|blocks| !blocks.is_empty()) {
            Executor::Parallel(pool).parallel_for(blocks.len(), cycles, &|_, numbers| {
                let mut scratch = Shared::lease(Decoded::BYTES)?;
                let decoded = Decoded::within(scratch.values());
                for number in numbers {
                    self.decode(blocks.start + number, decoded);
                    for (row, entries) in decoded.rows().filter(|(_, entries)| !entries.is_empty())
                    {
                        visit(self.origin_of(row), entries, decoded);
                    }
                }
                Ok(())
            })?;
        }
        Ok(())
    }

    /// The number of the first entry of each of `rows`, counted from `first`, and then their end.
    /// The rows must be whole slabs of the analysis.
    pub fn starts(
        &self,
        routine: &str,
        pool: &ThreadPool,
        rows: &Range<usize>,
        first: usize,
    ) -> Result<Vec<usize>> {
        let mut starts = zeros::<usize>(routine, rows.len() + 1)?;
        // SAFETY: the types have one layout, and the vector is borrowed for as long.
        let lens = unsafe { &*(&raw mut starts[1..] as *const [AtomicUsize]) };
        self.for_each_run(pool, rows, &|(row, _), entries, _| {
            lens[row - rows.start].fetch_add(entries.len(), Relaxed);
        })?;
        starts[0] = first;
        (0..rows.len()).for_each(|row| starts[row + 1] += starts[row]);
        Ok(starts)
    }

    /// The pattern that it was made of, and the slot of each of its entries.
    pub fn pattern(&self, routine: &str, pool: &ThreadPool) -> Result<(Pattern, Vec<u64>)> {
        let (shape, count) = (self.parts.shape, self.parts.census.total());
        let starts = self.starts(routine, pool, &(0..shape[0]), 0)?;
        let (mut columns, mut slots) = (zeros(routine, count)?, zeros(routine, count)?);
        let to = (Global::new(columns.as_mut_ptr()), Global::new(slots.as_mut_ptr()));
        let popular = self.tables.get(self.parts.popular);
        self.for_each_run(pool, &(0..shape[0]), &|(row, before), entries, block| {
            let is_renumbered = block.is_wide != 0 && !popular.is_empty();
            for (at, &Entry { column, slot }) in (starts[row] + before..).zip(entries) {
                // SAFETY: each entry of the pattern is visited once.
                unsafe {
                    *to.0.add(at) = if is_renumbered { popular[column as usize] } else { column };
                    *to.1.add(at) = block.slots().start as u64 + u64::from(slot);
                }
            }
        })?;
        Ok((Pattern { shape, starts, columns }, slots))
    }
}
