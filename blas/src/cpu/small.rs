//! Batches of small products. A block is one product, and the microkernel reads it where it lies.

use std::ops::Range;

use warpmath_simt::{
    CACHE_LINE, Error, Executor, Float, Grid, Kernel, Lanes, Shared, Stores, Warp,
};

use super::microkernel::Multiply;
use super::pack;
use super::product::Product;
use super::registers::Prefetcher;
use super::strided::Strided;
use crate::plan::cpu::Tile;
use crate::plan::{A, B, C};

/// Products go through each step in groups of about this size, which stay in the first-level cache.
const GROUP_BYTES: usize = 16 << 10;
/// From memory groups are smaller, so that the stores of one overlap with the work on the next.
const STREAMED_GROUP_BYTES: usize = 4 << 10;
/// How far ahead of the microkernel each factor is prefetched, beyond the current group.
const LOOKAHEAD_BYTES: usize = 2 << 10;

#[inline]
pub(super) fn multiply<T: Float>(
    executor: &mut Executor,
    product: &Product<T>,
) -> Result<(), Error> {
    let (batch, bytes) = (&product.task.batch, bytes_of(product));
    let from_memory = Stores::for_traffic(batch.count().saturating_mul(bytes)) == Stores::Streaming;
    let grid = Grid::new(batch.count(), product.m * product.n * product.k / 8 + bytes / 16);
    let is_ready = product.is_ready(A) && product.is_ready(B) && product.is_ready(C);
    if !from_memory && is_ready && batch.depth() == 1 {
        return executor.launch(grid, &InPlace(product));
    }
    multiply_in_groups(executor, grid, product, from_memory)
}

#[inline(never)]
fn multiply_in_groups<T: Float>(
    executor: &mut Executor,
    grid: Grid,
    product: &Product<T>,
    from_memory: bool,
) -> Result<(), Error> {
    let (bytes, packs) = (bytes_of(product), [C, A, B].map(|operand| !product.is_ready(operand)));
    let streams = from_memory && product.beta == T::ZERO && !packs[C] && product.task.is_dense(C);
    let kernel = Grouped {
        product,
        group: group_of(bytes, if from_memory { STREAMED_GROUP_BYTES } else { GROUP_BYTES }),
        packs,
        stores: if streams { Stores::Streaming } else { Stores::Cached },
        prefetches: from_memory,
    };
    let scratch =
        if packs == [false; 3] && !streams { 0 } else { CACHE_LINE + kernel.group * bytes };
    executor.launch(grid.with_shared(scratch), &kernel)
}

/// About how many products of `bytes` make up `group_bytes`.
#[inline]
fn group_of(bytes: usize, group_bytes: usize) -> usize {
    (group_bytes >> bytes.ilog2()).max(1)
}

/// Evenly spaced products in the cache, whose rows the microkernel can use as they are.
struct InPlace<'a, T>(&'a Product<'a, T>);

impl<T: Float> Kernel for InPlace<'_, T> {
    #[inline(always)]
    fn run<W: Warp>(&self, warp: W, products: Range<usize>, _: &mut Shared) {
        let (product, lanes) = (self.0, Lanes::<T, W>::COUNT);
        let tile = Tile::new(product.m, product.n.div_ceil(lanes), W::REGISTERS);
        let starting_at = |first: usize, count: usize| {
            let [c, a, b] = product.stored([0; 3]);
            let all = product.multiply([c.reals(), a.reals(), b.reals()], tile.registers * lanes);
            Multiply {
                count,
                a: all.a.skip(first),
                b: all.b.skip(first),
                c: all.c.skip(first),
                ..all
            }
        };
        let all = starting_at(products.start, products.len());
        if all.can_hold_b::<W>() {
            // SAFETY: the products are this thread's.
            return unsafe { all.run_holding_b(warp) };
        }
        if product.m == tile.rows && product.n <= tile.registers * lanes {
            // SAFETY: the products are this thread's.
            return unsafe { all.run_one_tile(warp) };
        }
        // Each kind of tile takes a pass over a group, so with one kind there is no need for
        // groups.
        let one_kind = tile.divides(product.m, product.n, lanes);
        let group =
            if one_kind { products.len() } else { group_of(bytes_of(product), GROUP_BYTES) };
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
fn bytes_of<T>(&Product { m, n, k, .. }: &Product<T>) -> usize {
    (m * k + k * n + m * n) * size_of::<T>()
}

/// Any products, a group at a time.
struct Grouped<'a, T> {
    product: &'a Product<'a, T>,
    group: usize,
    /// Which operands the microkernel cannot use where they lie.
    packs: [bool; 3],
    stores: Stores,
    prefetches: bool,
}

