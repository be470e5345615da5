//! Runs the blocks of a grid on the calling thread and on helpers from a rayon pool.
//!
//! | File | Job |
//! |---|---|
//! | `launch`, `executor` | Deciding how many threads a grid gets, and running it |
//! | `pool` | The source of the threads |
//! | `team` | A caller's helpers, which linger between its launches |
//! | `handover` | The lock-free protocol that hands a launch to those helpers |
//! | `shares` | Which thread runs which blocks |
//! | `latency` | How far the helpers' cores are from the caller's |
//! | `fork` | Noticing that the helpers have stayed in a parent process |
//! | `trace` | Timing the pieces of launches one at a time |

mod executor;
pub(crate) mod fork;
mod handover;
mod latency;
mod launch;
mod pool;
mod shares;
mod team;
pub mod trace;
mod unoptimized;

pub use executor::Executor;
pub use launch::{Grid, Kernel};
pub use pool::ThreadPool;

/// The primitives of `handover` and `shares`. The model checker's test compiles both files with
/// its own.
mod sync {
    pub use std::sync::atomic::{AtomicBool, AtomicU64, Ordering, fence};

    /// A cell with the interface of loom's.
    #[derive(Default)]
    pub struct UnsafeCell<T>(std::cell::UnsafeCell<T>);

    impl<T> UnsafeCell<T> {
        pub fn with<R>(&self, read: impl FnOnce(*const T) -> R) -> R {
            read(self.0.get())
        }

        pub fn with_mut<R>(&self, write: impl FnOnce(*mut T) -> R) -> R {
            write(self.0.get())
        }
    }
}
