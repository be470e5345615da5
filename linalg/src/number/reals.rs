//! A register of real numbers, or one real number with the same interface.

use std::ops::{Add, BitAnd, BitOr, Div, Mul, Neg, Not, Sub};

use warpmath_device::Real;
use warpmath_simt::{Float, Lanes, Mask, Warp};

/// `f32` or `f64`.
pub(crate) trait Precision: Float + Real {}

impl<T: Float + Real> Precision for T {}

/// A real number for each of some problems.
///
/// # Safety
/// A value must be laid out as an array of its lanes, for which any bits are valid once one value exists.
pub(crate) unsafe trait Reals:
    'static
    + Copy
    + Send
    + Sync
    + Add<Output = Self>
    + Sub<Output = Self>
    + Mul<Output = Self>
    + Div<Output = Self>
    + Neg<Output = Self>
{
    type Lane: Precision;
    type Mask: Copy
        + BitAnd<Output = Self::Mask>
        + BitOr<Output = Self::Mask>
        + Not<Output = Self::Mask>;
    const LANES: usize;

    /// Runs `body` as a [`Warp::codelet`].
    fn codelet<T>(self, body: impl FnOnce() -> T) -> T;
    /// Another value for the same instruction set.
    fn of_lanes(self, value: impl FnMut(usize) -> Self::Lane) -> Self;
    fn lane(&self, lane: usize) -> Self::Lane;
    fn abs(self) -> Self;
    fn sqrt(self) -> Self;
    fn max(self, other: Self) -> Self;
    fn mul_add(self, factor: Self, addend: Self) -> Self;
    /// Clears the sign and the significand.
    fn exponent_bits(self) -> Self;
    fn below(self, other: Self) -> Self::Mask;
    fn equals(self, other: Self) -> Self::Mask;
    fn select(mask: Self::Mask, yes: Self, no: Self) -> Self;
    /// A bit for each lane.
    fn votes(mask: Self::Mask) -> u32;
    /// Puts `value` in every lane. `self` gives only the type and the instruction set.
    fn like(self, value: f64) -> Self;

    #[inline(always)]
    fn any(mask: Self::Mask) -> bool {
        Self::votes(mask) != 0
    }

    #[inline(always)]
    fn recip(self) -> Self {
        self.like(1.0) / self
    }

    #[inline(always)]
    fn epsilon(self) -> Self {
        self.like(if size_of::<Self::Lane>() == 8 { f64::EPSILON } else { f32::EPSILON.into() })
    }

    /// The least normal number.
    #[inline(always)]
    fn least(self) -> Self {
        self.like(if size_of::<Self::Lane>() == 8 {
            f64::MIN_POSITIVE
        } else {
            f32::MIN_POSITIVE.into()
        })
    }

    /// Rounds a size down to a power of two, or up to the least normal number.
    #[inline(always)]
    fn power_of_two(self) -> Self {
        self.max(self.least()).exponent_bits()
    }
}

// SAFETY: a register is an array of its lanes, beside a proof of its instruction set that has no size.
unsafe impl<T: Precision, W: Warp> Reals for Lanes<T, W> {
    type Lane = T;
    type Mask = Mask<T, W>;
    const LANES: usize = Self::COUNT;

    #[inline(always)]
    fn codelet<R>(self, body: impl FnOnce() -> R) -> R {
        self.warp().codelet(body)
    }

    #[inline(always)]
    fn of_lanes(self, value: impl FnMut(usize) -> T) -> Self {
        Self::from_fn(self.warp(), value)
    }

    #[inline(always)]
    fn lane(&self, lane: usize) -> T {
        self.as_slice()[lane]
    }

    #[inline(always)]
    fn abs(self) -> Self {
        self.abs()
    }

    #[inline(always)]
    fn sqrt(self) -> Self {
        self.sqrt()
    }

    #[inline(always)]
    fn max(self, other: Self) -> Self {
        self.max(other)
    }

    #[inline(always)]
    fn mul_add(self, factor: Self, addend: Self) -> Self {
        self.mul_add(factor, addend)
    }

    #[inline(always)]
    fn exponent_bits(self) -> Self {
        (self.cast_bits::<u32>() & self.like(f64::INFINITY).cast_bits()).cast_bits()
    }

    #[inline(always)]
    fn below(self, other: Self) -> Mask<T, W> {
        self.below(other)
    }

    #[inline(always)]
    fn equals(self, other: Self) -> Mask<T, W> {
        self.equals(other)
    }

    #[inline(always)]
    fn select(mask: Mask<T, W>, yes: Self, no: Self) -> Self {
        mask.select(yes, no)
    }

    #[inline(always)]
    fn votes(mask: Mask<T, W>) -> u32 {
        mask.votes()
    }

    #[inline(always)]
    fn like(self, value: f64) -> Self {
        Self::splat(self.warp(), T::nearest(value))
    }
}

/// The number of one problem. The compiler vectorises loops over these for the instruction set `W`.
#[derive(Clone, Copy)]
#[repr(C)]
pub(crate) struct One<T, W>(pub T, pub W);

// SAFETY: it is one lane, beside a proof of its instruction set that has no size.
unsafe impl<T: Precision, W: Warp> Reals for One<T, W> {
    type Lane = T;
    type Mask = bool;
    const LANES: usize = 1;

    #[inline(always)]
    fn codelet<R>(self, body: impl FnOnce() -> R) -> R {
        self.1.codelet(body)
    }

    #[inline(always)]
    fn of_lanes(self, mut value: impl FnMut(usize) -> T) -> Self {
        Self(value(0), self.1)
    }

    #[inline(always)]
    fn lane(&self, _: usize) -> T {
        self.0
    }

    #[inline(always)]
    fn abs(self) -> Self {
        Self(self.0.abs(), self.1)
    }

    #[inline(always)]
    fn sqrt(self) -> Self {
        Self(self.0.sqrt(), self.1)
    }

    #[inline(always)]
    fn max(self, other: Self) -> Self {
        if self.0 < other.0 { other } else { self }
    }

    #[inline(always)]
    fn mul_add(self, factor: Self, addend: Self) -> Self {
        // The levels that have those kernels also have an instruction for this.
        match W::HAS_FIXED_SIZE_KERNELS {
            true => Self(self.0.mul_add(factor.0, addend.0), self.1),
            false => self * factor + addend,
        }
    }

    #[inline(always)]
    fn exponent_bits(self) -> Self {
        self.like(f64::from_bits(self.0.into().to_bits() & f64::INFINITY.to_bits()))
    }

    #[inline(always)]
    fn below(self, other: Self) -> bool {
        self.0 < other.0
    }

    #[inline(always)]
    fn equals(self, other: Self) -> bool {
        self.0 == other.0
    }

    #[inline(always)]
    fn select(mask: bool, yes: Self, no: Self) -> Self {
        if mask { yes } else { no }
    }

    #[inline(always)]
    fn votes(mask: bool) -> u32 {
        mask.into()
    }

    #[inline(always)]
    fn like(self, value: f64) -> Self {
        Self(T::nearest(value), self.1)
    }
}

macro_rules! operators {
    ($($operator:ident $method:ident),*) => {$(
        impl<T: Precision, W: Warp> $operator for One<T, W> {
            type Output = Self;

            #[inline(always)]
            fn $method(self, other: Self) -> Self {
                Self(self.0.$method(other.0), self.1)
            }
        }
    )*};
}
operators!(Add add, Sub sub, Mul mul, Div div);

impl<T: Precision, W: Warp> Neg for One<T, W> {
    type Output = Self;

    #[inline(always)]
    fn neg(self) -> Self {
        Self(-self.0, self.1)
    }
}
