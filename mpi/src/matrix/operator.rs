//! What the solvers see of a distributed matrix: an operator on this rank's rows, and global sums.

use std::rc::Rc;

use mpi::traits::Communicator;
use warpmath_device::{AnyDevice, Result, Scalar, View, ViewMut};
use warpmath_sparse::LinearOperator;
use warpmath_sparse::backend::Partners;

use super::{DistributedMatrix, row_starts};
use crate::team::Team;

/// To a solver it has the shape of this rank's rows. `apply` is collective, but leaves it to the
/// solver to share an error: call [`spmv`](DistributedMatrix::spmv) yourself.
impl<T: Scalar> LinearOperator<T> for &DistributedMatrix<T> {
    fn shape(&self) -> [usize; 2] {
        [self.rows.len(); 2]
    }

    fn apply(&mut self, _: &AnyDevice, x: View<'_, T>, y: ViewMut<'_, T>) -> Result<()> {
        self.multiply(T::one(), &x, T::zero(), y)
    }

    fn partners(&self) -> Option<Rc<dyn Partners>> {
        Some(self.ranks.clone())
    }
}

/// Makes a solve with an operator of your own collective. Without this, each rank's solver would
/// take its own rows for the whole system.
///
/// `own` maps this rank's part of a vector, and exchanges what it needs by itself. When a step
/// fails, it must still make its collective calls, or tell the others with [`agree`](crate::agree).
pub fn distribute<T: Scalar, C: Communicator, L: LinearOperator<T>>(
    comm: &C,
    own: L,
) -> Result<impl LinearOperator<T> + use<T, C, L>> {
    const ROUTINE: &str = "distribute";
    let team = Team::new(ROUTINE, comm)?;
    let all_rows = row_starts(ROUTINE, &team, own.shape()[0])?[team.size()];
    Ok(Distributed { ranks: Rc::new(Ranks { team, all_rows }), own })
}

struct Distributed<L> {
    ranks: Rc<Ranks>,
    own: L,
}

impl<T: Scalar, L: LinearOperator<T>> LinearOperator<T> for Distributed<L> {
    fn shape(&self) -> [usize; 2] {
        self.own.shape()
    }

    fn apply(&mut self, dev: &AnyDevice, x: View<'_, T>, y: ViewMut<'_, T>) -> Result<()> {
        self.own.apply(dev, x, y)
    }

    fn partners(&self) -> Option<Rc<dyn Partners>> {
        Some(self.ranks.clone())
    }
}

pub(super) struct Ranks {
    pub team: Team,
    pub all_rows: usize,
}

impl Partners for Ranks {
    fn all_rows(&self) -> usize {
        self.all_rows
    }

    fn sum(&self, own: &[f64], totals: &mut [f64]) {
        self.team.sum(own, totals);
    }

    fn agree(&self, routine: &str, arguments: &str, outcome: Result<()>) -> Result<()> {
        self.team.agree(routine, arguments, outcome)
    }
}
