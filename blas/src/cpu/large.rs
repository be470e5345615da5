//! Large products. A block is a rectangle of one `c`, and packs the parts of `a` and `b` it needs.

use std::ops::Range;

use warpmath_device::Result;
use warpmath_simt::{Float, Grid, Kernel, Lanes, MAX_LANES, Processor, Shared, Warp};

use super::Operands;
use super::matrix::Matrix;
use super::microkernel::{Multiply, Prefetcher};
use crate::plan::C;
use crate::plan::cpu::{Blocking, MAX_TILE_REGISTERS, Tile};

#[inline(never)]
pub(super) fn multiply<T: Float>(processor: &Processor, operands: Operands<T>) -> Result<()> {
    let product = operands.product;
    let blocking = Blocking::new(product, size_of::<T>(), processor.threads());
    let Blocking { block: [rows, columns], packed_rows, depth } = blocking;
    let cuts = [product.m.div_ceil(rows), product.n.div_ceil(columns)];
    // The last strip of `b` is as wide as the others, whatever it holds.
    let packed_b = depth * (columns + MAX_TILE_REGISTERS * MAX_LANES);
    let staged_c = if product.strides[C].column == 1 { 0 } else { rows * columns };
    let scratch = packed_b + packed_rows * depth + staged_c;
    let cycles =
        (rows.min(product.m) * columns.min(product.n)).saturating_mul(product.k.max(8)) / 8;
    let grid = Grid::new(product.batch.count() * cuts[0] * cuts[1], cycles)
        .with_shared(scratch * size_of::<T>());
    Ok(processor.launch(grid, &Large { operands, blocking, cuts, packed_b })?)
}

struct Large<'a, T> {
    operands: Operands<'a, T>,
    blocking: Blocking,
    /// The number of blocks down and across one `c`.
    cuts: [usize; 2],
    /// The entries of scratch for `b`. Those for `a` follow, and then those for `c`.
    packed_b: usize,
}

impl<T: Float> Kernel for Large<'_, T> {
    #[inline(always)]
    fn run<W: Warp>(&self, warp: W, blocks: Range<usize>, shared: &mut Shared) {
        let (product, [down, across]) = (self.operands.product, self.cuts);
        let (Blocking { block: [rows, columns], packed_rows, depth }, scratch) =
            (self.blocking, shared.start().cast::<T>());
        for block in blocks {
            let [c, a, b] = self.operands.at(product.batch.offsets(block / (down * across)));
            let (row, column) = (block / across % down * rows, block % across * columns);
            let shape = [rows.min(product.m - row), columns.min(product.n - column)];
            let (a, b, c) =
                (a.starting_at(row, 0), b.starting_at(0, column), c.starting_at(row, column));
            let stages_c = c.strides.column != 1;
            let target = if stages_c {
                Matrix::packed(scratch.wrapping_add(self.packed_b + packed_rows * depth), shape)
            } else {
                c
            };
            // SAFETY: the block lies inside the operands, and the scratch was sized for it.
            unsafe {
                if stages_c && product.beta != 0.0 {
                    c.copy_to(warp, target, 1, shape);
                }
                self.multiply_block(warp, shape, [target, a, b], scratch);
                if stages_c {
                    target.copy_to(warp, c, 1, shape);
                }
            }
        }
    }
}

impl<T: Float> Large<'_, T> {
    /// # Safety
    /// The operands must be valid for an `m` by `n` block, and `scratch` sized for the blocking.
    #[inline(always)]
    unsafe fn multiply_block<W: Warp>(
        &self,
        warp: W,
        [m, n]: [usize; 2],
        [c, a, b]: [Matrix<T>; 3],
        scratch: *mut T,
    ) {
        let (product, Blocking { packed_rows, depth, .. }) = (self.operands.product, self.blocking);
        let tile = Tile::new(m, n.div_ceil(Lanes::<T, W>::COUNT), W::REGISTERS);
        let width = tile.registers * Lanes::<T, W>::COUNT;
        for step in (0..product.k.max(1)).step_by(depth) {
            let k = depth.min(product.k - step);
            let strips =
                Matrix { next: width as isize * b.strides.column, ..b.starting_at(step, 0) };
            let packed_b = Matrix::packed(scratch, [k, width]);
            // SAFETY: passed on to the caller.
            unsafe {
                strips.copy_to(warp, packed_b, n / width, [k, width]);
                strips.skip(n / width).copy_to(warp, packed_b.skip(n / width), 1, [k, n % width]);
            }
            for row in (0..m).step_by(packed_rows) {
                let m = packed_rows.min(m - row);
                let packed_a = Matrix::packed(scratch.wrapping_add(self.packed_b), [m, k]);
                let beta = if step == 0 { T::nearest(product.beta) } else { T::ONE };
                let job = Multiply {
                    m,
                    n,
                    k,
                    beta,
                    a: packed_a,
                    b: packed_b,
                    c: c.starting_at(row, 0),
                    ..self.operands.multiply(k * width)
                };
                // SAFETY: passed on to the caller.
                unsafe {
                    a.starting_at(row, step).copy_to(warp, packed_a, 1, [m, k]);
                    job.run(warp, tile, &mut { Prefetcher::IDLE });
                }
            }
        }
    }
}
