//! `gemv` with a matrix whose columns are contiguous. It adds up multiples of the columns, with the
//! lanes along them.

use warpmath_device::Complex64;
use warpmath_simt::{Float, Lanes, Warp, unroll};

use crate::engine::Matrix;
use crate::plan::cpu::tuning::COLUMN_CHUNK;

/// The columns that are added up before their sum goes to memory.
const TOGETHER: usize = 8;

/// The entries of scratch for each row: for each part of `x`, a total in `f64` and a running sum.
pub(super) const SCRATCH_ENTRIES: usize = 6;

/// Gives `finish` the dot product of `x` with each of `count` rows that lie side by side, of which
/// `a` is the first.
///
/// # Safety
/// The rows must exist, and `scratch` must have room for [`SCRATCH_ENTRIES`] for each, aligned for
/// `f64`.
#[inline(always)]
pub(super) unsafe fn gemv_by_columns<T: Float, W: Warp, const COMPLEX: bool>(
    warp: W,
    a: Matrix,
    x: Matrix,
    count: usize,
    scratch: *mut T,
    mut finish: impl FnMut(Complex64),
) {
    let (lanes, parts) = (Lanes::<T, W>::COUNT, 1 + usize::from(COMPLEX));
    let (reals, mut column) = (count * parts, 0);
    let entry = |row: &Matrix, column: usize| {
        row.start().cast::<T>().wrapping_offset((column * parts) as isize * row.strides().column)
    };
    // SAFETY: each access is within the `count` rows, or within the scratch for them. There is a
    // line of sums for each part of `x`.
    unsafe {
        let totals = std::slice::from_raw_parts_mut(scratch.cast::<f64>(), reals * parts);
        let sums = scratch.cast::<f64>().add(reals * parts).cast::<T>();
        totals.fill(0.0);
        while column < a.columns() {
            let end = a.columns().min(column + COLUMN_CHUNK);
            sums.write_bytes(0, totals.len());
            while column < end {
                let count = TOGETHER.min(end - column);
                for part in 0..parts {
                    let factor = |i: usize| Lanes::splat(warp, *entry(&x, column + i).add(part));
                    let (sums, mut at) = (sums.add(part * reals), 0);
                    if count == TOGETHER {
                        let mut factors = [Lanes::zero(warp); TOGETHER];
                        unroll!(i in 0..TOGETHER => { factors[i] = factor(i) });
                        while at + lanes <= reals {
                            let mut sum = Lanes::zero(warp);
                            unroll!(i in 0..TOGETHER => {
                                sum = Lanes::load(warp, entry(&a, column + i).add(at)).mul_add(factors[i], sum);
                            });
                            (sum + Lanes::load(warp, sums.add(at))).store(sums.add(at));
                            at += lanes;
                        }
                    }
                    // The last rows and the last columns go through the same sums, in a plain loop.
                    while at < reals {
                        let (mut sum, used) = (Lanes::zero(warp), lanes.min(reals - at));
                        for i in 0..count {
                            sum = Lanes::load_first(warp, entry(&a, column + i).add(at), used)
                                .mul_add(factor(i), sum);
                        }
                        (sum + Lanes::load_first(warp, sums.add(at), used))
                            .store_first(sums.add(at), used);
                        at += lanes;
                    }
                }
                column += count;
            }
            for (i, total) in totals.iter_mut().enumerate() {
                *total += (*sums.add(i)).into();
            }
        }
        for row in 0..count {
            let sum = |part: usize| {
                let own = &totals[part * reals + row * parts..];
                Complex64::new(own[0], if COMPLEX { own[1] * a.imaginary_sign() } else { 0.0 })
            };
            let turned = if COMPLEX {
                Complex64::new(-sum(1).im, sum(1).re) * x.imaginary_sign()
            } else {
                Complex64::ZERO
            };
            finish(sum(0) + turned);
        }
    }
}
