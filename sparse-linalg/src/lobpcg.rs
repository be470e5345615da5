//! LOBPCG, the locally optimal block preconditioned conjugate gradient method (Knyazev, 2001).

mod basis;
mod convergence;
mod iteration;
mod projected;

use std::fmt;

use warpmath_device::{AnyDevice, AsViewMut, Device, Result, Scalar, ViewMut};
use warpmath_sparse::internal::precompiled;
use warpmath_sparse::{LinearOperator, Report};

type Operator<'a, T> = Box<dyn LinearOperator<T> + 'a>;

/// Finds a few eigenpairs at one end of the spectrum of `A x = λ B x`, for a Hermitian `A` and a
/// positive definite `B`.
///
/// ```
/// use warpmath_sparse_linalg::Lobpcg;
/// use warpmath_sparse_linalg::device::{AnyDevice, Device};
/// use warpmath_sparse_linalg::sparse::{Csr, Matrix};
///
/// let dev = AnyDevice::auto()?;
/// let csr = Csr::from_triplets([50, 50], (0..50).map(|i| (i, i, 1.0 + i as f64)))?;
/// let (mut values, mut vectors) = ([0.0; 2], dev.zeros([50, 2])?);
/// Lobpcg::highest(&Matrix::new(&dev, &csr)?).solve(&dev, &mut values, &mut vectors)?;
/// assert!((values[0] - 50.0).abs() < 1e-12 && (values[1] - 49.0).abs() < 1e-12);
/// # Ok::<(), warpmath_sparse_linalg::device::Error>(())
/// ```
#[must_use = "it does nothing until `solve` is called"]
pub struct Lobpcg<'a, T> {
    a: Operator<'a, T>,
    b: Option<Operator<'a, T>>,
    preconditioner: Option<Operator<'a, T>>,
    wants_highest: bool,
    tolerance: Option<f64>,
    max_iterations: usize,
}

impl<'a, T: Scalar> Lobpcg<'a, T> {
    /// The lowest eigenvalues of `a`, in ascending order.
    pub fn lowest(a: impl LinearOperator<T> + 'a) -> Self {
        Self {
            a: Box::new(a),
            b: None,
            preconditioner: None,
            wants_highest: false,
            tolerance: None,
            max_iterations: 10_000,
        }
    }

    /// The highest eigenvalues of `a`, in descending order.
    pub fn highest(a: impl LinearOperator<T> + 'a) -> Self {
        Self { wants_highest: true, ..Self::lowest(a) }
    }

    /// Sets `B`, such as a mass matrix. By default it is the identity.
    pub fn mass(self, b: impl LinearOperator<T> + 'a) -> Self {
        Self { b: Some(Box::new(b)), ..self }
    }

    /// `m` must be positive definite. For the lowest eigenvalues it should approximate the inverse
    /// of `A`, as [`Amg`](crate::Amg) does.
    pub fn preconditioner(self, m: impl LinearOperator<T> + 'a) -> Self {
        Self { preconditioner: Some(Box::new(m)), ..self }
    }

    /// A pair has converged once `|A x - λ B x| <= relative |λ| |B x|`. For an eigenvalue that is
    /// zero within rounding, the size of the terms of `A x` stands for `|λ| |B x|`.
    ///
    /// By default it is 1e-8, or 1e-4 in single precision, and a pair also converges once its
    /// residual is only the rounding of `A x`.
    pub fn tolerance(self, relative: f64) -> Self {
        Self { tolerance: Some(relative), ..self }
    }

    /// Sets the most iterations. The default is 10,000.
    pub fn max_iterations(self, count: usize) -> Self {
        Self { max_iterations: count, ..self }
    }

    /// Finds `k` pairs, for `values` of shape `[k]` and `vectors` of shape `[rows, k]`. Both may be
    /// on `dev` or on the host. The columns of `vectors` are the start, and come out orthonormal in
    /// `B`. Zeros, or columns that depend on the others, are replaced by a fixed pseudo-random start.
    /// Any other start could hide a better eigenvalue, so some more iterations check its result.
    ///
    /// The report has the largest true residual. A `NotConverged` error carries it too, and leaves
    /// the best pairs in the arrays.
    pub fn solve(
        mut self,
        dev: &impl Device,
        values: &mut (impl AsViewMut<Elem = T::Real> + ?Sized),
        vectors: &mut (impl AsViewMut<Elem = T> + ?Sized),
    ) -> Result<Report> {
        type Solve<T> = fn(
            &mut Lobpcg<T>,
            &AnyDevice,
            ViewMut<<T as Scalar>::Real>,
            ViewMut<T>,
        ) -> Result<Report>;
        let solve = precompiled!(T => iteration::solve::<T>, Solve<T>);
        solve(&mut self, &dev.to_any(), values.as_view_mut(), vectors.as_view_mut())
    }
}

impl<T> fmt::Debug for Lobpcg<'_, T> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_struct("Lobpcg")
            .field("wants_highest", &self.wants_highest)
            .field("tolerance", &self.tolerance)
            .field("max_iterations", &self.max_iterations)
            .finish_non_exhaustive()
    }
}
