//! The numbers that trade one cost against another. None of them changes a result.

/// Waking a thread takes tens of microseconds, so each one must get at least this much to do.
pub(crate) const MIN_CYCLES_PER_THREAD: usize = 100_000;
/// A claim of blocks is an atomic operation on a contended line, which this much work hides.
pub(crate) const MIN_CYCLES_PER_CLAIM: usize = 20_000;
/// A claim takes this fraction of a thread's share of the blocks that are left, so that a slow
/// thread does not keep the others waiting.
pub(crate) const CLAIMS_PER_SHARE: usize = 4;

/// An item of `parallel_for` below this size would keep too few threads busy to be worth splitting.
pub(crate) const MIN_CYCLES_OF_SPLIT_ITEM: usize = 8 * MIN_CYCLES_PER_THREAD;
/// With this many items for each thread, whole items balance the load well enough.
pub(crate) const BALANCED_ITEMS_PER_THREAD: usize = 4;

/// Idle scratch beyond this size goes back to the system.
pub(crate) const MAX_IDLE_BYTES: usize = 256 << 20;
/// Bounds the search for an idle scratch buffer of the right size.
pub(crate) const MAX_IDLE_BUFFERS: usize = 512;

/// A call that moves this much has evicted its first results from the cache by the time it ends,
/// and so loses nothing by streaming stores.
pub(crate) const MIN_STREAMED_BYTES: usize = 24 << 20;
/// A contiguous run of fewer elements is copied by a loop, which saves the call to `memmove`.
pub(crate) const MIN_MEMMOVE_ELEMENTS: usize = 16;
/// A strided run of 16-bit floats is converted through a contiguous chunk of this many values, which
/// is several registers and fits on the stack.
pub(crate) const CONVERSION_CHUNK: usize = 64;

/// Work of this size takes a fraction of a millisecond when optimised, and hundreds of times as
/// long, which a user notices, when not.
pub(crate) const UNOPTIMIZED_WARNING_CYCLES: usize = 1_000_000;
