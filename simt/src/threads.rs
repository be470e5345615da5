//! Runs the blocks of a grid on the calling thread and on helpers from a rayon pool.

mod board;
mod executor;
mod launch;
mod pool;
mod unoptimized;

pub use executor::Executor;
pub use launch::{Grid, Kernel};
pub use pool::ThreadPool;
