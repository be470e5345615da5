//! The sine and the cosine. The argument is reduced by Cody and Waite's method, or by Payne and
//! Hanek's if it is huge.

use std::f64::consts::FRAC_2_PI;

use super::{Coefficients, DOUBLE, Format, TWO_OVER_PI, polynomial};
use crate::{Float, LanesArray, Warp};

/// The sine and the cosine, within 2 ulp. Sizes above 2^15 (2^30 in `f64`) take a slow path.
#[cfg_attr(not(unoptimized), inline(always))]
pub fn sin_cos<T: Float, W: Warp, const N: usize>(
    x: LanesArray<T, W, N>,
) -> [LanesArray<T, W, N>; 2] {
    let Coefficients { sin, cos, half_pi, .. } = T::COEFFICIENTS;
    // The size is a whole number of quadrants and then `r + low`.
    let size = x.abs();
    let mut quadrant = size.fma(FRAC_2_PI, T::ROUNDER);
    let count = quadrant - T::ROUNDER;
    let (rough, excess) = (count.fma(-half_pi[0], size), count * half_pi[1]);
    let mut r = rough - excess;
    let mut low = count.fma(-half_pi[2], rough - r - excess - count.fma(half_pi[1], -excess));

    let limit = f64::from(1 << if T::BITS == 32 { 15 } else { 30 });
    if size.above(limit).any() {
        for lane in 0..LanesArray::<T, W, N>::COUNT {
            let size: f64 = size.get(lane).into();
            if size > limit && size.is_finite() {
                let (count, rest, tail) = reduce_huge(size);
                quadrant.set(lane, T::nearest(T::ROUNDER + f64::from(count)));
                r.set(lane, T::nearest(rest));
                low.set(lane, T::nearest(rest - T::nearest(rest).into() + tail));
            }
        }
    }

    let square = r * r;
    let sine = r + (r * square).fma(polynomial(sin, square), low.fma(square * -0.5, low));
    let cosine = square.fma(polynomial(cos, square), -(r * low)) + 1.0;
    let is_odd = ((quadrant << (T::BITS - 1)) | 1.0).below(0.0);
    [
        is_odd.select(cosine, sine) ^ (((quadrant << (T::BITS - 2)) ^ x) & T::SIGN),
        is_odd.select(sine, cosine) ^ ((quadrant.wrapping_add(1u64) << (T::BITS - 2)) & T::SIGN),
    ]
}

/// Payne and Hanek's argument reduction. Returns the quadrant, and the remainder in two parts.
///
/// Only 192 bits of 2/π matter, since earlier ones add whole turns.
#[cold]
fn reduce_huge(size: f64) -> (u32, f64, f64) {
    const ULP: f64 = 1.0 / (1u128 << 64) as f64;
    let digits = u128::from(size.to_bits() & ((1 << 52) - 1) | 1 << 52);
    let first_bit = (size.to_bits() >> 52) as usize + 62 - 1075;
    let [high, middle, low] = [0, 1, 2].map(|word| {
        let at = first_bit / 64 + word;
        let pair = u128::from(TWO_OVER_PI[at]) << 64 | u128::from(TWO_OVER_PI[at + 1]);
        digits * (pair << (first_bit % 64) >> 64)
    });
    // The number of quadrants in fixed point, with 126 bits after the point.
    let product = (high << 64).wrapping_add(middle).wrapping_add(low >> 64);
    let fraction = (product << 2).cast_signed();
    let quadrant = (product >> 126) as u32 + u32::from(fraction < 0);

    let (sign, fraction) = if fraction < 0 { (-ULP, !fraction) } else { (ULP, fraction) };
    let (upper, lower) = ((fraction >> 64) as u64, fraction as u64);
    let head = (upper & !0x7ff) as f64 * sign;
    let tail = (lower as f64).mul_add(ULP, (upper & 0x7ff) as f64) * sign;
    let [half_pi, half_pi_low, _] = DOUBLE.half_pi;
    let rough = head * half_pi;
    let error = head.mul_add(half_pi, -rough) + head.mul_add(half_pi_low, tail * half_pi);
    let rest = rough + error;
    (quadrant, rest, rough - rest + error)
}
