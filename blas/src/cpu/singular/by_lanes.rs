//! The [test for singularity](crate::plan::singular), with a small matrix in each lane.

use warpmath_simt::{Float, Lanes, Warp};

use crate::cpu::lanewise::Lanewise;
use crate::cpu::number::{Number, constant};
use crate::plan::Factorisation;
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
    [a, x, squares]: [Lanewise<T, W, COMPLEX>; 3],
) -> Lanes<T, W> {
    a.warp.codelet(
        #[inline(always)]
        move || {
            let (a, x, squares) = (a.by_rows(), x.dense::<1>(), squares.dense::<1>());
            let (zero, probe) = (Lanes::zero(a.warp), constant(a.warp, probe_size(size_of::<T>())));
            // SAFETY: every index is below `n`.
            unsafe {
                // x = U⁻¹ e
                let (scale, mut largest) = (a.get(0, 0).magnitude() * probe, zero);
                for k in (0..n).rev() {
                    let (mut sum, mut own) = (Number::real(zero), zero);
                    for j in (k + 1..n).rev() {
                        let term = a.get(k, j) * x.get(j, 0);
                        (sum, own) = (sum - term, term.add_square(own));
                    }
                    sum.re = sum.re + sum.re.below(zero).select(-probe, probe);
                    a.set(k, k, a.get(k, k).reciprocal());
                    x.set(k, 0, sum * a.get(k, k));
                    squares.set(k, 0, Number::real(sum.add_square(own)));
                    largest = largest.max(x.get(k, 0).magnitude());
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
                    norm = unit.add_square(norm);
                }

                let (mut total, mut left) = (zero, zero);
                for k in (0..n).rev() {
                    if kind == Factorisation::Qr {
                        (left, total) =
                            (x.get(k, 0).add_square(left), total + squares.get(k, 0).re);
                        continue;
                    }
                    // x = L⁻ᴴ x
                    let (mut sum, mut own) = (x.get(k, 0), zero);
                    for i in (k + 1..n).rev() {
                        let term = a.get(i, k).conjugate() * x.get(i, 0);
                        (sum, own) = (sum - term, term.add_square(own));
                    }
                    x.set(k, 0, sum);
                    total = sum.add_square(own).mul_add(squares.get(k, 0).re, total);
                }
                let total = if kind == Factorisation::Qr { left * total } else { total };
                total.sqrt() / (norm * largest * scale)
            }
        },
    )
}
