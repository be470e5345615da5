//! Axis numbers as callers give them, which count from the end if they are negative.

use warpmath_device::Result;
use warpmath_runtime::resolve_axes;

/// Checks `axes` against `shape`, and returns them counted from the front.
pub(crate) fn resolve(routine: &str, axes: &[isize], shape: &[usize]) -> Result<Vec<usize>> {
    resolve_axes(routine, "axes", axes, shape)
}

/// Every axis of `shape`.
pub(crate) fn all(shape: &[usize]) -> Vec<isize> {
    (0..shape.len() as isize).collect()
}
