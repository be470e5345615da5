//! Launches pointwise work on lines, in pieces that threads can share.

use std::ops::Range;

use warpmath_simt::{Error, Executor, Grid, Kernel, Shared, Warp};

use super::tuning::POINTWISE_PIECE;

/// SIMD work that treats each point of a line independently.
pub(crate) trait PointwiseKernel: Sync {
    /// Works on some points of a line, which start at a multiple of the lanes. Mark it
    /// `#[inline(always)]`.
    fn run<W: Warp>(&self, warp: W, line: usize, points: Range<usize>);
}

/// Runs `work` on all `points` of each of the `lines`.
pub(crate) fn pointwise(
    executor: &mut Executor,
    [lines, points]: [usize; 2],
    work: &impl PointwiseKernel,
) -> Result<(), Error> {
    let pieces = points.div_ceil(POINTWISE_PIECE);
    executor.launch(
        Grid::new(lines * pieces, 2 * points.min(POINTWISE_PIECE)),
        &Pieces { work, points, pieces },
    )
}

/// Calls `work(line, point)` for each point. It is for work that gains nothing from the lanes, or
/// that the compiler can vectorise.
pub(crate) fn each_point(
    executor: &mut Executor,
    size: [usize; 2],
    work: impl Fn(usize, usize) + Sync,
) -> Result<(), Error> {
    each_piece(executor, size, &|line, points| points.for_each(|point| work(line, point)))
}

/// Calls `work(line, points)` for each piece of each line. It compiles no new kernel.
pub(crate) fn each_piece(
    executor: &mut Executor,
    size: [usize; 2],
    work: Plain,
) -> Result<(), Error> {
    pointwise(executor, size, &work)
}

type Plain<'a> = &'a (dyn Fn(usize, Range<usize>) + Sync);

impl PointwiseKernel for Plain<'_> {
    #[inline(always)]
    fn run<W: Warp>(&self, _: W, line: usize, points: Range<usize>) {
        self(line, points);
    }
}

/// The kernel, in which each piece of each line is a block.
struct Pieces<'a, S> {
    work: &'a S,
    points: usize,
    pieces: usize,
}

impl<S: PointwiseKernel> Kernel for Pieces<'_, S> {
    #[inline(always)]
    fn run<W: Warp>(&self, warp: W, blocks: Range<usize>, _: &mut Shared) {
        for block in blocks {
            let (line, start) = match self.pieces {
                1 => (block, 0),
                pieces => (block / pieces, block % pieces * POINTWISE_PIECE),
            };
            self.work.run(warp, line, start..self.points.min(start + POINTWISE_PIECE));
        }
    }
}
