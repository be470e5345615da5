//! MKL's routines on vectors, which it threads itself.

use anyhow::Result;
use warpmath::Real;

use super::open;
use crate::Arena;
use crate::peers::cg::Vectors;
use crate::peers::letter;

/// MKL's level 1 BLAS, and the multiplication of its vector mathematics.
pub(crate) struct Level1<T> {
    len: i32,
    copy: unsafe extern "C" fn(i32, usize, i32, usize, i32),
    dot: unsafe extern "C" fn(i32, usize, i32, usize, i32) -> T,
    axpy: unsafe extern "C" fn(i32, T, usize, i32, usize, i32),
    multiply: unsafe extern "C" fn(i32, usize, usize, usize),
}

impl<T: Real> Level1<T> {
    pub fn new(arena: &Arena, len: usize) -> Result<Self> {
        let (mkl, letter) = (open(arena)?, letter::<T>());
        // SAFETY: the signatures are those of mkl_cblas.h and mkl_vml_functions.h.
        unsafe {
            Ok(Self {
                len: len as i32,
                copy: mkl.function(&format!("cblas_{letter}copy"))?,
                dot: mkl.function(&format!("cblas_{letter}dot"))?,
                axpy: mkl.function(&format!("cblas_{letter}axpy"))?,
                multiply: mkl.function(&format!("v{letter}Mul"))?,
            })
        }
    }
}

impl<T: Real> Vectors for Level1<T> {
    type Scalar = T;

    fn copy(&mut self, from: usize, to: usize) -> Result<()> {
        // SAFETY: both vectors have `len` elements, and they are distinct.
        unsafe { (self.copy)(self.len, from, 1, to, 1) };
        Ok(())
    }

    fn dot(&mut self, x: usize, y: usize) -> Result<T> {
        // SAFETY: both vectors have `len` elements, and are only read.
        Ok(unsafe { (self.dot)(self.len, x, 1, y, 1) })
    }

    fn divide(&mut self, dividend: T, divisor: T) -> Result<[T; 2]> {
        Ok([dividend / divisor, -dividend / divisor])
    }

    fn axpy(&mut self, alpha: T, x: usize, y: usize) -> Result<()> {
        // SAFETY: both vectors have `len` elements, and `y` is not `x`.
        unsafe { (self.axpy)(self.len, alpha, x, 1, y, 1) };
        Ok(())
    }

    fn multiply(&mut self, x: usize, y: usize, product: usize) -> Result<()> {
        // SAFETY: all three vectors have `len` elements, and `product` is neither factor.
        unsafe { (self.multiply)(self.len, x, y, product) };
        Ok(())
    }
}
