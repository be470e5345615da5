//! Deals the blocks of a grid out to threads.

use std::mem::ManuallyDrop;
use std::ops::Range;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use super::unoptimized::warn_if_large;
use crate::tuning::{CLAIMS_PER_SHARE, MIN_CYCLES_PER_CLAIM, MIN_CYCLES_PER_THREAD};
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
    pub(crate) shared_bytes: usize,
}

impl Grid {
    /// `cycles_per_block` is a rough guess, which decides how many threads are worth waking.
    #[inline]
    pub fn new(blocks: usize, cycles_per_block: usize) -> Self {
        Self { blocks, cycles_per_block: cycles_per_block.max(1), shared_bytes: 0 }
    }

    /// Gives each block at least `bytes` of [`Shared`] memory.
    #[inline]
    pub fn with_shared(self, bytes: usize) -> Self {
        Self { shared_bytes: bytes, ..self }
    }

    #[inline]
    fn useful_threads(self) -> usize {
        self.blocks.min(self.blocks.saturating_mul(self.cycles_per_block) / MIN_CYCLES_PER_THREAD)
    }
}

impl ThreadPool {
    /// Runs every block of `grid`, and returns when they are done. On an error none has run.
    #[inline]
    pub fn launch(&self, grid: Grid, kernel: &impl Kernel) -> Result<(), Error> {
        let level = Level::active()?;
        warn_if_large(grid.blocks, grid.cycles_per_block);
        if grid.shared_bytes == 0 && grid.blocks > 0 && grid.useful_threads() <= 1 {
            level.run(kernel, 0..grid.blocks, &mut ManuallyDrop::new(Shared::NONE));
            return Ok(());
        }
        self.launch_scalar(grid, &move |blocks, shared| level.run(kernel, blocks, shared))
    }

    /// Runs every block of `grid` through a closure, for work that has no vector code. Unlike a
    /// [`Kernel`], it is not compiled once for each instruction set.
    pub fn launch_scalar(
        &self,
        grid: Grid,
        run: &(dyn Fn(Range<usize>, &mut Shared) + Sync),
    ) -> Result<(), Error> {
        if grid.blocks == 0 {
            return Ok(());
        }
        let mut own = Shared::lease(grid.shared_bytes)?;
        if grid.useful_threads() <= 1 || self.threads() == 1 {
            run(0..grid.blocks, &mut own);
            return Ok(());
        }
        let threads = grid.useful_threads().min(self.threads());
        let queue = Queue::new(grid, threads);
        let drain = |shared: &mut Shared| {
            while let Some(blocks) = queue.claim() {
                run(blocks, shared);
            }
        };
        let help = || {
            // A helper that gets no scratch leaves the blocks to the others.
            if let Ok(mut shared) = Shared::lease(grid.shared_bytes) {
                drain(&mut shared);
            }
        };
        self.with_helpers(threads - 1, &help, || drain(&mut own));
        Ok(())
    }
}

/// Guided self-scheduling: hands out long runs of blocks at first and short ones at the end, so that
/// the threads finish together.
struct Queue {
    next: AtomicUsize,
    blocks: usize,
    threads: usize,
    shortest: usize,
}

impl Queue {
    fn new(grid: Grid, threads: usize) -> Self {
        let shortest = MIN_CYCLES_PER_CLAIM.div_ceil(grid.cycles_per_block);
        Self { next: AtomicUsize::new(0), blocks: grid.blocks, threads, shortest }
    }

    fn claim(&self) -> Option<Range<usize>> {
        let end_from = |start: usize| {
            let left = self.blocks - start;
            start + (left / (CLAIMS_PER_SHARE * self.threads)).max(self.shortest).min(left)
        };
        let advance = |start| (start < self.blocks).then(|| end_from(start));
        let start = self.next.fetch_update(Relaxed, Relaxed, advance).ok()?;
        Some(start..end_from(start))
    }
}
