//! The rank-k update of a factorisation's trailing matrix, and of one triangle of a symmetric one.
//!
//! The threads first pack all of `a` and `b` together, so the update can then be cut into blocks of
//! any size at no cost. A block is a few rows of one strip of columns. The strip's part of `b` stays
//! in the second-level cache, and the rows of `c` stream by.

use std::ops::Range;

use warpmath_simt::prefetch::StridePrefetcher;
use warpmath_simt::{Error, Executor, Float, Global, Grid, Kernel, Lanes, Level, Shared, Warp};

use super::RealGemm;
use super::macrokernel::Macrokernel;
use super::pack::pack_rows;
use crate::Triangle;
use crate::cpu::strided::Strided;
use crate::plan::cpu::tuning::{TRAILING_ROWS, WIDEST_TILE};
use crate::plan::cpu::{MicroTile, strip_columns};

/// Work that needs only a corner of `c`, and so can run beside the update of the rest.
pub(in crate::cpu) struct Lead<'a> {
    /// The rows and columns at the top left of `c` that it needs.
    pub corner: [usize; 2],
    pub cycles: usize,
    pub work: &'a mut dyn FnMut(&mut Executor),
}

/// Runs one product, whose `k` is short enough for a few rows of `a` to stay in the first-level cache.
pub(in crate::cpu) fn update<T: Float>(
    executor: &mut Executor,
    product: &RealGemm<T>,
    lead: Option<Lead>,
) -> Result<(), Error> {
    let (&RealGemm { m, n, k, parts, .. }, level) = (product, Level::active()?);
    assert_eq!(product.task.batch.count(), 1);
    let padded = n.next_multiple_of(WIDEST_TILE);
    let workspace = Shared::lease((padded + m) * k * size_of::<T>())?;
    let b = Global::new(workspace.start().cast::<T>());
    let packed = Packed { product, b, a: Global::new(b.add(padded * k)) };
    let groups = [m.div_ceil(TRAILING_ROWS), padded / WIDEST_TILE];
    let blocks = groups[0].max(groups[1]);
    let grid = Grid::new(blocks, (m + n) * k * size_of::<T>() / 8 / blocks);
    executor.launch(grid, &PackKernel { packed, groups, blocks })?;

    let width = strip_columns([m, n, k], size_of::<T>(), executor.threads());
    let [rows, columns] = lead.as_ref().map_or([0; 2], |lead| lead.corner);
    let (rows, columns) = (
        rows.div_ceil(TRAILING_ROWS).min(groups[0]),
        (columns * parts).next_multiple_of(WIDEST_TILE).min(n),
    );
    let part = |regions| UpdateKernel { packed, width, regions };
    let rest = &part([[rows..groups[0], 0..columns], [0..groups[0], columns..n]]);
    let Some(Lead { cycles, work, .. }) = lead else {
        return executor.launch(rest.grid(), rest);
    };
    let corner = &part([[0..rows, 0..columns], [0..0, 0..0]]);
    executor.launch(corner.grid(), corner)?;
    executor.launch_beside(cycles, work, rest.grid(), &|blocks, own| level.run(rest, blocks, own))
}

/// A product, and the workspace for all its micro-panels of `b` and all its rows of `a`.
#[derive(Clone, Copy)]
struct Packed<'a, T> {
    product: &'a RealGemm<'a, T>,
    b: Global<T>,
    a: Global<T>,
}

/// Each of the `blocks` packs the same fraction of the `groups` of rows and of columns.
struct PackKernel<'a, T> {
    packed: Packed<'a, T>,
    groups: [usize; 2],
    blocks: usize,
}

impl<T: Float> Kernel for PackKernel<'_, T> {
    #[inline(always)]
    fn run<W: Warp>(&self, warp: W, blocks: Range<usize>, _: &mut Shared) {
        let Packed { product: product @ &RealGemm { m, n, k, parts, .. }, .. } = self.packed;
        let own = |groups: usize, size: usize, len: usize| {
            let [start, end] =
                [blocks.start, blocks.end].map(|at| at * groups / self.blocks * size);
            start.min(len)..end.min(len)
        };
        let (rows, columns) =
            (own(self.groups[0], TRAILING_ROWS, m), own(self.groups[1], WIDEST_TILE, n));
        let [a, b, _] = product.operands_at([0; 3]);
        let width = MicroTile::largest::<T, W>().registers * Lanes::<T, W>::COUNT;
        let packed_a = Strided::packed(self.packed.a.add(rows.start * k), [rows.len(), k]);
        let packed_b = Strided::packed(self.packed.b.add(columns.start * k), [k, width]);
        let b = b.with_columns(columns.start / parts..columns.end / parts);
        // SAFETY: these parts of the workspace are the blocks' own, and were sized for them.
        unsafe {
            product.pack_micro_panels(warp, b, packed_b);
            pack_rows(warp, a.with_rows(rows), packed_a, 1);
        }
    }
}

struct UpdateKernel<'a, T> {
    packed: Packed<'a, T>,
    /// The most real columns in a strip.
    width: usize,
    /// Two rectangles of `c`, each as its groups of rows and its real columns.
    regions: [[Range<usize>; 2]; 2],
}

