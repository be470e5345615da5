//! Chooses a format for each window of rows. A product's speed is that of memory, so the one that
//! moves the fewest bytes wins.

use std::ops::Range;

use warpmath_device::Result;
use warpmath_runtime::{Backend, ElementType};
use warpmath_simt::{CACHE_LINE, ThreadPool};

use super::format::{Draft, Format};
use super::slices::{LINE, Limits, LineNumbers, MAX_ROW};
use super::{WINDOW_ROWS, popular};
use crate::csr::{Slab, collect, push, reserve};
use crate::tables::host_of;
use crate::tasks::for_each;

/// One thread drafts about so many rows and entries at a time.
pub(super) const DRAFT_SIZE: usize = 1 << 17;
/// The scratch for a window's lines of `x`, in a GPU's shared memory and in a core's cache.
pub(super) const GATHERED_BYTES: [usize; 2] = [16 << 10, 128 << 10];
/// With fewer rows, a GPU's threads are too few to hide the time that one takes for a long row.
const FEW_ROWS: usize = 1 << 16;
/// A transposed pattern is hypersparse if it has more than this many rows for each entry.
const HYPERSPARSE_ROWS_PER_ENTRY: usize = 3;
/// In a hypersparse pattern, a window with fewer entries is smaller as a list of its non-empty rows.
const MIN_WINDOW_ENTRIES: usize = 80;

/// What the user decides.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Choices {
    /// The type of the arithmetic.
    pub scalar: ElementType,
    /// The type of the stored values.
    pub stored: ElementType,
    pub is_plain: bool,
}

/// Takes the rows of a pattern in order, and chooses the format that suits a backend.
pub(crate) struct Analysis<'a> {
    routine: &'a str,
    pool: &'a ThreadPool,
    shape: [usize; 2],
    choices: Choices,
    limits: Limits,
    omits_empty_rows: bool,
    drafts: Vec<Draft>,
}

impl<'a> Analysis<'a> {
    /// For a pattern of this `shape`, with so many `entries`.
    pub fn new(
        routine: &'a str,
        backend: Backend<'a>,
        shape: [usize; 2],
        entries: usize,
        choices: Choices,
    ) -> Self {
        let is_gpu = matches!(backend, Backend::Cuda(_));
        let limits = limits(is_gpu, shape[0], entries, choices.scalar.size());
        let (pool, drafts) = (host_of(backend), Vec::new());
        Self { routine, pool, shape, choices, limits, omits_empty_rows: false, drafts }
    }

    /// Like [`new`](Self::new), for the transpose of a stored matrix. That matrix takes no memory
    /// for an empty column, so a hypersparse transpose takes none for a run of empty rows.
    pub fn for_transpose(
        routine: &'a str,
        backend: Backend<'a>,
        shape: [usize; 2],
        entries: usize,
        choices: Choices,
    ) -> Self {
        // Plain CSR pays three times as much for an empty row as a window does.
        let rows_per_entry = if choices.is_plain { 1 } else { HYPERSPARSE_ROWS_PER_ENTRY };
        let omits_empty_rows = shape[0] / rows_per_entry > entries;
        Self { omits_empty_rows, ..Self::new(routine, backend, shape, entries, choices) }
    }

    /// `slab` must start at a multiple of [`WINDOW_ROWS`]. No block will reach beyond it.
    pub fn push(&mut self, slab: &Slab) -> Result<()> {
        let Self { routine, pool, choices, limits, omits_empty_rows, .. } = *self;
        let ranges = cut(routine, slab)?;
        let mut drafts = collect(routine, ranges.iter().map(|_| Ok(Draft::default())))?;
        for_each(routine, pool, drafts.iter_mut().zip(ranges), 4 * DRAFT_SIZE, |(own, rows)| {
            **own = draft(routine, slab, rows.clone(), choices, limits, omits_empty_rows)
                .map(Draft::shrunk);
        })?;
        reserve(routine, &mut self.drafts, drafts.len())?;
        drafts.into_iter().try_for_each(|draft| draft.map(|draft| self.drafts.push(draft)))
    }

    /// The format, with its tables on the host.
    pub fn finish(self) -> Result<Format> {
        let Self { routine, pool, shape, choices, limits, omits_empty_rows, mut drafts } = self;
        let popular = match choices.is_plain {
            true => Vec::new(),
            false => {
                popular::renumber(routine, pool, &mut drafts, shape[1], choices.scalar.size())?
            }
        };
        Format::assemble(
            routine,
            pool,
            shape,
            limits.slice_rows,
            omits_empty_rows,
            drafts,
            &popular,
        )
    }
}

fn limits(is_gpu: bool, rows: usize, entries: usize, size: usize) -> Limits {
    let mean = entries.div_ceil(rows.max(1));
    Limits {
        slice_rows: if is_gpu { 32 } else { CACHE_LINE / size },
        longest_row: if is_gpu && rows < FEW_ROWS { 32 } else { (4 * mean).clamp(32, MAX_ROW) },
        lines: GATHERED_BYTES[usize::from(!is_gpu)] / (LINE * size),
    }
}

/// The rows of each draft.
fn cut(routine: &str, slab: &Slab) -> Result<Vec<Range<usize>>> {
    let (mut ranges, mut first) = (Vec::new(), slab.rows.start);
    for Range { end, .. } in windows(slab.rows.clone()) {
        if end - first + slab.count(&(first..end)) >= DRAFT_SIZE || end == slab.rows.end {
            push(routine, &mut ranges, std::mem::replace(&mut first, end)..end)?;
        }
    }
    Ok(ranges)
}

fn windows(rows: Range<usize>) -> impl Iterator<Item = Range<usize>> {
    rows.clone().step_by(WINDOW_ROWS).map(move |first| first..rows.end.min(first + WINDOW_ROWS))
}

fn draft(
    routine: &str,
    slab: &Slab,
    rows: Range<usize>,
    choices: Choices,
    limits: Limits,
    omits_empty_rows: bool,
) -> Result<Draft> {
    let mut draft = Draft::default();
    let is_listed = |&row: &usize| !omits_empty_rows || !slab.row(row).is_empty();
    if choices.is_plain {
        return draft.push_tiles(routine, slab, rows.filter(is_listed)).map(|()| draft);
    }
    let (mut tile_rows, mut lines) = (Vec::new(), LineNumbers::default());
    for rows in windows(rows) {
        let entries = slab.count(&rows);
        if omits_empty_rows && entries < MIN_WINDOW_ENTRIES {
            let mut listed = rows.filter(is_listed).take(entries);
            listed.try_for_each(|row| push(routine, &mut tile_rows, row))?;
        } else if !draft.push_diagonals(routine, slab, rows.clone(), choices.stored.size())? {
            draft.push_window(routine, slab, rows.clone(), limits, &mut lines)?;
            for row in rows.filter(|&row| slab.row(row).len() > limits.longest_row) {
                push(routine, &mut tile_rows, row)?;
            }
        }
    }
    draft.push_tiles(routine, slab, tile_rows.into_iter()).map(|()| draft)
}
