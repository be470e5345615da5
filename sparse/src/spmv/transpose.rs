//! Transposes a format by a counting sort, one slab of columns at a time.
//!
//! As CSR a pattern can take several times the memory of its format, so it never exists as a whole.

use std::ops::Range;

use warpmath_device::Result;
use warpmath_simt::Shared;

use super::decode::{DecodedBlock, Entry};
use super::plan::dia::BAND_ROWS;
use super::plan::{Analysis, Format, WINDOW_ROWS};
use crate::csr::{Slab, push, zeros};

/// Takes a row, a run of its entries, and the first slot of their block.
type Visitor<'a> = &'a mut dyn FnMut(usize, &[Entry], usize);

/// These methods need the tables to be on the host.
impl Format {
    /// Gives `analysis` the transposed pattern, in slabs of about `budget` bytes, and returns their
    /// rows. It also copies the values from their slots to the order of that pattern.
    pub fn transpose<V: Copy>(
        &self,
        routine: &str,
        budget: usize,
        analysis: &mut Analysis,
        by_slot: &[V],
        mut ordered: &mut [V],
    ) -> Result<Vec<Range<usize>>> {
        let ([rows, columns], slabs) = (self.layout.shape, self.cut_columns(routine, budget)?);
        for own in &slabs {
            // A counting sort. Placing the entries moves each column's start to its end.
            let mut starts = zeros::<usize>(routine, own.len() + 1)?;
            let next = &mut starts[1..];
            self.in_row_order(own, &mut |_, entries, _| {
                entries.iter().for_each(|entry| next[entry.column as usize - own.start] += 1);
            })?;
            let count = next.iter_mut().fold(0, |start, len| start + std::mem::replace(len, start));
            let values = ordered.split_off_mut(..count).expect("each entry has a value");
            let mut sources = zeros::<u32>(routine, count)?;
            self.in_row_order(own, &mut |row, entries, first_slot| {
                for &Entry { column, slot } in entries {
                    let at = &mut next[column as usize - own.start];
                    (sources[*at], values[*at]) = (row as u32, by_slot[first_slot + slot as usize]);
                    *at += 1;
                }
            })?;
            let shape = [columns, rows];
            analysis.push(&Slab {
                shape,
                rows: own.clone(),
                starts: &starts,
                columns: &sources,
            })?;
        }
        Ok(slabs)
    }

    /// Cuts the columns into runs of whole windows. Each takes at most `budget` bytes as CSR, or is
    /// one group of windows.
    fn cut_columns(&self, routine: &str, budget: usize) -> Result<Vec<Range<usize>>> {
        let bytes = |rows: usize, entries| rows * size_of::<usize>() + entries * size_of::<u32>();
        let (columns, mut slabs) = (self.layout.shape[1], Vec::new());
        let (mut first, mut entries) = (0, 0);
        if bytes(columns, self.layout.nnz.total()) > budget {
            // Very many windows are counted in groups, so that the counts also fit the budget.
            let group = WINDOW_ROWS * bytes(columns.div_ceil(WINDOW_ROWS), 0).div_ceil(budget);
            let shift = group.next_power_of_two().ilog2();
            let group = 1 << shift;
            let mut counts = zeros::<usize>(routine, columns.div_ceil(group))?;
            self.in_row_order(&(0..columns), &mut |_, entries, _| {
                entries.iter().for_each(|entry| counts[entry.column as usize >> shift] += 1);
            })?;
            for (start, count) in (0..columns).step_by(group).zip(counts) {
                if start > first && bytes(start + group - first, entries + count) > budget {
                    push(routine, &mut slabs, first..start)?;
                    (first, entries) = (start, 0);
                }
                entries += count;
            }
        }
        push(routine, &mut slabs, first..columns)?;
        Ok(slabs)
    }

    /// Visits the entries that lie in `columns`, by ascending row.
    fn in_row_order(&self, columns: &Range<usize>, visit: Visitor) -> Result<()> {
        let is_all = columns.len() == self.layout.shape[1];
        let visit = &mut |row: usize, entries: &[Entry], first_slot: usize| {
            let before = |end| entries.partition_point(|entry| (entry.column as usize) < end);
            let own =
                if is_all { entries } else { &entries[before(columns.start)..before(columns.end)] };
            visit(row, own, first_slot);
        };
        let mut scratch =
            [Shared::lease(DecodedBlock::BYTES)?, Shared::lease(DecodedBlock::BYTES)?];
        let [block, row_block] =
            scratch.each_mut().map(|scratch| DecodedBlock::within(scratch.values()));
        let [_, unread] = self.blocks();
        let mut row_blocks = CsrCursor { format: self, unread, row_block, next: 0 };
        for (first_row, number) in self.bands_and_windows(columns) {
            self.decode_restored(number, block);
            // A window has its rows in order of length, and lacks the long ones.
            let (mut rows, mut count) = ([&[][..]; WINDOW_ROWS], 0);
            for (row, entries) in block.rows() {
                (rows[row - first_row], count) = (entries, count.max(row - first_row + 1));
            }
            for (row, entries) in (first_row..).zip(&rows[..count]) {
                row_blocks.visit_before(row, visit);
                visit(row, entries, block.slots().start);
            }
        }
        row_blocks.visit_before(usize::MAX, visit);
        Ok(())
    }

    /// The first row and the number of each window, and of each band that reaches `columns`, by
    /// row.
    fn bands_and_windows(&self, columns: &Range<usize>) -> impl Iterator<Item = (usize, usize)> {
        let Self { tables, layout } = self;
        let bands = tables.get(layout.bands).iter().zip(0..).filter(|(band, _)| {
            let diagonals = &tables.get(layout.diagonals)[band.diagonals()];
            diagonals.first().zip(diagonals.last()).is_some_and(|(first, last)| {
                let [left, right] =
                    [first, last].map(|it| i64::from(band.first_row) + i64::from(it.offset));
                left < columns.end as i64 && right + BAND_ROWS as i64 > columns.start as i64
            })
        });
        let mut bands = bands.map(|(band, number)| (band.first_row as usize, number)).peekable();
        let windows = tables.get(layout.windows).iter().map(|window| window.first_row as usize);
        let mut windows = windows.zip(layout.bands.len..).peekable();
        std::iter::from_fn(move || {
            bands
                .next_if(|band| windows.peek().is_none_or(|it| band < it))
                .or_else(|| windows.next())
        })
    }
}

/// Reads the rows of the row blocks, which ascend.
struct CsrCursor<'a> {
    format: &'a Format,
    unread: Range<usize>,
    row_block: &'a mut DecodedBlock,
    /// The index of the next row in `row block`.
    next: usize,
}

impl CsrCursor<'_> {
    /// Visits what is left of the rows before `end`.
    #[inline]
    fn visit_before(&mut self, end: usize, visit: Visitor) {
        loop {
            let Some((number, entries)) = self.row_block.row_at(self.next) else {
                let Some(number) = self.unread.next() else { return };
                self.format.decode_restored(number, self.row_block);
                self.next = 0;
                continue;
            };
            let (row, _) = self.format.origin_of(number);
            if row >= end {
                return;
            }
            visit(row, entries, self.row_block.slots().start);
            self.next += 1;
        }
    }
}
