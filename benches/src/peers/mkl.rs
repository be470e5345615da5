//! Intel's oneMKL, as it comes, with 32-bit indices.

pub(crate) mod batch;
mod dft;
pub(crate) mod sparse;
mod vectors;

use anyhow::Result;
use warpmath::Element;
use warpmath_runtime::ElementType;

pub(crate) use self::dft::transform;
pub(crate) use self::vectors::Level1;
use super::Peer;
use super::Variate;
use super::foreign::{Library, Owned, call, function};
use crate::Arena;

pub(super) fn open(arena: &Arena) -> Result<Library> {
    let mkl = Library::open(&["libmkl_rt.so.3", "libmkl_rt.so.2", "libmkl_rt.so"])?;
    // SAFETY: see `Peer`.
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

/// MKL's Philox4x32-10, with one stream for each thread. `method` is a `VSL_RNG_METHOD`.
pub(crate) fn fill<T: Element>(
    arena: &Arena,
    variate: Variate,
    method: i32,
    count: usize,
) -> Result<Peer> {
    const PHILOX: i32 = 1 << 24;
    let (mkl, arena) = (open(arena)?, arena.clone());
    // SAFETY: see `Peer`.
    unsafe {
        let mut streams = Vec::new();
        for seed in 0..arena.threads as u32 {
            let mut handle = 0usize;
            call!(mkl, "vslNewStream", &raw mut handle, PHILOX, seed);
            streams.push(freed_by(handle, mkl, "vslDeleteStream")?);
        }
        let bits = function!(mkl, "viRngUniformBits32", fn(i32, usize, i32, usize) -> i32);
        let law = if variate == Variate::Normal { "Gaussian" } else { "Uniform" };
        let single =
            function!(mkl, &format!("vsRng{law}"), fn(i32, usize, i32, usize, f32, f32) -> i32);
        let double =
            function!(mkl, &format!("vdRng{law}"), fn(i32, usize, i32, usize, f64, f64) -> i32);
        Ok(Box::new(move |on| {
            let handles: Vec<_> = streams.iter().map(Owned::get).collect();
            arena.split(count, |thread, part| {
                let (stream, len, out) =
                    (handles[thread], part.len() as i32, on.output + part.start * size_of::<T>());
                let status = match ElementType::of::<T>() {
                    ElementType::F32 => single(method, stream, len, out, 0.0, 1.0),
                    ElementType::F64 => double(method, stream, len, out, 0.0, 1.0),
                    _ => bits(0, stream, len, out),
                };
                assert_eq!(status, 0, "MKL's generator failed");
            });
            Ok(())
        }))
    }
}
