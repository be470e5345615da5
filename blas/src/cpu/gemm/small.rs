//! Batches of small products. A block of the grid is one product, and the microkernel reads each
//! operand where it lies if it can.

use std::ops::Range;

use warpmath_device::Result;
use warpmath_simt::prefetch::StridePrefetcher;
use warpmath_simt::{
    CACHE_LINE, Error, Executor, Float, Grid, Kernel, Lanes, Shared, Stores, Warp,
};

use super::RealGemm;
use super::macrokernel::Macrokernel;
use super::pack::pack_rows;
use crate::cpu::strided::Strided;
use crate::engine::{GemmTask, StridedBatch};
use crate::plan::cpu::MicroTile;
use crate::plan::cpu::tuning::{BATCH_LOOKAHEAD_BYTES, STREAMED_GROUP_BYTES, cached_group_bytes};

#[inline]
pub(super) fn multiply<T: Float>(
    executor: &mut Executor,
    product: &RealGemm<T>,
) -> Result<(), Error> {
    let (batch, bytes) = (&product.task.batch, bytes_of(product));
    let from_memory = Stores::for_traffic(batch.count().saturating_mul(bytes)) == Stores::Streaming;
    let grid = Grid::new(batch.count(), product.m * product.n * product.k / 8 + bytes / 16);
    let packs = product.must_pack_a() || product.must_pack_b() || product.must_stage_c();
    if !from_memory && !packs && batch.depth() == 1 {
        return executor.launch(grid, &InPlaceKernel(product));
    }
    multiply_in_groups(executor, grid, product, from_memory)
}

#[inline(never)]
fn multiply_in_groups<T: Float>(
    executor: &mut Executor,
    grid: Grid,
    product: &RealGemm<T>,
    from_memory: bool,
) -> Result<(), Error> {
    let (bytes, GemmTask { c, batch, .. }) = (bytes_of(product), product.task);
    let (packs_a, packs_b, stages_c) =
        (product.must_pack_a(), product.must_pack_b(), product.must_stage_c());
    let streams = from_memory && product.beta == T::ZERO && !stages_c && c.is_dense(batch);
    let kernel = StagedKernel {
        product,
        group: group_of(
            bytes,
            if from_memory { STREAMED_GROUP_BYTES } else { cached_group_bytes() },
        ),
        packs_a,
        packs_b,
        stages_c,
        stores: if streams { Stores::Streaming } else { Stores::Cached },
        prefetches: from_memory,
    };
    let scratch = if packs_a || packs_b || stages_c || streams {
        CACHE_LINE + kernel.group * bytes
    } else {
        0
    };
    executor.launch(grid.with_shared(scratch), &kernel)
}

/// About how many products of `bytes` make up `group_bytes`.
#[inline]
fn group_of(bytes: usize, group_bytes: usize) -> usize {
    (group_bytes >> bytes.ilog2()).max(1)
}

/// Evenly spaced products in the cache, whose rows the microkernel can use as they are.
struct InPlaceKernel<'a, T>(&'a RealGemm<'a, T>);

impl<T: Float> Kernel for InPlaceKernel<'_, T> {
    #[inline(always)]
    fn run<W: Warp>(&self, warp: W, products: Range<usize>, _: &mut Shared) {
        let (product, lanes) = (self.0, Lanes::<T, W>::COUNT);
        let tile = MicroTile::for_warp::<T, W>(product.m, product.n);
        let starting_at = |first: usize, count: usize| {
            let [a, b, c] = product.operands_at([0; 3]);
            let all = product.macrokernel(a.reals(), b.reals(), c.reals(), tile.registers * lanes);
            Macrokernel {
                count,
                a: all.a.skip(first),
                b: all.b.skip(first),
                c: all.c.skip(first),
                ..all
            }
        };
        let all = starting_at(products.start, products.len());
        if all.fits_b_stationary::<W>() {
            // SAFETY: the products are this thread's.
            return unsafe { all.run_b_stationary(warp) };
        }
        if product.m == tile.rows && product.n <= tile.registers * lanes {
            // SAFETY: the products are this thread's.
            return unsafe { all.run_one_tile(warp) };
        }
        // Each kind of tile takes a pass over a group, so with one kind there is no need for
        // groups.
        let one_kind = tile.divides(product.m, product.n, lanes);
        let group = if one_kind {
            products.len()
        } else {
            group_of(bytes_of(product), cached_group_bytes())
        };
        let mut first = products.start;
        while first < products.end {
            let count = group.min(products.end - first);
            // SAFETY: the products are this thread's.
            unsafe { starting_at(first, count).run(warp, tile, &mut { StridePrefetcher::IDLE }) };
            first += count;
        }
    }
}

/// The size of the three matrices of one product.
#[inline]
fn bytes_of<T>(&RealGemm { m, n, k, .. }: &RealGemm<T>) -> usize {
    (m * k + k * n + m * n) * size_of::<T>()
}

/// Any products, a group at a time: with packing where it is needed, and with prefetching and
/// streaming stores where they come from memory.
struct StagedKernel<'a, T> {
    product: &'a RealGemm<'a, T>,
    group: usize,
    packs_a: bool,
    packs_b: bool,
    stages_c: bool,
    stores: Stores,
    prefetches: bool,
}

