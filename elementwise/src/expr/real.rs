//! The functions that only real numbers have.

use warpmath_device::{Real, Rounding};
use warpmath_runtime::ElementType;

use super::{Expr, IntoExpr};
use crate::program::Op;

impl<T: Real> Expr<T> {
    /// The largest whole number that is not above it.
    pub fn floor(self) -> Self {
        Self::of_word(self.word().unary(Op::Floor))
    }

    /// The smallest whole number that is not below it.
    pub fn ceil(self) -> Self {
        -(-self).floor()
    }

    /// The whole part.
    pub fn trunc(self) -> Self {
        Self::of_word(self.word().trunc())
    }

    /// The nearest whole number. A half goes away from zero.
    pub fn round(self) -> Self {
        Self::of_word(self.word().round())
    }

    /// The nearest whole number. A half goes to the even one, as in NumPy's `round`.
    #[doc(alias = "rint")]
    pub fn round_ties_even(self) -> Self {
        Self::of_word(self.word().round_ties_even())
    }

    /// 1 with the sign of the value, which zero has too. NaN stays NaN.
    pub fn signum(self) -> Self {
        Self::of_word(self.word().signum())
    }

    /// The value with the sign of `sign`.
    pub fn copysign(self, sign: impl IntoExpr<T>) -> Self {
        Self::of_word(self.word().abs().times_sign_of(sign.into_expr().word()))
    }

    /// True where the value is neither infinite nor NaN.
    pub fn is_finite(self) -> Expr<bool> {
        Expr::of_word(self.word().abs().below(f64::INFINITY))
    }

    /// `√(self² + other²)`, whose squares cannot overflow.
    pub fn hypot(self, other: impl IntoExpr<T>) -> Self {
        let [a, b] = [self, other.into_expr()].map(|side| side.word().abs());
        let is_infinite = a.equals(f64::INFINITY) | b.equals(f64::INFINITY);
        Self::of_word(is_infinite.select(f64::INFINITY, a.hypot(b)))
    }

    /// The cube root.
    pub fn cbrt(self) -> Self {
        Self::of_word(self.word().cbrt())
    }

    /// 2 to the power of the value.
    pub fn exp2(self) -> Self {
        Self::of_word(self.word().exp2())
    }

    /// `exp(self) - 1`, with all its digits near zero.
    #[doc(alias = "expm1")]
    pub fn exp_m1(self) -> Self {
        Self::of_word(self.word().exp_m1())
    }

    /// `ln(1 + self)`, with all its digits near zero.
    #[doc(alias = "log1p")]
    pub fn ln_1p(self) -> Self {
        Self::of_word(self.word().ln_1p())
    }

    /// The logarithm to base 2.
    pub fn log2(self) -> Self {
        Self::of_word(self.word().log2())
    }

    /// The logarithm to base 10.
    pub fn log10(self) -> Self {
        Self::of_word(self.word().log10())
    }

    /// The tangent.
    pub fn tan(self) -> Self {
        Self::of_word(self.word().tan())
    }

    /// The arcsine, from -π/2 to π/2.
    #[doc(alias = "arcsin")]
    pub fn asin(self) -> Self {
        Self::of_word(self.word().asin())
    }

    /// The arccosine, from 0 to π.
    #[doc(alias = "arccos")]
    pub fn acos(self) -> Self {
        Self::of_word(self.word().acos())
    }

    /// The arctangent, from -π/2 to π/2.
    #[doc(alias = "arctan")]
    pub fn atan(self) -> Self {
        Self::of_word(self.word().atan())
    }

    /// The hyperbolic sine.
    pub fn sinh(self) -> Self {
        Self::of_word(self.word().sinh())
    }

    /// The hyperbolic cosine.
    pub fn cosh(self) -> Self {
        Self::of_word(self.word().cosh())
    }

    /// The inverse of the hyperbolic sine.
    pub fn asinh(self) -> Self {
        Self::of_word(self.word().asinh())
    }

    /// The inverse of the hyperbolic cosine.
    pub fn acosh(self) -> Self {
        Self::of_word(self.word().acosh())
    }

    /// The inverse of the hyperbolic tangent.
    pub fn atanh(self) -> Self {
        Self::of_word(self.word().atanh())
    }

    /// `1 - erf(self)`, with all its digits in the tail.
    pub fn erfc(self) -> Self {
        Self::of_word(self.word().erfc())
    }

    /// The logarithm of the absolute value of the gamma function.
    #[doc(alias = "lgamma")]
    pub fn ln_gamma(self) -> Self {
        Self::of_word(self.word().ln_gamma())
    }

    /// True where the value is NaN.
    pub fn is_nan(self) -> Expr<bool> {
        Expr::of_word(self.word().is_nan())
    }

    /// The angle of the point `(x, self)`, from -π to π.
    pub fn atan2(self, x: impl IntoExpr<T>) -> Self {
        Self::of_word(self.word().atan2(x.into_expr().word()))
    }

    /// The error function.
    pub fn erf(self) -> Self {
        Self::of_word(self.word().erf())
    }

    /// `self + other`, rounded as IEEE 754 does in that direction.
    pub fn add_rounded(self, other: impl IntoExpr<T>, rounding: Rounding) -> Self {
        Self::of_word(self.word().add_rounded(other.into_expr().word(), rounding))
    }

    /// `self - other`, rounded as IEEE 754 does in that direction.
    pub fn sub_rounded(self, other: impl IntoExpr<T>, rounding: Rounding) -> Self {
        self.add_rounded(-other.into_expr(), rounding)
    }

    /// `self * other`, rounded as IEEE 754 does in that direction.
    pub fn mul_rounded(self, other: impl IntoExpr<T>, rounding: Rounding) -> Self {
        Self::of_word(self.word().mul_rounded(other.into_expr().word(), rounding))
    }

    /// `self / other`, rounded as IEEE 754 does in that direction.
    pub fn div_rounded(self, other: impl IntoExpr<T>, rounding: Rounding) -> Self {
        Self::of_word(self.word().div_rounded(other.into_expr().word(), rounding))
    }

    /// The square root, rounded as IEEE 754 does in that direction.
    pub fn sqrt_rounded(self, rounding: Rounding) -> Self {
        Self::of_word(self.word().sqrt_rounded(rounding))
    }
}

macro_rules! bits {
    ($($float:ty: $bits:ty),*) => {$(
        impl Expr<$float> {
            /// The bits of the value.
            pub fn to_bits(self) -> Expr<$bits> {
                Expr::of_word(self.word().bits())
            }

            /// The number that has these bits.
            pub fn from_bits(bits: impl Into<Expr<$bits>>) -> Self {
                Self::of_word(bits.into().word().reinterpret(ElementType::of::<$float>()))
            }
        }
    )*};
}
bits!(f32: u32, f64: u64);
