//! The operators and methods that only integer expressions have.

use std::ops::{BitAnd, BitOr, BitXor, Not, Shl, ShlAssign, Shr, ShrAssign};

use warpmath_device::Element;

use super::Expr;
use super::operators::assignment;
use crate::lower::Value;
use crate::program::Op;

/// An integer [`Element`]. The trait is sealed, since `Element` is.
///
/// An [`Expr`] of one also has `&`, `|`, `^`, `!`, `<<` and `>>`. `x % 0` is `x`, and the
/// count of a shift, which may be any integer, wraps at the width of the type.
pub trait Integer: Element + Ord {}

/// Implements an operator for two `Expr`s, and for a number on the right.
macro_rules! operator {
    ([$($generics:tt)*] $operator:ident $method:ident $right:ty, |$a:ident, $b:ident| $result:expr) => {
        impl<$($generics)*> $operator<Expr<$right>> for Expr<T> {
            type Output = Self;

            fn $method(self, other: Expr<$right>) -> Self {
                let ($a, $b): (Value, Value) = (self.value, other.value);
                Self::new($result)
            }
        }

        impl<$($generics)*> $operator<$right> for Expr<T> {
            type Output = Self;

            fn $method(self, other: $right) -> Self {
                self.$method(Expr::<$right>::from(other))
            }
        }
    };
}
operator!([T: Integer] BitAnd bitand T, |a, b| a.map_exactly(|a| a & b.re));
operator!([T: Integer] BitOr bitor T, |a, b| a.map_exactly(|a| a | b.re));
operator!([T: Integer] BitXor bitxor T, |a, b| a.map_exactly(|a| a ^ b.re));
operator!([T: Integer, Count: Integer] Shl shl Count, |a, b| a.shift(Op::ShiftLeft, b));
operator!([T: Integer, Count: Integer] Shr shr Count, |a, b| a.shift(Op::ShiftRight, b));

/// A type parameter cannot stand alone on the left, so each type is named.
macro_rules! integers {
    ($($number:ty),*) => {$(
        impl Integer for $number {}

        integers!(@left $number: [] BitAnd bitand $number);
        integers!(@left $number: [] BitOr bitor $number, [] BitXor bitxor $number);
        integers!(@left $number: [Count: Integer] Shl shl Count, [Count: Integer] Shr shr Count);
    )*};
    (@left $number:ty: $([$($generics:tt)*] $operator:ident $method:ident $right:ty),*) => {$(
        impl<$($generics)*> $operator<Expr<$right>> for $number {
            type Output = Expr<Self>;

            fn $method(self, other: Expr<$right>) -> Expr<Self> {
                Expr::from(self).$method(other)
            }
        }
    )*};
}
integers!(i8, u8, i16, u16, i32, u32, i64, u64);

assignment!(Shl shl, ShlAssign shl_assign);
assignment!(Shr shr, ShrAssign shr_assign);

impl<T: Integer> Not for Expr<T> {
    type Output = Self;

    fn not(self) -> Self {
        Self::new(self.value.map(Not::not))
    }
}

impl<T: Integer> Expr<T> {
    /// The bits in the opposite order.
    pub fn reverse_bits(self) -> Self {
        Self::new(self.value.reverse(Op::ReverseBits))
    }

    /// The bytes in the opposite order.
    pub fn swap_bytes(self) -> Self {
        Self::new(self.value.reverse(Op::SwapBytes))
    }
}
