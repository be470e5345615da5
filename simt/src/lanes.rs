//! One value in each lane of a warp.

mod array;

use std::fmt::Debug;
use std::ops::{Add, BitAnd, BitOr, BitXor, Div, Mul, Neg, Not, Shl, Shr, Sub};

use bytemuck::Pod;
use fearless_simd::{Select, SimdBase, SimdFloat, SimdMask};

use crate::warp::reinterpret;
use crate::{Stores, Warp};
pub use array::{LanesArray, Masks, Operand};

/// Evaluates an expression as one [`Warp::operation`] of `$warp`.
#[macro_export]
macro_rules! operation {
    ($warp:expr, $result:expr) => {
        $warp.operation(
            #[inline(always)]
            move || $result,
        )
    };
}

/// What a lane can hold.
pub trait Lane: Pod + Debug + PartialEq + Send + Sync {
    #[doc(hidden)]
    type Register<W: Warp>: SimdBase<W::Simd, Element = Self>;
}

/// A floating-point [`Lane`].
pub trait Float:
    Lane
    + PartialOrd
    + Into<f64>
    + Add<Output = Self>
    + Sub<Output = Self>
    + Mul<Output = Self>
    + Neg<Output = Self>
{
    /// The additive identity.
    const ZERO: Self;
    /// The multiplicative identity.
    const ONE: Self;

    /// The nearest value to `x`.
    fn nearest(x: f64) -> Self;

    #[doc(hidden)]
    fn mul_add_lanes<W: Warp>(
        a: Lanes<Self, W>,
        b: Lanes<Self, W>,
        c: Lanes<Self, W>,
    ) -> Lanes<Self, W>;

    #[doc(hidden)]
    fn fused_lanes<W: Warp>(
        a: Lanes<Self, W>,
        b: Lanes<Self, W>,
        c: Lanes<Self, W>,
    ) -> Lanes<Self, W>;

    #[doc(hidden)]
    fn floor_lanes<W: Warp>(a: Lanes<Self, W>) -> Lanes<Self, W>;

    #[doc(hidden)]
    fn negate_lanes<W: Warp>(a: Lanes<Self, W>) -> Lanes<Self, W>;

    #[doc(hidden)]
    fn divide_lanes<W: Warp>(a: Lanes<Self, W>, b: Lanes<Self, W>) -> Lanes<Self, W>;

    #[doc(hidden)]
    fn sqrt_lanes<W: Warp>(a: Lanes<Self, W>) -> Lanes<Self, W>;
}

macro_rules! lane {
    ($($lane:ty: $register:ident),*) => {$(
        impl Lane for $lane {
            type Register<W: Warp> = W::$register;
        }
    )*};
}
lane!(f32: F32, f64: F64, u32: U32, u64: U64);

macro_rules! float {
    ($($float:ty),*) => {$(
        impl Float for $float {
            const ZERO: Self = 0.0;
            const ONE: Self = 1.0;

            #[cfg_attr(not(unoptimized), inline(always))]
            fn nearest(x: f64) -> Self {
                x as Self
            }

            #[cfg_attr(not(unoptimized), inline(always))]
            fn mul_add_lanes<W: Warp>(
                a: Lanes<Self, W>,
                b: Lanes<Self, W>,
                c: Lanes<Self, W>,
            ) -> Lanes<Self, W> {
                Lanes(a.0.mul_add(b.0, c.0))
            }

            #[cfg_attr(not(unoptimized), inline(always))]
            fn fused_lanes<W: Warp>(
                a: Lanes<Self, W>,
                b: Lanes<Self, W>,
                c: Lanes<Self, W>,
            ) -> Lanes<Self, W> {
                W::emulated(
                    #[inline(always)]
                    move || Lanes(a.0.mul_add_precise(b.0, c.0)),
                )
            }

            #[cfg_attr(not(unoptimized), inline(always))]
            fn floor_lanes<W: Warp>(a: Lanes<Self, W>) -> Lanes<Self, W> {
                Lanes(a.0.floor())
            }

            #[cfg_attr(not(unoptimized), inline(always))]
            fn negate_lanes<W: Warp>(a: Lanes<Self, W>) -> Lanes<Self, W> {
                Lanes(-a.0)
            }

            #[cfg_attr(not(unoptimized), inline(always))]
            fn divide_lanes<W: Warp>(a: Lanes<Self, W>, b: Lanes<Self, W>) -> Lanes<Self, W> {
                Lanes(a.0 / b.0)
            }

            #[cfg_attr(not(unoptimized), inline(always))]
            fn sqrt_lanes<W: Warp>(a: Lanes<Self, W>) -> Lanes<Self, W> {
                Lanes(a.0.sqrt())
            }
        }
    )*};
}
float!(f32, f64);

