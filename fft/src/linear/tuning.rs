//! Tuning numbers of linear convolution. The first four choose its method, and are the same on every device.

/// The most taps for direct sums along one axis, and along several, where overlap-save is no rival.
pub(super) const MAX_DIRECT_TAPS: [usize; 2] = [64, 256];
/// A block of overlap-save is a power of two of at least so many times the taps, and at least so long.
pub(super) const BLOCK_TO_TAPS: usize = 6;
pub(super) const MIN_BLOCK_LEN: usize = 1024;
/// With fewer blocks, one transform is as fast.
pub(super) const MIN_BLOCKS: usize = 3;

/// The blocks that are transformed at a time: on the CPU for each thread, so that they stay in L2, and on a GPU.
pub(super) const SLAB_BYTES: [usize; 2] = [256 << 10, 256 << 20];
/// With fewer results, padding the whole signal is sooner done than padding each border.
pub(super) const MIN_RESULTS_FOR_BORDERS: usize = 1 << 16;

/// The results in a block of direct sums on the CPU.
pub(super) const TILE_LEN: usize = 2048;
/// The results of a thread on a GPU, which share the loads of the taps.
pub(super) const ITEMS: usize = 4;
