//! cuSPARSE's generic interface, on CSR, after its preprocessing.

use std::rc::Rc;

use anyhow::{Result, bail};
use warpmath::{Array, Device, Scalar};

use super::foreign::{Library, Missing, Owned, call, check, function};
use super::nvidia::Factor;
use super::{Block, Order, Peer, PlainCsr, by_precision, is_complex};
use crate::Arena;
use crate::contest::address;

/// `CUSPARSE_SPMV_CSR_ALG1` and `ALG2`.
pub(crate) const SPMV_ALGORITHMS: [i32; 2] = [2, 3];
/// `CUSPARSE_SPMM_CSR_ALG1`, `ALG2` and `ALG3`.
pub(crate) const SPMM_ALGORITHMS: [i32; 3] = [4, 6, 12];
const AS_IT_IS: i32 = 0;

/// The `cudaDataType` of `T`.
fn data_type<T: Scalar>() -> i32 {
    let [real, complex] = by_precision::<T::Real, _>([0, 4], [1, 5]);
    if is_complex::<T>() { complex } else { real }
}

/// The handles of one product, dropped before the arrays that they point to.
struct Product<T> {
    cusparse: Library,
    a: Owned,
    context: Owned,
    csr: Rc<PlainCsr<T>>,
}

impl<T: Scalar> Product<T> {
    fn new(arena: &Arena, csr: Rc<PlainCsr<T>>) -> Result<Self> {
        const INDEX_32: i32 = 2;
        const ZERO_BASED: i32 = 0;
        let (cusparse, [mut context, mut a]) = (super::nvidia::open("cusparse")?, [0usize; 2]);
        let ([rows, width], nnz, values) = (csr.shape, csr.values.shape()[0], address(&csr.values));
        let [starts, columns] = [&csr.starts, &csr.columns].map(address);
        // SAFETY: the signatures are those of cusparse.h.
        unsafe {
            call!(cusparse, "cusparseCreate", &raw mut context);
            let context = Owned::destroyed_by(context, cusparse, "cusparseDestroy")?;
            call!(cusparse, "cusparseSetStream", context.get(), arena.cuda_stream().unwrap_or(0));
            call! {
                cusparse, "cusparseCreateCsr", &raw mut a, rows, width, nnz, starts, columns,
                values, INDEX_32, INDEX_32, ZERO_BASED, data_type::<T>()
            };
            let a = Owned::destroyed_by(a, cusparse, "cusparseDestroySpMat")?;
            Ok(Self { cusparse, a, context, csr })
        }
    }

    fn handles(&self) -> [usize; 2] {
        [self.context.get(), self.a.get()]
    }

    fn vector(&self, values: &Array<T>) -> Result<Owned> {
        let (cusparse, len, mut x) = (self.cusparse, values.shape()[0], 0usize);
        let (values, element) = (address(values), data_type::<T>());
        // SAFETY: the signatures are those of cusparse.h.
        unsafe {
            call!(cusparse, "cusparseCreateDnVec", &raw mut x, len, values, element);
            Owned::destroyed_by(x, cusparse, "cusparseDestroyDnVec")
        }
    }

    fn block(&self, values: &Array<T>, block: Block) -> Result<Owned> {
        let (cusparse, rows, mut x) = (self.cusparse, values.shape()[0], 0usize);
        let (values, k, ld) = (address(values), block.width, block.leading(rows));
        let (element, order) = (data_type::<T>(), 1 + i32::from(block.order == Order::RowMajor));
        // SAFETY: the signatures are those of cusparse.h.
        unsafe {
            call!(cusparse, "cusparseCreateDnMat", &raw mut x, rows, k, ld, values, element, order);
            Owned::destroyed_by(x, cusparse, "cusparseDestroyDnMat")
        }
    }
}

pub(crate) fn spmv<T: Scalar>(arena: &Arena, csr: Rc<PlainCsr<T>>, algorithm: i32) -> Result<Peer> {
    /// The three stages differ only in their last argument, a pointer.
    type Stage<F> =
        unsafe extern "C" fn(usize, i32, &F, usize, usize, &F, usize, i32, i32, usize) -> i32;
    let (product, dev) = (Product::new(arena, csr)?, &arena.device);
    let (cusparse, [rows, columns]) = (product.cusparse, product.csr.shape);
    // Planning wants vectors, and each call then names its own.
    let (first_x, first_y) = (dev.zeros(columns)?, dev.zeros(rows)?);
    let (x, y) = (product.vector(&first_x)?, product.vector(&first_y)?);
    let (one, zero, element) = (Factor(T::one()), Factor(T::zero()), data_type::<T>());
    // SAFETY: see `Peer`.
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
    let (product, dev) = (Product::new(arena, csr)?, &arena.device);
    let (cusparse, [rows, columns]) = (product.cusparse, product.csr.shape);
    let (first_x, first_y) = (dev.zeros([columns, block.width])?, dev.zeros([rows, block.width])?);
    let (x, y) = (product.block(&first_x, block)?, product.block(&first_y, block)?);
    let (one, zero, element) = (Factor(T::one()), Factor(T::zero()), data_type::<T>());
    // SAFETY: see `Peer`.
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
    let plan = |stage: &str, last: usize| {
        let name = format!("{routine}_{stage}");
        match call(find(&name)?, last) {
            NOT_SUPPORTED => bail!(Missing(format!("{name} refuses one of the variants"))),
            status => check(&name, status),
        }
    };
    let mut bytes = 0usize;
    plan("bufferSize", (&raw mut bytes).expose_provenance())?;
    let workspace = arena.device.zeros::<u8>(bytes.max(1))?;
    plan("preprocess", address(&workspace))?;
    let (run, buffer) = (find(routine)?, address(&workspace));
    Ok(move || {
        let _kept = &workspace;
        check(routine, call(run, buffer))
    })
}
