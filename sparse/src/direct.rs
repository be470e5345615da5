//! Direct sparse factorisations on the host, through the faer crate.

mod factors;

use std::fmt;
use std::marker::PhantomData;

use warpmath_device::{AnyDevice, AsView, AsViewMut, Device, Result, Scalar, View, ViewMut};
use warpmath_runtime::{Backend, RawView, RawViewMut};

use crate::common::precompiled::precompiled;
use crate::{Csr, LinearOperator};
use factors::{Factors, Kind};

macro_rules! direct_solver {
    ($(#[$type_doc:meta])* $name:ident, $(#[$new_doc:meta])* new) => {
        $(#[$type_doc])*
        pub struct $name<T>(Box<dyn Factors>, PhantomData<T>);

        impl<T: Scalar> $name<T> {
            $(#[$new_doc])*
            pub fn new(csr: &Csr<T>) -> Result<Self> {
                let routine = concat!(stringify!($name), "::new");
                factorise(routine, csr, Kind::$name).map(|factors| Self(factors, PhantomData))
            }

            /// Solves `A x = b`, with iterative refinement. The vectors may be on `dev` or on the host, which does the work.
            pub fn solve(
                &self,
                dev: &impl Device,
                b: &(impl AsView<Elem = T> + ?Sized),
                x: &mut (impl AsViewMut<Elem = T> + ?Sized),
            ) -> Result<()> {
                let (routine, b, x) = (concat!(stringify!($name), "::solve"), &b.as_view(), &mut x.as_view_mut());
                self.0.solve(routine, Backend::of(dev), RawView::of(b), &mut RawViewMut::of(x))
            }
        }

        /// Applies the inverse, as a preconditioner does.
        impl<T: Scalar> LinearOperator<T> for &$name<T> {
            fn shape(&self) -> [usize; 2] {
                [self.0.order(); 2]
            }

            fn apply(&mut self, dev: &AnyDevice, x: View<'_, T>, mut y: ViewMut<'_, T>) -> Result<()> {
                self.solve(dev, &x, &mut y)
            }
        }

        impl<T> fmt::Debug for $name<T> {
            fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
                f.debug_struct(stringify!($name)).field("order", &self.0.order()).finish()
            }
        }
    };
}

direct_solver! {
    /// The LU factors of a square matrix, with partial pivoting and an order that limits their fill.
    ///
    /// ```
    /// use warpmath_sparse::device::Cpu;
    /// use warpmath_sparse::{Csr, Lu};
    ///
    /// let (csr, mut x) = (Csr::from_triplets([2, 2], [(0, 1, 2.0), (1, 0, 4.0)])?, [0.0; 2]);
    /// Lu::new(&csr)?.solve(&Cpu::new(), &[2.0, 8.0], &mut x)?;
    /// assert_eq!(x, [2.0, 1.0]);
    /// # Ok::<(), warpmath_sparse::device::Error>(())
    /// ```
    Lu,
    /// Equilibrates and factorises `csr`. If it is singular to working precision, or has a value
    /// that is not finite, the error is `Singular`.
    new
}

direct_solver! {
    /// The Cholesky factor of a Hermitian positive definite matrix, in an order that limits its fill.
    Cholesky,
    /// Equilibrates and factorises `csr`, of which it reads only the lower triangle. If that is not
    /// positive definite to working precision, the error is `Singular`.
    new
}

fn factorise<T: Scalar>(routine: &str, csr: &Csr<T>, kind: Kind) -> Result<Box<dyn Factors>> {
    type Factorise<T> = fn(&str, &Csr<T>, Kind) -> Result<Box<dyn Factors>>;
    precompiled!(T => factors::new::<T>, Factorise<T>)(routine, csr, kind)
}
