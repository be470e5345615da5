//! When the factors of a matrix show it to be singular.
//!
//! # To working precision
//!
//! One step of inverse iteration gives approximate singular vectors. `v = U⁻¹ e`, where each sign
//! in `e` is chosen to make `v` grow, as in LINPACK's condition estimator. Then `u = (L U)⁻ᴴ v`.
//! The matrix is singular if the rounding errors in its factors could cancel `uᴴ L U v = |v|²`.
//!
//! Those errors are in proportion to the terms `u_i l_ik u_kj v_j`, so their size is taken as the
//! root of the sum of the terms' squares. Scaling rows and columns leaves every term the same, so
//! the test does not depend on a perfect equilibration. In QR each column has an error in
//! proportion to its norm, in any direction, so `|u|` stands for every `u_i l_ik`.
//!
//! # Exactly
//!
//! LAPACK finds a zero pivot only when its roundings happen to cancel, and other roundings find
//! other ones. So a factorisation that meets a tiny pivot looks at whether its matrix is made of
//! small whole numbers. If it is, Gaussian elimination modulo a prime finds the first pivot that is
//! zero in exact arithmetic, and that one is made zero. It is kept if it is not tiny and its minor
//! is large, since that minor is then a multiple of the prime by chance.

use warpmath_runtime::ElementType;

use super::{SafeRange, epsilon, power_of_two};
use crate::engine::Factorisation;

/// The first columns of a matrix, to which the exact test is limited.
pub(crate) const EXACT_COLUMNS: usize = 16;
/// A minor that is not zero is a multiple of it about once in 10^9 times.
pub(crate) const PRIME: u64 = 998_244_353;
/// A square root of -1 modulo [`PRIME`].
pub(crate) const IMAGINARY_UNIT: u64 = 911_660_635;

/// The largest whole number that counts as small, in the real type of this size. A pivot is tiny
/// if the first is so many times as large.
#[inline(always)]
pub(crate) const fn whole_limit(real_bytes: usize) -> f64 {
    power_of_two(if real_bytes == 8 { 20 } else { 10 })
}

/// Half the least magnitude of a number of this type that is zero modulo [`PRIME`], apart from zero.
#[inline(always)]
pub(crate) fn small_minor(element: ElementType) -> f64 {
    let prime = PRIME as f64;
    0.5 * if element == element.real() { prime } else { prime.sqrt() }
}

/// The size of the entries of `e`. A small one leaves `v` room to grow before its squares overflow.
#[inline(always)]
pub(crate) fn probe_size(real_bytes: usize) -> f64 {
    SafeRange::of(real_bytes).limit.sqrt().recip()
}

/// The rounding error of a factorisation of `[m, n]`, as a multiple of the root sum of squares.
///
/// It leaves a margin over the largest errors that singular matrices show. The sums of a reflection
/// run down the rows, and their errors add up where a column is constant. QR only picks out the
/// least-squares problems whose rank is then found by elimination, so it also allows for errors in the data.
pub(crate) fn tolerance(kind: Factorisation, [m, n]: [usize; 2], real_bytes: usize) -> f64 {
    let [m, n] = [m as f64, n as f64];
    epsilon(real_bytes)
        * match kind {
            Factorisation::Qr => {
                3.0 + n.sqrt() + (m / 8.0).clamp(13.0, 32.0) + 2.0 * m.sqrt().sqrt()
            }
            _ => 3.0 * n.sqrt().sqrt(),
        }
}

/// A row or a column of a least-squares problem may be so many times smaller than the largest by a
/// cancellation, as in centred data, and so have the largest one's rounding errors.
pub(crate) const CANCELLATION: f64 = 16.0;

/// How much a cancellation can add to the error of a whole tall matrix.
///
/// A margin costs ill-conditioned problems their rank, so there is none where it is not needed. A few rows
/// count for little among many entries, and a row of `n` entries is `k` times too small by chance
/// about once in `k^(n - 1)` times.
pub(crate) fn cancellation_margin([m, n]: [usize; 2]) -> f64 {
    let by_chance = 256f64.powf((n as f64 - 1.0).recip());
    (2048.0 / (m as f64 * n as f64)).min(by_chance).clamp(1.0, CANCELLATION)
}

/// The rounding error of an entry in an elimination with complete pivoting, as a multiple of its
/// largest term. It leaves a margin for the errors of the multipliers.
pub(crate) fn term_tolerance(real_bytes: usize) -> f64 {
    8.0 * epsilon(real_bytes)
}
