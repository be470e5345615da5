//! The kernel that judges from their factors whether matrices are [singular](crate::plan::singular)
//! to working precision.

mod by_rows;
pub(super) mod compact;

use std::marker::PhantomData;
use std::ops::Range;

use warpmath_device::Result;
use warpmath_simt::{Error, Executor, Float, Grid, Kernel, Lanes, Level, MAX_LANES, Shared, Warp};

use super::compact::matrix::{CompactMatrix, compact_entries, set_batch_offsets};
use super::entries::read_entry;
use crate::engine::{Matrix, SingularTask};
use crate::plan::cpu::PanelLayout;
use crate::plan::cpu::tuning::MAX_COMPACT_SINGULAR_ORDER;
use compact::error_ratios;

pub(super) fn run<T: Float, const COMPLEX: bool>(
    executor: &mut Executor,
    task: &SingularTask,
) -> Result<(), Error> {
    let (a, count, lanes) = (&task.factors, task.batch.count(), Level::active()?.lanes::<T>());
    let n = a.rows();
    let (group, entries) = match PanelLayout::new(task.kind, a, count) == PanelLayout::Compact
        && n <= MAX_COMPACT_SINGULAR_ORDER
    {
        true => (lanes, (compact_entries([n, n]) + 2 * compact_entries([n, 1])) * lanes),
        false => (1, 2 * n.next_multiple_of(lanes)),
    };
    let grid = Grid::new(count.div_ceil(group), n * (50 + n * group.div_ceil(2)));
    let kernel = SingularKernel::<T, COMPLEX> { task, in_lanes: group > 1, real: PhantomData };
    executor.launch(grid.with_shared(entries * a.element().size()), &kernel)
}

struct SingularKernel<'a, T, const COMPLEX: bool> {
    task: &'a SingularTask,
    /// True if a block has a matrix in each lane, and not just one.
    in_lanes: bool,
    real: PhantomData<T>,
}

impl<T: Float, const COMPLEX: bool> Kernel for SingularKernel<'_, T, COMPLEX> {
    #[inline(always)]
    fn run<W: Warp>(&self, warp: W, blocks: Range<usize>, shared: &mut Shared) {
        let SingularTask { kind, ref status, factors: ref a, ref batch, tolerance } = *self.task;
        let (lanes, n, mut scratch) = (Lanes::<T, W>::COUNT, a.rows(), shared.start().cast::<T>());
        if !self.in_lanes {
            for offsets in batch.iterations(blocks) {
                let own = a.at(offsets);
                // SAFETY: the matrix is this block's, and the scratch was sized for it.
                unsafe {
                    let ratio = by_rows::error_ratio::<T, W, COMPLEX>(warp, kind, &own, scratch);
                    report_singular(
                        status.at(offsets).entry(0, 0),
                        &own,
                        0,
                        ratio * tolerance < 1.0,
                    );
                }
            }
            return;
        }
        let [factors, vector, squares] = [[n, n], [n, 1], [n, 1]]
            .map(|shape| CompactMatrix::<T, W, COMPLEX>::take(warp, &mut scratch, shape, false));
        let (offsets, limit) = (&mut [[0; MAX_LANES]; 2], T::nearest(1.0 / tolerance));
        for first in blocks.map(|block| block * lanes) {
            let end = batch.count().min(first + lanes);
            set_batch_offsets(offsets, lanes, first..end, batch);
            // SAFETY: the matrices are this block's, and the scratch was sized for them.
            unsafe {
                factors.copy::<true>(a, a.pick(offsets));
                let ratios = error_ratios(kind, n, [factors, vector, squares]);
                let regular = ratios.below(Lanes::splat(warp, limit)).votes();
                for lane in 0..end - first {
                    let status = status.entry::<u32>(0, 0).offset(status.pick(offsets)[lane]);
                    report_singular(status, a, a.pick(offsets)[lane], regular >> lane & 1 == 1);
                }
            }
        }
    }
}

/// Sets `status` to 1 if the matrix at `offset` failed the test, unless an infinity or NaN in it
/// explains that.
///
/// # Safety
/// `status` must be this thread's to write, and that matrix of `a` readable.
#[inline(always)]
pub(super) unsafe fn report_singular(
    status: *mut u32,
    a: &Matrix,
    offset: isize,
    is_regular: bool,
) {
    // SAFETY: the caller vouches for both.
    unsafe {
        let is_singular = !is_regular && is_finite(&a.moved(offset));
        *status = is_singular.into();
    }
}

/// # Safety
/// `a` must be readable.
#[cold]
unsafe fn is_finite(a: &Matrix) -> bool {
    // SAFETY: the entry is in `a`.
    let entry = |i, j| unsafe { read_entry(a.element(), a.part(i..i + 1, j..j + 1).start()) };
    (0..a.rows()).all(|i| (0..a.columns()).all(|j| entry(i, j).is_finite()))
}
