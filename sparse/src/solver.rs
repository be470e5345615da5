//! Krylov solvers: the public API.
//!
//! Each method only sequences operators and the fused vector kernels of `kernels`, so one copy of
//! it serves every backend. `cycles` restarts a method for square systems from the true
//! residual, and `runner` queues its steps.

mod bicgstab;
mod cg;
mod collective;
mod cycles;
mod failure;
mod gmres;
pub(crate) mod kernels;
pub(crate) mod lanczos;
mod lsqr;
mod minres;
mod residual;
mod runner;
mod scaling;
mod tuning;
mod workspace;

use std::fmt;
use std::marker::PhantomData;
use std::ops::ControlFlow;

use warpmath_device::{AnyDevice, AsView, AsViewMut, Device, Result, Scalar};
use warpmath_runtime::communicator::Internal;
use warpmath_runtime::{RawView, RawViewMut, typed, typed_mut};

use crate::LinearOperator;
use collective::CollectiveState;
use cycles::{Method, Settings};
use runner::{Callback, Operator, Preconditioner, Problem};
use workspace::Workspace;

/// How far a solve has come.
///
/// A solve that ends in `NotConverged` gives its report as `error.detail::<Report>()`.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Report {
    /// One iteration applies the operator once, and twice in BiCGSTAB and LSQR.
    pub iterations: usize,
    /// `|b - A x| / |b|`. A callback gets the method's own estimate of it.
    pub relative_residual: f64,
}

impl Report {
    /// For the libraries that build on this one.
    #[doc(hidden)]
    pub fn new(iterations: usize, relative_residual: f64) -> Self {
        Self { iterations, relative_residual }
    }
}

/// A method, its settings, and the workspace of its last solve, which the next one uses again.
///
/// ```
/// use std::ops::ControlFlow;
///
/// use warpmath_sparse::device::Cpu;
/// use warpmath_sparse::{Csr, IncompleteLu, Matrix, Solver};
///
/// let (dev, mut x) = (Cpu::new(), [0.0; 2]);
/// let csr = Csr::from_triplets([2, 2], [(0, 0, 2.0), (0, 1, 1.0), (1, 1, 4.0)])?;
/// let report = Solver::bicgstab()
///     .tolerance(1e-10)
///     .with(&Matrix::new(&dev, &csr)?)
///     .preconditioner(&IncompleteLu::new(&dev, &csr)?)
///     .on_iteration(|so_far| {
///         println!("{}: {:e}", so_far.iterations, so_far.relative_residual);
///         ControlFlow::Continue(())
///     })
///     .solve(&dev, &[4.0, 8.0], &mut x)?;
/// assert_eq!((x, report.iterations), ([1.0, 2.0], 1));
/// # Ok::<(), warpmath_sparse::device::Error>(())
/// ```
pub struct Solver<T> {
    settings: Settings,
    workspace: Option<Workspace>,
    scalar: PhantomData<T>,
}

impl<T: Scalar> Solver<T> {
    /// Conjugate gradients, for a Hermitian positive definite operator and preconditioner.
    pub fn cg() -> Self {
        Self::new(Method::Cg)
    }

    /// BiCGSTAB, for any square operator.
    pub fn bicgstab() -> Self {
        Self::new(Method::Bicgstab)
    }

    /// GMRES, for any square operator. It keeps one vector for each of `restart` iterations, and
    /// then starts afresh. It never leaves `x` with a larger residual than it started with, even if
    /// the operator is singular.
    pub fn gmres(restart: usize) -> Self {
        Self::new(Method::Gmres { restart, is_flexible: false })
    }

    /// Flexible GMRES, whose preconditioner may change from one iteration to the next, as an inner
    /// solve does. It keeps twice the vectors of [`gmres`](Self::gmres).
    pub fn fgmres(restart: usize) -> Self {
        Self::new(Method::Gmres { restart, is_flexible: true })
    }

    /// MINRES, for a Hermitian operator that may be indefinite. A preconditioner must be positive
    /// definite.
    pub fn minres() -> Self {
        Self::new(Method::Minres)
    }

    /// LSQR, which minimises `|b - A x|` for an operator of any shape and rank. From a start of zero
    /// it finds the solution of least norm. It takes no preconditioner.
    ///
    /// Besides the usual criterion, it succeeds once the true residual `r` meets
    /// `|Aᴴ r| <= tolerance |A| |r|`, or once only rounding keeps it from that.
    pub fn lsqr() -> Self {
        Self::new(Method::Lsqr)
    }

