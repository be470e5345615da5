//! cuSPARSE's generic interface, after its preprocessing, and its tridiagonal solver.

mod descriptors;
mod spgemm;

use std::rc::Rc;

use anyhow::{Result, bail};
use warpmath::{Device, Scalar};

use self::descriptors::{Sparse, context};
pub(crate) use self::spgemm::spgemm;
use super::{Factor, data_type, symbol};
use crate::Arena;
use crate::contest::address;
use crate::peers::foreign::{Library, Owned, call, check, function};
use crate::peers::{Block, Peer, PlainCsr, Refused, SlicedEll};

/// Values of `cusparseSpMVAlg_t`, with their names.
pub(crate) const SPMV_ALGORITHMS: [(&str, i32); 2] = [("CSR_ALG1", 2), ("CSR_ALG2", 3)];
/// Values of `cusparseSpMMAlg_t`, with their names.
pub(crate) const SPMM_ALGORITHMS: [(&str, i32); 3] =
    [("CSR_ALG1", 4), ("CSR_ALG2", 6), ("CSR_ALG3", 12)];
/// The rows in a slice of sliced ELL.
pub(crate) const SLICE_HEIGHTS: [usize; 4] = [32, 64, 128, 256];
const AS_IT_IS: i32 = 0;

pub(crate) fn spmv<T: Scalar>(arena: &Arena, csr: Rc<PlainCsr<T>>, algorithm: i32) -> Result<Peer> {
    vector_product::<T>(arena, Sparse::csr(arena, csr)?, algorithm)
}

pub(crate) fn sliced_spmv<T: Scalar>(arena: &Arena, sliced: &SlicedEll<T>) -> Result<Peer> {
    const SELL_ALG1: i32 = 5;
    vector_product::<T>(arena, Sparse::sliced(arena, sliced)?, SELL_ALG1)
}

/// The input holds the three diagonals, each of shape `[batch, n]`.
pub(crate) fn gtsv<T: Scalar>(arena: &Arena, [batch, n]: [usize; 2]) -> Result<Peer> {
    let (cusparse, name) = (super::open("cusparse")?, symbol::<T>("cusparse", "gtsv2StridedBatch"));
    let (context, query) = (context(arena, cusparse)?, format!("{name}_bufferSizeExt"));
    let (sample, step) = (arena.device.zeros::<T>([batch, n])?, batch * n * size_of::<T>());
    let (any, n, batch, mut bytes) = (address(&sample), n as i32, batch as i32, 0usize);
    // SAFETY: the signatures are those of cusparse.h, and the buffer has the size that it asked for.
    unsafe {
        call!(cusparse, query, context.get(), n, any, any, any, any, batch, n, &raw mut bytes);
        let buffer = arena.device.zeros::<u8>(bytes.max(1))?;
        let solve = function! {
            cusparse, name, fn(usize, i32, usize, usize, usize, usize, i32, i32, usize) -> i32
        };
        Ok(Box::new(move |on| {
            let [lower, diagonal, upper] = [0, 1, 2].map(|i| on.inputs[0] + i * step);
            let buffer = address(&buffer);
            check(
                &name,
                solve(context.get(), n, lower, diagonal, upper, on.output, batch, n, buffer),
            )
        }))
    }
}

fn vector_product<T: Scalar>(arena: &Arena, product: Sparse, algorithm: i32) -> Result<Peer> {
    /// The three stages differ only in their last argument, a pointer.
    type Stage<F> =
        unsafe extern "C" fn(usize, i32, &F, usize, usize, &F, usize, i32, i32, usize) -> i32;
    let (dev, cusparse, [rows, columns]) = (&arena.device, product.cusparse, product.shape);
    // Planning wants vectors, and each call then names its own.
    let (first_x, first_y) = (dev.zeros::<T>(columns)?, dev.zeros::<T>(rows)?);
    let (x, y) = (product.vector(&first_x)?, product.vector(&first_y)?);
    let (one, zero, element) = (Factor(T::one()), Factor(T::zero()), data_type::<T>());
    // SAFETY: `Stage` is the signature of cusparse.h. Each call first points the descriptors at its
    // own vectors, which are as long as those of the planning.
    unsafe {
        let point = function!(cusparse, "cusparseDnVecSetValues", fn(usize, usize) -> i32);
        let dense = [x.get(), y.get()];
        let run =
            prepare(arena, cusparse, "cusparseSpMV", move |stage: Stage<Factor<T>>, last| {
                let ([context, a], [x, y]) = (product.handles(), [x.get(), y.get()]);
                stage(context, AS_IT_IS, &one, a, x, &zero, y, element, algorithm, last)
            })?;
        Ok(Box::new(move |on| {
            let status = point(dense[0], on.inputs[0]) | point(dense[1], on.output);
            check("cusparseDnVecSetValues", status).and_then(|()| run())
        }))
    }
}

