//! The sizes of the processor's data caches.
//!
//! The cores of a hybrid processor differ, and the sizes are those of whichever core asks first.
//! So they may steer only choices that leave a result's bits alone, such as prefetching, streaming
//! stores, and how much independent work goes in a block.

use std::sync::LazyLock;

/// The sizes of the data caches that one core uses, in bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct CacheSizes {
    /// The first level.
    pub l1: usize,
    /// The second level.
    pub l2: usize,
    /// The third level, which other cores share.
    pub l3: usize,
}

impl CacheSizes {
    /// The sizes that are assumed where the system does not report them.
    pub const DEFAULT: Self = Self { l1: 32 << 10, l2: 512 << 10, l3: 8 << 20 };
}

/// The sizes that glibc reads from the processor, or else the [defaults](CacheSizes::DEFAULT). They
/// are fixed for the whole process.
#[inline]
pub fn sizes() -> CacheSizes {
    static SIZES: LazyLock<CacheSizes> = LazyLock::new(read);
    *SIZES
}

#[cfg(all(target_os = "linux", target_env = "gnu"))]
fn read() -> CacheSizes {
    let size = |name, default| {
        // SAFETY: `sysconf` takes any name, and touches none of our memory.
        let reported = unsafe { libc::sysconf(name) };
        if reported > 0 { reported as usize } else { default }
    };
    CacheSizes {
        l1: size(libc::_SC_LEVEL1_DCACHE_SIZE, CacheSizes::DEFAULT.l1),
        l2: size(libc::_SC_LEVEL2_CACHE_SIZE, CacheSizes::DEFAULT.l2),
        l3: size(libc::_SC_LEVEL3_CACHE_SIZE, CacheSizes::DEFAULT.l3),
    }
}

#[cfg(not(all(target_os = "linux", target_env = "gnu")))]
fn read() -> CacheSizes {
    CacheSizes::DEFAULT
}
