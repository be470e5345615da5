//! The allocations, and text in C's memory and files.

use std::ffi::{c_char, c_int, c_void};

use crate::Real;

/// A cache line, which also suits every vector.
const ALIGNMENT: usize = 64;
/// Programs compare arrays modulo this before they reuse a plan. Ours take any.
const CLASSES: usize = 16;

/// A copy for the caller to `free`, or null.
pub fn c_string(text: &[u8]) -> *mut c_char {
    // SAFETY: it reads at most so many bytes.
    unsafe { libc::strndup(text.as_ptr().cast(), text.len()) }
}

/// # Safety
/// The `file` must be open.
pub unsafe fn write(text: &[u8], file: *mut libc::FILE) {
    // SAFETY: the caller vouches for the file.
    unsafe { libc::fwrite(text.as_ptr().cast(), 1, text.len(), file) };
}

#[cfg_attr(not(feature = "single"), unsafe(export_name = "fftw_version"))]
#[cfg_attr(feature = "single", unsafe(export_name = "fftwf_version"))]
static VERSION: [u8; 21] = *b"fftw-3.3.10-warpmath\0";

export! {
    fn malloc(bytes: usize) -> *mut c_void {
        let mut memory = std::ptr::null_mut();
        let status = libc::posix_memalign(&mut memory, ALIGNMENT, bytes.max(1));
        if status == 0 { memory } else { std::ptr::null_mut() }
    }

    fn alloc_real(count: usize) -> *mut c_void {
        malloc(count.saturating_mul(size_of::<Real>()))
    }

    fn alloc_complex(count: usize) -> *mut c_void {
        alloc_real(count.saturating_mul(2))
    }

    fn free(memory: *mut c_void) {
        libc::free(memory);
    }

    fn alignment_of(array: *mut Real) -> c_int {
        (array.addr() % CLASSES) as c_int
    }
}
