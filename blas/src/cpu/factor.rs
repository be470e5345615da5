//! Factorisations that fit the cache: a matrix in each lane, or one tall panel across the lanes.

use std::marker::PhantomData;
use std::ops::Range;

use warpmath_simt::{
    CACHE_LINE, Error, Executor, Float, Grid, Kernel, Lanes, Level, MAX_LANES, Shared, Warp,
    prefetch_far,
};

use super::lanewise::{Lanewise, Offsets, room, set_batch_offsets};
use super::lu::Pivots;
use super::number::{Number, constant, lane_numbers};
use super::panel::Panel;
use crate::plan::cpu::is_in_lanes;
use crate::plan::{Factorisation, Matrix, Task};

const LOOKAHEAD_BYTES: usize = 2 << 10;

pub(super) fn run<T: Float, const COMPLEX: bool>(
    executor: &mut Executor,
    kind: Factorisation,
    offset: usize,
    task: &Task<3>,
) -> Result<(), Error> {
    let (a, count, lanes) = (&task.operands[0], task.batch.count(), Level::active()?.lanes::<T>());
    let (group, top) = match is_in_lanes(kind, a, count) {
        true => (lanes, a.rows()),
        false => (1, a.diagonal().rows()),
    };
    let shape = [top + (a.rows() - top).div_ceil(lanes), a.columns()];
    let bytes = (room(shape) + room([a.columns(), 1])) * lanes * a.element.size();
    let grid = Grid::new(count.div_ceil(group), shape[0] * shape[1] * (10 + shape[1] / 2));
    let kernel = Launch::<T, COMPLEX> { task, kind, offset, group, top, shape, real: PhantomData };
    executor.launch(grid.with_shared(bytes), &kernel)
}

struct Launch<'a, T, const COMPLEX: bool> {
    task: &'a Task<3>,
    kind: Factorisation,
    offset: usize,
    /// The matrices of a block.
    group: usize,
    /// Those of the [`Panel`].
    top: usize,
    shape: [usize; 2],
    real: PhantomData<T>,
}

impl<T: Float, const COMPLEX: bool> Kernel for Launch<'_, T, COMPLEX> {
    #[inline(always)]
    fn run<W: Warp>(&self, warp: W, blocks: Range<usize>, shared: &mut Shared) {
        let Self {
            task: Task { operands: [a, extra, status], batch, .. }, group, top, shape, ..
        } = *self;
        let mut scratch = shared.start().cast::<T>();
        let by_columns = top < shape[0];
        let entries = Lanewise::<T, W, COMPLEX>::take(warp, &mut scratch, shape, by_columns);
        let tau = Lanewise::take(warp, &mut scratch, [shape[1], 1], true);
        let panel = Panel { entries, shape, top };
        // The matrices of a later block are fetched on either side of the arithmetic, where the
        // copies are not using the memory.
        let ahead = if group > 1 && self.task.is_dense(0) { group * a.bytes() } else { 0 };
        let (lead, entry_bytes) = (ahead.max(LOOKAHEAD_BYTES), a.element.size() as isize);
        let offsets = &mut [[0; MAX_LANES]; 3];
        for first in blocks.map(|block| block * group) {
            let (lanes, end) = (Lanes::<T, W>::COUNT, batch.count().min(first + group));
            set_batch_offsets(offsets, lanes, first..end, batch);
            let failures = &mut [0; MAX_LANES];
            let later = a.origin.offset(offsets[0][0] * entry_bytes).wrapping_add(lead);
            let fetch_half = |half: usize| {
                let lines = (half * ahead / 2..(half + 1) * ahead / 2).step_by(CACHE_LINE);
                lines.for_each(|line| prefetch_far(later.wrapping_add(line)));
            };
            // SAFETY: the matrices are this block's, and the scratch was sized for the panel.
            unsafe {
                self.copy::<W, true>(entries, &offsets[0]);
                fetch_half(0);
                match self.kind {
                    Factorisation::Lu => {
                        panel.lu(
                            Pivots { matrix: extra, offsets: &offsets[1], first_row: self.offset },
                            failures,
                        );
                    }
                    Factorisation::Cholesky => panel.cholesky(failures),
                    Factorisation::Qr => {
                        panel.qr(tau);
                        tau.copy::<false>(extra, &offsets[1]);
                    }
                }
                if self.kind != Factorisation::Qr {
                    panel.find_zero_minors(self.kind, a, &offsets[0], failures);
                }
                fetch_half(1);
                self.copy::<W, false>(entries, &offsets[0]);
                if self.kind != Factorisation::Qr {
                    self.report(status, &offsets[2][..if group > 1 { lanes } else { 1 }], failures);
                }
            }
        }
    }
}

impl<T: Float, const COMPLEX: bool> Launch<'_, T, COMPLEX> {
    /// Fetches the panel if `IN`, and else puts it back.
    #[inline(always)]
    unsafe fn copy<W: Warp, const IN: bool>(
        &self,
        entries: Lanewise<T, W, COMPLEX>,
        offsets: &Offsets,
    ) {
        let (a, top, lanes) = (&self.task.operands[0], self.top, Lanes::<T, W>::COUNT);
        // SAFETY: passed on to the caller.
        unsafe {
            if top == a.rows() {
                return entries.copy::<IN>(a, offsets);
            }
            entries.copy::<IN>(&a.with_rows(0..top), offsets);
            // A lane's matrix is every so many rows of the rest.
            let (whole, ragged) = ((a.rows() - top) / lanes, (a.rows() - top) % lanes);
            let mut strand = a.with_rows(top..top + whole);
            strand.strides.row *= lanes as isize;
            let rows_of = |count: usize| -> Offsets {
                let row = |lane: usize| lane.min(count - 1) as isize * a.strides.row;
                std::array::from_fn(|lane| offsets[0] + row(lane))
            };
            entries.starting_at(top, 0).copy::<IN>(&strand, &rows_of(lanes));
            if ragged > 0 {
                let (last, first_row) = (entries.starting_at(top + whole, 0), a.rows() - ragged);
                let exists =
                    lane_numbers(entries.warp).below(constant(entries.warp, ragged as f64));
                // Lanes without a row are zero in the panel, and repeat the last on their way back.
                for column in 0..if IN { 0 } else { a.columns() } {
                    let value = last.get(0, column);
                    last.set(0, column, value.or(exists, value.broadcast(ragged - 1)));
                }
                last.copy::<IN>(&a.with_rows(first_row..first_row + 1), &rows_of(ragged));
                for column in 0..if IN { a.columns() } else { 0 } {
                    let zero = Number::real(Lanes::zero(entries.warp));
                    last.set(0, column, last.get(0, column).or(exists, zero));
                }
            }
        }
    }

    /// Lanes that repeat the last matrix have its status too.
    #[inline(always)]
    unsafe fn report(&self, status: &Matrix, offsets: &[isize], failures: &[u32; MAX_LANES]) {
        let (first, start) = (status.entry::<u32>(0, 0), self.offset as u32);
        for (&offset, &failure) in offsets.iter().zip(failures) {
            let status = first.wrapping_offset(offset);
            // SAFETY: it is the status of one of the caller's matrices.
            unsafe {
                if start == 0 || failure != 0 && *status == 0 {
                    *status = start + failure;
                }
            }
        }
    }
}
