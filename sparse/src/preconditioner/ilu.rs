//! Incomplete LU factorisation with no fill, ILU(0), in the IKJ order of Gaussian elimination.

use std::marker::PhantomData;

use warpmath_device::{AnyDevice, Device, Result, Scalar, View, ViewMut};
use warpmath_runtime::memory::{extend, reserve_exact};
use warpmath_runtime::{RawView, RawViewMut};

use super::intersection::for_each_match;
use crate::common::precompiled::precompiled;
use crate::csr::Pattern;
use crate::triangular::factors::{Diagonal, Factors};
use crate::triangular::pivots::{Pivot, Reciprocal};
use crate::triangular::plan::Triangle::{Lower, Upper};
use crate::{Csr, LinearOperator};

const ROUTINE: &str = "IncompleteLu::new";

/// ILU(0): the inverse of `L U`, which together have the pattern of the matrix.
#[derive(Debug)]
pub struct IncompleteLu<T> {
    factors: Factors,
    scalar: PhantomData<T>,
}

impl<T: Scalar> IncompleteLu<T> {
    /// Factorises `csr` without pivoting. A pivot that is missing, zero or not finite is a
    /// `Singular` error, whose index is its row.
    pub fn new(dev: &impl Device, csr: &Csr<T>) -> Result<Self> {
        let factors = precompiled!(T => factors::<T>, fn(AnyDevice, &Csr<T>) -> Result<Factors>);
        Ok(Self { factors: factors(dev.to_any(), csr)?, scalar: PhantomData })
    }
}

impl<T: Scalar> LinearOperator<T> for &IncompleteLu<T> {
    fn shape(&self) -> [usize; 2] {
        self.factors.shape
    }

    fn apply(&mut self, _: &AnyDevice, x: View<T>, mut y: ViewMut<T>) -> Result<()> {
        let (x, y) = (RawView::of(&x), &mut RawViewMut::of(&mut y));
        self.factors.solve("IncompleteLu::apply", ["x", "y"], x, y)
    }
}

fn factors<T: Scalar>(device: AnyDevice, csr: &Csr<T>) -> Result<Factors> {
    let (mut factors, mut values) = (Factors::new(ROUTINE, device, csr.shape())?, Vec::new());
    extend(ROUTINE, &mut values, csr.values())?;
    factorise(&csr.pattern, &mut values)?;
    factors.push(ROUTINE, &csr.pattern, &values, Lower, Diagonal::Ones)?;
    factors.push(ROUTINE, &csr.pattern, &values, Upper, Diagonal::Stored)?;
    Ok(factors)
}

/// Replaces `values` with `L` and `U`. `L` has ones on its diagonal, which are not stored.
fn factorise<T: Scalar>(pattern: &Pattern, values: &mut [T]) -> Result<()> {
    let mut reciprocals = Vec::<Reciprocal<T>>::new();
    reserve_exact(ROUTINE, &mut reciprocals, pattern.shape[0])?;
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
        reciprocals.push(Pivot::new([ROUTINE, "pivot"], pattern, values, row)?.reciprocal(&[])?);
    }
    Ok(())
}
