//! The memory that a stream keeps for the blocks of one launch to work together.

use super::capture::Capture;
use super::stream::Stream;
use crate::Result;

/// The addresses of the memory in which the blocks of one kernel join their results. The kernels of
/// a stream run one after another, so they all share it.
#[derive(Clone, Copy, Debug)]
pub struct GridScratch {
    /// So many [`COUNTERS`](Self::COUNTERS) for `is_last_block` or a `TaskGraph`. A kernel finds and leaves them zero.
    pub counters: u64,
    /// So many [`PARTIAL_BYTES`](Self::PARTIAL_BYTES) with arbitrary contents.
    pub partials: u64,
}

impl GridScratch {
    /// The number of `u32` at [`counters`](Self::counters).
    pub const COUNTERS: usize = 4096;
    /// The number of bytes at [`partials`](Self::partials).
    pub const PARTIAL_BYTES: usize = 192 << 10;
    pub(super) const BYTES: usize = Self::COUNTERS * size_of::<u32>() + Self::PARTIAL_BYTES;
}

impl Stream {
    /// The scratch for the kernels that the calling thread launches on this stream. In a recording it is
    /// that of the recording's stream, where they will run.
    pub fn grid_scratch(&self) -> Result<GridScratch> {
        let capture = Capture::of(self)?;
        let stream = capture.as_ref().map_or(self, |capture| &capture.stream);
        let mut scratch = stream.scratch().lock();
        if let Some(scratch) = *scratch {
            return Ok(scratch);
        }
        let bytes = GridScratch::COUNTERS * size_of::<u32>();
        stream.call(|driver, stream| {
            let counters = driver.allocate(stream, GridScratch::BYTES)?;
            // SAFETY: the memory is new, and only this stream ever uses it.
            unsafe { driver.zero(stream, counters, bytes) }?;
            Ok(*scratch.insert(GridScratch { counters, partials: counters + bytes as u64 }))
        })
    }
}
