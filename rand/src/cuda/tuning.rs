//! Tuning numbers of the GPU backend. None of them changes a value.

/// The groups of words that a thread takes from Philox, which is cheap to start.
pub(super) const PHILOX_GROUPS_PER_THREAD: usize = 4;
/// The groups of words that a thread takes from a sequential generator: enough to spread the cost of its
/// jump to the first.
pub(super) const SEQUENTIAL_GROUPS_PER_THREAD: usize = 64;
/// The fewest groups for each thread if the sampler has no loops. A group is then cheap beside the
/// start of a thread.
pub(super) const MIN_LOOP_FREE_GROUPS_PER_THREAD: usize = 16;
/// The words that a thread samples together if the sampler has no loops, to hide latency.
pub(super) const LOOP_FREE_WORDS_TOGETHER: usize = 16;
/// The blocks that must fit a multiprocessor for Philox4x32 and a sampler without loops. Left
/// alone, the compiler takes more registers than it gains from.
pub(super) const LOOP_FREE_PHILOX_MIN_BLOCKS: usize = 3;

/// The rows of Sobol points for each thread: enough to spread the cost of finding its first.
pub(super) const SOBOL_ROWS_PER_THREAD: usize = 64;
