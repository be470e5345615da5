//! A second route for small products, for speed: `b` is a few rows of one register each, and stays
//! in registers while the rows of `a` go by. It gives the same bits as the microkernel.

use warpmath_simt::{CACHE_LINE, Float, Lanes, Stores, Warp, prefetch, unroll};

use super::macrokernel::Macrokernel;
use super::microkernel::Microkernel;
use crate::plan::cpu::tuning::{MAX_STATIONARY_ROWS, STATIONARY_LOOKAHEAD_BYTES};

impl<T: Float> Macrokernel<T> {
    /// True if `b` fits in registers, and the rows of `a` are contiguous.
    #[inline(always)]
    pub fn fits_b_stationary<W: Warp>(&self) -> bool {
        W::HAS_FIXED_SIZE_KERNELS
            && self.n <= Lanes::<T, W>::COUNT
            && (1..=MAX_STATIONARY_ROWS).contains(&self.k)
            && self.a.strides.column == 1
    }

    /// Does what [`run`](Self::run) does.
    ///
    /// # Safety
    /// The operands must be valid as for [`run`](Self::run), and
    /// [`fits_b_stationary`](Self::fits_b_stationary) must be true.
    #[inline(always)]
    pub unsafe fn run_b_stationary<W: Warp>(&self, warp: W) {
        if const { !W::HAS_FIXED_SIZE_KERNELS } {
            unreachable!("this instruction set has no such kernels");
        }
        // SAFETY: the function is the one for this `k`, with registers that hold `n` columns.
        unsafe {
            match self.n <= Lanes::<T, W::Narrow>::COUNT {
                true if const { W::Narrow::HAS_FIXED_SIZE_KERNELS } => {
                    select(self.n, self.k)(warp.narrow(), self)
                }
                _ => select(self.n, self.k)(warp, self),
            }
        }
    }
}

/// The function for a `b` of `k` rows and `n` columns.
#[inline(always)]
fn select<T: Float, W: Warp>(n: usize, k: usize) -> unsafe fn(W, &Macrokernel<T>) {
    macro_rules! codelets {
        ($($steps:literal)*) => {
            match (k, n < Lanes::<T, W>::COUNT) {
                $(
                    ($steps, true) => multiply::<T, W, $steps, true>,
                    ($steps, false) => multiply::<T, W, $steps, false>,
                )*
                _ => unreachable!("no more rows are held"),
            }
        };
    }
    codelets!(1 2 3 4 5 6 7 8)
}

/// A `RAGGED` row of `b` does not fill its register.
///
/// # Safety
/// The operands must be valid as for [`Macrokernel::run`], with `K` steps, contiguous rows in `a`,
/// and rows of `b` that fit one register.
unsafe fn multiply<T: Float, W: Warp, const K: usize, const RAGGED: bool>(
    warp: W,
    product: &Macrokernel<T>,
) {
    warp.codelet(
        #[inline(always)]
        move || {
            let Macrokernel { count, m, n, alpha, beta, stores, mut a, mut b, mut c, .. } =
                *product;
            let zeros = Microkernel::<T, W, 1, 1, RAGGED>::new(warp, n);
            let plain = alpha == T::ONE && beta == T::ZERO;
            for _ in 0..count {
                let mut held = [Lanes::zero(warp); K];
                unroll!(step in 0..K => {
                    if (step * W::BYTES).is_multiple_of(CACHE_LINE) {
                        prefetch(b.at(step, 0).wrapping_byte_add(STATIONARY_LOOKAHEAD_BYTES));
                    }
                    // SAFETY: the row is one of this product's.
                    [held[step]] = unsafe { zeros.load_row(b.at(step, 0)) };
                });
                for row in 0..m {
                    let (mut tile, factors, to) = (zeros, a.at(row, 0), c.at(row, 0));
                    prefetch(factors.wrapping_byte_add(STATIONARY_LOOKAHEAD_BYTES));
                    if stores == Stores::Cached {
                        prefetch(to.wrapping_byte_add(STATIONARY_LOOKAHEAD_BYTES));
                    }
                    // SAFETY: the row is one of this product's.
                    unsafe {
                        unroll!(step in 0..K => {
                            let factor = Lanes::splat(warp, *factors.add(step));
                            tile.sums[0][0] = factor.mul_add(held[step], tile.sums[0][0]);
                        });
                        if !plain {
                            tile.blend(alpha, beta, to, 0);
                        }
                        tile.store(to, 0, stores);
                    }
                }
                (a, b, c) = (a.skip(1), b.skip(1), c.skip(1));
            }
        },
    );
}
