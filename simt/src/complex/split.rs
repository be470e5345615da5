//! The split layout: real parts in one register, and imaginary parts in another.

use std::ops::{Add, Mul, Neg, Sub};

use crate::operation;
use crate::{Float, Lanes, Mask, Stores, Warp};

/// The numbers with these parts, as one operation of `$warp`. A real number skips `$im`.
macro_rules! parts {
    ($warp:expr, $re:expr, $im:expr) => {
        operation!($warp, {
            let re = $re;
            Self { re, im: if COMPLEX { $im } else { re } }
        })
    };
}

/// One complex number in each lane. Its arithmetic needs no shuffles.
///
/// With `COMPLEX` false it is a real number, so that one kernel serves both kinds. Then `im` means
/// nothing and must not be stored.
#[derive(Clone, Copy, Debug)]
pub struct Split<T: Float, W: Warp, const COMPLEX: bool = true> {
    /// The real parts.
    pub re: Lanes<T, W>,
    /// The imaginary parts.
    pub im: Lanes<T, W>,
}

impl<T: Float, W: Warp, const COMPLEX: bool> Split<T, W, COMPLEX> {
    /// The numbers `re + 0i`.
    #[cfg_attr(not(unoptimized), inline(always))]
    pub fn real(re: Lanes<T, W>) -> Self {
        Self { re, im: if COMPLEX { Lanes::zero(re.warp()) } else { re } }
    }

    /// One number in every lane.
    #[cfg_attr(not(unoptimized), inline(always))]
    pub fn splat(warp: W, [re, im]: [T; 2]) -> Self {
        parts!(warp, Lanes::splat(warp, re), Lanes::splat(warp, im))
    }

    /// The real and the imaginary part of one lane.
    #[cfg_attr(not(unoptimized), inline(always))]
    pub fn lane(&self, lane: usize) -> [T; 2] {
        [self.re.as_slice()[lane], self.im.as_slice()[lane]]
    }

    /// Copies the number in `lane` to every lane.
    #[cfg_attr(not(unoptimized), inline(always))]
    pub fn broadcast(self, lane: usize) -> Self {
        Self::splat(self.re.warp(), self.lane(lane))
    }

    /// Puts the sum of all lanes in every lane.
    #[cfg_attr(not(unoptimized), inline(always))]
    pub fn all_sum(self) -> Self {
        Self::splat(self.re.warp(), [self.re.sum(), self.im.sum()])
    }

    /// The lanes in the opposite order.
    #[cfg_attr(not(unoptimized), inline(always))]
    pub fn reverse(self) -> Self {
        parts!(self.re.warp(), self.re.reverse(), self.im.reverse())
    }

    /// Takes `yes` in the lanes where `mask` is true, and `no` in the others.
    #[cfg_attr(not(unoptimized), inline(always))]
    pub fn select(mask: Mask<T, W>, yes: Self, no: Self) -> Self {
        parts!(no.re.warp(), mask.select(yes.re, no.re), mask.select(yes.im, no.im))
    }

    /// Applies [`Lanes::optimization_barrier`] to both parts.
    #[cfg_attr(not(unoptimized), inline(always))]
    pub fn optimization_barrier(self) -> Self {
        Self { re: self.re.optimization_barrier(), im: self.im.optimization_barrier() }
    }

    /// The complex conjugates.
    #[cfg_attr(not(unoptimized), inline(always))]
    pub fn conjugate(self) -> Self {
        if COMPLEX { Self { re: self.re, im: -self.im } } else { self }
    }

    /// Multiplies by a real factor in each lane.
    #[cfg_attr(not(unoptimized), inline(always))]
    pub fn scaled(self, factor: Lanes<T, W>) -> Self {
        parts!(self.re.warp(), self.re * factor, self.im * factor)
    }

    /// Multiplies the real parts by `factors.re`, and the imaginary parts by `factors.im`.
    #[cfg_attr(not(unoptimized), inline(always))]
    pub fn scaled_by_parts(self, factors: Self) -> Self {
        parts!(self.re.warp(), self.re * factors.re, self.im * factors.im)
    }

