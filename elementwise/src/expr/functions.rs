//! The functions of real and complex numbers.

use warpmath_device::{Complex, Real, Rounding, Scalar};
use warpmath_runtime::ElementType;

use super::Expr;
use crate::lower::{ComplexWord, Value, Word};
use crate::program::Op;

impl<T: Scalar> Expr<T> {
    fn function(self, real: Op, complex: fn(ComplexWord) -> ComplexWord) -> Self {
        Self::new(self.value.apply(|word| word.unary(real), complex))
    }

    /// The square root.
    pub fn sqrt(self) -> Self {
        self.function(Op::Sqrt, ComplexWord::sqrt)
    }

    /// The exponential.
    pub fn exp(self) -> Self {
        self.function(Op::Exp, ComplexWord::exp)
    }

    /// The natural logarithm.
    pub fn ln(self) -> Self {
        self.function(Op::Ln, ComplexWord::ln)
    }

    /// The sine.
    pub fn sin(self) -> Self {
        self.function(Op::Sin, ComplexWord::sin)
    }

    /// The cosine.
    pub fn cos(self) -> Self {
        self.function(Op::Cos, ComplexWord::cos)
    }

    /// The hyperbolic tangent.
    pub fn tanh(self) -> Self {
        Self::new(self.value.apply(Word::tanh, ComplexWord::tanh))
    }

    /// `self` to the power of `exponent`.
    #[doc(alias = "powf")]
    pub fn pow(self, exponent: impl Into<Self>) -> Self {
        let exponent = exponent.into().value;
        Self::new(self.value.apply(|x| x.pow(exponent.re), |z| z.pow(exponent.pair())))
    }

    /// A whole power. A real one is within 2 ulp, and has the special cases of [`pow`](Self::pow).
    ///
    /// Exponents from -2 to 4 take at most two operations. On a GPU each `exponent` makes another
    /// kernel.
    pub fn powi(self, exponent: i32) -> Self {
        Self::new(self.value.powi(exponent))
    }

    /// The real part.
    pub fn re(self) -> Expr<T::Real> {
        Expr::of_word(self.word())
    }

    /// The imaginary part, which is 0 for a real type.
    pub fn im(self) -> Expr<T::Real> {
        Expr::of_word(self.value.part(1))
    }

    /// The complex conjugate.
    pub fn conj(self) -> Self {
        Self::new(Value { im: self.value.im.map(|im| -im), ..self.value })
    }

    /// The absolute value.
    #[doc(alias = "abs")]
    pub fn norm(self) -> Expr<T::Real> {
        let word = self.word();
        Expr::of_word(self.value.im.map_or_else(|| word.abs(), |im| word.hypot(im)))
    }

    /// The square of the absolute value.
    pub fn norm_sqr(self) -> Expr<T::Real> {
        let square = self.word() * self.word();
        Expr::of_word(self.value.im.map_or(square, |im| square + im * im))
    }

    /// The angle to the positive real axis, from -π to π.
    pub fn arg(self) -> Expr<T::Real> {
        Expr::of_word(self.value.pair().arg())
    }
}

impl<T: Real> Expr<Complex<T>> {
    /// The number that has these parts.
    pub fn complex(re: impl Into<Expr<T>>, im: impl Into<Expr<T>>) -> Self {
        let parts = [re.into().word(), im.into().word()];
        Self::new(Value::from_parts(ElementType::of::<Complex<T>>(), |index| parts[index]))
    }
}

impl<T: Real> Expr<T> {
    /// The largest whole number that is not above it.
    pub fn floor(self) -> Self {
        Self::of_word(self.word().unary(Op::Floor))
    }

    /// The smallest whole number that is not below it.
    pub fn ceil(self) -> Self {
        -(-self).floor()
    }

    /// True where the value is NaN.
    pub fn is_nan(self) -> Expr<bool> {
        Expr::of_word(self.word().is_nan())
    }

    /// The angle of the point `(x, self)`, from -π to π.
    pub fn atan2(self, x: impl Into<Self>) -> Self {
        Self::of_word(self.word().atan2(x.into().word()))
    }

    /// The error function.
    pub fn erf(self) -> Self {
        Self::of_word(self.word().erf())
    }

    /// `self + other`, rounded as IEEE 754 does in that direction.
    pub fn add_rounded(self, other: impl Into<Self>, rounding: Rounding) -> Self {
        Self::of_word(self.word().add_rounded(other.into().word(), rounding))
    }

    /// `self - other`, rounded as IEEE 754 does in that direction.
    pub fn sub_rounded(self, other: impl Into<Self>, rounding: Rounding) -> Self {
        self.add_rounded(-other.into(), rounding)
    }

    /// `self * other`, rounded as IEEE 754 does in that direction.
    pub fn mul_rounded(self, other: impl Into<Self>, rounding: Rounding) -> Self {
        Self::of_word(self.word().mul_rounded(other.into().word(), rounding))
    }

    /// `self / other`, rounded as IEEE 754 does in that direction.
    pub fn div_rounded(self, other: impl Into<Self>, rounding: Rounding) -> Self {
        Self::of_word(self.word().div_rounded(other.into().word(), rounding))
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
