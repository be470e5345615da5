//! `pow`, as `exp(y ln x)` in double-word arithmetic, since `y` magnifies the logarithm's error.

use super::Word;
use super::double_word::DoubleWord;
use crate::program::Op;

impl Word {
    /// `self` to the power of `y`, with the special cases of C.
    pub fn pow(self, y: Self) -> Self {
        let size = self.abs();
        let (is_finite, is_zero) = (size.below(f64::INFINITY), size.equals(0.0));
        let ln = DoubleWord::ln(size);
        let ln_high = is_zero.select(f64::NEG_INFINITY, is_finite.select(ln.high, size));
        let DoubleWord { high, low } = DoubleWord::product(y, ln_high);
        let power = DoubleWord { high, low: y.fma(ln.low, low) }.exp();
        let power = (size.equals(1.0) | y.equals(0.0)).select(1.0, power);

        let is_whole = |number: Self| number.unary(Op::Floor).equals(number);
        let signed = (is_whole(y) & !is_whole(y * 0.5)).select(power.times_sign_of(self), power);
        (self.below(0.0) & is_finite & !is_whole(y)).select(f64::NAN, signed)
    }
}
