//! `gemv` with a matrix whose rows are contiguous. It takes the dot products of several rows at a
//! time, which share each load of `x`.

use warpmath_device::Complex64;
use warpmath_simt::{Float, Warp};

use super::chunk::Row;
use crate::plan::cpu::tuning::STREAMS;

/// Gives `finish` the dot product of each of `count` rows that are `distance` entries apart, of
/// which `first` is the first.
///
/// # Safety
/// Each of the rows must be valid, and contiguous in `a`.
#[inline(always)]
pub(super) unsafe fn gemv_by_rows<T: Float, W: Warp, const COMPLEX: bool>(
    warp: W,
    first: Row<T, COMPLEX>,
    distance: isize,
    count: usize,
    mut finish: impl FnMut(Complex64),
) {
    for top in (0..count).step_by(STREAMS) {
        let (mut sums, rows) = ([Complex64::ZERO; STREAMS], STREAMS.min(count - top));
        for chunk in first.moved([top as isize * distance, 0]).chunks() {
            // SAFETY: these rows are among the caller's.
            let own = unsafe { chunk.dots(warp, distance, rows) };
            sums.iter_mut().zip(own).for_each(|(sum, own)| *sum += own);
        }
        sums[..rows].iter().for_each(|&sum| finish(sum));
    }
}
