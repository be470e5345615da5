//! The forward sweep of the Thomas algorithm in the lanes, and the rows that it leaves.
//!
//! Elimination turns each row into `x[i] + upper x[i + 1] + corner x[n - 1] = b`, where only a
//! periodic system has a `corner`. It is stable if no diagonal entry loses much more than its own size
//! (Higham, 2002, section 9.6). A periodic system must also stay diagonally dominant.
//!
//! A running error bound finds the pivots that are lost to rounding. Comparing a pivot with its own row
//! would not do, since the errors of earlier rows can lift a zero far above that.

use warpmath_simt::complex::Split;
use warpmath_simt::{Float, Lanes, Warp};

use super::group::Group;
use crate::tridiagonal::tuning::{Limits, MAX_GROWTH, MAX_ROW_SUM};

/// An eliminated row.
#[derive(Clone, Copy)]
pub(super) struct Row<V> {
    pub upper: V,
    pub b: V,
    pub corner: V,
}

/// The state of a group's elimination.
#[derive(Clone, Copy)]
pub(super) struct Sweep<T: Float, W: Warp, const COMPLEX: bool> {
    pub row: Row<Split<T, W, COMPLEX>>,
    /// For a periodic system: the first row, with the later unknowns eliminated up to `row`.
    first: Row<Split<T, W, COMPLEX>>,
    /// Bounds on the errors of `row` and of `first`, in rounding errors. That of `row` is the relative
    /// error of its pivot, or in a periodic system the error of the whole row.
    errors: [Lanes<T, W>; 2],
    /// A bit for each lane that has been stable so far.
    pub stable: u32,
}

#[inline(always)]
fn constant<T: Float, W: Warp>(warp: W, value: f64) -> Lanes<T, W> {
    Lanes::splat(warp, T::nearest(value))
}

#[inline(always)]
fn modulus<T: Float, W: Warp, const COMPLEX: bool>(value: Split<T, W, COMPLEX>) -> Lanes<T, W> {
    if COMPLEX { value.norm_sqr().sqrt() } else { value.re.abs() }
}

impl Limits {
    /// The lanes in which a pivot with this `error` is in range and not lost, and `b` is safe.
    #[inline(always)]
    fn accept<T: Float, W: Warp, const COMPLEX: bool>(
        &self,
        pivot: Split<T, W, COMPLEX>,
        error: Lanes<T, W>,
        b: Split<T, W, COMPLEX>,
    ) -> u32 {
        let (warp, pivot) = (error.warp(), pivot.l1_norm());
        constant(warp, 1.0 / self.range).below(pivot).votes()
            & pivot.below(constant(warp, self.range)).votes()
            & error.below(constant(warp, self.singular_growth)).votes()
            & b.l1_norm().below(constant(warp, self.largest_b)).votes()
    }

    #[inline(always)]
    fn flushed<T: Float, W: Warp, const COMPLEX: bool>(
        &self,
        value: Split<T, W, COMPLEX>,
    ) -> Split<T, W, COMPLEX> {
        let warp = value.re.warp();
        let is_negligible = value.l1_norm().below(constant(warp, self.negligible));
        Split::select(is_negligible, Split::real(Lanes::zero(warp)), value)
    }
}

impl<T: Float, W: Warp, const COMPLEX: bool> Sweep<T, W, COMPLEX> {
    /// It starts as if from a row `x[-1] - x[n - 1] = 0`.
    #[inline(always)]
    pub fn new(warp: W) -> Self {
        let (zero, minus_one) = (Split::real(Lanes::zero(warp)), Split::real(constant(warp, -1.0)));
        let row = Row { upper: zero, b: zero, corner: minus_one };
        let first = Row { upper: minus_one, b: zero, corner: zero };
        Self { row, first, errors: [zero.re; 2], stable: u32::MAX }
    }

