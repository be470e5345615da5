//! The real functions that the backends lack. Each computes all its branches, and then selects.

use std::f64::consts::{FRAC_PI_2, PI};

use super::Word;
use crate::program::{Op, Series};

impl Word {
    /// `x + x³ series(x²)`
    fn odd(self, series: Series) -> Self {
        let square = self * self;
        (square * square.polynomial(series)).fma(self, self)
    }

    pub fn tanh(self) -> Self {
        let size = self.abs();
        let far = self.like(1.0) - self.like(2.0) / ((size + size).unary(Op::Exp) + 1.0);
        size.below(0.625).select(size.odd(Series::Tanh), far).times_sign_of(self)
    }

    pub fn erf(self) -> Self {
        let size = self.abs();
        let near = (size * size).polynomial(Series::Erf).fma(size, size);
        let beyond_one = size.min(self.by_width(4.0, 6.0)) - 1.0;
        let far = self.like(1.0) - beyond_one.polynomial(Series::LnErfc).unary(Op::Exp);
        size.below(1.0).select(near, far).times_sign_of(self)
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
