//! Runs programs on the CPU with a vectorised interpreter, as numexpr does: each step for a whole
//! tile of points, which stays in the L1 cache. This file has the kernel of a map.

mod cursor;
mod fold;
mod interpreter;
mod prefetcher;
mod scratch;
mod tiling;
mod tuning;
mod worker;

use std::ops::Range;

use warpmath_device::Result;
use warpmath_simt::{Grid, Kernel, Shared, Stores, ThreadPool, Warp};

use crate::plan::{Operand, Pass};
pub(crate) use fold::{chunking, fold};
use scratch::Scratch;
use tiling::Tiling;
use worker::Worker;

/// # Safety
/// No two points of `pass` may share an element of an output.
pub(crate) unsafe fn map(pool: &ThreadPool, pass: &Pass) -> Result<()> {
    // Long tiles spread the cost of gathering short rows, but a map's loads then overlap less with its stores.
    let (shape, axes) = (&pass.space().shape, &pass.space().line_axes);
    let repeats_short_rows = |operand: &Operand| match axes[..] {
        [.., rows, row] => {
            shape[row] <= tuning::MAX_SHORT_ROW
                && operand.strides[rows] == 0
                && operand.strides[row] != 0
        }
        _ => false,
    };
    let tiling = Tiling::new(pass, axes, pass.operands().iter().any(repeats_short_rows));
    // Streaming pays only for whole cache lines, so the tiles start where the first output's do.
    let skipped = match tiling.stores {
        Stores::Streaming => (tiling.len - tiling.elements_before_a_cache_line()) % tiling.len,
        Stores::Cached => 0,
    };
    let count = pass.space().len();
    let grid = Grid::new((skipped + count).div_ceil(tiling.len), tiling.cycles_for(tiling.len))
        .with_setup(tuning::SETUP_CYCLES);
    Ok(pool
        .launch(grid.with_shared(tiling.scratch_bytes()), &MapKernel { tiling, skipped, count })?)
}

struct MapKernel<'a> {
    tiling: Tiling<'a>,
    /// The number of points that the first tile is short of a whole one.
    skipped: usize,
    count: usize,
}

impl Kernel for MapKernel<'_> {
    #[inline(always)]
    fn run<W: Warp>(&self, warp: W, blocks: Range<usize>, shared: &mut Shared) {
        let mut worker = Worker::new(warp, &self.tiling, &mut Scratch::new(shared));
        let start =
            |tile: usize| (tile * self.tiling.len).saturating_sub(self.skipped).min(self.count);
        for tile in blocks {
            // SAFETY: these are at most a tile of the pass's points, and no other block has them.
            unsafe { worker.map(start(tile)..start(tile + 1)) };
        }
        self.tiling.stores.finish();
    }
}