/// One `T` in each lane of a warp: a SIMD register.
#[derive(Clone, Copy, Debug)]
#[repr(transparent)]
pub struct Lanes<T: Lane, W: Warp>(pub(crate) T::Register<W>);

impl<T: Lane, W: Warp> Lanes<T, W> {
    /// The number of lanes.
    pub const COUNT: usize = W::BYTES / size_of::<T>();

    /// `value` in every lane.
    #[cfg_attr(not(unoptimized), inline(always))]
    pub fn splat(warp: W, value: T) -> Self {
        operation!(warp, Self(SimdBase::splat(warp.simd(), value)))
    }

    /// Zero in every lane.
    #[cfg_attr(not(unoptimized), inline(always))]
    pub fn zero(warp: W) -> Self {
        Self::splat(warp, T::zeroed())
    }

    /// `value(lane)` in each lane.
    #[cfg_attr(not(unoptimized), inline(always))]
    pub fn from_fn(warp: W, mut value: impl FnMut(usize) -> T) -> Self {
        let mut lanes = Self::zero(warp);
        for lane in 0..Self::COUNT {
            lanes.as_mut_slice()[lane] = value(lane);
        }
        lanes
    }

    /// The first [`COUNT`](Self::COUNT) values of `from`.
    #[cfg_attr(not(unoptimized), inline(always))]
    pub fn read(warp: W, from: &[T]) -> Self {
        operation!(warp, Self(SimdBase::from_slice(warp.simd(), &from[..Self::COUNT])))
    }

    /// Reads consecutive values.
    ///
    /// # Safety
    /// `from` must be valid for reading [`COUNT`](Self::COUNT) values.
    #[cfg_attr(not(unoptimized), inline(always))]
    pub unsafe fn load(_: W, from: *const T) -> Self {
        // SAFETY: the caller vouches for the values, and the warp for the instruction set.
        unsafe { from.cast::<Self>().read_unaligned() }
    }

    /// Reads the lanes whose bit is set in `mask`; the others are zero.
    ///
    /// # Safety
    /// `from + lane` must be valid for reading in each of those lanes.
    #[cfg_attr(not(unoptimized), inline(always))]
    pub unsafe fn load_masked(warp: W, from: *const T, mask: u32) -> Self {
        // SAFETY: the warp reads only the lanes of the mask.
        unsafe { operation!(warp, warp.load_masked(from, mask)) }
    }

    /// Reads the first `count` lanes; the others are zero.
    ///
    /// # Safety
    /// `count` must be at most [`COUNT`](Self::COUNT), and `from` valid for reading that many.
    #[cfg_attr(not(unoptimized), inline(always))]
    pub unsafe fn load_first(warp: W, from: *const T, count: usize) -> Self {
        // SAFETY: both branches read only the first `count` lanes.
        unsafe {
            if count == Self::COUNT {
                Self::load(warp, from)
            } else {
                operation!(warp, warp.load_masked(from, (1 << count) - 1))
            }
        }
    }

    /// Writes consecutive values.
    ///
    /// # Safety
    /// `to` must be valid for writing [`COUNT`](Self::COUNT) values.
    #[cfg_attr(not(unoptimized), inline(always))]
    pub unsafe fn store(self, to: *mut T) {
        // SAFETY: a register is `COUNT` values, and the write needs no alignment.
        unsafe { to.cast::<Self>().write_unaligned(self) }
    }

