//! Products of one vector with rows that lie side by side, as in a transposed `gemv`.

use warpmath_device::Complex64;
use warpmath_simt::{Float, Lanes, Warp, unroll};

use super::partial::Partial;
use super::piece::imaginary_sign;
use crate::plan::Matrix;

/// The columns that are summed in the precision of their type, before they join a sum in `f64`.
const RUN: usize = 256;
/// For each row: a total in `f64` and a running sum, for each part of `x`.
pub(super) const SCRATCH_ENTRIES: usize = 6;

/// The products of `x` with `count` rows that lie side by side, from that of `a` on.
///
/// # Safety
/// They must exist, and `scratch` have room for [`SCRATCH_ENTRIES`] for each, aligned for `f64`.
#[inline(always)]
pub(super) unsafe fn across<T: Float, W: Warp, const COMPLEX: bool>(
    warp: W,
    [a, x]: [Matrix; 2],
    count: usize,
    scratch: *mut T,
    mut finish: impl FnMut(Partial),
) {
    let (lanes, parts) = (Lanes::<T, W>::COUNT, 1 + usize::from(COMPLEX));
    let (reals, mut column) = (count * parts, 0);
    let entry = |row: &Matrix, column: usize| {
        row.origin
            .add(0)
            .cast::<T>()
            .wrapping_offset((column * parts) as isize * row.strides.column)
    };
    // SAFETY: passed on to the caller. There is a line of sums for each part of `x`.
    unsafe {
        let totals = std::slice::from_raw_parts_mut(scratch.cast::<f64>(), reals * parts);
        let sums = scratch.cast::<f64>().add(reals * parts).cast::<T>();
        totals.fill(0.0);
        macro_rules! at_a_time {
            ($columns:literal, $end:expr) => {
                for _ in 0..($end - column) / $columns {
                    for part in 0..parts {
                        let mut factors = [Lanes::zero(warp); $columns];
                        unroll!(i in 0..$columns => {
                            factors[i] = Lanes::splat(warp, *entry(&x, column + i).add(part));
                        });
                        for at in (0..reals).step_by(lanes) {
                            let (own, used) = (sums.add(part * reals + at), lanes.min(reals - at));
                            let mut sum = Lanes::zero(warp);
                            unroll!(i in 0..$columns => {
                                let from = entry(&a, column + i).add(at);
                                sum = Lanes::load_first(warp, from, used).mul_add(factors[i], sum);
                            });
                            (sum + Lanes::load_first(warp, own, used)).store_first(own, used);
                        }
                    }
                    column += $columns;
                }
            };
        }
        while column < a.columns() {
            let end = a.columns().min(column + RUN);
            sums.write_bytes(0, totals.len());
            at_a_time!(8, end);
            at_a_time!(1, end);
            for (i, total) in totals.iter_mut().enumerate() {
                *total += (*sums.add(i)).into();
            }
        }
        for row in 0..count {
            let sum = |part: usize| {
                let own = &totals[part * reals + row * parts..];
                Complex64::new(own[0], if COMPLEX { own[1] * imaginary_sign(&a) } else { 0.0 })
            };
            let turned = if COMPLEX {
                Complex64::new(-sum(1).im, sum(1).re) * imaginary_sign(&x)
            } else {
                Complex64::ZERO
            };
            finish(Partial::of(sum(0) + turned, 0));
        }
    }
}
