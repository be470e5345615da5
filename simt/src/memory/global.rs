//! Global memory: pointers that all blocks share, and control over the cache.

use crate::tuning::{MIN_MEMMOVE_ELEMENTS, MIN_STREAMED_BYTES};
use crate::{Lane, Lanes, Warp};

/// The size of a cache line, and the alignment of every [`Buffer`](crate::Buffer).
pub const CACHE_LINE: usize = 64;

/// A pointer that the blocks of a launch share. The kernel keeps their writes apart.
#[derive(Debug)]
pub struct Global<T>(*mut T);

// SAFETY: it is only an address; every access through it is unsafe and argued there.
unsafe impl<T: Send + Sync> Send for Global<T> {}
// SAFETY: sharing it gives out only the address, as sending a copy would.
unsafe impl<T: Send + Sync> Sync for Global<T> {}

impl<T> Clone for Global<T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for Global<T> {}

impl<T> Global<T> {
    /// Shares `origin`.
    #[inline(always)]
    pub fn new(origin: *mut T) -> Self {
        Self(origin)
    }

    /// The address `count` elements on.
    #[inline(always)]
    #[expect(clippy::should_implement_trait, reason = "named like the method of pointers")]
    pub fn add(self, count: usize) -> *mut T {
        self.0.wrapping_add(count)
    }

    /// The address `count` elements on or back.
    #[inline(always)]
    pub fn offset(self, count: isize) -> *mut T {
        self.0.wrapping_offset(count)
    }
}

/// Copies `count` elements of `size` bytes, a power of two up to 16. Strides count elements.
///
/// # Safety
/// The elements must be readable at `from` and writable at `to`.
#[inline]
pub unsafe fn copy_strided(
    size: usize,
    from: (*const u8, isize),
    to: (*mut u8, isize),
    count: usize,
) {
    /// # Safety
    /// `count` values of `T` must be readable at `from` and writable at `to`.
    #[inline]
    unsafe fn copy<T: Copy>(from: (*const u8, isize), to: (*mut u8, isize), count: usize) {
        let (source, target) = (from.0.cast::<T>(), to.0.cast::<T>());
        // SAFETY: each arm touches only those values, and arrays of bytes need no alignment.
        unsafe {
            match (from.1, to.1) {
                _ if count == 0 => {}
                (1, 1) if count >= MIN_MEMMOVE_ELEMENTS => source.copy_to(target, count),
                (0, 1) => {
                    let value = *source;
                    (0..count).for_each(|i| *target.add(i) = value);
                }
                (along, onto) => (0..count as isize)
                    .for_each(|i| *target.offset(i * onto) = *source.offset(i * along)),
            }
        }
    }
    // SAFETY: each arm's type has the size of the caller's elements.
    unsafe {
        match size {
            1 => copy::<[u8; 1]>(from, to, count),
            2 => copy::<[u8; 2]>(from, to, count),
            4 => copy::<[u8; 4]>(from, to, count),
            8 => copy::<[u8; 8]>(from, to, count),
            _ => copy::<[u8; 16]>(from, to, count),
        }
    }
}

/// How a kernel writes its output.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stores {
    /// Ordinary stores, which leave the output in the cache for the next kernel.
    Cached,
    /// Non-temporal stores, which save reading each cache line before it is overwritten.
    Streaming,
}

impl Stores {
    /// The better way for a call that reads and writes `bytes` in all.
    #[inline]
    pub fn for_traffic(bytes: usize) -> Self {
        if bytes >= MIN_STREAMED_BYTES { Self::Streaming } else { Self::Cached }
    }

    /// Orders this thread's streaming stores before whatever it does next.
    #[inline(always)]
    pub fn finish(self) {
        #[cfg(target_arch = "x86_64")]
        if self == Self::Streaming {
            // SAFETY: SSE is part of x86-64.
            unsafe { std::arch::x86_64::_mm_sfence() };
        }
    }

    /// Copies `from` to `to`, which needs no more than the alignment of `T`.
    ///
    /// # Safety
    /// `to` must be valid for writing `from.len()` values and must not overlap `from`.
    /// [`finish`](Self::finish) must follow before they are used.
    #[inline(always)]
    pub unsafe fn copy<T: Lane, W: Warp>(self, warp: W, from: &[T], to: *mut T) {
        let lanes = Lanes::<T, W>::COUNT;
        let head = to.align_offset(W::BYTES).min(from.len());
        let tail = (from.len() - head) % lanes;
        let body_end = from.len() - tail;
        let from = from.as_ptr();
        // SAFETY: head, body and tail cover the caller's range, and the body is aligned.
        unsafe {
            if head > 0 {
                Lanes::load_first(warp, from, head).store_first(to, head);
            }
            let mut at = head;
            while at < body_end {
                Lanes::load(warp, from.add(at)).store_as(to.add(at), self);
                at += lanes;
            }
            if tail > 0 {
                Lanes::load_first(warp, from.add(at), tail).store_first(to.add(at), tail);
            }
        }
    }
}
