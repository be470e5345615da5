//! What a solver needs of a matrix or a preconditioner.

use std::rc::Rc;

use warpmath_device::{AnyDevice, Result, Scalar, View, ViewMut};

use crate::backend::Partners;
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

    /// The diagonal, if that is all of it. A solver then folds it into its own passes.
    #[doc(hidden)]
    fn weights(&self, _: Internal) -> Option<View<'_, T>> {
        None
    }

    /// The processes that hold its other rows. Not part of the stable API.
    #[doc(hidden)]
    fn partners(&self) -> Option<Rc<dyn Partners>> {
        None
    }
}

/// Only this crate can name it, and so call or replace a method that takes it.
#[derive(Debug)]
pub struct Internal;

macro_rules! pointers {
    ($($pointer:ty),*) => {$(
        impl<T: Scalar, L: LinearOperator<T> + ?Sized> LinearOperator<T> for $pointer {
            fn shape(&self) -> [usize; 2] {
                L::shape(self)
            }

            fn apply(&mut self, dev: &AnyDevice, x: View<'_, T>, y: ViewMut<'_, T>) -> Result<()> {
                L::apply(self, dev, x, y)
            }

            fn weights(&self, _: Internal) -> Option<View<'_, T>> {
                L::weights(self, Internal)
            }

            fn partners(&self) -> Option<Rc<dyn Partners>> {
                L::partners(self)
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
