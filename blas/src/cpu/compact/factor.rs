//! The kernel that factorises a small matrix in each lane.
//! It copies a [`Panel`] in, runs an unblocked factorisation, and copies it back.

use std::marker::PhantomData;
use std::ops::Range;

use warpmath_device::Result;
use warpmath_simt::{Error, Executor, Float, Grid, Kernel, Lanes, Level, MAX_LANES, Shared, Warp};

use super::lu::Pivots;
use super::matrix::{CompactMatrix, compact_entries, set_batch_offsets};
use super::panel::Panel;
use super::prefetch::LaterMatrices;
use crate::engine::{FactorTask, Factorisation};

pub(in crate::cpu) fn run<T: Float, const COMPLEX: bool>(
    executor: &mut Executor,
    task: &FactorTask,
) -> Result<(), Error> {
    let (a, count, lanes) = (&task.a, task.batch.count(), Level::active()?.lanes::<T>());
    let shape = a.shape();
    let bytes =
        (compact_entries(shape) + compact_entries([a.columns(), 1])) * lanes * a.element().size();
    let grid = Grid::new(count.div_ceil(lanes), shape[0] * shape[1] * (10 + shape[1] / 2));
    let kernel = FactorKernel::<T, COMPLEX> { task, real: PhantomData };
    executor.launch(grid.with_shared(bytes), &kernel)
}

struct FactorKernel<'a, T, const COMPLEX: bool> {
    task: &'a FactorTask,
    real: PhantomData<T>,
}

impl<T: Float, const COMPLEX: bool> Kernel for FactorKernel<'_, T, COMPLEX> {
    #[inline(always)]
    fn run<W: Warp>(&self, warp: W, blocks: Range<usize>, shared: &mut Shared) {
        let task @ FactorTask { kind, a, batch, .. } = self.task;
        let (shape, lanes, mut scratch) =
            (a.shape(), Lanes::<T, W>::COUNT, shared.start().cast::<T>());
        let entries = CompactMatrix::<T, W, COMPLEX>::take(warp, &mut scratch, shape, false);
        let tau = CompactMatrix::take(warp, &mut scratch, [shape[1], 1], true);
        let panel = Panel { entries, shape };
        let block_bytes = if a.is_dense(batch) { lanes * a.bytes() } else { 0 };
        let offsets = &mut [[0; MAX_LANES]; 3];
        for first in blocks.map(|block| block * lanes) {
            let end = batch.count().min(first + lanes);
            set_batch_offsets(offsets, lanes, first..end, batch);
            let failures = &mut [0; MAX_LANES];
            let own = a.pick(offsets);
            let later = LaterMatrices::after(&a.moved(own[0]), block_bytes);
            // SAFETY: the matrices are this block's, and the scratch was sized for the panel.
            unsafe {
                entries.copy::<true>(a, own);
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
                entries.copy::<false>(a, own);
                if let Some(status) = &task.status {
                    // Lanes that repeat the last matrix have its status too.
                    for (&offset, &failure) in status.pick(offsets)[..lanes].iter().zip(&*failures)
                    {
                        report(
                            status.entry::<u32>(0, 0).wrapping_offset(offset),
                            task.first_row,
                            failure,
                        );
                    }
                }
            }
        }
    }
}

/// Writes the `status` of a panel that starts at `first_row`, unless an earlier panel failed.
/// `failure` is 0, or one more than the first step that failed.
///
/// # Safety
/// The status must be this thread's.
#[inline(always)]
pub(in crate::cpu) unsafe fn report(status: *mut u32, first_row: usize, failure: u32) {
    // SAFETY: the caller vouches for the status.
    unsafe {
        if first_row == 0 || failure != 0 && *status == 0 {
            *status = first_row as u32 + failure;
        }
    }
}
