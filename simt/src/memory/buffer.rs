//! Aligned host memory.

use std::alloc::{self, Layout};
use std::ptr::NonNull;
use std::sync::LazyLock;

use bytemuck::Pod;
use memmap2::MmapMut;

use crate::{CACHE_LINE, Error};

const HUGE_PAGE: usize = 2 << 20;

/// True if the tests' allocator puts guard pages around each allocation.
#[inline]
pub(crate) fn has_guard_pages() -> bool {
    static IS_SET: LazyLock<bool> =
        LazyLock::new(|| std::env::var_os("WARPMATH_GUARD_PAGES").is_some());
    cfg!(feature = "guard-pages") && *IS_SET
}

/// Asks the system to back the whole huge pages within `values` with huge pages, since faults on
/// small pages take longer than filling the memory does. The system is free to refuse.
pub fn advise_huge_pages<T>(values: &mut [T]) {
    let first = values.as_mut_ptr().cast::<u8>();
    let skipped = first.align_offset(HUGE_PAGE);
    let len = size_of_val(values).saturating_sub(skipped) / HUGE_PAGE * HUGE_PAGE;
    if len > 0 {
        #[cfg(target_os = "linux")]
        // SAFETY: the range is inside `values`, and this advice changes none of its bytes.
        unsafe {
            libc::madvise(first.add(skipped).cast(), len, libc::MADV_HUGEPAGE)
        };
    }
}

/// Zeroed bytes that start on a cache line. Large buffers ask for huge pages.
#[derive(Debug)]
pub struct Buffer {
    start: NonNull<u8>,
    len: usize,
    owner: Owner,
}

#[derive(Debug)]
enum Owner {
    None,
    Heap(Layout),
    Pages { _mapping: MmapMut },
}

#[repr(align(64))]
struct CacheLine;

// SAFETY: a buffer owns its bytes, like a `Vec<u8>`.
unsafe impl Send for Buffer {}
// SAFETY: a shared buffer gives out only a raw pointer to its bytes.
unsafe impl Sync for Buffer {}

impl Buffer {
    /// No bytes, and no allocation.
    #[inline]
    pub const fn empty() -> Self {
        Self { start: NonNull::<CacheLine>::dangling().cast(), len: 0, owner: Owner::None }
    }

    /// `len` zero bytes.
    pub fn zeroed(len: usize) -> Result<Self, Error> {
        let buffer = match len {
            0 => Some(Self::empty()),
            1..HUGE_PAGE => Self::on_heap(len),
            _ if has_guard_pages() => Self::on_heap(len),
            _ => Self::on_huge_pages(len),
        };
        buffer.ok_or(Error::OutOfMemory(len))
    }

    fn on_heap(len: usize) -> Option<Self> {
        // To end at a guard page, a buffer can be aligned only as far as its size is.
        let fits_size = 1 << (len | CACHE_LINE).trailing_zeros();
        let alignment = if has_guard_pages() { fits_size } else { CACHE_LINE };
        let layout = Layout::from_size_align(len, alignment).ok()?;
        // SAFETY: the size is not zero.
        let start = NonNull::new(unsafe { alloc::alloc_zeroed(layout) })?;
        Some(Self { start, len, owner: Owner::Heap(layout) })
    }

    fn on_huge_pages(len: usize) -> Option<Self> {
        // One page more than needed leaves room to start on a page boundary.
        let mut mapping = MmapMut::map_anon(len.checked_add(HUGE_PAGE)?).ok()?;
        advise_huge_pages(&mut mapping);
        let first = mapping.as_mut_ptr();
        let start = NonNull::new(first.wrapping_add(first.align_offset(HUGE_PAGE)))?;
        Some(Self { start, len, owner: Owner::Pages { _mapping: mapping } })
    }

    /// The size in bytes.
    #[inline]
    pub fn size(&self) -> usize {
        self.len
    }

    /// The first byte. The pointer stays valid when the buffer is moved.
    #[inline]
    pub fn start(&self) -> *mut u8 {
        self.start.as_ptr()
    }

    /// As many whole values as fit.
    #[inline]
    pub fn values_mut<T: Pod>(&mut self) -> &mut [T] {
        const { assert!(align_of::<T>() <= CACHE_LINE) };
        debug_assert!(self.start().cast::<T>().is_aligned());
        // SAFETY: the bytes are owned, initialised and aligned, and `T` is plain data.
        unsafe { std::slice::from_raw_parts_mut(self.start().cast(), self.len / size_of::<T>()) }
    }
}

impl Drop for Buffer {
    #[inline]
    fn drop(&mut self) {
        if let Owner::Heap(layout) = self.owner {
            // SAFETY: `on_heap` allocated it with this layout.
            unsafe { alloc::dealloc(self.start(), layout) };
        }
    }
}
