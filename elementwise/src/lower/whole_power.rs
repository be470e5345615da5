//! `powi`, by repeated squaring with extra precision, since each square doubles the error so far.

use std::ops::Mul;

use warpmath_runtime::ElementType::{ComplexF64, F32, F64};

use super::{ComplexWord, Value, Word};

/// Up to this exponent, `f64` products leave an `f32` result within a tenth of an ulp.
const MAX_WIDENED: u32 = 1 << 24;
/// Up to this exponent, the square of a compensated number's error is negligible, and squaring
/// takes fewer steps than `pow`.
const MAX_UNNORMALISED: u32 = 1 << 14;

impl Value {
    pub fn powi(self, exponent: i32) -> Self {
        let count = exponent.unsigned_abs();
        let double = if self.im.is_some() { ComplexF64 } else { F64 };
        match exponent {
            0 => Self::one(self.element),
            // Two roundings, of which one is doubled, stay below 1.92 ulp.
            -2..=4 => self.plain_power(exponent),
            _ if self.re.ty == F32 && count <= MAX_WIDENED => {
                self.cast(double).plain_power(exponent).cast(self.element)
            }
            _ if self.re.ty == F32 => self.cast(double).powi(exponent).cast(self.element),
            _ if self.im.is_none() && count > MAX_UNNORMALISED => {
                self.map(|x| x.pow(x.like(f64::from(exponent))))
            }
            _ => self.apply(|x| compensated_power(x, exponent), |z| compensated_power(z, exponent)),
        }
    }

    fn plain_power(self, exponent: i32) -> Self {
        self.apply(|x| plain_power(x, exponent), |z| plain_power(z, exponent))
    }
}

/// Left-to-right binary exponentiation. `count` must not be zero.
fn by_squaring<T: Copy>(base: T, count: u32, times: impl Fn(T, T) -> T) -> T {
    (0..count.ilog2()).rev().fold(base, |power, bit| {
        let square = times(power, power);
        if count >> bit & 1 == 1 { times(square, base) } else { square }
    })
}

/// The reciprocal comes first, so no step leaves the range unless the result does.
fn plain_power<T: Factor>(base: T, exponent: i32) -> T {
    let base = if exponent < 0 { base.reciprocal() } else { base };
    by_squaring(base, exponent.unsigned_abs(), T::mul)
}

/// Graillat's compensated power, for an exponent of at least 2 in size.
fn compensated_power<T: Factor>(base: T, exponent: i32) -> T {
    let count = exponent.unsigned_abs();
    let base = match exponent < 0 {
        true => Compensated::reciprocal_of(base),
        false => Compensated { value: base, error: None },
    };
    let times = |a: Compensated<T>, b| match count > MAX_UNNORMALISED {
        true => a.times(b).normalised(),
        false => a.times(b),
    };
    // Both halves are far from either end of the range, so only their product can underflow.
    let half = by_squaring(base, count / 2, times);
    half.rounded_product(if count % 2 == 1 { times(half, base) } else { half })
}

/// A rounded number, and what its roundings lost.
#[derive(Clone, Copy)]
struct Compensated<T> {
    value: T,
    error: Option<T>,
}

impl<T: Factor> Compensated<T> {
    fn reciprocal_of(x: T) -> Self {
        let value = x.reciprocal();
        Self { value, error: Some(value * x.shortfall_from_one(value)) }
    }

    /// `start`, plus what the two errors add to the product.
    fn cross_terms(self, other: Self, start: Option<T>) -> Option<T> {
        let terms = [(self.value, other.error), (other.value, self.error)];
        terms.into_iter().fold(start, |sum, (value, error)| match (error, sum) {
            (Some(error), Some(sum)) => Some(value.times_plus(error, sum)),
            (Some(error), None) => Some(value * error),
            (None, _) => sum,
        })
    }

    fn times(self, other: Self) -> Self {
        let [value, error] = self.value.two_product(other.value);
        Self { value, error: self.cross_terms(other, Some(error)) }
    }