    /// Writes the first `count` lanes.
    ///
    /// # Safety
    /// `count` must be at most [`COUNT`](Self::COUNT), and `to` valid for writing that many.
    #[cfg_attr(not(unoptimized), inline(always))]
    pub unsafe fn store_first(self, to: *mut T, count: usize) {
        // SAFETY: the warp writes only the first `count` lanes.
        unsafe { operation!(self.warp(), self.warp().store_first(self, to, count)) }
    }

    /// Writes consecutive values, through the cache or past it.
    ///
    /// # Safety
    /// `to` must be valid for writing [`COUNT`](Self::COUNT) values. A streaming store needs it
    /// aligned to the register, and [`Stores::finish`] before the values are used.
    #[cfg_attr(not(unoptimized), inline(always))]
    pub unsafe fn store_as(self, to: *mut T, stores: Stores) {
        // SAFETY: both write one register, and the caller has aligned `to` for streaming.
        unsafe {
            match stores {
                Stores::Cached => self.store(to),
                Stores::Streaming => self.warp().store_streaming(self, to),
            }
        }
    }

    /// The warp that holds these lanes.
    #[cfg_attr(not(unoptimized), inline(always))]
    pub fn warp(self) -> W {
        // SAFETY: a warp has no data, and these lanes were made with one.
        unsafe { reinterpret(()) }
    }

    /// Returns the value unchanged, but computed before any later load or store. It acts only on
    /// instruction sets with few registers.
    ///
    /// Without it the compiler puts arithmetic off until its result is needed, and spills the operands.
    #[cfg_attr(not(unoptimized), inline(always))]
    pub fn optimization_barrier(self) -> Self {
        self.warp().optimization_barrier(self)
    }

    /// The value of each lane.
    #[cfg_attr(not(unoptimized), inline(always))]
    pub fn as_slice(&self) -> &[T] {
        self.0.as_slice()
    }

    #[cfg_attr(not(unoptimized), inline(always))]
    pub(crate) fn as_mut_slice(&mut self) -> &mut [T] {
        self.0.as_mut_slice()
    }

    /// Reinterprets the bits as lanes of another type.
    #[cfg_attr(not(unoptimized), inline(always))]
    pub fn cast_bits<U: Lane>(self) -> Lanes<U, W> {
        // SAFETY: both are registers of this warp, and lanes are plain data.
        unsafe { reinterpret(self) }
    }

    /// Pairs each lane with the same lane of `other`, in the order of [`zip_lane`](Self::zip_lane).
    #[cfg_attr(not(unoptimized), inline(always))]
    pub fn zip(self, other: Self) -> [Self; 2] {
        operation!(self.warp(), self.warp().zip(self, other))
    }

    /// `even` in the even lanes and `odd` in the others, as the parts of complex numbers lie.
    #[cfg_attr(not(unoptimized), inline(always))]
    pub fn alternating(warp: W, [even, odd]: [T; 2]) -> Self {
        operation!(warp, Self::splat(warp, even).zip(Self::splat(warp, odd))[0])
    }

    /// Undoes [`zip`](Self::zip): the first and the second member of every pair.
    #[cfg_attr(not(unoptimized), inline(always))]
    pub fn unzip(self, high: Self) -> [Self; 2] {
        operation!(self.warp(), self.warp().unzip(self, high))
    }

    /// Takes pairs of lanes from `self` and `other` alternately. A register must have two pairs.
    #[cfg_attr(not(unoptimized), inline(always))]
    pub fn interleave_pairs(self, other: Self) -> [Self; 2] {
        if size_of::<T>() == 8 {
            return operation!(self.warp(), self.warp().interleave_pairs(self, other));
        }
        let (a, b) = (self.cast_bits::<f64>(), other.cast_bits::<f64>());
        let (low, high) = operation!(self.warp(), a.0.interleave(b.0));
        [Lanes::<f64, W>(low).cast_bits(), Lanes::<f64, W>(high).cast_bits()]
    }

