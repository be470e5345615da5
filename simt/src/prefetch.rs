//! Software prefetching.
//!
//! A burst of prefetches stalls the arithmetic, so each prefetcher here fetches a little at every
//! step of a kernel. None of the addresses has to be valid.

use crate::CACHE_LINE;

/// Starts loading the cache line at `address` into L1. The address need not be valid.
#[inline(always)]
pub fn prefetch<T>(address: *const T) {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: SSE is part of x86-64, and a prefetch never faults.
    unsafe {
        use std::arch::x86_64::{_MM_HINT_T0, _mm_prefetch};
        _mm_prefetch::<_MM_HINT_T0>(address.cast());
    }
    #[cfg(not(target_arch = "x86_64"))]
    let _ = address;
}

/// Starts loading the cache line at `address` into L2 only, which has room for more misses than L1.
#[inline(always)]
pub fn prefetch_far<T>(address: *const T) {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: SSE is part of x86-64, and a prefetch never faults.
    unsafe {
        use std::arch::x86_64::{_MM_HINT_T1, _mm_prefetch};
        _mm_prefetch::<_MM_HINT_T1>(address.cast());
    }
    #[cfg(not(target_arch = "x86_64"))]
    let _ = address;
}

/// Fetches a range into L1, as many bytes at a time as the kernel asks for.
#[derive(Clone, Copy, Debug)]
pub struct RangePrefetcher {
    next: *const u8,
    end: *const u8,
    /// The distance to a second range of the same size, or zero if there is none.
    second: isize,
}

impl RangePrefetcher {
    /// Fetches nothing.
    pub const IDLE: Self = Self { next: std::ptr::null(), end: std::ptr::null(), second: 0 };

    /// Fetches the `count` values at `start`.
    #[inline(always)]
    pub fn new<T>(start: *const T, count: usize) -> Self {
        Self { next: start.cast(), end: start.wrapping_add(count).cast(), second: 0 }
    }

    /// Also fetches as many bytes at `output`, so that stores to it do not wait for memory.
    #[inline(always)]
    pub fn and<T>(self, output: *const T) -> Self {
        Self { second: output.addr().wrapping_sub(self.next.addr()).cast_signed(), ..self }
    }

    /// Fetches the next `bytes`, unless the range is used up.
    #[inline(always)]
    pub fn fetch(&mut self, bytes: usize) {
        if self.next < self.end {
            for line in 0..bytes.div_ceil(CACHE_LINE) {
                let at = self.next.wrapping_add(line * CACHE_LINE);
                prefetch(at);
                prefetch(at.wrapping_offset(self.second));
            }
            self.next = self.next.wrapping_add(bytes);
        }
    }

    /// Fetches the rest of the range.
    #[inline(always)]
    pub fn finish(mut self) {
        while self.next < self.end {
            self.fetch(CACHE_LINE);
        }
    }
}

/// Fetches one cache line of each of `N` streams into L2 at every step. It has no branch and no
/// end, for the innermost loop of a kernel.
#[derive(Clone, Copy, Debug)]
pub struct StridePrefetcher<const N: usize> {
    /// The address that each stream fetches next.
    pub next: [*const u8; N],
    /// How far each stream moves in a step.
    pub bytes_per_step: [usize; N],
}

impl<const N: usize> StridePrefetcher<N> {
    /// Fetches nothing of use.
    pub const IDLE: Self = Self { next: [std::ptr::null(); N], bytes_per_step: [0; N] };

    /// True if no stream moves.
    #[inline(always)]
    pub fn is_idle(&self) -> bool {
        self.bytes_per_step == [0; N]
    }

    /// Takes one step.
    #[inline(always)]
    pub fn advance(&mut self) {
        for (next, bytes) in self.next.iter_mut().zip(self.bytes_per_step) {
            prefetch_far(std::mem::replace(next, next.wrapping_add(bytes)));
        }
    }
}

/// Fetches a range into L2 in a known number of equal steps, and each cache line only once.
#[derive(Clone, Copy, Debug)]
pub struct PacedPrefetcher {
    next: *const u8,
    end: *const u8,
    bytes_per_step: usize,
}

impl PacedPrefetcher {
    /// Spreads the `bytes` at `start` over `steps` calls of [`advance`](Self::advance).
    #[inline(always)]
    pub fn new(start: *const u8, bytes: usize, steps: usize) -> Self {
        Self { next: start, end: start.wrapping_add(bytes), bytes_per_step: bytes.div_ceil(steps) }
    }

    /// Takes one step.
    #[inline(always)]
    pub fn advance(&mut self) {
        let mut line = self.next.wrapping_add(self.next.align_offset(CACHE_LINE));
        self.next = self.next.wrapping_add(self.bytes_per_step).min(self.end);
        while line < self.next {
            prefetch_far(line);
            line = line.wrapping_add(CACHE_LINE);
        }
    }

    /// Takes all the steps that are left.
    #[inline(always)]
    pub fn finish(&mut self) {
        self.bytes_per_step = self.end.addr() - self.next.addr();
        self.advance();
    }
}
