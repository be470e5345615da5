//! The Jacobi preconditioner.

use warpmath_device::{AnyDevice, Array, AsView, Device, Result, Scalar, View, ViewMut};
use warpmath_runtime::communicator::Internal;
use warpmath_runtime::{Backend, ElementType, RawView, RawViewMut};

use crate::common::arguments::{Signature, square};
use crate::common::precision::Precision;
use crate::common::precompiled::precompiled;
use crate::csr::{Pattern, zeros};
use crate::solver::kernels::{FusedVectorOp, VectorKernel};
use crate::triangular::pivots::{Pivot, exponent};
use crate::{Csr, LinearOperator};

/// The inverse of the diagonal.
#[derive(Debug)]
pub struct Jacobi<T> {
    device: AnyDevice,
    /// The inverse is these times `2^shift`. A constant factor does not change a solve.
    reciprocals: Array<T>,
    shift: i32,
}

impl<T: Scalar> Jacobi<T> {
    /// Inverts the diagonal of `csr`. An entry that is missing, zero or not finite is a `Singular`
    /// error, whose index is its row.
    pub fn new(dev: &impl Device, csr: &Csr<T>) -> Result<Self> {
        const ROUTINE: &str = "Jacobi::new";
        square(ROUTINE, "the matrix", csr.shape())?;
        type Invert<T> = fn(&str, &Pattern, &[T]) -> Result<(Vec<T>, i32)>;
        let invert = precompiled!(T => invert_diagonal::<T>, Invert<T>);
        let (reciprocals, shift) = invert(ROUTINE, &csr.pattern, csr.values())?;
        Ok(Self { device: dev.to_any(), reciprocals: dev.upload(&reciprocals)?, shift })
    }
}

impl<T: Scalar> LinearOperator<T> for &Jacobi<T> {
    fn shape(&self) -> [usize; 2] {
        [self.reciprocals.shape()[0]; 2]
    }

    fn apply(&mut self, _: &AnyDevice, x: View<'_, T>, mut y: ViewMut<'_, T>) -> Result<()> {
        let (backend, shape, inverse_diagonal) =
            (Backend::of(&self.device), self.shape(), self.reciprocals.as_view());
        let signature =
            Signature { routine: "Jacobi::apply", names: ["x", "y"], shape, reads_output: false };
        signature.call(
            backend,
            (RawView::of(&x), &mut RawViewMut::of(&mut y)),
            [&shape[..1]; 2],
            |x, y| {
                let op = FusedVectorOp::new(VectorKernel::ApplyJacobi).scaling(&[0, 0, self.shift]);
                // SAFETY: the signature has checked and acquired both.
                unsafe { op.run(backend, None, &[y], &[x, RawView::of(&inverse_diagonal)]) }
            },
        )
    }

    fn inverse_diagonal(&self, _: Internal) -> Option<View<'_, T>> {
        Some(self.reciprocals.as_view())
    }
}

/// The inverse of the diagonal, as `2^shift` times a weight for each row, and that shift. It is 0
/// unless some reciprocal would leave the normal range.
fn invert_diagonal<T: Scalar>(
    routine: &str,
    pattern: &Pattern,
    values: &[T],
) -> Result<(Vec<T>, i32)> {
    let limit = Precision::of(ElementType::of::<T>()).limit;
    let mut weights = zeros::<T>(routine, pattern.shape[0])?;
    let (names, mut least, mut most) = ([routine, "diagonal"], 0, 0);
    for (row, weight) in weights.iter_mut().enumerate() {
        *weight = Pivot::new(names, pattern, values, row)?.value;
        (least, most) = (least.min(exponent(*weight)), most.max(exponent(*weight)));
    }
    let shift = (limit - 2 - most).min(0).max(-limit - least);
    for (row, weight) in weights.iter_mut().enumerate() {
        let pivot = Pivot::accepted(names, *weight, row);
        // A weight may lose two bits to underflow, but only beside one that would overflow.
        if exponent(pivot.value) + shift > limit + 1 {
            return Err(pivot.refusal("one that is less far above the smallest on the diagonal"));
        }
        *weight = pivot.inverse(shift);
    }
    Ok((weights, shift))
}
