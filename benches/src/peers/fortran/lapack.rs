//! LAPACK's factorisations on the CPU.

use anyhow::Result;
use warpmath::{Device, Scalar};
use warpmath_runtime::widen;

use super::{Loop, Vendor};
use crate::Arena;
use crate::contest::address;
use crate::peers::foreign::{check, function};
use crate::peers::{Peer, Squares, letter};

pub(crate) fn getrf<T: Scalar>(vendor: Vendor, arena: &Arena, squares: Squares) -> Result<Peer> {
    let (each, n) = (Loop::open(vendor, arena, squares.batch)?, squares.n as i32);
    let name = format!("{}getrf_", letter::<T>());
    // SAFETY: see `Peer`.
    unsafe {
        let getrf = function!(each.library, name, fn(&i32, &i32, usize, &i32, usize, usize));
        Ok(each.over(move |on, _, index| {
            let a = squares.matrix::<T>(on.output, index);
            getrf(&n, &n, a, &n, squares.vector::<i32>(index), squares.status(index));
        }))
    }
}

pub(crate) fn potrf<T: Scalar>(vendor: Vendor, arena: &Arena, squares: Squares) -> Result<Peer> {
    let (each, n) = (Loop::open(vendor, arena, squares.batch)?, squares.n as i32);
    let (name, [_, triangle]) = (format!("{}potrf_", letter::<T>()), squares.side_and_triangle());
    // SAFETY: see `Peer`. The last argument is the length of the first, which Fortran hides.
    unsafe {
        let potrf = function!(each.library, name, fn(&u8, &i32, usize, &i32, usize, usize));
        Ok(each.over(move |on, _, index| {
            let a = squares.matrix::<T>(on.output, index);
            potrf(&triangle, &n, a, &n, squares.status(index), 1);
        }))
    }
}

/// Each thread has the workspace that the library asks for.
pub(crate) fn geqrf<T: Scalar>(vendor: Vendor, arena: &Arena, squares: Squares) -> Result<Peer> {
    const QUERY: i32 = -1;
    let (each, n) = (Loop::open(vendor, arena, squares.batch)?, squares.n as i32);
    let name = format!("{}geqrf_", letter::<T>());
    // SAFETY: see `Peer`. A query writes one element of workspace and the status, and nothing else.
    unsafe {
        let geqrf =
            function!(each.library, name, fn(&i32, &i32, usize, &i32, usize, usize, &i32, usize));
        let (mut wanted, mut status) = (T::zero(), 0i32);
        let (answer, info) = (&raw mut wanted as usize, &raw mut status as usize);
        geqrf(&n, &n, answer, &n, answer, answer, &QUERY, info);
        check(&name, status)?;
        // The threads share no cache line.
        let len = (widen(wanted).re as usize).max(squares.n).next_multiple_of(32);
        let workspace = arena.device.zeros::<T>([arena.threads, len])?;
        let origin = address(&workspace);
        let mut factorise = each.over(move |on, thread, index| {
            let (a, tau) = (squares.matrix::<T>(on.output, index), squares.vector::<T>(index));
            let work = origin + thread * len * size_of::<T>();
            geqrf(&n, &n, a, &n, tau, work, &(len as i32), squares.status(index));
        });
        Ok(Box::new(move |on| {
            let _kept = &workspace;
            factorise(on)
        }))
    }
}
