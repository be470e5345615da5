//! The hardware's limits, and the floor that they put under the time of a case.

mod cpu;
mod gpu;

use anyhow::Result;
use warpmath_runtime::ElementType;

use crate::Arena;

/// The least that a case must do.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Work {
    /// The traffic: each input read once and each output written once, in every iteration.
    pub bytes: usize,
    /// The memory that the traffic touches, which decides how much of it a cache can serve.
    pub footprint: usize,
    pub flops: f64,
    /// The type of those operations.
    pub real: ElementType,
    /// Whether they are matrix products, which a GPU may do on its tensor cores.
    pub tensor_cores: bool,
}

impl Work {
    /// Touches each of `bytes` once, and has no arithmetic to speak of.
    pub fn moving(bytes: usize) -> Self {
        Self::computing(bytes, 0.0, ElementType::F64)
    }

    /// Touches each of `bytes` once, and does `flops` operations without tensor cores.
    pub fn computing(bytes: usize, flops: f64, real: ElementType) -> Self {
        Self { bytes, footprint: bytes, flops, real, tensor_cores: false }
    }
}

/// The larger of the bytes over the bandwidth, and the operations over the peak.
///
/// `fastest` is the best time of any entrant. It never enters the result, but if it is below the
/// floor then a CPU's limits were measured at a busy moment, and they are measured again.
pub(crate) fn floor_seconds(arena: &Arena, work: Work, fastest: f64) -> Result<f64> {
    match arena.device.as_cuda() {
        Some(cuda) => Ok(gpu::Limits::of(cuda)?.map_or(0.0, |limits| limits.floor_seconds(work))),
        None => cpu::floor_seconds(arena, work, fastest),
    }
}
