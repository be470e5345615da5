//! The kernel that factorises one tall panel, whose rows are spread across the lanes.
//!
//! The square with the diagonal is the same in every lane, and the calling thread works on it. Each
//! later row of the scratch holds as many of the matrix's rows as there are lanes. Those are cut into
//! segments, which the threads share in one launch for each column. The segments depend only on the
//! panel, and their results are joined in order.

mod lu;
mod qr;

use std::cell::{Cell, RefCell};
use std::ops::Range;

use warpmath_simt::{Error, Executor, Float, Global, Grid, Kernel, Level, MAX_LANES, Shared, Warp};

use super::factor::report;
use super::lu::Pivots;
use super::matrix::{CompactMatrix, compact_entries};
use super::panel::Panel;
use crate::engine::{FactorTask, Matrix};
use crate::plan::cpu::tuning::{MAX_PANEL_COLUMNS, MAX_PANEL_SEGMENTS, MIN_SEGMENT_ROWS};

/// The task's matrices must have more rows than columns.
pub(in crate::cpu) fn run<T: Float, const COMPLEX: bool>(
    executor: &mut Executor,
    task: &FactorTask,
) -> Result<(), Error> {
    let ([m, n], lanes) = (task.a.shape(), Level::active()?.lanes::<T>());
    assert!(n < m && n <= MAX_PANEL_COLUMNS);
    let segments = Segments::new(n..n + (m - n).div_ceil(lanes));
    let entries = compact_entries([segments.rows.end, n])
        + compact_entries([segments.count, MAX_PANEL_COLUMNS]);
    let cycles = segments.rows.end * n * (10 + n / 2);
    executor.parallel_for(task.batch.count(), cycles, &|executor, numbers| {
        let scratch = Shared::lease(entries * lanes * task.a.element().size())?;
        let threads = Threads { executor: RefCell::new(executor), failure: Cell::new(None) };
        for offsets in task.batch.iterations(numbers) {
            let (scratch, segments, threads) =
                (Global::new(scratch.start().cast()), &segments, &threads);
            Level::run_once(&SpreadKernel::<T, COMPLEX> {
                task,
                offsets,
                scratch,
                segments,
                threads,
            })?;
        }
        threads.failure.take().map_or(Ok(()), Err)
    })
}

/// How the rows below the square are cut.
struct Segments {
    rows: Range<usize>,
    count: usize,
    /// The rows of each but the last.
    len: usize,
}

impl Segments {
    fn new(rows: Range<usize>) -> Self {
        let len = rows.len().div_ceil((rows.len() / MIN_SEGMENT_ROWS).clamp(1, MAX_PANEL_SEGMENTS));
        Self { count: rows.len().div_ceil(len), len, rows }
    }

    #[inline(always)]
    fn rows(&self, segment: usize) -> Range<usize> {
        let first = self.rows.start + segment * self.len;
        first..self.rows.end.min(first + self.len)
    }
}

/// The executor that a kernel launches on, and any error of a launch.
struct Threads<'a, 'executor> {
    executor: RefCell<&'a mut Executor<'executor>>,
    failure: Cell<Option<Error>>,
}

struct SpreadKernel<'a, 'executor, T, const COMPLEX: bool> {
    task: &'a FactorTask,
    offsets: [isize; 3],
    scratch: Global<T>,
    segments: &'a Segments,
    threads: &'a Threads<'a, 'executor>,
}

// SAFETY: it runs only on the thread that made it.
unsafe impl<T, const COMPLEX: bool> Sync for SpreadKernel<'_, '_, T, COMPLEX> {}

impl<T: Float, const COMPLEX: bool> Kernel for SpreadKernel<'_, '_, T, COMPLEX> {
    #[inline(always)]
    fn run<W: Warp>(&self, warp: W, _: Range<usize>, _: &mut Shared) {
        let Self { task, offsets, segments, threads, .. } = *self;
        let (a, mut scratch) = (task.a.at(offsets), self.scratch.add(0));
        let shape = [segments.rows.end, a.columns()];
        let entries = CompactMatrix::<T, W, COMPLEX>::take(warp, &mut scratch, shape, true);
        let partials =
            CompactMatrix::take(warp, &mut scratch, [segments.count, MAX_PANEL_COLUMNS], false);
        let (spread, same) = (
            Spread { panel: Panel { entries, shape }, partials, segments, threads },
            &[0; MAX_LANES],
        );
        // SAFETY: the matrix is this thread's, and the scratch was sized for it.
        unsafe {
            spread.copy::<true>(a);
            if let (Some(pivots), Some(status)) = (&task.pivots, &task.status) {
                let (matrix, failures) = (&pivots.at(offsets), &mut [0; MAX_LANES]);
                spread.lu(Pivots { matrix, offsets: same, first_row: task.first_row }, failures);
                spread.panel.find_zero_minors(task.kind, &a, same, failures);
                report(status.at(offsets).entry(0, 0), task.first_row, failures[0]);
            } else {
                spread.qr(&task.tau.expect("it is LU or QR").at(offsets));
            }
            spread.copy::<false>(a);
        }
    }
}

/// A panel in scratch. It is *valid* if `panel` and `partials` have their shapes.
#[derive(Clone, Copy)]
struct Spread<'a, 'executor, T, W, const COMPLEX: bool> {
    /// It lies by columns.
    panel: Panel<T, W, COMPLEX>,
    /// A row of [`MAX_PANEL_COLUMNS`] for the results of each segment.
    partials: CompactMatrix<T, W, COMPLEX>,
    segments: &'a Segments,
    threads: &'a Threads<'a, 'executor>,
}

impl<T: Float, W: Warp, const COMPLEX: bool> Spread<'_, '_, T, W, COMPLEX> {
    /// Gives `work` the number and the rows of each segment. Every launch has the same grid, so a
    /// thread keeps its segments in its cache.
    #[inline(always)]
    fn each_segment(self, work: &(impl Fn(usize, Range<usize>) + Sync)) {
        let Self { segments, threads, .. } = self;
        if segments.count == 1 {
            return work(0, segments.rows.clone());
        }
        let entries = segments.len * self.panel.shape[1];
        let grid = Grid::new(segments.count, if COMPLEX { 6 * entries } else { 2 * entries });
        let run = &|numbers: Range<usize>, _: &mut Shared| {
            numbers.for_each(|number| work(number, segments.rows(number)))
        };
        if let Err(cause) = threads.executor.borrow_mut().launch_scalar(grid, run) {
            threads.failure.set(Some(cause));
        }
    }

    /// Copies the panel from `a` if `IN`, and else back.
    ///
    /// # Safety
    /// The panel must be valid, and made for `a`, which must be this thread's.
    #[inline(always)]
    unsafe fn copy<const IN: bool>(self, a: Matrix) {
        let (entries, [m, top]) = (self.panel.entries, a.shape());
        let (below, rest) = (entries.starting_at(top, 0), &a.with_rows(top..m));
        // SAFETY: the square and the segments cover each row of `a` once, and fit the panel.
        unsafe {
            entries.copy::<IN>(&a.with_rows(0..top), &[0; MAX_LANES]);
            self.each_segment(&|_, rows| {
                below.copy_spread::<IN>(rest, rows.start - top..rows.end - top)
            });
        }
    }
}
