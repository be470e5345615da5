//! The descriptions of arrays that the tensor memory accelerator of sm_90 copies boxes from.

use bytemuck::{Pod, Zeroable};

use super::stream::Stream;
use super::{VECTOR_BYTES, cuda_struct};
use crate::Result;

/// An array of four axes, innermost first, and the box that a copy takes of it.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub struct TensorLayout {
    /// The address of its first element.
    pub start: u64,
    /// The size of an element, which is 2 or 8.
    pub element_bytes: usize,
    /// The length of each axis.
    pub lens: [usize; 4],
    /// The stride of each axis in bytes, but for the first, which is contiguous.
    pub strides: [usize; 3],
    /// The rows of a box, at most 256. Each has [`ROW_BYTES`](Self::ROW_BYTES) of the first axis.
    pub box_rows: usize,
}

/// A `CUtensorMap`, which is an argument of a kernel.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C, align(64))]
pub struct TensorMap {
    pub(super) words: [u64; 16],
}

cuda_struct!(TensorMap { words });

impl TensorLayout {
    /// The length of a row of a box, which is that of its swizzle.
    pub const ROW_BYTES: usize = 128;

    /// True if the hardware can describe it, with coordinates that fit an `int`.
    pub fn is_supported(&self) -> bool {
        let is_aligned = |bytes: usize| bytes.is_multiple_of(VECTOR_BYTES);
        is_aligned(self.start as usize)
            && self.lens.iter().all(|len| (1..1 << 30).contains(len))
            && self
                .strides
                .iter()
                .all(|&stride| is_aligned(stride) && (1..1 << 40).contains(&stride))
    }
}

impl Stream {
    /// Encodes a [supported](TensorLayout::is_supported) layout, on a GPU of sm_90 or later.
    pub fn tensor_map(&self, layout: &TensorLayout) -> Result<TensorMap> {
        self.call(|driver, _| driver.tensor_map(layout))
    }
}
