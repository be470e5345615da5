//! cuBLAS, without the math modes that would round `f32` to TF32.

mod in_place;
mod vectors;

use anyhow::Result;
use warpmath::{Scalar, f16};

pub(crate) use self::in_place::{geqrf, getrf, trsm, trsm_one_by_one};
pub(crate) use self::vectors::Level1;
use super::foreign::{Library, Owned, call, check, function};
use super::nvidia::{Factor, symbol};
use super::{GemmShape, GemvShape, Peer, is_complex};
use crate::Arena;

/// The library, and a handle that works on the arena's stream.
fn open(arena: &Arena) -> Result<(Library, Owned)> {
    let (cublas, mut handle) = (super::nvidia::open("cublas")?, 0usize);
    // SAFETY: the signatures are those of cublas_api.h.
    unsafe {
        call!(cublas, "cublasCreate_v2", &raw mut handle);
        let context = Owned::destroyed_by(handle, cublas, "cublasDestroy_v2")?;
        call!(cublas, "cublasSetStream_v2", handle, arena.cuda_stream().unwrap_or(0));
        Ok((cublas, context))
    }
}

/// A row-major `a b` is a column-major `b a`.
pub(crate) fn gemm<T: Scalar>(arena: &Arena, shape: GemmShape) -> Result<Peer> {
    let ((cublas, context), name) = (open(arena)?, symbol::<T>("cublas", "gemmStridedBatched"));
    let ([op_a, op_b], [m, n, k], [lda, ldb, ldc]) =
        (shape.transposed.map(i32::from), shape.dimensions(), shape.leading());
    let ([next_a, next_b, next_c], batch) = (shape.entries(), shape.batch as i32);
    let (one, zero) = (Factor(T::one()), Factor(T::zero()));
    // SAFETY: see `Peer`.
    unsafe {
        let gemm = function! {
            cublas, name,
            fn(usize, i32, i32, i32, i32, i32, &Factor<T>, usize, i32, usize, usize, i32, usize,
               &Factor<T>, usize, i32, usize, i32) -> i32
        };
        Ok(Box::new(move |on| {
            let ([a, b, c], handle) = (shape.product::<T>(on, 0), context.get());
            let status = gemm(
                handle, op_b, op_a, n, m, k, &one, b, ldb, next_b, a, lda, next_a, &zero, c, ldc,
                next_c, batch,
            );
            check(&name, status)
        }))
    }
}

/// A product of `f16` matrices into `f16`, with every sum in `f32`.
pub(crate) fn half_gemm(arena: &Arena, shape: GemmShape) -> Result<Peer> {
    const NAME: &str = "cublasGemmStridedBatchedEx";
    const R_16F: i32 = 2;
    const COMPUTE_32F: i32 = 68;
    const DEFAULT: i32 = -1;
    const DISALLOW_REDUCED_PRECISION_REDUCTION: i32 = 16;
    let (cublas, context) = open(arena)?;
    let ([op_a, op_b], [m, n, k], [lda, ldb, ldc]) =
        (shape.transposed.map(i32::from), shape.dimensions(), shape.leading());
    let ([next_a, next_b, next_c], batch) = (shape.entries(), shape.batch as i32);
    let (half, sums) = (R_16F, COMPUTE_32F);
    // SAFETY: see `Peer`.
    unsafe {
        call!(cublas, "cublasSetMathMode", context.get(), DISALLOW_REDUCED_PRECISION_REDUCTION);
        let gemm = function! {
            cublas, NAME,
            fn(usize, i32, i32, i32, i32, i32, &f32, usize, i32, i32, usize, usize, i32, i32, usize,
               &f32, usize, i32, i32, usize, i32, i32, i32) -> i32
        };
        Ok(Box::new(move |on| {
            let ([a, b, c], handle) = (shape.product::<f16>(on, 0), context.get());
            let status = gemm(
                handle, op_b, op_a, n, m, k, &1.0, b, half, ldb, next_b, a, half, lda, next_a,
                &0.0, c, half, ldc, next_c, batch, sums, DEFAULT,
            );
            check(NAME, status)
        }))
    }
}

pub(crate) fn gemv<T: Scalar>(arena: &Arena, shape: GemvShape) -> Result<Peer> {
    let ((cublas, context), name) = (open(arena)?, symbol::<T>("cublas", "gemvStridedBatched"));
    let ([m, n], transposed) = shape.column_major();
    let ([next_a, next_x, next_y], batch) = (shape.entries(), shape.batch as i32);
    let (op, one, zero) = (i32::from(transposed), Factor(T::one()), Factor(T::zero()));
    // SAFETY: see `Peer`.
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

pub(crate) fn gemv_one_by_one<T: Scalar>(arena: &Arena, shape: GemvShape) -> Result<Peer> {
    let ((cublas, context), name) = (open(arena)?, symbol::<T>("cublas", "gemv_v2"));
    let ([m, n], transposed) = shape.column_major();
    let (op, one, zero) = (i32::from(transposed), Factor(T::one()), Factor(T::zero()));
    // SAFETY: see `Peer`.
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
    const POINTER_MODE_DEVICE: i32 = 1;
    let ((cublas, context), n) = (open(arena)?, shape.sizes[1] as i32);
    let name = symbol::<T>("cublas", if is_complex::<T>() { "dotu_v2" } else { "dot_v2" });
    // SAFETY: see `Peer`.
    unsafe {
        call!(cublas, "cublasSetPointerMode_v2", context.get(), POINTER_MODE_DEVICE);
        let dot = function!(cublas, name, fn(usize, i32, usize, i32, usize, i32, usize) -> i32);
        Ok(Box::new(move |on| {
            (0..shape.batch).try_for_each(|index| {
                let [x, y, out] = shape.product::<T>(on, index);
                check(&name, dot(context.get(), n, x, 1, y, 1, out))
            })
        }))
    }
}
