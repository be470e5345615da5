//! Transforms of interleaved points in registers, whose length has two coprime factors.

use warpmath_simt::complex::Interleaved;
use warpmath_simt::{Float, Lanes, Warp, unroll};

use super::butterfly::fixed;

/// The Good-Thomas prime-factor algorithm on the first `FIRST * SECOND` registers. By the Chinese
/// remainder theorem, output `k` of the second transform of row `j` is the point whose index is `j`
/// modulo `FIRST` and `k` modulo `SECOND`.
#[inline(always)]
pub(super) fn good_thomas<T: Float, W: Warp, const FIRST: usize, const SECOND: usize>(
    points: &mut [Lanes<T, W>],
) {
    let (len, mut rows) = (FIRST * SECOND, [[Interleaved(points[0]); SECOND]; FIRST]);
    unroll!(column in 0..SECOND => {
        fixed::<_, FIRST>(
            #[inline(always)]
            |leg| Interleaved(points[(leg * SECOND + column * FIRST) % len]),
            #[inline(always)]
            |j, value| rows[j][column] = value,
        );
    });
    let units = const { [unit(SECOND, FIRST), unit(FIRST, SECOND)] };
    unroll!(j in 0..FIRST => {
        if const { SECOND == 1 } {
            points[j] = rows[j][0].0;
        } else {
            fixed::<_, SECOND>(
                #[inline(always)]
                |leg| rows[j][leg],
                #[inline(always)]
                |k, value| points[(j * units[0] + k * units[1]) % len] = value.0,
            );
        }
    });
}

/// The least multiple of `factor` that is 1 modulo `modulus`.
const fn unit(factor: usize, modulus: usize) -> usize {
    let mut multiple = factor;
    while multiple % modulus != 1 % modulus {
        multiple += factor;
    }
    multiple
}
