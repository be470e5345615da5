//! The kernel that reduces rows: `dot`, `gemv`, norms, `iamax` and determinants.
//!
//! A long row is cut into segments that threads share, and each segment into chunks that are summed
//! in the precision of their type. Both depend only on the problem, and are joined in order in
//! `f64`.

mod by_columns;
mod by_entries;
mod by_rows;
mod chunk;
mod lone;
mod partial;

use std::marker::PhantomData;
use std::ops::Range;

use warpmath_device::Complex64;
use warpmath_simt::{Error, Executor, Float, Global, Grid, Kernel, Shared, Warp};

use crate::engine::{ReduceTask, Reduction};
use crate::plan::cpu::tuning::{
    ADJACENT_ROW_UNIT, CHUNK, ENTRIES_PER_SEGMENT, MAX_ADJACENT_ROWS, SEGMENTS, STREAMS,
};
use by_columns::{SCRATCH_ENTRIES, gemv_by_columns};
use by_entries::{by_entries, sum};
use by_rows::gemv_by_rows;
use chunk::Row;
pub(super) use lone::run_lone;
use partial::{Partial, blend};

pub(super) fn run<T: Float, const COMPLEX: bool>(
    executor: &mut Executor,
    task: &ReduceTask,
) -> Result<(), Error> {
    let ReduceTask { kind: reduction, ref a, ref x, ref batch, .. } = *task;
    let (rows, inner) = (batch.count(), batch.inner());
    if rows == 0 {
        return Ok(());
    }
    let (segment, segments) = match a.columns() {
        ..=CHUNK => (CHUNK, 1),
        len => {
            let all =
                (rows.saturating_mul(len) / ENTRIES_PER_SEGMENT).clamp(SEGMENTS[0], SEGMENTS[1]);
            let segment = len.div_ceil(all.div_ceil(rows)).next_multiple_of(CHUNK);
            (segment, len.div_ceil(segment))
        }
    };
    let row_cycles = 8 + segment.min(a.columns()) * a.element().size() / 20;
    let shares_x = inner.len > 1 && x.as_ref().is_some_and(|x| x.step(batch) == 0);
    let (traversal, group) = match a.step(batch) {
        1 if shares_x => {
            let useful = Grid::threads_for(row_cycles.saturating_mul(rows * segments));
            let threads =
                if useful > 1 { useful.min(executor.threads()).div_ceil(segments) } else { 1 };
            let groups =
                threads.div_ceil(rows / inner.len).max(inner.len.div_ceil(MAX_ADJACENT_ROWS));
            let group = inner.len.div_ceil(groups).next_multiple_of(ADJACENT_ROW_UNIT);
            (Traversal::ByColumns, group.min(inner.len))
        }
        _ if shares_x && a.strides().column == 1 => (Traversal::ByRows, STREAMS),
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
    let grid = Grid::new(rows.div_ceil(group) * segments, 20 + group * row_cycles);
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
    ByRows,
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
        let (ReduceTask { kind, a, x, batch, .. }, scratch) = (task, shared.start().cast::<T>());
        let whole = Row::<T, COMPLEX>::new(a, x.as_deref().unwrap_or(a), scratch);
        if (*kind, batch.count()) == (Reduction::Dot, 1) && segments > 1 {
            // SAFETY: the segments are these blocks' own, and the scratch was sized for a row.
            return unsafe { self.dot_segments(warp, whole, blocks) };
        }
        // Blocks of whole rows go together, unless they need scratch for each row.
        let span =
            if segments == 1 && self.traversal != Traversal::ByColumns { blocks.len() } else { 1 };
        let mut block = blocks.start;
        while block < blocks.end {
            let (number, segment) =
                if segments == 1 { (block, 0) } else { (block / segments, block % segments) };
            let columns = segment * self.segment..a.columns().min((segment + 1) * self.segment);
            let mut first = number * group;
            for run in batch.runs(first..batch.count().min(first + span * group)) {
                let row_at = |offsets: [isize; 4]| {
                    let of_x = x.as_ref().map_or(0, |x| *x.pick(&offsets));
                    whole.part(columns.clone()).moved([*a.pick(&offsets), of_x])
                };
                let mut output = DotOutput::new(self, first, segment, run.offsets);
                // SAFETY: the rows are these blocks' own, and the scratch was sized for the traversal.
                unsafe {
                    match (self.traversal, x) {
                        (Traversal::ByColumns, Some(x)) => {
                            let [a, x] = [a.at(run.offsets), x.at(run.offsets)]
                                .map(|all| all.part(0..1, columns.clone()));
                            let finish = move |sum| output.push(sum);
                            warp.codelet(
                                #[inline(always)]
                                move || {
                                    gemv_by_columns::<T, W, COMPLEX>(
                                        warp, a, x, run.len, scratch, finish,
                                    )
                                },
                            );
                        }
                        (Traversal::ByRows, _) => {
                            let (row, step) = (row_at(run.offsets), a.step(batch));
                            warp.codelet(
                                #[inline(always)]
                                move || {
                                    gemv_by_rows(warp, row, step, run.len, |sum| output.push(sum))
                                },
                            );
                        }
                        _ => {
                            for (row, offsets) in
                                (first..).zip(batch.iterations(first..first + run.len))
                            {
                                let partial = match kind {
                                    Reduction::Dot
                                    | Reduction::Nrm2
                                    | Reduction::Asum
                                    | Reduction::Iamax => row_at(offsets).reduce(warp, *kind),
                                    Reduction::Sum | Reduction::HermitianSum => {
                                        sum::<T, COMPLEX>(a.at(offsets).part(0..1, columns.clone()))
                                    }
                                    _ => {
                                        let own = a.at(offsets).part(0..1, columns.clone());
                                        by_entries(
                                            task,
                                            offsets,
                                            own,
                                            columns.start,
                                            size_of::<T>(),
                                        )
                                    }
                                };
                                match (kind, segments) {
                                    (Reduction::Dot, _) => output.push(partial.value),
                                    (_, 1) => partial.write(task, offsets),
                                    _ => *self.partials.add(row * segments + segment) = partial,
                                }
                            }
                        }
                    }
                }
                first += run.len;
            }
            block += span;
        }
    }
}

