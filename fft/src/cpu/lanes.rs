//! Complex numbers in the lanes of a warp, in two forms.
//!
//! Their operations stay calls at opt-level 0, which keeps stack frames small. See `build.rs`.

use warpmath_device::Complex64;
use warpmath_simt::{Float, Lanes, Stores, Warp};

/// What a butterfly does to its values. Both signs share one constant, and so one register.
pub(super) trait ComplexLanes: Copy {
    /// See [`Lanes::optimization_barrier`].
    fn optimization_barrier(self) -> Self;
    fn plus(self, other: Self) -> Self;
    /// `self + factor * other`.
    fn plus_times(self, factor: f64, other: Self) -> Self;
    fn times_root(self, root: Complex64) -> Self;
    /// `self ± other`.
    fn plus_minus(self, other: Self) -> [Self; 2];
    /// `self ± factor * other`.
    fn plus_minus_scaled(self, factor: f64, other: Self) -> [Self; 2];
    /// `self ± -i * other`.
    fn plus_minus_turned(self, other: Self) -> [Self; 2];
    /// `self ± -i * factor * other`.
    fn plus_minus_turned_scaled(self, factor: f64, other: Self) -> [Self; 2];
}

/// Real and imaginary parts in alternate lanes, as they are in memory.
#[derive(Clone, Copy)]
pub(super) struct Interleaved<T: Float, W: Warp>(pub Lanes<T, W>);

/// Real parts in one register and imaginary parts in another, which needs no shuffles.
#[derive(Clone, Copy)]
pub(super) struct Split<T: Float, W: Warp> {
    pub re: Lanes<T, W>,
    pub im: Lanes<T, W>,
}

#[cfg_attr(not(unoptimized), inline(always))]
fn plus_minus_product<T: Float, W: Warp>(
    sum: Lanes<T, W>,
    factor: Lanes<T, W>,
    term: Lanes<T, W>,
) -> [Lanes<T, W>; 2] {
    [term.mul_add(factor, sum), (-term).mul_add(factor, sum)]
}

impl<T: Float, W: Warp> ComplexLanes for Interleaved<T, W> {
    /// It takes half the registers of the other form, and so is not spilled.
    #[cfg_attr(not(unoptimized), inline(always))]
    fn optimization_barrier(self) -> Self {
        self
    }

    #[cfg_attr(not(unoptimized), inline(always))]
    fn plus(self, other: Self) -> Self {
        Self(self.0 + other.0)
    }

    #[cfg_attr(not(unoptimized), inline(always))]
    fn plus_times(self, factor: f64, other: Self) -> Self {
        Self(other.0.mul_add(Lanes::splat(self.0.warp(), T::nearest(factor)), self.0))
    }

    #[cfg_attr(not(unoptimized), inline(always))]
    fn times_root(self, root: Complex64) -> Self {
        let (warp, turned) = (self.0.warp(), self.0.swap_pairs());
        let straight = self.0 * Lanes::splat(warp, T::nearest(root.re));
        Self(turned.mul_add(Self::alternating(warp, T::nearest(-root.im)), straight))
    }

    #[cfg_attr(not(unoptimized), inline(always))]
    fn plus_minus(self, other: Self) -> [Self; 2] {
        [Self(self.0 + other.0), Self(self.0 - other.0)]
    }

    #[cfg_attr(not(unoptimized), inline(always))]
    fn plus_minus_scaled(self, factor: f64, other: Self) -> [Self; 2] {
        let factor = Lanes::splat(self.0.warp(), T::nearest(factor));
        let [plus, minus] = plus_minus_product(self.0, factor, other.0);
        [Self(plus), Self(minus)]
    }

    #[cfg_attr(not(unoptimized), inline(always))]
    fn plus_minus_turned(self, other: Self) -> [Self; 2] {
        self.plus_minus_turned_scaled(1.0, other)
    }

    #[cfg_attr(not(unoptimized), inline(always))]
    fn plus_minus_turned_scaled(self, factor: f64, other: Self) -> [Self; 2] {
        let factor = Self::alternating(self.0.warp(), T::nearest(factor));
        let [plus, minus] = plus_minus_product(self.0, factor, other.0.swap_pairs());
        [Self(plus), Self(minus)]
    }
}

