//! Complex arithmetic and functions, with the principal branches.

use std::ops::{Div, Mul};

use super::Word;
use crate::program::Op;

/// A complex number as two words.
#[derive(Clone, Copy, Debug)]
pub(crate) struct ComplexWord {
    pub re: Word,
    pub im: Word,
}

impl Mul for ComplexWord {
    type Output = Self;

    fn mul(self, other: Self) -> Self {
        Self {
            re: self.re * other.re - self.im * other.im,
            im: self.re * other.im + self.im * other.re,
        }
    }
}

/// Smith's division, which squares nothing and so avoids needless overflow.
impl Div for ComplexWord {
    type Output = Self;

    fn div(self, other: Self) -> Self {
        let is_steep = other.re.abs().below(other.im.abs());
        // Both numbers are turned by a right angle if that makes the divisor's real part the
        // larger.
        let turned = |z: Self| Self { re: z.im, im: -z.re }.select_or(is_steep, z);
        // Halving both keeps the sums finite.
        let is_huge =
            self.max_norm().max(other.max_norm()).above(2f64.powi(self.re.by_width(126, 1022)));
        let scale = is_huge.select(0.5, self.re.like(1.0));
        let [top, bottom] = [self, other].map(|z| turned(z.scaled(scale)));
        let slope = bottom.im.equals(0.0).select(0.0, bottom.im / bottom.re);
        let divisor = bottom.im.fma(slope, bottom.re);
        Self { re: top.im.fma(slope, top.re) / divisor, im: (-top.re).fma(slope, top.im) / divisor }
    }
}

impl ComplexWord {
    /// `self` where `mask` is set, and else `other`.
    pub(super) fn select_or(self, mask: Word, other: Self) -> Self {
        Self { re: mask.select(self.re, other.re), im: mask.select(self.im, other.im) }
    }

    fn scaled(self, factor: Word) -> Self {
        Self { re: self.re * factor, im: self.im * factor }
    }

    /// The size of the larger part.
    pub(super) fn max_norm(self) -> Word {
        self.re.abs().max(self.im.abs())
    }

    /// `self` times two positive factors, whose product alone might overflow. A zero stays zero.
    fn scaled_twice(self, [first, second]: [Word; 2]) -> Self {
        let scaled_twice = |part: Word| part.equals(0.0).select(part, part * first * second);
        Self { re: scaled_twice(self.re), im: scaled_twice(self.im) }
    }

    fn is_zero(self) -> Word {
        self.re.equals(0.0) & self.im.equals(0.0)
    }

    pub fn fma(self, factor: Self, addend: Self) -> Self {
        Self {
            re: self.re.fma(factor.re, (-self.im).fma(factor.im, addend.re)),
            im: self.re.fma(factor.im, self.im.fma(factor.re, addend.im)),
        }
    }

    pub fn arg(self) -> Word {
        self.im.atan2(self.re)
    }

    pub fn sqrt(self) -> Self {
        // The sum must not overflow, nor a tiny one lose digits.
        let scale = self.max_norm().above(1.0).select(0.25, self.re.like(2f64.powi(32)));
        let Self { re, im } = self.scaled(scale * scale);
        let larger = ((re.abs() + re.hypot(im)) * 0.5).unary(Op::Sqrt) / scale;
        let smaller = self.is_zero().select(0.0, self.im.abs() / (larger + larger));
        let Self { re, im } = (Self { re: smaller, im: larger })
            .select_or(self.re.below(0.0), Self { re: larger, im: smaller });
        Self { re, im: im.times_sign_of(self.im) }
    }

    pub fn exp(self) -> Self {
        Self { re: self.im.unary(Op::Cos), im: self.im.unary(Op::Sin) }
            .scaled_twice(exp_factors(self.re))
    }

    pub fn ln(self) -> Self {
        let [scaled, scale] = self.re.scaled_hypot(self.im);
        Self { re: scaled.unary(Op::Ln) - scale.unary(Op::Ln), im: self.arg() }
    }

    pub fn pow(self, exponent: Self) -> Self {
        let real = |value: f64| Self { re: self.re.like(value), im: self.re.like(0.0) };
        let vanishes = self.is_zero() & exponent.re.above(0.0);
        let power = real(0.0).select_or(vanishes, (exponent * self.ln()).exp());
        real(1.0).select_or(exponent.is_zero(), power)
    }

    /// `(a + i b tanh(im)) cosh(im)`, which is the form of both the sine and the cosine.
    fn times_cosh(self, a: Word, b: Word) -> Self {
        let [first, second] = exp_factors(self.im.abs());
        Self { re: a, im: b * self.im.tanh() }
            .scaled_twice([first.fma(0.5, a.like(0.5) / first), second])
    }

    pub fn sin(self) -> Self {
        self.times_cosh(self.re.unary(Op::Sin), self.re.unary(Op::Cos))
    }

    pub fn cos(self) -> Self {
        self.times_cosh(self.re.unary(Op::Cos), -self.re.unary(Op::Sin))
    }

    /// The quotient of `sinh` and `cosh`, both without their factor `cosh(re)`, which may overflow.
    pub fn tanh(self) -> Self {
        let (tanh, sin, cos) = (self.re.tanh(), self.im.unary(Op::Sin), self.im.unary(Op::Cos));
        Self { re: tanh * cos, im: sin } / Self { re: cos, im: tanh * sin }
    }
}

/// Two factors of `exp(x)`. The second is 1 unless `x` is large.
fn exp_factors(x: Word) -> [Word; 2] {
    let is_large = x.above(64.0);
    let first = is_large.select(x * 0.5, x).unary(Op::Exp);
    [first, is_large.select(first, x.like(1.0))]
}
