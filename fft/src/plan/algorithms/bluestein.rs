//! The tables of Bluestein's algorithm (the chirp z-transform), which turns a transform of any
//! length `n` into a circular [correlation](super::correlation) of a smooth, padded length.
//!
//! Let `a[j] = x[j] chirp[j]`, followed by zeros. Point `k` of the transform is then `chirp[k]`
//! times point `padded - 1 - k` of the correlation of `a`.

use warpmath_device::{Complex64, Result};

use super::correlation::{HostTransform, weights};
use crate::plan::numbers::{mul_mod, smooth_multiples};
use crate::plan::roots::Roots;
use crate::plan::try_table;

/// How many smooth padded lengths a cost model compares.
const CANDIDATES: usize = 6;

pub(crate) struct BluesteinTables {
    /// `exp(-πi j² / n)` for each point `j`.
    pub chirp: Vec<Complex64>,
    /// The weights of the correlation.
    pub weights: Vec<Complex64>,
}

impl BluesteinTables {
    pub fn new(len: usize, padded: usize, transform: HostTransform) -> Result<Self> {
        let mut chirp = try_table(len, |_| Complex64::ZERO)?;
        let roots = Roots::new(2 * len)?;
        for (j, factor) in chirp.iter_mut().enumerate() {
            *factor = roots.at(mul_mod(j, j, 2 * len));
        }
        // Input `j` meets output `k` at point `j + padded - 1 - k` of the kernel.
        let kernel = |i: usize| {
            let distance = (i + 1).min(padded - 1 - i);
            chirp.get(distance).map_or(Complex64::ZERO, Complex64::conj)
        };
        let weights = weights(padded, kernel, transform)?;
        Ok(Self { chirp, weights })
    }
}

/// The shortest correlation for `len` points. It is one below the usual `2 len - 1`, because the
/// chirp is even and its two ends can share a point.
pub(crate) fn least_padded_len(len: usize) -> usize {
    2 * len - 2
}

/// The shortest few padded lengths that are smooth multiples of `step`, and the next power of two.
pub(crate) fn padded_lens(len: usize, step: usize) -> impl Iterator<Item = usize> {
    let least = least_padded_len(len);
    smooth_multiples(step, least).take(CANDIDATES).chain([least.next_power_of_two()])
}