impl<T: Float> UpdateKernel<'_, T> {
    /// The groups of rows and the real columns of each strip, without rows that the mask leaves out.
    fn strips(&self) -> impl Iterator<Item = [Range<usize>; 2]> {
        let RealGemm { task, parts, .. } = self.packed.product;
        self.regions.iter().flat_map(move |[groups, columns]| {
            let count = columns.len().div_ceil(self.width).max(1);
            let width = columns.len().div_ceil(count).max(1).next_multiple_of(WIDEST_TILE);
            columns.clone().step_by(width).map(move |left| {
                let (right, unit) = (columns.end.min(left + width), parts * TRAILING_ROWS);
                let groups = match task.mask.map(|mask| mask.triangle) {
                    Some(Triangle::Lower) => groups.start.max(left / unit)..groups.end,
                    Some(Triangle::Upper) => groups.start..groups.end.min(right.div_ceil(unit)),
                    None => groups.clone(),
                };
                [groups, left..right]
            })
        })
    }

    fn grid(&self) -> Grid {
        let (mut blocks, mut columns) = (0, 0);
        for [groups, own] in self.strips() {
            (blocks, columns) = (blocks + groups.len(), columns + groups.len() * own.len());
        }
        let bytes_each = TRAILING_ROWS * (columns / blocks.max(1)) * size_of::<T>();
        Grid::new(blocks, bytes_each * self.packed.product.k.max(8) / 64)
            .with_shared(TRAILING_ROWS * self.width * size_of::<T>())
    }

    /// The columns of a block that the microkernel updates where they lie, and those that go
    /// through scratch. The tiles have this `width`.
    fn cut(&self, rows: &Range<usize>, columns: &Range<usize>, width: usize) -> [Range<usize>; 2] {
        let product @ &RealGemm { task, parts, .. } = self.packed.product;
        let [left, right] = [rows.start * parts / width, (rows.end * parts).div_ceil(width)]
            .map(|tiles| (tiles * width).clamp(columns.start, columns.end));
        let [direct, all] = match task.mask.map(|mask| mask.triangle) {
            Some(Triangle::Lower) => [columns.start..left, columns.start..right],
            Some(Triangle::Upper) => [right..columns.end, left..columns.end],
            None => [columns.clone(), columns.clone()],
        };
        match task.mask {
            _ if !product.can_update_c() => [0..0, all],
            Some(_) => [direct, left..right],
            None => [direct, 0..0],
        }
    }

    /// The next blocks of `blocks`, as far as they are in one strip: their rows and real columns.
    #[inline(never)]
    fn next_blocks(&self, blocks: &mut Range<usize>) -> Option<[Range<usize>; 2]> {
        let mut skipped = (blocks.start < blocks.end).then_some(blocks.start)?;
        for [groups, columns] in self.strips() {
            if skipped < groups.len() {
                let (first, count) =
                    (groups.start + skipped, blocks.len().min(groups.len() - skipped));
                blocks.start += count;
                let end = self.packed.product.m.min((first + count) * TRAILING_ROWS);
                return Some([first * TRAILING_ROWS..end, columns]);
            }
            skipped -= groups.len();
        }
        None
    }
}

impl<T: Float> Kernel for UpdateKernel<'_, T> {
    #[inline(always)]
    fn run<W: Warp>(&self, warp: W, mut blocks: Range<usize>, shared: &mut Shared) {
        let Packed { product: product @ &RealGemm { k, parts, .. }, a, b } = self.packed;
        let (tile, [_, _, c]) = (MicroTile::largest::<T, W>(), product.operands_at([0; 3]));
        let width = tile.registers * Lanes::<T, W>::COUNT;
        while let Some([all_rows, columns]) = self.next_blocks(&mut blocks) {
            for top in all_rows.clone().step_by(TRAILING_ROWS) {
                let rows = top..all_rows.end.min(top + TRAILING_ROWS);
                let pieces = self.cut(&rows, &columns, width).into_iter().zip([false, true]);
                for (own, is_staged) in pieces.filter(|(own, _)| !own.is_empty()) {
                    let (m, n, left) = (rows.len(), own.len(), own.start / parts);
                    let c = c.part(rows.clone(), left..own.end / parts);
                    let staged = Strided::packed(shared.start().cast(), [m, n]);
                    let all = product.macrokernel(
                        Strided::packed(a.add(top * k), [m, k]),
                        Strided::packed(b.add(own.start * k), [k, width]),
                        if is_staged { staged } else { c.reals() },
                        k * width,
                    );
                    // SAFETY: the block of `c` is this thread's, its factors have been packed, and
                    // the scratch holds it.
                    unsafe {
                        if is_staged {
                            product.stage_c(warp, c, staged, 1);
                        }
                        Macrokernel { m, n, ..all }
                            .run(warp, tile, &mut { StridePrefetcher::IDLE });
                        if is_staged {
                            product.unstage_c(warp, staged, c, [top, left], 1);
                        }
                    }
                }
            }
        }
    }
}
