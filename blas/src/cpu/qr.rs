//! The unblocked QR factorisation of a [`Panel`].

use warpmath_simt::{Float, Lanes, Warp};

use super::lanewise::Lanewise;
use super::number::{Number, constant, long_sum, safe_scale};
use super::panel::Panel;

/// The most rows of a lane that a running sum adds accurately enough.
const SHORT_COLUMN: usize = 64;

impl<T: Float, W: Warp, const COMPLEX: bool> Panel<T, W, COMPLEX> {
    /// `tau` is a column.
    #[inline(always)]
    pub unsafe fn qr(self, tau: Lanewise<T, W, COMPLEX>) {
        let Self { entries: a, shape: [rows, columns], top } = self;
        a.warp.codelet(
            #[inline(always)]
            move || {
                for j in 0..top.min(columns) {
                    let shape = [rows - j, columns - j - 1];
                    let column = Self { entries: a.starting_at(j, j), shape, top: top - j };
                    // SAFETY: see the type.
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
    #[inline(always)]
    unsafe fn make_reflection(self) -> Number<T, W, COMPLEX> {
        let Self { entries: x @ Lanewise { warp, .. }, shape: [rows, _], top } = self;
        let (zero, one) = (Lanes::zero(warp), constant(warp, 1.0));
        // SAFETY: see the type.
        unsafe {
            let mut largest = zero;
            for i in 1..rows {
                largest = largest.max(x.get(i, 0).magnitude());
            }
            if self.is_spread() {
                largest = Lanes::splat(warp, largest.largest());
            }
            let scale = safe_scale(largest.max(x.get(0, 0).magnitude()));
            let mut tail = zero;
            for i in 1..top {
                tail = x.get(i, 0).scaled(scale).add_square(tail);
            }
            if self.is_spread() {
                let rest = long_sum::<T, W, false>(
                    warp,
                    rows - top,
                    #[inline(always)]
                    |i, sum| Number::real(x.get(top + i, 0).scaled(scale).add_square(sum.re)),
                );
                tail = tail + rest.total().re;
            }
            let head = x.get(0, 0).scaled(scale);
            let norm = (head.square() + tail).sqrt();
            let beta = head.re.below(zero).select(norm, -norm);
            // A tail whose squares underflow must still be cleared, and `largest` can miss a NaN.
            let tail = tail + largest;
            let is_done = if COMPLEX { tail + head.im.abs() } else { tail }.equals(zero);
            let difference = head - Number::real(beta);
            let factor = Number::real(zero).or(is_done, difference.safe_reciprocal());
            for i in 1..rows {
                x.set(i, 0, x.get(i, 0).scaled(scale) * factor);
            }
            x.set(0, 0, x.get(0, 0).or(is_done, Number::real(beta / scale)));
            Number::real(zero).or(is_done, -difference.scaled(one / beta))
        }
    }

    /// Multiplies by `I - tau v vᴴ`. `v` is a column whose first entry stands for 1.
    #[inline(always)]
    pub unsafe fn reflect(self, v: Lanewise<T, W, COMPLEX>, tau: Number<T, W, COMPLEX>) {
        let Self { entries: b, shape: [rows, columns], top } = self;
        let first = if self.is_spread() { top } else { 1 };
        let (lines, weights) =
            (b.starting_at(first, 0).transposed(), v.starting_at(first, 0).transposed());
        if rows - first > SHORT_COLUMN {
            for column in 0..columns {
                // SAFETY: see the type.
                unsafe {
                    let sum = long_sum(
                        b.warp,
                        rows - first,
                        #[inline(always)]
                        |i, sum| weights.get(0, i).conjugate().mul_add(lines.get(column, i), sum),
                    );
                    self.reflect_column(v, tau, [first, column], sum);
                }
            }
            return;
        }
        // SAFETY: see the type.
        unsafe {
            lines.dots::<true>(
                [columns, rows - first],
                weights,
                #[inline(always)]
                |column, sum| self.reflect_column(v, tau, [first, column], sum),
            );
        }
    }

    /// `sum` is each lane's share of `vᴴ` times the column, from row `first` on.
    #[inline(always)]
    unsafe fn reflect_column(
        self,
        v: Lanewise<T, W, COMPLEX>,
        tau: Number<T, W, COMPLEX>,
        [first, column]: [usize; 2],
        sum: Number<T, W, COMPLEX>,
    ) {
        let b = self.entries;
        // SAFETY: see the type.
        unsafe {
            let mut sum = b.get(0, column) + if self.is_spread() { sum.total() } else { sum };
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
