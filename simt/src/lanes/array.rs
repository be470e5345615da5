//! An unrolled vector: several registers that go through each operation together.

use std::ops::{Add, BitAnd, BitOr, BitXor, Div, Mul, Neg, Not, Shl, Shr, Sub};

use crate::operation;
use crate::warp::reinterpret;
use crate::{Float, Lane, Lanes, Mask, Warp};

/// An array of what an expression gives for each `$index` below `N`, as one operation of `$warp`.
macro_rules! each {
    ($warp:expr, $index:ident => $value:expr) => {
        operation!($warp, {
            let $index = 0;
            let mut all = [$value; N];
            for $index in 1..N {
                all[$index] = $value;
            }
            all
        })
    };
}

/// `N` registers as one value, so that a long chain of steps does not wait on its own latency.
///
/// Every operation has one result for its inputs, on every instruction set. Shifts, bitwise
/// operators and the `wrapping` methods treat a lane as an unsigned integer, whatever `T` is.
#[derive(Clone, Copy, Debug)]
#[repr(transparent)]
pub struct LanesArray<T: Lane, W: Warp, const N: usize>(pub [Lanes<T, W>; N]);

/// A [`LanesArray`], or a number to put in all its lanes: an `f64` for floats, a `u64` for integers.
pub trait Operand<T: Lane, W: Warp, const N: usize>: Copy {
    /// The value of each lane.
    fn to_lanes(self, warp: W) -> LanesArray<T, W, N>;
}

impl<T: Lane, W: Warp, const N: usize> Operand<T, W, N> for LanesArray<T, W, N> {
    #[cfg_attr(not(unoptimized), inline(always))]
    fn to_lanes(self, _: W) -> Self {
        self
    }
}

impl<T: Float, W: Warp, const N: usize> Operand<T, W, N> for f64 {
    #[cfg_attr(not(unoptimized), inline(always))]
    fn to_lanes(self, warp: W) -> LanesArray<T, W, N> {
        LanesArray([Lanes::splat(warp, T::nearest(self)); N])
    }
}

/// An integer gives the bits of each lane, whatever `T` is.
impl<T: Lane, W: Warp, const N: usize> Operand<T, W, N> for u64 {
    #[cfg_attr(not(unoptimized), inline(always))]
    fn to_lanes(self, warp: W) -> LanesArray<T, W, N> {
        match size_of::<T>() {
            4 => LanesArray([Lanes::splat(warp, self as u32).cast_bits(); N]),
            _ => LanesArray([Lanes::splat(warp, self).cast_bits(); N]),
        }
    }
}

/// Evaluates `$result` with the `$register`s as unsigned integers of the size of `T`.
macro_rules! on_bits {
    ($($name:ident = $register:expr),* => $result:expr) => {
        match size_of::<T>() {
            4 => {
                $(let $name = $register.cast_bits::<u32>();)*
                $result.cast_bits::<T>()
            }
            _ => {
                $(let $name = $register.cast_bits::<u64>();)*
                $result.cast_bits::<T>()
            }
        }
    };
}

impl<T: Lane, W: Warp, const N: usize> LanesArray<T, W, N> {
    /// The number of lanes.
    pub const COUNT: usize = N * Lanes::<T, W>::COUNT;

    /// The first [`COUNT`](Self::COUNT) values of `from`.
    #[cfg_attr(not(unoptimized), inline(always))]
    pub fn read(warp: W, from: &[T]) -> Self {
        Self(each!(warp, i => Lanes::read(warp, &from[i * Lanes::<T, W>::COUNT..])))
    }

    /// Overwrites the first [`COUNT`](Self::COUNT) values of `to`.
    #[cfg_attr(not(unoptimized), inline(always))]
    pub fn write(self, to: &mut [T]) {
        let lanes = Lanes::<T, W>::COUNT;
        for i in 0..N {
            to[i * lanes..][..lanes].copy_from_slice(self.0[i].as_slice());
        }
    }

    /// `value(lane)` in each lane.
    #[cfg_attr(not(unoptimized), inline(always))]
    pub fn from_fn(warp: W, mut value: impl FnMut(usize) -> T) -> Self {
        let mut all = Self([Lanes::zero(warp); N]);
        for lane in 0..Self::COUNT {
            all.set(lane, value(lane));
        }
        all
    }

    /// The value of one lane.
    #[cfg_attr(not(unoptimized), inline(always))]
    pub fn get(&self, lane: usize) -> T {
        self.0[lane / Lanes::<T, W>::COUNT].as_slice()[lane % Lanes::<T, W>::COUNT]
    }

