//! Work that is a series of launches, and parallel either across items or within them.

use std::ops::Range;
use std::sync::OnceLock;

use crate::launch::MIN_CYCLES_PER_THREAD;
use crate::{Error, Grid, Kernel, Level, Shared, ThreadPool};

/// Runs a range of items with an executor.
type Items<'a> = &'a (dyn Fn(&mut Executor, Range<usize>) -> Result<(), Error> + Sync);

/// Who runs launches: a whole processor, or the one thread that was given an item.
#[derive(Debug)]
pub enum Executor<'a> {
    /// Every thread of a processor.
    Parallel(&'a ThreadPool),
    /// The calling thread, which keeps its shared memory from launch to launch.
    Serial(&'a mut Shared),
}

impl Executor<'_> {
    /// See [`ThreadPool::launch`].
    #[inline(always)]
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

    /// The most threads that a launch can use.
    pub fn threads(&self) -> usize {
        if let Self::Parallel(pool) = self { pool.threads() } else { 1 }
    }

    /// Runs `count` independent items of about `cycles` each, a range at a time.
    ///
    /// Each item goes to one thread, unless they are so few and so large that the team does
    /// better to share each of them.
    pub fn parallel_for(&mut self, count: usize, cycles: usize, items: Items) -> Result<(), Error> {
        match self {
            Self::Parallel(pool) if count > 1 && Self::splits(pool, count, cycles) => {
                let failure = OnceLock::new();
                pool.share_out(Grid::new(count, cycles), &|range, shared| {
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
        if Self::splits(pool, count, cycles) { count.min(pool.threads()) } else { 1 }
    }

    fn splits(pool: &ThreadPool, count: usize, cycles: usize) -> bool {
        let (threads, is_small) = (pool.threads(), cycles < 8 * MIN_CYCLES_PER_THREAD);
        is_small || count >= 4 * threads || count.is_multiple_of(threads)
    }
}
