//! What a solver needs of a matrix or a preconditioner.

use std::rc::Rc;

use warpmath_device::{AnyDevice, Result, Scalar, View, ViewMut};
use warpmath_runtime::communicator::{Communicator, Internal};
use warpmath_runtime::error;

use crate::{Matrix, Triangular};

/// A linear map. Implement it for an operator that has no matrix, or for a preconditioner, which
/// applies an approximate inverse.
///
/// ```
/// use warpmath_sparse::device::{AnyDevice, Cpu, Device, Result, View, ViewMut, ndarray::s};
/// use warpmath_sparse::{LinearOperator, Solver};
///
/// struct Reversal(usize);
///
/// impl LinearOperator<f64> for Reversal {
///     fn shape(&self) -> [usize; 2] {
///         [self.0; 2]
///     }
///
///     fn apply(&mut self, dev: &AnyDevice, x: View<f64>, mut y: ViewMut<f64>) -> Result<()> {
///         dev.copy(&x.slice(s![..;-1])?, &mut y)
///     }
/// }
///
/// let mut x = [0.0; 3];
/// Solver::gmres(10).with(Reversal(3)).solve(&Cpu::new(), &[1.0, 2.0, 3.0], &mut x)?;
/// assert!((x[0] - 3.0).abs() < 1e-12);
/// # Ok::<(), warpmath_sparse::device::Error>(())
/// ```
pub trait LinearOperator<T: Scalar> {
    /// The lengths of `y` and of `x`.
    fn shape(&self) -> [usize; 2];

    /// `y = A x`, without reading `y`. Both are on `dev`, where the work need only be queued.
    fn apply(&mut self, dev: &AnyDevice, x: View<'_, T>, y: ViewMut<'_, T>) -> Result<()>;

    /// `y = Aᴴ x`, which only LSQR needs. By default it is an `InvalidArgument` error.
    fn apply_adjoint(&mut self, dev: &AnyDevice, x: View<'_, T>, y: ViewMut<'_, T>) -> Result<()> {
        let _ = (dev, x, y);
        Err(error!(
            InvalidArgument,
            "apply_adjoint: the operator has no adjoint; expected a `Matrix`, or an operator that \
             implements this method"
        ))
    }

    /// The diagonal of a Jacobi preconditioner, which a solver fuses into its vector kernels.
    #[doc(hidden)]
    fn inverse_diagonal(&self, _: Internal) -> Option<View<'_, T>> {
        None
    }

    /// The processes that hold the other rows of a distributed operator.
    #[doc(hidden)]
    fn communicator(&self, _: Internal) -> Option<Rc<dyn Communicator>> {
        None
    }
}

macro_rules! pointers {
    ($($pointer:ty),*) => {$(
        impl<T: Scalar, L: LinearOperator<T> + ?Sized> LinearOperator<T> for $pointer {
            fn shape(&self) -> [usize; 2] {
                L::shape(self)
            }

            fn apply(&mut self, dev: &AnyDevice, x: View<'_, T>, y: ViewMut<'_, T>) -> Result<()> {
                L::apply(self, dev, x, y)
            }

            fn apply_adjoint(&mut self, dev: &AnyDevice, x: View<'_, T>, y: ViewMut<'_, T>) -> Result<()> {
                L::apply_adjoint(self, dev, x, y)
            }

            fn inverse_diagonal(&self, _: Internal) -> Option<View<'_, T>> {
                L::inverse_diagonal(self, Internal)
            }

            fn communicator(&self, _: Internal) -> Option<Rc<dyn Communicator>> {
                L::communicator(self, Internal)
            }
        }
    )*};
}
pointers!(&mut L, Box<L>);

impl<T: Scalar> LinearOperator<T> for &Matrix<T> {
    fn shape(&self) -> [usize; 2] {
        Matrix::shape(self)
    }

    fn apply(&mut self, _: &AnyDevice, x: View<'_, T>, mut y: ViewMut<'_, T>) -> Result<()> {
        self.spmv(T::one(), &x, T::zero(), &mut y)
    }

    fn apply_adjoint(
        &mut self,
        _: &AnyDevice,
        x: View<'_, T>,
        mut y: ViewMut<'_, T>,
    ) -> Result<()> {
        self.spmv_adjoint(T::one(), &x, T::zero(), &mut y)
    }
}

/// Applies the inverse, as a preconditioner does.
impl<T: Scalar> LinearOperator<T> for &Triangular<T> {
    fn shape(&self) -> [usize; 2] {
        Triangular::shape(self)
    }

    fn apply(&mut self, _: &AnyDevice, x: View<'_, T>, mut y: ViewMut<'_, T>) -> Result<()> {
        self.solve(&x, &mut y)
    }
}
