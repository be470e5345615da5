//! The index tables of a matrix whose entries are stored partly as DIA, partly as SELL-C-sigma and
//! partly as CSR-adaptive.
//!
//! The values of all three lie in one array. A position in it is a slot, and the slots of DIA come
//! first. A block is the unit of work of any format: a band, a window or a row block.

use std::fmt;

use warpmath_device::Result;
use warpmath_runtime::memory::shrink;
use warpmath_simt::ThreadPool;

use super::csr_adaptive::{LongRow, RowBlock};
use super::dia::{BAND_ROWS, Band, Diagonal};
use super::sell::{ColumnCoding, Window};
use crate::common::tables::{Packer, Table, Tables};

pub(crate) struct Format {
    pub tables: Tables,
    pub layout: FormatLayout,
}

/// The sizes of a format, and where each of its tables lies.
#[derive(Clone, Copy)]
pub(crate) struct FormatLayout {
    pub shape: [usize; 2],
    /// The length of the array of values.
    pub slots: usize,
    pub nnz: NnzByFormat,
    /// True if some empty rows are in no block. A product then starts with `y = beta y`.
    pub omits_empty_rows: bool,
    /// True for a small matrix on a GPU, which has no windows, and a thread for each row of a row block.
    pub is_small: bool,

    // DIA
    pub bands: Table<Band>,
    pub diagonals: Table<Diagonal>,

    // SELL-C-sigma
    pub slice_rows: usize,
    pub windows: Table<Window>,
    pub codes: Table<u16>,
    pub segments: Table<u32>,

    // CSR-adaptive
    pub row_blocks: Table<RowBlock>,
    /// The number of each row or piece in the row blocks.
    pub csr_rows: Table<u32>,
    /// Where each row or piece ends, counted from its row block's first entry.
    pub row_ends: Table<u16>,
    pub long_rows: Table<LongRow>,
    pub pieces: usize,

    /// The 32-bit columns of row blocks and wide windows. They index `column_order`, unless that is
    /// empty.
    pub columns: Table<u32>,
    /// The columns of the matrix in order of use, if they were renumbered.
    pub column_order: Table<u32>,
}

/// The number of entries in each format.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct NnzByFormat {
    pub dia: usize,
    /// One count for each [`ColumnCoding`].
    pub sell: [usize; 3],
    pub csr_adaptive: usize,
}

impl NnzByFormat {
    pub fn has(&self, coding: ColumnCoding) -> bool {
        self.sell[coding as usize] > 0
    }

    pub fn total(&self) -> usize {
        self.dia + self.sell.iter().sum::<usize>() + self.csr_adaptive
    }
}

/// The tables of some consecutive windows, as one thread builds them. Its records count from the
/// start of its own tables.
#[derive(Debug, Default)]
pub(super) struct FormatBuilder {
    /// The number of slots of its SELL-C-sigma and CSR-adaptive entries.
    pub slots: usize,
    pub nnz: NnzByFormat,
    pub bands: Vec<Band>,
    pub diagonals: Vec<Diagonal>,
    pub windows: Vec<Window>,
    pub codes: Vec<u16>,
    pub segments: Vec<u32>,
    pub row_blocks: Vec<RowBlock>,
    pub csr_rows: Vec<u32>,
    pub row_ends: Vec<u16>,
    pub long_rows: Vec<LongRow>,
    pub pieces: usize,
    pub columns: Vec<u32>,
}

impl FormatBuilder {
    /// Gives back the spare capacity of its long tables.
    pub fn shrunk(mut self) -> Self {
        shrink(&mut self.diagonals);
        shrink(&mut self.codes);
        shrink(&mut self.segments);
        shrink(&mut self.csr_rows);
        shrink(&mut self.row_ends);
        shrink(&mut self.columns);
        self
    }
}

/// How much of each table the earlier builders take.
#[derive(Default)]
struct Offsets {
    slots: usize,
    diagonals: usize,
    codes: usize,
    segments: usize,
    csr_rows: usize,
    pieces: usize,
    columns: usize,
    nnz: NnzByFormat,
}

