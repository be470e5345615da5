//! The magnitudes that can be squared and summed, and how others are brought among them.

/// Both are powers of two, so scaling is exact.
#[derive(Clone, Copy)]
pub(crate) struct SafeRange {
    /// The range is from its reciprocal to it.
    pub limit: f64,
    /// Multiplies what is below the range, and divides what is above it.
    pub scale: f64,
}

impl SafeRange {
    /// For the real type of this size.
    #[inline(always)]
    pub const fn of(real_bytes: usize) -> Self {
        let [limit, scale] = if real_bytes == 8 { [400, 700] } else { [44, 90] };
        Self { limit: power_of_two(limit), scale: power_of_two(scale) }
    }
}

/// `exponent` is that of a normal `f64`.
#[inline(always)]
pub(crate) const fn power_of_two(exponent: i64) -> f64 {
    f64::from_bits(((exponent + 1023) as u64) << 52)
}
