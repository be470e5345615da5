//! The functions that complex numbers share with real ones.

use warpmath_device::{Complex, Real, Scalar};
use warpmath_runtime::ElementType;

use super::{Expr, IntoExpr};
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
    pub fn pow(self, exponent: impl IntoExpr<T>) -> Self {
        let exponent = exponent.into_expr().value;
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
