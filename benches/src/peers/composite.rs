//! Peers that take several calls of a library, put together as its users would.

pub(crate) mod cg;
pub(crate) mod multiply;
pub(crate) mod overlap_save;
