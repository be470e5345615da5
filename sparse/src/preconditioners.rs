//! Approximate inverses of a matrix. They are computed on the host, and applied on a device.

use std::marker::PhantomData;

use warpmath_device::{AnyDevice, Array, AsView, Device, Result, Scalar, View, ViewMut};
use warpmath_runtime::{Backend, RawView, RawViewMut, narrow, widen};

use crate::arguments::{Signature, square};
use crate::csr::zeros;
use crate::operator::Internal;
use crate::plan::incomplete::{cholesky, lu};
use crate::plan::levels::Triangle::{Lower, Upper};
use crate::plan::pivots::inverse_diagonal;
use crate::sweep::{Kind, Sweep};
use crate::triangular::factors::{Diagonal, Factors};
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
    /// A diagonal entry that is missing, zero or not finite is a `Singular` error that names its
    /// row.
    pub fn new(dev: &impl Device, csr: &Csr<T>) -> Result<Self> {
        const ROUTINE: &str = "Jacobi::new";
        square(ROUTINE, "the matrix", csr.shape())?;
        let (reciprocals, shift) = inverse_diagonal(ROUTINE, &csr.pattern, csr.values())?;
        Ok(Self { device: dev.to_any(), reciprocals: dev.upload(&reciprocals)?, shift })
    }
}

impl<T: Scalar> LinearOperator<T> for &Jacobi<T> {
    fn shape(&self) -> [usize; 2] {
        [self.reciprocals.shape()[0]; 2]
    }

    fn apply(&mut self, _: &AnyDevice, x: View<'_, T>, mut y: ViewMut<'_, T>) -> Result<()> {
        let (backend, shape, weights) =
            (Backend::of(&self.device), self.shape(), self.reciprocals.as_view());
        let signature =
            Signature { routine: "Jacobi::apply", names: ["x", "y"], shape, reads_output: false };
        signature.call(
            backend,
            (RawView::of(&x), &mut RawViewMut::of(&mut y)),
            [&shape[..1]; 2],
            |x, y| {
                let weigh = Sweep::new(Kind::Weigh).scaling(&[0, 0, self.shift]);
                // SAFETY: the signature has checked and admitted both.
                unsafe { weigh.run(backend, None, &[y], &[x, RawView::of(&weights)]) }
            },
        )
    }

    fn weights(&self, _: Internal) -> Option<View<'_, T>> {
        Some(self.reciprocals.as_view())
    }
}

/// IC(0): the inverse of `L Lᴴ`, where `L` has the pattern of the lower triangle.
#[derive(Debug)]
pub struct IncompleteCholesky<T> {
    factors: Factors,
    scalar: PhantomData<T>,
}

impl<T: Scalar> IncompleteCholesky<T> {
    /// Reads only the lower triangle of a Hermitian matrix.
    ///
    /// A pivot that is not positive is a `Singular` error that names its row. Even a positive
    /// definite matrix can have one; the usual cure is to factor it with a larger diagonal.
    pub fn new(dev: &impl Device, csr: &Csr<T>) -> Result<Self> {
        const ROUTINE: &str = "IncompleteCholesky::new";
        let mut factors = Factors::new(ROUTINE, dev.to_any(), csr.shape())?;
        let mut values = copy_of_values(ROUTINE, csr)?;
        cholesky(ROUTINE, &csr.pattern, &mut values)?;
        factors.push(ROUTINE, &csr.pattern, &values, Lower, Diagonal::Stored)?;
        let (pattern, mut values) = csr.pattern.transposed(ROUTINE, &values)?;
        values.iter_mut().for_each(|value| *value = narrow(widen(*value).conj()));
        factors.push(ROUTINE, &pattern, &values, Upper, Diagonal::Stored)?;
        Ok(Self { factors, scalar: PhantomData })
    }
}

/// ILU(0): the inverse of `L U`, which together have the pattern of the matrix.
#[derive(Debug)]
pub struct IncompleteLu<T> {
    factors: Factors,
    scalar: PhantomData<T>,
}

impl<T: Scalar> IncompleteLu<T> {
    /// There is no pivoting. A pivot that is missing, zero or not finite is a `Singular` error that
    /// names its row.
    pub fn new(dev: &impl Device, csr: &Csr<T>) -> Result<Self> {
        const ROUTINE: &str = "IncompleteLu::new";
        let mut factors = Factors::new(ROUTINE, dev.to_any(), csr.shape())?;
        let mut values = copy_of_values(ROUTINE, csr)?;
        lu(ROUTINE, &csr.pattern, &mut values)?;
        factors.push(ROUTINE, &csr.pattern, &values, Lower, Diagonal::Ones)?;
        factors.push(ROUTINE, &csr.pattern, &values, Upper, Diagonal::Stored)?;
        Ok(Self { factors, scalar: PhantomData })
    }
}

fn copy_of_values<T: Scalar>(routine: &str, csr: &Csr<T>) -> Result<Vec<T>> {
    let mut values = zeros(routine, csr.nnz())?;
    values.copy_from_slice(csr.values());
    Ok(values)
}

macro_rules! factored_operators {
    ($($name:ident),*) => {$(
        impl<T: Scalar> LinearOperator<T> for &$name<T> {
            fn shape(&self) -> [usize; 2] {
                self.factors.shape
            }

            fn apply(&mut self, _: &AnyDevice, x: View<T>, mut y: ViewMut<T>) -> Result<()> {
                let routine = concat!(stringify!($name), "::apply");
                self.factors.solve(routine, ["x", "y"], RawView::of(&x), &mut RawViewMut::of(&mut y))
            }
        }
    )*};
}

factored_operators!(IncompleteCholesky, IncompleteLu);
