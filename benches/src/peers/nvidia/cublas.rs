//! cuBLAS, without the math modes that would round `f32` to TF32.

pub(crate) mod gemm;
mod in_place;
pub(crate) mod lt;
mod vectors;

use anyhow::Result;
use warpmath::Scalar;

pub(crate) use self::in_place::{geqrf, getrf, trsm, trsm_one_by_one};
pub(crate) use self::vectors::Level1;
use super::{Factor, Pointers, symbol};
use crate::Arena;
use crate::peers::foreign::{Library, Owned, call, check, function};
use crate::peers::{GemvShape, Peer, is_complex};

/// The library, and a handle that works on the arena's stream.
fn open(arena: &Arena) -> Result<(Library, Owned)> {
    let (cublas, mut handle) = (super::open("cublas")?, 0usize);
    // SAFETY: the signatures are those of cublas_api.h.
    unsafe {
        call!(cublas, "cublasCreate_v2", &raw mut handle);
        let context = Owned::destroyed_by(handle, cublas, "cublasDestroy_v2")?;
        call!(cublas, "cublasSetStream_v2", handle, arena.cuda_stream().unwrap_or(0));
        Ok((cublas, context))
    }
}

/// A handle whose scalars are on the device, so that no call waits for one.
fn open_with_device_scalars(arena: &Arena) -> Result<(Library, Owned)> {
    const POINTER_MODE_DEVICE: i32 = 1;
    let (cublas, context) = open(arena)?;
    // SAFETY: the signature is that of cublas_api.h.
    unsafe { call!(cublas, "cublasSetPointerMode_v2", context.get(), POINTER_MODE_DEVICE) };
    Ok((cublas, context))
}

pub(crate) fn gemv<T: Scalar>(arena: &Arena, shape: GemvShape) -> Result<Peer> {
    let ((cublas, context), name) = (open(arena)?, symbol::<T>("cublas", "gemvStridedBatched"));
    let ([m, n], transposed) = shape.column_major();
    let ([next_a, next_x, next_y], batch) = (shape.entries(), shape.batch as i32);
    let (op, one, zero) = (i32::from(transposed), Factor(T::one()), Factor(T::zero()));
    // SAFETY: the signature is that of cublas_api.h, and the strides step over the `batch` dense
    // items of `shape`.
    unsafe {
        let gemv = function! {
            cublas, name,
            fn(usize, i32, i32, i32, &Factor<T>, usize, i32, usize, usize, i32, usize, &Factor<T>,
               usize, i32, usize, i32) -> i32
        };
        Ok(Box::new(move |on| {
            let ([a, x, y], handle) = (shape.product::<T>(on, 0), context.get());
            let status = gemv(
                handle, op, m, n, &one, a, m, next_a, x, 1, next_x, &zero, y, 1, next_y, batch,
            );
            check(&name, status)
        }))
    }
}

/// The batch as arrays of pointers.
pub(crate) fn gemv_by_pointers<T: Scalar>(arena: &Arena, shape: GemvShape) -> Result<Peer> {
    let ((cublas, context), name) = (open(arena)?, symbol::<T>("cublas", "gemvBatched"));
    let (([m, n], transposed), batch) = (shape.column_major(), shape.batch as i32);
    let mut tables = shape.entries().map(|entries| Pointers::new::<T>(arena, shape.batch, entries));
    let (op, one, zero) = (i32::from(transposed), Factor(T::one()), Factor(T::zero()));
    // SAFETY: the signature is that of cublas_api.h, and each table points to the `batch` items of
    // its operand.
    unsafe {
        let gemv = function! {
            cublas, name,
            fn(usize, i32, i32, i32, &Factor<T>, usize, i32, usize, i32, &Factor<T>, usize, i32,
               i32) -> i32
        };
        Ok(Box::new(move |on| {
            let [a, x, y] = Pointers::to_operands(&mut tables, on)?;
            check(&name, gemv(context.get(), op, m, n, &one, a, m, x, 1, &zero, y, 1, batch))
        }))
    }
}

pub(crate) fn gemv_one_by_one<T: Scalar>(arena: &Arena, shape: GemvShape) -> Result<Peer> {
    let ((cublas, context), name) = (open(arena)?, symbol::<T>("cublas", "gemv_v2"));
    let ([m, n], transposed) = shape.column_major();
    let (op, one, zero) = (i32::from(transposed), Factor(T::one()), Factor(T::zero()));
    // SAFETY: the signature is that of cublas_api.h, and each item's operands have the sizes of
    // `shape`.
    unsafe {
        let gemv = function! {
            cublas, name,
            fn(usize, i32, i32, i32, &Factor<T>, usize, i32, usize, i32, &Factor<T>, usize, i32)
                -> i32
        };
        Ok(Box::new(move |on| {
            (0..shape.batch).try_for_each(|index| {
                let [a, x, y] = shape.product::<T>(on, index);
                check(&name, gemv(context.get(), op, m, n, &one, a, m, x, 1, &zero, y, 1))
            })
        }))
    }
}

/// Dot products, for matrices of one row. The results stay on the device, so no call waits.
pub(crate) fn dot_one_by_one<T: Scalar>(arena: &Arena, shape: GemvShape) -> Result<Peer> {
    let ((cublas, context), n) = (open_with_device_scalars(arena)?, shape.sizes[1] as i32);
    let name = symbol::<T>("cublas", if is_complex::<T>() { "dotu_v2" } else { "dot_v2" });
    // SAFETY: the signatures are those of cublas_api.h. Both vectors of an item have `n` elements,
    // and the pointer mode says that `out` is on the device.
    unsafe {
        let dot = function!(cublas, name, fn(usize, i32, usize, i32, usize, i32, usize) -> i32);
        Ok(Box::new(move |on| {
            (0..shape.batch).try_for_each(|index| {
                let [x, y, out] = shape.product::<T>(on, index);
                check(&name, dot(context.get(), n, x, 1, y, 1, out))
            })
        }))
    }
}
