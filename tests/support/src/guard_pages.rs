//! Puts each allocation between two pages that cannot be read or written.
//!
//! It touches one of them: the one after it if `WARPMATH_GUARD_PAGES` is `end`, and the one before
//! it if that is `start`. So two runs catch an access that is off by one entry at either end.

use std::alloc::Layout;
use std::ffi::CStr;
use std::ptr::null_mut;
use std::sync::{LazyLock, Mutex};

/// Allocations of up to a page reuse so many slots, since a mapping for each would be slow. Linux
/// limits the mappings of a process, so any that are alive beyond these have no guards.
const SLOTS: usize = 12_000;

struct Guards {
    is_at_end: bool,
    page: usize,
    /// The address of a guard page, which the slots and further guard pages follow in turn.
    arena: usize,
    /// The number of free slots, and then their numbers.
    free: Mutex<(usize, [u16; SLOTS])>,
}

static GUARDS: LazyLock<Option<Guards>> = LazyLock::new(|| {
    // SAFETY: no test changes its own environment. `std::env` would allocate.
    let side = unsafe { libc::getenv(c"WARPMATH_GUARD_PAGES".as_ptr()).as_ref() }?;
    // SAFETY: a variable's value is a C string.
    let is_at_end = match unsafe { CStr::from_ptr(side) }.to_bytes() {
        b"end" => true,
        b"start" => false,
        // A panic would allocate.
        _ => std::process::abort(),
    };
    // SAFETY: the call has no preconditions.
    let page = unsafe { libc::sysconf(libc::_SC_PAGESIZE) } as usize;
    let Some(arena) = reserve((2 * SLOTS + 1) * page) else {
        std::process::abort()
    };
    if !(0..SLOTS).all(|slot| open(arena + (2 * slot + 1) * page, page)) {
        std::process::abort();
    }
    let free = Mutex::new((SLOTS, std::array::from_fn(|slot| slot as u16)));
    Some(Guards {
        is_at_end,
        page,
        arena,
        free,
    })
});

/// `None` leaves the request to the system. More than a page is a fresh mapping, or null.
pub fn allocate(layout: Layout) -> Option<*mut u8> {
    let guards @ &Guards { page, .. } = GUARDS.as_ref()?;
    let room = layout.size().next_multiple_of(page);
    let first = if room == page {
        let (count, slots) = &mut *guards.free.lock().unwrap();
        *count = count.checked_sub(1)?;
        guards.arena + (2 * usize::from(slots[*count]) + 1) * page
    } else {
        let Some(mapping) = reserve(room + 2 * page) else {
            return Some(null_mut());
        };
        if !open(mapping + page, room) {
            unmap(mapping, room + 2 * page);
            return Some(null_mut());
        }
        mapping + page
    };
    let slack = if guards.is_at_end {
        room - layout.pad_to_align().size()
    } else {
        0
    };
    Some(std::ptr::with_exposed_provenance_mut(first + slack))
}

/// Allocates as [`allocate`] does, with every byte 0.
pub fn allocate_zeroed(layout: Layout) -> Option<*mut u8> {
    let memory = allocate(layout)?;
    if layout.size() <= GUARDS.as_ref()?.page {
        // SAFETY: the slot has so many bytes.
        unsafe { memory.write_bytes(0, layout.size()) };
    }
    Some(memory)
}

/// Returns false if the memory is the system's.
///
/// # Safety
/// `memory` must have been allocated with `layout`, and must not be used again.
pub unsafe fn free(memory: *mut u8, layout: Layout) -> bool {
    let Some(guards @ &Guards { page, .. }) = GUARDS.as_ref() else {
        return false;
    };
    if layout.size() > page {
        unmap(
            memory.addr() / page * page - page,
            layout.size().next_multiple_of(page) + 2 * page,
        );
        return true;
    }
    let slot = memory.addr().wrapping_sub(guards.arena) / (2 * page);
    if slot < SLOTS {
        let (count, slots) = &mut *guards.free.lock().unwrap();
        slots[*count] = slot as u16;
        *count += 1;
    }
    slot < SLOTS
}

fn reserve(bytes: usize) -> Option<usize> {
    let flags = libc::MAP_PRIVATE | libc::MAP_ANONYMOUS;
    // SAFETY: the system chooses an address that nothing uses.
    let mapping = unsafe { libc::mmap(null_mut(), bytes, libc::PROT_NONE, flags, -1, 0) };
    (mapping != libc::MAP_FAILED).then(|| mapping.expose_provenance())
}

fn open(first: usize, bytes: usize) -> bool {
    // SAFETY: the pages are this module's, and gain access.
    unsafe { libc::mprotect(first as *mut _, bytes, libc::PROT_READ | libc::PROT_WRITE) == 0 }
}

fn unmap(mapping: usize, bytes: usize) {
    // SAFETY: the mapping is this module's, and is no longer used.
    unsafe { libc::munmap(mapping as *mut _, bytes) };
}
