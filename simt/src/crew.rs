//! Work that is a series of launches, and parallel either across items or within them.

use std::ops::Range;
use std::sync::OnceLock;

use crate::launch::MIN_CYCLES_PER_THREAD;
use crate::{Error, Grid, Kernel, Level, Processor, Shared};

/// Runs a range of items with a crew.
type Items<'a> = &'a (dyn Fn(&mut Crew, Range<usize>) -> Result<(), Error> + Sync);

/// Who runs launches: a whole processor, or the one thread that was given an item.
#[derive(Debug)]
pub enum Crew<'a> {
    /// Every thread of a processor.
    Team(&'a Processor),
    /// The calling thread, which keeps its shared memory from launch to launch.
    Alone(&'a mut Shared),
}

impl Crew<'_> {
    /// See [`Processor::launch`].
    #[inline(always)]
    pub fn launch(&mut self, grid: Grid, kernel: &impl Kernel) -> Result<(), Error> {
        match self {
            Self::Team(processor) => processor.launch(grid, kernel),
            Self::Alone(shared) => {
                shared.reserve(grid.shared_bytes)?;
                Level::active()?.run(kernel, 0..grid.blocks, shared);
                Ok(())
            }
        }
    }

    /// The most threads that a launch can use.
    pub fn threads(&self) -> usize {
        if let Self::Team(processor) = self { processor.threads() } else { 1 }
    }

    /// Runs `count` independent items of about `cycles` each, a range at a time.
    ///
    /// Each item goes to one thread, unless they are so few and so large that the team does
    /// better to share each of them.
    pub fn share(&mut self, count: usize, cycles: usize, items: Items) -> Result<(), Error> {
        match self {
            Self::Team(processor) if count > 1 && Self::splits(processor, count, cycles) => {
                let failure = OnceLock::new();
                processor.share_out(Grid::new(count, cycles), &|range, shared| {
                    if let Err(cause) = items(&mut Crew::Alone(shared), range) {
                        failure.get_or_init(|| cause);
                    }
                })?;
                failure.into_inner().map_or(Ok(()), Err)
            }
            _ => items(self, 0..count),
        }
    }

    /// How many items of a call to [`share`](Self::share) can be under way at once.
    pub fn items_at_once(processor: &Processor, count: usize, cycles: usize) -> usize {
        if Self::splits(processor, count, cycles) { count.min(processor.threads()) } else { 1 }
    }

    fn splits(processor: &Processor, count: usize, cycles: usize) -> bool {
        let (threads, is_small) = (processor.threads(), cycles < 8 * MIN_CYCLES_PER_THREAD);
        is_small || count >= 4 * threads || count.is_multiple_of(threads)
    }
}
