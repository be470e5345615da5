//! The CPU's kernels.

mod blocks;
mod diagonals;
pub(crate) mod extremes;
pub(crate) mod moves;
mod operands;
mod pack;
pub(crate) mod product;
mod slices;
pub(crate) mod sweeps;
mod tiles;
pub(crate) mod triangular;

/// Evaluates an expression with `S` as the scalar type that `element` names.
macro_rules! for_scalar {
    ($element:expr, $S:ident => $body:expr) => {{
        use warpmath_runtime::ElementType;
        use warpmath_device::{Complex32, Complex64};
        for_scalar!(@ $element, $S, $body, F32 f32, F64 f64, ComplexF32 Complex32, ComplexF64 Complex64)
    }};
    (@ $element:expr, $S:ident, $body:expr, $($variant:ident $type:ty),*) => {
        match $element {
            $(ElementType::$variant => {
                type $S = $type;
                $body
            })*
            other => unreachable!("{other} is no scalar"),
        }
    };
}
use for_scalar;
