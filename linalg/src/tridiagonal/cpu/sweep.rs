//! The forward sweep of the Thomas algorithm in the lanes, and the rows that it leaves.
//!
//! Elimination turns each row into `x[i] + upper x[i + 1] + corner x[n - 1] = b`, where only a
//! periodic system has a `corner`. It is stable if no diagonal entry loses much more than its own size
//! (Higham, 2002, section 9.6). A periodic system must also stay diagonally dominant.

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
    /// The lanes in which `pivot` is in range, and has not cancelled from terms of this `size`.
    #[inline(always)]
    fn accept<T: Float, W: Warp>(&self, pivot: Lanes<T, W>, size: Lanes<T, W>) -> u32 {
        let warp = pivot.warp();
        let least =
            size.mul_add(constant(warp, self.cancellation), constant(warp, 1.0 / self.range));
        least.below(pivot).votes() & pivot.below(constant(warp, self.range)).votes()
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
        Self { row, first: Row { upper: minus_one, b: zero, corner: zero }, stable: u32::MAX }
    }

    #[inline(always)]
    pub fn eliminate(
        &mut self,
        limits: &Limits,
        is_periodic: bool,
        [lower, diagonal, upper, b]: [Split<T, W, COMPLEX>; 4],
    ) {
        let (warp, Self { row, first, stable }) = (b.re.warp(), self);
        let pivot = (-lower).mul_add(row.upper, diagonal);
        let (inverse, size) = (pivot.unscaled_reciprocal(), diagonal.l1_norm());
        *stable &= limits.accept(pivot.l1_norm(), size)
            & (lower * row.upper).l1_norm().below(size * constant(warp, MAX_GROWTH)).votes();
        (row.upper, row.b) = (upper * inverse, (-lower).mul_add(row.b, b) * inverse);
        if is_periodic {
            row.corner = limits.flushed(-(lower * inverse) * row.corner);
            let factor = -first.upper;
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
        let Self { row, first, .. } = *self;
        let pivot =
            diagonal - lower * (row.upper + row.corner) - upper * (first.upper + first.corner);
        let size = lower.l1_norm() + diagonal.l1_norm() + upper.l1_norm();
        self.stable &= limits.accept(pivot.l1_norm(), size);
        (b - lower * row.b - upper * first.b) * pivot.unscaled_reciprocal()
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
