//! Work on each point of some lines, in pieces that threads can share.

use std::ops::Range;

use warpmath_simt::{Error, Executor, Grid, Kernel, Shared, Warp};

/// A multiple of the lanes.
const PIECE: usize = 4096;

pub(super) trait Sweep: Sync {
    /// Works on some points of a line, which start at a multiple of the lanes. Mark it
    /// `#[inline(always)]`.
    fn run<W: Warp>(&self, warp: W, line: usize, points: Range<usize>);
}

pub(super) fn sweep(
    executor: &mut Executor,
    [lines, points]: [usize; 2],
    work: &impl Sweep,
) -> Result<(), Error> {
    let pieces = points.div_ceil(PIECE);
    executor
        .launch(Grid::new(lines * pieces, 2 * points.min(PIECE)), &Launch { work, points, pieces })
}

/// For work that gains nothing from the lanes, or that the compiler can vectorise.
pub(super) fn each_point(
    executor: &mut Executor,
    size: [usize; 2],
    work: impl Fn(usize, usize) + Sync,
) -> Result<(), Error> {
    each_piece(executor, size, &|line, points| points.for_each(|point| work(line, point)))
}

pub(super) fn each_piece(
    executor: &mut Executor,
    size: [usize; 2],
    work: Plain,
) -> Result<(), Error> {
    sweep(executor, size, &work)
}

type Plain<'a> = &'a (dyn Fn(usize, Range<usize>) + Sync);

impl Sweep for Plain<'_> {
    #[inline(always)]
    fn run<W: Warp>(&self, _: W, line: usize, points: Range<usize>) {
        self(line, points);
    }
}

struct Launch<'a, S> {
    work: &'a S,
    points: usize,
    pieces: usize,
}

impl<S: Sweep> Kernel for Launch<'_, S> {
    #[inline(always)]
    fn run<W: Warp>(&self, warp: W, blocks: Range<usize>, _: &mut Shared) {
        for block in blocks {
            let (line, start) = match self.pieces {
                1 => (block, 0),
                pieces => (block / pieces, block % pieces * PIECE),
            };
            self.work.run(warp, line, start..self.points.min(start + PIECE));
        }
    }
}
