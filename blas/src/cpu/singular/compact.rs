//! The [test for singularity](crate::plan::singular) in the compact layout, with a small matrix in
//! each lane.

use warpmath_simt::complex::Split;
use warpmath_simt::{Float, Lanes, Warp};

use crate::cpu::compact::arithmetic::{constant, reciprocal};
use crate::cpu::compact::matrix::CompactMatrix;
use crate::engine::Factorisation;
use crate::plan::singular::probe_size;

/// The root sum of the squares of the terms of `uᴴ L U v`, over their sum. The diagonal of `a`
/// is replaced by its reciprocals.
///
/// # Safety
/// `a` must have order `n` and lie by rows, and the scratch vectors must have `n` rows.
#[inline(always)]
pub(in crate::cpu) unsafe fn error_ratios<T: Float, W: Warp, const COMPLEX: bool>(
    kind: Factorisation,
    n: usize,
    [a, x, squares]: [CompactMatrix<T, W, COMPLEX>; 3],
) -> Lanes<T, W> {
    a.warp.codelet(
        #[inline(always)]
        move || {
            let (a, x, squares) = (a.by_rows(), x.dense::<1>(), squares.dense::<1>());
            let (zero, probe) = (Lanes::zero(a.warp), constant(a.warp, probe_size(size_of::<T>())));
            // SAFETY: every index is below `n`.
            unsafe {
                // x = U⁻¹ e
                let (scale, mut largest) = (a.get(0, 0).l1_norm() * probe, zero);
                for k in (0..n).rev() {
                    let (mut sum, mut own) = (Split::real(zero), zero);
                    for j in (k + 1..n).rev() {
                        let term = a.get(k, j) * x.get(j, 0);
                        (sum, own) = (sum - term, term.add_norm_sqr(own));
                    }
                    sum.re = sum.re + sum.re.below(zero).select(-probe, probe);
                    a.set(k, k, reciprocal(a.get(k, k)));
                    x.set(k, 0, sum * a.get(k, k));
                    squares.set(k, 0, Split::real(sum.add_norm_sqr(own)));
                    largest = largest.max(x.get(k, 0).l1_norm());
                }

                // x = U⁻ᴴ x, from a multiple of the size of `e`.
                let (shrink, mut norm) = (constant(a.warp, 1.0) / largest, zero);
                for k in 0..n {
                    let unit = x.get(k, 0).scaled(shrink);
                    let mut sum = unit.scaled(scale);
                    for i in 0..k {
                        sum = (-a.get(i, k).conjugate()).mul_add(x.get(i, 0), sum);
                    }
                    x.set(k, 0, sum * a.get(k, k).conjugate());
                    norm = unit.add_norm_sqr(norm);
                }

                let (mut total, mut left) = (zero, zero);
                for k in (0..n).rev() {
                    if kind == Factorisation::Qr {
                        (left, total) =
                            (x.get(k, 0).add_norm_sqr(left), total + squares.get(k, 0).re);
                        continue;
                    }
                    // x = L⁻ᴴ x
                    let (mut sum, mut own) = (x.get(k, 0), zero);
                    for i in (k + 1..n).rev() {
                        let term = a.get(i, k).conjugate() * x.get(i, 0);
                        (sum, own) = (sum - term, term.add_norm_sqr(own));
                    }
                    x.set(k, 0, sum);
                    total = sum.add_norm_sqr(own).mul_add(squares.get(k, 0).re, total);
                }
                let total = if kind == Factorisation::Qr { left * total } else { total };
                total.sqrt() / (norm * largest * scale)
            }
        },
    )
}
