//! Lays out the format of a pattern that is on a GPU, from a few numbers for each window.
//!
//! The choices are those of [`Analysis`], except that no columns are gathered or renumbered.

use bytemuck::{Pod, Zeroable};
use warpmath_device::Result;
use warpmath_runtime::Backend;
use warpmath_runtime::cuda::{cuda_enum, cuda_struct};

use super::analysis::{is_small, limits};
use super::csr_adaptive::RowBlockSize;
use super::dia::{BAND_ROWS, affordable_diagonals};
use super::format::{FormatBuilder, NnzByFormat};
use super::sell::ColumnCoding;
use super::tuning::SHORT_ROW;
use super::{Format, FormatLayout, StorageOptions, WINDOW_ROWS};
use crate::common::tables::Packer;
use crate::csr::{push, zeros};

/// What the GPU has found in a window.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(crate) struct Survey {
    entries: u64,
    /// The entries of the rows that SELL-C-sigma can take.
    short_entries: u32,
    /// The complement of the least column of those rows, and their greatest column.
    not_least: u32,
    greatest: u32,
    unused: u32,
    /// The diagonals of each band, or `u32::MAX` if they are too many.
    diagonals: [u32; WINDOW_ROWS / BAND_ROWS],
}

cuda_struct!(Survey { entries, short_entries, not_least, greatest, unused, diagonals });

/// How a window is stored.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Storage {
    /// All of its rows are CSR-adaptive.
    Listed,
    Bands,
    NearSlices,
    WideSlices,
}

cuda_enum!(Storage { Listed, Bands, NearSlices, WideSlices });

/// Where a window goes.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(crate) struct Placement {
    first_slot: u64,
    first_code: u64,
    /// The number of its first band, or its own among the windows of SELL-C-sigma.
    number: u32,
    storage: u32,
}

cuda_struct!(Placement { first_slot, first_code, number, storage });

/// A format whose tables the GPU has still to fill.
pub(crate) struct Outline {
    pub format: Format,
    pub placements: Vec<Placement>,
    /// The entries of CSR-adaptive are runs of the matrix's. These are where each run ends, in the
    /// format's own count and in the matrix's.
    pub run_ends: [Vec<u64>; 2],
    pub first_listed_slot: usize,
}

/// The longest row that SELL-C-sigma takes on a GPU.
pub(crate) fn longest_short_row(rows: usize, entries: usize, options: StorageOptions) -> usize {
    limits(true, rows, entries, options.scalar.size()).longest_row
}

impl Survey {
    fn diagonals(&self) -> usize {
        self.diagonals.iter().map(|&count| count as usize).sum()
    }

    fn storage(&self, rows: usize, size: usize, is_small: bool) -> Storage {
        let entries = self.entries as usize;
        let is_banded = !self.diagonals.contains(&u32::MAX)
            && self.diagonals() <= affordable_diagonals(rows, entries, size);
        match self.greatest.saturating_sub(!self.not_least) {
            _ if is_banded && (!is_small || entries <= SHORT_ROW * rows) => Storage::Bands,
            _ if is_small => Storage::Listed,
            ..0x1_0000 => Storage::NearSlices,
            _ => Storage::WideSlices,
        }
    }
}

