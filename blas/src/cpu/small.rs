//! Batches of small products. A block is one product, and the microkernel reads it where it lies.

use std::ops::Range;

use warpmath_device::Result;
use warpmath_simt::{CACHE_LINE, Float, Grid, Kernel, Lanes, Processor, Shared, Stores, Warp};

use super::Operands;
use super::matrix::Matrix;
use super::microkernel::{Multiply, Prefetcher};
use crate::plan::cpu::Tile;
use crate::plan::{A, B, C, Product};

/// Products go through each step in groups of about this size, which stay in the first-level cache.
const GROUP_BYTES: usize = 16 << 10;
/// From memory groups are smaller, so that the stores of one overlap with the work on the next.
const STREAMED_GROUP_BYTES: usize = 3 << 10;
/// How far ahead of the microkernel each factor is prefetched, beyond the current group.
const LOOKAHEAD_BYTES: usize = 2 << 10;

#[inline]
pub(super) fn multiply<T: Float>(processor: &Processor, operands: &Operands<T>) -> Result<()> {
    let product = operands.product;
    let count = product.batch.count();
    let bytes = bytes_of::<T>(product);
    let from_memory = Stores::for_traffic(count.saturating_mul(bytes)) == Stores::Streaming;
    let grid = Grid::new(count, product.entries(C) * product.k / 8 + bytes / 16);
    let has_rows = product.strides[B].column == 1 && product.strides[C].column == 1;
    if !from_memory && has_rows && product.batch.depth() == 1 {
        return Ok(processor.launch(grid, &InPlace(operands))?);
    }

    multiply_in_groups(processor, grid, operands, from_memory)
}

#[inline(never)]
fn multiply_in_groups<T: Float>(
    processor: &Processor,
    grid: Grid,
    operands: &Operands<T>,
    from_memory: bool,
) -> Result<()> {
    let (product, bytes) = (operands.product, bytes_of::<T>(operands.product));
    let (packs_b, strided_c) = (product.strides[B].column != 1, product.strides[C].column != 1);
    let streams = from_memory && product.beta == 0.0 && !strided_c && product.is_dense(C);
    let kernel = Grouped {
        group: group_of(bytes, if from_memory { STREAMED_GROUP_BYTES } else { GROUP_BYTES }),
        packs_b,
        stages_c: streams || strided_c,
        stores: if streams { Stores::Streaming } else { Stores::Cached },
        prefetches: from_memory,
        operands,
    };
    let scratch = if kernel.packs_b || kernel.stages_c { kernel.group * bytes } else { 0 };
    Ok(processor.launch(grid.with_shared(scratch), &kernel)?)
}

/// About how many products of `bytes` make up `group_bytes`.
#[inline]
fn group_of(bytes: usize, group_bytes: usize) -> usize {
    (group_bytes >> bytes.ilog2()).max(1)
}

/// Evenly spaced products in the cache, whose rows the microkernel can use as they are.
struct InPlace<'a, T>(&'a Operands<'a, T>);

impl<T: Float> Kernel for InPlace<'_, T> {
    #[inline(always)]
    fn run<W: Warp>(&self, warp: W, products: Range<usize>, _: &mut Shared) {
        let (product, lanes) = (self.0.product, Lanes::<T, W>::COUNT);
        let tile = Tile::new(product.m, product.n.div_ceil(lanes), W::REGISTERS);
        let starting_at = |first: usize, count: usize| {
            let all = self.0.multiply(tile.registers * lanes);
            Multiply {
                count,
                a: all.a.skip(first),
                b: all.b.skip(first),
                c: all.c.skip(first),
                ..all
            }
        };
        if product.m == tile.rows && product.n <= tile.registers * lanes {
            // SAFETY: the products are this thread's.
            return unsafe { starting_at(products.start, products.len()).run_one_tile(warp) };
        }
        // Each kind of tile takes a pass over a group, so with one kind there is no need for
        // groups.
        let one_kind = tile.divides(product.m, product.n, lanes);
        let group =
            if one_kind { products.len() } else { group_of(bytes_of::<T>(product), GROUP_BYTES) };
        let mut first = products.start;
        while first < products.end {
            let count = group.min(products.end - first);
            // SAFETY: the products are this thread's.
            unsafe { starting_at(first, count).run(warp, tile, &mut { Prefetcher::IDLE }) };
            first += count;
        }
    }
}

/// Of the three matrices of one product.
#[inline]
fn bytes_of<T>(product: &Product) -> usize {
    (product.entries(A) + product.entries(B) + product.entries(C)) * size_of::<T>()
}

/// Any products, a group at a time.
struct Grouped<'a, T> {
    operands: &'a Operands<'a, T>,
    group: usize,
    /// Whether `b` is copied to scratch, to get contiguous rows.
    packs_b: bool,
    /// Whether `c` is computed in scratch, to get contiguous rows or to stream it out.
    stages_c: bool,
    stores: Stores,
    prefetches: bool,
}

impl<T: Float> Kernel for Grouped<'_, T> {
    #[inline(always)]
    fn run<W: Warp>(&self, warp: W, products: Range<usize>, shared: &mut Shared) {
        let (product, lanes) = (self.operands.product, Lanes::<T, W>::COUNT);
        let tile = Tile::new(product.m, product.n.div_ceil(lanes), W::REGISTERS);
        let staged_c = Matrix::packed(shared.start().cast::<T>(), product.shape(C));
        let packed_b = Matrix::packed(staged_c.skip(self.group).origin, product.shape(B));
        let mut prefetcher =
            if self.prefetches { self.prefetcher(tile, lanes) } else { Prefetcher::IDLE };
        let mut job = self.operands.multiply(tile.registers * lanes);

        for run in product.batch.runs(products) {
            let [all_c, all_a, all_b] = self.operands.at(run.offsets);
            let mut first = 0;
            while first < run.len {
                let (a, b, c) = (all_a.skip(first), all_b.skip(first), all_c.skip(first));
                let count = self.group.min(run.len - first);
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

impl<T: Float> Grouped<'_, T> {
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
