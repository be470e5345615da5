//! Reads any block of a format back as plain rows.

use std::ops::Range;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use bytemuck::{Pod, Zeroable};
use warpmath_device::Result;
use warpmath_simt::{Executor, Global, Shared, ThreadPool};

use super::plan::csr_adaptive::{ROW_BLOCK_ENTRIES, ROW_BLOCK_ROWS, RowBlock};
use super::plan::dia::{BAND_ROWS, Band};
use super::plan::sell::{ColumnCoding, MAX_ROW, SEGMENT, Window};
use super::plan::{Format, WINDOW_ROWS};
use crate::csr::{Pattern, zeros};

/// The most slots of any block.
pub(crate) const MAX_BLOCK_SLOTS: usize = WINDOW_ROWS * (MAX_ROW + 1);

/// An entry of a decoded row.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(crate) struct Entry {
    pub column: u32,
    /// The slot of its value, counted from the block's first slot.
    pub slot: u32,
}

/// The rows of a band, a window or a row block, in plain CSR.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(crate) struct DecodedBlock {
    slots: [usize; 2],
    /// Nonzero if the columns come from the table of 32-bit columns, which may be renumbered.
    is_wide: u32,
    rows: u32,
    /// The number of each row, and where its entries end.
    ends: [[u32; 2]; ROW_BLOCK_ROWS],
    entries: [[Entry; MAX_BLOCK_SLOTS / WINDOW_ROWS]; WINDOW_ROWS],
}

impl DecodedBlock {
    pub(super) const BYTES: usize = size_of::<Self>();

    /// An empty block that lives at the start of `scratch`.
    pub(super) fn within(scratch: &mut [u8]) -> &mut Self {
        let decoded: &mut Self = bytemuck::from_bytes_mut(&mut scratch[..Self::BYTES]);
        decoded.rows = 0;
        decoded
    }

    #[inline(always)]
    pub fn slots(&self) -> Range<usize> {
        self.slots[0]..self.slots[1]
    }

    /// The number of the row at `index`, and its entries by ascending column of the matrix.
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
    fn restore_columns(&mut self, column_order: &[u32]) {
        if self.is_wide != 0 && !column_order.is_empty() {
            let entries = &mut self.entries.as_flattened_mut()[..self.slots[1] - self.slots[0]];
            entries.iter_mut().for_each(|entry| entry.column = column_order[entry.column as usize]);
        }
    }
}

/// Receives the rows of a block as they are decoded.
pub(crate) trait RowSink {
    /// Starts a block. `is_wide` is true if its columns come from the table of 32-bit columns.
    fn start(&mut self, slots: Range<usize>, is_wide: bool);

    fn row(&mut self, row: usize, entries: impl Iterator<Item = Entry> + Clone);
}

impl RowSink for DecodedBlock {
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

/// Takes `(row, the row's entries before the run)`, a run of entries, and the block that has them.
type Visitor<'a> = &'a (dyn Fn((usize, usize), &[Entry], &DecodedBlock) + Sync);

/// These methods need the tables to be on the host.
impl Format {
    /// The block numbers of the bands and windows, and the block numbers of the row blocks.
    pub fn blocks(&self) -> [Range<usize>; 2] {
        let first_row_block = self.layout.bands.len + self.layout.windows.len;
        [0..first_row_block, first_row_block..first_row_block + self.layout.row_blocks.len]
    }

    /// [`decode`](Self::decode), with the columns as the matrix numbers them.
    pub(super) fn decode_restored(&self, block: usize, to: &mut DecodedBlock) {
        self.decode(block, to);
        to.restore_columns(self.tables.get(self.layout.column_order));
    }

    fn decode(&self, block: usize, to: &mut DecodedBlock) {
        match self.tables.get(self.layout.bands).get(block) {
            Some(band) => self.decode_band(band, to),
            None => self.decode_indexed(block, to),
        }
    }

    /// Decodes a window or a row block. Unlike a band, they store an index for each entry.
    #[inline(always)]
    pub fn decode_indexed(&self, block: usize, to: &mut impl RowSink) {
        let Self { tables, layout } = self;
        if let Some(window) = tables.get(layout.windows).get(block - layout.bands.len) {
            self.decode_window(window, to);
        } else {
            self.decode_row_block(
                &tables.get(layout.row_blocks)[block - self.blocks()[1].start],
                to,
            );
        }
    }

    fn decode_band(&self, band: &Band, to: &mut DecodedBlock) {
        to.start(band.slots(), false);
        let diagonals = &self.tables.get(self.layout.diagonals)[band.diagonals()];
        for (lane, row) in (0..BAND_ROWS as u32).zip(band.first_row..self.layout.shape[0] as u32) {
            let entries = diagonals.iter().enumerate().filter_map(|(number, diagonal)| {
                let column = row.wrapping_add_signed(diagonal.offset);
                let slot = (number * BAND_ROWS) as u32 + lane;
                (diagonal.rows >> lane & 1 != 0).then_some(Entry { column, slot })
            });
            to.row(row as usize, entries);
        }
    }

