//! The threads that run launches.

use std::error::Error as _;
use std::sync::{Arc, LazyLock};

use rayon::ThreadPoolBuilder;

use super::board::Board;
use crate::Error;

/// The threads that run launches: the caller, and helpers from a rayon pool.
#[derive(Clone, Debug)]
pub struct ThreadPool {
    own: Option<Arc<OwnPool>>,
}

#[derive(Debug)]
struct OwnPool {
    pool: rayon::ThreadPool,
    board: Arc<Board>,
}

thread_local! {
    /// Rayon gives the ambient pool no identity, but a thread's ambient pool never changes.
    static AMBIENT_BOARD: Arc<Board> = Arc::default();
}

/// Rayon would start its global pool at the first use, and panic if the system refuses threads.
/// Only that refusal has a source: the other error says that the pool is already there.
static GLOBAL_POOL_RUNS: LazyLock<bool> = LazyLock::new(|| {
    ThreadPoolBuilder::new().build_global().err().is_none_or(|cause| cause.source().is_none())
});

impl ThreadPool {
    /// Uses the rayon pool of whoever launches, which is the global one by default.
    pub const fn ambient() -> Self {
        Self { own: None }
    }

    /// Uses `count` threads, of which the caller of a launch is one.
    pub fn with_threads(count: usize) -> Result<Self, Error> {
        let pool = ThreadPoolBuilder::new()
            .num_threads(count)
            .thread_name(|index| format!("warpmath-{index}"))
            .build()
            .map_err(|cause| Error::Threads(cause.to_string()))?;
        Ok(Self { own: Some(Arc::new(OwnPool { pool, board: Arc::default() })) })
    }

    /// The most threads that a launch can use. It is 1 if the global pool could not start.
    pub fn threads(&self) -> usize {
        match &self.own {
            Some(own) => own.pool.current_num_threads(),
            None if rayon::current_thread_index().is_some() || *GLOBAL_POOL_RUNS => {
                rayon::current_num_threads()
            }
            None => 1,
        }
    }

    /// Runs `work` on the calling thread, while up to `count` idle threads each run `help`.
    ///
    /// No helper may ever come, so `work` must do whatever they leave. The call then waits for the
    /// helpers that have started, and runs nothing else meanwhile. A helper's panic is resumed here.
    pub fn with_helpers<R>(
        &self,
        count: usize,
        help: &(dyn Fn() + Sync),
        work: impl FnOnce() -> R,
    ) -> R {
        let threads = self.threads();
        let count = count.min(threads - 1);
        if count == 0 {
            return work();
        }
        match &self.own {
            Some(own) => own.board.offer(count, threads, help, &|task| own.pool.spawn(task), work),
            None => {
                // A destructor of another thread-local can call after this one is gone.
                let board = AMBIENT_BOARD.try_with(Arc::clone).unwrap_or_default();
                board.offer(count, threads, help, &|task| rayon::spawn(task), work)
            }
        }
    }
}