pub(crate) fn spmm<T: Scalar>(
    arena: &Arena,
    csr: Rc<PlainCsr<T>>,
    block: Block,
    algorithm: i32,
) -> Result<Peer> {
    type Stage<F> =
        unsafe extern "C" fn(usize, i32, i32, &F, usize, usize, &F, usize, i32, i32, usize) -> i32;
    let (product, dev) = (Sparse::csr(arena, csr)?, &arena.device);
    let (cusparse, [rows, columns]) = (product.cusparse, product.shape);
    let (first_x, first_y) =
        (dev.zeros::<T>([columns, block.width])?, dev.zeros::<T>([rows, block.width])?);
    let (x, y) = (product.block(&first_x, block)?, product.block(&first_y, block)?);
    let (one, zero, element) = (Factor(T::one()), Factor(T::zero()), data_type::<T>());
    // SAFETY: `Stage` is the signature of cusparse.h. Each call first points the descriptors at its
    // own blocks, which are as large as those of the planning.
    unsafe {
        let point = function!(cusparse, "cusparseDnMatSetValues", fn(usize, usize) -> i32);
        let dense = [x.get(), y.get()];
        let run =
            prepare(arena, cusparse, "cusparseSpMM", move |stage: Stage<Factor<T>>, last| {
                let ([context, a], [x, y]) = (product.handles(), [x.get(), y.get()]);
                stage(context, AS_IT_IS, AS_IT_IS, &one, a, x, &zero, y, element, algorithm, last)
            })?;
        Ok(Box::new(move |on| {
            let status = point(dense[0], block.x(on)) | point(dense[1], on.output);
            check("cusparseDnMatSetValues", status).and_then(|()| run())
        }))
    }
}

/// The solve with a lower triangle.
pub(crate) fn spsv<T: Scalar>(arena: &Arena, csr: Rc<PlainCsr<T>>) -> Result<Peer> {
    const FILL_MODE: i32 = 0;
    const LOWER: i32 = 0;
    const DEFAULT: i32 = 0;
    let (lower, dev) = (Sparse::csr(arena, csr)?, &arena.device);
    let (cusparse, [context, a], [rows, _]) = (lower.cusparse, lower.handles(), lower.shape);
    let (first_b, first_x) = (dev.zeros::<T>(rows)?, dev.zeros::<T>(rows)?);
    let (b, x) = (lower.vector(&first_b)?, lower.vector(&first_x)?);
    let (one, element, mut solver, mut bytes) =
        (Factor(T::one()), data_type::<T>(), 0usize, 0usize);
    // SAFETY: the signatures are those of cusparse.h, and the workspace has the size that it asks
    // for.
    let (solver, workspace) = unsafe {
        call!(cusparse, "cusparseSpMatSetAttribute", a, FILL_MODE, &LOWER, size_of::<i32>());
        call!(cusparse, "cusparseSpSV_createDescr", &raw mut solver);
        let owned = Owned::destroyed_by(solver, cusparse, "cusparseSpSV_destroyDescr")?;
        call! {
            cusparse, "cusparseSpSV_bufferSize", context, AS_IT_IS, &one, a, b.get(), x.get(),
            element, DEFAULT, solver, &raw mut bytes
        };
        let workspace = dev.zeros::<u8>(bytes.max(1))?;
        call! {
            cusparse, "cusparseSpSV_analysis", context, AS_IT_IS, &one, a, b.get(), x.get(),
            element, DEFAULT, solver, address(&workspace)
        };
        (owned, workspace)
    };
    // SAFETY: the signatures are those of cusparse.h. The peer owns the matrix and the analysis, and
    // each call first points the descriptors at its own vectors of `rows` elements.
    unsafe {
        let point = function!(cusparse, "cusparseDnVecSetValues", fn(usize, usize) -> i32);
        let solve = function! {
            cusparse, "cusparseSpSV_solve",
            fn(usize, i32, &Factor<T>, usize, usize, usize, i32, i32, usize) -> i32
        };
        Ok(Box::new(move |on| {
            let ([context, a], [b, x], _kept) = (lower.handles(), [b.get(), x.get()], &workspace);
            check("cusparseDnVecSetValues", point(b, on.inputs[0]) | point(x, on.output))?;
            let status = solve(context, AS_IT_IS, &one, a, b, x, element, DEFAULT, solver.get());
            check("cusparseSpSV_solve", status)
        }))
    }
}

/// Sizes the workspace of `routine` and preprocesses, and returns what runs it. `call` passes one
/// of these stages its arguments, of which it is given the last.
///
/// # Safety
/// `Stage` must be the type of the routine.
unsafe fn prepare<Stage: Copy, Call: Fn(Stage, usize) -> i32>(
    arena: &Arena,
    cusparse: Library,
    routine: &'static str,
    call: Call,
) -> Result<impl Fn() -> Result<()> + use<Stage, Call>> {
    const NOT_SUPPORTED: i32 = 10;
    // SAFETY: the caller vouches that `Stage` is the type of each stage.
    let find = |name: &str| unsafe { cusparse.function::<Stage>(name) };
    let (query, preprocess) = (format!("{routine}_bufferSize"), format!("{routine}_preprocess"));
    let mut bytes = 0usize;
    match call(find(&query)?, (&raw mut bytes).expose_provenance()) {
        NOT_SUPPORTED => bail!(Refused(format!("{routine} lacks one of the variants"))),
        status => check(&query, status)?,
    }
    let workspace = arena.device.zeros::<u8>(bytes.max(1))?;
    match call(find(&preprocess)?, address(&workspace)) {
        // Some algorithms have nothing to preprocess.
        NOT_SUPPORTED => {}
        status => check(&preprocess, status)?,
    }
    let (run, buffer) = (find(routine)?, address(&workspace));
    Ok(move || {
        let _kept = &workspace;
        check(routine, call(run, buffer))
    })
}
