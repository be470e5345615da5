//! Tuning numbers of the GPU backend. None of them changes a result.

/// The bytes of the wider type in one access: the widest load and store that a thread has.
pub(super) const VECTOR_BYTES: usize = 16;
/// The fewest values for each thread, so that several loads are in flight.
pub(super) const MIN_PER_THREAD: usize = 4;
/// The most blocks that measure a loss: enough to fill a GPU, and few enough for the host to join
/// their tallies.
pub(super) const MAX_LOSS_BLOCKS: usize = 1024;