impl<T: Float, W: Warp> Interleaved<T, W> {
    /// `value` for the real parts, and its negative for the imaginary ones.
    #[cfg_attr(not(unoptimized), inline(always))]
    pub fn alternating(warp: W, value: T) -> Lanes<T, W> {
        Lanes::alternating(warp, [value, -value])
    }
}

impl<T: Float, W: Warp> ComplexLanes for Split<T, W> {
    #[cfg_attr(not(unoptimized), inline(always))]
    fn optimization_barrier(self) -> Self {
        Self { re: self.re.optimization_barrier(), im: self.im.optimization_barrier() }
    }

    #[cfg_attr(not(unoptimized), inline(always))]
    fn plus(self, other: Self) -> Self {
        Self { re: self.re + other.re, im: self.im + other.im }
    }

    #[cfg_attr(not(unoptimized), inline(always))]
    fn plus_times(self, factor: f64, other: Self) -> Self {
        self.plus_scaled(T::nearest(factor), other)
    }

    #[cfg_attr(not(unoptimized), inline(always))]
    fn times_root(self, root: Complex64) -> Self {
        self.times(Self::splat(self.re.warp(), [T::nearest(root.re), T::nearest(root.im)]))
    }

    #[cfg_attr(not(unoptimized), inline(always))]
    fn plus_minus(self, Self { re, im }: Self) -> [Self; 2] {
        [Self { re: self.re + re, im: self.im + im }, Self { re: self.re - re, im: self.im - im }]
    }

    #[cfg_attr(not(unoptimized), inline(always))]
    fn plus_minus_scaled(self, factor: f64, other: Self) -> [Self; 2] {
        let factor = Lanes::splat(self.re.warp(), T::nearest(factor));
        let re = plus_minus_product(self.re, factor, other.re);
        let im = plus_minus_product(self.im, factor, other.im);
        [Self { re: re[0], im: im[0] }, Self { re: re[1], im: im[1] }]
    }

    #[cfg_attr(not(unoptimized), inline(always))]
    fn plus_minus_turned(self, Self { re, im }: Self) -> [Self; 2] {
        [Self { re: self.re + im, im: self.im - re }, Self { re: self.re - im, im: self.im + re }]
    }

    #[cfg_attr(not(unoptimized), inline(always))]
    fn plus_minus_turned_scaled(self, factor: f64, other: Self) -> [Self; 2] {
        let factor = Lanes::splat(self.re.warp(), T::nearest(factor));
        let re = plus_minus_product(self.re, factor, other.im);
        let im = plus_minus_product(self.im, factor, other.re);
        [Self { re: re[0], im: im[1] }, Self { re: re[1], im: im[0] }]
    }
}

/// Lane `l` of a register that was read from consecutive points holds point `Lanes::zip_lane(l)`.
impl<T: Float, W: Warp> Split<T, W> {
    /// The number of points.
    pub const POINTS: usize = Lanes::<T, W>::COUNT;
    /// The number of reals in the two registers.
    pub const REALS: usize = 2 * Self::POINTS;

    #[cfg_attr(not(unoptimized), inline(always))]
    pub fn splat(warp: W, [re, im]: [T; 2]) -> Self {
        Self { re: Lanes::splat(warp, re), im: Lanes::splat(warp, im) }
    }

    /// Reads an entry: the two registers as they are.
    ///
    /// # Safety
    /// `from` must be valid for reading [`REALS`](Self::REALS) values.
    #[cfg_attr(not(unoptimized), inline(always))]
    pub unsafe fn load(warp: W, from: *const T) -> Self {
        // SAFETY: passed on to the caller.
        unsafe {
            Self { re: Lanes::load(warp, from), im: Lanes::load(warp, from.add(Self::POINTS)) }
        }
    }

    /// Writes an entry.
    ///
    /// # Safety
    /// `to` must be valid for writing [`REALS`](Self::REALS) values.
    #[cfg_attr(not(unoptimized), inline(always))]
    pub unsafe fn store(self, to: *mut T) {
        // SAFETY: passed on to the caller.
        unsafe {
            self.re.store(to);
            self.im.store(to.add(Self::POINTS));
        }
    }

