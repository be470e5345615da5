//! Incomplete LU factorisation with no fill, ILU(0), in the IKJ order of Gaussian elimination.

use std::marker::PhantomData;

use warpmath_device::{AnyDevice, AsView, Device, Result, Scalar, View, ViewMut};
use warpmath_runtime::memory::reserve_exact;
use warpmath_runtime::{RawView, RawViewMut};

use super::incomplete::{Incomplete, Kind};
use super::intersection::for_each_match;
use crate::csr::Pattern;
use crate::triangular::pivots::{Pivot, Reciprocal};
use crate::triangular::plan::Triangle::{Lower, Upper};
use crate::{Csr, LinearOperator};

/// ILU(0): the inverse of `L U`, which together have the pattern of the matrix.
#[derive(Debug)]
pub struct IncompleteLu<T> {
    inner: Incomplete,
    scalar: PhantomData<T>,
}

impl<T: Scalar> IncompleteLu<T> {
    /// Factorises `csr` without pivoting, and with a [`shift`](Self::shift) if a pivot is zero.
    ///
    /// No shift helps where the diagonal entry is zero or missing too, or the pivot is not finite.
    /// That is a `Singular` error, whose index is the row.
    pub fn new(dev: &impl Device, csr: &Csr<T>) -> Result<Self> {
        let inner = Incomplete::new("IncompleteLu::new", dev, csr, Kind::Lu, false)?;
        Ok(Self { inner, scalar: PhantomData })
    }

    /// Like [`new`](Self::new), with the unknowns ordered by a colouring in which no two of one
    /// colour are coupled. A solve takes more iterations, but on a GPU each is much quicker.
    pub fn coloured(dev: &impl Device, csr: &Csr<T>) -> Result<Self> {
        let inner = Incomplete::new("IncompleteLu::coloured", dev, csr, Kind::Lu, true)?;
        Ok(Self { inner, scalar: PhantomData })
    }

    /// The `alpha` for which the factors are those of `A + alpha diag(A)`. It is 0 unless a pivot
    /// of `A` itself has failed.
    pub fn shift(&self) -> f64 {
        self.inner.shift
    }

    /// Factorises new values, in the order of [`Csr::values`], and keeps the analysis. They may be
    /// on the host or on its device. After an error it has its old factors.
    pub fn set_values(&mut self, in_csr_order: &(impl AsView<Elem = T> + ?Sized)) -> Result<()> {
        self.inner.set_values("IncompleteLu::set_values", RawView::of(&in_csr_order.as_view()))
    }
}

impl<T: Scalar> LinearOperator<T> for &IncompleteLu<T> {
    fn shape(&self) -> [usize; 2] {
        self.inner.factors.shape
    }

    fn apply(&mut self, _: &AnyDevice, x: View<T>, mut y: ViewMut<T>) -> Result<()> {
        let (x, y) = (RawView::of(&x), &mut RawViewMut::of(&mut y));
        self.inner.factors.solve("IncompleteLu::apply", ["x", "y"], x, y)
    }
}

/// Replaces `values` with `L` and `U`. `L` has ones on its diagonal, which are not stored.
pub(super) fn factorise<T: Scalar>(
    routine: &str,
    pattern: &Pattern,
    values: &mut [T],
) -> Result<()> {
    let mut reciprocals = Vec::<Reciprocal<T>>::new();
    reserve_exact(routine, &mut reciprocals, pattern.shape[0])?;
    for row in 0..pattern.shape[0] {
        for entry in Lower.entries(pattern, row) {
            // l_ik = a_ik / u_kk
            let earlier = pattern.columns[entry] as usize;
            values[entry] = reciprocals[earlier].times(values[entry]);
            let factor = values[entry];
            // a_ij -= l_ik u_kj, for each j > k at which both rows have an entry
            let runs = [entry + 1..pattern.starts[row + 1], Upper.entries(pattern, earlier)];
            for_each_match(pattern, runs, |own, other| values[own] -= factor * values[other]);
        }
        reciprocals.push(Pivot::new([routine, "pivot"], pattern, values, row)?.reciprocal(&[])?);
    }
    Ok(())
}
