//! Complex numbers in the lanes of a warp, in two forms.

use warpmath_simt::{Float, Lanes, Warp};

/// What a butterfly does to its values. Factors of 1 and -1 compile to plain sums.
pub(super) trait ComplexLanes: Copy {
    /// `self + factor * other`.
    fn add_scaled(self, factor: f64, other: Self) -> Self;
    /// `self - i * factor * other`.
    fn add_turned(self, factor: f64, other: Self) -> Self;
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

#[inline(always)]
fn add_scaled<T: Float, W: Warp>(sum: Lanes<T, W>, factor: f64, term: Lanes<T, W>) -> Lanes<T, W> {
    let magnitude = Lanes::splat(sum.warp(), T::nearest(factor.abs()));
    match factor {
        1.0 => sum + term,
        -1.0 => sum - term,
        // Both signs share one constant, and so one register.
        ..0.0 => (-term).mul_add(magnitude, sum),
        _ => term.mul_add(magnitude, sum),
    }
}

impl<T: Float, W: Warp> ComplexLanes for Interleaved<T, W> {
    #[inline(always)]
    fn add_scaled(self, factor: f64, other: Self) -> Self {
        Self(add_scaled(self.0, factor, other.0))
    }

    #[inline(always)]
    fn add_turned(self, factor: f64, other: Self) -> Self {
        let pair = [T::nearest(factor.abs()), T::nearest(-factor.abs())];
        let alternating = Lanes::from_fn(
            self.0.warp(),
            #[inline(always)]
            |lane| pair[lane % 2],
        );
        let swapped = other.0.swap_pairs();
        Self(if factor < 0.0 { -swapped } else { swapped }.mul_add(alternating, self.0))
    }
}

impl<T: Float, W: Warp> ComplexLanes for Split<T, W> {
    #[inline(always)]
    fn add_scaled(self, factor: f64, other: Self) -> Self {
        Self {
            re: add_scaled(self.re, factor, other.re),
            im: add_scaled(self.im, factor, other.im),
        }
    }

    #[inline(always)]
    fn add_turned(self, factor: f64, other: Self) -> Self {
        Self {
            re: add_scaled(self.re, factor, other.im),
            im: add_scaled(self.im, -factor, other.re),
        }
    }
}

impl<T: Float, W: Warp> Split<T, W> {
    /// The number of reals in the two registers.
    pub const REALS: usize = 2 * Lanes::<T, W>::COUNT;

    /// # Safety
    /// `from` must be valid for reading [`REALS`](Self::REALS) values.
    #[inline(always)]
    pub unsafe fn load(warp: W, from: *const T) -> Self {
        // SAFETY: passed on to the caller.
        unsafe {
            Self { re: Lanes::load(warp, from), im: Lanes::load(warp, from.add(Self::REALS / 2)) }
        }
    }

    /// # Safety
    /// `to` must be valid for writing [`REALS`](Self::REALS) values.
    #[inline(always)]
    pub unsafe fn store(self, to: *mut T) {
        // SAFETY: passed on to the caller.
        unsafe {
            self.re.store(to);
            self.im.store(to.add(Self::REALS / 2));
        }
    }

    #[inline(always)]
    pub fn times(self, other: Self) -> Self {
        Self {
            re: (-self.im).mul_add(other.im, self.re * other.re),
            im: self.im.mul_add(other.re, self.re * other.im),
        }
    }
}
