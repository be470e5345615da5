//! Moves values between their order in one array and their places in another.

use warpmath_device::Result;
use warpmath_runtime::{Backend, RawView, RawViewMut};

use crate::{cpu, cuda};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Direction {
    /// `to[i] = from[places[i]]`
    Gather,
    /// `to[places[i]] = from[i]`, with distinct places.
    Scatter,
}

/// All arrays are contiguous.
pub(crate) struct Move<'a, 'to> {
    pub direction: Direction,
    /// Of `u32` or `u64`.
    pub places: &'a RawView<'a>,
    /// The values at each place.
    pub width: usize,
    pub from: &'a RawView<'a>,
    /// It may have a narrower type, to which the values are rounded once.
    pub to: &'a mut RawViewMut<'to>,
    /// Values that go to a narrower type are first divided by this power of two.
    pub scale: f64,
}

impl Move<'_, '_> {
    /// # Safety
    /// `backend` must have admitted the arrays, and they must have all the places.
    pub unsafe fn run(self, backend: Backend) -> Result<()> {
        // SAFETY: passed on to the caller.
        unsafe {
            match backend {
                Backend::Cpu(pool) => cpu::moves::run(pool, self),
                Backend::Cuda(stream) => cuda::moves::run(stream, self),
            }
        }
    }
}
