//! Measures a conversion's loss on the CPU: converts each tile there and back, and compares.

use std::ops::Range;

use parking_lot::Mutex;
use warpmath_device::Result;
use warpmath_runtime::{ElementType::F64, RawView};
use warpmath_simt::{Global, Grid, Kernel, Lanes, Shared, Stores, ThreadPool, Warp};

use super::tuning::{BLOCK_ELEMENTS, LOSS_BLOCK_CYCLES, TILE};
use super::{Scratch, Tile, scratch};
use crate::loss::Tally;
use crate::plan::Plan;

/// # Safety
/// `plan` must have been made from `values`, which must have been acquired on this backend.
pub(crate) unsafe fn loss(pool: &ThreadPool, plan: &Plan, values: &RawView) -> Result<Tally> {
    let kernel = LossKernel { plan, values: values.origin(), total: Mutex::default() };
    let grid = Grid::new(plan.nest.count().div_ceil(BLOCK_ELEMENTS), LOSS_BLOCK_CYCLES);
    pool.launch(grid.with_shared(size_of::<Scratch>()), &kernel)?;
    Ok(kernel.total.into_inner())
}

struct LossKernel<'a> {
    plan: &'a Plan,
    values: Global<u8>,
    total: Mutex<Tally>,
}

impl Kernel for LossKernel<'_> {
    #[inline(always)]
    fn run<W: Warp>(&self, warp: W, blocks: Range<usize>, shared: &mut Shared) {
        let (plan, mut tally) = (self.plan, Tally::default());
        let [exact, stored, spare] = scratch(shared);
        let start = |tile: &mut Tile| tile.as_mut_ptr().cast::<u8>();
        for run in plan.runs(blocks, TILE / plan.parts) {
            // SAFETY: the run is a part of the view, and fits a tile in every format.
            unsafe {
                let values = plan.gather(self.values, run, spare);
                let values = values.convert(warp, F64, start(exact), Stores::Cached);
                (plan.round_by_rule(warp, values, run, stored))
                    .convert(warp, plan.to, start(spare), Stores::Cached)
                    .convert(warp, F64, start(stored), Stores::Cached);
            }
            let len = run.len * plan.parts;
            let padded = len.next_multiple_of(Lanes::<f64, W>::COUNT);
            exact[len..padded].fill(f64::NAN);
            let smallest_normal = plan.rule.smallest_normal;
            tally = tally.join(compare(warp, &exact[..padded], stored, smallest_normal));
        }
        let mut total = self.total.lock();
        *total = total.join(tally);
    }
}

#[inline(always)]
fn compare<W: Warp>(warp: W, exact: &[f64], stored: &[f64], smallest_normal: f64) -> Tally {
    let (zero, infinity) = (Lanes::zero(warp), Lanes::splat(warp, f64::INFINITY));
    let (mut counts, mut errors) = ([0; 3], [zero; 2]);
    for at in (0..exact.len()).step_by(Lanes::<f64, W>::COUNT) {
        let old = Lanes::read(warp, &exact[at..]).abs();
        let new = Lanes::read(warp, &stored[at..]).abs();
        let counted = zero.below(old).votes() & old.below(infinity).votes();
        let vanished = new.equals(zero).votes();
        let tiny = new.below(Lanes::splat(warp, smallest_normal)).votes();
        let votes = [new.equals(infinity).votes(), vanished, tiny & !vanished];
        for (count, votes) in counts.iter_mut().zip(votes) {
            *count += (votes & counted).count_ones() as usize;
        }
        // These comparisons leave out NaN, and so whatever is not finite before and after.
        let change = (new - old).abs();
        let change = change.below(infinity).select(change, zero);
        for (largest, error) in errors.iter_mut().zip([change, change / old]) {
            *largest = largest.below(error).select(error, *largest);
        }
    }
    Tally { counts, errors: [errors[0].largest(), errors[1].largest()] }
}
