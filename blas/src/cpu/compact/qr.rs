//! The unblocked Householder QR factorisation of a [`Panel`], as in LAPACK's `geqr2`.

use warpmath_simt::complex::Split;
use warpmath_simt::{Float, Lanes, Warp};

use super::arithmetic::{compensated_sum, constant, safe_scale};
use super::matrix::CompactMatrix;
use super::panel::Panel;
use crate::plan::cpu::tuning::MAX_UNCOMPENSATED_ROWS;

impl<T: Float, W: Warp, const COMPLEX: bool> Panel<T, W, COMPLEX> {
    /// Factorises in place, with each reflection's factor in the column `tau`.
    ///
    /// # Safety
    /// The panel must be valid, and `tau` must have a row for each of its columns.
    #[inline(always)]
    pub unsafe fn qr(self, tau: CompactMatrix<T, W, COMPLEX>) {
        let Self { entries: a, shape: [rows, columns], top } = self;
        a.warp.codelet(
            #[inline(always)]
            move || {
                for j in 0..top.min(columns) {
                    let shape = [rows - j, columns - j - 1];
                    let column = Self { entries: a.starting_at(j, j), shape, top: top - j };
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

    /// LAPACK's `larfg`. Turns the first column into the entry of `R` that it reflects to, above
    /// the rest of `v`. Returns `tau`.
    ///
    /// # Safety
    /// The first column must have the panel's rows.
    #[inline(always)]
    unsafe fn make_reflection(self) -> Split<T, W, COMPLEX> {
        let Self { entries: x @ CompactMatrix { warp, .. }, shape: [rows, _], top } = self;
        let (zero, one) = (Lanes::zero(warp), constant(warp, 1.0));
        // SAFETY: only those rows of the first column are touched.
        unsafe {
            let mut largest = zero;
            for i in 1..rows {
                largest = largest.max(x.get(i, 0).l1_norm());
            }
            if self.is_spread() {
                largest = Lanes::splat(warp, largest.largest());
            }
            let scale = safe_scale(largest.max(x.get(0, 0).l1_norm()));
            let mut tail = zero;
            for i in 1..top {
                tail = x.get(i, 0).scaled(scale).add_norm_sqr(tail);
            }
            if self.is_spread() {
                let rest = compensated_sum::<T, W, false>(
                    warp,
                    rows - top,
                    #[inline(always)]
                    |i, sum| Split::real(x.get(top + i, 0).scaled(scale).add_norm_sqr(sum.re)),
                );
                tail = tail + rest.all_sum().re;
            }
            let head = x.get(0, 0).scaled(scale);
            let norm = (head.norm_sqr() + tail).sqrt();
            let beta = head.re.below(zero).select(norm, -norm);
            // A tail whose squares underflow must still be cleared, and `largest` can miss a NaN.
            let tail = tail + largest;
            let is_done = if COMPLEX { tail + head.im.abs() } else { tail }.equals(zero);
            let difference = head - Split::real(beta);
            let factor =
                Split::select(is_done, Split::real(zero), difference.unscaled_reciprocal());
            for i in 1..rows {
                x.set(i, 0, x.get(i, 0).scaled(scale) * factor);
            }
            x.set(0, 0, Split::select(is_done, x.get(0, 0), Split::real(beta / scale)));
            Split::select(is_done, Split::real(zero), -difference.scaled(one / beta))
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
                let Self { entries: b, shape: [rows, columns], top } = self;
                let first = if self.is_spread() { top } else { 1 };
                let (lines, weights) =
                    (b.starting_at(first, 0).transposed(), v.starting_at(first, 0).transposed());
                if rows - first > MAX_UNCOMPENSATED_ROWS {
                    for column in 0..columns {
                        // SAFETY: the sums run over rows `first..rows` of the panel's columns and of `v`.
                        unsafe {
                            let sum = compensated_sum(
                                b.warp,
                                rows - first,
                                #[inline(always)]
                                |i, sum| {
                                    weights.get(0, i).conjugate().mul_add(lines.get(column, i), sum)
                                },
                            );
                            self.reflect_column(v, tau, [first, column], sum);
                        }
                    }
                    return;
                }
                // SAFETY: the sums run over rows `first..rows` of the panel's columns and of `v`.
                unsafe {
                    lines.dots::<true>(
                        [columns, rows - first],
                        weights,
                        #[inline(always)]
                        |column, sum| self.reflect_column(v, tau, [first, column], sum),
                    );
                }
            },
        );
    }

    /// Finishes the reflection of one column. `sum` is each lane's share of `vᴴ` times the column,
    /// from row `first` on.
    ///
    /// # Safety
    /// The panel and `v` must be fit for [`reflect`](Self::reflect), and the column must exist.
    #[inline(always)]
    unsafe fn reflect_column(
        self,
        v: CompactMatrix<T, W, COMPLEX>,
        tau: Split<T, W, COMPLEX>,
        [first, column]: [usize; 2],
        sum: Split<T, W, COMPLEX>,
    ) {
        let b = self.entries;
        // SAFETY: every row is one of the panel's.
        unsafe {
            let mut sum = b.get(0, column) + if self.is_spread() { sum.all_sum() } else { sum };
            for i in 1..first {
                sum = v.get(i, 0).conjugate().mul_add(b.get(i, column), sum);
            }
            let weight = -(tau * sum);
            b.set(0, column, b.get(0, column) + weight);
            for i in 1..self.shape[0] {
                b.set(i, column, weight.mul_add(v.get(i, 0), b.get(i, column)));
            }
        }
    }
}
