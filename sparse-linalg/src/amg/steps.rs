//! The steps of the set-up that have a kernel on each backend.

use warpmath_device::Result;
use warpmath_runtime::{Backend, RawArray, RawView};
use warpmath_sparse::internal::RawCsr;

use super::cpu::Cpu;
use super::cuda::Gpu;

/// What the smoother needs of the diagonal of a matrix.
pub(super) struct Pivots {
    /// The reciprocal of each pivot, or 0 for an empty row. A pivot is the diagonal entry, unless
    /// that is only rounding, as for a null vector. It is then the row's size.
    pub inverse: RawArray,
    /// The root of each pivot, with the sign that the estimate of the largest eigenvalue starts from.
    pub start: RawArray,
    /// The size of the terms that made each diagonal entry, as `f64`.
    pub sizes: RawArray,
    /// Gershgorin's bound for the matrix scaled by `inverse`.
    pub bound: f64,
    /// The first row that no semidefinite matrix could have, or that is not finite.
    pub bad_row: Option<usize>,
}

/// The couplings between the nodes.
pub(super) struct Strength<'a> {
    /// The square of each coupling relative to the diagonal, as `f32`.
    pub weights: &'a RawCsr,
    /// The greatest weight off the diagonal of each row. A node without any joins no aggregate.
    pub largest: RawArray,
    /// For each entry its column if the coupling is strong, and else its row.
    pub neighbours: RawArray,
}

/// Every array that these methods take must be on their device, and fit the matrix beside it.
pub(super) trait Steps {
    /// Without `sizes`, the matrix is the user's, and its diagonal stands for them.
    fn pivots(&self, a: &RawCsr, sizes: Option<RawArray>) -> Result<Pivots>;

    /// The sizes of the next level: those of this one, times the squares of the restrictor.
    fn coarse_sizes(&self, restrictor: &RawCsr, sizes: RawArray) -> Result<RawArray>;

    /// The weight of each entry, which is zero throughout a row that its diagonal dominates.
    fn weights(&self, a: &RawCsr, inverse: &RawView) -> Result<RawArray>;

    fn strength<'a>(&self, weights: &'a RawCsr) -> Result<Strength<'a>>;

    /// The matrix with a 1 at each node's aggregate, in the type of `like`.
    fn aggregate(&self, strength: &Strength, like: &RawCsr) -> Result<RawCsr>;

    /// The values of `I - omega D⁻¹ A`.
    fn jacobi(&self, a: &RawCsr, inverse: &RawView, omega: f64) -> Result<RawArray>;

    /// The tentative prolongator for `[rows, k]` near-null `vectors`, by a QR factorisation within
    /// each aggregate. Its triangles are the vectors of the next level. `members` is the transpose
    /// of `aggregates`.
    fn fit(
        &self,
        aggregates: &RawCsr,
        members: &RawCsr,
        vectors: &RawArray,
    ) -> Result<(RawCsr, RawArray)>;
}

/// The steps for matrices on `backend` that have the type of `a`.
pub(super) fn steps_for<'a>(routine: &'a str, a: &'a RawCsr) -> Box<dyn Steps + 'a> {
    let scalar = a.values().element();
    match a.backend() {
        Backend::Cpu(pool) => {
            warpmath_runtime::for_scalar!(scalar, S => Box::new(Cpu::<S>::new(routine, pool)))
        }
        Backend::Cuda(stream) => Box::new(Gpu { routine, stream, scalar }),
    }
}
