//! Fetches the next tile between the steps of this one.
//!
//! Each step reads one or two arrays in a burst, and most read none. The processor's own
//! prefetchers would leave memory idle for most of the time.

use warpmath_simt::{CACHE_LINE, prefetch_far};

#[derive(Default)]
pub(super) struct Prefetcher {
    streams: Vec<Stream>,
}

/// What is left of one operand's tile.
struct Stream {
    next: *const u8,
    end: *const u8,
    /// The bytes for each turn.
    share: usize,
}

impl Prefetcher {
    #[inline(always)]
    pub fn clear(&mut self) {
        self.streams.clear();
    }

    /// Spreads the `bytes` at `start` over so many `turns`.
    #[inline(always)]
    pub fn add(&mut self, start: *const u8, bytes: usize, turns: usize) {
        let share = bytes.div_ceil(turns);
        self.streams.push(Stream { next: start, end: start.wrapping_add(bytes), share });
    }

    #[inline(always)]
    pub fn advance(&mut self) {
        for Stream { next, end, share } in &mut self.streams {
            let mut line = next.wrapping_add(next.align_offset(CACHE_LINE));
            *next = next.wrapping_add(*share).min(*end);
            while line < *next {
                prefetch_far(line);
                line = line.wrapping_add(CACHE_LINE);
            }
        }
    }
}