    #[inline(always)]
    pub fn eliminate(
        &mut self,
        limits: &Limits,
        is_periodic: bool,
        [lower, diagonal, upper, b]: [Split<T, W, COMPLEX>; 4],
    ) {
        let (warp, Self { row, first, errors: [error, first_error], stable }) = (b.re.warp(), self);
        let (term, pivot) = (lower * row.upper, (-lower).mul_add(row.upper, diagonal));
        let (inverse, one) = (pivot.unscaled_reciprocal(), constant(warp, 1.0));
        // Dividing the row first keeps the products with `b` from underflow.
        let multiplier = -(lower * inverse);
        (row.upper, row.b) = (upper * inverse, multiplier.mul_add(row.b, b * inverse));
        *error = match is_periodic {
            true => modulus(multiplier).mul_add(*error, (diagonal * inverse).l1_norm()),
            false => modulus(term * inverse).mul_add(*error + one + one, one),
        };
        *stable &= limits.accept(pivot, *error, row.b)
            & term.l1_norm().below(diagonal.l1_norm() * constant(warp, MAX_GROWTH)).votes();
        if is_periodic {
            row.corner = limits.flushed(multiplier * row.corner);
            let factor = -first.upper;
            *first_error = factor.l1_norm().mul_add(*error, *first_error);
            *first = Row {
                upper: limits.flushed(factor * row.upper),
                b: factor.mul_add(row.b, first.b),
                corner: factor.mul_add(row.corner, first.corner),
            };
            let row_sum = modulus(row.upper) + modulus(row.corner);
            *stable &= row_sum.below(constant(warp, MAX_ROW_SUM)).votes()
                & (first.upper.l1_norm() + first.corner.l1_norm())
                    .below(constant(warp, MAX_GROWTH))
                    .votes();
        }
    }

    /// Solves the last row of a periodic system, whose neighbours are `row` and `first`.
    #[inline(always)]
    pub fn last_unknown(
        &mut self,
        limits: &Limits,
        [lower, diagonal, upper, b]: [Split<T, W, COMPLEX>; 4],
    ) -> Split<T, W, COMPLEX> {
        let Self { row, first, errors: [error, first_error], .. } = *self;
        let pivot =
            diagonal - lower * (row.upper + row.corner) - upper * (first.upper + first.corner);
        let inverse = pivot.unscaled_reciprocal();
        let (lower, upper) = (lower * inverse, upper * inverse);
        let error = lower.l1_norm() * error
            + upper.l1_norm() * first_error
            + (diagonal * inverse).l1_norm();
        let last = b * inverse - lower * row.b - upper * first.b;
        self.stable &= limits.accept(pivot, error, last);
        last
    }
}

/// Eliminated rows in a thread's scratch, for each group of its block.
pub(super) struct Rows<'a, T, W, const COMPLEX: bool> {
    pub values: &'a mut [T],
    pub warp: W,
    pub groups: usize,
}

impl<T: Float, W: Warp, const COMPLEX: bool> Rows<'_, T, W, COMPLEX> {
    pub const NUMBER: usize = Group::<T, W, COMPLEX>::PARTS * Lanes::<T, W>::COUNT;

    #[inline(always)]
    fn place(&mut self, group: usize, row: usize) -> *mut T {
        self.values[(row * self.groups + group) * 3 * Self::NUMBER..][..3 * Self::NUMBER]
            .as_mut_ptr()
    }

    #[inline(always)]
    pub fn get(&mut self, group: usize, row: usize) -> Row<Split<T, W, COMPLEX>> {
        let (warp, at) = (self.warp, self.place(group, row));
        let im = Self::NUMBER - Lanes::<T, W>::COUNT;
        macro_rules! number {
            ($i:literal) => {{
                let at = at.add($i * Self::NUMBER);
                Split { re: Lanes::load(warp, at), im: Lanes::load(warp, at.add(im)) }
            }};
        }
        // SAFETY: a place has room for three numbers.
        unsafe { Row { upper: number!(0), b: number!(1), corner: number!(2) } }
    }

    #[inline(always)]
    pub fn set(
        &mut self,
        group: usize,
        row: usize,
        Row { upper, b, corner }: Row<Split<T, W, COMPLEX>>,
    ) {
        let at = self.place(group, row);
        for (i, number) in [upper, b, corner].into_iter().enumerate() {
            // SAFETY: a place has room for three numbers.
            unsafe {
                number.re.store(at.add(i * Self::NUMBER));
                if COMPLEX {
                    number.im.store(at.add(i * Self::NUMBER + Lanes::<T, W>::COUNT));
                }
            }
        }
    }
}
