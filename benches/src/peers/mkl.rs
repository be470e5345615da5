//! Intel's oneMKL, as it comes, with 32-bit indices.

pub(crate) mod batch;
mod dft;

use std::rc::Rc;

use anyhow::Result;
use warpmath::backend::ElementType;
use warpmath::{Element, Real};

pub(crate) use self::dft::transform;
use super::foreign::{Library, Owned, call, check, function};
use super::{Peer, PlainCsr, letter};
use crate::Arena;
use crate::contest::address;

pub(super) fn open(arena: &Arena) -> Result<Library> {
    let mkl = Library::open(&["libmkl_rt.so.3", "libmkl_rt.so.2", "libmkl_rt.so"])?;
    // SAFETY: see `Peer`.
    unsafe { function!(mkl, "MKL_Set_Num_Threads", fn(i32))(arena.threads as i32) };
    Ok(mkl)
}

/// For a handle that is released through a pointer to it.
unsafe fn freed_by(handle: usize, mkl: Library, free: &str) -> Result<Owned> {
    // SAFETY: passed on to the caller.
    unsafe {
        let free = function!(mkl, free, fn(*mut usize));
        Ok(Owned::new(handle, move |mut handle| free(&mut handle)))
    }
}

/// After the inspector has optimised for very many calls.
pub(crate) fn spmv<T: Real>(arena: &Arena, csr: Rc<PlainCsr<T>>) -> Result<Peer> {
    #[derive(Clone, Copy)]
    #[repr(C)]
    struct Kind([i32; 3]);
    const GENERAL: Kind = Kind([20, 42, 50]);
    const AS_IT_IS: i32 = 10;
    let (mkl, letter, [rows, columns]) =
        (open(arena)?, letter::<T>(), csr.shape.map(|len| len as i32));
    let starts = address(&csr.starts);
    // SAFETY: see `Peer`. The arrays are kept with the handle, and dropped after it.
    unsafe {
        let mut handle = 0usize;
        call!(
            mkl,
            format!("mkl_sparse_{letter}_create_csr"),
            &raw mut handle,
            0,
            rows,
            columns,
            starts,
            starts + 4,
            address(&csr.columns),
            address(&csr.values)
        );
        let matrix = (Owned::destroyed_by(handle, mkl, "mkl_sparse_destroy")?, csr);
        call!(mkl, "mkl_sparse_set_mv_hint", handle, AS_IT_IS, GENERAL, 1_000_000);
        call!(mkl, "mkl_sparse_optimize", handle);
        let multiply = function!(
            mkl,
            format!("mkl_sparse_{letter}_mv"),
            fn(i32, T, usize, Kind, usize, T, usize) -> i32
        );
        Ok(Box::new(move |on| {
            let (matrix, _arrays) = &matrix;
            check(
                "mkl_sparse_mv",
                multiply(
                    AS_IT_IS,
                    T::one(),
                    matrix.get(),
                    GENERAL,
                    on.inputs[0],
                    T::zero(),
                    on.output,
                ),
            )
        }))
    }
}

/// Its Philox4x32-10, with one stream for each thread.
pub(crate) fn fill<T: Element>(arena: &Arena, count: usize) -> Result<Peer> {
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
        let single = function!(mkl, "vsRngUniform", fn(i32, usize, i32, usize, f32, f32) -> i32);
        let double = function!(mkl, "vdRngUniform", fn(i32, usize, i32, usize, f64, f64) -> i32);
        Ok(Box::new(move |on| {
            let handles: Vec<_> = streams.iter().map(Owned::get).collect();
            arena.split(count, |thread, part| {
                let (stream, len, out) =
                    (handles[thread], part.len() as i32, on.output + part.start * size_of::<T>());
                let status = match ElementType::of::<T>() {
                    ElementType::F32 => single(0, stream, len, out, 0.0, 1.0),
                    ElementType::F64 => double(0, stream, len, out, 0.0, 1.0),
                    _ => bits(0, stream, len, out),
                };
                assert_eq!(status, 0, "MKL's generator failed");
            });
            Ok(())
        }))
    }
}
