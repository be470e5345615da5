//! A fill that finds no room for its table is an error, and can be tried again.

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;

use warpmath_rand::device::{Cpu, ErrorKind, Result};
use warpmath_rand::{Bits, Sobol};
use warpmath_test_support::assert_error;

thread_local! {
    /// The most bytes that one allocation of this thread may have.
    static LIMIT: Cell<usize> = const { Cell::new(usize::MAX) };
}

struct Limited;

// SAFETY: it is the system's allocator, but for refusals.
unsafe impl GlobalAlloc for Limited {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        if layout.size() > LIMIT.get() {
            return std::ptr::null_mut();
        }
        // SAFETY: passed on to the caller.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, start: *mut u8, layout: Layout) {
        // SAFETY: passed on to the caller.
        unsafe { System.dealloc(start, layout) }
    }
}

#[global_allocator]
static ALLOCATOR: Limited = Limited;

#[test]
fn sobol_without_room_for_its_table_loses_nothing() -> Result<()> {
    for dimensions in [1, 300, 21_201] {
        let (cpu, mut sobol) = (Cpu::with_threads(1)?, Sobol::new(dimensions)?.scrambled(1));
        let mut out = warpmath_rand::device::ndarray::Array2::from_elem((2, dimensions), 7u32);
        let mut expected = out.clone();
        sobol.clone().fill(&cpu, &Bits, &mut expected)?;

        LIMIT.set(4096);
        let refused = sobol.fill(&cpu, &Bits, &mut out);
        LIMIT.set(usize::MAX);
        assert_error(refused, ErrorKind::OutOfMemory, &["fill"]);
        assert!(sobol.position() == 0 && out.iter().all(|&word| word == 7));
        sobol.fill(&cpu, &Bits, &mut out)?;
        assert_eq!(out, expected);
    }
    Ok(())
}
