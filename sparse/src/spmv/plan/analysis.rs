//! Chooses a format for each window of rows.
//!
//! A product is bound by memory bandwidth, so the format that moves the fewest bytes wins. A window
//! is stored as DIA if that is no larger than CSR. Otherwise its short rows are stored as
//! SELL-C-sigma, and its long rows as CSR-adaptive.
//!
//! A small matrix on a GPU is bound by latency instead. It has only DIA of short rows, and small row
//! blocks of CSR-adaptive, which one launch multiplies with a few entries for each thread.

use std::ops::Range;

use warpmath_device::Result;
use warpmath_runtime::cuda::WARP;
use warpmath_runtime::{Backend, ElementType};
use warpmath_simt::{CACHE_LINE, ThreadPool};

use super::csr_adaptive::RowBlockSize;
use super::format::{Format, FormatBuilder};
use super::sell::{MAX_ROW, SEGMENT, SegmentNumbers, SellLimits};
use super::tuning::{
    BUILDER_SIZE, CPU_GATHERED_BYTES, FEW_ROWS, GPU_GATHERED_BYTES, HYPERSPARSE_ROWS_PER_ENTRY,
    MAX_ROW_TO_MEAN, MIN_WINDOW_ENTRIES, SHORT_ROW, SMALL_ENTRIES_PER_MULTIPROCESSOR,
};
use super::{WINDOW_ROWS, column_order};
use crate::common::tables::host_of;
use crate::common::tasks::for_each;
use crate::csr::{Slab, collect, push, reserve};

/// The user's options for how a matrix is stored.
#[derive(Clone, Copy, Debug)]
pub(crate) struct StorageOptions {
    /// The type of the arithmetic.
    pub scalar: ElementType,
    /// The type of the stored values.
    pub stored: ElementType,
    /// True to skip the analysis, and store every row as CSR-adaptive.
    pub is_plain: bool,
    /// True to treat even a small matrix as a large one.
    pub is_large: bool,
}

/// Takes the rows of a pattern in order, and chooses the format that suits a backend.
pub(crate) struct Analysis<'a> {
    routine: &'a str,
    pool: &'a ThreadPool,
    shape: [usize; 2],
    options: StorageOptions,
    limits: SellLimits,
    /// True for a small matrix on a GPU.
    is_small: bool,
    omits_empty_rows: bool,
    builders: Vec<FormatBuilder>,
}

impl<'a> Analysis<'a> {
    /// Starts the analysis of a pattern with this `shape` and this number of `entries`.
    pub fn new(
        routine: &'a str,
        backend: Backend<'a>,
        shape: [usize; 2],
        entries: usize,
        options: StorageOptions,
    ) -> Self {
        let is_gpu = matches!(backend, Backend::Cuda(_));
        let limits = limits(is_gpu, shape[0], entries, options.scalar.size());
        let (pool, builders) = (host_of(backend), Vec::new());
        Self {
            routine,
            pool,
            shape,
            options,
            limits,
            is_small: !options.is_large && is_small(backend, shape[0], entries),
            omits_empty_rows: false,
            builders,
        }
    }

    /// Like [`new`](Self::new), for the transpose of a stored matrix. That matrix takes no memory
    /// for an empty column, so a hypersparse transpose takes none for a run of empty rows.
    pub fn for_transpose(
        routine: &'a str,
        backend: Backend<'a>,
        shape: [usize; 2],
        entries: usize,
        options: StorageOptions,
    ) -> Self {
        // Plain CSR pays three times as much for an empty row as a window does.
        let rows_per_entry = if options.is_plain { 1 } else { HYPERSPARSE_ROWS_PER_ENTRY };
        let omits_empty_rows = shape[0] / rows_per_entry > entries;
        Self { omits_empty_rows, ..Self::new(routine, backend, shape, entries, options) }
    }

    /// Analyses the next rows. `slab` must start at a multiple of [`WINDOW_ROWS`]. No block of the
    /// format will reach beyond it.
    pub fn push(&mut self, slab: &Slab) -> Result<()> {
        let Self { routine, pool, options, limits, is_small, omits_empty_rows, .. } = *self;
        let ranges = cut(routine, slab)?;
        let mut builders = collect(routine, ranges.iter().map(|_| Ok(FormatBuilder::default())))?;
        for_each(
            routine,
            pool,
            builders.iter_mut().zip(ranges),
            4 * BUILDER_SIZE,
            |(own, rows)| {
                **own = analyse_rows(
                    routine,
                    slab,
                    rows.clone(),
                    options,
                    limits,
                    is_small,
                    omits_empty_rows,
                )
                .map(FormatBuilder::shrunk);
            },
        )?;
        reserve(routine, &mut self.builders, builders.len())?;
        builders
            .into_iter()
            .try_for_each(|builder| builder.map(|builder| self.builders.push(builder)))
    }

