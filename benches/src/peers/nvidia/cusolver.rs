//! cuSOLVER's dense factorisations.

mod decompositions;

use anyhow::Result;
use warpmath::{Array, Device, Scalar};

use super::{Pointers, symbol};
use crate::Arena;
use crate::contest::address;
use crate::peers::foreign::{Library, Owned, call, check, function};
use crate::peers::{Peer, Squares};
pub(crate) use decompositions::{decompose, drivers};

/// The library, and a handle that works on the arena's stream.
fn open(arena: &Arena) -> Result<(Library, Owned)> {
    let cusolver = super::open("cusolver")?;
    // SAFETY: the signatures are those of cusolverDn.h.
    unsafe {
        let mut handle = 0usize;
        call!(cusolver, "cusolverDnCreate", &raw mut handle);
        let context = Owned::destroyed_by(handle, cusolver, "cusolverDnDestroy")?;
        call!(cusolver, "cusolverDnSetStream", handle, arena.cuda_stream().unwrap_or(0));
        Ok((cusolver, context))
    }
}

pub(crate) fn potrf<T: Scalar>(arena: &Arena, squares: Squares) -> Result<Peer> {
    let ((cusolver, context), name) = (open(arena)?, symbol::<T>("cusolverDn", "potrfBatched"));
    let mut matrices = Pointers::new::<T>(arena, squares.batch, squares.n * squares.n);
    let (n, batch, [_, fill]) =
        (squares.n as i32, squares.batch as i32, squares.side_and_fill_mode());
    // SAFETY: the signature is that of cusolverDn.h. The table points to `batch` matrices, and
    // `squares` has a status for each.
    unsafe {
        let potrf = function!(cusolver, name, fn(usize, i32, i32, usize, i32, usize, i32) -> i32);
        Ok(Box::new(move |on| {
            let a = matrices.to(on.output)?;
            check(&name, potrf(context.get(), fill, n, a, n, squares.statuses, batch))
        }))
    }
}

/// A routine for one matrix, with its workspace.
struct Unbatched<T> {
    cusolver: Library,
    name: String,
    context: Owned,
    workspace: Array<T>,
}

impl<T: Scalar> Unbatched<T> {
    /// `first` is the argument between the handle and the order: the rows, or the fill mode.
    fn plan(arena: &Arena, routine: &str, first: i32, n: i32) -> Result<Self> {
        let ((cusolver, context), name) = (open(arena)?, symbol::<T>("cusolverDn", routine));
        let matrix = arena.device.zeros::<T>([n as usize; 2])?;
        let (query, mut len) = (format!("{name}_bufferSize"), 0i32);
        // SAFETY: the queries of getrf, potrf and geqrf have this signature in cusolverDn.h.
        unsafe {
            call!(cusolver, query, context.get(), first, n, address(&matrix), n, &raw mut len)
        };
        let workspace = arena.device.zeros(len.max(1) as usize)?;
        Ok(Self { cusolver, name, context, workspace })
    }

    /// `factorise` takes the handle, a matrix and its number, and the workspace and its length.
    fn over(
        self,
        squares: Squares,
        factorise: impl Fn(usize, usize, usize, usize, i32) -> i32 + 'static,
    ) -> Peer {
        let Self { name, context, workspace, .. } = self;
        Box::new(move |on| {
            let (work, len) = (address(&workspace), workspace.shape()[0] as i32);
            (0..squares.batch).try_for_each(|index| {
                let a = squares.matrix::<T>(on.output, index);
                check(&name, factorise(context.get(), a, index, work, len))
            })
        })
    }
}

pub(crate) fn getrf_one_by_one<T: Scalar>(arena: &Arena, squares: Squares) -> Result<Peer> {
    let n = squares.n as i32;
    let each = Unbatched::<T>::plan(arena, "getrf", n, n)?;
    // SAFETY: the signature is that of cusolverDn.h. The workspace has the length that cuSOLVER
    // asked for, and `squares` has `n` pivots and a status for each matrix.
    unsafe {
        let getrf = function! {
            each.cusolver, each.name, fn(usize, i32, i32, usize, i32, usize, usize, usize) -> i32
        };
        Ok(each.over(squares, move |handle, a, index, work, _| {
            getrf(handle, n, n, a, n, work, squares.vector::<i32>(index), squares.status(index))
        }))
    }
}

pub(crate) fn potrf_one_by_one<T: Scalar>(arena: &Arena, squares: Squares) -> Result<Peer> {
    let (n, [_, fill]) = (squares.n as i32, squares.side_and_fill_mode());
    let each = Unbatched::<T>::plan(arena, "potrf", fill, n)?;
    // SAFETY: the signature is that of cusolverDn.h. The workspace has `len` elements, and
    // `squares` has a status for each matrix.
    unsafe {
        let potrf = function! {
            each.cusolver, each.name, fn(usize, i32, i32, usize, i32, usize, i32, usize) -> i32
        };
        Ok(each.over(squares, move |handle, a, index, work, len| {
            potrf(handle, fill, n, a, n, work, len, squares.status(index))
        }))
    }
}

pub(crate) fn geqrf_one_by_one<T: Scalar>(arena: &Arena, squares: Squares) -> Result<Peer> {
    let n = squares.n as i32;
    let each = Unbatched::<T>::plan(arena, "geqrf", n, n)?;
    // SAFETY: the signature is that of cusolverDn.h. The workspace has `len` elements, and
    // `squares` has `n` of `tau` and a status for each matrix.
    unsafe {
        let geqrf = function! {
            each.cusolver, each.name,
            fn(usize, i32, i32, usize, i32, usize, usize, i32, usize) -> i32
        };
        Ok(each.over(squares, move |handle, a, index, work, len| {
            geqrf(handle, n, n, a, n, squares.vector::<T>(index), work, len, squares.status(index))
        }))
    }
}
