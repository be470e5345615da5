//! Numbers for the CPU's algorithms that have no branch on their data, and so serve both a register of
//! problems and one problem alone.

mod groups;
mod reals;
mod scratch;

use std::ops::{Add, Mul, Neg, Sub};

pub(crate) use groups::{Groups, Origins, run_groups};
pub(crate) use reals::{One, Precision, Reals};
pub(crate) use scratch::{Scratch, Square, bytes_for};

/// A real number in each lane if `PARTS` is 1, and a complex one if it is 2.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub(crate) struct Number<R, const PARTS: usize>([R; PARTS]);

pub(crate) type Complex<R> = Number<R, 2>;

/// Evaluates an expression with the scalar type `$S` of an `ElementType`, and its number of `$PARTS`.
macro_rules! for_number {
    ($element:expr, $S:ident, $PARTS:ident => $body:expr) => {
        warpmath_runtime::for_scalar!($element, $S => {
            const $PARTS: usize = size_of::<$S>() / size_of::<<$S as warpmath_device::Scalar>::Real>();
            $body
        })
    };
}
pub(crate) use for_number;

impl<R: Reals, const PARTS: usize> Number<R, PARTS> {
    const IS_COMPLEX: bool = PARTS == 2;

    /// A real number drops `im`.
    #[inline(always)]
    pub fn new(re: R, im: R) -> Self {
        let mut parts = [im; PARTS];
        parts[0] = re;
        Self(parts)
    }

    #[inline(always)]
    pub fn real(re: R) -> Self {
        Self::new(re, re.like(0.0))
    }

    #[inline(always)]
    pub fn re(self) -> R {
        self.0[0]
    }

    #[inline(always)]
    pub fn im(self) -> R {
        if Self::IS_COMPLEX { self.0[PARTS - 1] } else { self.re().like(0.0) }
    }

    /// Converts between real and complex numbers, whose `OTHER` parts are 1 and 2.
    #[inline(always)]
    pub fn cast<const OTHER: usize>(self) -> Number<R, OTHER> {
        Number::new(self.re(), self.im())
    }

    /// Reads the number of each lane from its `address`. The reads are volatile, or the compiler would make
    /// a slower gather of them.
    ///
    /// # Safety
    /// Each address must be valid for reading a number.
    #[inline(always)]
    pub unsafe fn gather(like: R, address: impl Fn(usize) -> *mut R::Lane) -> Self {
        let mut parts = [like; PARTS];
        for (number, part) in parts.iter_mut().enumerate() {
            // SAFETY: the caller vouches for the addresses.
            *part = like.of_lanes(|lane| unsafe { address(lane).add(number).read_volatile() });
        }
        Self(parts)
    }

    /// Writes the number of each lane to its `address`.
    ///
    /// # Safety
    /// Each address must be valid for writing a number, and no other thread may use it.
    #[inline(always)]
    pub unsafe fn scatter(self, address: impl Fn(usize) -> *mut R::Lane) {
        for lane in 0..R::LANES {
            for (number, part) in self.0.iter().enumerate() {
                // SAFETY: the caller vouches for the addresses.
                unsafe { address(lane).add(number).write_volatile(part.lane(lane)) };
            }
        }
    }

    #[inline(always)]
    pub fn select(mask: R::Mask, yes: Self, no: Self) -> Self {
        Self::new(R::select(mask, yes.re(), no.re()), R::select(mask, yes.im(), no.im()))
    }

    #[inline(always)]
    pub fn conjugate(self) -> Self {
        Self::new(self.re(), -self.im())
    }

    #[inline(always)]
    pub fn scaled(self, factor: R) -> Self {
        Self::new(self.re() * factor, self.im() * factor)
    }

    /// `self factor + addend`, where only `self` may be real if the others are complex.
    #[inline(always)]
    pub fn mul_add<const WIDER: usize>(
        self,
        factor: Number<R, WIDER>,
        addend: Number<R, WIDER>,
    ) -> Number<R, WIDER> {
        let (re, im) = (
            self.re().mul_add(factor.re(), addend.re()),
            self.re().mul_add(factor.im(), addend.im()),
        );
        match Self::IS_COMPLEX {
            true => Number::new(
                (-self.im()).mul_add(factor.im(), re),
                self.im().mul_add(factor.re(), im),
            ),
            false => Number::new(re, im),
        }
    }

    /// `|re| + |im|`
    #[inline(always)]
    pub fn l1_norm(self) -> R {
        if Self::IS_COMPLEX { self.re().abs() + self.im().abs() } else { self.re().abs() }
    }

