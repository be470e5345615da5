//! `pow`, as `exp(y ln x)` in double-word arithmetic, since `y` magnifies the logarithm's error.

use std::f64::consts::{FRAC_1_SQRT_2, LOG2_E};

use warpmath_simt::math::{DOUBLE, Format, SINGLE};

use super::Word;
use crate::program::{Op, Series};

/// A double-word number: the unevaluated sum of a word and a far smaller one.
#[derive(Clone, Copy)]
struct DoubleWord {
    high: Word,
    low: Word,
}

impl DoubleWord {
    /// Dekker's fast two-sum. `a` must be zero or at least as large as `b`.
    fn sum(a: Word, b: Word) -> Self {
        let high = a + b;
        Self { high, low: a - high + b }
    }

    fn product(a: Word, b: Word) -> Self {
        let high = a * b;
        Self { high, low: a.fma(b, -high) }
    }

    fn times(self, other: Self) -> Self {
        let Self { high, low } = Self::product(self.high, other.high);
        Self { high, low: self.high.fma(other.low, self.low.fma(other.high, low)) }
    }

    fn plus_smaller(self, other: Self) -> Self {
        let Self { high, low } = Self::sum(self.high, other.high);
        Self { high, low: low + self.low + other.low }
    }
}

/// The constants of a word's type.
struct Constants {
    fraction_bits: u64,
    bias: f64,
    rounder: f64,
    ln_2: [f64; 2],
    two_thirds: [f64; 2],
}

impl Constants {
    fn of<T: Format>() -> Self {
        let two_thirds: f64 = T::nearest(2.0 / 3.0).into();
        Self {
            fraction_bits: T::FRACTION_BITS.into(),
            bias: T::BIAS as f64,
            rounder: T::ROUNDER,
            ln_2: if T::BITS == 32 { SINGLE.ln_2 } else { DOUBLE.ln_2 },
            two_thirds: [two_thirds, two_thirds.mul_add(-3.0, 2.0) / 3.0],
        }
    }

    /// The logarithm of a positive, finite number.
    fn ln(&self, x: Word) -> DoubleWord {
        let wide = |[high, low]: [f64; 2]| DoubleWord { high: x.like(high), low: x.like(low) };
        let is_tiny = x.below(1u64 << self.fraction_bits);
        let bits = is_tiny.select(x * 2f64.powi(64), x).reinterpret(is_tiny.ty);
        // Taking this exponent out leaves a factor from √½ to √2.
        let exponent = (bits - x.like(FRAC_1_SQRT_2).reinterpret(bits.ty)) >> self.fraction_bits;
        let factor = (bits - (exponent << self.fraction_bits)).reinterpret(x.ty);
        let exponent = (exponent - (is_tiny & 64u64)).cast(x.ty);

        // ln(factor) = 2 atanh(r), with r = (factor - 1) / (factor + 1).
        let (f, inverse) = (factor - 1.0, x.like(1.0) / (factor + 1.0));
        let high = f * inverse;
        let r = DoubleWord { high, low: (-high).fma(f, high.fma(-2.0, f)) * inverse };
        let square = r.times(r);
        let later = square.high * square.high.polynomial(Series::Atanh);
        let series =
            wide(self.two_thirds).plus_smaller(DoubleWord { high: later, low: x.like(0.0) });
        let of_factor = (DoubleWord { high: high + high, low: r.low + r.low })
            .plus_smaller(square.times(r).times(series));
        let of_exponent = wide(self.ln_2).times(DoubleWord { high: exponent, low: x.like(0.0) });
        let DoubleWord { high, low } = of_exponent.plus_smaller(of_factor);
        DoubleWord::sum(high, low)
    }

    fn exp(&self, DoubleWord { high, low }: DoubleWord) -> Word {
        // The result is 0 or infinite well inside these limits, and `low` may then be anything.
        let x = high.max(-self.bias).min(self.bias);
        let low = x.equals(high).select(low, x.like(0.0));
        let power = x.fma(LOG2_E, self.rounder) - self.rounder;
        let (r, low) = (power.fma(-self.ln_2[0], x), power.fma(-self.ln_2[1], low));
        let (first, later) = (DoubleWord::sum(x.like(1.0), r), r * r * r.polynomial(Series::Exp));
        let near_one = first.high + (low.fma(first.high + later, first.low) + later);
        // 2^power is applied as two factors, since it may be out of range where the result is not.
        let half = (power * 0.5).unary(Op::Floor);
        let two_to = |exponent: Word| {
            ((exponent + (self.rounder + self.bias)).bits() << self.fraction_bits).reinterpret(x.ty)
        };
        near_one * two_to(half) * two_to(power - half)
    }
}

impl Word {
    /// `self` to the power of `y`, with the special cases of C.
    pub fn pow(self, y: Self) -> Self {
        let constants = self.by_width(Constants::of::<f32>(), Constants::of::<f64>());
        let size = self.abs();
        let (is_finite, is_zero) = (size.below(f64::INFINITY), size.equals(0.0));
        let ln = constants.ln(size);
        let ln_high = is_zero.select(f64::NEG_INFINITY, is_finite.select(ln.high, size));
        let DoubleWord { high, low } = DoubleWord::product(y, ln_high);
        let power = constants.exp(DoubleWord { high, low: y.fma(ln.low, low) });
        let power = (size.equals(1.0) | y.equals(0.0)).select(1.0, power);

        let is_whole = |number: Self| number.unary(Op::Floor).equals(number);
        let signed = (is_whole(y) & !is_whole(y * 0.5)).select(power.times_sign_of(self), power);
        (self.below(0.0) & is_finite & !is_whole(y)).select(f64::NAN, signed)
    }
}