    /// Reads interleaved points.
    ///
    /// # Safety
    /// As [`load`](Self::load).
    #[cfg_attr(not(unoptimized), inline(always))]
    pub unsafe fn read(warp: W, from: *const T) -> Self {
        // SAFETY: passed on to the caller.
        let Self { re: low, im: high } = unsafe { Self::load(warp, from) };
        let [re, im] = low.unzip(high);
        Self { re, im }
    }

    /// Writes interleaved points.
    ///
    /// # Safety
    /// As [`store`](Self::store) and [`Lanes::store_as`].
    #[cfg_attr(not(unoptimized), inline(always))]
    pub unsafe fn write(self, to: *mut T, stores: Stores) {
        let [low, high] = self.re.zip(self.im);
        // SAFETY: passed on to the caller.
        unsafe {
            if stores == Stores::Cached {
                return Self { re: low, im: high }.store(to);
            }
            low.store_as(to, Stores::Streaming);
            high.store_as(to.add(Self::POINTS), Stores::Streaming);
        }
    }

    /// Reads `count` interleaved points, followed by zeros.
    ///
    /// # Safety
    /// `count` must be at most [`POINTS`](Self::POINTS), and `from` valid for that many.
    #[cfg_attr(not(unoptimized), inline(always))]
    pub unsafe fn read_first(warp: W, from: *const T, count: usize) -> Self {
        if count == Self::POINTS {
            // SAFETY: passed on to the caller.
            return unsafe { Self::read(warp, from) };
        }
        let low = (2 * count).min(Self::POINTS);
        // SAFETY: passed on to the caller.
        let [re, im] = unsafe {
            Lanes::load_first(warp, from, low).unzip(Lanes::load_first(
                warp,
                from.add(low),
                2 * count - low,
            ))
        };
        Self { re, im }
    }

    /// Writes the first `count` points, interleaved.
    ///
    /// # Safety
    /// As [`read_first`](Self::read_first).
    #[cfg_attr(not(unoptimized), inline(always))]
    pub unsafe fn write_first(self, to: *mut T, count: usize) {
        let (halves, low) = (self.re.zip(self.im), (2 * count).min(Self::POINTS));
        // SAFETY: passed on to the caller.
        unsafe {
            halves[0].store_first(to, low);
            halves[1].store_first(to.add(low), 2 * count - low);
        }
    }

    /// The value in one lane.
    #[cfg_attr(not(unoptimized), inline(always))]
    pub fn lane(&self, lane: usize) -> [T; 2] {
        [self.re.as_slice()[lane], self.im.as_slice()[lane]]
    }

    /// The points in the opposite order.
    #[cfg_attr(not(unoptimized), inline(always))]
    pub fn reverse(self) -> Self {
        Self { re: self.re.reverse(), im: self.im.reverse() }
    }

    /// `self + factor * other`.
    #[cfg_attr(not(unoptimized), inline(always))]
    pub fn plus_scaled(self, factor: T, other: Self) -> Self {
        let factor = Lanes::splat(self.re.warp(), factor);
        Self { re: other.re.mul_add(factor, self.re), im: other.im.mul_add(factor, self.im) }
    }

    /// Multiplies each part by the same part of `factors`.
    #[cfg_attr(not(unoptimized), inline(always))]
    pub fn scaled(self, factors: Self) -> Self {
        Self { re: self.re * factors.re, im: self.im * factors.im }
    }

    /// Multiplies the imaginary part.
    #[cfg_attr(not(unoptimized), inline(always))]
    pub fn signed(self, sign: Lanes<T, W>) -> Self {
        Self { re: self.re, im: self.im * sign }
    }

    #[cfg_attr(not(unoptimized), inline(always))]
    pub fn times(self, other: Self) -> Self {
        Self {
            re: (-self.im).mul_add(other.im, self.re * other.re),
            im: self.im.mul_add(other.re, self.re * other.im),
        }
    }
}

/// The product of two complex numbers, outside the lanes.
#[cfg_attr(not(unoptimized), inline(always))]
pub(super) fn times<T: Float>([a, b]: [T; 2], [c, d]: [T; 2]) -> [T; 2] {
    [a * c - b * d, a * d + b * c]
}
