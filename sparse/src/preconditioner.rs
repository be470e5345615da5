//! Approximate inverses of a matrix. They are computed on the host, and applied on a device.

mod block_jacobi;
pub(crate) mod chebyshev;
mod colouring;
mod ic;
mod ilu;
mod incomplete;
mod intersection;
mod jacobi;

pub use block_jacobi::BlockJacobi;
pub use chebyshev::Chebyshev;
pub use ic::IncompleteCholesky;
pub use ilu::IncompleteLu;
pub use jacobi::Jacobi;
