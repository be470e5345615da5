//! Stands in for NVIDIA's driver in a build without the `cuda` feature.

use super::driver::{Driver, Program, Properties};
use crate::Result;
use crate::backend::error;

fn absent<T>() -> Result<T> {
    Err(error!(Unavailable, "warpmath was built without CUDA; turn on its `cuda` feature"))
}

pub(super) fn count() -> Result<usize> {
    Ok(0)
}

pub(super) fn properties(_ordinal: usize) -> Result<Properties> {
    absent()
}

pub(super) fn open(_ordinal: usize) -> Result<Box<dyn Driver>> {
    absent()
}

pub(super) fn compile(_: &Program, _architecture: u32) -> Result<Vec<u8>> {
    absent()
}
