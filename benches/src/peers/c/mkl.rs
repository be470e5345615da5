//! Intel's oneMKL, as it comes, with 32-bit indices.

pub(crate) mod batch;
pub(crate) mod compact;
mod dft;
pub(crate) mod random;
pub(crate) mod sparse;
mod vectors;

use std::ffi::{CStr, c_char};
use std::ptr::null;

use anyhow::Result;

pub(crate) use self::dft::transform;
pub(crate) use self::vectors::Level1;
use crate::Arena;
use crate::peers::foreign::{Library, Owned, function};

pub(in crate::peers) fn open(arena: &Arena) -> Result<Library> {
    let mkl = Library::open(&["libmkl_rt.so.3", "libmkl_rt.so.2", "libmkl_rt.so"])?;
    // SAFETY: the signature is that of mkl_service.h, and MKL takes any count.
    unsafe { function!(mkl, "MKL_Set_Num_Threads", fn(i32))(arena.threads as i32) };
    Ok(mkl)
}

/// Owns a handle that is released through a pointer to it.
///
/// # Safety
/// `free` must name the function that takes a pointer to such a handle, and releases it.
unsafe fn freed_by(handle: usize, mkl: Library, free: &str) -> Result<Owned> {
    // SAFETY: the caller vouches for the signature of `free`, and for the handle.
    unsafe {
        let free = function!(mkl, free, fn(*mut usize));
        Ok(Owned::new(handle, move |mut handle| free(&mut handle)))
    }
}

/// True if MKL has chosen its generic code, as it does on processors that are not Intel's.
pub(in crate::peers) fn runs_fallback(arena: &Arena) -> Result<bool> {
    /// An `MKLVersion`.
    #[repr(C)]
    struct Version {
        numbers: [i32; 4],
        status_and_build: [*const c_char; 2],
        processor: *const c_char,
        platform: *const c_char,
    }
    let mut version = Version {
        numbers: [0; 4],
        status_and_build: [null(); 2],
        processor: c"".as_ptr(),
        platform: null(),
    };
    // SAFETY: the signature is that of mkl_service.h, and the texts are static and end in a zero.
    let processor = unsafe {
        function!(open(arena)?, "MKL_Get_Version", fn(&mut Version))(&mut version);
        CStr::from_ptr(version.processor).to_string_lossy()
    };
    // Each of its tuned paths is named after an instruction set.
    Ok(!processor.contains("AVX"))
}