    #[cfg_attr(not(unoptimized), inline(always))]
    pub(crate) fn set(&mut self, lane: usize, value: T) {
        self.0[lane / Lanes::<T, W>::COUNT].as_mut_slice()[lane % Lanes::<T, W>::COUNT] = value;
    }

    /// The warp that holds these lanes.
    #[cfg_attr(not(unoptimized), inline(always))]
    pub fn warp(self) -> W {
        self.0[0].warp()
    }

    /// Converts `value` to this type. A number goes into every lane.
    #[cfg_attr(not(unoptimized), inline(always))]
    pub fn like(self, value: impl Operand<T, W, N>) -> Self {
        value.to_lanes(self.warp())
    }

    /// Reinterprets the bits as lanes of another type.
    #[cfg_attr(not(unoptimized), inline(always))]
    pub fn cast_bits<U: Lane>(self) -> LanesArray<U, W, N> {
        // SAFETY: both are `N` registers of this warp, and lanes are plain data.
        unsafe { reinterpret(self) }
    }

    /// The sum of the bits as integers.
    #[cfg_attr(not(unoptimized), inline(always))]
    pub fn wrapping_add(self, other: impl Operand<T, W, N>) -> Self {
        let other = self.like(other);
        Self(each!(self.warp(), i => on_bits!(a = self.0[i], b = other.0[i] => a + b)))
    }

    /// The difference of the bits as integers.
    #[cfg_attr(not(unoptimized), inline(always))]
    pub fn wrapping_sub(self, other: impl Operand<T, W, N>) -> Self {
        let other = self.like(other);
        Self(each!(self.warp(), i => on_bits!(a = self.0[i], b = other.0[i] => a - b)))
    }

    /// The smaller value in each lane. Neither may be NaN, nor may they be opposite zeros.
    #[cfg_attr(not(unoptimized), inline(always))]
    pub fn min(self, other: impl Operand<T, W, N>) -> Self {
        let other = self.like(other);
        Self(each!(self.warp(), i => self.0[i].min(other.0[i])))
    }

    /// The lanes in which this is below `other`.
    #[cfg_attr(not(unoptimized), inline(always))]
    pub fn below(self, other: impl Operand<T, W, N>) -> Masks<T, W, N> {
        let other = self.like(other);
        Masks(each!(self.warp(), i => self.0[i].below(other.0[i])))
    }

    /// The lanes in which this is above `other`.
    #[cfg_attr(not(unoptimized), inline(always))]
    pub fn above(self, other: impl Operand<T, W, N>) -> Masks<T, W, N> {
        self.like(other).below(self)
    }

    /// The lanes in which this equals `other`.
    #[cfg_attr(not(unoptimized), inline(always))]
    pub fn equals(self, other: impl Operand<T, W, N>) -> Masks<T, W, N> {
        let other = self.like(other);
        Masks(each!(self.warp(), i => self.0[i].equals(other.0[i])))
    }

    /// Applies [`Lanes::optimization_barrier`] to each register.
    #[cfg_attr(not(unoptimized), inline(always))]
    pub fn optimization_barrier(self) -> Self {
        Self(each!(self.warp(), i => self.0[i].optimization_barrier()))
    }

    /// True if any lane is below `limit`. None may be NaN.
    #[cfg_attr(not(unoptimized), inline(always))]
    pub(crate) fn any_below(self, limit: impl Operand<T, W, N>) -> bool {
        let mut smallest = self.0[0];
        for register in &self.0[1..] {
            smallest = smallest.min(*register);
        }
        smallest.below(self.like(limit).0[0]).votes() != 0
    }
}

impl<T: Float, W: Warp, const N: usize> LanesArray<T, W, N> {
    /// `self * factor + addend`, rounded once.
    #[cfg_attr(not(unoptimized), inline(always))]
    pub fn fma(self, factor: impl Operand<T, W, N>, addend: impl Operand<T, W, N>) -> Self {
        let (factor, addend) = (self.like(factor), self.like(addend));
        Self(each!(self.warp(), i => T::fused_lanes(self.0[i], factor.0[i], addend.0[i])))
    }

    /// Each lane without its sign.
    #[cfg_attr(not(unoptimized), inline(always))]
    pub fn abs(self) -> Self {
        Self(each!(self.warp(), i => self.0[i].abs()))
    }

    /// The square root of each lane.
    #[cfg_attr(not(unoptimized), inline(always))]
    pub fn sqrt(self) -> Self {
        Self(each!(self.warp(), i => self.0[i].sqrt()))
    }

    /// Each lane rounded down to a whole number.
    #[cfg_attr(not(unoptimized), inline(always))]
    pub fn floor(self) -> Self {
        Self(each!(self.warp(), i => T::floor_lanes(self.0[i])))
    }
}