    /// The larger of `|re|` and `|im|`, which cannot overflow.
    #[inline(always)]
    pub fn size(self) -> R {
        if Self::IS_COMPLEX { self.re().abs().max(self.im().abs()) } else { self.re().abs() }
    }

    #[inline(always)]
    pub fn norm_sqr(self) -> R {
        let square = self.re() * self.re();
        if Self::IS_COMPLEX { self.im().mul_add(self.im(), square) } else { square }
    }

    /// Zero, or NaN if the number is not finite.
    #[inline(always)]
    pub fn poison(self) -> R {
        let zero = self.re().like(0.0);
        if Self::IS_COMPLEX { self.re().mul_add(zero, self.im() * zero) } else { self.re() * zero }
    }

    #[inline(always)]
    pub fn is_nonzero(self) -> R::Mask {
        self.re().like(0.0).below(self.l1_norm())
    }

    /// `1 / self`, even if its square is out of range.
    #[inline(always)]
    pub fn reciprocal(self) -> Self {
        if !Self::IS_COMPLEX {
            return Self::real(self.re().recip());
        }
        let shrink = self.size().power_of_two().recip();
        let near_one = self.scaled(shrink);
        near_one.conjugate().scaled(near_one.norm_sqr().recip()).scaled(shrink)
    }

    /// `|self|`, even if its square is out of range.
    #[inline(always)]
    pub fn modulus(self) -> R {
        if !Self::IS_COMPLEX {
            return self.re().abs();
        }
        let power = self.size().power_of_two();
        self.scaled(power.recip()).norm_sqr().sqrt() * power
    }
}

impl<R: Reals> Complex<R> {
    /// The root whose real part is not negative.
    #[inline(always)]
    pub fn sqrt(self) -> Self {
        let (zero, half) = (self.re().like(0.0), self.re().like(0.5));
        let large = ((self.modulus() + self.re().abs()) * half).sqrt();
        let small = R::select(zero.below(large), self.im() * half / large, zero);
        let of_negative = Self::new(small.abs(), R::select(self.im().below(zero), -large, large));
        Self::select(self.re().below(zero), of_negative, Self::new(large, small))
    }
}

impl<R: Reals, const PARTS: usize> Add for Number<R, PARTS> {
    type Output = Self;

    #[inline(always)]
    fn add(self, other: Self) -> Self {
        Self::new(self.re() + other.re(), self.im() + other.im())
    }
}

impl<R: Reals, const PARTS: usize> Sub for Number<R, PARTS> {
    type Output = Self;

    #[inline(always)]
    fn sub(self, other: Self) -> Self {
        Self::new(self.re() - other.re(), self.im() - other.im())
    }
}

impl<R: Reals, const PARTS: usize> Neg for Number<R, PARTS> {
    type Output = Self;

    #[inline(always)]
    fn neg(self) -> Self {
        Self::new(-self.re(), -self.im())
    }
}

impl<R: Reals, const PARTS: usize> Mul for Number<R, PARTS> {
    type Output = Self;

    #[inline(always)]
    fn mul(self, other: Self) -> Self {
        let by_re = other.scaled(self.re());
        match Self::IS_COMPLEX {
            true => Self::new(
                (-self.im()).mul_add(other.im(), by_re.re()),
                self.im().mul_add(other.re(), by_re.im()),
            ),
            false => by_re,
        }
    }
}

/// `y += x factor`
#[inline(always)]
pub(crate) fn add_multiple<R: Reals, const PARTS: usize, const WIDER: usize>(
    y: &mut [Number<R, WIDER>],
    x: &[Number<R, PARTS>],
    factor: Number<R, WIDER>,
) {
    for (y, x) in y.iter_mut().zip(x) {
        *y = x.mul_add(factor, *y);
    }
}

/// `xᴴ y`. Its partial sums hide the latency of an addition, and fill a register if the numbers are alone.
#[inline(always)]
pub(crate) fn dot<R: Reals, const PARTS: usize>(
    zero: R,
    x: &[Number<R, PARTS>],
    y: &[Number<R, PARTS>],
) -> Number<R, PARTS> {
    const SUMS: usize = 8;
    let ((x_runs, x_rest), (y_runs, y_rest)) =
        (x.as_chunks::<SUMS>(), y[..x.len()].as_chunks::<SUMS>());
    let mut total = Number::real(zero);
    if !x_runs.is_empty() {
        let mut sums = [total; SUMS];
        for (x, y) in x_runs.iter().zip(y_runs) {
            for i in 0..SUMS {
                sums[i] = x[i].conjugate().mul_add(y[i], sums[i]);
            }
        }
        for sum in sums {
            total = total + sum;
        }
    }
    for (x, y) in x_rest.iter().zip(y_rest) {
        total = x.conjugate().mul_add(*y, total);
    }
    total
}
