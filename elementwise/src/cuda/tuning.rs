//! Tuning numbers of the GPU backend. They decide the order of a sum, and so its bits.

/// What a thread should be loading at once, to keep memory busy.
pub(super) const BYTES_IN_FLIGHT: usize = 64;
/// The most points that a thread takes at a time, since each of them takes registers.
pub(super) const MAX_ITEMS: usize = 8;
/// The most that a program may cost once it is unrolled for a thread's items. It bounds the time to
/// compile a kernel.
pub(super) const MAX_UNROLLED_COST: usize = 600;

/// The points for each lane at which a short line gets more lanes, so that no lane is nearly idle.
pub(super) const SHORT_LINE_ITEMS: usize = 4;
/// The most points of a chunk for each lane. It bounds the partial sums that a lane keeps.
pub(super) const MAX_PER_LANE: usize = 128;
/// The fewest points of a chunk, which keeps the totals far smaller than the array.
pub(super) const MIN_CHUNK: usize = 64;
/// Enough threads to fill a GPU. A lane gets more points only once there are this many.
pub(super) const BUSY_THREADS: usize = 1 << 18;
/// The threads in a block of a reduction or a scan.
pub(super) const FOLD_THREADS: usize = 256;
/// The totals of blocks that each thread of the last block adds. A longer line takes two launches.
pub(super) const JOINED_PER_THREAD: usize = 8;

/// The longest list of words that goes in a kernel's arguments. A longer one goes through memory,
/// since every launch pays for the size of its arguments.
pub(super) const INLINE_WORDS: usize = 96;
