//! The sizes and bounds of the CUDA runtime's caches and pools. None of them changes a result.

// Without the feature there is no driver, and so no cache on disk and no pool of GPU memory.
#![cfg_attr(not(feature = "cuda-unversioned"), allow(dead_code))]

use std::num::NonZero;
use std::time::Duration;

/// Bounds the GPU memory that the code of loaded kernels takes.
pub(super) const MAX_LOADED_KERNELS: NonZero<usize> = NonZero::new(1024).unwrap();
/// A thread that runs NVRTC has as much stack as a main thread.
pub(super) const COMPILER_STACK_BYTES: usize = 8 << 20;
/// Bounds the compiled kernels on disk.
pub(super) const MAX_DISK_CACHE_BYTES: u64 = 256 << 20;

/// A pool keeps idle memory up to the GPU's memory divided by this, and leaves the rest to others.
pub(super) const IDLE_MEMORY_DIVISOR: usize = 8;
/// So many of the blocks that were freed last are kept from the driver's pool.
pub(super) const MAX_SPARE_BLOCKS: usize = 16;
/// Each of those is at most the pool's idle memory divided by this.
pub(super) const SPARE_BLOCK_DIVISOR: usize = 1024;
/// The block cache rounds sizes up to this, so that small blocks can stand in for each other.
pub(super) const BLOCK_GRANULE_BYTES: usize = 512;
/// The block cache reuses a larger block if it wastes at most the request divided by this.
pub(super) const BLOCK_WASTE_DIVISOR: usize = 8;
/// Bounds the block cache's search for a block, and the events that it keeps alive.
pub(super) const MAX_IDLE_BLOCKS: usize = 256;

/// An allocation with more pending uses than this asks the driver which of them have ended.
pub(super) const MAX_UNCHECKED_USES: usize = 8;

/// A library launches what it has deferred once it has so many launches.
pub(super) const MAX_DEFERRED_LAUNCHES: usize = 1 << 14;
/// A library launches what it has deferred once that keeps the GPU's memory divided by this.
pub(super) const DEFERRED_MEMORY_DIVISOR: usize = 32;
/// A library's own graph keeps at most the GPU's memory divided by this, since a solver has dozens.
pub(super) const GRAPH_MEMORY_DIVISOR: usize = 2048;

/// The size of a pinned staging slot, and so of one chunk of a transfer.
pub(super) const SLOT_BYTES: usize = 2 << 20;
/// With this many slots in flight, a stream waits for one of its own instead of making another.
pub(super) const MAX_SLOTS: usize = 32;
/// Tiny transfers have slots of their own, so that many can be queued.
pub(super) const SMALL_SLOT_BYTES: usize = 16 << 10;
/// With this many small slots in flight, a stream waits for one of its own.
pub(super) const MAX_SMALL_SLOTS: usize = 256;
/// This many threads fill the slots as fast as the bus drains them.
pub(super) const MAX_STAGING_THREADS: usize = 12;
/// The host watches this long for a reduction's value, and then waits for its stream.
pub(super) const MAX_POLLING: Duration = Duration::from_micros(50);
