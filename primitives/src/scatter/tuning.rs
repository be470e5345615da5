//! Tuning numbers of scattering and counting.

// The CPU.

/// A rough cost of a point.
pub(super) const CYCLES_PER_POINT: usize = 3;
/// Threads share an output from this size on. Each of them reads all the indices, which pays only where
/// the writes miss the cache or the rows are long.
pub(super) const MIN_SHARED_OUTPUT_BYTES: usize = 1 << 20;
pub(super) const MIN_SHARED_ROW: usize = 8;

// A GPU. The last three decide the order of a sum of floats, and so its bits.

/// The points that a thread has under way.
pub(super) const ITEMS: usize = 8;
/// The most counts that a block keeps in shared memory.
pub(super) const MAX_SHARED_COUNTS: usize = 12 << 10;
/// The blocks that count on each multiprocessor.
pub(super) const COUNTING_BLOCKS: usize = 4;
/// The sorted points that a thread adds up.
pub(super) const RUN_LEN: usize = 32;
/// The points are sorted in so many slabs, which bounds the workspace, unless those would be shorter than
/// the least length.
pub(super) const SLABS: usize = 4;
pub(super) const MIN_SLAB_LEN: usize = 1 << 20;