impl<T: Float, const COMPLEX: bool> ReduceKernel<'_, T, COMPLEX> {
    /// Takes some `segments` of one dot product. They can be so short that finding each one's row
    /// would add an eighth to its time.
    ///
    /// # Safety
    /// `row` must be valid and the task's only one, and the segments must be this thread's.
    #[inline(always)]
    unsafe fn dot_segments<W: Warp>(&self, warp: W, row: Row<T, COMPLEX>, segments: Range<usize>) {
        let (len, all) = (self.segment, self.task.a.columns());
        warp.codelet(
            #[inline(always)]
            move || {
                for segment in segments {
                    let chunks = row.part(segment * len..all.min((segment + 1) * len)).chunks();
                    let mut sum = Complex64::ZERO;
                    // SAFETY: the chunks are parts of the row, and each segment has a partial result.
                    unsafe {
                        for chunk in chunks {
                            sum += chunk.dot(warp).value;
                        }
                        *self.partials.add(segment) = Partial::of(sum, 0);
                    }
                }
            },
        );
    }
}

/// Where the dot products of a run of rows go: to `out`, or if they are of one segment, to the
/// partial results.
struct DotOutput<T, const COMPLEX: bool> {
    /// The next entry of `out`, and the distance to the one after it in reals.
    out: (*mut T, isize),
    /// The next partial result and the distance to the one after it, if a row has several segments.
    partials: Option<(*mut Partial, usize)>,
    scalars: [Complex64; 2],
}

impl<T: Float, const COMPLEX: bool> DotOutput<T, COMPLEX> {
    /// The output for one `segment` of the rows from `first` on, which has these `offsets`.
    #[inline(always)]
    fn new(
        kernel: &ReduceKernel<T, COMPLEX>,
        first: usize,
        segment: usize,
        offsets: [isize; 4],
    ) -> Self {
        let (&ReduceKernel { task, segments, partials, .. }, parts) =
            (kernel, 1 + isize::from(COMPLEX));
        let start = task.out.start().cast::<T>().wrapping_offset(task.out.pick(&offsets) * parts);
        Self {
            out: (start, task.out.step(&task.batch) * parts),
            partials: (segments > 1).then(|| (partials.add(first * segments + segment), segments)),
            scalars: [task.alpha, task.beta],
        }
    }

    /// # Safety
    /// The run must have another row, whose result is this thread's to write.
    #[inline(always)]
    unsafe fn push(&mut self, sum: Complex64) {
        let (at, step) = self.out;
        // SAFETY: the caller vouches for the row, and a dot product has the type of its factors.
        unsafe {
            if let Some((partial, step)) = &mut self.partials {
                **partial = Partial::of(sum, 0);
                return *partial = partial.wrapping_add(*step);
            }
            let old =
                || Complex64::new((*at).into(), if COMPLEX { (*at.add(1)).into() } else { 0.0 });
            let scalars =
                if COMPLEX { self.scalars } else { self.scalars.map(|own| own.re.into()) };
            let new = blend(scalars, sum, old);
            *at = T::nearest(new.re);
            if COMPLEX {
                *at.add(1) = T::nearest(new.im);
            }
        }
        self.out.0 = at.wrapping_offset(step);
    }
}
