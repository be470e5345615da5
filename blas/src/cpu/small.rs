//! Batches of small products. A block is one product, and the microkernel reads it where it lies.

use std::ops::Range;

use warpmath_device::Result;
use warpmath_simt::{CACHE_LINE, Float, Grid, Kernel, Lanes, Processor, Shared, Stores, Warp};

use super::Operands;
use super::matrix::Matrix;
use super::microkernel::{Multiply, Prefetcher};
use crate::plan::cpu::Tile;
use crate::plan::{A, B, C};

/// Products go through each step in groups of about this size, which stay in the first-level cache.
const GROUP_BYTES: usize = 16 << 10;
/// From memory groups are smaller, so that the stores of one overlap with the work on the next.
const STREAMED_GROUP_BYTES: usize = 3 << 10;
/// How far ahead of the microkernel each factor is prefetched, beyond the current group.
const LOOKAHEAD_BYTES: usize = 2 << 10;

pub(super) fn multiply<T: Float>(processor: &Processor, operands: Operands<T>) -> Result<()> {
    let product = operands.product;
    let count = product.batch.count();
    let bytes = [A, B, C].into_iter().map(|operand| product.entries(operand)).sum::<usize>()
        * size_of::<T>();
    let from_memory = Stores::for_traffic(count.saturating_mul(bytes)) == Stores::Streaming;
    let streams =
        from_memory && product.beta == 0.0 && product.strides[C].column == 1 && product.is_dense(C);
    let group_bytes = if from_memory { STREAMED_GROUP_BYTES } else { GROUP_BYTES };
    let kernel = Small {
        group: (group_bytes >> bytes.ilog2()).max(1),
        packs_b: product.strides[B].column != 1,
        stages_c: streams || product.strides[C].column != 1,
        stores: if streams { Stores::Streaming } else { Stores::Cached },
        prefetches: from_memory,
        operands,
    };
    let scratch =
        if kernel.packs_b || kernel.stages_c { kernel.group * bytes + CACHE_LINE } else { 0 };
    let cycles = product.entries(C) * product.k / 8 + bytes / 16;
    Ok(processor.launch(Grid::new(count, cycles).with_shared(scratch), &kernel)?)
}

struct Small<'a, T> {
    operands: Operands<'a, T>,
    group: usize,
    /// Whether `b` is copied to scratch, to get contiguous rows.
    packs_b: bool,
    /// Whether `c` is computed in scratch, to get contiguous rows or to stream it out.
    stages_c: bool,
    stores: Stores,
    prefetches: bool,
}

impl<T: Float> Kernel for Small<'_, T> {
    #[inline(always)]
    fn run<W: Warp>(&self, warp: W, products: Range<usize>, shared: &mut Shared) {
        let (product, lanes) = (self.operands.product, Lanes::<T, W>::COUNT);
        let tile = Tile::new(product.m, product.n.div_ceil(lanes), W::REGISTERS);
        let staged_c = Matrix::packed(shared.start().cast::<T>(), product.shape(C));
        let packed_b = Matrix::packed(staged_c.skip(self.group).origin, product.shape(B));
        let mut prefetcher =
            if self.prefetches { self.prefetcher(tile, lanes) } else { Prefetcher::IDLE };
        let mut job = self.operands.multiply(tile.registers * lanes);

        // With one kind of tile and no scratch there is only one step, and so no need for groups.
        let one_step = !(self.packs_b || self.stages_c || self.prefetches)
            && tile.divides(product.m, product.n, lanes);
        let group = if one_step { usize::MAX } else { self.group };

        for run in product.batch.runs(products) {
            let [all_c, all_a, all_b] = self.operands.at(run.offsets);
            let mut first = 0;
            while first < run.len {
                let (a, b, c) = (all_a.skip(first), all_b.skip(first), all_c.skip(first));
                let count = group.min(run.len - first);
                prefetcher.next = [a, b].map(|factor| {
                    factor.skip(count).origin.wrapping_byte_add(LOOKAHEAD_BYTES).cast_const().cast()
                });
                job = Multiply {
                    count,
                    a,
                    b: if self.packs_b { packed_b } else { b },
                    c: if self.stages_c { staged_c } else { c },
                    ..job
                };
                // SAFETY: the products are this thread's, and the scratch holds a group of `b` and
                // `c`.
                unsafe {
                    if self.packs_b {
                        b.copy_to(warp, packed_b, count, product.shape(B));
                    }
                    if self.stages_c && product.beta != 0.0 {
                        c.copy_to(warp, staged_c, count, product.shape(C));
                    }
                    job.run(warp, tile, &mut prefetcher);
                    if self.stores == Stores::Streaming {
                        let results =
                            std::slice::from_raw_parts(staged_c.origin, count * product.entries(C));
                        Stores::Streaming.copy(warp, results, c.origin);
                    } else if self.stages_c {
                        staged_c.copy_to(warp, c, count, product.shape(C));
                    }
                }
                first += count;
            }
        }
        self.stores.finish();
    }
}

impl<T: Float> Small<'_, T> {
    /// Fetches the dense factors as fast as the tiles use them up.
    fn prefetcher(&self, tile: Tile, lanes: usize) -> Prefetcher {
        let product = self.operands.product;
        let tiles = product.m.div_ceil(tile.rows) * product.n.div_ceil(tile.registers * lanes);
        let lines =
            |factor| (product.entries(factor) * size_of::<T>()).div_ceil(tiles * CACHE_LINE);
        Prefetcher {
            lines_per_tile: [A, B]
                .map(|factor| if product.is_dense(factor) { lines(factor) } else { 0 }),
            ..Prefetcher::IDLE
        }
    }
}
