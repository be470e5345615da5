//! cuBLAS, in its default math mode, which keeps `f32` true.

use anyhow::Result;
use warpmath::Real;

use super::foreign::{Library, Owned, call, check, function};
use super::{GemmShape, Peer, letter};
use crate::Arena;

/// A row-major `a b` is a column-major `b a`.
pub(crate) fn gemm<T: Real>(arena: &Arena, shape: GemmShape) -> Result<Peer> {
    let cublas = Library::open(&["libcublas.so.13", "libcublas.so.12"])?;
    let name = format!("cublas{}gemmStridedBatched", letter::<T>().to_ascii_uppercase());
    let ([op_a, op_b], [m, n, k], [lda, ldb, ldc]) =
        (shape.transposed.map(i32::from), shape.dimensions(), shape.leading());
    let ([next_a, next_b, next_c], batch) = (shape.entries(), shape.batch as i32);
    // SAFETY: see `Peer`.
    unsafe {
        let mut handle = 0usize;
        call!(cublas, "cublasCreate_v2", &raw mut handle);
        let context = Owned::destroyed_by(handle, cublas, "cublasDestroy_v2")?;
        call!(cublas, "cublasSetStream_v2", handle, arena.cuda_stream().unwrap_or(0));
        let gemm = function! {
            cublas, name,
            fn(usize, i32, i32, i32, i32, i32, *const T, usize, i32, usize, usize, i32, usize,
               *const T, usize, i32, usize, i32) -> i32
        };
        Ok(Box::new(move |on| {
            let [a, b, c] = shape.product::<T>(on, 0);
            check(
                &name,
                gemm(
                    context.get(),
                    op_b,
                    op_a,
                    n,
                    m,
                    k,
                    &T::one(),
                    b,
                    ldb,
                    next_b,
                    a,
                    lda,
                    next_a,
                    &T::zero(),
                    c,
                    ldc,
                    next_c,
                    batch,
                ),
            )
        }))
    }
}
