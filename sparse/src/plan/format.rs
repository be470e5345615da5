//! Where a matrix's entries are stored: some as diagonals, some in slices and the rest in tiles.
//!
//! Each stored value has a slot in one array, in which those of the diagonals come first.

use std::fmt;

use warpmath_device::Result;
use warpmath_simt::ThreadPool;

use super::diagonals::{BAND_ROWS, Band, Diagonal};
use super::slices::{Coding, Window};
use super::tiles::{LongRow, Tile};
use crate::csr::shrink;
use crate::tables::{Packer, Table, Tables};

pub(crate) struct Format {
    pub tables: Tables,
    pub parts: Parts,
}

#[derive(Clone, Copy)]
pub(crate) struct Parts {
    pub shape: [usize; 2],
    pub slots: usize,
    pub census: Census,
    /// True if some empty rows are in no block. A product then starts with `y = beta y`.
    pub omits_empty_rows: bool,

    pub bands: Table<Band>,
    pub diagonals: Table<Diagonal>,

    pub slice_rows: usize,
    pub windows: Table<Window>,
    pub codes: Table<u16>,
    pub lines: Table<u32>,

    pub tiles: Table<Tile>,
    pub tile_rows: Table<u32>,
    pub row_ends: Table<u16>,
    pub long_rows: Table<LongRow>,
    pub pieces: usize,

    /// Those of tiles and of wide windows. They are indices into `popular`, unless that is empty.
    pub columns: Table<u32>,
    pub popular: Table<u32>,
}

/// The entries in each part.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Census {
    pub diagonals: usize,
    /// By [`Coding`].
    pub slices: [usize; 3],
    pub tiles: usize,
}

impl Census {
    pub fn has(&self, coding: Coding) -> bool {
        self.slices[coding as usize] > 0
    }

    pub fn total(&self) -> usize {
        self.diagonals + self.slices.iter().sum::<usize>() + self.tiles
    }
}

/// The [`Parts`] of some consecutive windows. Its records count from the start of its own arrays.
#[derive(Debug, Default)]
pub(super) struct Draft {
    /// Beyond those of the diagonals.
    pub slots: usize,
    pub census: Census,
    pub bands: Vec<Band>,
    pub diagonals: Vec<Diagonal>,
    pub windows: Vec<Window>,
    pub codes: Vec<u16>,
    pub lines: Vec<u32>,
    pub tiles: Vec<Tile>,
    pub tile_rows: Vec<u32>,
    pub row_ends: Vec<u16>,
    pub long_rows: Vec<LongRow>,
    pub pieces: usize,
    pub columns: Vec<u32>,
}

impl Draft {
    /// Without the room that its long arrays have to spare.
    pub fn shrunk(mut self) -> Self {
        shrink(&mut self.diagonals);
        shrink(&mut self.codes);
        shrink(&mut self.lines);
        shrink(&mut self.tile_rows);
        shrink(&mut self.row_ends);
        shrink(&mut self.columns);
        self
    }
}

/// How much of each array the earlier drafts take.
#[derive(Default)]
struct Taken {
    slots: usize,
    diagonals: usize,
    codes: usize,
    lines: usize,
    tile_rows: usize,
    pieces: usize,
    columns: usize,
    census: Census,
}

impl Taken {
    /// Makes the records of `draft` count from the start of the whole arrays.
    fn append(&mut self, draft: &mut Draft, rows: usize) {
        for band in &mut draft.bands {
            band.first_diagonal += self.diagonals as u64;
        }
        for window in &mut draft.windows {
            let is_wide = window.coding() == Coding::Wide;
            window.first_slot += self.slots as u64;
            window.first_code += if is_wide { self.columns } else { self.codes } as u64;
            window.first_line += self.lines as u64;
        }
        for tile in &mut draft.tiles {
            tile.first_slot += self.slots as u64;
            tile.first_column += self.columns as u64;
            tile.first_row += self.tile_rows as u32;
        }
        for piece in draft.tile_rows.iter_mut().filter(|row| **row as usize >= rows) {
            *piece += self.pieces as u32;
        }
        for long in &mut draft.long_rows {
            long.first_piece += self.pieces as u32;
        }
        self.slots += draft.slots;
        self.diagonals += draft.diagonals.len();
        self.codes += draft.codes.len();
        self.lines += draft.lines.len();
        self.tile_rows += draft.tile_rows.len();
        self.pieces += draft.pieces;
        self.columns += draft.columns.len();
        self.census.diagonals += draft.census.diagonals;
        self.census.tiles += draft.census.tiles;
        for (total, own) in self.census.slices.iter_mut().zip(draft.census.slices) {
            *total += own;
        }
    }
}

impl Format {
    pub(super) fn assemble(
        routine: &str,
        pool: &ThreadPool,
        shape: [usize; 2],
        slice_rows: usize,
        omits_empty_rows: bool,
        mut drafts: Vec<Draft>,
        popular: &[u32],
    ) -> Result<Self> {
        let diagonals: usize = drafts.iter().map(|draft| draft.diagonals.len()).sum();
        let mut taken = Taken { slots: diagonals * BAND_ROWS, ..Taken::default() };
        drafts.iter_mut().for_each(|draft| taken.append(draft, shape[0]));

        let mut packer = Packer::new(routine);
        macro_rules! joined {
            ($array:ident) => {
                packer.add(drafts.iter().map(|draft| &draft.$array[..]))?
            };
        }
        let parts = Parts {
            shape,
            // The CPU reads whole registers, also at the end of the last slice.
            slots: taken.slots + slice_rows,
            census: taken.census,
            omits_empty_rows,
            bands: joined!(bands),
            diagonals: joined!(diagonals),
            slice_rows,
            windows: joined!(windows),
            codes: joined!(codes),
            lines: joined!(lines),
            tiles: joined!(tiles),
            tile_rows: joined!(tile_rows),
            row_ends: joined!(row_ends),
            long_rows: joined!(long_rows),
            pieces: taken.pieces,
            columns: joined!(columns),
            popular: packer.add([popular])?,
        };
        Ok(Self { tables: packer.finish(pool)?, parts })
    }
}

impl Parts {
    /// Windows also cover the rows that they leave to the tiles, as empty ones. So the tiles come
    /// later, and add to `y`.
    pub fn do_tiles_add(&self) -> bool {
        self.windows.len > 0 || self.omits_empty_rows
    }
}

impl fmt::Display for Parts {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let Census { diagonals, slices: [near, gathered, wide], tiles } = self.census;
        let parts = [
            ("diagonals", diagonals),
            ("slices with near columns", near),
            ("slices with gathered columns", gathered),
            ("slices with 32-bit columns", wide),
            ("balanced CSR", tiles),
        ];
        let used = parts.iter().filter(|(_, entries)| *entries > 0);
        let mut phrases = Vec::from_iter(used.map(|(name, n)| format!("{name}: {n} entries")));
        if self.popular.len > 0 {
            phrases.push("columns in order of use".into());
        }
        if phrases.is_empty() {
            f.write_str("no entries")
        } else {
            f.write_str(&phrases.join("; "))
        }
    }
}
