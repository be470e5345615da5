//! cuSPARSE's generic interface, on CSR.

use std::rc::Rc;

use anyhow::Result;
use warpmath::{Device, Real};

use super::foreign::{Library, Owned, call, check, function};
use super::{Peer, PlainCsr};
use crate::Arena;
use crate::contest::address;

/// `CUSPARSE_SPMV_CSR_ALG1` and `CUSPARSE_SPMV_CSR_ALG2`.
pub(crate) const CSR_ALGORITHMS: [i32; 2] = [2, 3];
const INDEX_32: i32 = 2;
const AS_IT_IS: i32 = 0;

/// After `cusparseSpMV_preprocess`.
pub(crate) fn spmv<T: Real>(arena: &Arena, csr: Rc<PlainCsr<T>>, algorithm: i32) -> Result<Peer> {
    let (cusparse, dev) = (Library::open(&["libcusparse.so.12"])?, &arena.device);
    let (real, [rows, columns], nnz) =
        (i32::from(size_of::<T>() == 8), csr.shape, csr.values.shape()[0]);
    // Planning wants vectors, and each call then names its own.
    let (first_x, first_y) = (dev.zeros::<T>(columns)?, dev.zeros::<T>(rows)?);
    let (one, zero) = (T::one(), T::zero());
    // SAFETY: see `Peer`. The arrays are kept with the handles, and dropped after them.
    unsafe {
        let [mut context, mut a, mut x, mut y, mut bytes] = [0usize; 5];
        call!(cusparse, "cusparseCreate", &raw mut context);
        call!(cusparse, "cusparseSetStream", context, arena.cuda_stream().unwrap_or(0));
        call!(
            cusparse,
            "cusparseCreateCsr",
            &raw mut a,
            rows,
            columns,
            nnz,
            address(&csr.starts),
            address(&csr.columns),
            address(&csr.values),
            INDEX_32,
            INDEX_32,
            0,
            real
        );
        call!(cusparse, "cusparseCreateDnVec", &raw mut x, columns, address(&first_x), real);
        call!(cusparse, "cusparseCreateDnVec", &raw mut y, rows, address(&first_y), real);
        let handles = [
            (a, "cusparseDestroySpMat"),
            (x, "cusparseDestroyDnVec"),
            (y, "cusparseDestroyDnVec"),
            (context, "cusparseDestroy"),
        ];
        let handles =
            handles.map(|(handle, destroy)| Owned::destroyed_by(handle, cusparse, destroy));

        call!(
            cusparse,
            "cusparseSpMV_bufferSize",
            context,
            AS_IT_IS,
            &raw const one,
            a,
            x,
            &raw const zero,
            y,
            real,
            algorithm,
            &raw mut bytes
        );
        let workspace = dev.zeros::<u8>(bytes)?;
        let buffer = address(&workspace);
        call!(
            cusparse,
            "cusparseSpMV_preprocess",
            context,
            AS_IT_IS,
            &raw const one,
            a,
            x,
            &raw const zero,
            y,
            real,
            algorithm,
            buffer
        );

        let kept = (handles, workspace, csr);
        let point = function!(cusparse, "cusparseDnVecSetValues", fn(usize, usize) -> i32);
        let multiply = function!(
            cusparse,
            "cusparseSpMV",
            fn(usize, i32, *const T, usize, usize, *const T, usize, i32, i32, usize) -> i32
        );
        Ok(Box::new(move |on| {
            let _kept = &kept;
            check("cusparseDnVecSetValues", point(x, on.inputs[0]) | point(y, on.output))?;
            check(
                "cusparseSpMV",
                multiply(context, AS_IT_IS, &one, a, x, &zero, y, real, algorithm, buffer),
            )
        }))
    }
}
