//! Chooses a format for each window of rows. A product's speed is that of memory, so the one that
//! moves the fewest bytes wins.

use std::ops::Range;

use warpmath_device::Result;
use warpmath_device::backend::{Backend, ElementType};
use warpmath_simt::CACHE_LINE;

use super::format::{Draft, Format};
use super::slices::{LINE, Limits, LineNumbers, MAX_ROW};
use super::{WINDOW_ROWS, popular};
use crate::csr::Pattern;
use crate::tables::host_of;
use crate::tasks::for_each;

/// One thread drafts about so many rows and entries at a time.
pub(super) const DRAFT_SIZE: usize = 1 << 17;
/// The scratch for a window's lines of `x`, in a GPU's shared memory and in a core's cache.
pub(super) const GATHERED_BYTES: [usize; 2] = [16 << 10, 128 << 10];
/// With fewer rows, a GPU's threads are too few to hide the time that one takes for a long row.
const FEW_ROWS: usize = 1 << 16;

/// What the user decides.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Choices {
    /// The type of the arithmetic.
    pub scalar: ElementType,
    /// The type of the stored values.
    pub stored: ElementType,
    pub is_plain: bool,
}

/// The format that suits `backend`, with its tables on the host.
pub(crate) fn analyse(
    routine: &str,
    backend: Backend,
    pattern: &Pattern,
    choices: Choices,
) -> Result<Format> {
    let (processor, size) = (host_of(backend), choices.scalar.size());
    let limits = limits(matches!(backend, Backend::Cuda(_)), pattern, size);
    let ranges = cut(pattern);
    let mut drafts = Vec::from_iter(ranges.iter().map(|_| Ok(Draft::default())));
    for_each(routine, processor, drafts.iter_mut().zip(ranges), 4 * DRAFT_SIZE, |(own, rows)| {
        **own = draft(routine, pattern, rows.clone(), choices, limits);
    })?;
    let mut drafts = drafts.into_iter().collect::<Result<Vec<_>>>()?;
    let popular = match choices.is_plain {
        true => Vec::new(),
        false => popular::renumber(routine, processor, &mut drafts, pattern.shape[1], size)?,
    };
    Format::assemble(routine, processor, pattern.shape, limits.slice_rows, drafts, &popular)
}

fn limits(is_gpu: bool, pattern: &Pattern, size: usize) -> Limits {
    let rows = pattern.shape[0];
    let mean = pattern.columns.len().div_ceil(rows.max(1));
    Limits {
        slice_rows: if is_gpu { 32 } else { CACHE_LINE / size },
        longest_row: if is_gpu && rows < FEW_ROWS { 32 } else { (4 * mean).clamp(32, MAX_ROW) },
        lines: GATHERED_BYTES[usize::from(!is_gpu)] / (LINE * size),
    }
}

/// The rows of each draft.
fn cut(pattern: &Pattern) -> Vec<Range<usize>> {
    let (mut ranges, mut first) = (Vec::new(), 0);
    for Range { end, .. } in windows(0..pattern.shape[0]) {
        let size = end - first + pattern.starts[end] - pattern.starts[first];
        if size >= DRAFT_SIZE || end == pattern.shape[0] {
            ranges.push(std::mem::replace(&mut first, end)..end);
        }
    }
    ranges
}

fn windows(rows: Range<usize>) -> impl Iterator<Item = Range<usize>> {
    rows.clone().step_by(WINDOW_ROWS).map(move |first| first..rows.end.min(first + WINDOW_ROWS))
}

fn draft(
    routine: &str,
    pattern: &Pattern,
    rows: Range<usize>,
    choices: Choices,
    limits: Limits,
) -> Result<Draft> {
    let mut draft = Draft::default();
    if choices.is_plain {
        return draft.push_tiles(routine, pattern, rows).map(|()| draft);
    }
    let (mut long_rows, mut lines) = (Vec::new(), LineNumbers::default());
    for rows in windows(rows) {
        if !draft.push_diagonals(routine, pattern, rows.clone(), choices.stored.size())? {
            draft.push_window(routine, pattern, rows.clone(), limits, &mut lines)?;
            long_rows.extend(rows.filter(|&row| pattern.entries(row).len() > limits.longest_row));
        }
    }
    draft.push_tiles(routine, pattern, long_rows).map(|()| draft)
}
