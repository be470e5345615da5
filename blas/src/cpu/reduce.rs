//! Reduces rows, a piece at a time. The pieces depend only on the problem, and join in order.

use std::marker::PhantomData;
use std::ops::Range;

use warpmath_simt::{Crew, Error, Float, Global, Grid, Kernel, Shared, Warp};

use super::partial::Partial;
use super::piece::{PIECE, Piece, across};
use crate::plan::{Matrix, Reduction, Task};

/// A few long rows are cut into parts that threads can share: this many in all, at most.
const PARTS: usize = 4096;
const MIN_PART: usize = 8 * PIECE;
/// The rows of a block, where they lie side by side.
const NEIGHBOURS: usize = 1024;

pub(super) fn run<T: Float, const COMPLEX: bool>(
    crew: &mut Crew,
    reduction: Reduction,
    task: &Task<3>,
) -> Result<(), Error> {
    let (rows, inner, a) = (task.batch.count(), task.batch.inner(), &task.operands[1]);
    if rows == 0 {
        return Ok(());
    }
    let part = a.columns().div_ceil(PARTS.div_ceil(rows)).max(MIN_PART).next_multiple_of(PIECE);
    let parts = a.columns().div_ceil(part).max(1);
    let is_across = reduction == Reduction::Dot && inner.strides[1..] == [1, 0] && inner.len > 1;
    let group = if is_across { inner.len.div_ceil(inner.len.div_ceil(NEIGHBOURS)) } else { 1 };

    let mut partials =
        Shared::lease(if parts > 1 { rows * parts * size_of::<Partial>() } else { 0 })?;
    let kernel = Launch::<T, COMPLEX> {
        reduction,
        task,
        part,
        parts,
        group,
        partials: Global::new(partials.start().cast()),
        real: PhantomData,
    };
    let is_dense = task.operands[1..].iter().all(|operand| operand.strides.column == 1);
    let scratch = if is_across {
        2 * group
    } else if is_dense {
        0
    } else {
        2 * PIECE
    };
    let grid = Grid::new(rows.div_ceil(group) * parts, 20 + group * part.min(a.columns()));
    crew.launch(grid.with_shared(scratch * a.element.size()), &kernel)?;
    if parts > 1 {
        let partials = partials.values::<u64>();
        let partials: &[Partial] =
            bytemuck::cast_slice(&partials[..rows * parts * size_of::<Partial>() / 8]);
        for (parts, [offset, ..]) in partials.chunks(parts).zip(task.batch.iterations(0..rows)) {
            let join = |whole: Partial, &part| whole.join(part, reduction, size_of::<T>());
            // SAFETY: the offset is that of this row's result.
            unsafe {
                parts.iter().fold(Partial::neutral(reduction), join).write(reduction, task, offset)
            };
        }
    }
    Ok(())
}

/// A block is one part of a group of rows.
struct Launch<'a, T, const COMPLEX: bool> {
    reduction: Reduction,
    task: &'a Task<3>,
    part: usize,
    parts: usize,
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
        let scratch = shared.start().cast::<T>();
        for block in blocks {
            let (number, part) =
                if parts == 1 { (block, 0) } else { (block / parts, block % parts) };
            let columns = part * self.part..a.columns().min((part + 1) * self.part);
            if group == 1 {
                let (offsets, mut whole) = (batch.offsets(number), Partial::neutral(reduction));
                for first in columns.clone().step_by(PIECE) {
                    let own = |operand: &Matrix, offset| {
                        operand.moved(offset).part(0..1, first..columns.end.min(first + PIECE))
                    };
                    let piece = Piece::<T, W, COMPLEX> {
                        warp,
                        a: own(a, offsets[1]),
                        x: own(x, offsets[2]),
                        first,
                        scratch,
                    };
                    // SAFETY: it is a piece of this block's row, and the scratch was sized for it.
                    whole = whole.join(
                        unsafe { piece.reduce(reduction, a.columns()) },
                        reduction,
                        size_of::<T>(),
                    );
                }
                self.finish(whole, number, part, offsets[0]);
                continue;
            }
            let mut row = number * group;
            for run in batch.runs(row..batch.count().min(row + group)) {
                let [a, x] = [(a, 1), (x, 2)]
                    .map(|(all, i)| all.moved(run.offsets[i]).part(0..1, columns.clone()));
                let mut offset = run.offsets[0];
                let finish = |sum| {
                    self.finish(sum, row, part, offset);
                    (row, offset) = (row + 1, offset + batch.inner().strides[0]);
                };
                // SAFETY: the run's rows lie side by side, and the scratch was sized for a group.
                unsafe { across::<T, W, COMPLEX>(warp, [a, x], run.len, scratch, finish) };
            }
        }
    }
}

impl<T: Float, const COMPLEX: bool> Launch<'_, T, COMPLEX> {
    /// `offset` is that of the row's result.
    #[inline(always)]
    fn finish(&self, partial: Partial, row: usize, part: usize, offset: isize) {
        // SAFETY: only one block has this part of this row.
        unsafe {
            match self.parts {
                1 => partial.write(self.reduction, self.task, offset),
                parts => *self.partials.add(row * parts + part) = partial,
            }
        }
    }
}