    /// Undoes [`interleave_pairs`](Self::interleave_pairs).
    #[cfg_attr(not(unoptimized), inline(always))]
    pub fn deinterleave_pairs(self, high: Self) -> [Self; 2] {
        if size_of::<T>() == 8 {
            return operation!(self.warp(), self.warp().deinterleave_pairs(self, high));
        }
        let (a, b) = (self.cast_bits::<f64>(), high.cast_bits::<f64>());
        let (first, second) = operation!(self.warp(), a.0.deinterleave(b.0));
        [Lanes::<f64, W>(first).cast_bits(), Lanes::<f64, W>(second).cast_bits()]
    }

    /// The lanes in the opposite order.
    #[cfg_attr(not(unoptimized), inline(always))]
    pub fn reverse(self) -> Self {
        operation!(self.warp(), Self(self.0.reverse()))
    }

    /// The lane that [`zip`](Self::zip) turns into pair number `pair`. It is its own inverse.
    ///
    /// A kernel that numbers its lanes this way gets its pairs in order at no cost.
    #[cfg_attr(not(unoptimized), inline(always))]
    pub fn zip_lane(pair: usize) -> usize {
        W::zip_lane::<T>(pair)
    }

    /// Exchanges lanes 0 and 1, 2 and 3, and so on.
    #[cfg_attr(not(unoptimized), inline(always))]
    pub fn swap_pairs(self) -> Self {
        operation!(self.warp(), self.warp().swap_pairs(self))
    }

    /// Transposes the square made of the first [`COUNT`](Self::COUNT) rows.
    #[cfg_attr(not(unoptimized), inline(always))]
    pub fn transpose(rows: &mut [Self]) {
        W::in_own_frame(
            #[inline(always)]
            || rows[0].warp().transpose(&mut rows[..Self::COUNT]),
        );
    }

    /// The smaller value in each lane. Neither may be NaN.
    #[cfg_attr(not(unoptimized), inline(always))]
    pub fn min(self, other: Self) -> Self {
        operation!(self.warp(), Self(self.0.min(other.0)))
    }

    /// The larger value in each lane. Where one is NaN, it is either of them.
    #[cfg_attr(not(unoptimized), inline(always))]
    pub fn max(self, other: Self) -> Self {
        operation!(self.warp(), Self(self.0.max(other.0)))
    }

    /// The lanes in which this is below `other`.
    #[cfg_attr(not(unoptimized), inline(always))]
    pub fn below(self, other: Self) -> Mask<T, W> {
        operation!(self.warp(), Mask(self.0.simd_lt(other.0)))
    }

    /// The lanes in which this equals `other`.
    #[cfg_attr(not(unoptimized), inline(always))]
    pub fn equals(self, other: Self) -> Mask<T, W> {
        operation!(self.warp(), Mask(self.0.simd_eq(other.0)))
    }

    /// The largest of the lanes. If one is NaN, it is any of them.
    #[cfg_attr(not(unoptimized), inline(always))]
    pub fn largest(self) -> T {
        operation!(self.warp(), self.0.reduce_max())
    }

    /// The sum of all lanes, in a fixed order.
    #[cfg_attr(not(unoptimized), inline(always))]
    pub fn sum(self) -> T {
        operation!(self.warp(), self.0.reduce_sum())
    }
}

impl<T: Float, W: Warp> Lanes<T, W> {
    /// `self * factor + addend`, rounded once where the instruction set can.
    #[cfg_attr(not(unoptimized), inline(always))]
    pub fn mul_add(self, factor: Self, addend: Self) -> Self {
        operation!(self.warp(), T::mul_add_lanes(self, factor, addend))
    }

    /// Each lane without its sign.
    #[cfg_attr(not(unoptimized), inline(always))]
    pub fn abs(self) -> Self {
        operation!(self.warp(), Self(self.0.abs()))
    }

    /// The square root of each lane.
    #[cfg_attr(not(unoptimized), inline(always))]
    pub fn sqrt(self) -> Self {
        operation!(self.warp(), T::sqrt_lanes(self))
    }
}

impl<T: Float, W: Warp> Div for Lanes<T, W> {
    type Output = Self;

    #[cfg_attr(not(unoptimized), inline(always))]
    fn div(self, other: Self) -> Self {
        operation!(self.warp(), T::divide_lanes(self, other))
    }
}