impl Outline {
    /// `fetch_starts` is called only if some rows are CSR-adaptive.
    pub fn new(
        routine: &str,
        backend: Backend,
        (shape @ [rows, _], entries): ([usize; 2], usize),
        options: StorageOptions,
        surveys: &[Survey],
        fetch_starts: impl FnOnce() -> Result<Vec<u64>>,
    ) -> Result<Self> {
        let is_small = !options.is_large && is_small(backend, rows, entries);
        let rows_of = |window: usize| window * WINDOW_ROWS..rows.min((window + 1) * WINDOW_ROWS);
        let windows = surveys.iter().enumerate().map(|(window, survey)| {
            (window, survey, survey.storage(rows_of(window).len(), options.stored.size(), is_small))
        });
        let banded = windows.clone().filter(|&(_, _, storage)| storage == Storage::Bands);
        let diagonals: usize = banded.map(|(_, survey, _)| survey.diagonals()).sum();

        let (first_listed_slot, mut run_ends) = (diagonals * BAND_ROWS, [Vec::new(), Vec::new()]);
        let mut builder = FormatBuilder { slots: first_listed_slot, ..FormatBuilder::default() };
        let with_listed = windows.clone().filter(|&(_, survey, storage)| {
            storage == Storage::Listed
                || storage != Storage::Bands && survey.entries > survey.short_entries.into()
        });
        if with_listed.clone().next().is_some() {
            let (starts, longest) = (fetch_starts()?, longest_short_row(rows, entries, options));
            let listed = with_listed
                .flat_map(|(window, ..)| rows_of(window))
                .map(|row| (row, (starts[row + 1] - starts[row]) as usize))
                .filter(|&(_, len)| is_small || len > longest);
            let size = if is_small { RowBlockSize::SMALL } else { RowBlockSize::FULL };
            builder.push_row_blocks(routine, rows, size, listed.clone())?;
            let ([own, of_matrix], mut count) = (&mut run_ends, 0);
            for (row, len) in listed {
                if of_matrix.pop_if(|end| *end == starts[row]).is_some() {
                    own.pop();
                }
                count += len as u64;
                push(routine, own, count)?;
                push(routine, of_matrix, starts[row + 1])?;
            }
        }

        let (mut nnz, mut slots): (NnzByFormat, _) = (builder.nnz, builder.slots);
        let (mut bands, mut sorted, mut codes, mut columns) = (0, 0, 0, nnz.csr_adaptive);
        let (mut placements, mut banded_slots) = (zeros(routine, surveys.len())?, 0);
        let take = |next: &mut usize, count: usize| std::mem::replace(next, *next + count) as u64;
        for (window, survey, storage) in windows {
            let short = survey.short_entries as usize;
            let mut slices = |coding: ColumnCoding, next_code: &mut usize| {
                nnz.sell[coding as usize] += short;
                [take(&mut slots, short), take(next_code, short), take(&mut sorted, 1)]
            };
            let [first_slot, first_code, number] = match storage {
                Storage::Listed => [0; 3],
                Storage::NearSlices => slices(ColumnCoding::Near, &mut codes),
                Storage::WideSlices => slices(ColumnCoding::Wide, &mut columns),
                Storage::Bands => {
                    nnz.dia += survey.entries as usize;
                    let own = rows_of(window).len().div_ceil(BAND_ROWS);
                    [
                        take(&mut banded_slots, survey.diagonals() * BAND_ROWS),
                        0,
                        take(&mut bands, own),
                    ]
                }
            };
            placements[window] = Placement {
                first_slot,
                first_code,
                number: number as u32,
                storage: storage as u32,
            };
        }

        let mut packer = Packer::new(routine);
        let layout = FormatLayout {
            shape,
            slots,
            nnz,
            omits_empty_rows: false,
            is_small,
            bands: packer.reserve(bands),
            diagonals: packer.reserve(diagonals),
            slice_rows: warpmath_runtime::cuda::WARP,
            windows: packer.reserve(sorted),
            codes: packer.reserve(codes),
            segments: packer.reserve(0),
            row_blocks: packer.add([&builder.row_blocks[..]])?,
            csr_rows: packer.add([&builder.csr_rows[..]])?,
            row_ends: packer.add([&builder.row_ends[..]])?,
            long_rows: packer.add([&builder.long_rows[..]])?,
            pieces: builder.pieces,
            columns: packer.reserve(columns),
            column_order: packer.reserve(0),
        };
        let format = Format { tables: packer.finish_on(backend)?, layout };
        Ok(Self { format, placements, run_ends, first_listed_slot })
    }
}
