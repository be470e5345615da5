//! What the launch code of all GPU kernels shares.

#[cfg(test)]
use warpmath_runtime::ElementType;
use warpmath_runtime::cuda::{Source, source};

/// Sums in double precision. It follows the runtime's `SCALAR` in a kernel's sources.
pub(crate) const WIDE: Source = source!("wide.cuh");

/// The types for which tests compile each kernel: the smallest and the largest.
#[cfg(test)]
pub(crate) const SAMPLE_SCALARS: [ElementType; 2] = [ElementType::F32, ElementType::ComplexF64];
