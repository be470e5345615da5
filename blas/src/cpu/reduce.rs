//! Reduces rows, a piece at a time. The pieces depend only on the problem, and join in order.

use std::marker::PhantomData;
use std::ops::Range;

use warpmath_simt::{Error, Executor, Float, Global, Grid, Kernel, Shared, Warp};

use super::across::{SCRATCH_ENTRIES, across};
use super::partial::Partial;
use super::piece::{PIECE, Piece, STREAMS};
use crate::plan::{Reduction, Task};

/// A few long rows are cut into parts that threads can share: this many in all, at most.
const PARTS: usize = 4096;
const MIN_PART: usize = 8 * PIECE;
/// The rows of a block, where they lie side by side.
const NEIGHBOURS: usize = 1024;

pub(super) fn run<T: Float, const COMPLEX: bool>(
    executor: &mut Executor,
    reduction: Reduction,
    task: &Task<3>,
) -> Result<(), Error> {
    let (rows, inner, a) = (task.batch.count(), task.batch.inner(), &task.operands[1]);
    if rows == 0 {
        return Ok(());
    }
    let part = a.columns().div_ceil(PARTS.div_ceil(rows)).max(MIN_PART).next_multiple_of(PIECE);
    let parts = a.columns().div_ceil(part).max(1);
    let shares_x = reduction == Reduction::Dot && inner.strides[2] == 0;
    let (way, group) = match inner.strides[1] {
        1 if shares_x && inner.len > 1 => {
            (Way::Across, inner.len.div_ceil(inner.len.div_ceil(NEIGHBOURS)))
        }
        _ if shares_x && a.strides.column == 1 => (Way::Streams, STREAMS),
        _ => (Way::Alone, 1),
    };

    let mut partials =
        Shared::lease(if parts > 1 { rows * parts * size_of::<Partial>() } else { 0 })?;
    let kernel = Launch::<T, COMPLEX> {
        reduction,
        task,
        part,
        parts,
        way,
        group,
        partials: Global::new(partials.start().cast()),
        real: PhantomData,
    };
    let is_dense = task.operands[1..].iter().all(|operand| operand.strides.column == 1);
    let scratch = if way == Way::Across {
        SCRATCH_ENTRIES * group
    } else if is_dense {
        0
    } else {
        2 * PIECE
    };
    let grid = Grid::new(rows.div_ceil(group) * parts, 20 + group * part.min(a.columns()));
    executor.launch(grid.with_shared(scratch * a.element.size()), &kernel)?;
    if parts > 1 {
        let partials = partials.values::<u64>();
        let partials: &[Partial] =
            bytemuck::cast_slice(&partials[..rows * parts * size_of::<Partial>() / 8]);
        for (parts, offsets) in partials.chunks(parts).zip(task.batch.iterations(0..rows)) {
            let join = |whole: Partial, &part| whole.join(part, reduction, size_of::<T>());
            // SAFETY: the offsets are this row's.
            unsafe {
                parts.iter().fold(Partial::neutral(reduction), join).write(reduction, task, offsets)
            };
        }
    }
    Ok(())
}

/// How the rows of a block are taken.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Way {
    Alone,
    /// They are contiguous, and share `x`.
    Streams,
    /// They lie side by side, and share `x`.
    Across,
}

/// A block is one part of a group of rows.
struct Launch<'a, T, const COMPLEX: bool> {
    reduction: Reduction,
    task: &'a Task<3>,
    part: usize,
    parts: usize,
    way: Way,
    group: usize,
    /// By row and then by part, if there are several.
    partials: Global<Partial>,
    real: PhantomData<T>,
}

impl<T: Float, const COMPLEX: bool> Kernel for Launch<'_, T, COMPLEX> {
    #[inline(always)]
    fn run<W: Warp>(&self, warp: W, blocks: Range<usize>, shared: &mut Shared) {
        let Self { reduction, task: Task { operands: [_, a, x], batch, .. }, parts, group, .. } =
            *self;
        let (scratch, steps) = (shared.start().cast::<T>(), batch.inner().strides);
        let has_exponents = x.columns() > a.columns();
        for block in blocks {
            let (number, part) =
                if parts == 1 { (block, 0) } else { (block / parts, block % parts) };
            let columns = part * self.part..a.columns().min((part + 1) * self.part);
            let rows = |offsets: [isize; 3], columns: Range<usize>| {
                [
                    a.moved(offsets[1]).part(0..1, columns.clone()),
                    x.moved(offsets[2]).part(0..1, columns),
                ]
            };
            let pieces = |offsets| {
                let end = columns.end;
                columns.clone().step_by(PIECE).map(move |first| {
                    let [a, x] = rows(offsets, first..end.min(first + PIECE));
                    Piece::<T, W, COMPLEX> { warp, a, x, first, has_exponents, scratch }
                })
            };
            let (mut row, neutral) = (number * group, Partial::neutral(reduction));
            for run in batch.runs(row..batch.count().min(row + group)) {
                let (first, mut offsets) = (row, run.offsets);
                let mut finish = |partial| {
                    self.finish(partial, row, part, offsets);
                    (row, offsets) = (row + 1, [0, 1, 2].map(|i| offsets[i] + steps[i]));
                };
                // SAFETY: the rows are this block's, and the scratch was sized for the way.
                unsafe {
                    if self.way == Way::Across {
                        across::<T, W, COMPLEX>(
                            warp,
                            rows(run.offsets, columns.clone()),
                            run.len,
                            scratch,
                            finish,
                        );
                    } else if run.len == STREAMS {
                        let mut sums = [neutral; STREAMS];
                        for piece in pieces(run.offsets) {
                            sums.iter_mut()
                                .zip(piece.dots(steps[1]))
                                .for_each(|(sum, own)| sum.value += own.value);
                        }
                        sums.into_iter().for_each(finish);
                    } else {
                        for offsets in batch.iterations(first..first + run.len) {
                            let mut whole = neutral;
                            for piece in pieces(offsets) {
                                whole = whole.join(
                                    piece.reduce(reduction, a.columns()),
                                    reduction,
                                    size_of::<T>(),
                                );
                            }
                            finish(whole);
                        }
                    }
                }
            }
        }
    }
}

impl<T: Float, const COMPLEX: bool> Launch<'_, T, COMPLEX> {
    #[inline(always)]
    fn finish(&self, partial: Partial, row: usize, part: usize, offsets: [isize; 3]) {
        // SAFETY: only one block has this part of this row.
        unsafe {
            match self.parts {
                1 => partial.write(self.reduction, self.task, offsets),
                parts => *self.partials.add(row * parts + part) = partial,
            }
        }
    }
}
