//! Deals a batch out to the threads in groups, which are a register of problems or one problem.

use std::ops::Range;
use std::sync::OnceLock;

use warpmath_device::{Error, Result};
use warpmath_runtime::{LoopNest, RawView};
use warpmath_simt::{Float, Grid, Kernel, Lanes, Level, MAX_LANES, Shared, ThreadPool, Warp};

use super::{One, Precision, Reals, Scratch};

/// The most scratch for a register of problems, which should stay in L2.
const MAX_GROUP_BYTES: usize = 1 << 20;

/// The work on the problems of a batch.
pub(crate) trait Groups: Sync {
    type Lane: Precision;

    /// The scratch of a group whose real numbers have so many bytes.
    fn scratch_bytes(&self, real_bytes: usize) -> usize;
    /// A rough cost of a group.
    fn cycles(&self) -> usize;
    /// Works on a register of problems, from the `first` on. Lanes past the end repeat the last problem.
    fn in_lanes<W: Warp>(&self, first: usize, scratch: Scratch<Lanes<Self::Lane, W>>);
    /// Works on one problem, for which it may use the pool.
    fn alone<W: Warp>(&self, number: usize, scratch: Scratch<One<Self::Lane, W>>) -> Result<()>;
}

/// Runs `work` once on each of so many problems.
pub(crate) fn run_groups<G: Groups>(pool: &ThreadPool, count: usize, work: &G) -> Result<()> {
    let (lanes, size) = (Level::active()?.lanes::<G::Lane>(), size_of::<G::Lane>());
    let fits = work.scratch_bytes(lanes * size) <= MAX_GROUP_BYTES;
    let lanes = if fits && 2 * count > lanes { lanes } else { 1 };
    // A few large problems take turns, and each has all the threads.
    let cycles = if !fits && count < pool.threads() { 1 } else { work.cycles() };
    let grid =
        Grid::new(count.div_ceil(lanes), cycles).with_shared(work.scratch_bytes(lanes * size));
    let kernel = Dealer { work, lanes, failure: OnceLock::new() };
    pool.launch(grid, &kernel)?;
    kernel.failure.into_inner().map_or(Ok(()), Err)
}

struct Dealer<'a, G> {
    work: &'a G,
    lanes: usize,
    failure: OnceLock<Error>,
}

impl<G: Groups> Kernel for Dealer<'_, G> {
    #[inline(always)]
    fn run<W: Warp>(&self, warp: W, blocks: Range<usize>, shared: &mut Shared) {
        for block in blocks {
            if self.lanes > 1 {
                self.work.in_lanes(block * self.lanes, Scratch::new(shared, Lanes::zero(warp)));
            } else if let Err(cause) =
                self.work.alone(block, Scratch::new(shared, One(Float::ZERO, warp)))
            {
                self.failure.get_or_init(|| cause);
            }
        }
    }
}

/// Where each of `N` operands starts, for the problem in each lane of a group.
pub(crate) struct Origins<const N: usize>([[*mut u8; MAX_LANES]; N]);

// SAFETY: they are only addresses, and whoever follows one answers for that.
unsafe impl<const N: usize> Sync for Origins<N> {}

impl<const N: usize> Origins<N> {
    /// `member` gives each lane its member of the batch. One past the end stands for the last.
    #[inline(always)]
    pub fn new<R: Reals>(
        batch: &LoopNest<N>,
        views: [&RawView; N],
        member: impl Fn(usize) -> usize,
    ) -> Self {
        let (mut origins, last) = ([[std::ptr::null_mut(); MAX_LANES]; N], batch.count() - 1);
        let starts = views.map(|view| (view.origin::<u8>().add(0), view.element().size() as isize));
        for (lane, member) in (0..R::LANES).map(member).enumerate() {
            let offsets = batch.offsets(last.min(member));
            for ((lanes, (start, size)), offset) in origins.iter_mut().zip(starts).zip(offsets) {
                lanes[lane] = start.wrapping_offset(offset * size);
            }
        }
        Self(origins)
    }

    /// The address that is so many values of `T` from a lane's origin.
    #[inline(always)]
    pub fn at<T>(&self, operand: usize, lane: usize, offset: isize) -> *mut T {
        self.0[operand][lane].cast::<T>().wrapping_offset(offset)
    }
}