impl<T: Float> Kernel for StagedKernel<'_, T> {
    #[inline(always)]
    fn run<W: Warp>(&self, warp: W, products: Range<usize>, shared: &mut Shared) {
        let (&Self { product, group, packs_a, packs_b, stages_c, stores, .. }, lanes) =
            (self, Lanes::<T, W>::COUNT);
        let tile = MicroTile::for_warp::<T, W>(product.m, product.n);
        let staged_c = Strided::packed(
            shared.start().wrapping_add(CACHE_LINE).cast::<T>(),
            [product.m, product.n],
        );
        let packed_b = Strided::packed(staged_c.skip(group).origin, [product.k, product.n]);
        let packed_a = Strided::packed(packed_b.skip(group).origin, [product.m, product.k]);
        let mut prefetcher =
            if self.prefetches { self.prefetcher(tile, lanes) } else { StridePrefetcher::IDLE };
        let mut macrokernel =
            product.macrokernel(packed_a, packed_b, staged_c, tile.registers * lanes);

        for run in product.task.batch.runs(products) {
            let [all_a, all_b, all_c] = product.operands_at(run.offsets);
            let [real_c, real_a, real_b] = [all_c.reals::<T>(), all_a.reals(), all_b.reals()];
            // Tiles stream themselves out if they are whole cache lines. Others gather in scratch.
            let tile_bytes = product.n.min(tile.registers * lanes) * size_of::<T>();
            let edges = real_c.origin.addr() | (product.n * size_of::<T>()) | tile_bytes;
            let gathers = stores == Stores::Streaming && !edges.is_multiple_of(CACHE_LINE);
            macrokernel.stores = if gathers { Stores::Cached } else { stores };
            let (mut first, mut held) = (0, 0);
            while first < run.len {
                let count = group.min(run.len - first);
                let ahead = |factor: StridedBatch| {
                    factor
                        .skip(first + count)
                        .start()
                        .wrapping_add(BATCH_LOOKAHEAD_BYTES)
                        .cast_const()
                };
                (prefetcher.next, macrokernel.count) = ([ahead(all_a), ahead(all_b)], count);
                // SAFETY: the products are this thread's, and the scratch holds a group of them.
                unsafe {
                    match packs_a {
                        true => pack_rows(warp, all_a.skip(first), packed_a, count),
                        false => macrokernel.a = real_a.skip(first),
                    }
                    match packs_b {
                        true => product.pack_b(warp, all_b.skip(first), packed_b, count),
                        false => macrokernel.b = real_b.skip(first),
                    }
                    macrokernel.c = if stages_c || gathers { staged_c } else { real_c.skip(first) };
                    if stages_c && product.beta != T::ZERO {
                        product.stage_c(warp, all_c.skip(first), staged_c, count);
                    }
                    match macrokernel.fits_b_stationary::<W>() {
                        true => macrokernel.run_b_stationary(warp),
                        false => macrokernel.run(warp, tile, &mut prefetcher),
                    }
                    if gathers {
                        let (len, to) = (count * product.m * product.n, real_c.skip(first).origin);
                        held = stream_lines(
                            warp,
                            [staged_c.origin, to],
                            held,
                            len,
                            first + count == run.len,
                        );
                    } else if stages_c {
                        product.unstage_c(warp, staged_c, all_c.skip(first), [0; 2], count);
                    }
                }
                first += count;
            }
        }
        stores.finish();
    }
}

/// Streams out `len` values and the `held` ones just before them, as far as they end a cache line,
/// since a line that is streamed in two pieces stalls. Returns how many are now held, before
/// `from`.
///
/// # Safety
/// Both sides must have all those values, and `from` a cache line of room before it.
#[inline(always)]
unsafe fn stream_lines<T: Float, W: Warp>(
    warp: W,
    [from, to]: [*mut T; 2],
    held: usize,
    len: usize,
    is_last: bool,
) -> usize {
    let beyond = to.wrapping_add(len).addr() % CACHE_LINE / size_of::<T>();
    let kept = if is_last { 0 } else { beyond.min(held + len) };
    // SAFETY: both sides have the `held + len` values, and the kept line moves into the room before
    // `from`.
    unsafe {
        let values = std::slice::from_raw_parts(from.sub(held), held + len - kept);
        Stores::Streaming.copy(warp, values, to.sub(held));
        if kept > 0 {
            let line = CACHE_LINE / size_of::<T>();
            from.add(len).sub(line).copy_to(from.sub(line), line);
        }
    }
    kept
}

impl<T: Float> StagedKernel<'_, T> {
    /// Fetches the dense factors as fast as the tiles use them up. The hardware does better for
    /// the tiniest.
    fn prefetcher(&self, tile: MicroTile, lanes: usize) -> StridePrefetcher<2> {
        let RealGemm { task, m, n, k, .. } = self.product;
        let steps = m.div_ceil(tile.rows) * n.div_ceil(tile.registers * lanes) * k;
        let factors = [
            (task.a.bytes(), task.a.is_dense(&task.batch)),
            (task.b.bytes(), task.b.is_dense(&task.batch)),
        ];
        let bytes_per_step = factors.map(|(bytes, is_dense)| {
            if is_dense && bytes >= 2 * CACHE_LINE { bytes.div_ceil(steps) } else { 0 }
        });
        StridePrefetcher { bytes_per_step, ..StridePrefetcher::IDLE }
    }
}
