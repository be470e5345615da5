//! The allocator of the test suites, which can refuse requests and put guard pages around them.

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;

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

/// The system's allocator, unless [`with_ration`] or `WARPMATH_GUARD_PAGES` says otherwise.
#[derive(Debug)]
pub struct Allocator;

// SAFETY: memory comes from the system's allocator or from the guard pages, which know their own.
unsafe impl GlobalAlloc for Allocator {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        let (bytes, count) = RATION.get();
        if layout.size() >= bytes {
            let Some(left) = count.checked_sub(1) else {
                return std::ptr::null_mut();
            };
            RATION.set((bytes, left));
        }
        #[cfg(target_os = "linux")]
        if let Some(memory) = crate::guard_pages::allocate(layout) {
            return memory;
        }
        // SAFETY: the caller vouches for the layout.
        unsafe { System.alloc(layout) }
    }

    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        // SAFETY: the caller vouches for the layout, and fresh memory of its size can be written.
        unsafe {
            // Tests of huge arrays count on pages that are never touched.
            if layout.size() >= 1 << 20 && layout.size() < RATION.get().0 {
                #[cfg(target_os = "linux")]
                if let Some(fresh_mapping) = crate::guard_pages::allocate(layout) {
                    return fresh_mapping;
                }
                return System.alloc_zeroed(layout);
            }
            let memory = self.alloc(layout);
            if !memory.is_null() {
                memory.write_bytes(0, layout.size());
            }
            memory
        }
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
