//! Finds the pivots of a whole-number matrix that are zero but for rounding, by Gaussian
//! elimination modulo a prime. [`singular`](crate::plan::singular) gives the reasons.

use warpmath_simt::complex::Split;
use warpmath_simt::{Float, Lanes, Warp};

use super::arithmetic::{constant, only_lane};
use super::matrix::Offsets;
use super::panel::{Failures, Panel};
use crate::cpu::entries::read_entry;
use crate::engine::{Factorisation, Matrix};
use crate::plan::singular::{EXACT_COLUMNS, IMAGINARY_UNIT, PRIME, small_minor, whole_limit};

impl<T: Float, W: Warp, const COMPLEX: bool> Panel<T, W, COMPLEX> {
    /// Sets the first such pivot of each lane to zero, and notes it in `failures`.
    ///
    /// # Safety
    /// The panel must hold the factors of the matrices of `original` at `offsets`, which must not
    /// have been overwritten.
    #[inline(always)]
    pub unsafe fn find_zero_minors(
        self,
        kind: Factorisation,
        original: &Matrix,
        offsets: &Offsets,
        failures: &mut Failures,
    ) {
        let (a, steps) = (self.entries, self.shape[0].min(self.shape[1]));
        let fraction = tiny_fraction(kind, size_of::<T>());
        // SAFETY: the diagonal is in the panel, and the caller vouches for the originals.
        unsafe {
            let tiny = a.get(0, 0).l1_norm() * constant(a.warp, fraction);
            let mut least = tiny;
            for j in 1..steps {
                let size = a.get(j, j).l1_norm();
                least = size.below(least).select(size, least);
            }
            let mut suspects = least.below(tiny).votes();
            while suspects != 0 {
                let lane = suspects.trailing_zeros() as usize;
                suspects &= suspects - 1;
                let Some(j) = first_zero_minor(kind, original, offsets[lane]) else { continue };
                let size = |k| a.get(k, k).l1_norm().as_slice()[lane].into();
                if could_be_zero(kind, original, size, j)
                    && (failures[lane] == 0 || j < failures[lane] as usize)
                {
                    let zero = Split::real(Lanes::zero(a.warp));
                    a.set(j, j, Split::select(only_lane(a.warp, lane), zero, a.get(j, j)));
                    failures[lane] = j as u32 + 1;
                }
            }
        }
    }
}

/// A pivot is tiny if its entry on the diagonal is below this fraction of the first.
#[inline(always)]
fn tiny_fraction(kind: Factorisation, real_bytes: usize) -> f64 {
    // The diagonal of a Cholesky factor has the roots of the pivots.
    let limit = whole_limit(real_bytes);
    1.0 / if kind == Factorisation::Cholesky { limit.sqrt() } else { limit }
}

/// True if pivot `j` is tiny, or its minor is too small to be another multiple of the prime than
/// zero. `size` gives the magnitude of each entry on the diagonal of the factors of `a`.
#[inline(always)]
fn could_be_zero(kind: Factorisation, a: &Matrix, size: impl Fn(usize) -> f64, j: usize) -> bool {
    let product: f64 = (0..=j).map(&size).product();
    let minor = if kind == Factorisation::Cholesky { product * product } else { product };
    size(j) < size(0) * tiny_fraction(kind, a.element().real().size())
        || minor < small_minor(a.element())
}

/// Does what [`Panel::find_zero_minors`] does, for the `factors` of one matrix. Returns the new `failure`.
///
/// # Safety
/// `original` must be readable, and `factors` must be this thread's.
#[inline(always)]
pub(in crate::cpu) unsafe fn confirm_zero_pivot(
    kind: Factorisation,
    original: &Matrix,
    factors: &Matrix,
    failure: usize,
) -> usize {
    let (diagonal, element) = (factors.diagonal(), factors.element());
    let pivot = |j: usize| diagonal.moved(j as isize * diagonal.strides().row).start();
    // SAFETY: the pivots are on the diagonal, and the caller vouches for both matrices.
    unsafe {
        let size = |j| read_entry(element, pivot(j)).l1_norm();
        let Some(j) = missed_zero_pivot(kind, original, size, failure) else { return failure };
        pivot(j).write_bytes(0, element.size());
        j + 1
    }
}

/// The first such pivot of one matrix, unless it comes after the `failure`. `size` gives the
/// magnitude of each entry on the factors' diagonal.
///
/// # Safety
/// `original` must be readable.
#[inline(always)]
pub(super) unsafe fn missed_zero_pivot(
    kind: Factorisation,
    original: &Matrix,
    size: impl Fn(usize) -> f64,
    failure: usize,
) -> Option<usize> {
    let tiny = size(0) * tiny_fraction(kind, original.element().real().size());
    (1..original.diagonal().rows().min(EXACT_COLUMNS)).find(|&j| size(j) < tiny)?;
    // SAFETY: the caller vouches for the matrix.
    unsafe { first_zero_minor(kind, original, 0) }
        .filter(|&j| could_be_zero(kind, original, &size, j) && (failure == 0 || j < failure))
}

/// The first step whose pivot is zero in exact arithmetic, if the matrix at `offset` is made of
/// small whole numbers. Each row in turn is reduced by those before it.
///
/// # Safety
/// The matrix at `offset` must be readable.
#[cold]
#[inline(never)]
unsafe fn first_zero_minor(kind: Factorisation, all: &Matrix, offset: isize) -> Option<usize> {
    let (a, is_symmetric) = (all.moved(offset), kind == Factorisation::Cholesky);
    let (n, limit) =
        (a.diagonal().rows().min(EXACT_COLUMNS), whole_limit(a.element().real().size()));
    let residue = |part: f64| {
        let is_small_and_whole = part.abs() <= limit && part == part as i64 as f64;
        is_small_and_whole.then(|| (part as i64).rem_euclid(PRIME as i64) as u64)
    };
    let entry = |i: usize, j: usize| {
        let [row, column] = if is_symmetric && j > i { [j, i] } else { [i, j] };
        let stored = a.part(row..row + 1, column..column + 1);
        // SAFETY: the entry is in `a`.
        let value = unsafe { read_entry(a.element(), stored.start()) };
        let sign = if is_symmetric { (i as f64 - j as f64).clamp(-1.0, 1.0) } else { 1.0 };
        Some((residue(value.re)? + residue(value.im * sign)? * IMAGINARY_UNIT) % PRIME)
    };
    // Most matrices end here.
    entry(0, 0)?;

    // Row `j` starts at column `j`, or is zero.
    let mut echelon = [[0; EXACT_COLUMNS]; EXACT_COLUMNS];
    let first_missing = |echelon: &[[u64; _]; _]| (0..n).find(|&j| echelon[j][j] == 0);
    for i in 0..if is_symmetric { n } else { a.rows() } {
        let mut row = [0; EXACT_COLUMNS];
        for (j, own) in row[..n].iter_mut().enumerate() {
            *own = entry(i, j)?;
        }
        for j in 0..n {
            let (pivot, factor) = (echelon[j][j], row[j]);
            if pivot == 0 && factor != 0 {
                echelon[j] = row;
                break;
            }
            for k in j..if factor == 0 { j } else { n } {
                row[k] = (row[k] * pivot + (PRIME - factor) * echelon[j][k]) % PRIME;
            }
        }
        // Without pivoting, row `i` must fill place `i`.
        if first_missing(&echelon).is_none_or(|j| is_symmetric && j == i) {
            break;
        }
    }
    first_missing(&echelon)
}
