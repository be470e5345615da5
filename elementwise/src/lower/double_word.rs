//! Double-word arithmetic, for functions that would magnify the rounding error of a step.

use std::f64::consts::{FRAC_1_SQRT_2, LOG2_E};
use std::ops::Neg;

use warpmath_simt::math::{DOUBLE, Format, SINGLE};

use super::Word;
use crate::program::{Op, Series};

/// The unevaluated sum of a word and a far smaller one.
#[derive(Clone, Copy)]
pub(super) struct DoubleWord {
    pub high: Word,
    pub low: Word,
}

/// The constants of a word's type.
struct Constants {
    fraction_bits: u64,
    bias: f64,
    rounder: f64,
    ln_2: [f64; 2],
}

impl Constants {
    fn of(word: Word) -> Self {
        fn of<T: Format>(ln_2: [f64; 2]) -> Constants {
            Constants {
                fraction_bits: T::FRACTION_BITS.into(),
                bias: T::BIAS as f64,
                rounder: T::ROUNDER,
                ln_2,
            }
        }
        word.by_width(of::<f32>(SINGLE.ln_2), of::<f64>(DOUBLE.ln_2))
    }
}

impl From<Word> for DoubleWord {
    fn from(high: Word) -> Self {
        Self { high, low: high.like(0.0) }
    }
}

impl Neg for DoubleWord {
    type Output = Self;

    fn neg(self) -> Self {
        Self { high: -self.high, low: -self.low }
    }
}

impl DoubleWord {
    /// The sum of two `f64`, in the type of `word`.
    pub fn constant(word: Word, [high, low]: [f64; 2]) -> Self {
        let rounded = word.by_width((high as f32).into(), high);
        Self { high: word.like(rounded), low: word.like(high - rounded + low) }
    }

    pub fn ln_2(word: Word) -> Self {
        Self::constant(word, Constants::of(word).ln_2)
    }

    pub fn rounded(self) -> Word {
        self.high + self.low
    }

    pub fn select(mask: Word, yes: Self, no: Self) -> Self {
        Self { high: mask.select(yes.high, no.high), low: mask.select(yes.low, no.low) }
    }

    /// Dekker's fast two-sum. `a` must be zero or at least as large as `b`.
    pub fn sum(a: Word, b: Word) -> Self {
        let high = a + b;
        Self { high, low: a - high + b }
    }

    /// Knuth's two-sum, which takes any order.
    pub fn any_sum(a: Word, b: Word) -> Self {
        let high = a + b;
        let of_b = high - a;
        Self { high, low: (a - (high - of_b)) + (b - of_b) }
    }

    pub fn product(a: Word, b: Word) -> Self {
        let high = a * b;
        Self { high, low: a.fma(b, -high) }
    }

    pub fn times(self, other: Self) -> Self {
        let Self { high, low } = Self::product(self.high, other.high);
        Self { high, low: self.high.fma(other.low, self.low.fma(other.high, low)) }
    }

    pub fn over(self, other: Self) -> Self {
        let inverse = self.high.like(1.0) / other.high;
        let high = self.high * inverse;
        Self {
            high,
            low: (-high).fma(other.low, (-high).fma(other.high, self.high) + self.low) * inverse,
        }
    }

    pub fn plus_smaller(self, other: Self) -> Self {
        let Self { high, low } = Self::sum(self.high, other.high);
        Self { high, low: low + self.low + other.low }
    }

    pub fn plus(self, other: Self) -> Self {
        let Self { high, low } = Self::any_sum(self.high, other.high);
        Self { high, low: low + self.low + other.low }
    }

    /// The root of a finite number.
    pub fn sqrt(self) -> Self {
        let high = self.high.unary(Op::Sqrt);
        // The least positive number stands in for a zero.
        Self { high, low: ((-high).fma(high, self.high) + self.low) / (high + high).max(1u64) }
    }

    /// The logarithm of a positive, finite number.
    pub fn ln(x: Word) -> Self {
        let Constants { fraction_bits, .. } = Constants::of(x);
        let is_tiny = x.below(1u64 << fraction_bits);
        let bits = is_tiny.select(x * 2f64.powi(64), x).reinterpret(is_tiny.ty);
        // Taking this exponent out leaves a factor from √½ to √2.
        let exponent = (bits - x.like(FRAC_1_SQRT_2).reinterpret(bits.ty)) >> fraction_bits;
        let factor = (bits - (exponent << fraction_bits)).reinterpret(x.ty);
        let exponent = (exponent - (is_tiny & 64u64)).cast(x.ty);

        // ln(factor) = 2 atanh(r), with r = (factor - 1) / (factor + 1).
        let (f, inverse) = (factor - 1.0, x.like(1.0) / (factor + 1.0));
        let high = f * inverse;
        let r = Self { high, low: (-high).fma(f, high.fma(-2.0, f)) * inverse };
        let square = r.times(r);
        let later = square.high * square.high.polynomial(Series::Atanh);
        let two_thirds = [2.0 / 3.0, (2.0f64 / 3.0).mul_add(-3.0, 2.0) / 3.0];
        let series = Self::constant(x, two_thirds).plus_smaller(later.into());
        let of_factor = (Self { high: high + high, low: r.low + r.low })
            .plus_smaller(square.times(r).times(series));
        let Self { high, low } = Self::ln_2(x).times(exponent.into()).plus_smaller(of_factor);
        Self::sum(high, low)
    }

    /// Splits it into a whole `power` times ln 2 and a rest of at most half of that.
    pub fn reduced(self) -> (Word, Self) {
        let Constants { bias, rounder, ln_2, .. } = Constants::of(self.high);
        // The exponential is 0 or infinite well inside these limits, and `low` may then be anything.
        let x = self.high.max(-bias).min(bias);
        let low = x.equals(self.high).select(self.low, x.like(0.0));
        let power = x.fma(LOG2_E, rounder) - rounder;
        (power, Self { high: power.fma(-ln_2[0], x), low: power.fma(-ln_2[1], low) })
    }

    /// The exponential of a [`reduced`](Self::reduced) number. Its low word is not far smaller than its high one.
    pub fn exp_of_reduced(self) -> Self {
        let Self { high: r, low } = self;
        let (first, later) = (Self::sum(r.like(1.0), r), r * r * r.polynomial(Series::Exp));
        Self { high: first.high, low: low.fma(first.high + later, first.low) + later }
    }

    pub fn exp(self) -> Word {
        let (power, rest) = self.reduced();
        rest.exp_of_reduced().rounded().times_two_to(power)
    }
}

impl Word {
    /// 2 to the power of a whole number, which must be in the normal range.
    pub(super) fn two_to(self) -> Self {
        let Constants { fraction_bits, bias, rounder, .. } = Constants::of(self);
        ((self + (rounder + bias)).bits() << fraction_bits).reinterpret(self.ty)
    }

    /// It takes two factors, since the power of two may be out of range where the result is not.
    pub(super) fn times_two_to(self, power: Self) -> Self {
        let half = (power * 0.5).unary(Op::Floor);
        self * half.two_to() * (power - half).two_to()
    }
}
