//! Division by a pivot, for the LU kernels that have one matrix in their lanes.

use warpmath_device::Complex64;
use warpmath_simt::Float;

use crate::plan::{SafeRange, scale_and_inverse};

/// `|re| + |im|`
#[inline(always)]
pub(super) fn l1_norm<T: Float, const COMPLEX: bool>(value: [T; 2]) -> f64 {
    let [re, im] = value.map(|part| Into::<f64>::into(part).abs());
    if COMPLEX { re + im } else { re }
}

/// What multiplies the entries `below` a pivot to divide them by it. For a tiny or huge pivot, it
/// first scales them. Dividing by zero gives zero, and `failure` then notes the first such `step`.
///
/// # Safety
/// The parts of the entries `below` must be this thread's.
#[inline(always)]
pub(super) unsafe fn multiplier<T: Float, const COMPLEX: bool>(
    pivot: [T; 2],
    below: impl Iterator<Item = *mut T>,
    step: usize,
    failure: &mut usize,
) -> [T; 2] {
    let [re, im]: [f64; 2] = pivot.map(Into::into);
    if SafeRange::of(size_of::<T>()).scale_for(l1_norm::<T, COMPLEX>(pivot)) != 1.0 {
        // SAFETY: the caller vouches for the entries.
        return unsafe { scaled_multiplier(Complex64::new(re, im), below, step, failure) };
    }
    let square = re * re + im * im;
    if COMPLEX { [re / square, -im / square] } else { [1.0 / re, 0.0] }.map(T::nearest)
}

/// # Safety
/// The parts of the entries `below` must be this thread's.
#[cold]
unsafe fn scaled_multiplier<T: Float>(
    pivot: Complex64,
    below: impl Iterator<Item = *mut T>,
    step: usize,
    failure: &mut usize,
) -> [T; 2] {
    if pivot == Complex64::ZERO {
        *failure = if *failure == 0 { step + 1 } else { *failure };
        return [T::ZERO; 2];
    }
    let (scale, inverse) = scale_and_inverse(pivot, size_of::<T>());
    // SAFETY: the caller vouches for the entries.
    below.for_each(|part| unsafe { *part = *part * T::nearest(scale) });
    [inverse.re, inverse.im].map(T::nearest)
}
