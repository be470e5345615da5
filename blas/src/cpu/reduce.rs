//! The kernel that reduces rows: `dot`, `gemv`, norms, `iamax` and determinants.
//!
//! A long row is cut into segments that threads share, and each segment into chunks that are summed
//! in the precision of their type. Both depend only on the problem, and are joined in order in
//! `f64`.

mod by_columns;
mod chunk;
mod partial;

use std::marker::PhantomData;
use std::ops::Range;

use warpmath_device::Result;
use warpmath_simt::{Error, Executor, Float, Global, Grid, Kernel, Shared, Warp};

use crate::engine::ReduceTask;
use crate::plan::cpu::tuning::{CHUNK, MAX_ADJACENT_ROWS, MAX_SEGMENTS, MIN_SEGMENT, STREAMS};
use by_columns::{SCRATCH_ENTRIES, gemv_by_columns};
use chunk::ReductionChunk;
use partial::Partial;

pub(super) fn run<T: Float, const COMPLEX: bool>(
    executor: &mut Executor,
    task: &ReduceTask,
) -> Result<(), Error> {
    let ReduceTask { kind: reduction, ref a, ref x, ref batch, .. } = *task;
    let (rows, inner) = (batch.count(), batch.inner());
    if rows == 0 {
        return Ok(());
    }
    let segment =
        a.columns().div_ceil(MAX_SEGMENTS.div_ceil(rows)).max(MIN_SEGMENT).next_multiple_of(CHUNK);
    let segments = a.columns().div_ceil(segment).max(1);
    let shares_x = x.as_ref().is_some_and(|x| x.step(batch) == 0);
    let (traversal, group) = match a.step(batch) {
        1 if shares_x && inner.len > 1 => {
            (Traversal::ByColumns, inner.len.div_ceil(inner.len.div_ceil(MAX_ADJACENT_ROWS)))
        }
        _ if shares_x && a.strides().column == 1 => (Traversal::Streams, STREAMS),
        _ => (Traversal::RowByRow, 1),
    };

    let mut partials =
        Shared::lease(if segments > 1 { rows * segments * size_of::<Partial>() } else { 0 })?;
    let kernel = ReduceKernel::<T, COMPLEX> {
        task,
        segment,
        segments,
        traversal,
        group,
        partials: Global::new(partials.start().cast()),
        real: PhantomData,
    };
    let is_dense = a.strides().column == 1 && x.as_ref().is_none_or(|x| x.strides().column == 1);
    let scratch = if traversal == Traversal::ByColumns {
        SCRATCH_ENTRIES * group
    } else if is_dense {
        0
    } else {
        2 * CHUNK
    };
    let grid = Grid::new(rows.div_ceil(group) * segments, 20 + group * segment.min(a.columns()));
    executor.launch(grid.with_shared(scratch * a.element().size()), &kernel)?;
    if segments > 1 {
        let partials = partials.values::<u64>();
        let partials: &[Partial] =
            bytemuck::cast_slice(&partials[..rows * segments * size_of::<Partial>() / 8]);
        for (segments, offsets) in partials.chunks(segments).zip(task.batch.iterations(0..rows)) {
            let join = |whole: Partial, &segment| whole.join(segment, reduction, size_of::<T>());
            // SAFETY: the offsets are this row's.
            unsafe { segments.iter().fold(Partial::neutral(reduction), join).write(task, offsets) };
        }
    }
    Ok(())
}

/// How a block goes through its rows.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Traversal {
    RowByRow,
    /// Several contiguous rows at a time, which share `x`.
    Streams,
    /// A column at a time, since the rows lie side by side and share `x`.
    ByColumns,
}

/// A block is one segment of a group of rows.
struct ReduceKernel<'a, T, const COMPLEX: bool> {
    task: &'a ReduceTask,
    /// The columns of a segment.
    segment: usize,
    /// The segments of a row.
    segments: usize,
    traversal: Traversal,
    /// The rows of a block.
    group: usize,
    /// If a row has several segments, their results, by row and then by segment.
    partials: Global<Partial>,
    real: PhantomData<T>,
}

impl<T: Float, const COMPLEX: bool> Kernel for ReduceKernel<'_, T, COMPLEX> {
    #[inline(always)]
    fn run<W: Warp>(&self, warp: W, blocks: Range<usize>, shared: &mut Shared) {
        let Self { task, segments, group, .. } = *self;
        let ReduceTask { kind: reduction, ref a, ref batch, .. } = *task;
        let (scratch, steps) = (shared.start().cast::<T>(), batch.inner().strides);
        for block in blocks {
            let (number, segment) =
                if segments == 1 { (block, 0) } else { (block / segments, block % segments) };
            let columns = segment * self.segment..a.columns().min((segment + 1) * self.segment);
            let chunk = |offsets: [isize; 4], columns: Range<usize>| {
                let (first, a) = (columns.start, a.at(offsets).part(0..1, columns));
                ReductionChunk::<T, W, COMPLEX> { warp, task, offsets, a, first, scratch }
            };
            let chunks = |offsets| {
                let end = columns.end;
                columns
                    .clone()
                    .step_by(CHUNK)
                    .map(move |first| chunk(offsets, first..end.min(first + CHUNK)))
            };
            let (mut row, neutral) = (number * group, Partial::neutral(reduction));
            for run in batch.runs(row..batch.count().min(row + group)) {
                let (first, mut offsets) = (row, run.offsets);
                let mut finish = |partial| {
                    // SAFETY: `row` and `offsets` advance together through this block's rows.
                    unsafe { self.finish(partial, row, segment, offsets) };
                    (row, offsets) = (row + 1, std::array::from_fn(|i| offsets[i] + steps[i]));
                };
                // SAFETY: the rows are this block's, and the scratch was sized for the traversal.
                unsafe {
                    if self.traversal == Traversal::ByColumns {
                        let all = chunk(run.offsets, columns.clone());
                        let (a, x) = (all.a, all.x());
                        warp.codelet(
                            #[inline(always)]
                            move || {
                                gemv_by_columns::<T, W, COMPLEX>(
                                    warp, a, x, run.len, scratch, finish,
                                )
                            },
                        );
                    } else if run.len == STREAMS {
                        let mut sums = [neutral; STREAMS];
                        for each in chunks(run.offsets) {
                            sums.iter_mut()
                                .zip(each.dots(a.step(batch)))
                                .for_each(|(sum, own)| sum.value += own.value);
                        }
                        sums.into_iter().for_each(finish);
                    } else {
                        for offsets in batch.iterations(first..first + run.len) {
                            let mut whole = neutral;
                            for each in chunks(offsets) {
                                whole = whole.join(each.reduce(), reduction, size_of::<T>());
                            }
                            finish(whole);
                        }
                    }
                }
            }
        }
    }
}

impl<T: Float, const COMPLEX: bool> ReduceKernel<'_, T, COMPLEX> {
    /// Writes the result of a row, or keeps that of one of its segments.
    ///
    /// # Safety
    /// The offsets must be those of `row`, and that segment of it must be this thread's.
    #[inline(always)]
    unsafe fn finish(&self, partial: Partial, row: usize, segment: usize, offsets: [isize; 4]) {
        // SAFETY: only one block has this segment of this row.
        unsafe {
            match self.segments {
                1 => partial.write(self.task, offsets),
                segments => *self.partials.add(row * segments + segment) = partial,
            }
        }
    }
}
