//! Large products, by Goto's algorithm (Goto and van de Geijn, "Anatomy of High-Performance Matrix
//! Multiplication", 2008).
//!
//! A block of the grid is a rectangle of one `c`. For each `kc` steps of `k` it packs its part of
//! `b` into micro-panels, and for each `mc` rows it packs a block of `a` and runs the macrokernel.
//! Each block packs for itself, so threads share nothing.

use std::ops::Range;

use warpmath_device::Result;
use warpmath_simt::prefetch::StridePrefetcher;
use warpmath_simt::{Error, Executor, Float, Grid, Kernel, Lanes, Level, Shared, Warp};

use super::macrokernel::Macrokernel;
use super::pack::pack_rows;
use super::{RealGemm, cycles};
use crate::cpu::strided::Strided;
use crate::engine::StridedBatch;
use crate::plan::cpu::tuning::{MIN_PANELS_TO_PACK_A, WIDEST_TILE};
use crate::plan::cpu::{Blocking, MicroTile};

#[inline(never)]
pub(super) fn multiply<T: Float>(
    executor: &mut Executor,
    product: &RealGemm<T>,
) -> Result<(), Error> {
    let (&RealGemm { m, n, k, .. }, count) = (product, product.task.batch.count());
    let useful = Grid::threads_for(cycles([m, n, k], size_of::<T>()).saturating_mul(count));
    let (threads, lanes) = (executor.threads().min(useful), Level::active()?.lanes::<T>());
    let blocking = Blocking::new([m, n, k], count, [size_of::<T>(), lanes], threads);
    let Blocking { block: [rows, columns], mc, kc } = blocking;
    let cuts = [m.div_ceil(rows), n.div_ceil(columns)];
    // The last micro-panel of `b` is as wide as the others, whatever it holds.
    let packed_b = kc * (columns + WIDEST_TILE);
    let staged_c = if product.must_stage_c() { rows * columns } else { 0 };
    let scratch = packed_b + mc * kc + staged_c;
    let cycles = cycles([rows.min(m), columns.min(n), k], size_of::<T>());
    let grid = Grid::new(count * cuts[0] * cuts[1], cycles).with_shared(scratch * size_of::<T>());
    executor.launch(grid, &GotoKernel { product, blocking, cuts, packed_b })
}

struct GotoKernel<'a, T> {
    product: &'a RealGemm<'a, T>,
    blocking: Blocking,
    /// The number of blocks down and across one `c`.
    cuts: [usize; 2],
    /// The entries of scratch for `b`. Those for `a` follow, and then those for `c`.
    packed_b: usize,
}

impl<T: Float> Kernel for GotoKernel<'_, T> {
    #[inline(always)]
    fn run<W: Warp>(&self, warp: W, blocks: Range<usize>, shared: &mut Shared) {
        let Self { product, blocking, cuts: [down, across], packed_b } = *self;
        let (scratch, [height, width]) = (shared.start().cast::<T>(), blocking.block);
        let staged = scratch.wrapping_add(packed_b + blocking.mc * blocking.kc);
        for block in blocks {
            let [a, b, c] =
                product.operands_at(product.task.batch.offsets(block / (down * across)));
            let corner = [block / across % down * height, block % across * width / product.parts];
            let rows = corner[0]..c.rows().min(corner[0] + height);
            let columns = corner[1]..c.columns().min(corner[1] + width / product.parts);
            let (a, b) = (a.with_rows(rows.clone()), b.with_columns(columns.clone()));
            let c = c.part(rows, columns);
            let staged = Strided::packed(staged, [c.rows(), c.columns() * product.parts]);
            let is_staged = product.must_stage_c();
            // SAFETY: the block lies inside the operands, and the scratch was sized for it.
            unsafe {
                if is_staged {
                    product.stage_c(warp, c, staged, 1);
                }
                self.multiply_block(
                    warp,
                    a,
                    b,
                    if is_staged { staged } else { c.reals() },
                    scratch,
                );
                if is_staged {
                    product.unstage_c(warp, staged, c, corner, 1);
                }
            }
        }
    }
}

impl<T: Float> GotoKernel<'_, T> {
    /// The loops over `kc` and `mc` for one block of `c`.
    ///
    /// # Safety
    /// The operands must be those of a block, and `scratch` sized for the blocking.
    #[inline(always)]
    unsafe fn multiply_block<W: Warp>(
        &self,
        warp: W,
        a: StridedBatch,
        b: StridedBatch,
        c: Strided<T>,
        scratch: *mut T,
    ) {
        let Self { product, blocking: Blocking { mc, kc, .. }, .. } = *self;
        let (parts, lanes) = (product.parts, Lanes::<T, W>::COUNT);
        let (m, n) = (a.rows(), b.columns() * parts);
        let tile = MicroTile::for_warp::<T, W>(m, n);
        let (width, panels) = (tile.registers * lanes, n / (tile.registers * lanes));
        let packs_a =
            product.must_pack_a() || a.strides().column != 1 || panels >= MIN_PANELS_TO_PACK_A;
        for step in (0..product.k.max(1)).step_by(kc) {
            let k = kc.min(product.k - step);
            let steps = step / parts..(step + k) / parts;
            let (a, b) = (a.with_columns(steps.clone()), b.with_rows(steps));
            let packed_b = Strided::packed(scratch, [k, width]);
            // SAFETY: the columns lie in the block, and the scratch has room for `kc` of their rows.
            unsafe { product.pack_micro_panels(warp, b, packed_b) };
            for row in (0..m).step_by(mc) {
                let a = a.with_rows(row..m.min(row + mc));
                let packed_a = Strided::packed(scratch.wrapping_add(self.packed_b), [a.rows(), k]);
                let (real_a, c) =
                    (if packs_a { packed_a } else { a.reals() }, c.starting_at(row, 0));
                let beta = if step == 0 { product.beta } else { T::ONE };
                let macrokernel = Macrokernel {
                    m: a.rows(),
                    n,
                    k,
                    beta,
                    ..product.macrokernel(real_a, packed_b, c, k * width)
                };
                // Pack `a`, and multiply.
                // SAFETY: the rows lie in the block, and the scratch has room for `mc` of them.
                unsafe {
                    if packs_a {
                        pack_rows(warp, a, packed_a, 1);
                    }
                    macrokernel.run(warp, tile, &mut { StridePrefetcher::IDLE });
                }
            }
        }
    }
}
