//! Balances one matrix by a diagonal similarity, so that scaling it down does not lose its small entries.
//!
//! This is Osborne's iteration in the maximum norm. It works on exponents, since the entries may span the whole
//! range. All indices move at once, as on a GPU, and by half a step, with which no entry passes the largest.

use warpmath_device::{Complex64, Scalar};
use warpmath_runtime::{narrow, widen};

use crate::decomposition::tuning::MAX_BALANCING_SWEEPS;
use crate::scalar::{exponent_of, size};

/// The exponents of the diagonal `D` in `D⁻¹ A D`.
pub(super) struct Balance(Vec<i32>);

impl Balance {
    /// Leaves alone the entries that are below 1 or below the diagonal's, since those cause no squarings.
    pub fn of<S: Scalar>(n: usize, a: impl Fn(usize, usize) -> S) -> Self {
        let mut exponents = vec![0; n];
        for _ in 0..MAX_BALANCING_SWEEPS {
            let balanced = |i: usize, j: usize| match size(a(i, j)) {
                0.0 => 0,
                own => (exponent_of(own) + exponents[j] - exponents[i]).max(0),
            };
            let moved = |i: usize| {
                let row = (0..n).map(|j| balanced(i, j)).fold(0, i32::max);
                let column = (0..n).map(|j| balanced(j, i)).fold(0, i32::max);
                exponents[i] + (row - column) / 4
            };
            let next = Vec::from_iter((0..n).map(moved));
            if next == exponents {
                break;
            }
            exponents = next;
        }
        Self(exponents)
    }

    /// The entry of `D⁻¹ A D`, given that of `A`. With the indices exchanged, it goes the other way.
    pub fn apply<S: Scalar>(&self, i: usize, j: usize, entry: S) -> S {
        let Complex64 { re, im } = widen(entry);
        let [re, im] = [re, im].map(|part| libm::scalbn(part, self.0[j] - self.0[i]));
        narrow(Complex64::new(re, im))
    }
}
