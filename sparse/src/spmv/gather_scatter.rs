//! Indexed copies: the gather that packs `x` in the order of use, and the scatter that puts new
//! values into their slots.

pub(super) mod cpu;
mod cuda;

use warpmath_device::Result;
use warpmath_runtime::cuda::{Source, source};
use warpmath_runtime::{Backend, RawView, RawViewMut};

/// The GPU's `store_narrowed`.
pub(super) const NARROWING: Source = source!("gather_scatter/narrowing.cuh");

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Direction {
    /// `to[i] = from[indices[i]]`
    Gather,
    /// `to[indices[i]] = from[i]`, with distinct indices.
    Scatter,
}

/// An indexed copy between contiguous arrays.
pub(crate) struct GatherScatter<'a, 'to> {
    pub direction: Direction,
    /// An array of `u32` or `u64`.
    pub indices: &'a RawView<'a>,
    /// The number of values that each index moves.
    pub width: usize,
    pub from: &'a RawView<'a>,
    /// The output. Its type may be narrower than the input's, and then each value is rounded once.
    pub to: &'a mut RawViewMut<'to>,
    /// Values that go to a narrower type are first divided by this power of two.
    pub scale: f64,
}

impl GatherScatter<'_, '_> {
    /// # Safety
    /// `backend` must have acquired the arrays, and each index must be within its array.
    pub unsafe fn run(self, backend: Backend) -> Result<()> {
        // SAFETY: both backends ask only what this function's caller guarantees.
        unsafe {
            match backend {
                Backend::Cpu(pool) => cpu::run(pool, self),
                Backend::Cuda(stream) => cuda::run(stream, self),
            }
        }
    }
}
