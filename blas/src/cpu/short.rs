//! Second routes for one short `axpy` or small `gemv`. A task and its grid
//! would take longer than the arithmetic.

mod axpy;
mod gemv;

pub(crate) use axpy::axpy;
pub(crate) use gemv::gemv;
