//! A fill as plain data.

use warpmath_device::backend::Nest;

/// What a distribution does to the bits of a value.
#[derive(Clone, Copy, Debug)]
pub enum Mapping {
    Bits,
    Uniform(Interval),
}

/// Each field is exact in the type of the values. `sample.cuh` has the same layout.
#[derive(Clone, Copy, Debug, Default, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
pub struct Interval {
    pub low: f64,
    pub width: f64,
    pub largest: f64,
}

pub(crate) struct Fill {
    pub seed: u64,
    pub stream: u64,
    /// Of the first word.
    pub position: u128,
    pub mapping: Mapping,
    /// The output in row-major order.
    pub nest: Nest<1>,
}

impl Fill {
    /// The counter whose four words include the one at `position`.
    #[inline]
    pub fn counter(&self, position: u128) -> u128 {
        (position / 4).wrapping_add(u128::from(self.stream) << 64)
    }
}
