//! Axes as callers give them.

use warpmath_device::Result;
use warpmath_runtime::resolve_axes;

pub(crate) fn resolve(routine: &str, axes: &[isize], shape: &[usize]) -> Result<Vec<usize>> {
    resolve_axes(routine, "axes", axes, shape)
}

/// Every axis of `shape`.
pub(crate) fn all(shape: &[usize]) -> Vec<isize> {
    (0..shape.len() as isize).collect()
}
