//! IEEE 754's rounding in whole numbers, which owes nothing to the hardware's.

use warpmath_device::Rounding;

/// Every direction.
pub const ROUNDINGS: [Rounding; 4] = [
    Rounding::Nearest,
    Rounding::TowardZero,
    Rounding::Up,
    Rounding::Down,
];

/// The number `±digits × 2^exponent`.
#[derive(Clone, Copy, Debug)]
pub struct Dyadic {
    /// The sign, which a zero has too.
    pub is_negative: bool,
    /// The significand, which is below 2^127.
    pub digits: u128,
    /// The power of two, which can have any value.
    pub exponent: i32,
}

/// A binary floating-point format.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Format {
    exponent_bits: u32,
    fraction_bits: u32,
}

#[expect(missing_docs, reason = "each is named after its type")]
impl Format {
    pub const F16: Self = Self::new(5, 10);
    pub const BF16: Self = Self::new(8, 7);
    pub const F32: Self = Self::new(8, 23);
    pub const F64: Self = Self::new(11, 52);
}

impl Format {
    const fn new(exponent_bits: u32, fraction_bits: u32) -> Self {
        Self {
            exponent_bits,
            fraction_bits,
        }
    }

    /// The bit of the sign.
    pub fn sign(self) -> u64 {
        1 << (self.exponent_bits + self.fraction_bits)
    }

    /// The bits of positive infinity, which follow those of the largest finite value.
    pub fn infinity(self) -> u64 {
        self.sign() - (1 << self.fraction_bits)
    }

    /// True if `bits` are those of a NaN.
    pub fn is_nan(self, bits: u64) -> bool {
        bits & !self.sign() > self.infinity()
    }

    /// True if the bits are equal, or both are those of a NaN.
    pub fn same(self, a: u64, b: u64) -> bool {
        a == b || self.is_nan(a) && self.is_nan(b)
    }

    /// The exponent of the last digit of a subnormal value.
    fn lowest_exponent(self) -> i32 {
        2 - (1 << (self.exponent_bits - 1)) - self.fraction_bits as i32
    }

    /// The value of finite `bits`. An infinity decodes as one step beyond the largest value.
    #[inline]
    pub fn decode(self, bits: u64) -> Dyadic {
        let size = bits & !self.sign();
        let binade = (size >> self.fraction_bits).saturating_sub(1);
        Dyadic {
            is_negative: size != bits,
            digits: (size - (binade << self.fraction_bits)).into(),
            exponent: self.lowest_exponent() + binade as i32,
        }
    }

    /// The bits of `value`, rounded.
    #[inline]
    pub fn encode(self, value: Dyadic, rounding: Rounding) -> u64 {
        let sign = if value.is_negative { self.sign() } else { 0 };
        let Some(top) = value.digits.checked_ilog2() else {
            return sign;
        };
        let last =
            (value.exponent + top as i32 - self.fraction_bits as i32).max(self.lowest_exponent());
        let dropped = (last - value.exponent).clamp(0, 128).cast_unsigned();
        let kept = value.digits.unbounded_shr(dropped);
        let rest = value.digits - kept.unbounded_shl(dropped);
        let half = 1 << dropped.saturating_sub(1);
        let may_grow = match rounding {
            Rounding::Up => !value.is_negative,
            Rounding::Down => value.is_negative,
            _ => rounding == Rounding::Nearest,
        };
        let grows = match rounding {
            Rounding::Nearest => rest > half || rest == half && kept % 2 == 1,
            _ => may_grow && rest > 0,
        };
        let digits = (kept << (value.exponent - last).max(0)) + u128::from(grows);
        let size = (((last - self.lowest_exponent()) as u128) << self.fraction_bits) + digits;
        sign | size.min((self.infinity() - u64::from(!may_grow)).into()) as u64
    }

    /// What `bits` of this format become in another.
    #[inline]
    pub fn convert(self, bits: u64, to: Self, rounding: Rounding) -> u64 {
        let size = bits & !self.sign();
        if size < self.infinity() {
            return to.encode(self.decode(bits), rounding);
        }
        to.infinity() | u64::from(self.is_nan(bits)) | if size == bits { 0 } else { to.sign() }
    }
}
