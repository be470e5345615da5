//! Adapts the scalars of a task, which are in `f64`, to complex numbers that lie in the lanes as
//! they do in memory.

use warpmath_device::Complex64;
use warpmath_simt::complex::Interleaved;
use warpmath_simt::{Float, Lanes, Warp};

/// One value in the lanes of real parts, and another in those of imaginary parts.
#[inline(always)]
pub(super) fn alternating<T: Float, W: Warp>(warp: W, values: [f64; 2]) -> Lanes<T, W> {
    Lanes::alternating(warp, values.map(T::nearest))
}

/// Complex values that lie as they do in memory, times `factor`.
#[inline(always)]
pub(super) fn complex_times<T: Float, W: Warp>(
    values: Lanes<T, W>,
    factor: Complex64,
) -> Lanes<T, W> {
    Interleaved(values).times_fusing_re([T::nearest(factor.re), T::nearest(factor.im)]).0
}
