//! Fetches the next tile between the steps of this one.
//!
//! Each step reads one or two arrays in a burst, and most read none. The processor's own
//! prefetchers would leave memory idle for most of the time.

use warpmath_simt::prefetch::PacedPrefetcher;

/// Prefetches the next tile of each contiguous input.
#[derive(Default)]
pub(super) struct Prefetcher {
    inputs: Vec<PacedPrefetcher>,
}

impl Prefetcher {
    #[inline(always)]
    pub fn clear(&mut self) {
        self.inputs.clear();
    }

    /// Spreads the `bytes` at `start` over `steps` calls of [`advance`](Self::advance).
    #[inline(always)]
    pub fn add(&mut self, start: *const u8, bytes: usize, steps: usize) {
        self.inputs.push(PacedPrefetcher::new(start, bytes, steps));
    }

    #[inline(always)]
    pub fn advance(&mut self) {
        for input in &mut self.inputs {
            input.advance();
        }
    }

    /// Fetches what the steps so far have left.
    #[inline(always)]
    pub fn finish(&mut self) {
        for input in &mut self.inputs {
            input.finish();
        }
    }
}
