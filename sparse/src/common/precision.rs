//! The ranges of the floating-point types, and powers of two, by which scaling is exact.

use warpmath_runtime::ElementType;

/// The digits and the range of a real type, or of each part of a complex one.
#[derive(Clone, Copy, Debug)]
pub struct Precision {
    /// The bits of the significand, with the hidden one.
    pub digits: i32,
    /// The powers of two from `2^-limit` to `2^limit` are normal, and so are their reciprocals.
    pub limit: i32,
}

impl Precision {
    /// The precision of `element`.
    pub fn of(element: ElementType) -> Self {
        match element.real() {
            ElementType::F16 => Self { digits: 11, limit: 14 },
            ElementType::F32 => Self { digits: 24, limit: 126 },
            ElementType::F64 => Self { digits: 53, limit: 1022 },
            other => unreachable!("no sparse matrix holds {other}"),
        }
    }

    /// The spacing of the values just above 1.
    pub fn epsilon(self) -> f64 {
        power_of_two(1 - self.digits)
    }

    /// The exponent of the largest finite value.
    pub fn highest(self) -> i32 {
        self.limit + 1
    }
}

/// `2^exponent`, for an exponent from -1074 to 1023.
#[inline]
pub(crate) fn power_of_two(exponent: i32) -> f64 {
    assert!((-1074..=1023).contains(&exponent));
    match exponent {
        ..-1022 => f64::from_bits(1 << (exponent + 1074)),
        _ => f64::from_bits(((exponent + 1023) as u64) << 52),
    }
}

/// `floor(log2(|value|))`, for a value that is finite and not zero.
#[inline]
pub(crate) fn exponent_of(value: f64) -> i32 {
    let bits = value.abs().to_bits();
    match (bits >> 52) as i32 {
        0 => bits.ilog2() as i32 - 1074,
        biased => biased - 1023,
    }
}
