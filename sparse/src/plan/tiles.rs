//! Balanced CSR: the format for rows of any length.
//!
//! The rows are packed into tiles of about equal work, one for each block. A row that is longer
//! than a tile is cut into pieces, which count as extra rows beyond the matrix. Their sums are
//! added afterwards, in order.

use std::ops::Range;

use bytemuck::{Pod, Zeroable};
use warpmath_device::Result;
use warpmath_runtime::memory::reserve_exact;

use super::format::Draft;
use crate::csr::{Slab, push};

/// The most entries, and the most rows, in a tile.
pub(crate) const TILE_ENTRIES: usize = 2048;
pub(crate) const TILE_ROWS: usize = 1024;

/// `tiles.cu` has the same layout.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Pod, Zeroable)]
#[repr(C)]
pub(crate) struct Tile {
    pub first_slot: u64,
    pub first_column: u64,
    /// Among the rows of all tiles. Each has a number, and an end that counts from its tile's start.
    pub first_row: u32,
    pub rows: u16,
    pub entries: u16,
}

impl Tile {
    #[inline(always)]
    pub fn rows(&self) -> Range<usize> {
        self.first_row as usize..self.first_row as usize + usize::from(self.rows)
    }

    #[inline(always)]
    pub fn slots(&self) -> Range<usize> {
        self.first_slot as usize..self.first_slot as usize + usize::from(self.entries)
    }
}

/// A row that is cut into pieces. `long_rows.cu` has the same layout.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Pod, Zeroable)]
#[repr(C)]
pub(crate) struct LongRow {
    pub row: u32,
    pub first_piece: u32,
    pub pieces: u32,
}

impl Draft {
    pub(super) fn push_tiles(
        &mut self,
        routine: &str,
        slab: &Slab,
        rows: impl Iterator<Item = usize> + Clone,
    ) -> Result<()> {
        let entries = rows.clone().map(|row| slab.row(row).len()).sum();
        reserve_exact(routine, &mut self.columns, entries)?;
        for row in rows {
            let columns = slab.row(row);
            if columns.len() <= TILE_ENTRIES {
                self.push_tile_row(routine, row, columns)?;
                continue;
            }
            let pieces = columns.chunks(TILE_ENTRIES);
            push(
                routine,
                &mut self.long_rows,
                LongRow {
                    row: row as u32,
                    first_piece: self.pieces as u32,
                    pieces: pieces.len() as u32,
                },
            )?;
            for piece in pieces {
                self.push_tile_row(routine, slab.shape[0] + self.pieces, piece)?;
                self.pieces += 1;
            }
        }
        Ok(())
    }

    fn push_tile_row(&mut self, routine: &str, number: usize, columns: &[u32]) -> Result<()> {
        let has_room = |tile: &mut Tile| {
            usize::from(tile.rows) < TILE_ROWS
                && usize::from(tile.entries) + columns.len() <= TILE_ENTRIES
        };
        let mut tile = self.tiles.pop_if(has_room).unwrap_or(Tile {
            first_slot: self.slots as u64,
            first_column: self.columns.len() as u64,
            first_row: self.tile_rows.len() as u32,
            rows: 0,
            entries: 0,
        });
        tile.rows += 1;
        tile.entries += columns.len() as u16;
        push(routine, &mut self.tiles, tile)?;
        push(routine, &mut self.tile_rows, number as u32)?;
        push(routine, &mut self.row_ends, tile.entries)?;
        self.columns.extend(columns);
        self.slots += columns.len();
        self.census.tiles += columns.len();
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::plan::pattern;

    #[test]
    fn a_row_with_half_of_all_entries_is_shared_out() {
        let arrow = pattern([5000, 5000], (0..5000).flat_map(|i| [(i, i), (10, i)]));
        let mut draft = Draft::default();
        draft.push_tiles("test", &arrow.slab(), 0..5000).unwrap();
        assert_eq!(draft.long_rows, [LongRow { row: 10, first_piece: 0, pieces: 3 }]);
        assert_eq!(draft.tile_rows[9..14], [9, 5000, 5001, 5002, 11]);
        let entries = Vec::from_iter(draft.tiles.iter().map(|tile| tile.entries));
        assert_eq!(entries, [10, 2048, 2048, 904 + 1023, 1024, 1024, 1024, 894]);
    }
}
