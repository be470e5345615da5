//! One product of dense, real, square matrices of the smallest orders. Every size and stride is a
//! constant, since working out the addresses would take longer than the arithmetic.

use std::ops::Range;

use warpmath_simt::{Error, Float, Global, Kernel, Level, Shared, Warp};

use super::tiny::TinyKernel;
use crate::cpu::strided::Strided;
use crate::plan::cpu::tuning::MAX_SQUARE_ORDER;

/// `c = alpha a b + beta c`, for the `matrices` `[a, b, c]`.
///
/// # Safety
/// They must be dense and row-major, with an `order` from 2 to [`MAX_SQUARE_ORDER`], and `c` must be
/// this thread's.
#[inline(always)]
pub(crate) unsafe fn multiply_square<T: Float>(
    scalars: [T; 2],
    order: usize,
    matrices: [Global<T>; 3],
) -> Result<(), Error> {
    Level::run_once(&SquareKernel { scalars, order, matrices })
}

struct SquareKernel<T> {
    scalars: [T; 2],
    order: usize,
    matrices: [Global<T>; 3],
}

impl<T: Float> SquareKernel<T> {
    /// `order` must be the kernel's own.
    #[inline(always)]
    fn multiply<W: Warp>(&self, warp: W, order: usize) {
        let [a, b, c] = self.matrices.map(|own| Strided::packed(own.add(0), [order; 2]));
        let product = TinyKernel { sizes: [order; 3], scalars: self.scalars, a, b, c };
        // SAFETY: the caller of `multiply_square` vouches for the matrices.
        unsafe { product.run_tiles(warp, b) }
    }

    #[inline(always)]
    fn multiply_fixed<W: Warp, const ORDER: usize>(&self, warp: W) {
        if const { ORDER * size_of::<T>() <= W::Narrow::BYTES } {
            self.multiply(warp.narrow(), ORDER);
        } else {
            self.multiply(warp, ORDER);
        }
    }
}

impl<T: Float> Kernel for SquareKernel<T> {
    #[inline(always)]
    fn run<W: Warp>(&self, warp: W, _: Range<usize>, _: &mut Shared) {
        if const { W::HAS_FIXED_SIZE_KERNELS } {
            match self.order {
                2 => self.multiply_fixed::<W, 2>(warp),
                3 => self.multiply_fixed::<W, 3>(warp),
                4 => self.multiply_fixed::<W, 4>(warp),
                5 => self.multiply_fixed::<W, 5>(warp),
                6 => self.multiply_fixed::<W, 6>(warp),
                7 => self.multiply_fixed::<W, 7>(warp),
                _ => self.multiply_fixed::<W, 8>(warp),
            }
            const { assert!(MAX_SQUARE_ORDER == 8) };
        } else {
            self.multiply(warp, self.order);
        }
    }
}
