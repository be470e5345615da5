//! The numbers that tune the reader and the writer.

/// The text that one thread parses at a time, to the end of a line. With its entries it fits the
/// second-level cache.
pub(crate) const CHUNK_BYTES: usize = 1 << 18;

/// The chunks of a batch for each thread. With several each, the threads finish at about the same
/// time.
pub(crate) const CHUNKS_PER_THREAD: usize = 4;

/// The most threads that parse. One thread reads for all, and cannot keep more busy.
pub(crate) const MAX_THREADS: usize = 16;

/// The text that is written at a time, which makes the cost of a system call negligible.
pub(crate) const BUFFER_BYTES: usize = 1 << 16;
