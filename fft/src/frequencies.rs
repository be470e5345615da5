//! The frequencies of a spectrum's points, and lengths that are fast.

use warpmath_device::Result;
use warpmath_runtime::{ensure, error};

use crate::plan::numbers::smooth_multiples;
use crate::plan::try_table;

/// The frequency of each point in the transform of `n` samples that are `spacing` apart: zero, the
/// positive ones, and then the negative ones.
pub fn fftfreq(n: usize, spacing: f64) -> Result<Vec<f64>> {
    let step = resolution("fftfreq", n, spacing)?;
    try_table(n, |k| if k < n.div_ceil(2) { k as f64 * step } else { (n - k) as f64 * -step })
}

/// The frequencies of the `n / 2 + 1` points in the transform of `n` real samples.
pub fn rfftfreq(n: usize, spacing: f64) -> Result<Vec<f64>> {
    let step = resolution("rfftfreq", n, spacing)?;
    try_table(n / 2 + 1, |k| k as f64 * step)
}

fn resolution(routine: &str, n: usize, spacing: f64) -> Result<f64> {
    ensure!(n > 0, InvalidArgument, "{routine}: `n` is 0; expected at least 1");
    ensure!(
        spacing.is_finite() && spacing != 0.0,
        InvalidArgument,
        "{routine}: `spacing` is {spacing}; expected a finite number other than 0"
    );
    Ok(1.0 / (n as f64 * spacing))
}

/// The length to pad `n` points to, for a fast real or complex transform on any device: the least
/// even number from `n` on that has no prime factor above 7. It is 1 for 0 and 1.
pub fn next_fast_len(n: usize) -> Result<usize> {
    let fast = if n <= 1 { Some(1) } else { smooth_multiples(2, n).next() };
    fast.ok_or_else(|| error!(TooLarge, "next_fast_len: `n` is {n}; no fast length is that long"))
}