    fn normalised(self) -> Self {
        let Some(error) = self.error else { return self };
        let [value, error] = self.value.fast_two_sum(error);
        Self { value, error: Some(error) }
    }

    fn rounded_product(self, other: Self) -> T {
        let plain = self.value * other.value;
        let Some(cross) = self.cross_terms(other, None) else { return plain };
        // Adding a zero could change the sign of a zero, and an infinity's error is NaN.
        let matters = cross.size().above(0.0) & cross.size().below(f64::INFINITY);
        self.value.times_plus(other.value, cross).select_or(matters, plain)
    }
}

/// A real or a complex number.
trait Factor: Copy + Mul<Output = Self> {
    fn reciprocal(self) -> Self;
    fn times_plus(self, factor: Self, addend: Self) -> Self;
    /// The rounded product, and its error.
    fn two_product(self, other: Self) -> [Self; 2];
    /// The rounded sum with a smaller number, and its error.
    fn fast_two_sum(self, smaller: Self) -> [Self; 2];
    /// `1 - self * other`, for a product near 1.
    fn shortfall_from_one(self, other: Self) -> Self;
    /// A norm that is within a factor of 2 of the absolute value.
    fn size(self) -> Word;
    /// `self` where `mask` is set, and else `other`.
    fn select_or(self, mask: Word, other: Self) -> Self;
}

impl Factor for Word {
    fn reciprocal(self) -> Self {
        self.like(1.0) / self
    }

    fn times_plus(self, factor: Self, addend: Self) -> Self {
        self.fma(factor, addend)
    }

    fn two_product(self, other: Self) -> [Self; 2] {
        let product = self * other;
        [product, self.fma(other, -product)]
    }

    fn fast_two_sum(self, smaller: Self) -> [Self; 2] {
        let sum = self + smaller;
        [sum, self - sum + smaller]
    }

    fn shortfall_from_one(self, other: Self) -> Self {
        (-self).fma(other, 1.0)
    }

    fn size(self) -> Word {
        self.abs()
    }

    fn select_or(self, mask: Word, other: Self) -> Self {
        mask.select(self, other)
    }
}

impl Factor for ComplexWord {
    fn reciprocal(self) -> Self {
        Self { re: self.re.like(1.0), im: self.re.like(0.0) } / self
    }

    fn times_plus(self, factor: Self, addend: Self) -> Self {
        self.fma(factor, addend)
    }

    fn two_product(self, other: Self) -> [Self; 2] {
        let re = sum_of_products([self.re, other.re], [-self.im, other.im]);
        let im = sum_of_products([self.re, other.im], [self.im, other.re]);
        [0, 1].map(|i| Self { re: re[i], im: im[i] })
    }

    /// A part of `smaller` may be the larger one. What that loses is negligible beside `self`.
    fn fast_two_sum(self, smaller: Self) -> [Self; 2] {
        let (re, im) = (self.re.fast_two_sum(smaller.re), self.im.fast_two_sum(smaller.im));
        [0, 1].map(|i| Self { re: re[i], im: im[i] })
    }

    fn shortfall_from_one(self, other: Self) -> Self {
        let [product, error] = self.two_product(other);
        Self { re: self.re.like(1.0) - product.re - error.re, im: -(product.im + error.im) }
    }

    fn size(self) -> Word {
        self.max_norm()
    }

    fn select_or(self, mask: Word, other: Self) -> Self {
        self.select_or(mask, other)
    }
}

/// `a b + c d` rounded, and its error, with Knuth's two-sum.
fn sum_of_products([a, b]: [Word; 2], [c, d]: [Word; 2]) -> [Word; 2] {
    let ([first, first_error], [second, second_error]) = (a.two_product(b), c.two_product(d));
    let sum = first + second;
    let taken = sum - first;
    [sum, (first - (sum - taken)) + (second - taken) + (first_error + second_error)]
}
