//! Reads any block of a format back as plain rows.

use std::ops::Range;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use bytemuck::{Pod, Zeroable};
use warpmath_device::Result;
use warpmath_simt::{Crew, Global, Processor, Shared};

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
    const BYTES: usize = size_of::<Self>();

    /// At the start of `scratch`.
    fn within(scratch: &mut [u8]) -> &mut Self {
        bytemuck::from_bytes_mut(&mut scratch[..Self::BYTES])
    }

    #[inline(always)]
    pub fn slots(&self) -> Range<usize> {
        self.slots[0]..self.slots[1]
    }

    #[inline(always)]
    pub fn is_wide(&self) -> bool {
        self.is_wide != 0
    }

    /// Each row's number and its entries, in the order of their columns in the matrix.
    #[inline(always)]
    fn rows(&self) -> impl Iterator<Item = (usize, &[Entry])> {
        let mut start = 0;
        self.ends[..self.rows as usize].iter().map(move |&[row, end]| {
            let entries = std::mem::replace(&mut start, end as usize)..end as usize;
            (row as usize, &self.entries.as_flattened()[entries])
        })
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
    fn origin_of(&self, number: usize) -> (usize, usize) {
        let Some(piece) = number.checked_sub(self.parts.shape[0]) else { return (number, 0) };
        let long_rows = self.tables.get(self.parts.long_rows);
        let long =
            long_rows[long_rows.partition_point(|long| long.first_piece as usize <= piece) - 1];
        (long.row as usize, (piece - long.first_piece as usize) * TILE_ENTRIES)
    }

    /// Visits every run of entries on some thread.
    pub fn for_each_run(&self, processor: &Processor, visit: Visitor) -> Result<()> {
        let count = self.blocks()[1].end;
        let cycles = 4 * (self.parts.slots + self.parts.shape[0]) / count.max(1);
        Ok(Crew::Team(processor).share(count, cycles, &|_, blocks| {
            let mut scratch = Shared::lease(Decoded::BYTES)?;
            let decoded = Decoded::within(scratch.values());
            for block in blocks {
                self.decode(block, decoded);
                for (number, entries) in decoded.rows().filter(|(_, entries)| !entries.is_empty()) {
                    visit(self.origin_of(number), entries, decoded);
                }
            }
            Ok(())
        })?)
    }

    /// The pattern that it was made of, and the slot of each of its entries.
    pub fn pattern(&self, routine: &str, processor: &Processor) -> Result<(Pattern, Vec<u64>)> {
        let (shape, count) = (self.parts.shape, self.parts.census.total());
        let mut starts = zeros::<usize>(routine, shape[0] + 1)?;
        // SAFETY: the types have one layout, and the vector is borrowed for as long.
        let lens = unsafe { &*(&raw mut starts[1..] as *const [AtomicUsize]) };
        self.for_each_run(processor, &|(row, _), entries, _| {
            lens[row].fetch_add(entries.len(), Relaxed);
        })?;
        (0..shape[0]).for_each(|row| starts[row + 1] += starts[row]);

        let (mut columns, mut slots) = (zeros(routine, count)?, zeros(routine, count)?);
        let to = (Global::new(columns.as_mut_ptr()), Global::new(slots.as_mut_ptr()));
        let popular = self.tables.get(self.parts.popular);
        self.for_each_run(processor, &|(row, before), entries, block| {
            let is_renumbered = block.is_wide() && !popular.is_empty();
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
