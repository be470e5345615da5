//! The interleaved layout: real and imaginary parts in alternate lanes, as they lie in memory.

use std::ops::{Add, Sub};

use crate::operation;
use crate::{Float, Lanes, Mask, Warp};

/// One complex number in each pair of lanes.
#[derive(Clone, Copy, Debug)]
pub struct Interleaved<T: Float, W: Warp>(pub Lanes<T, W>);

impl<T: Float, W: Warp> Interleaved<T, W> {
    /// The numbers in a register.
    pub const COUNT: usize = Lanes::<T, W>::COUNT / 2;

    /// `value` in the lanes of the real parts, and `-value` in those of the imaginary parts.
    #[cfg_attr(not(unoptimized), inline(always))]
    pub fn alternating(warp: W, value: T) -> Lanes<T, W> {
        Lanes::alternating(warp, [value, -value])
    }

    /// Reads one number into every pair of lanes.
    ///
    /// # Safety
    /// `from` must be valid for reading two values.
    #[cfg_attr(not(unoptimized), inline(always))]
    pub unsafe fn broadcast(warp: W, from: *const T) -> Self {
        // SAFETY: both branches read just the two values, as one load.
        unsafe {
            if size_of::<T>() == 4 {
                return Self(Lanes::splat(warp, from.cast::<f64>().read_unaligned()).cast_bits());
            }
            let parts = from.cast::<[T; 2]>().read();
            operation!(warp, Self(Lanes::from_fn(warp, |lane| parts[lane % 2])))
        }
    }

    /// The numbers in the opposite order.
    #[cfg_attr(not(unoptimized), inline(always))]
    pub fn reverse(self) -> Self {
        operation!(self.0.warp(), Self(self.0.reverse().swap_pairs()))
    }

    /// Transposes the square made of the first [`COUNT`](Self::COUNT) rows, which is at most 4.
    #[cfg_attr(not(unoptimized), inline(always))]
    pub fn transpose(rows: &mut [Lanes<T, W>; 4]) {
        if size_of::<T>() == 4 {
            let mut pairs = [rows[0].cast_bits::<f64>(); 4];
            (1..Self::COUNT).for_each(|row| pairs[row] = rows[row].cast_bits());
            Lanes::transpose(&mut pairs);
            (0..Self::COUNT).for_each(|row| rows[row] = pairs[row].cast_bits());
        } else if Self::COUNT > 1 {
            assert_eq!(Self::COUNT, 2);
            [rows[0], rows[1]] = rows[0].interleave_pairs(rows[1]);
        }
    }

    /// Multiplies by numbers that are given as `[re, re]` in one register and `[-im, im]` in another.
    #[cfg_attr(not(unoptimized), inline(always))]
    pub fn times_expanded(self, [re, im]: [Lanes<T, W>; 2]) -> Self {
        operation!(self.0.warp(), Self(self.0.swap_pairs().mul_add(im, self.0 * re)))
    }

    /// Multiplies by `re + im i`. The products with `re` are rounded, and those with `im` fused.
    #[cfg_attr(not(unoptimized), inline(always))]
    pub fn times_fusing_im(self, [re, im]: [T; 2]) -> Self {
        operation!(self.0.warp(), {
            let (warp, swapped) = (self.0.warp(), self.0.swap_pairs());
            let straight = self.0 * Lanes::splat(warp, re);
            Self(swapped.mul_add(Self::alternating(warp, -im), straight))
        })
    }

    /// Multiplies by `re + im i`. The products with `im` are rounded, and those with `re` fused.
    #[cfg_attr(not(unoptimized), inline(always))]
    pub fn times_fusing_re(self, [re, im]: [T; 2]) -> Self {
        operation!(self.0.warp(), {
            let warp = self.0.warp();
            let crossed = self.0.swap_pairs() * Lanes::alternating(warp, [-im, im]);
            Self(self.0.mul_add(Lanes::splat(warp, re), crossed))
        })
    }

    /// `|re| + |im|`, in both lanes of each number.
    #[cfg_attr(not(unoptimized), inline(always))]
    pub fn l1_norm(self) -> Lanes<T, W> {
        self.0.abs() + self.0.abs().swap_pairs()
    }
}

impl<T: Float, W: Warp> Add for Interleaved<T, W> {
    type Output = Self;

    #[cfg_attr(not(unoptimized), inline(always))]
    fn add(self, other: Self) -> Self {
        Self(self.0 + other.0)
    }
}

impl<T: Float, W: Warp> Sub for Interleaved<T, W> {
    type Output = Self;

    #[cfg_attr(not(unoptimized), inline(always))]
    fn sub(self, other: Self) -> Self {
        Self(self.0 - other.0)
    }
}

/// A running sum of products of interleaved numbers. The four real products are summed apart, and
/// get their signs only at the end, so a term costs two FMAs and one shuffle.
#[derive(Clone, Copy, Debug)]
pub struct ProductSums<T: Float, W: Warp> {
    /// The sums of `a.re * b.re` and of `a.im * b.im`.
    pub straight: Lanes<T, W>,
    /// The sums of `a.re * b.im` and of `a.im * b.re`.
    pub crossed: Lanes<T, W>,
}

impl<T: Float, W: Warp> ProductSums<T, W> {
    /// The sum of no products.
    #[cfg_attr(not(unoptimized), inline(always))]
    pub fn zero(warp: W) -> Self {
        Self { straight: Lanes::zero(warp), crossed: Lanes::zero(warp) }
    }

    /// Adds `a * b`.
    #[cfg_attr(not(unoptimized), inline(always))]
    pub fn plus(
        self,
        Interleaved(a): Interleaved<T, W>,
        Interleaved(b): Interleaved<T, W>,
    ) -> Self {
        Self {
            straight: a.mul_add(b, self.straight),
            crossed: a.mul_add(b.swap_pairs(), self.crossed),
        }
    }

    /// Takes `yes` in the lanes where `mask` is true, and `no` in the others.
    #[cfg_attr(not(unoptimized), inline(always))]
    pub fn select(mask: Mask<T, W>, yes: Self, no: Self) -> Self {
        Self {
            straight: mask.select(yes.straight, no.straight),
            crossed: mask.select(yes.crossed, no.crossed),
        }
    }

    /// The sum of `a * b` for each pair of lanes, or that of `conj(a) * b` if it `conjugates`.
    #[cfg_attr(not(unoptimized), inline(always))]
    pub fn total(self, conjugates: bool) -> Interleaved<T, W> {
        operation!(self.straight.warp(), {
            let (warp, one) = (self.straight.warp(), T::ONE);
            let sign = if conjugates { -one } else { one };
            let re = self.straight * Lanes::alternating(warp, [one, -sign]);
            let im = self.crossed * Lanes::alternating(warp, [one, sign]);
            let is_even = Lanes::alternating(warp, [-one, one]).below(Lanes::zero(warp));
            Interleaved(is_even.select(re + re.swap_pairs(), im + im.swap_pairs()))
        })
    }
}
