//! Prefetches the matrices of a later block, while a kernel computes in scratch.

use warpmath_simt::{CACHE_LINE, prefetch_far};

use crate::engine::Matrix;
use crate::plan::cpu::tuning::BATCH_LOOKAHEAD_BYTES;

/// A kernel fetches one half on either side of its arithmetic, where its copies are not using the
/// memory.
#[derive(Clone, Copy)]
pub(super) struct LaterMatrices {
    start: *const u8,
    bytes: usize,
}

impl LaterMatrices {
    /// The matrices that follow a block of `bytes` from `current` on. With 0, nothing is fetched.
    #[inline(always)]
    pub fn after(current: &Matrix, bytes: usize) -> Self {
        Self { start: current.start().wrapping_add(bytes.max(BATCH_LOOKAHEAD_BYTES)), bytes }
    }

    /// `half` is 0 or 1.
    #[inline(always)]
    pub fn prefetch_half(self, half: usize) {
        for line in (half * self.bytes / 2..(half + 1) * self.bytes / 2).step_by(CACHE_LINE) {
            prefetch_far(self.start.wrapping_add(line));
        }
    }
}
