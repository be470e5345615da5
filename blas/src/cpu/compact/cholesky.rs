//! The unblocked Cholesky factorisations of a [`Panel`]: right-looking for rows that fit the
//! registers, and left-looking for all others.

use warpmath_simt::complex::Split;
use warpmath_simt::{Float, Lanes, Warp, unroll};

use super::arithmetic::{constant, is_safe, safe_scale};
use super::panel::{Failures, Panel, by_row_length, note_failures};

impl<T: Float, W: Warp, const COMPLEX: bool> Panel<T, W, COMPLEX> {
    /// Factorises the lower triangle in place, and notes pivots that are not positive in
    /// `failures`.
    ///
    /// # Safety
    /// The panel must be valid and square, and not spread.
    #[inline(always)]
    pub unsafe fn cholesky(self, failures: &mut Failures) {
        // SAFETY: each form gets a valid panel of the order that it takes.
        unsafe {
            by_row_length!(self, cholesky_right_looking or Self::cholesky_left_looking, failures)
        }
    }

    /// Each column updates the rest at once, before it is scaled, so no step waits for a root.
    ///
    /// # Safety
    /// The panel must be valid, of order `N`, and not spread.
    #[inline(always)]
    unsafe fn cholesky_right_looking<const N: usize>(self, failures: &mut Failures) {
        self.entries.warp.codelet(
            #[inline(always)]
            move || {
                let a = self.entries.dense::<N>();
                // SAFETY: every index is below `N`.
                unsafe {
                    unroll!(j in 0..N => {
                        let (mut square, mut scale) = (a.get(j, j).re, None);
                        if !is_safe(square) {
                            // A power of two, which changes no rounding.
                            let factor = *scale.insert(safe_scale(square).sqrt());
                            Self { entries: a, ..self }.scale_column([j + 1, j], factor);
                            square = square * factor * factor;
                        }
                        let reciprocal = constant(a.warp, 1.0) / square;
                        for i in j + 1..N {
                            let left = a.get(i, j).scaled(reciprocal);
                            for c in j + 1..i + 1 {
                                a.set(i, c, (-left).mul_add(a.get(c, j).conjugate(), a.get(i, c)));
                            }
                        }
                        let root = checked_root(square, j, failures);
                        let diagonal = if let Some(factor) = scale { root / factor } else { root };
                        a.set(j, j, Split::real(diagonal));
                        let inverse_root = constant(a.warp, 1.0) / root;
                        for i in j + 1..N {
                            a.set(i, j, a.get(i, j).scaled(inverse_root));
                        }
                    });
                }
            },
        );
    }

    /// Each step finishes a column from sums that stay in registers.
    ///
    /// # Safety
    /// The panel must be valid and square, and not spread.
    #[inline(always)]
    unsafe fn cholesky_left_looking(self, failures: &mut Failures) {
        let Self { entries, shape: [n, _], .. } = self;
        entries.warp.codelet(
            #[inline(always)]
            move || {
                let a = entries.by_rows();
                for j in 0..n {
                    // SAFETY: every index is below `n`.
                    unsafe {
                        let mut square = a.get(j, j).re;
                        for k in 0..j {
                            square = square - a.get(j, k).norm_sqr();
                        }
                        let root = checked_root(square, j, failures);
                        a.set(j, j, Split::real(root));
                        let (reciprocal, below) =
                            (constant(a.warp, 1.0) / root, a.starting_at(j + 1, 0));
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

/// The root of a pivot. Step `j` fails in the lanes where that is not positive.
#[inline(always)]
fn checked_root<T: Float, W: Warp>(
    square: Lanes<T, W>,
    j: usize,
    failures: &mut Failures,
) -> Lanes<T, W> {
    let all_lanes = (1 << Lanes::<T, W>::COUNT) - 1;
    note_failures(failures, all_lanes ^ Lanes::zero(square.warp()).below(square).votes(), j);
    square.sqrt()
}
