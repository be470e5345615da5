//! Incomplete Cholesky factorisation with no fill, IC(0), row by row.

use std::marker::PhantomData;

use warpmath_device::{AnyDevice, AsView, Device, Result, Scalar, View, ViewMut};
use warpmath_runtime::memory::reserve_exact;
use warpmath_runtime::{ErrorExt, RawView, RawViewMut, error, narrow, widen};

use super::incomplete::{Incomplete, Kind};
use super::intersection::for_each_match;
use crate::csr::{Pattern, conjugate};
use crate::triangular::pivots::{Pivot, Reciprocal, diagonal_entry};
use crate::triangular::plan::Triangle::Lower;
use crate::{Csr, LinearOperator};

/// IC(0): the inverse of `L Lᴴ`, where `L` has the pattern of the lower triangle.
#[derive(Debug)]
pub struct IncompleteCholesky<T> {
    inner: Incomplete,
    scalar: PhantomData<T>,
}

impl<T: Scalar> IncompleteCholesky<T> {
    /// Factorises a Hermitian matrix, of which it reads only the lower triangle.
    ///
    /// Even a positive definite matrix can meet a pivot that is not positive. It is then factorised
    /// with a [`shift`](Self::shift). A diagonal entry that is missing or not positive is a
    /// `Singular` error, whose index is its row.
    pub fn new(dev: &impl Device, csr: &Csr<T>) -> Result<Self> {
        let inner = Incomplete::new("IncompleteCholesky::new", dev, csr, Kind::Cholesky, false)?;
        Ok(Self { inner, scalar: PhantomData })
    }

    /// Like [`new`](Self::new), with the unknowns ordered by a colouring in which no two of one
    /// colour are coupled. A solve takes more iterations, but on a GPU each is much quicker.
    pub fn coloured(dev: &impl Device, csr: &Csr<T>) -> Result<Self> {
        let inner =
            Incomplete::new("IncompleteCholesky::coloured", dev, csr, Kind::Cholesky, true)?;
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
        self.inner
            .set_values("IncompleteCholesky::set_values", RawView::of(&in_csr_order.as_view()))
    }
}

impl<T: Scalar> LinearOperator<T> for &IncompleteCholesky<T> {
    fn shape(&self) -> [usize; 2] {
        self.inner.factors.shape
    }

    fn apply(&mut self, _: &AnyDevice, x: View<T>, mut y: ViewMut<T>) -> Result<()> {
        let (x, y) = (RawView::of(&x), &mut RawViewMut::of(&mut y));
        self.inner.factors.solve("IncompleteCholesky::apply", ["x", "y"], x, y)
    }
}

/// Replaces the lower triangle of `values` with `L`.
pub(super) fn factorise<T: Scalar>(
    routine: &str,
    pattern: &Pattern,
    values: &mut [T],
) -> Result<()> {
    let mut reciprocals = Vec::<Reciprocal<T>>::new();
    reserve_exact(routine, &mut reciprocals, pattern.shape[0])?;
    for row in 0..pattern.shape[0] {
        let (entries, diagonal) = (Lower.entries(pattern, row), diagonal_entry(pattern, row));
        let mut pivot = diagonal.map_or(0.0, |entry| widen(values[entry]).re);
        for entry in entries.clone() {
            // l_ik = (a_ik - sum over j < k of l_ij conj(l_kj)) / l_kk
            let (earlier, mut rest) = (pattern.columns[entry] as usize, values[entry]);
            let runs = [entries.start..entry, Lower.entries(pattern, earlier)];
            for_each_match(pattern, runs, |own, other| {
                rest -= values[own] * conjugate(values[other])
            });
            values[entry] = reciprocals[earlier].times(rest);
            pivot -= widen(values[entry]).norm_sqr();
        }
        // l_ii = sqrt(a_ii - sum over k < i of |l_ik|^2)
        let Some(diagonal) = diagonal.filter(|_| pivot > 0.0) else {
            return Err(error!(
                Singular,
                "{routine}: the pivot of row {row} is {pivot:?}; expected a positive one"
            )
            .with_index(&[row]));
        };
        values[diagonal] = narrow(pivot.sqrt().into());
        reciprocals.push(Pivot::new([routine, "pivot"], pattern, values, row)?.reciprocal(&[])?);
    }
    Ok(())
}
