//! cuBLAS's routines on vectors, with their scalars on the host.

use anyhow::Result;
use warpmath::Real;

use super::open;
use crate::Arena;
use crate::peers::cg::Vectors;
use crate::peers::foreign::{Owned, check};
use crate::peers::nvidia::symbol;

/// cuBLAS's level 1, and its product with a diagonal matrix.
pub(crate) struct Level1<T> {
    context: Owned,
    len: i32,
    copy: unsafe extern "C" fn(usize, i32, usize, i32, usize, i32) -> i32,
    dot: unsafe extern "C" fn(usize, i32, usize, i32, usize, i32, &mut T) -> i32,
    axpy: unsafe extern "C" fn(usize, i32, &T, usize, i32, usize, i32) -> i32,
    dgmm: unsafe extern "C" fn(usize, i32, i32, i32, usize, i32, usize, i32, usize, i32) -> i32,
}

impl<T: Real> Level1<T> {
    pub fn new(arena: &Arena, len: usize) -> Result<Self> {
        let ((cublas, context), name) = (open(arena)?, |routine| symbol::<T>("cublas", routine));
        // SAFETY: the signatures are those of cublas_api.h.
        unsafe {
            Ok(Self {
                context,
                len: len as i32,
                copy: cublas.function(&name("copy_v2"))?,
                dot: cublas.function(&name("dot_v2"))?,
                axpy: cublas.function(&name("axpy_v2"))?,
                dgmm: cublas.function(&name("dgmm"))?,
            })
        }
    }
}

impl<T: Real> Vectors<T> for Level1<T> {
    fn copy(&self, from: usize, to: usize) -> Result<()> {
        // SAFETY: see `Vectors`.
        check("cublas copy", unsafe { (self.copy)(self.context.get(), self.len, from, 1, to, 1) })
    }

    fn dot(&self, x: usize, y: usize) -> Result<T> {
        let mut sum = T::zero();
        // SAFETY: see `Vectors`. The call waits until it has written the sum.
        let status = unsafe { (self.dot)(self.context.get(), self.len, x, 1, y, 1, &mut sum) };
        check("cublas dot", status).map(|()| sum)
    }

    fn axpy(&self, alpha: T, x: usize, y: usize) -> Result<()> {
        // SAFETY: see `Vectors`. The call has read `alpha` when it returns.
        let status = unsafe { (self.axpy)(self.context.get(), self.len, &alpha, x, 1, y, 1) };
        check("cublas axpy", status)
    }

    /// `diag(x)` times the matrix whose one column is `y`.
    fn multiply(&self, x: usize, y: usize, product: usize) -> Result<()> {
        const LEFT: i32 = 0;
        let (handle, n) = (self.context.get(), self.len);
        // SAFETY: see `Vectors`.
        check("cublas dgmm", unsafe { (self.dgmm)(handle, LEFT, n, 1, y, n, x, 1, product, n) })
    }
}