impl<T: Float> Kernel for Grouped<'_, T> {
    #[inline(always)]
    fn run<W: Warp>(&self, warp: W, products: Range<usize>, shared: &mut Shared) {
        let (&Self { product, group, packs, stores, .. }, lanes) = (self, Lanes::<T, W>::COUNT);
        let tile = Tile::new(product.m, product.n.div_ceil(lanes), W::REGISTERS);
        let staged_c =
            Strided::packed(shared.start().wrapping_add(CACHE_LINE).cast::<T>(), product.shape(C));
        let packed_b = Strided::packed(staged_c.skip(group).origin, product.shape(B));
        let packed_a = Strided::packed(packed_b.skip(group).origin, product.shape(A));
        let mut prefetcher =
            if self.prefetches { self.prefetcher(tile, lanes) } else { Prefetcher::IDLE };
        let mut job = product.multiply([staged_c, packed_a, packed_b], tile.registers * lanes);

        for run in product.task.batch.runs(products) {
            let [all_c, all_a, all_b] = product.stored(run.offsets);
            let [real_c, real_a, real_b] = [all_c.reals::<T>(), all_a.reals(), all_b.reals()];
            // Tiles stream themselves out if they are whole cache lines. Others gather in scratch.
            let tile_bytes = product.n.min(tile.registers * lanes) * size_of::<T>();
            let edges = real_c.origin.addr() | (product.n * size_of::<T>()) | tile_bytes;
            let gathers = stores == Stores::Streaming && !edges.is_multiple_of(CACHE_LINE);
            job.stores = if gathers { Stores::Cached } else { stores };
            let (mut first, mut held) = (0, 0);
            while first < run.len {
                let count = group.min(run.len - first);
                let ahead = |factor: pack::Stored| {
                    factor.skip(first + count).origin.add(LOOKAHEAD_BYTES).cast_const()
                };
                (prefetcher.next, job.count) = ([ahead(all_a), ahead(all_b)], count);
                // SAFETY: the products are this thread's, and the scratch holds a group of them.
                unsafe {
                    match packs[A] {
                        true => pack::copy_in(warp, all_a.skip(first), packed_a, count),
                        false => job.a = real_a.skip(first),
                    }
                    match packs[B] {
                        true => product.pack_b(warp, all_b.skip(first), packed_b, count),
                        false => job.b = real_b.skip(first),
                    }
                    job.c = if packs[C] || gathers { staged_c } else { real_c.skip(first) };
                    if packs[C] && product.beta != T::ZERO {
                        product.stage_c(warp, all_c.skip(first), staged_c, count);
                    }
                    match job.can_hold_b::<W>() {
                        true => job.run_holding_b(warp),
                        false => job.run(warp, tile, &mut prefetcher),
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
                    } else if packs[C] {
                        product.unstage_c(warp, staged_c, all_c.skip(first), [0; 2], count);
                    }
                }
                first += count;
            }
        }
        stores.finish();
    }
}

/// Streams out `len` values and the `held` ones just before them, as far as they end a cache line:
/// a line that is streamed in two goes stalls. Returns how many are now held, before `from`.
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
    // SAFETY: passed on to the caller.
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

impl<T: Float> Grouped<'_, T> {
    /// Fetches the dense factors as fast as the tiles use them up. The hardware does better for
    /// the tiniest.
    fn prefetcher(&self, tile: Tile, lanes: usize) -> Prefetcher {
        let Product { task, m, n, k, .. } = self.product;
        let steps = m.div_ceil(tile.rows) * n.div_ceil(tile.registers * lanes) * k;
        let bytes_per_step = [A, B].map(|factor| match task.operands[factor].bytes() {
            bytes if task.is_dense(factor) && bytes >= 2 * CACHE_LINE => bytes.div_ceil(steps),
            _ => 0,
        });
        Prefetcher { bytes_per_step, ..Prefetcher::IDLE }
    }
}
