//! MKL's sparse products and solves, after its inspector has optimised for very many calls.

use std::rc::Rc;
use std::slice::from_raw_parts;

use anyhow::Result;
use warpmath::Scalar;

use super::open;
use crate::Arena;
use crate::contest::address;
use crate::peers::foreign::{Library, Owned, call, check, function};
use crate::peers::{Block, HostCsr, Order, Peer, PlainCsr, Returned, letter};

/// A `matrix_descr`.
#[derive(Clone, Copy)]
#[repr(C)]
struct Kind([i32; 3]);

const GENERAL: Kind = Kind([20, 42, 50]);
const LOWER: Kind = Kind([23, 40, 50]);
const AS_IT_IS: i32 = 10;
const EXPECTED_CALLS: i32 = 1_000_000;

/// A `sparse_matrix_t`, dropped before the arrays that it points to.
struct Handle<T> {
    owned: Owned,
    _arrays: Rc<PlainCsr<T>>,
}

impl<T: Scalar> Handle<T> {
    fn new(mkl: Library, csr: Rc<PlainCsr<T>>) -> Result<Self> {
        const ZERO_BASED: i32 = 0;
        let name = format!("mkl_sparse_{}_create_csr", letter::<T>());
        let ([rows, width], mut a) = (csr.shape.map(|len| len as i32), 0usize);
        let [starts, columns] = [&csr.starts, &csr.columns].map(address);
        let (ends, values) = (starts + size_of::<u32>(), address(&csr.values));
        // SAFETY: the signatures are those of mkl_spblas.h.
        let owned = unsafe {
            call!(mkl, name, &raw mut a, ZERO_BASED, rows, width, starts, ends, columns, values);
            Owned::destroyed_by(a, mkl, "mkl_sparse_destroy")?
        };
        Ok(Self { owned, _arrays: csr })
    }

    fn get(&self) -> usize {
        self.owned.get()
    }
}

pub(crate) fn spmv<T: Scalar>(arena: &Arena, csr: Rc<PlainCsr<T>>) -> Result<Peer> {
    let (mkl, name) = (open(arena)?, format!("mkl_sparse_{}_mv", letter::<T>()));
    let (a, one, zero) = (Handle::new(mkl, csr)?, T::one(), T::zero());
    // SAFETY: the signatures are those of mkl_spblas.h. The peer owns the handle, and the vectors
    // are as long as the matrix's sides.
    unsafe {
        call!(mkl, "mkl_sparse_set_mv_hint", a.get(), AS_IT_IS, GENERAL, EXPECTED_CALLS);
        call!(mkl, "mkl_sparse_optimize", a.get());
        let mv = function!(mkl, name, fn(i32, T, usize, Kind, usize, T, usize) -> i32);
        Ok(Box::new(move |on| {
            check(&name, mv(AS_IT_IS, one, a.get(), GENERAL, on.inputs[0], zero, on.output))
        }))
    }
}

pub(crate) fn spmm<T: Scalar>(arena: &Arena, csr: Rc<PlainCsr<T>>, block: Block) -> Result<Peer> {
    let (mkl, name) = (open(arena)?, format!("mkl_sparse_{}_mm", letter::<T>()));
    let layout: i32 = if block.order == Order::RowMajor { 101 } else { 102 };
    let ([ldy, ldx], k) = (csr.shape.map(|len| block.leading(len) as i32), block.width as i32);
    let (a, one, zero) = (Handle::new(mkl, csr)?, T::one(), T::zero());
    // SAFETY: the signatures are those of mkl_spblas.h. The peer owns the handle, and the blocks
    // have `k` columns in `layout`.
    unsafe {
        call!(mkl, "mkl_sparse_set_mm_hint", a.get(), AS_IT_IS, GENERAL, layout, k, EXPECTED_CALLS);
        call!(mkl, "mkl_sparse_optimize", a.get());
        let mm = function!(
            mkl,
            name,
            fn(i32, T, usize, Kind, i32, usize, i32, i32, T, usize, i32) -> i32
        );
        Ok(Box::new(move |on| {
            let (x, y) = (block.x(on), on.output);
            check(&name, mm(AS_IT_IS, one, a.get(), GENERAL, layout, x, k, ldx, zero, y, ldy))
        }))
    }
}

/// The solve with a lower triangle.
pub(crate) fn spsv<T: Scalar>(
    arena: &Arena,
    csr: Rc<PlainCsr<T>>,
    is_inspected: bool,
) -> Result<Peer> {
    let (mkl, name) = (open(arena)?, format!("mkl_sparse_{}_trsv", letter::<T>()));
    let (a, one) = (Handle::new(mkl, csr)?, T::one());
    // SAFETY: the signatures are those of mkl_spblas.h. The peer owns the handle, and both vectors
    // are as long as the matrix's side.
    unsafe {
        if is_inspected {
            call!(mkl, "mkl_sparse_set_sv_hint", a.get(), AS_IT_IS, LOWER, EXPECTED_CALLS);
            call!(mkl, "mkl_sparse_optimize", a.get());
        }
        let trsv = function!(mkl, name, fn(i32, T, usize, Kind, usize, usize) -> i32);
        Ok(Box::new(move |on| {
            check(&name, trsv(AS_IT_IS, one, a.get(), LOWER, on.inputs[0], on.output))
        }))
    }
}

/// The square of a matrix, with sorted rows.
pub(crate) fn spgemm<T: Scalar>(
    arena: &Arena,
    csr: Rc<PlainCsr<T>>,
    returned: Returned<HostCsr<T>>,
) -> Result<Peer> {
    let mkl = open(arena)?;
    let a = Handle::new(mkl, csr)?;
    Ok(Box::new(move |_| {
        returned.clear();
        let mut c = 0usize;
        // SAFETY: the signatures are those of mkl_spblas.h, and the peer owns the handle.
        let square = unsafe {
            call!(mkl, "mkl_sparse_spmm", AS_IT_IS, a.get(), a.get(), &raw mut c);
            let square = Owned::destroyed_by(c, mkl, "mkl_sparse_destroy")?;
            call!(mkl, "mkl_sparse_order", c);
            square
        };
        // SAFETY: it is a CSR matrix of `T`.
        returned.set(move || unsafe { export(mkl, &square) });
        Ok(())
    }))
}

/// # Safety
/// `matrix` must be a CSR matrix of `T`.
unsafe fn export<T: Scalar>(mkl: Library, matrix: &Owned) -> Result<HostCsr<T>> {
    let (name, [mut base, mut rows, mut width]) =
        (format!("mkl_sparse_{}_export_csr", letter::<T>()), [0i32; 3]);
    let ([mut starts, mut ends, mut columns], mut values) =
        ([std::ptr::null::<u32>(); 3], std::ptr::null::<T>());
    // SAFETY: the signature is that of mkl_spblas.h, and the arrays live as long as the matrix.
    unsafe {
        call! {
            mkl, name, matrix.get(), &raw mut base, &raw mut rows, &raw mut width, &raw mut starts,
            &raw mut ends, &raw mut columns, &raw mut values
        };
        let ends = from_raw_parts(ends, rows as usize).iter().map(|&end| end as usize);
        let starts = Vec::from_iter([*starts as usize].into_iter().chain(ends));
        let entries = starts[rows as usize];
        Ok(HostCsr {
            starts,
            columns: from_raw_parts(columns, entries).into(),
            values: from_raw_parts(values, entries).into(),
        })
    }
}
