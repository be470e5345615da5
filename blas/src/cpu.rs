//! Products on the CPU.

mod large;
mod matrix;
mod microkernel;
mod small;

use warpmath_device::Result;
use warpmath_device::backend::{RawView, RawViewMut};
use warpmath_simt::{Float, Global, Processor};

use crate::plan::cpu::is_small;
use crate::plan::{A, B, C, Product};
use matrix::Matrix;
use microkernel::Multiply;

/// The views are those that `product` was made from, and hold `T`.
#[inline(always)]
pub(crate) fn gemm<T: Float>(
    processor: &Processor,
    product: &Product,
    a: &RawView,
    b: &RawView,
    c: &mut RawViewMut,
) -> Result<()> {
    let operands = Operands::<T> { product, origins: [c.origin(), a.origin(), b.origin()] };
    if is_small(product, size_of::<T>()) {
        small::multiply(processor, &operands)
    } else {
        large::multiply(processor, operands)
    }
}

/// A product and its memory.
struct Operands<'a, T> {
    product: &'a Product,
    origins: [Global<T>; 3],
}

impl<T: Float> Operands<'_, T> {
    /// `c`, `a` and `b` at these offsets in their batches.
    #[inline(always)]
    fn at(&self, offsets: [isize; 3]) -> [Matrix<T>; 3] {
        let matrix = |operand: usize| Matrix {
            origin: self.origins[operand].offset(offsets[operand]),
            strides: self.product.strides[operand],
            next: self.product.batch.inner().strides[operand],
        };
        [matrix(C), matrix(A), matrix(B)]
    }

    /// The first product, for the microkernel.
    #[inline(always)]
    fn multiply(&self, b_strip: usize) -> Multiply<T> {
        let (&Product { m, n, k, alpha, beta, .. }, [c, a, b]) = (self.product, self.at([0; 3]));
        Multiply {
            count: 1,
            m,
            n,
            k,
            alpha: T::nearest(alpha),
            beta: T::nearest(beta),
            a,
            b,
            b_strip,
            c,
        }
    }
}
