//! cuBLAS's three ways to multiply a batch of matrices.
//!
//! A row-major `a b` is a column-major `b a`. The sums have the type `T::Compute`.

use anyhow::Result;
use warpmath::{Complex64, GemmInput};
use warpmath_runtime::{ElementType, narrow};

use crate::Arena;
use crate::peers::foreign::{Library, Owned, call, check, function};
use crate::peers::nvidia::{Factor, Pointers, data_type};
use crate::peers::{GemmShape, Peer};

const DEFAULT: i32 = -1;

/// The `cudaDataType` of the matrices, and the `cublasComputeType_t` of the sums.
pub(super) fn types<T: GemmInput<T>>() -> [i32; 2] {
    const R_16F: i32 = 2;
    const COMPUTE_32F: i32 = 68;
    const COMPUTE_64F: i32 = 70;
    match ElementType::of::<T>() {
        ElementType::F16 => [R_16F, COMPUTE_32F],
        ElementType::F32 => [data_type::<f32>(), COMPUTE_32F],
        _ => [data_type::<T::Compute>(), COMPUTE_64F],
    }
}

/// `alpha` and `beta`.
pub(super) fn factors<T: GemmInput<T>>() -> [Factor<T::Compute>; 2] {
    [Complex64::ONE, Complex64::ZERO].map(narrow).map(Factor)
}

/// A handle that does not round partial sums to `f16`.
fn open(arena: &Arena) -> Result<(Library, Owned)> {
    const DISALLOW_REDUCED_PRECISION_REDUCTION: i32 = 16;
    let (cublas, context) = super::open(arena)?;
    // SAFETY: the signature is that of cublas_api.h.
    unsafe {
        call!(cublas, "cublasSetMathMode", context.get(), DISALLOW_REDUCED_PRECISION_REDUCTION)
    };
    Ok((cublas, context))
}

pub(crate) fn strided<T: GemmInput<T>>(arena: &Arena, shape: GemmShape) -> Result<Peer> {
    const NAME: &str = "cublasGemmStridedBatchedEx";
    let ((cublas, context), [stored, sums], [one, zero]) =
        (open(arena)?, types::<T>(), factors::<T>());
    let ([op_a, op_b], [m, n, k], [lda, ldb, ldc]) =
        (shape.transposed.map(i32::from), shape.dimensions(), shape.leading());
    let ([next_a, next_b, next_c], batch) = (shape.entries(), shape.batch as i32);
    // SAFETY: the signature is that of cublas_api.h, and the strides step over the `batch` dense
    // products of `shape`.
    unsafe {
        let gemm = function! {
            cublas, NAME,
            fn(usize, i32, i32, i32, i32, i32, &Factor<T::Compute>, usize, i32, i32, usize, usize,
               i32, i32, usize, &Factor<T::Compute>, usize, i32, i32, usize, i32, i32, i32) -> i32
        };
        Ok(Box::new(move |on| {
            let ([a, b, c], handle) = (shape.product::<T>(on, 0), context.get());
            let status = gemm(
                handle, op_b, op_a, n, m, k, &one, b, stored, ldb, next_b, a, stored, lda, next_a,
                &zero, c, stored, ldc, next_c, batch, sums, DEFAULT,
            );
            check(NAME, status)
        }))
    }
}

pub(crate) fn by_pointers<T: GemmInput<T>>(arena: &Arena, shape: GemmShape) -> Result<Peer> {
    const NAME: &str = "cublasGemmBatchedEx";
    let ((cublas, context), [stored, sums], [one, zero]) =
        (open(arena)?, types::<T>(), factors::<T>());
    let ([op_a, op_b], [m, n, k], [lda, ldb, ldc]) =
        (shape.transposed.map(i32::from), shape.dimensions(), shape.leading());
    let mut tables = shape.entries().map(|entries| Pointers::new::<T>(arena, shape.batch, entries));
    // SAFETY: the signature is that of cublas_api.h, and each table points to the `batch` matrices
    // of its operand.
    unsafe {
        let gemm = function! {
            cublas, NAME,
            fn(usize, i32, i32, i32, i32, i32, &Factor<T::Compute>, usize, i32, i32, usize, i32,
               i32, &Factor<T::Compute>, usize, i32, i32, i32, i32, i32) -> i32
        };
        Ok(Box::new(move |on| {
            let ([a, b, c], handle) = (Pointers::to_operands(&mut tables, on)?, context.get());
            let status = gemm(
                handle,
                op_b,
                op_a,
                n,
                m,
                k,
                &one,
                b,
                stored,
                ldb,
                a,
                stored,
                lda,
                &zero,
                c,
                stored,
                ldc,
                shape.batch as i32,
                sums,
                DEFAULT,
            );
            check(NAME, status)
        }))
    }
}

pub(crate) fn one_by_one<T: GemmInput<T>>(arena: &Arena, shape: GemmShape) -> Result<Peer> {
    const NAME: &str = "cublasGemmEx";
    let ((cublas, context), [stored, sums], [one, zero]) =
        (open(arena)?, types::<T>(), factors::<T>());
    let ([op_a, op_b], [m, n, k], [lda, ldb, ldc]) =
        (shape.transposed.map(i32::from), shape.dimensions(), shape.leading());
    // SAFETY: the signature is that of cublas_api.h, and each product has the sizes of `shape`.
    unsafe {
        let gemm = function! {
            cublas, NAME,
            fn(usize, i32, i32, i32, i32, i32, &Factor<T::Compute>, usize, i32, i32, usize, i32,
               i32, &Factor<T::Compute>, usize, i32, i32, i32, i32) -> i32
        };
        Ok(Box::new(move |on| {
            (0..shape.batch).try_for_each(|index| {
                let ([a, b, c], handle) = (shape.product::<T>(on, index), context.get());
                let status = gemm(
                    handle, op_b, op_a, n, m, k, &one, b, stored, ldb, a, stored, lda, &zero, c,
                    stored, ldc, sums, DEFAULT,
                );
                check(NAME, status)
            })
        }))
    }
}
