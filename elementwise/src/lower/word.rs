//! The result of a step, with operators that record further steps.

use std::ops::{Add, BitAnd, BitOr, BitXor, Div, Mul, Neg, Not, Shl, Shr, Sub};

use warpmath_runtime::ElementType::{self, F32, F64, I32, I64, U32, U64};

use crate::program::trace::{Handle, record};
use crate::program::{Op, Series};

#[derive(Clone, Copy, Debug)]
pub(crate) struct Word {
    pub handle: Handle,
    pub ty: ElementType,
}

/// A [`Word`], or a constant to take the type of one: an `f64` by its value, a `u64` by its bits.
pub(crate) trait Term: Copy {
    fn word(self, ty: ElementType) -> Word;
}

impl Term for Word {
    fn word(self, _: ElementType) -> Word {
        self
    }
}

impl Term for u64 {
    fn word(self, ty: ElementType) -> Word {
        record(Op::Literal(self & u64::MAX >> (64 - 8 * ty.size())), ty, &[])
    }
}

impl Term for f64 {
    fn word(self, ty: ElementType) -> Word {
        let bits = match ty {
            F32 => (self as f32).to_bits().into(),
            F64 => self.to_bits(),
            _ => (self as i64).cast_unsigned(),
        };
        bits.word(ty)
    }
}

impl Word {
    pub fn is_float(self) -> bool {
        matches!(self.ty, F32 | F64)
    }

    /// `narrow` if the word has 32 bits, and else `wide`.
    pub fn by_width<T>(self, narrow: T, wide: T) -> T {
        if self.ty.size() == 4 { narrow } else { wide }
    }

    pub fn like(self, term: impl Term) -> Self {
        term.word(self.ty)
    }

    pub fn unary(self, op: Op) -> Self {
        record(op, self.ty, &[self])
    }

    pub fn binary(self, op: Op, other: impl Term) -> Self {
        record(op, self.ty, &[self, self.like(other)])
    }

    pub fn cast(self, ty: ElementType) -> Self {
        if ty == self.ty { self } else { record(Op::Cast, ty, &[self]) }
    }

    pub fn reinterpret(self, ty: ElementType) -> Self {
        if ty == self.ty { self } else { record(Op::Reinterpret, ty, &[self]) }
    }

    /// The bits as an unsigned integer.
    pub fn bits(self) -> Self {
        self.reinterpret(self.by_width(U32, U64))
    }

    fn bitwise(self, op: Op, other: impl Term) -> Self {
        let other = self.like(other);
        if self.is_float() {
            return self.bits().binary(op, other.bits()).reinterpret(self.ty);
        }
        self.binary(op, other)
    }

    fn mask_type(self) -> ElementType {
        self.by_width(I32, I64)
    }

    pub fn compare(self, op: Op, other: impl Term) -> Self {
        record(op, self.mask_type(), &[self, self.like(other)])
    }

    pub fn below(self, other: impl Term) -> Self {
        self.compare(Op::Less, other)
    }

    pub fn above(self, other: impl Term) -> Self {
        self.like(other).below(self)
    }

    pub fn equals(self, other: impl Term) -> Self {
        self.compare(Op::Equal, other)
    }

    pub fn is_nan(self) -> Self {
        !self.equals(self)
    }

    /// A mask of where the sign bit is set, as it is in -0 too.
    pub fn has_sign(self) -> Self {
        self.reinterpret(self.mask_type()).below(0u64)
    }

    /// `yes` where this mask is set, and else `no`.
    pub fn select(self, yes: impl Term, no: Self) -> Self {
        record(Op::Select, no.ty, &[self.cast(no.mask_type()), no.like(yes), no])
    }

    pub fn min(self, other: impl Term) -> Self {
        self.binary(Op::Minimum, other)
    }

    pub fn max(self, other: impl Term) -> Self {
        self.binary(Op::Maximum, other)
    }

    fn sign_bit(self) -> u64 {
        self.by_width(1 << 31, 1 << 63)
    }

    pub fn abs(self) -> Self {
        match self.ty {
            F32 | F64 => self & !self.sign_bit(),
            I32 | I64 => self.max(-self),
            _ => self,
        }
    }

    /// `self`, negated where the sign bit of `other` is set.
    pub fn times_sign_of(self, other: Self) -> Self {
        self ^ (other & self.sign_bit())
    }

    /// `self * factor + addend`, rounded once.
    pub fn fma(self, factor: impl Term, addend: impl Term) -> Self {
        if !self.is_float() {
            return self * factor + addend;
        }
        record(Op::MultiplyAdd, self.ty, &[self, self.like(factor), self.like(addend)])
    }

    pub fn polynomial(self, series: Series) -> Self {
        self.unary(Op::Polynomial(series))
    }
}

macro_rules! operators {
    ($($operator:ident $method:ident: $how:ident $op:ident),*) => {$(
        impl<T: Term> $operator<T> for Word {
            type Output = Self;

            fn $method(self, other: T) -> Self {
                self.$how(Op::$op, other)
            }
        }
    )*};
}
operators! {
    Add add: binary Add, Sub sub: binary Subtract, Mul mul: binary Multiply, Div div: binary Divide,
    BitAnd bitand: bitwise And, BitOr bitor: bitwise Or, BitXor bitxor: bitwise Xor,
    Shl shl: binary ShiftLeft, Shr shr: binary ShiftRight
}

impl Neg for Word {
    type Output = Self;

    fn neg(self) -> Self {
        if self.is_float() { self ^ self.sign_bit() } else { self.like(0u64) - self }
    }
}

impl Not for Word {
    type Output = Self;

    fn not(self) -> Self {
        self ^ u64::MAX
    }
}
