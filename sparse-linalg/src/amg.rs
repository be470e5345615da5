//! Algebraic multigrid by smoothed aggregation (Vaněk, Mandel and Brezina, 1996).

mod coarsest;
mod cpu;
mod cuda;
mod galerkin;
mod hierarchy;
mod prolongator;
mod steps;
mod tuning;

use std::fmt;

use warpmath_device::{AnyDevice, AsView, Result, Scalar, View, ViewMut};
use warpmath_runtime::{RawView, RawViewMut};
use warpmath_sparse::internal::{RawCsr, precompiled};
use warpmath_sparse::{DeviceCsr, LinearOperator};

use hierarchy::Hierarchy;

/// One V-cycle of algebraic multigrid, as a preconditioner for a Hermitian matrix that is positive
/// definite or semidefinite.
///
/// It is built and applied on the matrix's device, and gives the same bits there every time. A
/// diagonal entry that is negative, or zero in a row that has other values, is a `Singular` error,
/// whose index is its row. So is a value that is not finite.
pub struct Amg<T>(Hierarchy<T>);

/// The size of one matrix of an [`Amg`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Level {
    /// Its order.
    pub rows: usize,
    /// Its stored entries.
    pub nnz: usize,
}

impl<T: Scalar> Amg<T> {
    /// For a scalar problem such as diffusion, in which a constant vector has little energy.
    pub fn new(a: &DeviceCsr<T>) -> Result<Self> {
        Self::build("Amg::new", a, None)
    }

    /// For a system such as elasticity, in which each node has `block_size` consecutive unknowns.
    ///
    /// The columns of `vectors`, which is `[rows, k]` with `k` up to 32, are the vectors of little
    /// energy, such as the rigid motions. They may be on the host or on the matrix's device.
    pub fn with_near_null_space(
        a: &DeviceCsr<T>,
        block_size: usize,
        vectors: &(impl AsView<Elem = T> + ?Sized),
    ) -> Result<Self> {
        let vectors = vectors.as_view();
        Self::build("Amg::with_near_null_space", a, Some((block_size, RawView::of(&vectors))))
    }

    fn build(routine: &str, a: &DeviceCsr<T>, given: Option<(usize, &RawView)>) -> Result<Self> {
        type Build<T> = fn(&str, &RawCsr, Option<(usize, &RawView)>) -> Result<Hierarchy<T>>;
        precompiled!(T => Hierarchy::<T>::new, Build<T>)(routine, a.raw(), given).map(Self)
    }

    /// Takes a matrix with new values, and keeps the aggregates and the prolongators. That suits
    /// values that have changed little, or by a smooth factor.
    ///
    /// It is quickest for the same [`DeviceCsr`], but takes any of the same shape on the same device.
    pub fn refresh(&mut self, a: &DeviceCsr<T>) -> Result<()> {
        type Refresh<T> = fn(&mut Hierarchy<T>, &str, &RawCsr) -> Result<()>;
        precompiled!(T => Hierarchy::<T>::refresh, Refresh<T>)(&mut self.0, "Amg::refresh", a.raw())
    }

    /// Its matrices, the finest first.
    pub fn levels(&self) -> Vec<Level> {
        self.0.levels().collect()
    }

    /// The entries of all its matrices, as a multiple of those of the finest.
    pub fn operator_complexity(&self) -> f64 {
        let levels = self.levels();
        1.0 + levels[1..].iter().map(|level| level.nnz as f64 / levels[0].nnz as f64).sum::<f64>()
    }

    /// The memory that it holds on its device.
    pub fn bytes(&self) -> usize {
        self.0.bytes()
    }
}

impl<T: Scalar> LinearOperator<T> for &Amg<T> {
    fn shape(&self) -> [usize; 2] {
        self.0.shape()
    }

    fn apply(&mut self, _: &AnyDevice, x: View<'_, T>, mut y: ViewMut<'_, T>) -> Result<()> {
        type Apply<T> = fn(&Hierarchy<T>, &RawView, &mut RawViewMut) -> Result<()>;
        let apply = precompiled!(T => Hierarchy::<T>::apply, Apply<T>);
        apply(&self.0, RawView::of(&x), &mut RawViewMut::of(&mut y))
    }
}

impl<T: Scalar> fmt::Debug for Amg<T> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_struct("Amg").field("levels", &self.levels()).finish()
    }
}
