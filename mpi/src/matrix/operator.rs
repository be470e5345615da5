//! What the solvers see of a distributed matrix: an operator on this rank's rows, and global sums.

use std::rc::Rc;

use mpi::traits::Communicator;
use warpmath_device::{AnyDevice, Result, Scalar, View, ViewMut};
use warpmath_runtime::communicator::{self, Internal};
use warpmath_sparse::LinearOperator;

use super::{DistributedMatrix, row_starts};
use crate::comm::Comm;

/// To a solver it has the shape of this rank's rows. `apply` is collective, but leaves it to the
/// solver to share an error: call [`spmv`](DistributedMatrix::spmv) yourself.
impl<T: Scalar> LinearOperator<T> for &DistributedMatrix<T> {
    fn shape(&self) -> [usize; 2] {
        [self.rows.len(); 2]
    }

    fn apply(&mut self, _: &AnyDevice, x: View<'_, T>, y: ViewMut<'_, T>) -> Result<()> {
        self.multiply(T::one(), &x, T::zero(), y)
    }

    fn communicator(&self, _: Internal) -> Option<Rc<dyn communicator::Communicator>> {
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
    let comm = Comm::new(ROUTINE, comm)?;
    let global_rows = row_starts(ROUTINE, &comm, own.shape()[0])?[comm.size()];
    Ok(Distributed { ranks: Rc::new(SolverComm { comm, global_rows }), own })
}

struct Distributed<L> {
    ranks: Rc<SolverComm>,
    own: L,
}

impl<T: Scalar, L: LinearOperator<T>> LinearOperator<T> for Distributed<L> {
    fn shape(&self) -> [usize; 2] {
        self.own.shape()
    }

    fn apply(&mut self, dev: &AnyDevice, x: View<'_, T>, y: ViewMut<'_, T>) -> Result<()> {
        self.own.apply(dev, x, y)
    }

    fn communicator(&self, _: Internal) -> Option<Rc<dyn communicator::Communicator>> {
        Some(self.ranks.clone())
    }
}

/// The communicator that a solver gets from a distributed operator.
pub(super) struct SolverComm {
    pub comm: Comm,
    pub global_rows: usize,
}

impl communicator::Communicator for SolverComm {
    fn global_rows(&self) -> usize {
        self.global_rows
    }

    fn all_reduce_sum(&self, own: &[f64], totals: &mut [f64]) {
        self.comm.all_reduce_sum(own, totals);
    }

    fn agree(&self, routine: &str, arguments: &str, outcome: Result<()>) -> Result<()> {
        self.comm.agree(routine, arguments, outcome)
    }
}
