//! cuSPARSE's descriptors of sparse and dense operands.

use std::any::Any;
use std::rc::Rc;

use anyhow::Result;
use warpmath::{Array, Device, Scalar};

use crate::Arena;
use crate::contest::address;
use crate::peers::foreign::{Library, Owned, call};
use crate::peers::nvidia::{self, data_type};
use crate::peers::{Block, Order, PlainCsr, SlicedEll};

pub(super) const INDEX_32: i32 = 2;
pub(super) const ZERO_BASED: i32 = 0;

/// A handle that works on the arena's stream.
pub(super) fn context(arena: &Arena, cusparse: Library) -> Result<Owned> {
    let mut context = 0usize;
    // SAFETY: the signatures are those of cusparse.h, and the stream is the arena's.
    unsafe {
        call!(cusparse, "cusparseCreate", &raw mut context);
        let context = Owned::destroyed_by(context, cusparse, "cusparseDestroy")?;
        call!(cusparse, "cusparseSetStream", context.get(), arena.cuda_stream().unwrap_or(0));
        Ok(context)
    }
}

/// A matrix and the context that it is used in. The handles are dropped before the arrays.
pub(super) struct Sparse {
    pub cusparse: Library,
    pub shape: [usize; 2],
    a: Owned,
    context: Owned,
    _arrays: Box<dyn Any>,
}

impl Sparse {
    pub fn csr<T: Scalar>(arena: &Arena, csr: Rc<PlainCsr<T>>) -> Result<Self> {
        let (cusparse, mut a) = (nvidia::open("cusparse")?, 0usize);
        let ([rows, width], nnz, values) = (csr.shape, csr.values.shape()[0], address(&csr.values));
        let [starts, columns] = [&csr.starts, &csr.columns].map(address);
        // SAFETY: the signatures are those of cusparse.h, and the arrays are a valid CSR matrix.
        let a = unsafe {
            call! {
                cusparse, "cusparseCreateCsr", &raw mut a, rows, width, nnz, starts, columns,
                values, INDEX_32, INDEX_32, ZERO_BASED, data_type::<T>()
            };
            Owned::destroyed_by(a, cusparse, "cusparseDestroySpMat")?
        };
        Self::new(arena, cusparse, csr.shape, a, Box::new(csr))
    }

    pub fn sliced<T: Scalar>(arena: &Arena, sliced: &SlicedEll<T>) -> Result<Self> {
        let (cusparse, dev, mut a) = (nvidia::open("cusparse")?, &arena.device, 0usize);
        let SlicedEll { shape: shape @ [rows, width], nnz, height, .. } = *sliced;
        let arrays = (
            dev.upload(&sliced.starts)?,
            dev.upload(&sliced.columns)?,
            dev.upload(&sliced.values)?,
        );
        let (starts, columns, values) =
            (address(&arrays.0), address(&arrays.1), address(&arrays.2));
        // SAFETY: the signatures are those of cusparse.h, and the arrays are valid sliced ELL.
        let a = unsafe {
            call! {
                cusparse, "cusparseCreateSlicedEll", &raw mut a, rows, width, nnz,
                sliced.values.len(), height, starts, columns, values, INDEX_32, INDEX_32,
                ZERO_BASED, data_type::<T>()
            };
            Owned::destroyed_by(a, cusparse, "cusparseDestroySpMat")?
        };
        Self::new(arena, cusparse, shape, a, Box::new(arrays))
    }

    fn new(
        arena: &Arena,
        cusparse: Library,
        shape: [usize; 2],
        a: Owned,
        arrays: Box<dyn Any>,
    ) -> Result<Self> {
        Ok(Self { cusparse, shape, a, context: context(arena, cusparse)?, _arrays: arrays })
    }

    /// The context and the matrix.
    pub fn handles(&self) -> [usize; 2] {
        [self.context.get(), self.a.get()]
    }

    pub fn vector<T: Scalar>(&self, values: &Array<T>) -> Result<Owned> {
        let (cusparse, len, mut x) = (self.cusparse, values.shape()[0], 0usize);
        let (values, element) = (address(values), data_type::<T>());
        // SAFETY: the signatures are those of cusparse.h, and the vector has `len` elements.
        unsafe {
            call!(cusparse, "cusparseCreateDnVec", &raw mut x, len, values, element);
            Owned::destroyed_by(x, cusparse, "cusparseDestroyDnVec")
        }
    }

    pub fn block<T: Scalar>(&self, values: &Array<T>, block: Block) -> Result<Owned> {
        let (cusparse, rows, mut x) = (self.cusparse, values.shape()[0], 0usize);
        let (values, k, ld) = (address(values), block.width, block.leading(rows));
        let (element, order) = (data_type::<T>(), 1 + i32::from(block.order == Order::RowMajor));
        // SAFETY: the signatures are those of cusparse.h, and the block has `rows` times `k` entries.
        unsafe {
            call!(cusparse, "cusparseCreateDnMat", &raw mut x, rows, k, ld, values, element, order);
            Owned::destroyed_by(x, cusparse, "cusparseDestroyDnMat")
        }
    }
}
