//! Keeps the child of a `fork` working. It has only the thread that forked, so it must not wake the others
//! or wait for their locks.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

static FORKS: AtomicUsize = AtomicUsize::new(0);

/// The number of watched forks that have led to this process.
#[inline]
pub(super) fn generation() -> usize {
    FORKS.load(Relaxed)
}

/// Counts the forks from now on. Call it before starting threads or taking a lock of the scratch.
pub(crate) fn watch() {
    #[cfg(unix)]
    {
        static ONCE: std::sync::Once = std::sync::Once::new();
        unsafe extern "C" fn in_child() {
            FORKS.fetch_add(1, Relaxed);
            // SAFETY: the child has no other thread, and this one is within `fork`.
            unsafe { crate::memory::abandon_locked_scratch() };
        }
        // SAFETY: the handler allocates nothing and waits for nothing.
        ONCE.call_once(|| _ = unsafe { libc::pthread_atfork(None, None, Some(in_child)) });
    }
}
