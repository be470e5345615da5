//! Finds the pivots of a whole-number matrix that are zero but for rounding. See
//! [`singular`](crate::plan::singular).

use warpmath_simt::{Float, Lanes, Warp};

use super::lanewise::Offsets;
use super::number::{Number, constant, only_lane};
use super::panel::{Failures, Panel};
use super::partial::read;
use crate::plan::singular::whole_limit;
use crate::plan::{Factorisation, Matrix, epsilon};

impl<T: Float, W: Warp, const COMPLEX: bool> Panel<T, W, COMPLEX> {
    /// Makes each lane's first such pivot zero, and notes it in `failures`.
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
        let (a, steps) = (self.entries, self.top.min(self.shape[1]));
        // The diagonal of a Cholesky factor has the roots of the pivots.
        let limit = whole_limit(size_of::<T>());
        let fraction = 1.0 / if kind == Factorisation::Cholesky { limit.sqrt() } else { limit };
        // SAFETY: the diagonal is in the panel, and the caller vouches for the originals.
        unsafe {
            let (first, mut least) = (a.get(0, 0).magnitude(), constant(a.warp, f64::INFINITY));
            for j in 1..steps {
                let size = a.get(j, j).magnitude();
                least = size.below(least).select(size, least);
            }
            let suspects = least.below(first * constant(a.warp, fraction)).votes();
            if suspects != 0 {
                a.warp.codelet(
                    #[inline(always)]
                    move || self.examine(kind, suspects, original, offsets, failures),
                );
            }
        }
    }

    /// `suspects` has a bit for each lane with a tiny pivot.
    #[inline(always)]
    unsafe fn examine(
        self,
        kind: Factorisation,
        suspects: u32,
        original: &Matrix,
        offsets: &Offsets,
        failures: &mut Failures,
    ) {
        let (a, steps) = (self.entries, self.top.min(self.shape[1]));
        for lane in (0..Lanes::<T, W>::COUNT).filter(|lane| suspects >> lane & 1 == 1) {
            // SAFETY: the caller vouches for the originals.
            let largest = unsafe { largest_if_whole(kind, &original.moved(offsets[lane])) };
            let Some(largest) = largest else { continue };
            let (noise, mut minor) = (steps as f64 * epsilon(size_of::<T>()) * largest, 1.0);
            for j in 0..if failures[lane] == 0 { steps } else { failures[lane] as usize - 1 } {
                // SAFETY: the diagonal is in the panel.
                let entry = unsafe { a.get(j, j) };
                let square: f64 = entry.square().as_slice()[lane].into();
                let pivot = if kind == Factorisation::Lu { square.sqrt() } else { square };
                minor *= pivot;
                if minor < 0.5 || pivot <= noise {
                    let zero = Number::real(Lanes::zero(a.warp));
                    // SAFETY: the diagonal is in the panel.
                    unsafe { a.set(j, j, zero.or(only_lane(a.warp, lane), entry)) };
                    failures[lane] = j as u32 + 1;
                    break;
                }
            }
        }
    }
}

/// The largest part of any entry that `kind` reads, if all of them are small whole numbers.
///
/// # Safety
/// `a` must be readable.
#[cold]
unsafe fn largest_if_whole(kind: Factorisation, a: &Matrix) -> Option<f64> {
    let (limit, mut largest) = (whole_limit(a.element.real().size()), 0f64);
    for i in 0..a.rows() {
        for j in 0..if kind == Factorisation::Cholesky { i + 1 } else { a.columns() } {
            // SAFETY: the entry is in `a`.
            let entry = unsafe { read(a.element, a.part(i..i + 1, j..j + 1).origin.add(0)) };
            for part in [entry.re.abs(), entry.im.abs()] {
                largest = (part <= limit && part == part.trunc()).then(|| largest.max(part))?;
            }
        }
    }
    Some(largest)
}