    /// The format, with its tables on the host.
    pub fn finish(self) -> Result<Format> {
        let Self {
            routine,
            pool,
            shape,
            options,
            limits,
            is_small,
            omits_empty_rows,
            mut builders,
        } = self;
        let column_order = match options.is_plain || is_small {
            true => Vec::new(),
            false => column_order::renumber(
                routine,
                pool,
                &mut builders,
                shape[1],
                options.scalar.size(),
            )?,
        };
        let mut format = Format::assemble(
            routine,
            pool,
            shape,
            limits.slice_rows,
            omits_empty_rows,
            builders,
            &column_order,
        )?;
        format.layout.is_small = is_small;
        Ok(format)
    }
}

pub(super) fn is_small(backend: Backend, rows: usize, entries: usize) -> bool {
    let Backend::Cuda(stream) = backend else { return false };
    entries.max(rows) <= SMALL_ENTRIES_PER_MULTIPROCESSOR * stream.properties().multiprocessors
}

pub(super) fn limits(is_gpu: bool, rows: usize, entries: usize, size: usize) -> SellLimits {
    let mean = entries.div_ceil(rows.max(1));
    SellLimits {
        slice_rows: if is_gpu { WARP } else { CACHE_LINE / size },
        longest_row: if is_gpu && rows < FEW_ROWS {
            SHORT_ROW
        } else {
            (MAX_ROW_TO_MEAN * mean).clamp(SHORT_ROW, MAX_ROW)
        },
        segments: if is_gpu { GPU_GATHERED_BYTES } else { CPU_GATHERED_BYTES } / (SEGMENT * size),
    }
}

/// Cuts `slab` into runs of whole windows, one for each builder.
fn cut(routine: &str, slab: &Slab) -> Result<Vec<Range<usize>>> {
    let (mut ranges, mut first) = (Vec::new(), slab.rows.start);
    for Range { end, .. } in windows(slab.rows.clone()) {
        if end - first + slab.count(&(first..end)) >= BUILDER_SIZE || end == slab.rows.end {
            push(routine, &mut ranges, std::mem::replace(&mut first, end)..end)?;
        }
    }
    Ok(ranges)
}

fn windows(rows: Range<usize>) -> impl Iterator<Item = Range<usize>> {
    rows.clone().step_by(WINDOW_ROWS).map(move |first| first..rows.end.min(first + WINDOW_ROWS))
}

fn analyse_rows(
    routine: &str,
    slab: &Slab,
    rows: Range<usize>,
    options: StorageOptions,
    limits: SellLimits,
    is_small: bool,
    omits_empty_rows: bool,
) -> Result<FormatBuilder> {
    let (mut builder, size) =
        (FormatBuilder::default(), if is_small { RowBlockSize::SMALL } else { RowBlockSize::FULL });
    let is_listed = |&row: &usize| !omits_empty_rows || !slab.row(row).is_empty();
    if options.is_plain {
        return builder
            .push_csr_adaptive(routine, slab, size, rows.filter(is_listed))
            .map(|()| builder);
    }
    let (mut csr_rows, mut segments) = (Vec::new(), SegmentNumbers::default());
    for rows in windows(rows) {
        let entries = slab.count(&rows);
        if omits_empty_rows && entries < MIN_WINDOW_ENTRIES {
            let mut listed = rows.filter(is_listed).take(entries);
            listed.try_for_each(|row| push(routine, &mut csr_rows, row))?;
        } else if is_small {
            let is_short = entries <= SHORT_ROW * rows.len();
            if !(is_short
                && builder.push_dia(routine, slab, rows.clone(), options.stored.size())?)
            {
                rows.filter(is_listed).try_for_each(|row| push(routine, &mut csr_rows, row))?;
            }
        } else if !builder.push_dia(routine, slab, rows.clone(), options.stored.size())? {
            builder.push_sell(routine, slab, rows.clone(), limits, &mut segments)?;
            for row in rows.filter(|&row| slab.row(row).len() > limits.longest_row) {
                push(routine, &mut csr_rows, row)?;
            }
        }
    }
    builder.push_csr_adaptive(routine, slab, size, csr_rows.into_iter()).map(|()| builder)
}
