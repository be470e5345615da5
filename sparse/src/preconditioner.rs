//! Approximate inverses of a matrix. They are computed on the host, and applied on a device.

mod ic;
mod ilu;
mod intersection;
mod jacobi;

pub use ic::IncompleteCholesky;
pub use ilu::IncompleteLu;
pub use jacobi::Jacobi;
