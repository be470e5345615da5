//! The [test for singularity](crate::plan::singular) of one matrix, a row at a time.
//!
//! Complex entries lie in the lanes as they do in memory. The vectors are read and written in
//! aligned registers, so that each load gets its value straight from the store before it.

use std::ops::Range;

use warpmath_device::Complex64;
use warpmath_simt::{Float, Lanes, Warp};

use crate::cpu::interleaved::{alternating, complex_times};
use crate::engine::{Factorisation, Matrix};
use crate::plan::singular::probe_size;

/// The root sum of the squares of the terms of `uᴴ L U v`, over their sum.
///
/// # Safety
/// `a` must be square, with contiguous rows. `scratch` must have room for two of those rows, each
/// rounded up to whole registers of entries.
#[inline(always)]
pub(super) unsafe fn error_ratio<T: Float, W: Warp, const COMPLEX: bool>(
    warp: W,
    kind: Factorisation,
    a: &Matrix,
    scratch: *mut T,
) -> f64 {
    let reals = a.rows().next_multiple_of(Lanes::<T, W>::COUNT) * (1 + usize::from(COMPLEX));
    warp.codelet(
        #[inline(always)]
        move || {
            // SAFETY: the caller vouches for the matrix and the scratch.
            unsafe {
                scratch.write_bytes(0, 2 * reals);
                let squares = scratch.add(reals);
                InverseIteration::<T, W, COMPLEX> { warp, a, x: scratch, squares }.error_ratio(kind)
            }
        },
    )
}

/// The three triangular solves of the test. It is *valid* if it has what [`error_ratio`] needs.
struct InverseIteration<'a, T, W, const COMPLEX: bool> {
    warp: W,
    a: &'a Matrix,
    x: *mut T,
    /// For each row of `U`, the sum of the squares of its terms.
    squares: *mut T,
}

