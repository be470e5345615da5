//! The allocator of the test suites, which can refuse requests and put guard pages around them.

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;
use std::sync::atomic::{AtomicIsize, Ordering::SeqCst};

thread_local! {
    /// The size from which this thread's requests are counted, and how many it may still make.
    static RATION: Cell<(usize, usize)> = const { Cell::new((usize::MAX, 0)) };
}

/// Runs `call` while this thread may make only `count` allocations of `bytes` or more.
pub fn with_ration<R>(count: usize, bytes: usize, call: impl FnOnce() -> R) -> R {
    RATION.set((bytes, count));
    let result = call();
    RATION.set((usize::MAX, 0));
    result
}

/// Smaller requests may be ones that do not grow with the input.
const LARGE: usize = 40 << 10;

/// The large requests of any thread before the one that is refused.
static BEFORE_REFUSAL: AtomicIsize = AtomicIsize::new(-1);

/// Refuses the large request of this `number`, if `call` makes so many, and says whether it did.
/// It counts those of every thread, so no other test may be running.
pub fn refusing<R>(number: isize, call: impl FnOnce() -> R) -> (R, bool) {
    BEFORE_REFUSAL.store(number, SeqCst);
    let result = call();
    (result, BEFORE_REFUSAL.swap(-1, SeqCst) < 0)
}

fn is_refused(size: usize) -> bool {
    let (bytes, count) = RATION.get();
    if size >= bytes {
        RATION.set((bytes, count.saturating_sub(1)));
        return count == 0;
    }
    size >= LARGE && BEFORE_REFUSAL.fetch_sub(1, SeqCst) == 0
}

/// The system's allocator, unless [`with_ration`], [`refusing`] or `WARPMATH_GUARD_PAGES` says otherwise.
#[derive(Debug)]
pub struct Allocator;

// SAFETY: memory comes from the system's allocator or from the guard pages, which know their own.
unsafe impl GlobalAlloc for Allocator {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        if is_refused(layout.size()) {
            return std::ptr::null_mut();
        }
        #[cfg(target_os = "linux")]
        if let Some(memory) = crate::guard_pages::allocate(layout) {
            return memory;
        }
        // SAFETY: the caller vouches for the layout.
        unsafe { System.alloc(layout) }
    }

    /// Tests of huge arrays count on pages that are never touched.
    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        if is_refused(layout.size()) {
            return std::ptr::null_mut();
        }
        #[cfg(target_os = "linux")]
        if let Some(memory) = crate::guard_pages::allocate_zeroed(layout) {
            return memory;
        }
        // SAFETY: the caller vouches for the layout.
        unsafe { System.alloc_zeroed(layout) }
    }

    unsafe fn dealloc(&self, memory: *mut u8, layout: Layout) {
        // SAFETY: the memory came from `alloc` with this layout, and is given back once.
        unsafe {
            #[cfg(target_os = "linux")]
            if crate::guard_pages::free(memory, layout) {
                return;
            }
            System.dealloc(memory, layout)
        }
    }
}