/// A boolean for each lane of `T`.
#[derive(Clone, Copy)]
pub struct Mask<T: Lane, W: Warp>(<T::Register<W> as SimdBase<W::Simd>>::Mask);

impl<T: Lane, W: Warp> Debug for Mask<T, W> {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(f, "Mask({:#b})", self.votes())
    }
}

impl<T: Lane, W: Warp> Mask<T, W> {
    #[cfg_attr(not(unoptimized), inline(always))]
    fn warp(self) -> W {
        // SAFETY: a warp has no data, and this mask was made with one.
        unsafe { reinterpret(()) }
    }

    /// The bits of `yes` in the lanes that are true, and those of `no` in the others.
    #[cfg_attr(not(unoptimized), inline(always))]
    pub fn select(self, yes: Lanes<T, W>, no: Lanes<T, W>) -> Lanes<T, W> {
        operation!(yes.warp(), Lanes(self.0.select(yes.0, no.0)))
    }

    /// A bit for each lane, as a GPU's ballot.
    #[cfg_attr(not(unoptimized), inline(always))]
    pub fn votes(self) -> u32 {
        operation!(self.warp(), self.0.to_bitmask() as u32)
    }
}

impl<T: Lane, W: Warp> BitAnd for Mask<T, W> {
    type Output = Self;

    #[cfg_attr(not(unoptimized), inline(always))]
    fn bitand(self, other: Self) -> Self {
        operation!(self.warp(), Self(self.0 & other.0))
    }
}

impl<T: Lane, W: Warp> BitOr for Mask<T, W> {
    type Output = Self;

    #[cfg_attr(not(unoptimized), inline(always))]
    fn bitor(self, other: Self) -> Self {
        operation!(self.warp(), Self(self.0 | other.0))
    }
}

impl<T: Lane, W: Warp> Not for Mask<T, W> {
    type Output = Self;

    #[cfg_attr(not(unoptimized), inline(always))]
    fn not(self) -> Self {
        operation!(self.warp(), Self(!self.0))
    }
}

impl<W: Warp> Lanes<u64, W> {
    /// The full product of the low 32 bits of each lane.
    #[cfg_attr(not(unoptimized), inline(always))]
    pub fn mul_low_words(self, other: Self) -> Self {
        operation!(self.warp(), self.warp().mul_low_words(self, other))
    }
}

impl<T: Float, W: Warp> Neg for Lanes<T, W> {
    type Output = Self;

    #[cfg_attr(not(unoptimized), inline(always))]
    fn neg(self) -> Self {
        operation!(self.warp(), T::negate_lanes(self))
    }
}

macro_rules! arithmetic {
    ($($operator:ident $method:ident),*) => {$(
        impl<T: Lane, W: Warp> $operator for Lanes<T, W> {
            type Output = Self;

            #[cfg_attr(not(unoptimized), inline(always))]
            fn $method(self, other: Self) -> Self {
                operation!(self.warp(), Self(self.0.$method(other.0)))
            }
        }
    )*};
}
arithmetic!(Add add, Sub sub, Mul mul);

macro_rules! bitwise {
    ($word:ty; $($operator:ident $method:ident),*; $($shift:ident $shift_method:ident),*) => {
        $(impl<W: Warp> $operator for Lanes<$word, W> {
            type Output = Self;

            #[cfg_attr(not(unoptimized), inline(always))]
            fn $method(self, other: Self) -> Self {
                operation!(self.warp(), Self(self.0.$method(other.0)))
            }
        })*
        $(impl<W: Warp> $shift<u32> for Lanes<$word, W> {
            type Output = Self;

            #[cfg_attr(not(unoptimized), inline(always))]
            fn $shift_method(self, bits: u32) -> Self {
                operation!(self.warp(), Self(self.0.$shift_method(bits)))
            }
        })*
    };
}
bitwise!(u32; BitAnd bitand, BitOr bitor, BitXor bitxor; Shl shl, Shr shr);
bitwise!(u64; BitAnd bitand, BitOr bitor, BitXor bitxor; Shl shl, Shr shr);
