//! Prefetching that is spread over the arithmetic.

use warpmath_simt::{CACHE_LINE, prefetch};

/// Far enough to hide the latency of memory.
pub(super) const LOOKAHEAD_BYTES: usize = 4096;
/// Lines of a multiple of this size are written in several places that lie whole pages apart.
/// Streaming stores then take up to twice as long as stores to memory that was prefetched.
pub(super) const ALIASING_BYTES: usize = 8 << 10;

/// Memory that will be wanted later, and is fetched into the cache a little with every butterfly.
#[derive(Clone, Copy)]
pub(super) struct Ahead {
    next: *const u8,
    end: *const u8,
    /// The distance to as much again, which is fetched alongside. Zero if there is none.
    twin: isize,
}

impl Ahead {
    pub const NOTHING: Self = Self { next: std::ptr::null(), end: std::ptr::null(), twin: 0 };

    #[inline(always)]
    pub fn new<T>(start: *const T, reals: usize) -> Self {
        Self { next: start.cast(), end: start.wrapping_add(reals).cast(), twin: 0 }
    }

    /// Also fetches the place of an output, so that its stores do not wait for memory in a burst.
    #[inline(always)]
    pub fn and<T>(self, output: *const T) -> Self {
        Self { twin: output.addr().wrapping_sub(self.next.addr()).cast_signed(), ..self }
    }

    #[inline(always)]
    pub fn fetch(&mut self, bytes: usize) {
        if self.next < self.end {
            for line in 0..bytes.div_ceil(CACHE_LINE) {
                let at = self.next.wrapping_add(line * CACHE_LINE);
                prefetch(at);
                prefetch(at.wrapping_offset(self.twin));
            }
            self.next = self.next.wrapping_add(bytes);
        }
    }

    /// Fetches what the passes have left.
    #[inline(always)]
    pub fn finish(mut self) {
        while self.next < self.end {
            self.fetch(CACHE_LINE);
        }
    }
}
