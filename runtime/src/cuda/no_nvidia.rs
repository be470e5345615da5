//! Stands in for NVIDIA's driver in a build without the `cuda` feature.

use super::driver::{Driver, Program, Properties};
use crate::{Result, error};

fn absent<T>() -> Result<T> {
    Err(error!(Unavailable, "warpmath was built without CUDA; turn on its `cuda` feature"))
}

/// The number of GPUs, which is 0 in this build.
pub fn count() -> Result<usize> {
    Ok(0)
}

/// Always an error in this build.
pub fn properties(_ordinal: usize) -> Result<Properties> {
    absent()
}

pub(super) fn open(_ordinal: usize) -> Result<Box<dyn Driver>> {
    absent()
}

pub(super) fn compile(_: &Program, _architecture: u32) -> Result<Vec<u8>> {
    absent()
}
