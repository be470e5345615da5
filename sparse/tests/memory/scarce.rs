//! An allocator that refuses a chosen one of the large requests.

use std::alloc::{GlobalAlloc, Layout, System};
use std::sync::atomic::{AtomicIsize, Ordering::SeqCst};

/// Smaller requests always succeed: they may be ones that do not grow with the input.
const LARGE: usize = 40 << 10;

/// The large requests before the one that is refused.
static BEFORE_REFUSAL: AtomicIsize = AtomicIsize::new(-1);

#[global_allocator]
static ALLOCATOR: Scarce = Scarce;

struct Scarce;

// SAFETY: it is the system's allocator, but for refusals. The provided `realloc` calls `alloc`.
unsafe impl GlobalAlloc for Scarce {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        if layout.size() >= LARGE && BEFORE_REFUSAL.fetch_sub(1, SeqCst) == 0 {
            return std::ptr::null_mut();
        }
        // SAFETY: passed on to the caller.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, memory: *mut u8, layout: Layout) {
        // SAFETY: all memory comes from the system's allocator.
        unsafe { System.dealloc(memory, layout) }
    }
}

/// Refuses the large request of this `number`, if `call` makes so many, and says whether it did.
pub fn refusing<R>(number: isize, call: impl FnOnce() -> R) -> (R, bool) {
    BEFORE_REFUSAL.store(number, SeqCst);
    let result = call();
    (result, BEFORE_REFUSAL.swap(-1, SeqCst) < 0)
}