    #[inline(always)]
    fn decode_window(&self, window: &Window, to: &mut impl RowSink) {
        let (Self { tables, layout }, first) = (self, window.first_code as usize);
        let (coding, codes, columns) =
            (window.coding(), tables.get(layout.codes), tables.get(layout.columns));
        let segments = &tables.get(layout.segments)[window.first_segment as usize..];
        let column_at = |at: usize| match coding {
            ColumnCoding::Near => window.reach + u32::from(codes[at]),
            ColumnCoding::Gathered => {
                segments[usize::from(codes[at]) / SEGMENT] + u32::from(codes[at]) % SEGMENT as u32
            }
            ColumnCoding::Wide => columns[at],
        };
        to.start(window.slots(), coding == ColumnCoding::Wide);
        window.for_each_row(
            layout.slice_rows,
            #[inline(always)]
            |row, lane, steps| {
                let entry = |slot| Entry { column: column_at(first + slot as usize), slot };
                to.row(row, steps.iter().map(|step| entry(step + lane)));
            },
        );
    }

    #[inline(always)]
    fn decode_row_block(&self, row_block: &RowBlock, to: &mut impl RowSink) {
        let (Self { tables, layout }, mut start) = (self, 0);
        let columns = &tables.get(layout.columns)[row_block.first_column as usize..];
        to.start(row_block.slots(), true);
        let ends = &tables.get(layout.row_ends)[row_block.rows()];
        for (&row, &end) in tables.get(layout.csr_rows)[row_block.rows()].iter().zip(ends) {
            let slots = std::mem::replace(&mut start, u32::from(end))..u32::from(end);
            let entry = |slot| Entry { column: columns[slot as usize], slot };
            to.row(row as usize, slots.map(entry));
        }
    }

    /// Takes the number of a row or a piece. Returns its row in the matrix, and how many of that
    /// row's entries precede it.
    pub(super) fn origin_of(&self, number: usize) -> (usize, usize) {
        let Some(piece) = number.checked_sub(self.layout.shape[0]) else { return (number, 0) };
        let long_rows = self.tables.get(self.layout.long_rows);
        let long =
            long_rows[long_rows.partition_point(|long| long.first_piece as usize <= piece) - 1];
        (long.row as usize, (piece - long.first_piece as usize) * ROW_BLOCK_ENTRIES)
    }

    /// The numbers of the bands, the windows and the row blocks that start within `rows`.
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
        let Self { tables, layout } = self;
        let csr_rows = tables.get(layout.csr_rows);
        let first_row_of =
            |row_block: &RowBlock| self.origin_of(csr_rows[row_block.rows().start] as usize).0;
        [
            find(tables.get(layout.bands), 0, rows, |band| band.first_row as usize),
            find(tables.get(layout.windows), layout.bands.len, rows, |it| it.first_row as usize),
            find(tables.get(layout.row_blocks), self.blocks()[1].start, rows, first_row_of),
        ]
    }

    /// Visits each non-empty row or piece within `rows`, in parallel. `rows` must be whole slabs of
    /// the analysis.
    pub fn for_each_run(
        &self,
        pool: &ThreadPool,
        rows: &Range<usize>,
        visit: Visitor,
    ) -> Result<()> {
        let cycles = 4 * (self.layout.slots + self.layout.shape[0]) / self.blocks()[1].end.max(1);
        for blocks in self.blocks_within(rows).into_iter().filter(|blocks| !blocks.is_empty()) {
            Executor::Parallel(pool).parallel_for(blocks.len(), cycles, &|_, numbers| {
                let mut scratch = Shared::lease(DecodedBlock::BYTES)?;
                let decoded = DecodedBlock::within(scratch.values());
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

    /// The CSR row starts of `rows`, counted from `first`. `rows` must be whole slabs of the
    /// analysis.
    pub fn starts(
        &self,
        routine: &str,
        pool: &ThreadPool,
        rows: &Range<usize>,
        first: usize,
    ) -> Result<Vec<usize>> {
        let mut starts = zeros::<usize>(routine, rows.len() + 1)?;
        // SAFETY: `AtomicUsize` has the layout of `usize`, and `starts` is not used while `lens`
        // is.
        let lens = unsafe { &*(&raw mut starts[1..] as *const [AtomicUsize]) };
        self.for_each_run(pool, rows, &|(row, _), entries, _| {
            lens[row - rows.start].fetch_add(entries.len(), Relaxed);
        })?;
        starts[0] = first;
        (0..rows.len()).for_each(|row| starts[row + 1] += starts[row]);
        Ok(starts)
    }

    /// The pattern that the format was made from, and the slot of each of its entries.
    pub fn pattern(&self, routine: &str, pool: &ThreadPool) -> Result<(Pattern, Vec<u64>)> {
        let (shape, count) = (self.layout.shape, self.layout.nnz.total());
        let starts = self.starts(routine, pool, &(0..shape[0]), 0)?;
        let (mut columns, mut slots) = (zeros(routine, count)?, zeros(routine, count)?);
        let to = (Global::new(columns.as_mut_ptr()), Global::new(slots.as_mut_ptr()));
        let column_order = self.tables.get(self.layout.column_order);
        self.for_each_run(pool, &(0..shape[0]), &|(row, before), entries, block| {
            let is_renumbered = block.is_wide != 0 && !column_order.is_empty();
            for (at, &Entry { column, slot }) in (starts[row] + before..).zip(entries) {
                // SAFETY: each entry of the pattern is visited once.
                unsafe {
                    *to.0.add(at) =
                        if is_renumbered { column_order[column as usize] } else { column };
                    *to.1.add(at) = block.slots().start as u64 + u64::from(slot);
                }
            }
        })?;
        Ok((Pattern { shape, starts, columns }, slots))
    }
}
