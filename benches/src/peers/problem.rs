//! The problems that the peers are asked to plan for.

pub(super) mod blas;
pub(super) mod elementwise;
pub(super) mod fft;
pub(super) mod linalg;
pub(super) mod sparse;