    /// Multiplies only the imaginary parts. A `sign` of -1 conjugates.
    #[cfg_attr(not(unoptimized), inline(always))]
    pub fn signed(self, sign: Lanes<T, W>) -> Self {
        Self { re: self.re, im: self.im * sign }
    }

    /// `self + factor * other`, for a real `factor`.
    #[cfg_attr(not(unoptimized), inline(always))]
    pub fn plus_scaled(self, factor: T, other: Self) -> Self {
        let factor = Lanes::splat(self.re.warp(), factor);
        parts!(self.re.warp(), other.re.mul_add(factor, self.re), other.im.mul_add(factor, self.im))
    }

    /// `self * factor + addend`
    #[cfg_attr(not(unoptimized), inline(always))]
    pub fn mul_add(self, factor: Self, addend: Self) -> Self {
        operation!(self.re.warp(), {
            let re = self.re.mul_add(factor.re, addend.re);
            if !COMPLEX {
                return Self { re, im: re };
            }
            let im = self.im.mul_add(factor.re, self.re.mul_add(factor.im, addend.im));
            Self { re: (-self.im).mul_add(factor.im, re), im }
        })
    }

    /// `|re| + |im|`
    #[cfg_attr(not(unoptimized), inline(always))]
    pub fn l1_norm(self) -> Lanes<T, W> {
        if COMPLEX { self.re.abs() + self.im.abs() } else { self.re.abs() }
    }

    /// `re² + im²`
    #[cfg_attr(not(unoptimized), inline(always))]
    pub fn norm_sqr(self) -> Lanes<T, W> {
        if COMPLEX { self.im.mul_add(self.im, self.re * self.re) } else { self.re * self.re }
    }

    /// `re² + im² + sum`
    #[cfg_attr(not(unoptimized), inline(always))]
    pub fn add_norm_sqr(self, sum: Lanes<T, W>) -> Lanes<T, W> {
        self.re.mul_add(self.re, if COMPLEX { self.im.mul_add(self.im, sum) } else { sum })
    }

    /// `1 / self`, without scaling: the square of a complex number must not overflow or underflow.
    #[cfg_attr(not(unoptimized), inline(always))]
    pub fn unscaled_reciprocal(self) -> Self {
        let one = Lanes::splat(self.re.warp(), T::ONE);
        if COMPLEX {
            self.conjugate().scaled(one / self.norm_sqr())
        } else {
            Self::real(one / self.re)
        }
    }
}

/// After a read of interleaved points, lane `l` holds point [`Lanes::zip_lane(l)`](Lanes::zip_lane).
impl<T: Float, W: Warp> Split<T, W> {
    /// The number of complex points.
    pub const POINTS: usize = Lanes::<T, W>::COUNT;
    /// The number of real values in the two registers.
    pub const REALS: usize = 2 * Self::POINTS;

    /// Reads points that are stored split: a register of real parts, and then the imaginary parts.
    ///
    /// # Safety
    /// `from` must be valid for reading [`REALS`](Self::REALS) values.
    #[cfg_attr(not(unoptimized), inline(always))]
    pub unsafe fn load(warp: W, from: *const T) -> Self {
        // SAFETY: the two registers are the `REALS` values at `from`.
        unsafe {
            Self { re: Lanes::load(warp, from), im: Lanes::load(warp, from.add(Self::POINTS)) }
        }
    }

    /// Writes the points split, as [`load`](Self::load) reads them.
    ///
    /// # Safety
    /// `to` must be valid for writing [`REALS`](Self::REALS) values.
    #[cfg_attr(not(unoptimized), inline(always))]
    pub unsafe fn store(self, to: *mut T) {
        // SAFETY: the two registers are the `REALS` values at `to`.
        unsafe {
            self.re.store(to);
            self.im.store(to.add(Self::POINTS));
        }
    }

