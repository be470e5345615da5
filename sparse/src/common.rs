//! Internal helpers that the product, the triangular solve and the solvers share.

pub(crate) mod arguments;
pub(crate) mod cuda;
pub(crate) mod pack;
pub(crate) mod precision;
pub(crate) mod precompiled;
pub(crate) mod tables;
pub(crate) mod tasks;
