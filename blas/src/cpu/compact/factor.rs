//! The kernel that factorises what fits the cache: a small matrix in each lane, or one tall panel
//! across the lanes. It copies a [`Panel`] in, runs an unblocked factorisation, and copies it back.

use std::marker::PhantomData;
use std::ops::Range;

use warpmath_device::Result;
use warpmath_simt::complex::Split;
use warpmath_simt::{Error, Executor, Float, Grid, Kernel, Lanes, Level, MAX_LANES, Shared, Warp};

use super::arithmetic::{constant, lane_numbers};
use super::lu::Pivots;
use super::matrix::{CompactMatrix, Offsets, compact_entries, set_batch_offsets};
use super::panel::Panel;
use super::prefetch::LaterMatrices;
use crate::engine::{FactorTask, Factorisation, Matrix, Strides};
use crate::plan::cpu::PanelLayout;

pub(in crate::cpu) fn run<T: Float, const COMPLEX: bool>(
    executor: &mut Executor,
    task: &FactorTask,
    layout: PanelLayout,
) -> Result<(), Error> {
    let (a, count, lanes) = (&task.a, task.batch.count(), Level::active()?.lanes::<T>());
    let (group, top) = match layout == PanelLayout::Compact {
        true => (lanes, a.rows()),
        false => (1, a.diagonal().rows()),
    };
    let shape = [top + (a.rows() - top).div_ceil(lanes), a.columns()];
    let bytes =
        (compact_entries(shape) + compact_entries([a.columns(), 1])) * lanes * a.element().size();
    let grid = Grid::new(count.div_ceil(group), shape[0] * shape[1] * (10 + shape[1] / 2));
    let kernel = FactorKernel::<T, COMPLEX> { task, group, top, shape, real: PhantomData };
    executor.launch(grid.with_shared(bytes), &kernel)
}

struct FactorKernel<'a, T, const COMPLEX: bool> {
    task: &'a FactorTask,
    /// The matrices of a block.
    group: usize,
    /// The `top` and the `shape` of the [`Panel`].
    top: usize,
    shape: [usize; 2],
    real: PhantomData<T>,
}

impl<T: Float, const COMPLEX: bool> Kernel for FactorKernel<'_, T, COMPLEX> {
    #[inline(always)]
    fn run<W: Warp>(&self, warp: W, blocks: Range<usize>, shared: &mut Shared) {
        let Self { task: task @ FactorTask { kind, a, batch, .. }, group, top, shape, .. } = *self;
        let mut scratch = shared.start().cast::<T>();
        let by_columns = top < shape[0];
        let entries = CompactMatrix::<T, W, COMPLEX>::take(warp, &mut scratch, shape, by_columns);
        let tau = CompactMatrix::take(warp, &mut scratch, [shape[1], 1], true);
        let panel = Panel { entries, shape, top };
        let block_bytes = if group > 1 && a.is_dense(batch) { group * a.bytes() } else { 0 };
        let offsets = &mut [[0; MAX_LANES]; 3];
        for first in blocks.map(|block| block * group) {
            let (lanes, end) = (Lanes::<T, W>::COUNT, batch.count().min(first + group));
            set_batch_offsets(offsets, lanes, first..end, batch);
            let failures = &mut [0; MAX_LANES];
            let own = a.pick(offsets);
            let later = LaterMatrices::after(&a.moved(own[0]), block_bytes);
            // SAFETY: the matrices are this block's, and the scratch was sized for the panel.
            unsafe {
                self.copy::<W, true>(entries, own);
                later.prefetch_half(0);
                if let Some(pivots) = &task.pivots {
                    let (offsets, first_row) = (pivots.pick(offsets), task.first_row);
                    panel.lu(Pivots { matrix: pivots, offsets, first_row }, failures);
                } else if let Some(stored_tau) = &task.tau {
                    panel.qr(tau);
                    tau.copy::<false>(stored_tau, stored_tau.pick(offsets));
                } else {
                    panel.cholesky(failures);
                }
                if *kind != Factorisation::Qr {
                    panel.find_zero_minors(*kind, a, own, failures);
                }
                later.prefetch_half(1);
                self.copy::<W, false>(entries, own);
                if let Some(status) = &task.status {
                    self.report(
                        status,
                        &status.pick(offsets)[..if group > 1 { lanes } else { 1 }],
                        failures,
                    );
                }
            }
        }
    }
}

impl<T: Float, const COMPLEX: bool> FactorKernel<'_, T, COMPLEX> {
    /// Copies the panel from `a` if `IN`, and else back.
    ///
    /// # Safety
    /// The offsets must be those of this block's matrices, and `entries` must have the panel's
    /// shape.
    #[inline(always)]
    unsafe fn copy<W: Warp, const IN: bool>(
        &self,
        entries: CompactMatrix<T, W, COMPLEX>,
        offsets: &Offsets,
    ) {
        let (a, top, lanes) = (&*self.task.a, self.top, Lanes::<T, W>::COUNT);
        // SAFETY: the top, the strands and the ragged row cover each row of `a` once, and fit the
        // panel.
        unsafe {
            if top == a.rows() {
                return entries.copy::<IN>(a, offsets);
            }
            entries.copy::<IN>(&a.with_rows(0..top), offsets);
            // Lane `i` gets rows `i`, `i + lanes`, `i + 2 lanes` and so on of the rest.
            let (whole, ragged) = ((a.rows() - top) / lanes, (a.rows() - top) % lanes);
            let strides = Strides { row: a.strides().row * lanes as isize, ..a.strides() };
            let strand = a.with_rows(top..top + whole).with_layout([whole, a.columns()], strides);
            let rows_of = |count: usize| -> Offsets {
                let row = |lane: usize| lane.min(count - 1) as isize * a.strides().row;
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
                    last.set(0, column, Split::select(exists, value, value.broadcast(ragged - 1)));
                }
                last.copy::<IN>(&a.with_rows(first_row..first_row + 1), &rows_of(ragged));
                for column in 0..if IN { a.columns() } else { 0 } {
                    let zero = Split::real(Lanes::zero(entries.warp));
                    last.set(0, column, Split::select(exists, last.get(0, column), zero));
                }
            }
        }
    }

    /// Writes each lane's status. Lanes that repeat the last matrix have its status too.
    ///
    /// # Safety
    /// The offsets must be those of this block's statuses.
    #[inline(always)]
    unsafe fn report(&self, status: &Matrix, offsets: &[isize], failures: &[u32; MAX_LANES]) {
        let (first, start) = (status.entry::<u32>(0, 0), self.task.first_row as u32);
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
