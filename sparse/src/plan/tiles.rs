//! Balanced CSR: the format for any pattern.
//!
//! The entries are cut into tiles of about equal work, one for each block. A tile is whole rows, or
//! a piece of one long row. The sums of the pieces are added afterwards, in order.

use bytemuck::{Pod, Zeroable};
use warpmath_device::Result;

use crate::csr::{Pattern, zeros};

/// The most entries, and the most rows, in a tile.
pub(crate) const TILE_ENTRIES: usize = 2048;
const TILE_ROWS: usize = 1024;

/// `tiles.cu` has the same layout.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Pod, Zeroable)]
#[repr(C)]
pub(crate) struct Tile {
    pub first_entry: u64,
    /// The first row, or for a piece, its number among all pieces.
    pub first: u32,
    /// 0 for a piece.
    pub rows: u16,
    pub entries: u16,
}

/// A row that is cut into pieces. `long_rows.cu` has the same layout.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Pod, Zeroable)]
#[repr(C)]
pub(crate) struct LongRow {
    pub row: u64,
    pub first_piece: u32,
    pub pieces: u32,
}

#[derive(Debug)]
pub(crate) struct Tiles {
    pub tiles: Vec<Tile>,
    /// Where each row ends, counted from its tile's first entry.
    pub row_ends: Vec<u16>,
    pub long_rows: Vec<LongRow>,
    pub pieces: usize,
}

impl Tiles {
    /// About how large the format is, with values of `size` bytes.
    pub fn bytes(pattern: &Pattern, size: usize) -> usize {
        pattern.columns.len() * (size + size_of::<u32>()) + pattern.shape[0] * size_of::<u16>()
    }

    pub fn analyse(pattern: &Pattern) -> Result<Self> {
        let row_ends = zeros("Matrix::new", pattern.shape[0])?;
        let mut format = Self { tiles: Vec::new(), row_ends, long_rows: Vec::new(), pieces: 0 };
        for row in 0..pattern.shape[0] {
            let entries = pattern.entries(row);
            if entries.len() > TILE_ENTRIES {
                format.push_long_row(row, entries);
                continue;
            }
            let has_room = |tile: &Tile| {
                (1..TILE_ROWS).contains(&tile.rows.into())
                    && usize::from(tile.entries) + entries.len() <= TILE_ENTRIES
            };
            if !format.tiles.last().is_some_and(has_room) {
                format.tiles.push(Tile {
                    first_entry: entries.start as u64,
                    first: row as u32,
                    rows: 0,
                    entries: 0,
                });
            }
            let tile = format.tiles.last_mut().expect("there is a tile with room");
            tile.rows += 1;
            tile.entries += entries.len() as u16;
            format.row_ends[row] = tile.entries;
        }
        Ok(format)
    }

    fn push_long_row(&mut self, row: usize, entries: std::ops::Range<usize>) {
        let pieces = entries.len().div_ceil(TILE_ENTRIES);
        self.long_rows.push(LongRow {
            row: row as u64,
            first_piece: self.pieces as u32,
            pieces: pieces as u32,
        });
        let per_piece = entries.len().div_ceil(pieces);
        for first in entries.clone().step_by(per_piece) {
            let entries = per_piece.min(entries.end - first) as u16;
            self.tiles.push(Tile {
                first_entry: first as u64,
                first: self.pieces as u32,
                rows: 0,
                entries,
            });
            self.pieces += 1;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::plan::pattern;

    #[test]
    fn a_row_with_half_of_all_entries_is_shared_out() {
        let arrow = pattern([5000, 5000], (0..5000).flat_map(|i| [(i, i), (10, i)]));
        let format = Tiles::analyse(&arrow).unwrap();
        assert_eq!(format.long_rows, [LongRow { row: 10, first_piece: 0, pieces: 3 }]);
        let entries: Vec<_> = format.tiles.iter().map(|tile| tile.entries).collect();
        assert_eq!(entries, [10, 1667, 1667, 1666, 1024, 1024, 1024, 1024, 893]);
    }

    #[test]
    fn empty_rows_get_tiles_too() {
        let format = Tiles::analyse(&pattern([1500, 3], [])).unwrap();
        assert_eq!(format.tiles.iter().map(|tile| tile.rows).collect::<Vec<_>>(), [1024, 476]);
    }
}
