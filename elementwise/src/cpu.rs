//! Runs programs on the CPU, in lockstep: each step for a whole tile, which stays in the L1 cache.

mod arithmetic;
mod checker;
mod fold;
mod formats;
mod machine;
mod port;
mod prefetcher;
mod prefixes;
mod scratch;
mod states;
mod strip;
mod tiles;
mod worker;

use std::ops::Range;

use warpmath_device::Result;
use warpmath_simt::{Grid, Kernel, Shared, Stores, ThreadPool, Warp};

use crate::plan::Pass;
pub(crate) use fold::{cut, fold};
use scratch::Scratch;
use tiles::Tiles;
use worker::Worker;

pub(crate) fn map(pool: &ThreadPool, pass: &Pass) -> Result<()> {
    let tiles = Tiles::new(pass, &pass.space.swept);
    // Streaming pays only for whole cache lines, so the tiles start where the first output's do.
    let skipped = match tiles.stores {
        Stores::Streaming => (tiles.len - tiles.elements_before_a_line()) % tiles.len,
        Stores::Cached => 0,
    };
    let count = pass.space.len();
    let grid = Grid::new((skipped + count).div_ceil(tiles.len), tiles.cycles_for(tiles.len));
    Ok(pool.launch(grid.with_shared(tiles.scratch_bytes()), &Map { tiles, skipped, count })?)
}

struct Map<'a> {
    tiles: Tiles<'a>,
    /// By how much the first tile is short.
    skipped: usize,
    count: usize,
}

impl Kernel for Map<'_> {
    #[inline(always)]
    fn run<W: Warp>(&self, warp: W, blocks: Range<usize>, shared: &mut Shared) {
        let mut worker = Worker::new(warp, &self.tiles, &mut Scratch::new(shared));
        let start =
            |tile: usize| (tile * self.tiles.len).saturating_sub(self.skipped).min(self.count);
        for tile in blocks {
            // SAFETY: these are points of the pass, and no other block has them.
            unsafe { worker.map(start(tile)..start(tile + 1)) };
        }
        self.tiles.stores.finish();
    }
}
