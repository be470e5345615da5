//! The angles, roundings and lengths that the backends lack. Each function computes all its branches,
//! and then selects.

use std::f64::consts::{FRAC_PI_2, PI};

use super::Word;
use super::double_word::DoubleWord;
use crate::program::{Op, Series};

const HALF_PI: [f64; 2] = [FRAC_PI_2, 6.123_233_995_736_766e-17];

impl Word {
    /// `x + x³ series(x²)`
    pub(super) fn odd(self, series: Series) -> Self {
        let square = self * self;
        (square * square.polynomial(series)).fma(self, self)
    }

    pub fn tanh(self) -> Self {
        let size = self.abs();
        let far = self.like(1.0) - self.like(2.0) / ((size + size).unary(Op::Exp) + 1.0);
        size.below(0.625).select(size.odd(Series::Tanh), far).times_sign_of(self)
    }

    pub fn trunc(self) -> Self {
        self.abs().unary(Op::Floor).times_sign_of(self)
    }

    pub fn round(self) -> Self {
        let (size, below) = (self.abs(), self.abs().unary(Op::Floor));
        (size - below).below(0.5).select(below, below + 1.0).times_sign_of(self)
    }

    pub fn round_ties_even(self) -> Self {
        // From this size on every number is whole, so adding it rounds.
        let (size, whole) = (self.abs(), 2f64.powi(self.by_width(23, 52)));
        size.below(whole).select(size + whole - whole, size).times_sign_of(self)
    }

    pub fn signum(self) -> Self {
        self.is_nan().select(self, self.like(1.0).times_sign_of(self))
    }

    pub fn tan(self) -> Self {
        self.unary(Op::Sin) / self.unary(Op::Cos)
    }

    /// A mask of where `|self|` is below a half, and an angle. That is the arcsine of `|self|` there, and
    /// elsewhere its arccosine.
    fn reduced_arcsine(self) -> (Self, DoubleWord) {
        let (size, is_small) = (self.abs(), self.abs().below(0.5));
        let square = is_small.select(size * size, size.fma(-0.5, 0.5));
        let root = DoubleWord::from(square).sqrt();
        let twice = DoubleWord { high: root.high + root.high, low: root.low + root.low };
        let DoubleWord { high, low } = DoubleWord::select(is_small, size.into(), twice);
        (
            is_small,
            DoubleWord { high, low: (square * square.polynomial(Series::Asin)).fma(high, low) },
        )
    }

    pub fn asin(self) -> Self {
        let (is_small, angle) = self.reduced_arcsine();
        let complement = DoubleWord::constant(self, HALF_PI).plus_smaller(-angle);
        is_small.select(angle.rounded(), complement.rounded()).times_sign_of(self)
    }

    pub fn acos(self) -> Self {
        let (is_small, angle) = self.reduced_arcsine();
        let of_large = DoubleWord::select(
            self.has_sign(),
            DoubleWord::constant(self, HALF_PI.map(|part| 2.0 * part)),
            self.like(0.0).into(),
        );
        let start = DoubleWord::select(is_small, DoubleWord::constant(self, HALF_PI), of_large);
        start.plus_smaller(DoubleWord::select(is_small ^ self.has_sign(), -angle, angle)).rounded()
    }

    pub fn atan(self) -> Self {
        self.atan2(self.like(1.0))
    }

    /// The angle of the point `(x, self)`.
    pub fn atan2(self, x: Self) -> Self {
        let (rise, run) = (self.abs(), x.abs());
        // Two zeros or two infinities have no quotient.
        let on_diagonal = rise.equals(0.0).select(0.0, self.like(1.0));
        let slope = rise.equals(run).select(on_diagonal, rise.min(run) / rise.max(run));
        let angle = slope.odd(Series::Atan);
        let angle = rise.above(run).select(self.like(FRAC_PI_2) - angle, angle);
        x.has_sign().select(self.like(PI) - angle, angle).times_sign_of(self)
    }

    /// `√(self² + other²)` times a power of two that keeps it normal, and that power.
    pub fn scaled_hypot(self, other: Self) -> [Self; 2] {
        let (limit, factor) = self.by_width((50, 90), (450, 600));
        let power = |exponent: i32| 2f64.powi(exponent);
        let size = self.abs().max(other.abs());
        let if_not_large = size.below(power(-limit)).select(power(factor), self.like(1.0));
        let scale = size.above(power(limit)).select(power(-factor), if_not_large);
        let (a, b) = (self * scale, other * scale);
        [a.fma(a, b * b).unary(Op::Sqrt), scale]
    }

    pub fn hypot(self, other: Self) -> Self {
        let [scaled, scale] = self.scaled_hypot(other);
        scaled / scale
    }
}
