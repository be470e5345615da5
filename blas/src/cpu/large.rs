//! Large products. A block is a rectangle of one `c`, and packs the parts of `a` and `b` it needs.

use std::ops::Range;

use warpmath_simt::{Error, Executor, Float, Grid, Kernel, Lanes, MAX_LANES, Shared, Warp};

use super::microkernel::Multiply;
use super::pack::{self, Stored};
use super::product::Product;
use super::registers::Prefetcher;
use super::strided::Strided;
use crate::plan::cpu::{Blocking, MAX_TILE_REGISTERS, Tile};
use crate::plan::{A, C};

#[inline(never)]
pub(super) fn multiply<T: Float>(
    executor: &mut Executor,
    product: &Product<T>,
) -> Result<(), Error> {
    let (&Product { m, n, k, .. }, count) = (product, product.task.batch.count());
    let blocking = Blocking::new([m, n, k], count, size_of::<T>(), executor.threads());
    let Blocking { block: [rows, columns], packed_rows, depth } = blocking;
    let cuts = [m.div_ceil(rows), n.div_ceil(columns)];
    // The last strip of `b` is as wide as the others, whatever it holds.
    let packed_b = depth * (columns + MAX_TILE_REGISTERS * MAX_LANES);
    let staged_c = if product.is_ready(C) { 0 } else { rows * columns };
    let scratch = packed_b + packed_rows * depth + staged_c;
    let cycles = (rows.min(m) * columns.min(n)).saturating_mul(k.max(8)) / 8;
    let grid = Grid::new(count * cuts[0] * cuts[1], cycles).with_shared(scratch * size_of::<T>());
    executor.launch(grid, &Large { product, blocking, cuts, packed_b })
}

struct Large<'a, T> {
    product: &'a Product<'a, T>,
    blocking: Blocking,
    /// The number of blocks down and across one `c`.
    cuts: [usize; 2],
    /// The entries of scratch for `b`. Those for `a` follow, and then those for `c`.
    packed_b: usize,
}

impl<T: Float> Kernel for Large<'_, T> {
    #[inline(always)]
    fn run<W: Warp>(&self, warp: W, blocks: Range<usize>, shared: &mut Shared) {
        let Self { product, blocking, cuts: [down, across], packed_b } = *self;
        let (scratch, [height, width]) = (shared.start().cast::<T>(), blocking.block);
        let staged = scratch.wrapping_add(packed_b + blocking.packed_rows * blocking.depth);
        for block in blocks {
            let [c, a, b] = product.stored(product.task.batch.offsets(block / (down * across)));
            let corner = [block / across % down * height, block % across * width / product.parts];
            let rows = corner[0]..c.rows().min(corner[0] + height);
            let columns = corner[1]..c.columns().min(corner[1] + width / product.parts);
            let (a, b) = (a.with_rows(rows.clone()), b.with_columns(columns.clone()));
            let c = c.part(rows, columns);
            let staged = Strided::packed(staged, [c.rows(), c.columns() * product.parts]);
            let is_ready = product.is_ready(C);
            // SAFETY: the block lies inside the operands, and the scratch was sized for it.
            unsafe {
                if !is_ready {
                    product.stage_c(warp, c, staged, 1);
                }
                self.multiply_block(warp, a, b, if is_ready { c.reals() } else { staged }, scratch);
                if !is_ready {
                    product.unstage_c(warp, staged, c, corner, 1);
                }
            }
        }
    }
}

impl<T: Float> Large<'_, T> {
    /// # Safety
    /// The operands must be those of a block, and `scratch` sized for the blocking.
    #[inline(always)]
    unsafe fn multiply_block<W: Warp>(
        &self,
        warp: W,
        a: Stored,
        b: Stored,
        c: Strided<T>,
        scratch: *mut T,
    ) {
        let Self { product, blocking: Blocking { packed_rows, depth, .. }, .. } = *self;
        let (parts, lanes) = (product.parts, Lanes::<T, W>::COUNT);
        let (m, n) = (a.rows(), b.columns() * parts);
        let tile = Tile::new(m, n.div_ceil(lanes), W::REGISTERS);
        let (width, strips) = (tile.registers * lanes, n / (tile.registers * lanes));
        // A few strips do not pay for a copy of `a`.
        let packs_a = !(product.is_ready(A) && a.strides.column == 1 && strips < 8);
        for step in (0..product.k.max(1)).step_by(depth) {
            let k = depth.min(product.k - step);
            let steps = step / parts..(step + k) / parts;
            let (a, b) = (a.with_columns(steps.clone()), b.with_rows(steps));
            let packed_b = Strided::packed(scratch, [k, width]);
            let [whole, last] = b.split_columns(strips * width / parts);
            let strip = Stored {
                steps: (width / parts) as isize * b.strides.column,
                ..whole.with_columns(0..whole.columns().min(width / parts))
            };
            // SAFETY: passed on to the caller.
            unsafe {
                product.pack_b(warp, strip, packed_b, strips);
                product.pack_b(warp, last, packed_b.skip(strips), 1);
            }
            for row in (0..m).step_by(packed_rows) {
                let a = a.with_rows(row..m.min(row + packed_rows));
                let packed_a = Strided::packed(scratch.wrapping_add(self.packed_b), [a.rows(), k]);
                let operands =
                    [c.starting_at(row, 0), if packs_a { packed_a } else { a.reals() }, packed_b];
                let beta = if step == 0 { product.beta } else { T::ONE };
                let job =
                    Multiply { m: a.rows(), n, k, beta, ..product.multiply(operands, k * width) };
                // SAFETY: passed on to the caller.
                unsafe {
                    if packs_a {
                        pack::copy_in(warp, a, packed_a, 1);
                    }
                    job.run(warp, tile, &mut { Prefetcher::IDLE });
                }
            }
        }
    }
}
