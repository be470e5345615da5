//! MKL's own ways to do a batch of BLAS or LAPACK calls.

use anyhow::{Result, ensure};
use warpmath::Scalar;

use super::open;
use crate::Arena;
use crate::peers::foreign::{Owned, function};
use crate::peers::transposition;
use crate::peers::{GemmShape, GemvShape, Peer, Refused, Squares, Threads, is_complex, letter};

fn strided<T: Scalar>(routine: &str) -> String {
    format!("{}{routine}_batch_strided", letter::<T>())
}

/// The order, the entries of a matrix, and the batch.
fn counts(squares: Squares) -> [i32; 3] {
    [squares.n, squares.n * squares.n, squares.batch].map(|count| count as i32)
}

/// A row-major `a b` is a column-major `b a`.
pub(crate) fn gemm<T: Scalar>(arena: &Arena, shape: GemmShape) -> Result<Peer> {
    let ([op_a, op_b], [m, n, k], [lda, ldb, ldc]) =
        (shape.transposed.map(transposition), shape.dimensions(), shape.leading());
    let ([next_a, next_b, next_c], batch) =
        (shape.entries().map(|entries| entries as i32), shape.batch as i32);
    let (mkl, one, zero) = (open(arena)?, T::one(), T::zero());
    // SAFETY: the signature is that of mkl_blas.h, and the strides step over the `batch` dense
    // products of `shape`.
    unsafe {
        let gemm = function! {
            mkl, strided::<T>("gemm"),
            fn(&u8, &u8, &i32, &i32, &i32, &T, usize, &i32, &i32, usize, &i32, &i32, &T, usize,
               &i32, &i32, &i32)
        };
        Ok(Box::new(move |on| {
            let [a, b, c] = shape.product::<T>(on, 0);
            gemm(
                &op_b, &op_a, &n, &m, &k, &one, b, &ldb, &next_b, a, &lda, &next_a, &zero, c, &ldc,
                &next_c, &batch,
            );
            Ok(())
        }))
    }
}

/// A kernel generated for the size.
pub(crate) fn generated_gemm<T: Scalar>(arena: &Arena, shape: GemmShape) -> Result<Peer> {
    const NOT_GENERATED: i32 = 1;
    const FAILED: i32 = 2;
    type Create<Factor> = unsafe extern "C" fn(
        *mut usize,
        i32,
        i32,
        i32,
        i32,
        i32,
        i32,
        Factor,
        i32,
        i32,
        Factor,
        i32,
    ) -> i32;
    let (mkl, mut threads, letter) = (open(arena)?, Threads::new(arena)?, letter::<T>());
    let ([order, op_a, op_b], [m, n, k], [lda, ldb, ldc]) =
        (shape.cblas_codes(), shape.dimensions(), shape.leading());
    let (name, one, zero) = (format!("mkl_cblas_jit_create_{letter}gemm"), T::one(), T::zero());
    // SAFETY: the signatures are those of mkl_cblas.h. The kernel is generated for `shape`, the
    // peer keeps its generator alive, and no two threads have the same `c`.
    unsafe {
        let mut handle = 0;
        let status = if is_complex::<T>() {
            let create: Create<*const T> = mkl.function(&name)?;
            create(&mut handle, order, op_a, op_b, m, n, k, &one, lda, ldb, &zero, ldc)
        } else {
            let create: Create<T> = mkl.function(&name)?;
            create(&mut handle, order, op_a, op_b, m, n, k, one, lda, ldb, zero, ldc)
        };
        ensure!(status != FAILED, "MKL has no kernel");
        let generator = Owned::destroyed_by(handle, mkl, "mkl_jit_destroy")?;
        // The handle would then stand for the plain routine.
        ensure!(
            status != NOT_GENERATED,
            Refused("it will not generate a kernel for this product".into())
        );
        let kernel = function!(
            mkl,
            format!("mkl_jit_get_{letter}gemm_ptr"),
            fn(usize) -> unsafe extern "C" fn(usize, usize, usize, usize)
        )(handle);
        Ok(Box::new(move |on| {
            let handle = generator.get();
            threads.split(shape.batch, |(), products| {
                products
                    .map(|index| shape.product::<T>(on, index))
                    .for_each(|[a, b, c]| kernel(handle, a, b, c));
            })
        }))
    }
}

pub(crate) fn gemv<T: Scalar>(arena: &Arena, shape: GemvShape) -> Result<Peer> {
    let (mkl, ([m, n], transposed)) = (open(arena)?, shape.column_major());
    let ([next_a, next_x, next_y], batch) =
        (shape.entries().map(|entries| entries as i32), shape.batch as i32);
    let (op, one, zero) = (transposition(transposed), T::one(), T::zero());
    // SAFETY: the signature is that of mkl_blas.h, and the strides step over the `batch` dense
    // items of `shape`.
    unsafe {
        let gemv = function! {
            mkl, strided::<T>("gemv"),
            fn(&u8, &i32, &i32, &T, usize, &i32, &i32, usize, &i32, &i32, &T, usize, &i32, &i32,
               &i32)
        };
        Ok(Box::new(move |on| {
            let [a, x, y] = shape.product::<T>(on, 0);
            gemv(&op, &m, &n, &one, a, &m, &next_a, x, &1, &next_x, &zero, y, &1, &next_y, &batch);
            Ok(())
        }))
    }
}

pub(crate) fn trsm<T: Scalar>(arena: &Arena, squares: Squares) -> Result<Peer> {
    let (mkl, [n, next, batch]) = (open(arena)?, counts(squares));
    let ([side, triangle], one) = (squares.side_and_triangle(), T::one());
    // SAFETY: the signature is that of mkl_blas.h, and both operands are `batch` dense matrices of
    // order `n`.
    unsafe {
        let trsm = function! {
            mkl, strided::<T>("trsm"),
            fn(&u8, &u8, &u8, &u8, &i32, &i32, &T, usize, &i32, &i32, usize, &i32, &i32, &i32)
        };
        Ok(Box::new(move |on| {
            let (a, b) = (squares.input(on), on.output);
            trsm(&side, &triangle, &b'N', &b'N', &n, &n, &one, a, &n, &next, b, &n, &next, &batch);
            Ok(())
        }))
    }
}

pub(crate) fn getrf<T: Scalar>(arena: &Arena, squares: Squares) -> Result<Peer> {
    let (mkl, [n, next, batch]) = (open(arena)?, counts(squares));
    // SAFETY: the signature is that of mkl_lapack.h, and `squares` has `n` pivots and a status for
    // each matrix.
    unsafe {
        let getrf = function! {
            mkl, strided::<T>("getrf"), fn(&i32, &i32, usize, &i32, &i32, usize, &i32, &i32, usize)
        };
        Ok(Box::new(move |on| {
            getrf(&n, &n, on.output, &n, &next, squares.vectors, &n, &batch, squares.statuses);
            Ok(())
        }))
    }
}

pub(crate) fn potrf<T: Scalar>(arena: &Arena, squares: Squares) -> Result<Peer> {
    let (mkl, [n, next, batch]) = (open(arena)?, counts(squares));
    let [_, triangle] = squares.side_and_triangle();
    // SAFETY: the signature is that of mkl_lapack.h, and `squares` has a status for each matrix.
    unsafe {
        let potrf =
            function!(mkl, strided::<T>("potrf"), fn(&u8, &i32, usize, &i32, &i32, &i32, usize));
        Ok(Box::new(move |on| {
            potrf(&triangle, &n, on.output, &n, &next, &batch, squares.statuses);
            Ok(())
        }))
    }
}
