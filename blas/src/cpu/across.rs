//! Products of one vector with rows that lie side by side, as in a transposed `gemv`.

use warpmath_device::Complex64;
use warpmath_simt::{Float, Lanes, Warp, unroll};

use super::partial::Partial;
use super::piece::imaginary_sign;
use crate::plan::Matrix;

/// The products of `x` with `count` rows that lie side by side, from that of `a` on.
///
/// # Safety
/// They must exist, and `sums` have room for two entries for each.
#[inline(always)]
pub(super) unsafe fn across<T: Float, W: Warp, const COMPLEX: bool>(
    warp: W,
    [a, x]: [Matrix; 2],
    count: usize,
    sums: *mut T,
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
        sums.write_bytes(0, reals * parts);
        macro_rules! at_a_time {
            ($columns:literal) => {
                for _ in 0..(a.columns() - column) / $columns {
                    for part in 0..parts {
                        let mut factors = [Lanes::zero(warp); $columns];
                        unroll!(i in 0..$columns => {
                            factors[i] = Lanes::splat(warp, *entry(&x, column + i).add(part));
                        });
                        for at in (0..reals).step_by(lanes) {
                            let (own, used) = (sums.add(part * reals + at), lanes.min(reals - at));
                            let mut sum = Lanes::load_first(warp, own, used);
                            unroll!(i in 0..$columns => {
                                let from = entry(&a, column + i).add(at);
                                sum = Lanes::load_first(warp, from, used).mul_add(factors[i], sum);
                            });
                            sum.store_first(own, used);
                        }
                    }
                    column += $columns;
                }
            };
        }
        at_a_time!(8);
        at_a_time!(1);
        for row in 0..count {
            let sum = |part: usize| {
                let own = sums.add(part * reals + row * parts);
                Complex64::new(
                    (*own).into(),
                    if COMPLEX { (*own.add(1)).into() * imaginary_sign(&a) } else { 0.0 },
                )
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
