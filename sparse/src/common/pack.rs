//! A SIMD register of real or interleaved complex scalars, so that one CPU kernel serves both.

use std::ops::{Add, Mul, Sub};

use bytemuck::Pod;
use warpmath_device::{Complex32, Complex64, Scalar};
use warpmath_simt::complex::{Interleaved, ProductSums};
use warpmath_simt::{Float, Lanes, Mask, Stores, Warp, operation};

/// A scalar type, with the real type of its parts.
pub(crate) trait Number: Scalar {
    type Part: Float;
    const PARTS: usize = size_of::<Self>() / size_of::<Self::Part>();
    const IS_COMPLEX: bool = Self::PARTS == 2;
}

impl Number for f32 {
    type Part = f32;
}

impl Number for f64 {
    type Part = f64;
}

impl Number for Complex32 {
    type Part = f32;
}

impl Number for Complex64 {
    type Part = f64;
}

type Parts<S, W> = Lanes<<S as Number>::Part, W>;

/// A register of scalars. A complex scalar takes two neighbouring lanes.
#[derive(Clone, Copy)]
pub(crate) struct Pack<S: Number, W: Warp>(pub Parts<S, W>);

impl<S: Number, W: Warp> Pack<S, W> {
    pub const COUNT: usize = W::BYTES / size_of::<S>();

    #[inline(always)]
    pub fn zero(warp: W) -> Self {
        Self(Lanes::zero(warp))
    }

    #[inline(always)]
    pub fn splat(warp: W, value: S) -> Self {
        operation!(warp, {
            let parts: &[S::Part] = bytemuck::cast_slice(std::slice::from_ref(&value));
            Self(Lanes::alternating(warp, [parts[0], parts[S::PARTS - 1]]))
        })
    }

    /// Loads `x[indices[i]]` into each scalar `i`.
    ///
    /// # Safety
    /// `indices` must be valid for reading [`COUNT`](Self::COUNT) values, and `x` at each of them.
    #[inline(always)]
    pub unsafe fn gather<I: Pod + Into<u32>>(warp: W, x: *const S, indices: *const I) -> Self {
        operation!(warp, {
            Self(Lanes::from_fn(
                warp,
                #[inline(always)]
                // SAFETY: the caller vouches for each index, and `lane` is within the register.
                |lane| unsafe {
                    let index = Self::index(indices, lane / S::PARTS);
                    *x.add(index).cast::<S::Part>().add(lane % S::PARTS)
                },
            ))
        })
    }

    /// `indices[i]`, cut from a word that its neighbours share: loads are what limits a gather.
    ///
    /// # Safety
    /// `indices` must be valid for reading [`COUNT`](Self::COUNT), and `i` below that.
    #[inline(always)]
    unsafe fn index<I: Pod + Into<u32>>(indices: *const I, i: usize) -> usize {
        let per_word = size_of::<u64>() / size_of::<I>();
        // SAFETY: `indices` has `COUNT` values. Both counts are powers of two, so they fill whole
        // words.
        let index: I = unsafe {
            if Self::COUNT < per_word {
                *indices.add(i)
            } else {
                let word = indices.cast::<u64>().add(i / per_word).read_unaligned();
                bytemuck::cast_slice(&[word])[i % per_word]
            }
        };
        index.into() as usize
    }

    /// # Safety
    /// `from` must be valid for reading [`COUNT`](Self::COUNT) scalars.
    #[inline(always)]
    pub unsafe fn load(warp: W, from: *const S) -> Self {
        // SAFETY: `COUNT` scalars are the lanes of one register.
        Self(unsafe { Lanes::load(warp, from.cast()) })
    }

    /// Loads the first `count` scalars, and sets the others to zero.
    ///
    /// # Safety
    /// `from` must be valid for reading `count` scalars, which must fit the register.
    #[inline(always)]
    pub unsafe fn load_first(warp: W, from: *const S, count: usize) -> Self {
        // SAFETY: `count` scalars are `count * PARTS` lanes.
        Self(unsafe { Lanes::load_first(warp, from.cast(), count * S::PARTS) })
    }

