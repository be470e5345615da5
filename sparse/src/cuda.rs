//! Launches the GPU's kernels.

pub(crate) mod extremes;
pub(crate) mod moves;
pub(crate) mod product;
pub(crate) mod sweeps;
pub(crate) mod triangular;

use warpmath_runtime::ElementType;
use warpmath_runtime::cuda::{Parameters, Source, source};

const SCALAR: Source = source!("cuda/scalar.cuh");

/// Those of `scalar.cuh`.
fn scalar_parameters(scalar: ElementType) -> Parameters {
    Parameters::new().element("Scalar", scalar).element("Real", scalar.real())
}

/// The type's name within that of a kernel.
fn short_name(element: ElementType) -> String {
    format!("{}{}", if element == element.real() { 'f' } else { 'c' }, 8 * element.size())
}

#[cfg(test)]
const SAMPLE_SCALARS: [ElementType; 2] = [ElementType::F32, ElementType::ComplexF64];
