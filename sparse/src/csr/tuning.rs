//! The numbers that tune the assembly of a `Csr`.

/// A thread sorts rows until they have this many entries, which makes the cost of claiming them
/// negligible.
pub(crate) const TASK_ENTRIES: usize = 1 << 15;

/// The triplets that go from the user's iterator to the assembly at a time. They fit the
/// first-level cache.
pub(crate) const CHUNK_TRIPLETS: usize = 256;
