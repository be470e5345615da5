//! Incomplete Cholesky factorisation with no fill, IC(0), row by row.

use std::marker::PhantomData;

use warpmath_device::{AnyDevice, Device, Result, Scalar, View, ViewMut};
use warpmath_runtime::memory::{extend, reserve_exact};
use warpmath_runtime::{ErrorExt, RawView, RawViewMut, error, narrow, widen};

use super::intersection::for_each_match;
use crate::common::precompiled::precompiled;
use crate::csr::{Pattern, conjugate};
use crate::triangular::factors::{Diagonal, Factors};
use crate::triangular::pivots::{Pivot, Reciprocal, diagonal_entry};
use crate::triangular::plan::Triangle::{Lower, Upper};
use crate::{Csr, LinearOperator};

const ROUTINE: &str = "IncompleteCholesky::new";

/// IC(0): the inverse of `L Lᴴ`, where `L` has the pattern of the lower triangle.
#[derive(Debug)]
pub struct IncompleteCholesky<T> {
    factors: Factors,
    scalar: PhantomData<T>,
}

impl<T: Scalar> IncompleteCholesky<T> {
    /// Factorises a Hermitian matrix, of which it reads only the lower triangle.
    ///
    /// A pivot that is not positive is a `Singular` error, whose index is its row. Even a positive
    /// definite matrix can have one; the usual cure is to factor it with a larger diagonal.
    pub fn new(dev: &impl Device, csr: &Csr<T>) -> Result<Self> {
        let factors = precompiled!(T => factors::<T>, fn(AnyDevice, &Csr<T>) -> Result<Factors>);
        Ok(Self { factors: factors(dev.to_any(), csr)?, scalar: PhantomData })
    }
}

impl<T: Scalar> LinearOperator<T> for &IncompleteCholesky<T> {
    fn shape(&self) -> [usize; 2] {
        self.factors.shape
    }

    fn apply(&mut self, _: &AnyDevice, x: View<T>, mut y: ViewMut<T>) -> Result<()> {
        let (x, y) = (RawView::of(&x), &mut RawViewMut::of(&mut y));
        self.factors.solve("IncompleteCholesky::apply", ["x", "y"], x, y)
    }
}

fn factors<T: Scalar>(device: AnyDevice, csr: &Csr<T>) -> Result<Factors> {
    let (mut factors, mut values) = (Factors::new(ROUTINE, device, csr.shape())?, Vec::new());
    extend(ROUTINE, &mut values, csr.values())?;
    factorise(&csr.pattern, &mut values)?;
    factors.push(ROUTINE, &csr.pattern, &values, Lower, Diagonal::Stored)?;
    let (pattern, mut values) = csr.pattern.transposed(ROUTINE, &values)?;
    values.iter_mut().for_each(|value| *value = conjugate(*value));
    factors.push(ROUTINE, &pattern, &values, Upper, Diagonal::Stored)?;
    Ok(factors)
}

/// Replaces the lower triangle of `values` with `L`.
fn factorise<T: Scalar>(pattern: &Pattern, values: &mut [T]) -> Result<()> {
    let mut reciprocals = Vec::<Reciprocal<T>>::new();
    reserve_exact(ROUTINE, &mut reciprocals, pattern.shape[0])?;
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
                "{ROUTINE}: the pivot of row {row} is {pivot:?}; expected a positive one"
            )
            .with_index(&[row]));
        };
        values[diagonal] = narrow(pivot.sqrt().into());
        reciprocals.push(Pivot::new([ROUTINE, "pivot"], pattern, values, row)?.reciprocal(&[])?);
    }
    Ok(())
}