impl<T: Float, W: Warp, const COMPLEX: bool> InverseIteration<'_, T, W, COMPLEX> {
    const PARTS: usize = if COMPLEX { 2 } else { 1 };

    /// # Safety
    /// `self` must be valid.
    #[inline(always)]
    unsafe fn error_ratio(&self, kind: Factorisation) -> f64 {
        let (n, probe) = (self.a.rows(), probe_size(size_of::<T>()));
        // SAFETY: every index is below the order `n`.
        unsafe {
            // x = U⁻¹ e
            let mut largest = 0f64;
            for k in (0..n).rev() {
                let (sum, own) = self.dot(k, k + 1..n);
                let sum = Complex64::new(-sum.re - probe.copysign(sum.re), -sum.im);
                let value = Self::product(sum, self.reciprocal(k));
                Self::set(self.x, k, value);
                Self::set(self.squares, k, (own + sum.norm_sqr()).into());
                largest = largest.max(value.l1_norm());
            }

            // x = U⁻ᴴ x, from a multiple of the size of `e`. The conjugate of it is kept.
            let (scale, shrink) = (Self::get(self.row(0), 0).l1_norm() * probe, 1.0 / largest);
            let mut norm = 0.0;
            for k in 0..n {
                let unit = Self::get(self.x, k) * shrink;
                Self::set(self.x, k, unit.conj() * scale);
                norm += unit.norm_sqr();
            }
            let mut left = 0.0;
            for k in 0..n {
                let value = Self::product(Self::get(self.x, k), self.reciprocal(k));
                self.subtract(k, k + 1..n, value);
                Self::set(self.x, k, value);
                left += value.norm_sqr();
            }

            // x = L⁻ᴴ x
            let (mut total, mut below) = (0.0, Lanes::zero(self.warp));
            for k in (0..n).rev() {
                let (value, squares) = (Self::get(self.x, k), Self::get(self.squares, k).re);
                if kind == Factorisation::Qr {
                    total += left * squares;
                } else {
                    total += value.norm_sqr() * squares;
                    below = below + self.subtract(k, 0..k, value);
                }
            }
            (total + below.sum().into()).sqrt() / (norm * largest * scale)
        }
    }

    /// The dot product of `columns` of a row with `x`, and the sum of the squares of its terms.
    ///
    /// # Safety
    /// `self` must be valid, and the row and the columns must exist.
    #[inline(always)]
    unsafe fn dot(&self, row: usize, columns: Range<usize>) -> (Complex64, f64) {
        let [mut straight, mut crossed, mut squares] = [Lanes::zero(self.warp); 3];
        // SAFETY: the columns exist, and `x` is padded to whole registers.
        unsafe {
            self.each_register(
                row,
                columns,
                #[inline(always)]
                |_, entries, x| {
                    let (like, unlike) = (entries * x, entries * x.swap_pairs());
                    (straight, squares) = (straight + like, like.mul_add(like, squares));
                    if COMPLEX {
                        (crossed, squares) = (crossed + unlike, unlike.mul_add(unlike, squares));
                    }
                },
            );
        }
        let re = if COMPLEX { straight * alternating(self.warp, [1.0, -1.0]) } else { straight };
        let im = if COMPLEX { crossed.sum().into() } else { 0.0 };
        (Complex64::new(re.sum().into(), im), squares.sum().into())
    }

    /// Subtracts `factor` times `columns` of a row from `x`. Returns lanes that add up to the
    /// squares of those terms, each times the `squares` of its column.
    ///
    /// # Safety
    /// `self` must be valid, and the row and the columns must exist.
    ///
    /// # Safety
    /// `self` must be valid, and the row and the columns must exist.
    #[inline(always)]
    unsafe fn subtract(&self, row: usize, columns: Range<usize>, factor: Complex64) -> Lanes<T, W> {
        let mut total = Lanes::zero(self.warp);
        // SAFETY: the columns exist, and both vectors are padded to whole registers.
        unsafe {
            self.each_register(
                row,
                columns,
                #[inline(always)]
                |at, entries, x| {
                    let terms = match COMPLEX {
                        true => complex_times(entries, factor),
                        false => entries * Lanes::splat(self.warp, T::nearest(factor.re)),
                    };
                    (x - terms).store(self.x.add(at));
                    let weights = Lanes::load(self.warp, self.squares.add(at));
                    let weights = if COMPLEX { weights + weights.swap_pairs() } else { weights };
                    total = (terms * terms).mul_add(weights, total);
                },
            );
        }
        total
    }

    /// The one loop along a row. Visits each register that holds some of `columns`, with the index
    /// of its first real, the row's entries, and those of `x`. The row is zero in other columns.
    ///
    /// # Safety
    /// `self` must be valid, and the row and the columns must exist.
    #[inline(always)]
    unsafe fn each_register(
        &self,
        row: usize,
        columns: Range<usize>,
        mut visit: impl FnMut(usize, Lanes<T, W>, Lanes<T, W>),
    ) {
        let (lanes, row) = (Lanes::<T, W>::COUNT, self.row(row));
        let (start, end) = (columns.start * Self::PARTS, columns.end * Self::PARTS);
        let mut at = start - start % lanes;
        while at < end {
            // SAFETY: the columns exist in the row. Only lanes within the columns are read.
            let entries = unsafe {
                if start <= at && at + lanes <= end {
                    Lanes::load(self.warp, row.add(at))
                } else {
                    let mask = (1 << lanes.min(end - at)) - (1 << start.saturating_sub(at));
                    Lanes::load_masked(self.warp, row.add(at), mask)
                }
            };
            // SAFETY: `x` is padded to whole registers.
            visit(at, entries, unsafe { Lanes::load(self.warp, self.x.add(at)) });
            at += lanes;
        }
    }

    #[inline(always)]
    fn row(&self, row: usize) -> *mut T {
        if COMPLEX { self.a.entry::<[T; 2]>(row, 0).cast() } else { self.a.entry(row, 0) }
    }

    /// The reciprocal of pivot `k`.
    ///
    /// # Safety
    /// The pivot must exist.
    #[inline(always)]
    unsafe fn reciprocal(&self, k: usize) -> Complex64 {
        // SAFETY: entry `k` of row `k` is the pivot.
        let pivot = unsafe { Self::get(self.row(k), k) };
        if COMPLEX { pivot.finv() } else { pivot.re.recip().into() }
    }

    #[inline(always)]
    fn product(a: Complex64, b: Complex64) -> Complex64 {
        if COMPLEX { a * b } else { (a.re * b.re).into() }
    }

    /// # Safety
    /// `vector` must have entry `k`.
    #[inline(always)]
    unsafe fn get(vector: *const T, k: usize) -> Complex64 {
        // SAFETY: the caller vouches for the entry.
        let part = |part: usize| unsafe { (*vector.add(k * Self::PARTS + part)).into() };
        Complex64::new(part(0), if COMPLEX { part(1) } else { 0.0 })
    }

    /// # Safety
    /// `vector` must have entry `k`, and be this thread's to write.
    #[inline(always)]
    unsafe fn set(vector: *mut T, k: usize, value: Complex64) {
        for (part, value) in [value.re, value.im].into_iter().enumerate().take(Self::PARTS) {
            // SAFETY: the caller vouches for the entry.
            unsafe { *vector.add(k * Self::PARTS + part) = T::nearest(value) };
        }
    }
}