    /// Reads interleaved points.
    ///
    /// # Safety
    /// `from` must be valid for reading [`REALS`](Self::REALS) values.
    #[cfg_attr(not(unoptimized), inline(always))]
    pub unsafe fn read(warp: W, from: *const T) -> Self {
        // SAFETY: `load` reads the same `REALS` values.
        let Self { re: low, im: high } = unsafe { Self::load(warp, from) };
        let [re, im] = low.unzip(high);
        Self { re, im }
    }

    /// Writes interleaved points.
    ///
    /// # Safety
    /// `to` must be valid for writing [`REALS`](Self::REALS) values. Streaming stores need it
    /// aligned to a register, and [`Stores::finish`] before the values are used.
    #[cfg_attr(not(unoptimized), inline(always))]
    pub unsafe fn write(self, to: *mut T, stores: Stores) {
        let [low, high] = self.re.zip(self.im);
        // SAFETY: the two registers are the `REALS` values at `to`, and both are aligned if it is.
        unsafe {
            if stores == Stores::Cached {
                return Self { re: low, im: high }.store(to);
            }
            low.store_as(to, Stores::Streaming);
            high.store_as(to.add(Self::POINTS), Stores::Streaming);
        }
    }

    /// Reads `count` interleaved points. The other points are zero.
    ///
    /// # Safety
    /// `count` must be at most [`POINTS`](Self::POINTS), and `from` valid for reading that many.
    #[cfg_attr(not(unoptimized), inline(always))]
    pub unsafe fn read_first(warp: W, from: *const T, count: usize) -> Self {
        if count == Self::POINTS {
            // SAFETY: all the points exist.
            return unsafe { Self::read(warp, from) };
        }
        let low = (2 * count).min(Self::POINTS);
        // SAFETY: the two loads take `2 * count` values in all, and each fits a register.
        let [re, im] = unsafe {
            let first = Lanes::load_first(warp, from, low);
            first.unzip(Lanes::load_first(warp, from.add(low), 2 * count - low))
        };
        Self { re, im }
    }

    /// Writes the first `count` points, interleaved.
    ///
    /// # Safety
    /// `count` must be at most [`POINTS`](Self::POINTS), and `to` valid for writing that many.
    #[cfg_attr(not(unoptimized), inline(always))]
    pub unsafe fn write_first(self, to: *mut T, count: usize) {
        let (halves, low) = (self.re.zip(self.im), (2 * count).min(Self::POINTS));
        // SAFETY: the two stores take `2 * count` values in all, and each fits a register.
        unsafe {
            halves[0].store_first(to, low);
            halves[1].store_first(to.add(low), 2 * count - low);
        }
    }
}

impl<T: Float, W: Warp, const COMPLEX: bool> Add for Split<T, W, COMPLEX> {
    type Output = Self;

    #[cfg_attr(not(unoptimized), inline(always))]
    fn add(self, other: Self) -> Self {
        parts!(self.re.warp(), self.re + other.re, self.im + other.im)
    }
}

impl<T: Float, W: Warp, const COMPLEX: bool> Sub for Split<T, W, COMPLEX> {
    type Output = Self;

    #[cfg_attr(not(unoptimized), inline(always))]
    fn sub(self, other: Self) -> Self {
        parts!(self.re.warp(), self.re - other.re, self.im - other.im)
    }
}

impl<T: Float, W: Warp, const COMPLEX: bool> Neg for Split<T, W, COMPLEX> {
    type Output = Self;

    #[cfg_attr(not(unoptimized), inline(always))]
    fn neg(self) -> Self {
        parts!(self.re.warp(), -self.re, -self.im)
    }
}

impl<T: Float, W: Warp, const COMPLEX: bool> Mul for Split<T, W, COMPLEX> {
    type Output = Self;

    #[cfg_attr(not(unoptimized), inline(always))]
    fn mul(self, other: Self) -> Self {
        if !COMPLEX {
            return self.scaled(other.re);
        }
        parts!(
            self.re.warp(),
            (-self.im).mul_add(other.im, self.re * other.re),
            self.im.mul_add(other.re, self.re * other.im)
        )
    }
}
