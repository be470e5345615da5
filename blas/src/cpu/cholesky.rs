//! The unblocked Cholesky factorisations of a [`Panel`], which is not spread.

use warpmath_simt::{Float, Lanes, Warp, unroll};

use super::lanewise::Lanewise;
use super::number::{Number, constant};
use super::panel::{Failures, Panel, by_row_length, note_failures};

impl<T: Float, W: Warp, const COMPLEX: bool> Panel<T, W, COMPLEX> {
    /// Of the lower triangle.
    #[inline(always)]
    pub unsafe fn cholesky(self, failures: &mut Failures) {
        // SAFETY: passed on to the caller.
        unsafe { by_row_length!(self, cholesky_by_rows or Self::cholesky_by_sums, failures) }
    }

    /// Each column updates the rest at once, so the next root waits for only one product.
    #[inline(always)]
    unsafe fn cholesky_by_rows<const N: usize>(self, failures: &mut Failures) {
        self.entries.warp.codelet(
            #[inline(always)]
            move || {
                let a = self.entries.dense::<N>();
                // SAFETY: see the type.
                unsafe {
                    unroll!(j in 0..N => {
                        let reciprocal = put_root(a, j, a.get(j, j).re, failures);
                        for i in j + 1..N {
                            a.set(i, j, a.get(i, j).scaled(reciprocal));
                            for c in j + 1..i + 1 {
                                let (left, above) = (a.get(i, j), a.get(c, j).conjugate());
                                a.set(i, c, (-left).mul_add(above, a.get(i, c)));
                            }
                        }
                    });
                }
            },
        );
    }

    /// Each step finishes a column from sums that stay in registers.
    #[inline(always)]
    unsafe fn cholesky_by_sums(self, failures: &mut Failures) {
        let Self { entries, shape: [n, _], .. } = self;
        entries.warp.codelet(
            #[inline(always)]
            move || {
                let a = entries.by_rows();
                for j in 0..n {
                    // SAFETY: see the type.
                    unsafe {
                        let mut square = a.get(j, j).re;
                        for k in 0..j {
                            square = square - a.get(j, k).square();
                        }
                        let (reciprocal, below) =
                            (put_root(a, j, square, failures), a.starting_at(j + 1, 0));
                        below.dots::<true>(
                            [n - j - 1, j],
                            a.starting_at(j, 0),
                            #[inline(always)]
                            |i, sum| {
                                below.set(i, j, (below.get(i, j) - sum).scaled(reciprocal));
                            },
                        );
                    }
                }
            },
        );
    }
}

/// Puts the root of `square` on the diagonal, and returns its reciprocal.
#[inline(always)]
unsafe fn put_root<T: Float, W: Warp, const COMPLEX: bool>(
    a: Lanewise<T, W, COMPLEX>,
    j: usize,
    square: Lanes<T, W>,
    failures: &mut Failures,
) -> Lanes<T, W> {
    let (root, all_lanes) = (square.sqrt(), (1 << Lanes::<T, W>::COUNT) - 1);
    note_failures(failures, all_lanes ^ Lanes::zero(a.warp).below(square).votes(), j);
    // SAFETY: the caller vouches for the entry.
    unsafe { a.set(j, j, Number::real(root)) };
    constant(a.warp, 1.0) / root
}
