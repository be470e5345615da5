//! Parts of an array that may reach beyond it, where they are zero.

use std::ops::Range;

use bytemuck::{Pod, Zeroable};
use warpmath_device::Result;
use warpmath_runtime::cuda::cuda_struct;
use warpmath_runtime::{Backend, MAX_RANK, Purpose, RawArray, RawView};

/// Gives `work` the `ranges` of `array`: as a view if they are within it, and otherwise as a padded copy.
pub(crate) fn with_padding<R>(
    routine: &str,
    backend: Backend,
    array: &RawView,
    ranges: &[Range<isize>],
    work: impl FnOnce(&RawView) -> Result<R>,
) -> Result<R> {
    let inside = |(range, &len): (&Range<isize>, &usize)| {
        let [start, end] = [range.start, range.end].map(|end| end.clamp(0, len as isize) as usize);
        start..end
    };
    let within = Vec::from_iter(ranges.iter().zip(array.shape()).map(inside));
    let (part, shape) =
        (array.part(routine, &within)?, Vec::from_iter(ranges.iter().map(Range::len)));
    if part.shape() == shape {
        return work(&part);
    }
    let mut padded = RawArray::new(routine, backend, array.element(), &shape, Purpose::Zeros)?;
    let place = |(range, within): (&Range<isize>, &Range<usize>)| {
        let start = (range.start.min(0).unsigned_abs()).min(range.len());
        start..start + within.len()
    };
    let places = Vec::from_iter(ranges.iter().zip(&within).map(place));
    backend.copy(routine, &part, &mut padded.view_mut().part_mut(routine, &places)?)?;
    work(&padded.view())
}

/// Where the copy that [`with_padding`] makes has its zeros. `direct.cu` has the same.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(crate) struct Margins {
    /// It is 0 if there is no copy.
    rank: usize,
    /// For each axis from the last: the copy's length, and the start and the end of the array in it.
    axes: [[u64; 3]; MAX_RANK],
}
cuda_struct!(Margins { rank, axes });

impl Margins {
    pub fn of(shape: &[usize], ranges: &[Range<isize>]) -> Self {
        let mut margins = Self::zeroed();
        for (own, (range, &len)) in margins.axes.iter_mut().zip(ranges.iter().zip(shape).rev()) {
            *own = [range.end, 0, len as isize].map(|place| (place - range.start).max(0) as u64);
            if range.start < 0 || range.end > len as isize {
                margins.rank = shape.len();
            }
        }
        margins
    }

    pub fn exist(&self) -> bool {
        self.rank > 0
    }

    /// True if the copy's element at `offset` is padding.
    pub fn hold(&self, mut offset: u64) -> bool {
        self.axes[..self.rank].iter().any(|&[len, start, end]| {
            let index = offset % len;
            offset /= len;
            !(start..end).contains(&index)
        })
    }
}