impl Offsets {
    /// Makes the records of `builder` count from the start of the whole arrays.
    fn append(&mut self, builder: &mut FormatBuilder, rows: usize) {
        for band in &mut builder.bands {
            band.first_diagonal += self.diagonals as u64;
        }
        for window in &mut builder.windows {
            let is_wide = window.coding() == ColumnCoding::Wide;
            window.first_slot += self.slots as u64;
            window.first_code += if is_wide { self.columns } else { self.codes } as u64;
            window.first_segment += self.segments as u64;
        }
        for row_block in &mut builder.row_blocks {
            row_block.first_slot += self.slots as u64;
            row_block.first_column += self.columns as u64;
            row_block.first_row += self.csr_rows as u32;
        }
        for piece in builder.csr_rows.iter_mut().filter(|row| **row as usize >= rows) {
            *piece += self.pieces as u32;
        }
        for long in &mut builder.long_rows {
            long.first_piece += self.pieces as u32;
        }
        self.slots += builder.slots;
        self.diagonals += builder.diagonals.len();
        self.codes += builder.codes.len();
        self.segments += builder.segments.len();
        self.csr_rows += builder.csr_rows.len();
        self.pieces += builder.pieces;
        self.columns += builder.columns.len();
        self.nnz.dia += builder.nnz.dia;
        self.nnz.csr_adaptive += builder.nnz.csr_adaptive;
        for (total, own) in self.nnz.sell.iter_mut().zip(builder.nnz.sell) {
            *total += own;
        }
    }
}

impl Format {
    /// Concatenates the tables of `builders`.
    pub(super) fn assemble(
        routine: &str,
        pool: &ThreadPool,
        shape: [usize; 2],
        slice_rows: usize,
        omits_empty_rows: bool,
        mut builders: Vec<FormatBuilder>,
        column_order: &[u32],
    ) -> Result<Self> {
        let diagonals: usize = builders.iter().map(|builder| builder.diagonals.len()).sum();
        let mut offsets = Offsets { slots: diagonals * BAND_ROWS, ..Offsets::default() };
        builders.iter_mut().for_each(|builder| offsets.append(builder, shape[0]));

        let mut packer = Packer::new(routine);
        macro_rules! joined {
            ($array:ident) => {
                packer.add(builders.iter().map(|builder| &builder.$array[..]))?
            };
        }
        let layout = FormatLayout {
            shape,
            // The CPU reads whole registers, also at the end of the last slice.
            slots: offsets.slots + slice_rows,
            nnz: offsets.nnz,
            omits_empty_rows,
            is_small: false,
            bands: joined!(bands),
            diagonals: joined!(diagonals),
            slice_rows,
            windows: joined!(windows),
            codes: joined!(codes),
            segments: joined!(segments),
            row_blocks: joined!(row_blocks),
            csr_rows: joined!(csr_rows),
            row_ends: joined!(row_ends),
            long_rows: joined!(long_rows),
            pieces: offsets.pieces,
            columns: joined!(columns),
            column_order: packer.add([column_order])?,
        };
        Ok(Self { tables: packer.finish(pool)?, layout })
    }
}

impl fmt::Display for FormatLayout {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let NnzByFormat { dia, sell: [near, gathered, wide], csr_adaptive } = self.nnz;
        let formats = [
            ("DIA", dia),
            ("SELL-C-sigma with near columns", near),
            ("SELL-C-sigma with gathered columns", gathered),
            ("SELL-C-sigma with 32-bit columns", wide),
            ("CSR-adaptive", csr_adaptive),
        ];
        let used = formats.iter().filter(|(_, entries)| *entries > 0);
        let mut phrases = Vec::from_iter(used.map(|(name, n)| format!("{name}: {n} entries")));
        if self.column_order.len > 0 {
            phrases.push("columns in order of use".into());
        }
        if phrases.is_empty() {
            f.write_str("no entries")
        } else {
            f.write_str(&phrases.join("; "))
        }
    }
}
