//! Work that is a series of launches, and parallel either across items or within them.

use std::ops::Range;
use std::sync::OnceLock;

use super::latency;
use super::launch::Blocks;
use super::unoptimized::warn_if_large;
use crate::tuning::{
    BALANCED_ITEMS_PER_THREAD, LEAD_CYCLES_PER_SPEED_UP, MAX_NEAR_LATENCY,
    MIN_CYCLES_OF_SPLIT_ITEM, MIN_DISTANT_THREADS,
};
use crate::{Error, Grid, Kernel, Level, Shared, ThreadPool, cache};

/// Runs a range of items with an executor.
type Items<'a> = &'a (dyn Fn(&mut Executor, Range<usize>) -> Result<(), Error> + Sync);

/// Who runs launches: a whole pool, or the one thread that was given an item.
#[derive(Debug)]
pub enum Executor<'a> {
    /// Every thread of a pool.
    Parallel(&'a ThreadPool),
    /// The calling thread, which keeps its shared memory from launch to launch.
    Serial(&'a mut Shared),
}

impl Executor<'_> {
    /// Runs every block of `grid`, and returns when they are done. On an error none has run.
    #[inline(always)]
    #[track_caller]
    pub fn launch(&mut self, grid: Grid, kernel: &impl Kernel) -> Result<(), Error> {
        match self {
            Self::Parallel(pool) => pool.launch(grid, kernel),
            Self::Serial(shared) => {
                shared.reserve(grid.shared_bytes)?;
                Level::active()?.run(kernel, 0..grid.blocks, shared);
                Ok(())
            }
        }
    }

    /// Runs every block of `grid` through a closure, as [`ThreadPool::launch_scalar`] does.
    #[track_caller]
    pub fn launch_scalar(&mut self, grid: Grid, run: Blocks) -> Result<(), Error> {
        match self {
            Self::Parallel(pool) => pool.launch_scalar(grid, run),
            Self::Serial(shared) => {
                shared.reserve(grid.shared_bytes)?;
                run(0..grid.blocks, shared);
                Ok(())
            }
        }
    }

    /// Runs `lead`, of about `lead_cycles`, and the blocks of `grid`, which must not depend on each
    /// other. This is the look-ahead of a factorisation.
    ///
    /// The calling thread runs `lead` while the others start on the grid. If their help would
    /// save more time than the grid takes, `lead` gets all the threads instead, and the grid follows.
    #[track_caller]
    pub fn launch_beside(
        &mut self,
        lead_cycles: usize,
        lead: &mut dyn FnMut(&mut Executor),
        grid: Grid,
        run: Blocks,
    ) -> Result<(), Error> {
        let threads = self.threads().min(grid.useful_threads() + 1);
        // On all threads, the lead would be `1 + lead_cycles / LEAD_CYCLES_PER_SPEED_UP` times as fast.
        let saved = lead_cycles as f64
            * (lead_cycles as f64 / (lead_cycles as f64 + LEAD_CYCLES_PER_SPEED_UP));
        match self {
            Self::Parallel(pool) if threads > 1 && (grid.cycles() / threads) as f64 >= saved => {
                pool.share(grid, threads, run, &mut || {
                    lead(&mut Executor::Serial(&mut { Shared::NONE }));
                })
            }
            _ => {
                lead(self);
                self.launch_scalar(grid, run)
            }
        }
    }

    /// The most threads that a launch can use.
    pub fn threads(&self) -> usize {
        if let Self::Parallel(pool) = self { pool.threads() } else { 1 }
    }

    /// True if the threads gain on work like an FFT, whose `bytes` all change threads between two
    /// launches. A few threads on distant cores would lose to one that keeps them in its own cache.
    pub fn gains_by_exchanging(&self, bytes: usize) -> bool {
        let (threads, fits_cache) = (self.threads(), bytes <= 2 * cache::sizes().l2);
        let are_distant = || latency::latest() > MAX_NEAR_LATENCY;
        threads > 1 && !(fits_cache && threads < MIN_DISTANT_THREADS && are_distant())
    }

    /// Runs `count` independent items of about `cycles` each, a range at a time.
    ///
    /// Each item goes to one thread, unless they are so few and so large that it is better to
    /// run them one after another, each on all threads.
    #[track_caller]
    pub fn parallel_for(&mut self, count: usize, cycles: usize, items: Items) -> Result<(), Error> {
        warn_if_large(count, cycles);
        match self {
            Self::Parallel(pool) if count > 1 && Self::deals_whole_items(pool, count, cycles) => {
                let failure = OnceLock::new();
                pool.launch_scalar(Grid::new(count, cycles), &|range, shared| {
                    if let Err(cause) = items(&mut Executor::Serial(shared), range) {
                        failure.get_or_init(|| cause);
                    }
                })?;
                failure.into_inner().map_or(Ok(()), Err)
            }
            _ => items(self, 0..count),
        }
    }

    /// How many items of a call to [`parallel_for`](Self::parallel_for) can be under way at once.
    pub fn items_at_once(pool: &ThreadPool, count: usize, cycles: usize) -> usize {
        if Self::deals_whole_items(pool, count, cycles) { count.min(pool.threads()) } else { 1 }
    }

    fn deals_whole_items(pool: &ThreadPool, count: usize, cycles: usize) -> bool {
        let (threads, is_small) = (pool.threads(), cycles < MIN_CYCLES_OF_SPLIT_ITEM);
        is_small || count >= BALANCED_ITEMS_PER_THREAD * threads || count.is_multiple_of(threads)
    }
}
