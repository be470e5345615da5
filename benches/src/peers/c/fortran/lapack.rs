//! LAPACK's factorisations on the CPU.

use anyhow::Result;
use warpmath::Scalar;
use warpmath_runtime::widen;

use super::{Loop, Vendor};
use crate::Arena;
use crate::peers::foreign::{check, function};
use crate::peers::{Peer, Squares, letter};

pub(crate) fn getrf<T: Scalar>(vendor: Vendor, arena: &Arena, squares: Squares) -> Result<Peer> {
    let (each, n) = (Loop::open(vendor, arena, squares.batch)?, squares.n as i32);
    let (name, m) = (format!("{}getrf_", letter::<T>()), squares.m as i32);
    // SAFETY: this is LAPACK's signature, and each item has its own matrix, `n` pivots and status.
    unsafe {
        let getrf = function!(each.library, name, fn(&i32, &i32, usize, &i32, usize, usize));
        each.over(move |on, index| {
            let a = squares.matrix::<T>(on.output, index);
            getrf(&m, &n, a, &m, squares.vector::<i32>(index), squares.status(index));
        })
    }
}

pub(crate) fn potrf<T: Scalar>(vendor: Vendor, arena: &Arena, squares: Squares) -> Result<Peer> {
    let (each, n) = (Loop::open(vendor, arena, squares.batch)?, squares.n as i32);
    let (name, [_, triangle]) = (format!("{}potrf_", letter::<T>()), squares.side_and_triangle());
    // SAFETY: this is LAPACK's signature, whose last argument is the hidden length of the first.
    // Each item has its own matrix and status.
    unsafe {
        let potrf = function!(each.library, name, fn(&u8, &i32, usize, &i32, usize, usize));
        each.over(move |on, index| {
            let a = squares.matrix::<T>(on.output, index);
            potrf(&triangle, &n, a, &n, squares.status(index), 1);
        })
    }
}

/// Each thread has the workspace that the library asks for.
pub(crate) fn geqrf<T: Scalar>(vendor: Vendor, arena: &Arena, squares: Squares) -> Result<Peer> {
    const QUERY: i32 = -1;
    let (each, n) = (Loop::open(vendor, arena, squares.batch)?, squares.n as i32);
    let (name, m) = (format!("{}geqrf_", letter::<T>()), squares.m as i32);
    // SAFETY: this is LAPACK's signature. A query writes only one element of workspace and the
    // status, and a later call has its own matrix, `tau` and `len` elements of workspace.
    unsafe {
        let geqrf =
            function!(each.library, name, fn(&i32, &i32, usize, &i32, usize, usize, &i32, usize));
        let (mut wanted, mut status) = (T::zero(), 0i32);
        let (answer, info) = (&raw mut wanted as usize, &raw mut status as usize);
        geqrf(&m, &n, answer, &m, answer, answer, &QUERY, info);
        check(&name, status)?;
        let len = (widen(wanted).re as usize).max(squares.n);
        each.with_workspace(len * size_of::<T>(), move |on, work, index| {
            let (a, tau) = (squares.matrix::<T>(on.output, index), squares.vector::<T>(index));
            geqrf(&m, &n, a, &m, tau, work, &(len as i32), squares.status(index));
        })
    }
}

/// The input holds the three diagonals, each of shape `[batch, n]`. LAPACK overwrites them, unless
/// each call first `copies` its own to the cache.
pub(crate) fn gtsv<T: Scalar>(
    vendor: Vendor,
    arena: &Arena,
    [batch, n]: [usize; 2],
    copies: bool,
) -> Result<Peer> {
    let (each, name) = (Loop::open(vendor, arena, batch)?, format!("{}gtsv_", letter::<T>()));
    let (bytes, order) = (n * size_of::<T>(), n as i32);
    // SAFETY: this is LAPACK's signature. Each item has its own diagonals and right-hand side, and
    // the workspace has room for three diagonals.
    unsafe {
        let gtsv = function!(
            each.library,
            name,
            fn(&i32, &i32, usize, usize, usize, usize, &i32, &mut i32)
        );
        each.with_workspace(3 * bytes, move |on, work, index| {
            let [lower, diagonal, upper] = [0, 1, 2].map(|i| {
                let (own, copy) = (on.inputs[0] + (i * batch + index) * bytes, work + i * bytes);
                if !copies {
                    return own;
                }
                std::ptr::copy_nonoverlapping(own as *const u8, copy as *mut u8, bytes);
                copy
            });
            let b = on.output + index * bytes;
            gtsv(&order, &1, lower + size_of::<T>(), diagonal, upper, b, &order, &mut 0);
        })
    }
}
