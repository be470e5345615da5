//! The arithmetic operators of expressions, and the logical ones of `Expr<bool>`.

use std::ops::{
    Add, AddAssign, BitAnd, BitAndAssign, BitOr, BitOrAssign, BitXor, BitXorAssign, Div, DivAssign,
    Mul, MulAssign, Neg, Not, Rem, RemAssign, Sub, SubAssign,
};

use warpmath_device::{Complex, Element, Real, bf16, f16};
use warpmath_runtime::Mixes;

use super::{Expr, IntoExpr, number_beside};
use crate::lower::Word;
use crate::program::Op;
use crate::program::trace::scalar;

/// Implements `$operator` for each pair of sides, which turn into `Expr`s of the two types.
macro_rules! pairs {
    ($operator:ident $method:ident $op:ident; $(
        [$($generics:tt)*] $left:ty, $right:ty => $a:ty, $b:ty => $output:ty;
    )*) => {$(
        impl<$($generics)*> $operator<$right> for $left
        where
            $output: Element,
        {
            type Output = Expr<$output>;

            fn $method(self, other: $right) -> Self::Output {
                let (a, b): (Expr<$a>, Expr<$b>) = (self.into(), other.into());
                Expr::new(a.value.arithmetic(Op::$op, b.value))
            }
        }
    )*};
}

/// A type parameter cannot stand alone on the left, so each real type is named.
macro_rules! numbers_on_the_left {
    ($operator:ident $method:ident $op:ident: $($number:ty),*; $($real:ty),*) => {
        pairs! { $operator $method $op;
            $([] $number, Expr<$number> => $number, $number => $number;)*
            $([] $real, Expr<Complex<$real>> => $real, Complex<$real> => Complex<$real>;)*
        }
    };
}

/// Implements `$assign` wherever `$operator` gives the left side's type.
macro_rules! assignment {
    ($operator:ident $method:ident, $assign:ident $assign_method:ident) => {
        impl<T, Other> $assign<Other> for Expr<T>
        where
            Self: $operator<Other, Output = Self>,
        {
            fn $assign_method(&mut self, other: Other) {
                *self = $operator::$method(*self, other);
            }
        }
    };
}
pub(super) use assignment;

macro_rules! arithmetic {
    ($($operator:ident $method:ident, $assign:ident $assign_method:ident: $op:ident;)*) => {$(
        pairs! { $operator $method $op;
            [T: Element] Expr<T>, Expr<T> => T, T => T;
            [T: Real] Expr<Complex<T>>, Expr<T> => Complex<T>, T => Complex<T>;
            [T: Real] Expr<T>, Expr<Complex<T>> => T, Complex<T> => Complex<T>;
            [T] Complex<T>, Expr<Complex<T>> => Complex<T>, Complex<T> => Complex<T>;
            [T: Real] Complex<T>, Expr<T> => Complex<T>, T => Complex<T>;
        }
        impl<T: Element + Mixes<Number>, Number: Element> $operator<Number> for Expr<T> {
            type Output = Expr<<T as Mixes<Number>>::Output>;

            fn $method(self, number: Number) -> Self::Output {
                Expr::new(self.value.arithmetic(Op::$op, number_beside::<T, _>(number)))
            }
        }
        numbers_on_the_left! { $operator $method $op:
            i8, u8, i16, u16, i32, u32, i64, u64, f16, bf16, f32, f64; f32, f64
        }
        assignment!($operator $method, $assign $assign_method);
    )*};
}
arithmetic! {
    Add add, AddAssign add_assign: Add;
    Sub sub, SubAssign sub_assign: Subtract;
    Mul mul, MulAssign mul_assign: Multiply;
    Div div, DivAssign div_assign: Divide;
}

/// The remainder has the sign of the dividend, as in Rust and in NumPy's `fmod`. It is exact.
impl<T: Element + PartialOrd, Other: IntoExpr<T>> Rem<Other> for Expr<T> {
    type Output = Self;

    fn rem(self, other: Other) -> Self {
        let b = other.into_expr().word();
        let remainder =
            |a: Word| if a.is_float() { a.binary(Op::Remainder, b) } else { a - a / b * b };
        Self::new(self.value.map_exactly(remainder))
    }
}

macro_rules! remainders_of_numbers {
    ($($number:ty),*) => {$(
        impl Rem<Expr<$number>> for $number {
            type Output = Expr<Self>;

            fn rem(self, other: Expr<Self>) -> Expr<Self> {
                Expr::from(self) % other
            }
        }
    )*};
}
remainders_of_numbers!(i8, u8, i16, u16, i32, u32, i64, u64, f16, bf16, f32, f64);
assignment!(Rem rem, RemAssign rem_assign);

impl<T: Element> Neg for Expr<T> {
    type Output = Self;

    fn neg(self) -> Self {
        Self::new(self.value.map(Neg::neg))
    }
}

macro_rules! logic {
    ($($operator:ident $method:ident, $assign:ident $assign_method:ident;)*) => {$(
        impl $operator for Expr<bool> {
            type Output = Self;

            fn $method(self, other: Self) -> Self {
                Self::of_word(self.word().$method(other.word().cast(self.word().ty)))
            }
        }

        impl $operator<bool> for Expr<bool> {
            type Output = Self;

            fn $method(self, other: bool) -> Self {
                self.$method(Self::of_word(scalar(self.word().ty, u64::from(other).wrapping_neg())))
            }
        }

        impl $operator<Expr<bool>> for bool {
            type Output = Expr<bool>;

            fn $method(self, other: Expr<bool>) -> Expr<bool> {
                other.$method(self)
            }
        }

        assignment!($operator $method, $assign $assign_method);
    )*};
}
logic! {
    BitAnd bitand, BitAndAssign bitand_assign;
    BitOr bitor, BitOrAssign bitor_assign;
    BitXor bitxor, BitXorAssign bitxor_assign;
}

impl Not for Expr<bool> {
    type Output = Self;

    fn not(self) -> Self {
        Self::of_word(!self.word())
    }
}
