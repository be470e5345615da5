//! BLAS on the CPU.

use anyhow::Result;
use warpmath::Scalar;

use super::{Loop, Vendor};
use crate::Arena;
use crate::peers::foreign::function;
use crate::peers::transposition;
use crate::peers::{GemmShape, GemvShape, Order, Peer, Squares, is_complex, letter};

/// A row-major `a b` is a column-major `b a`.
pub(crate) fn gemm<T: Scalar>(vendor: Vendor, arena: &Arena, shape: GemmShape) -> Result<Peer> {
    let each = Loop::open(vendor, arena, shape.batch)?;
    let ([op_a, op_b], [m, n, k], [lda, ldb, ldc]) =
        (shape.transposed.map(transposition), shape.dimensions(), shape.leading());
    let (one, zero) = (T::one(), T::zero());
    // SAFETY: this is the BLAS's signature, and `shape` gives each item its own `c` and the leading
    // dimensions of the operands.
    unsafe {
        let gemm = function! {
            each.library, format!("{}gemm_", letter::<T>()),
            fn(&u8, &u8, &i32, &i32, &i32, &T, usize, &i32, usize, &i32, &T, usize, &i32)
        };
        each.over(move |on, index| {
            let [a, b, c] = shape.product::<T>(on, index);
            gemm(&op_b, &op_a, &n, &m, &k, &one, b, &ldb, a, &lda, &zero, c, &ldc);
        })
    }
}

pub(crate) fn gemv<T: Scalar>(vendor: Vendor, arena: &Arena, shape: GemvShape) -> Result<Peer> {
    let (each, ([m, n], transposed)) =
        (Loop::open(vendor, arena, shape.batch)?, shape.column_major());
    let (op, one, zero) = (transposition(transposed), T::one(), T::zero());
    // SAFETY: this is the BLAS's signature, and `shape` gives each item its own `y` and the sizes
    // of the operands.
    unsafe {
        let gemv = function! {
            each.library, format!("{}gemv_", letter::<T>()),
            fn(&u8, &i32, &i32, &T, usize, &i32, usize, &i32, &T, usize, &i32)
        };
        each.over(move |on, index| {
            let [a, x, y] = shape.product::<T>(on, index);
            gemv(&op, &m, &n, &one, a, &m, x, &1, &zero, y, &1);
        })
    }
}

/// Dot products, for matrices of one row. They go through CBLAS, since Fortran compilers differ in
/// how they return values.
pub(crate) fn dot<T: Scalar>(vendor: Vendor, arena: &Arena, shape: GemvShape) -> Result<Peer> {
    let (each, n) = (Loop::open(vendor, arena, shape.batch)?, shape.sizes[1] as i32);
    // SAFETY: the signatures are those of cblas.h. Both vectors of an item have `n` elements, and
    // it has one element of the output to itself.
    unsafe {
        if is_complex::<T>() {
            let name = format!("cblas_{}dotu_sub", letter::<T>());
            let dot = function!(each.library, name, fn(i32, usize, i32, usize, i32, usize));
            return each.over(move |on, index| {
                let [x, y, out] = shape.product::<T>(on, index);
                dot(n, x, 1, y, 1, out);
            });
        }
        let name = format!("cblas_{}dot", letter::<T>());
        let dot = function!(each.library, name, fn(i32, usize, i32, usize, i32) -> T);
        each.over(move |on, index| {
            let [x, y, out] = shape.product::<T>(on, index);
            (out as *mut T).write(dot(n, x, 1, y, 1));
        })
    }
}

pub(crate) fn axpy<T: Scalar>(
    vendor: Vendor,
    arena: &Arena,
    alpha: T,
    [batch, n]: [usize; 2],
) -> Result<Peer> {
    let (each, name) = (Loop::open(vendor, arena, batch)?, format!("{}axpy_", letter::<T>()));
    // SAFETY: this is the BLAS's signature. Both vectors of an item have `n` elements, and no other
    // item has its `y`.
    unsafe {
        let axpy = function!(each.library, name, fn(&i32, &T, usize, &i32, usize, &i32));
        each.over(move |on, index| {
            let offset = index * n * size_of::<T>();
            axpy(&(n as i32), &alpha, on.inputs[0] + offset, &1, on.output + offset, &1);
        })
    }
}

/// It goes through CBLAS, as [`dot`] does.
pub(crate) fn nrm2<T: Scalar>(
    vendor: Vendor,
    arena: &Arena,
    [batch, n]: [usize; 2],
) -> Result<Peer> {
    let each = Loop::open(vendor, arena, batch)?;
    let name = match is_complex::<T>() {
        true => format!("cblas_{}{}nrm2", letter::<T::Real>(), letter::<T>()),
        false => format!("cblas_{}nrm2", letter::<T>()),
    };
    // SAFETY: this is the signature in cblas.h. An item has `n` elements, and one of the output to
    // itself.
    unsafe {
        let nrm2 = function!(each.library, name, fn(i32, usize, i32) -> T::Real);
        each.over(move |on, index| {
            let norm = nrm2(n as i32, on.inputs[0] + index * n * size_of::<T>(), 1);
            (on.output as *mut T::Real).add(index).write(norm);
        })
    }
}

pub(crate) fn syrk<T: Scalar>(vendor: Vendor, arena: &Arena, squares: Squares) -> Result<Peer> {
    let each = Loop::open(vendor, arena, squares.batch)?;
    let (n, [_, triangle]) = (squares.n as i32, squares.side_and_triangle());
    let (op, one, zero) = (transposition(squares.order == Order::RowMajor), T::one(), T::zero());
    // SAFETY: this is the BLAS's signature. Both matrices of an item are `n` by `n`, and no other
    // item has its `c`.
    unsafe {
        let syrk = function! {
            each.library, format!("{}syrk_", letter::<T>()),
            fn(&u8, &u8, &i32, &i32, &T, usize, &i32, &T, usize, &i32)
        };
        each.over(move |on, index| {
            let [a, c] = [squares.input(on), on.output].map(|all| squares.matrix::<T>(all, index));
            syrk(&triangle, &op, &n, &n, &one, a, &n, &zero, c, &n);
        })
    }
}

pub(crate) fn trmm<T: Scalar>(vendor: Vendor, arena: &Arena, squares: Squares) -> Result<Peer> {
    triangular::<T>("trmm", vendor, arena, squares)
}

pub(crate) fn trsm<T: Scalar>(vendor: Vendor, arena: &Arena, squares: Squares) -> Result<Peer> {
    triangular::<T>("trsm", vendor, arena, squares)
}

fn triangular<T: Scalar>(
    routine: &str,
    vendor: Vendor,
    arena: &Arena,
    squares: Squares,
) -> Result<Peer> {
    let each = Loop::open(vendor, arena, squares.batch)?;
    let (n, [side, triangle], one) = (squares.n as i32, squares.side_and_triangle(), T::one());
    // SAFETY: this is the BLAS's signature. Both matrices of an item are `n` by `n`, and no other
    // item has its `b`.
    unsafe {
        let apply = function! {
            each.library, format!("{}{routine}_", letter::<T>()),
            fn(&u8, &u8, &u8, &u8, &i32, &i32, &T, usize, &i32, usize, &i32)
        };
        each.over(move |on, index| {
            let [a, b] = [squares.input(on), on.output].map(|all| squares.matrix::<T>(all, index));
            apply(&side, &triangle, &b'N', &b'N', &n, &n, &one, a, &n, b, &n);
        })
    }
}
