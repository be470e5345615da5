//! Judges from their factors whether matrices are [singular](crate::plan::singular) to working
//! precision.

mod by_lanes;
mod by_rows;

use std::marker::PhantomData;
use std::ops::Range;

pub(super) use by_lanes::error_ratios;
use warpmath_simt::{Error, Executor, Float, Grid, Kernel, Lanes, Level, MAX_LANES, Shared, Warp};

use super::lanewise::{Lanewise, room, set_batch_offsets};
use super::partial::read;
use crate::plan::cpu::is_in_lanes;
use crate::plan::{Factorisation, Matrix, Task};

/// Above this order, the way into the lanes costs more than working along the rows.
const MOST_IN_LANES: usize = 32;

pub(super) fn run<T: Float, const COMPLEX: bool>(
    executor: &mut Executor,
    kind: Factorisation,
    task: &Task<2>,
) -> Result<(), Error> {
    let (a, count, lanes) = (&task.operands[1], task.batch.count(), Level::active()?.lanes::<T>());
    let n = a.rows();
    let (group, entries) = match is_in_lanes(kind, a, count) && n <= MOST_IN_LANES {
        true => (lanes, (room([n, n]) + 2 * room([n, 1])) * lanes),
        false => (1, 2 * n.next_multiple_of(lanes)),
    };
    let grid = Grid::new(count.div_ceil(group), n * (50 + n * group.div_ceil(2)));
    let kernel = Launch::<T, COMPLEX> { task, kind, in_lanes: group > 1, real: PhantomData };
    executor.launch(grid.with_shared(entries * a.element.size()), &kernel)
}

struct Launch<'a, T, const COMPLEX: bool> {
    task: &'a Task<2>,
    kind: Factorisation,
    /// Whether a block has a matrix in each lane, and not just one.
    in_lanes: bool,
    real: PhantomData<T>,
}

impl<T: Float, const COMPLEX: bool> Kernel for Launch<'_, T, COMPLEX> {
    #[inline(always)]
    fn run<W: Warp>(&self, warp: W, blocks: Range<usize>, shared: &mut Shared) {
        let Self { task: Task { operands: [status, a], batch, alpha, .. }, kind, .. } = *self;
        let (lanes, n, mut scratch) = (Lanes::<T, W>::COUNT, a.rows(), shared.start().cast::<T>());
        if !self.in_lanes {
            for offsets in batch.iterations(blocks) {
                let own = a.moved(offsets[1]);
                // SAFETY: the matrix is this block's, and the scratch was sized for it.
                unsafe {
                    let ratio = by_rows::error_ratio::<T, W, COMPLEX>(warp, kind, &own, scratch);
                    report([status, a], offsets, ratio * alpha.re < 1.0);
                }
            }
            return;
        }
        let [factors, vector, squares] = [[n, n], [n, 1], [n, 1]]
            .map(|shape| Lanewise::<T, W, COMPLEX>::take(warp, &mut scratch, shape, false));
        let (offsets, limit) = (&mut [[0; MAX_LANES]; 2], T::nearest(1.0 / alpha.re));
        for first in blocks.map(|block| block * lanes) {
            let end = batch.count().min(first + lanes);
            set_batch_offsets(offsets, lanes, first..end, batch);
            // SAFETY: the matrices are this block's, and the scratch was sized for them.
            unsafe {
                factors.copy::<true>(a, &offsets[1]);
                let ratios = error_ratios(kind, n, [factors, vector, squares]);
                let regular = ratios.below(Lanes::splat(warp, limit)).votes();
                for lane in 0..end - first {
                    report(
                        [status, a],
                        offsets.each_ref().map(|all| all[lane]),
                        regular >> lane & 1 == 1,
                    );
                }
            }
        }
    }
}

/// Sets a status, given the verdict on `a` or on its factors.
///
/// # Safety
/// The offsets must be those of one of the caller's matrices.
#[inline(always)]
pub(super) unsafe fn report([status, a]: [&Matrix; 2], offsets: [isize; 2], is_regular: bool) {
    // SAFETY: the caller vouches for both.
    unsafe {
        let is_singular = !is_regular && is_finite(&a.moved(offsets[1]));
        *status.entry::<u32>(0, 0).offset(offsets[0]) = is_singular.into();
    }
}

/// # Safety
/// `a` must be readable.
#[cold]
unsafe fn is_finite(a: &Matrix) -> bool {
    // SAFETY: the entry is in `a`.
    let entry = |i, j| unsafe { read(a.element, a.part(i..i + 1, j..j + 1).origin.add(0)) };
    (0..a.rows()).all(|i| (0..a.columns()).all(|j| entry(i, j).is_finite()))
}
