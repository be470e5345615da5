//! cuBLAS's factorisations and triangular solves.

use anyhow::Result;
use warpmath::Scalar;

use super::{Factor, open};
use crate::Arena;
use crate::peers::foreign::{check, function};
use crate::peers::nvidia::{Pointers, symbol};
use crate::peers::{Peer, Squares};

const OP_N: i32 = 0;
const NON_UNIT: i32 = 0;

pub(crate) fn getrf<T: Scalar>(arena: &Arena, squares: Squares) -> Result<Peer> {
    let ((cublas, context), name) = (open(arena)?, symbol::<T>("cublas", "getrfBatched"));
    let mut matrices = Pointers::new::<T>(arena, squares.batch, squares.n * squares.n);
    let (n, batch) = (squares.n as i32, squares.batch as i32);
    // SAFETY: the signature is that of cublas_api.h. The table points to `batch` matrices, and
    // `squares` has `n` pivots and a status for each.
    unsafe {
        let getrf = function!(cublas, name, fn(usize, i32, usize, i32, usize, usize, i32) -> i32);
        Ok(Box::new(move |on| {
            let a = matrices.to(on.output)?;
            check(&name, getrf(context.get(), n, a, n, squares.vectors, squares.statuses, batch))
        }))
    }
}

pub(crate) fn geqrf<T: Scalar>(arena: &Arena, squares: Squares) -> Result<Peer> {
    let ((cublas, context), name) = (open(arena)?, symbol::<T>("cublas", "geqrfBatched"));
    let mut matrices = Pointers::new::<T>(arena, squares.batch, squares.n * squares.n);
    let mut vectors = Pointers::new::<T>(arena, squares.batch, squares.n);
    let (n, batch) = (squares.n as i32, squares.batch as i32);
    // SAFETY: the signature is that of cublas_api.h. The tables point to `batch` matrices and their
    // `tau`, and this routine's one status is on the host.
    unsafe {
        let geqrf =
            function!(cublas, name, fn(usize, i32, i32, usize, i32, usize, &mut i32, i32) -> i32);
        Ok(Box::new(move |on| {
            let (a, tau, mut info) = (matrices.to(on.output)?, vectors.to(squares.vectors)?, 0);
            check(&name, geqrf(context.get(), n, n, a, n, tau, &mut info, batch))?;
            check(&name, info)
        }))
    }
}

pub(crate) fn trsm<T: Scalar>(arena: &Arena, squares: Squares) -> Result<Peer> {
    let ((cublas, context), name) = (open(arena)?, symbol::<T>("cublas", "trsmBatched"));
    let mut matrices = Pointers::new::<T>(arena, squares.batch, squares.n * squares.n);
    let (n, batch) = (squares.n as i32, squares.batch as i32);
    let ([side, fill], one) = (squares.side_and_fill_mode(), Factor(T::one()));
    // SAFETY: the signature is that of cublas_api.h, and each table points to `batch` matrices of
    // order `n`.
    unsafe {
        let trsm = function! {
            cublas, name,
            fn(usize, i32, i32, i32, i32, i32, i32, &Factor<T>, usize, i32, usize, i32, i32) -> i32
        };
        Ok(Box::new(move |on| {
            let (a, b) = (matrices.to(squares.input(on))?, matrices.to(on.output)?);
            let handle = context.get();
            check(&name, trsm(handle, side, fill, OP_N, NON_UNIT, n, n, &one, a, n, b, n, batch))
        }))
    }
}

pub(crate) fn trsm_one_by_one<T: Scalar>(arena: &Arena, squares: Squares) -> Result<Peer> {
    let ((cublas, context), name) = (open(arena)?, symbol::<T>("cublas", "trsm_v2"));
    let (n, [side, fill], one) = (squares.n as i32, squares.side_and_fill_mode(), Factor(T::one()));
    // SAFETY: the signature is that of cublas_api.h, and both matrices of each item are `n` by `n`.
    unsafe {
        let trsm = function! {
            cublas, name,
            fn(usize, i32, i32, i32, i32, i32, i32, &Factor<T>, usize, i32, usize, i32) -> i32
        };
        Ok(Box::new(move |on| {
            let handle = context.get();
            (0..squares.batch).try_for_each(|index| {
                let [a, b] =
                    [squares.input(on), on.output].map(|all| squares.matrix::<T>(all, index));
                check(&name, trsm(handle, side, fill, OP_N, NON_UNIT, n, n, &one, a, n, b, n))
            })
        }))
    }
}
