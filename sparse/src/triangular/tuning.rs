//! The numbers that tune a triangular solve.

/// With fewer threads a CPU does plain substitution, since level scheduling scatters its accesses
/// to `x`.
pub(crate) const MIN_THREADS_FOR_LEVELS: usize = 4;

/// The most rows of a level that is not worth waking the threads of a CPU for.
pub(crate) const NARROW_ON_CPU: usize = 1 << 13;

/// A thread adds up to this many terms of a row in their own type, and adds those sums in `f64`.
/// That bounds the rounding of a long row.
pub(crate) const TERMS_PER_RUN: usize = 128;

/// The threads of a block on a GPU, and so also the most rows of a narrow level there.
pub(crate) const GPU_THREADS: usize = 512;

/// A GPU thread has its loads for this many entries in flight together, so a row gets one thread
/// for so many.
pub(crate) const ENTRIES_PER_THREAD: usize = 4;

/// The most levels in one launch. A longer kernel would keep a display's watchdog and other
/// processes waiting.
pub(crate) const MAX_GPU_LEVELS: usize = 2048;
