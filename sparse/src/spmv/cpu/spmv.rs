//! The product with one vector on the CPU, as one launch. No two formats share a row, and each block
//! of the grid takes the same fraction of every format, which balances the threads.

use std::ops::Range;

use warpmath_device::Result;
use warpmath_simt::{Grid, Kernel, Shared, ThreadPool, Warp};

use super::operands::Operands;
use super::{csr_adaptive, dia, sell};
use crate::common::pack::Number;

/// The kernel of one format, and its work.
pub(super) struct Part<K> {
    pub kernel: K,
    pub blocks: usize,
    /// A guess at the time of all its blocks.
    pub cycles: usize,
    pub shared_bytes: usize,
}

pub(super) fn multiply<S: Number>(pool: &ThreadPool, operands: &Operands<S>) -> Result<()> {
    let parts @ (bands, windows, row_blocks) =
        (&dia::part(operands), &sell::part(operands), &csr_adaptive::part(operands));
    let blocks = bands.blocks.max(windows.blocks).max(row_blocks.blocks);
    let cycles = bands.cycles + windows.cycles + row_blocks.cycles;
    let grid = Grid::new(blocks, cycles / blocks.max(1))
        .with_shared(bands.shared_bytes.max(windows.shared_bytes).max(row_blocks.shared_bytes));
    Ok(pool.launch(grid, &SpmvKernel { parts, blocks })?)
}

impl<K: Kernel> Part<K> {
    /// Runs the fraction of its blocks that `own` is of `all`.
    #[inline(always)]
    fn run<W: Warp>(&self, warp: W, own: &Range<usize>, all: usize, shared: &mut Shared) {
        let [start, end] = [own.start, own.end].map(|at| at * self.blocks / all);
        if start < end {
            warp.codelet(
                #[inline(always)]
                || self.kernel.run(warp, start..end, shared),
            );
        }
    }
}

struct SpmvKernel<'a, Dia, Sell, CsrAdaptive> {
    parts: (&'a Part<Dia>, &'a Part<Sell>, &'a Part<CsrAdaptive>),
    blocks: usize,
}

impl<Dia: Kernel, Sell: Kernel, CsrAdaptive: Kernel> Kernel
    for SpmvKernel<'_, Dia, Sell, CsrAdaptive>
{
    #[inline(always)]
    fn run<W: Warp>(&self, warp: W, blocks: Range<usize>, shared: &mut Shared) {
        let (bands, windows, row_blocks) = self.parts;
        bands.run(warp, &blocks, self.blocks, shared);
        windows.run(warp, &blocks, self.blocks, shared);
        row_blocks.run(warp, &blocks, self.blocks, shared);
    }
}
