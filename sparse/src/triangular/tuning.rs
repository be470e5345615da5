//! The numbers that tune a triangular solve. A cost counts rows and entries.

/// The neighbouring rows that a CPU schedules together. Their part of `x` stays in the first cache.
pub(crate) const BLOCK_ROWS: usize = 1024;

/// A cheaper solve is not worth waking the threads of a CPU for.
pub(crate) const MIN_SHARED_COST: usize = 1 << 15;

/// The least cost of a CPU's task, which hides the ticket and the wait.
pub(crate) const MIN_TASK_COST: usize = 2048;

/// What it costs to see that another core has ended a task.
pub(crate) const HANDOVER_COST: usize = 512;

/// Threads must promise this speed-up, since their order has less locality.
pub(crate) const MIN_GAIN: f64 = 1.3;

/// A CPU's thread gives up its core between looks at a task once it has looked so many times.
pub(crate) const MAX_SPINS: usize = 1 << 12;

/// A thread adds up to this many terms of a row in their own type, and adds those sums in `f64`.
/// That bounds the rounding of a long row.
pub(crate) const TERMS_PER_RUN: usize = 128;

/// A GPU thread has its loads for this many entries in flight together, so a row gets one thread
/// for so many.
pub(crate) const ENTRIES_PER_THREAD: usize = 4;

/// The levels that a GPU has warps for. Those ahead load their entries while they wait, but more of
/// them would crowd the cache with their polling.
pub(crate) const LEVELS_IN_FLIGHT: usize = 8;

/// The most warps on a multiprocessor.
pub(crate) const MAX_WARPS: usize = 32;

/// The most levels in one launch. A longer kernel would keep a display's watchdog and other
/// processes waiting.
pub(crate) const MAX_GPU_LEVELS: usize = 1 << 14;