    /// Loads the scalars whose bits are set in `mask`, and sets the others to zero.
    ///
    /// # Safety
    /// `from + i` must be valid for reading if bit `i` of `mask` is set.
    #[inline(always)]
    pub unsafe fn load_masked(warp: W, from: *const S, mask: u32) -> Self {
        let mask = if const { S::IS_COMPLEX } {
            each_bit_twice(mask & ((1 << Self::COUNT) - 1))
        } else {
            mask
        };
        // SAFETY: the mask has the bits of all parts of the scalars that may be read.
        Self(unsafe { Lanes::load_masked(warp, from.cast(), mask) })
    }

    /// # Safety
    /// `to` must be valid for writing `count` scalars, which must fit, and aligned if they stream.
    #[inline(always)]
    pub unsafe fn store_first(self, to: *mut S, count: usize, stores: Stores) {
        // SAFETY: only the lanes of `count` scalars are written.
        unsafe {
            if count == Self::COUNT {
                self.0.store_as(to.cast(), stores)
            } else {
                self.0.store_first(to.cast(), count * S::PARTS)
            }
        }
    }

    /// Multiplies by a real factor.
    #[inline(always)]
    pub fn times(self, factor: S::Part) -> Self {
        Self(self.0 * Lanes::splat(self.0.warp(), factor))
    }

    #[inline(always)]
    pub fn sum(self) -> S {
        if const { !S::IS_COMPLEX } {
            return bytemuck::cast_slice(&[self.0.sum()])[0];
        }
        bytemuck::cast_slice(self.0.as_slice()).iter().fold(S::zero(), |sum, &value| sum + value)
    }
}

/// Turns each of the low 8 bits into two neighbouring ones.
#[inline(always)]
fn each_bit_twice(bits: u32) -> u32 {
    let bits = (bits | bits << 4) & 0x0f0f;
    let bits = (bits | bits << 2) & 0x3333;
    ((bits | bits << 1) & 0x5555) * 3
}

impl<S: Number, W: Warp> Add for Pack<S, W> {
    type Output = Self;

    #[inline(always)]
    fn add(self, other: Self) -> Self {
        Self(self.0 + other.0)
    }
}

impl<S: Number, W: Warp> Sub for Pack<S, W> {
    type Output = Self;

    #[inline(always)]
    fn sub(self, other: Self) -> Self {
        Self(self.0 - other.0)
    }
}

impl<S: Number, W: Warp> Mul for Pack<S, W> {
    type Output = Self;

    #[inline(always)]
    fn mul(self, other: Self) -> Self {
        if const { !S::IS_COMPLEX } {
            return Self(self.0 * other.0);
        }
        Products::zero(self.0.warp()).plus(self, other).total(false)
    }
}

/// A running sum of products for each scalar of a pack. A real type uses only the straight sums.
#[derive(Clone, Copy)]
pub(crate) struct Products<S: Number, W: Warp>(ProductSums<S::Part, W>);

impl<S: Number, W: Warp> Products<S, W> {
    #[inline(always)]
    pub fn zero(warp: W) -> Self {
        Self(ProductSums::zero(warp))
    }

    /// Adds `a * b`.
    #[inline(always)]
    pub fn plus(self, Pack(a): Pack<S, W>, Pack(b): Pack<S, W>) -> Self {
        if const { S::IS_COMPLEX } {
            return Self(self.0.plus(Interleaved(a), Interleaved(b)));
        }
        Self(ProductSums { straight: a.mul_add(b, self.0.straight), ..self.0 })
    }

    /// Adds `a * b` only in the lanes of `mask`.
    #[inline(always)]
    pub fn plus_where(self, mask: Mask<S::Part, W>, a: Pack<S, W>, b: Pack<S, W>) -> Self {
        let Self(all) = self.plus(a, b);
        if const { S::IS_COMPLEX } {
            return Self(ProductSums::select(mask, all, self.0));
        }
        Self(ProductSums { straight: mask.select(all.straight, self.0.straight), ..self.0 })
    }

    /// The sums of `a * b`, or of `conj(a) * b` if it `conjugates`.
    #[inline(always)]
    pub fn total(self, conjugates: bool) -> Pack<S, W> {
        Pack(if const { S::IS_COMPLEX } { self.0.total(conjugates).0 } else { self.0.straight })
    }
}
