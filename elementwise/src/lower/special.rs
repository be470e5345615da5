//! The error functions and the logarithm of the gamma function.

use std::f64::consts::PI;

use super::Word;
use super::double_word::DoubleWord;
use crate::program::{Op, Series};

/// One minus Euler's constant, which is the slope of `ln Γ` at 2.
const SLOPE_AT_TWO: [f64; 2] = [0.422_784_335_098_467_13, 4.942_915_152_430_645e-18];
/// `(ln(2π) - 1) / 2`
const STIRLING_CONSTANT: f64 = 0.418_938_533_204_672_7;
/// From here on `ln Γ` takes Stirling's series.
const STIRLING_FROM: f64 = 7.5;

impl Word {
    pub fn erf(self) -> Self {
        let size = self.abs();
        let near = (size * size).polynomial(Series::Erf).fma(size, size);
        let beyond_one = size.min(self.by_width(4.0, 6.0)) - 1.0;
        let far = self.like(1.0) - beyond_one.polynomial(Series::LnErfc).unary(Op::Exp);
        size.below(1.0).select(near, far).times_sign_of(self)
    }

    /// Its tail is `exp(-x²) / (1 + 2x)` times a factor near 1, after Shepherd and Laframboise (1981).
    pub fn erfc(self) -> Self {
        let (x, one) = (self.abs().min(30.0), self.like(1.0));
        let rest = DoubleWord::sum(one, -self);
        let near = rest.high + (-self).fma((x * x).polynomial(Series::Erf), rest.low);

        let place =
            DoubleWord::any_sum(x, self.like(-4.0)).over(DoubleWord::any_sum(x, self.like(4.0)));
        let factor = DoubleWord::sum(one, place.rounded().polynomial(Series::ScaledErfc));
        let (power, rest) = (-DoubleWord::product(x, x)).reduced();
        let DoubleWord { high, low } = rest.exp_of_reduced();
        let tail = DoubleWord::sum(high, low).times(factor.over(DoubleWord::any_sum(one, x + x)));
        let tail = tail.rounded().times_two_to(power);
        x.below(0.625).select(near, self.has_sign().select(self.like(2.0) - tail, tail))
    }

    pub fn ln_gamma(self) -> Self {
        // The reflection formula is Γ(-x) Γ(x) = -π / (x sin(πx)).
        let (x, turn) = (self.abs(), (self - self.round_ties_even()).abs());
        let (of_size, reflects) = (x.ln_gamma_of_positive(), self.below(-(2f64.powi(-60))));
        let reflected = -(((turn * PI).unary(Op::Sin) * x * PI.recip()).unary(Op::Ln) + of_size);
        // Only an overflow makes a NaN of a number.
        let value = reflects.select(reflected, of_size);
        (x.equals(0.0) | value.is_nan() & x.equals(x)).select(f64::INFINITY, value)
    }

    fn ln_gamma_of_positive(self) -> Self {
        // The recurrence leads to 2 + t, over a product of exact factors.
        let whole = self.round_ties_even();
        let (t, is_small, is_large) = (self - whole, whole.below(2.0), whole.above(STIRLING_FROM));
        let mut product = whole.above(0.0).select(self, self.fma(self, self));
        for factor in 2..STIRLING_FROM as u32 {
            let before =
                if factor == 2 { is_small.select(product, self.like(1.0)) } else { product };
            product =
                whole.above(f64::from(factor)).select(before * (t + f64::from(factor)), before);
        }
        let ln = DoubleWord::ln(is_large.select(self, product));
        let slope = DoubleWord::constant(self, SLOPE_AT_TWO);
        let near_two = slope
            .plus_smaller(DoubleWord::product(t, t.polynomial(Series::LnGamma)))
            .times(t.into());
        let moderate = near_two.plus(DoubleWord::select(is_small, -ln, ln));

        let inverse = self.like(1.0) / self;
        let series =
            inverse.fma((inverse * inverse).polynomial(Series::Stirling), STIRLING_CONSTANT);
        let large =
            ln.plus_smaller(self.like(-1.0).into()).times(DoubleWord::sum(self, self.like(-0.5)));
        is_large.select(large.high + (large.low + series), moderate.rounded())
    }
}
