//! The exponentials and logarithms that the backends lack, and the hyperbolic functions.

use std::f64::consts::{LOG2_E, LOG10_E};

use super::Word;
use super::double_word::DoubleWord;
use crate::program::{Op, Series};

impl Word {
    pub fn exp2(self) -> Self {
        DoubleWord::ln_2(self).times(self.max(-2000.0).min(2000.0).into()).exp()
    }

    pub fn exp_m1(self) -> Self {
        // Beyond these limits, one of the two terms does not count.
        let limit = self.by_width(20.0, 42.0);
        let (power, DoubleWord { high: r, low }) =
            DoubleWord::from(self.max(-limit).min(limit)).reduced();
        let (scale, later) = (power.two_to(), r * r * r.polynomial(Series::ExpM1));
        let first = DoubleWord::any_sum(scale, self.like(-1.0)).plus_smaller((scale * r).into());
        let near = first.high + scale.fma(low.fma(r + later, low) + later, first.low);
        self.above(limit).select(self.unary(Op::Exp), near.abs().times_sign_of(self))
    }

    /// `finite` where `self` is positive and finite, and elsewhere its logarithm.
    fn as_logarithm(self, finite: Self) -> Self {
        let not_positive = self.equals(0.0).select(f64::NEG_INFINITY, self.like(f64::NAN));
        self.above(0.0).select(self.below(f64::INFINITY).select(finite, self), not_positive)
    }

    fn ln_times(self, factor: [f64; 2]) -> Self {
        self.as_logarithm(DoubleWord::ln(self).times(DoubleWord::constant(self, factor)).rounded())
    }

    pub fn log2(self) -> Self {
        self.ln_times([LOG2_E, 2.035_527_374_093_103_3e-17])
    }

    pub fn log10(self) -> Self {
        self.ln_times([LOG10_E, 1.098_319_650_216_765e-17])
    }

    pub fn ln_1p(self) -> Self {
        (self + 1.0).as_logarithm(ln_1p(self.into()).rounded().abs().times_sign_of(self))
    }

    /// `exp(|self|) / 2`, which overflows only where the hyperbolic functions do.
    fn half_exp(self) -> Self {
        let (power, rest) = DoubleWord::from(self.abs()).reduced();
        rest.exp_of_reduced().rounded().times_two_to(power - 1.0)
    }

    pub fn sinh(self) -> Self {
        let (size, half) = (self.abs(), self.half_exp());
        size.below(1.0)
            .select(size.odd(Series::Sinh), half - self.like(0.25) / half)
            .times_sign_of(self)
    }

    pub fn cosh(self) -> Self {
        self.half_exp() + self.like(0.25) / self.half_exp()
    }

    /// `ln(1 + step)`, or `ln(2 self)` if `self` is so large that the two agree and the step may overflow.
    fn inverse_hyperbolic(self, step: DoubleWord) -> Self {
        let is_huge = self.above(2f64.powi(self.by_width(13, 28)));
        let ln = ln_1p(DoubleWord::select(is_huge, DoubleWord::sum(self, self.like(-1.0)), step));
        let finite =
            is_huge.select(ln.plus_smaller(DoubleWord::ln_2(self)).rounded(), ln.rounded());
        self.below(f64::INFINITY).select(finite, self)
    }

    pub fn asinh(self) -> Self {
        let size = self.abs();
        let (square, one) = (DoubleWord::product(size, size), DoubleWord::from(self.like(1.0)));
        let excess = square.over(square.plus(one).sqrt().plus_smaller(one));
        size.inverse_hyperbolic(DoubleWord::from(size).plus_smaller(excess)).times_sign_of(self)
    }

    pub fn acosh(self) -> Self {
        let step = self - 1.0;
        let root = DoubleWord::product(step, step).plus((step + step).into()).sqrt();
        self.below(1.0).select(f64::NAN, self.inverse_hyperbolic(root.plus_smaller(step.into())))
    }

    pub fn atanh(self) -> Self {
        let size = self.abs();
        let step = DoubleWord::from(size + size).over(DoubleWord::sum(self.like(1.0), -size));
        let beyond = size.equals(1.0).select(f64::INFINITY, self.like(f64::NAN));
        size.below(1.0).select(ln_1p(step).rounded() * 0.5, beyond).times_sign_of(self)
    }

    pub fn cbrt(self) -> Self {
        let size = self.abs();
        let rough = (size.unary(Op::Ln) * (1.0 / 3.0)).unary(Op::Exp);
        // One step of Newton's method.
        let root = rough + (-rough).fma(rough, size / rough) / (rough * 3.0);
        (size.above(0.0) & size.below(f64::INFINITY)).select(root, size).times_sign_of(self)
    }
}

/// `ln(1 + x)`, where that is finite.
fn ln_1p(x: DoubleWord) -> DoubleWord {
    let sum = DoubleWord::any_sum(x.high.like(1.0), x.high);
    let DoubleWord { high, low } = DoubleWord::ln(sum.high);
    DoubleWord { high, low: low + (sum.low + x.low) / sum.high }
}