    fn new(method: Method) -> Self {
        let tolerance = if size_of::<T::Real>() == size_of::<f32>() { 1e-5 } else { 1e-8 };
        let settings = Settings { method, tolerance, max_iterations: None };
        Self { settings, workspace: None, scalar: PhantomData }
    }

    /// A solve succeeds once `|b - A x| <= relative_to_b |b|`. The default is 1e-8, and 1e-5 in
    /// single precision.
    #[must_use]
    pub fn tolerance(mut self, relative_to_b: f64) -> Self {
        self.settings.tolerance = relative_to_b;
        self
    }

    /// Sets the most iterations of a solve. The default is ten for each row, and at least 1000.
    #[must_use]
    pub fn max_iterations(mut self, count: usize) -> Self {
        self.settings.max_iterations = Some(count);
        self
    }

    /// Starts to describe a solve of `a x = b`.
    pub fn with<'a>(&'a mut self, a: impl LinearOperator<T> + 'a) -> Run<'a, T> {
        Run { solver: self, a: Box::new(a), preconditioner: None, callback: None }
    }
}

/// A solve that is being described.
#[must_use = "it does nothing until `solve` is called"]
pub struct Run<'a, T> {
    solver: &'a mut Solver<T>,
    a: Box<dyn LinearOperator<T> + 'a>,
    preconditioner: Option<Box<dyn LinearOperator<T> + 'a>>,
    callback: Option<Box<Callback<'a>>>,
}

impl<'a, T: Scalar> Run<'a, T> {
    /// `m` applies an approximate inverse of the operator. It does not change what the residual and
    /// the tolerance mean.
    pub fn preconditioner(self, m: impl LinearOperator<T> + 'a) -> Self {
        Self { preconditioner: Some(Box::new(m)), ..self }
    }

    /// Calls `f` after every iteration. `Break` ends the solve with that iterate, and with
    /// `NotConverged` unless it meets the tolerance.
    pub fn on_iteration(self, f: impl FnMut(&Report) -> ControlFlow<()> + 'a) -> Self {
        Self { callback: Some(Box::new(f)), ..self }
    }

    /// Starts from `x`, and returns when the solve has ended.
    ///
    /// `b` and `x` are vectors, or grids of one shape whose points are numbered in row-major order.
    /// Success is judged on the true residual. `NotConverged` says why a solve ended without it,
    /// and leaves the last iterate in `x`, which for GMRES is the best.
    pub fn solve(
        mut self,
        dev: &impl Device,
        b: &(impl AsView<Elem = T> + ?Sized),
        x: &mut (impl AsViewMut<Elem = T> + ?Sized),
    ) -> Result<Report> {
        let inverse_diagonal;
        let preconditioner = match &mut self.preconditioner {
            None => Preconditioner::None,
            Some(m) if m.inverse_diagonal(Internal).is_none() => Preconditioner::Operator(m),
            Some(m) => {
                inverse_diagonal =
                    (**m).inverse_diagonal(Internal).expect("the guard above has checked it");
                Preconditioner::Jacobi(RawView::of(&inverse_diagonal))
            }
        };
        let (device, callback) = (&dev.to_any(), self.callback.as_deref_mut().map(|f| f as _));
        let mut collective = self.a.communicator(Internal).map(CollectiveState::new);
        let problem = Problem {
            device,
            a: &mut self.a,
            preconditioner,
            callback,
            collective: collective.as_mut(),
        };
        let (Solver { settings, workspace, .. }, b, x) =
            (self.solver, &b.as_view(), &mut x.as_view_mut());
        let outcome = settings.solve(workspace, problem, RawView::of(b), &mut RawViewMut::of(x));
        match collective {
            Some(collective) => outcome.map_err(|cause| collective.share(cause)),
            None => outcome,
        }
    }
}

impl<T: Scalar> Operator for Box<dyn LinearOperator<T> + '_> {
    fn shape(&self) -> [usize; 2] {
        (**self).shape()
    }

    fn apply(&mut self, dev: &AnyDevice, x: &RawView, y: &mut RawViewMut) -> Result<()> {
        (**self).apply(dev, typed(x), typed_mut(y))
    }

    fn apply_adjoint(&mut self, dev: &AnyDevice, x: &RawView, y: &mut RawViewMut) -> Result<()> {
        (**self).apply_adjoint(dev, typed(x), typed_mut(y))
    }
}

impl<T> fmt::Debug for Solver<T> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_tuple("Solver").field(&self.settings).finish()
    }
}

impl<T> fmt::Debug for Run<'_, T> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_struct("Run").field("solver", &self.solver).finish_non_exhaustive()
    }
}
