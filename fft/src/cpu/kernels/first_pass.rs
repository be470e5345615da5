//! The first Cooley-Tukey pass of a single transform, where it is one
//! butterfly.

use warpmath_simt::complex::{Interleaved, Split};
use warpmath_simt::{Float, Lanes, Warp};

use super::butterfly::power_of_two;

/// Transforms as many columns of a matrix of `ROWS` rows as one register holds, while their points
/// are still interleaved. Transposing the results then also splits them into real and imaginary
/// parts.
///
/// `top` is the first of these columns, whose points are multiplied by any `factors`. The transform
/// of column `i` goes to the vectors at `row(i)`.
///
/// # Safety
/// The matrix must have `columns` columns with these among them, and each `row(i)` must have room
/// for `ROWS` points.
#[inline(always)]
pub(crate) unsafe fn first_pass<T: Float, W: Warp, const ROWS: usize>(
    warp: W,
    (top, columns): (*const T, usize),
    factors: Option<Lanes<T, W>>,
    row: impl Fn(usize) -> *mut T,
) {
    let (lanes, mut results) = (Lanes::<T, W>::COUNT, [Lanes::zero(warp); ROWS]);
    power_of_two::<_, ROWS>(
        #[inline(always)]
        |j| {
            // SAFETY: the register lies in row `j` of the matrix.
            let value = unsafe { Lanes::load(warp, top.add(2 * columns * j)) };
            Interleaved(if let Some(factors) = factors { value * factors } else { value })
        },
        #[inline(always)]
        |k, value| results[k - k % lanes + Lanes::<T, W>::zip_lane(k % lanes)] = value.0,
    );
    for square in results.chunks_exact_mut(lanes) {
        Lanes::transpose(square);
    }
    for i in 0..lanes / 2 {
        let to = row(i);
        for square in 0..ROWS / lanes {
            let at = square * lanes + 2 * i;
            // SAFETY: this vector is within the `ROWS` points that the row has room for.
            unsafe {
                Split { re: results[at], im: results[at + 1] }.store(to.add(2 * square * lanes))
            };
        }
    }
}
