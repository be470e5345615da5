//! The magnitudes that arithmetic can take without overflow or underflow, and exact scaling.

use warpmath_device::Complex64;

/// A range of magnitudes, and the factor that brings others into it. Both are powers of two, so
/// scaling is exact.
#[derive(Clone, Copy)]
pub(crate) struct SafeRange {
    /// The range is from `1 / limit` to `limit`.
    pub limit: f64,
    /// Multiplies what is below the range, and divides what is above it.
    pub scale: f64,
}

impl SafeRange {
    /// The magnitudes that can be squared and summed, in the real type of this size.
    #[inline(always)]
    pub const fn of(real_bytes: usize) -> Self {
        let [limit, scale] = if real_bytes == 8 { [400, 700] } else { [44, 90] };
        Self { limit: power_of_two(limit), scale: power_of_two(scale) }
    }

    /// The power of two that brings `magnitude` into the range.
    #[inline(always)]
    pub fn scale_for(self, magnitude: f64) -> f64 {
        match magnitude {
            _ if magnitude > self.limit => self.scale.recip(),
            _ if magnitude < self.limit.recip() => self.scale,
            _ => 1.0,
        }
    }

    /// The magnitudes whose reciprocals are normal numbers. Its scale is so mild that a quotient
    /// can be scaled back without an overflow or an underflow on the way.
    #[inline(always)]
    pub const fn of_divisors(real_bytes: usize) -> Self {
        let [limit, scale] = if real_bytes == 8 { [1000, 100] } else { [120, 40] };
        Self { limit: power_of_two(limit), scale: power_of_two(scale) }
    }
}

/// A `scale` and an `inverse`, such that `x scale inverse` is `x / pivot` in the real type of this
/// size. The scale is a power of two, and is 1 unless the pivot's reciprocal is no normal number.
pub(crate) fn scale_and_inverse(pivot: Complex64, real_bytes: usize) -> (f64, Complex64) {
    let scale = SafeRange::of_divisors(real_bytes).scale_for(pivot.l1_norm());
    if pivot.im == 0.0 {
        return (scale, (pivot.re * scale).recip().into());
    }
    let further = SafeRange::of(size_of::<f64>()).scale_for(pivot.l1_norm() * scale);
    (scale, (pivot * scale * further).inv() * further)
}

/// The distance from 1 to the next number of the real type of this size.
#[inline(always)]
pub(crate) const fn epsilon(real_bytes: usize) -> f64 {
    if real_bytes == 8 { f64::EPSILON } else { f32::EPSILON as f64 }
}

/// The least positive normal number of the real type of this size.
pub(crate) const fn least_normal(real_bytes: usize) -> f64 {
    if real_bytes == 8 { f64::MIN_POSITIVE } else { f32::MIN_POSITIVE as f64 }
}

/// `2^exponent`, for the exponent of a normal `f64`.
#[inline(always)]
pub(crate) const fn power_of_two(exponent: i64) -> f64 {
    f64::from_bits(((exponent + 1023) as u64) << 52)
}

/// `value 2^exponent`, for any exponent.
#[inline(always)]
pub(crate) fn ldexp(value: f64, exponent: i64) -> f64 {
    if exponent.abs() <= 1000 {
        return value * power_of_two(exponent);
    }
    let exponent = exponent.clamp(-3000, 3000);
    let third = power_of_two(exponent / 3);
    value * power_of_two(exponent % 3) * third * third * third
}