impl<W: Warp, const N: usize> LanesArray<u64, W, N> {
    /// The full product of the low 32 bits of each lane.
    #[cfg_attr(not(unoptimized), inline(always))]
    pub fn mul_low_words(self, other: impl Operand<u64, W, N>) -> Self {
        let other = self.like(other);
        Self(each!(self.warp(), i => self.0[i].mul_low_words(other.0[i])))
    }

    /// The low and the high half of the full product.
    #[cfg_attr(not(unoptimized), inline(always))]
    pub fn mul_wide(self, factor: u64) -> [Self; 2] {
        const LOW: u64 = u32::MAX as u64;
        let lowest = self.mul_low_words(factor);
        let first = (self >> 32).mul_low_words(factor) + (lowest >> 32);
        let second = self.mul_low_words(factor >> 32) + (first & LOW);
        let highest = (self >> 32).mul_low_words(factor >> 32);
        [(second << 32) | (lowest & LOW), highest + (first >> 32) + (second >> 32)]
    }
}

macro_rules! operators {
    ($bound:ident; $($operator:ident $method:ident: |$a:ident, $b:ident| $result:expr;)*) => {$(
        impl<T: $bound, W: Warp, const N: usize, O: Operand<T, W, N>> $operator<O> for LanesArray<T, W, N> {
            type Output = Self;

            #[cfg_attr(not(unoptimized), inline(always))]
            fn $method(self, other: O) -> Self {
                let other = self.like(other);
                Self(each!(self.warp(), i => {
                    let ($a, $b) = (self.0[i], other.0[i]);
                    $result
                }))
            }
        }
    )*};
}
operators! { Lane;
    Add add: |a, b| a + b;
    Sub sub: |a, b| a - b;
    Mul mul: |a, b| a * b;
    BitAnd bitand: |a, b| on_bits!(a = a, b = b => a & b);
    BitOr bitor: |a, b| on_bits!(a = a, b = b => a | b);
    BitXor bitxor: |a, b| on_bits!(a = a, b = b => a ^ b);
}
operators! { Float;
    Div div: |a, b| a / b;
}

impl<T: Lane, W: Warp, const N: usize> Shl<u32> for LanesArray<T, W, N> {
    type Output = Self;

    #[cfg_attr(not(unoptimized), inline(always))]
    fn shl(self, bits: u32) -> Self {
        Self(each!(self.warp(), i => on_bits!(a = self.0[i] => a << bits)))
    }
}

impl<T: Lane, W: Warp, const N: usize> Shr<u32> for LanesArray<T, W, N> {
    type Output = Self;

    #[cfg_attr(not(unoptimized), inline(always))]
    fn shr(self, bits: u32) -> Self {
        Self(each!(self.warp(), i => on_bits!(a = self.0[i] => a >> bits)))
    }
}

impl<T: Lane, W: Warp, const N: usize> Not for LanesArray<T, W, N> {
    type Output = Self;

    #[cfg_attr(not(unoptimized), inline(always))]
    fn not(self) -> Self {
        self ^ u64::MAX
    }
}

impl<T: Float, W: Warp, const N: usize> Neg for LanesArray<T, W, N> {
    type Output = Self;

    #[cfg_attr(not(unoptimized), inline(always))]
    fn neg(self) -> Self {
        Self(each!(self.warp(), i => -self.0[i]))
    }
}

/// A boolean for each lane of a [`LanesArray`].
#[derive(Clone, Copy, Debug)]
pub struct Masks<T: Lane, W: Warp, const N: usize>([Mask<T, W>; N]);

impl<T: Lane, W: Warp, const N: usize> Masks<T, W, N> {
    /// `yes` in the lanes that are true, and `no` in the others.
    #[cfg_attr(not(unoptimized), inline(always))]
    pub fn select(
        self,
        yes: impl Operand<T, W, N>,
        no: LanesArray<T, W, N>,
    ) -> LanesArray<T, W, N> {
        let yes = no.like(yes);
        LanesArray(each!(no.warp(), i => self.0[i].select(yes.0[i], no.0[i])))
    }

    /// True if every lane is true.
    #[cfg_attr(not(unoptimized), inline(always))]
    pub fn all(self) -> bool {
        let mut votes = u32::MAX;
        for mask in self.0 {
            votes &= mask.votes();
        }
        votes == (1 << Lanes::<T, W>::COUNT) - 1
    }

    /// True if any lane is true.
    #[cfg_attr(not(unoptimized), inline(always))]
    pub fn any(self) -> bool {
        let mut votes = 0;
        for mask in self.0 {
            votes |= mask.votes();
        }
        votes != 0
    }
}
