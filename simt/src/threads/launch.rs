//! Grids, and how many threads run one.

use std::mem::ManuallyDrop;
use std::ops::Range;

use super::shares::Partition;
use super::trace;
use super::unoptimized::warn_if_large;
use crate::tuning::{
    CLAIM_TO_SETUP, MIN_CYCLES_PER_CLAIM, MIN_CYCLES_PER_ROUND, MIN_CYCLES_PER_THREAD,
    MIN_CYCLES_TO_SHARE,
};
use crate::{Error, Level, Shared, ThreadPool, Warp};

/// Code for a grid of independent blocks.
pub trait Kernel: Sync {
    /// Runs `blocks`. What a block computes must not depend on the range that it comes in.
    ///
    /// Mark it `#[inline(always)]`; see [`Warp::codelet`].
    fn run<W: Warp>(&self, warp: W, blocks: Range<usize>, shared: &mut Shared);
}

/// The size of a launch.
#[derive(Clone, Copy, Debug)]
pub struct Grid {
    pub(crate) blocks: usize,
    cycles_per_block: usize,
    setup_cycles: usize,
    pub(crate) shared_bytes: usize,
}

impl Grid {
    /// `cycles_per_block` is a rough guess, which decides how many threads are worth using.
    #[inline]
    pub fn new(blocks: usize, cycles_per_block: usize) -> Self {
        Self { blocks, cycles_per_block: cycles_per_block.max(1), setup_cycles: 0, shared_bytes: 0 }
    }

    /// Gives each block at least `bytes` of [`Shared`] memory.
    #[inline]
    pub fn with_shared(self, bytes: usize) -> Self {
        Self { shared_bytes: bytes, ..self }
    }

    /// Says that the kernel takes about so many `cycles` to start on each range of blocks, so that
    /// the ranges are made long enough to hide that.
    #[inline]
    pub fn with_setup(self, cycles: usize) -> Self {
        Self { setup_cycles: cycles, ..self }
    }

    /// The most threads that are worth using on work of so many `cycles`, however it is cut.
    #[inline]
    pub fn threads_for(cycles: usize) -> usize {
        if cycles < MIN_CYCLES_TO_SHARE { 1 } else { cycles / MIN_CYCLES_PER_THREAD }
    }

    #[inline]
    pub(super) fn cycles(self) -> usize {
        self.blocks.saturating_mul(self.cycles_per_block)
    }

    #[inline]
    pub(super) fn useful_threads(self) -> usize {
        let hiding_setup = self.cycles().checked_div(2 * CLAIM_TO_SETUP * self.setup_cycles);
        self.blocks.min(Self::threads_for(self.cycles())).min(hiding_setup.unwrap_or(usize::MAX))
    }
}

/// Runs a range of blocks with some scratch.
pub(super) type Blocks<'a> = &'a (dyn Fn(Range<usize>, &mut Shared) + Sync);

impl ThreadPool {
    /// Runs every block of `grid`, and returns when they are done. On an error none has run.
    #[inline]
    #[track_caller]
    pub fn launch(&self, grid: Grid, kernel: &impl Kernel) -> Result<(), Error> {
        let level = Level::active()?;
        if grid.shared_bytes == 0 && grid.blocks > 0 && grid.useful_threads() <= 1 {
            warn_if_large(grid.blocks, grid.cycles_per_block);
            level.run(kernel, 0..grid.blocks, &mut ManuallyDrop::new(Shared::NONE));
            return Ok(());
        }
        self.launch_scalar(grid, &move |blocks, shared| level.run(kernel, blocks, shared))
    }

    /// Runs every block of `grid` through a closure, for work that has no vector code. Unlike a
    /// [`Kernel`], it is not compiled once for each instruction set.
    #[track_caller]
    pub fn launch_scalar(&self, grid: Grid, run: Blocks) -> Result<(), Error> {
        warn_if_large(grid.blocks, grid.cycles_per_block);
        if grid.blocks == 0 {
            return Ok(());
        }
        if grid.useful_threads() <= 1 || self.threads() == 1 {
            run(0..grid.blocks, &mut Shared::lease(grid.shared_bytes)?);
            return Ok(());
        }
        self.share(grid, grid.useful_threads(), run, &mut || {})
    }

    /// Runs `grid` on up to so many `threads`, of which the caller first runs `lead`.
    #[track_caller]
    pub(super) fn share(
        &self,
        grid: Grid,
        threads: usize,
        run: Blocks,
        lead: &mut dyn FnMut(),
    ) -> Result<(), Error> {
        let threads = threads.min(self.threads());
        let least_cycles = MIN_CYCLES_PER_CLAIM
            .max(MIN_CYCLES_PER_ROUND / threads)
            .max(CLAIM_TO_SETUP * grid.setup_cycles);
        let least_grain = least_cycles.div_ceil(grid.cycles_per_block);
        let partition = Partition::new(grid.blocks, threads, least_grain);
        if let Some(outcome) = trace::try_launch(self, &partition, grid.shared_bytes, lead, run) {
            return outcome;
        }
        let own = &mut Shared::lease(grid.shared_bytes)?;
        self.with_team(threads - 1, &mut |team, recruiter| {
            if !team.is_worth_calling(grid.cycles()) {
                lead();
                return run(0..grid.blocks, own);
            }
            let launch = team.next_launch();
            let (claims, number) = (launch.claims, launch.number);
            let drain = move |thread: usize, shared: &mut Shared| {
                claims.drain(number, &partition, thread, |blocks| run(blocks, shared));
            };
            let help = move |seat: usize| {
                // A helper that gets no scratch leaves the blocks to the others.
                if let Ok(mut shared) = Shared::lease(grid.shared_bytes) {
                    drain(seat + 1, &mut shared);
                }
            };
            launch.offer(threads - 1, recruiter, &help, &mut || {
                lead();
                drain(0, own);
            });
        });
        Ok(())
    }
}
