//! The values that a closure computes with.

mod functions;
mod integers;
mod operators;
mod real;

use std::any::TypeId;
use std::fmt;
use std::marker::PhantomData;

use warpmath_device::Element;
use warpmath_runtime::{ElementType, Mixes};

use crate::lower::{Value, Word};
use crate::program::Op;
use crate::program::trace::{Counter, count};
pub use integers::Integer;

/// A `T` for each element, which is computed later and on the device.
///
/// It has `+`, `-`, `*` and `/`, with another `Expr` or with a plain number on either side. A
/// complex value also mixes with its real type, and an `f64` on the right is rounded to `f32` where it
/// must be, so generic code can write `x * 2.0`. Integers wrap, and their quotient by zero is zero.
/// `f16` and `bf16` compute in `f32` and round after each operation, so [`cast`](Self::cast) them
/// first. A comparison gives an `Expr<bool>`, which has `&`, `|`, `^` and `!`.
///
/// It means something only inside the closure that it was made in. A call whose closure uses one
/// from elsewhere returns `InvalidArgument`.
///
/// What a type cannot do does not compile:
///
/// ```compile_fail,E0599
/// warpmath_elementwise::index(0).sin();
/// ```
///
/// ```compile_fail,E0599
/// # use warpmath_elementwise::{Expr, device::Complex64};
/// fn larger(a: Expr<Complex64>, b: Expr<Complex64>) -> Expr<Complex64> { a.max(b) }
/// ```
#[must_use]
pub struct Expr<T> {
    pub(crate) value: Value,
    /// Another thread is never inside the closure.
    stays_on_its_thread: PhantomData<*const T>,
}

impl<T> Clone for Expr<T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for Expr<T> {}

impl<T> fmt::Debug for Expr<T> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "Expr<{}>", std::any::type_name::<T>())
    }
}

/// Makes a value that is the same for every element. It is an argument of the kernel, so changing
/// it is free.
impl<T: Element> From<T> for Expr<T> {
    fn from(value: T) -> Self {
        Self::new(Value::scalar(ElementType::of::<T>(), bytemuck::bytes_of(&value)))
    }
}

/// The second operand of a method of an `Expr<T>`: another one, a plain `T`, or for a `Scalar` an `f64`. Sealed.
pub trait IntoExpr<T> {
    #[doc(hidden)]
    fn into_expr(self) -> Expr<T>;
}

impl<T> IntoExpr<T> for Expr<T> {
    fn into_expr(self) -> Self {
        self
    }
}

impl<T: Element + Mixes<Number, Output = T>, Number: Element> IntoExpr<T> for Number {
    fn into_expr(self) -> Expr<T> {
        Expr::new(number_beside::<T, _>(self).cast(ElementType::of::<T>()))
    }
}

/// A plain number in the precision of `T`.
fn number_beside<T: Element, Number: Element>(number: Number) -> Value {
    match (ElementType::of::<Number>(), ElementType::of::<T>().real()) {
        (ElementType::F64, ElementType::F32) => {
            Expr::from(bytemuck::cast::<_, f64>(number) as f32).value
        }
        _ => Expr::from(number).value,
    }
}

/// Each element's index along `axis` of the call's shape.
pub fn index(axis: usize) -> Expr<i64> {
    Expr::of_word(count(Counter::Axis(axis)))
}

impl<T> Expr<T> {
    pub(crate) fn new(value: Value) -> Self {
        Self { value, stays_on_its_thread: PhantomData }
    }

    pub(crate) fn of_word(word: Word) -> Self {
        Self::new(Value::real(word))
    }

    /// The real part, which is all of a real value.
    pub(crate) fn word(self) -> Word {
        self.value.re
    }
}

impl<T: 'static> Expr<T> {
    /// Converts as Rust's `as` does. A `bool` gives 1 or 0.
    ///
    /// To a float it rounds once, to nearest. From a float to an integer it cuts toward zero and
    /// saturates, and NaN gives 0. Between integers it wraps. From a complex type to a real one it
    /// is an `InvalidArgument` of the call.
    pub fn cast<U: Element>(self) -> Expr<U> {
        let is_mask = TypeId::of::<T>() == TypeId::of::<bool>();
        let to = ElementType::of::<U>();
        Expr::new(if is_mask { Value::of_mask(self.word(), to) } else { self.value.cast(to) })
    }
}

impl<T: Element> Expr<T> {
    /// `self * factor + addend`, rounded once in `f32` and `f64`. The operators are never fused.
    #[doc(alias = "fma")]
    pub fn mul_add(self, factor: impl IntoExpr<T>, addend: impl IntoExpr<T>) -> Self {
        Self::new(self.value.mul_add(factor.into_expr().value, addend.into_expr().value))
    }

    /// `self == other`
    pub fn eq(self, other: impl IntoExpr<T>) -> Expr<bool> {
        Expr::of_word(self.value.equals(other.into_expr().value))
    }

    /// `self != other`
    pub fn ne(self, other: impl IntoExpr<T>) -> Expr<bool> {
        !self.eq(other)
    }
}

impl<T: Element + PartialOrd> Expr<T> {
    /// `self < other`
    pub fn lt(self, other: impl IntoExpr<T>) -> Expr<bool> {
        Expr::of_word(self.word().below(other.into_expr().word()))
    }

    /// `self <= other`
    pub fn le(self, other: impl IntoExpr<T>) -> Expr<bool> {
        Expr::of_word(self.word().compare(Op::LessOrEqual, other.into_expr().word()))
    }

    /// `self > other`
    pub fn gt(self, other: impl IntoExpr<T>) -> Expr<bool> {
        other.into_expr().lt(self)
    }

    /// `self >= other`
    pub fn ge(self, other: impl IntoExpr<T>) -> Expr<bool> {
        other.into_expr().le(self)
    }

    /// The smaller value. It is NaN if either is, and -0 is below 0.
    pub fn min(self, other: impl IntoExpr<T>) -> Self {
        let other = other.into_expr().word();
        Self::new(self.value.map_exactly(|word| word.min(other)))
    }

    /// The larger value. It is NaN if either is, and 0 is above -0.
    pub fn max(self, other: impl IntoExpr<T>) -> Self {
        let other = other.into_expr().word();
        Self::new(self.value.map_exactly(|word| word.max(other)))
    }

    /// `self.max(low).min(high)`
    pub fn clamp(self, low: impl IntoExpr<T>, high: impl IntoExpr<T>) -> Self {
        self.max(low).min(high)
    }

    /// The value without its sign. The lowest integer stays as it is. A complex value has
    /// [`norm`](Self::norm).
    pub fn abs(self) -> Self {
        Self::new(self.value.map(Word::abs))
    }
}

impl Expr<bool> {
    /// `yes` where this is true, and else `no`. Both are computed everywhere.
    #[doc(alias = "where")]
    pub fn select<T: Element>(self, yes: impl Into<Expr<T>>, no: impl Into<Expr<T>>) -> Expr<T> {
        Expr::new(Value::select(self.word(), yes.into().value, no.into().value))
    }
}
