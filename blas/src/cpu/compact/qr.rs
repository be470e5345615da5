//! The unblocked Householder QR factorisation of a [`Panel`], as in LAPACK's `geqr2`.

use warpmath_simt::complex::Split;
use warpmath_simt::{Float, Lanes, Warp};

use super::arithmetic::{constant, safe_scale};
use super::matrix::CompactMatrix;
use super::panel::Panel;

/// The reflection that clears a column below its first entry, as LAPACK's `larfg` makes it.
pub(super) struct Householder<T: Float, W: Warp, const COMPLEX: bool> {
    /// The entry of `R` that the column reflects to.
    pub beta: Split<T, W, COMPLEX>,
    pub tau: Split<T, W, COMPLEX>,
    /// Turns the scaled rest of the column into that of `v`.
    pub factor: Split<T, W, COMPLEX>,
}

impl<T: Float, W: Warp, const COMPLEX: bool> Householder<T, W, COMPLEX> {
    /// `first` is the column's first entry, and `largest` the largest magnitude of the others.
    /// `squares` is their sum of squares, after each was multiplied by `scale`.
    #[inline(always)]
    pub fn new(first: Split<T, W, COMPLEX>, [largest, squares, scale]: [Lanes<T, W>; 3]) -> Self {
        let (zero, one) = (Lanes::zero(scale.warp()), constant(scale.warp(), 1.0));
        let head = first.scaled(scale);
        let norm = (head.norm_sqr() + squares).sqrt();
        let beta = head.re.below(zero).select(norm, -norm);
        // A tail whose squares underflow must still be cleared, and `largest` can miss a NaN.
        let tail = squares + largest;
        let is_done = if COMPLEX { tail + head.im.abs() } else { tail }.equals(zero);
        let difference = head - Split::real(beta);
        Self {
            beta: Split::select(is_done, first, Split::real(beta / scale)),
            tau: Split::select(is_done, Split::real(zero), -difference.scaled(one / beta)),
            factor: Split::select(is_done, Split::real(zero), difference.unscaled_reciprocal()),
        }
    }
}

impl<T: Float, W: Warp, const COMPLEX: bool> Panel<T, W, COMPLEX> {
    /// Factorises in place, with each reflection's factor in the column `tau`.
    ///
    /// # Safety
    /// The panel must be valid, and `tau` must have a row for each of its columns.
    #[inline(always)]
    pub unsafe fn qr(self, tau: CompactMatrix<T, W, COMPLEX>) {
        let Self { entries: a, shape: [rows, columns] } = self;
        a.warp.codelet(
            #[inline(always)]
            move || {
                for j in 0..rows.min(columns) {
                    let column =
                        Self { entries: a.starting_at(j, j), shape: [rows - j, columns - j - 1] };
                    // SAFETY: both parts start on the diagonal, and end where the panel does.
                    unsafe {
                        tau.set(j, 0, column.make_reflection());
                        let right = Self { entries: a.starting_at(j, j + 1), ..column };
                        right.reflect(column.entries, tau.get(j, 0).conjugate());
                    }
                }
            },
        );
    }

    /// Turns the first column into the entry of `R` that it reflects to, above the rest of `v`.
    /// Returns `tau`.
    ///
    /// # Safety
    /// The first column must have the panel's rows.
    #[inline(always)]
    unsafe fn make_reflection(self) -> Split<T, W, COMPLEX> {
        let Self { entries: x, shape: [rows, _] } = self;
        let [mut largest, mut squares] = [Lanes::zero(x.warp); 2];
        // SAFETY: only those rows of the first column are touched.
        unsafe {
            for i in 1..rows {
                largest = largest.max(x.get(i, 0).l1_norm());
            }
            let scale = safe_scale(largest.max(x.get(0, 0).l1_norm()));
            for i in 1..rows {
                squares = x.get(i, 0).scaled(scale).add_norm_sqr(squares);
            }
            let Householder { beta, tau, factor } =
                Householder::new(x.get(0, 0), [largest, squares, scale]);
            for i in 1..rows {
                x.set(i, 0, x.get(i, 0).scaled(scale) * factor);
            }
            x.set(0, 0, beta);
            tau
        }
    }

    /// LAPACK's `larf`. Multiplies by `I - tau v vᴴ`, where `v` is a column whose first entry
    /// stands for 1.
    ///
    /// # Safety
    /// `entries` must have the panel's shape, and `v` as many rows.
    #[inline(always)]
    pub unsafe fn reflect(self, v: CompactMatrix<T, W, COMPLEX>, tau: Split<T, W, COMPLEX>) {
        v.warp.codelet(
            #[inline(always)]
            move || {
                let Self { entries: b, shape: [rows, columns] } = self;
                // SAFETY: every row is one of the panel's, and every column too.
                unsafe {
                    b.starting_at(1, 0).transposed().dots::<true>(
                        [columns, rows - 1],
                        v.starting_at(1, 0).transposed(),
                        #[inline(always)]
                        |column, sum| {
                            let weight = -(tau * (b.get(0, column) + sum));
                            b.set(0, column, b.get(0, column) + weight);
                            for i in 1..rows {
                                b.set(i, column, weight.mul_add(v.get(i, 0), b.get(i, column)));
                            }
                        },
                    );
                }
            },
        );
    }
}
