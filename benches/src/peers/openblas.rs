//! OpenBLAS.

use anyhow::Result;
use warpmath::Real;

use super::foreign::{Library, function};
use super::{GemmShape, Peer, letter};
use crate::Arena;

/// The threads share out the batch, or work within each product if the batch is short.
pub(crate) fn gemm<T: Real>(arena: &Arena, shape: GemmShape) -> Result<Peer> {
    let (openblas, arena) = (Library::open(&["libopenblas.so.0"])?, arena.clone());
    let ([order, op_a, op_b], [m, n, k], [lda, ldb, ldc]) =
        (shape.cblas_codes(), shape.dimensions(), shape.leading());
    let shares_batch = shape.batch >= arena.threads;
    // SAFETY: see `Peer`.
    unsafe {
        function!(openblas, "openblas_set_num_threads", fn(i32))(if shares_batch {
            1
        } else {
            arena.threads as i32
        });
        let gemm = function!(
            openblas,
            format!("cblas_{}gemm", letter::<T>()),
            fn(i32, i32, i32, i32, i32, i32, T, usize, i32, usize, i32, T, usize, i32)
        );
        Ok(Box::new(move |on| {
            let multiply = |_, products: std::ops::Range<usize>| {
                for [a, b, c] in products.map(|index| shape.product::<T>(on, index)) {
                    gemm(order, op_a, op_b, m, n, k, T::one(), a, lda, b, ldb, T::zero(), c, ldc);
                }
            };
            if shares_batch {
                arena.split(shape.batch, multiply)
            } else {
                multiply(0, 0..shape.batch)
            }
            Ok(())
        }))
    }
}
