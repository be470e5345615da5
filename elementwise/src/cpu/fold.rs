//! The CPU kernel of reductions and scans.
//!
//! A block takes one chunk of one line, with the lanes along it, or one chunk of a tile of
//! neighbouring lines, with a line in each lane. Floats with a short last axis go to [`short_rows`].

mod overflow;
mod prefix_sums;
mod short_rows;
mod state_stack;

use std::ops::Range;

use warpmath_device::Result;
use warpmath_simt::{Grid, Kernel, Shared, ThreadPool, Warp};

use super::cursor::OperandCursor;
use super::interpreter::{PARTIAL_REDUCTION, RegisterAllocation};
use super::scratch::Scratch;
use super::tiling::Tiling;
use super::tuning::{
    CHUNK_ACROSS, CHUNK_ALONG, CYCLES_PER_FOLD_BLOCK, GROUP, MAX_TILE, MIN_LEN_ALONG, SETUP_CYCLES,
};
use super::worker::Worker;
use crate::plan::{Chunking, Fold, FoldOutput, Monoid, Pass};
use overflow::OverflowChecker;
use state_stack::{Slot, StateStack, States};

pub(crate) fn chunking(pass: &Pass, monoid: &Monoid) -> Chunking {
    match pass.space().goes_along(MIN_LEN_ALONG) && !short_rows::suit(pass, monoid) {
        true => Chunking { chunk: CHUNK_ALONG, lanes: MAX_TILE },
        false => Chunking { chunk: CHUNK_ACROSS, lanes: 1 },
    }
}

/// # Safety
/// `fold` must have been planned for `pass` with [`chunking`]. The operands of its totals and
/// carries must have an element for each chunk of each line, no two stored results may share an
/// element, and with a check the last operand must be its flag.
pub(crate) unsafe fn fold(pool: &ThreadPool, pass: &Pass, fold: &Fold) -> Result<()> {
    if short_rows::suit(pass, fold.monoid) {
        // SAFETY: it requires what this function does.
        return unsafe { short_rows::fold(pool, pass, fold) };
    }
    let (space, is_along) = (pass.space(), fold.chunking.lanes > 1);
    let axes = if is_along {
        [&space.batch_axes[..], &space.line_axes]
    } else {
        [&space.line_axes[..], &space.batch_axes]
    };
    // The last tile of a line is padded, so long tiles need long lines.
    let is_long =
        is_along && space.len() >= CHUNK_ALONG && matches!(fold.output, FoldOutput::Totals);
    let tiling = Tiling::new(pass, &axes.concat(), is_long);
    let per_chunk = |operand: usize| {
        let operand = &pass.operands()[operand];
        let batch_axes =
            space.batch_axes.iter().map(|&axis| (space.shape[axis], operand.strides[axis]));
        OperandCursor::new(
            operand,
            &Vec::from_iter([(fold.chunks, operand.chunk_stride)].into_iter().chain(batch_axes)),
        )
    };
    let (totals, chunk_totals) = match &fold.output {
        FoldOutput::Prefixes { carries, chunk_totals } => (
            carries.clone().map(per_chunk).collect(),
            chunk_totals.clone().map(per_chunk).collect(),
        ),
        _ => (pass.stores().iter().map(|store| per_chunk(store.operand)).collect(), Vec::new()),
    };
    let (lines, len) = (space.lines(), space.len());
    let width = if is_along { 1 } else { tiling.len };
    let combine = RegisterAllocation::new(&fold.monoid.combine);
    let grid = Grid::new(
        lines.div_ceil(width) * fold.chunks,
        tiling.cycles_for(width.min(lines) * fold.chunking.chunk.min(len)) + CYCLES_PER_FOLD_BLOCK,
    );
    let check = fold.check.map(RegisterAllocation::new);
    let grid = grid.with_setup(SETUP_CYCLES).with_shared(
        tiling.scratch_bytes()
            + StateStack::scratch_bytes(&combine, tiling.len)
            + check.as_ref().map_or(0, |check| check.scratch_bytes(tiling.len)),
    );
    let kernel =
        FoldKernel { tiling, fold, combine, check, totals, chunk_totals, lines, len, width };
    Ok(pool.launch(grid, &kernel)?)
}

struct FoldKernel<'a> {
    tiling: Tiling<'a>,
    fold: &'a Fold<'a>,
    combine: RegisterAllocation<'a>,
    check: Option<RegisterAllocation<'a>>,
    /// The totals that are stored, or those that are carried. Their points count the lines fastest,
    /// and then the chunks.
    totals: Vec<OperandCursor>,
    /// The total of each chunk alone, if a scan is clamped.
    chunk_totals: Vec<OperandCursor>,
    lines: usize,
    len: usize,
    /// The number of lines in a block.
    width: usize,
}

struct Block {
    lines: Range<usize>,
    chunk: usize,
}

impl Kernel for FoldKernel<'_> {
    #[inline(always)]
    fn run<W: Warp>(&self, warp: W, blocks: Range<usize>, shared: &mut Shared) {
        let scratch = &mut Scratch::new(shared);
        let worker = &mut Worker::new(warp, &self.tiling, scratch);
        let states =
            &mut StateStack::new(warp, self.fold.monoid, &self.combine, self.tiling.len, scratch);
        // SAFETY: a fold with a check has the flag as its last operand, and the scratch outlives
        // this call.
        let checker = &mut self
            .check
            .as_ref()
            .map(|check| unsafe { OverflowChecker::new(warp, check, &self.tiling, scratch) });
        let groups = self.lines.div_ceil(self.width);
        for block in blocks {
            let first = block % groups * self.width;
            let block =
                Block { lines: first..self.lines.min(first + self.width), chunk: block / groups };
            // SAFETY: no other block has this chunk of these lines.
            unsafe {
                match self.fold.output {
                    FoldOutput::GrandTotal => unreachable!("only a GPU joins chunks"),
                    FoldOutput::Totals => self.reduce(worker, states, &block),
                    FoldOutput::LastPrefixes => self.last_prefixes(worker, states, &block),
                    FoldOutput::Prefixes { .. } => {
                        self.scan(worker, states, checker, &block);
                        continue;
                    }
                }
                self.store_totals(worker, states, checker, &block);
            }
        }
        self.tiling.stores.finish();
    }
}

impl FoldKernel<'_> {
    fn is_along(&self) -> bool {
        self.width == 1
    }

    /// The points of each tile of a block, and where the next tile starts.
    #[inline(always)]
    fn tiles_of(
        &self,
        Block { lines, chunk }: &Block,
    ) -> impl Iterator<Item = (Range<usize>, usize)> {
        let start = chunk * self.fold.chunking.chunk;
        let end = self.len.min(start + self.fold.chunking.chunk);
        let (points, step, lanes) = match self.is_along() {
            true => (
                lines.start * self.len + start..lines.start * self.len + end,
                self.tiling.len,
                self.tiling.len,
            ),
            false => (start * self.lines + lines.start..end * self.lines, self.lines, lines.len()),
        };
        let last = points.end;
        points.step_by(step).map(move |first| (first..last.min(first + lanes), first + step))
    }

    fn totals_of(&self, lines: &Range<usize>, chunk: usize) -> Range<usize> {
        chunk * self.lines + lines.start..chunk * self.lines + lines.end
    }

    /// Combines the block's tiles by pairwise summation, and then the lanes of a line. The totals
    /// end up in the first slot.
    ///
    /// The stack holds one partial result for each set bit of the number of tiles so far.
    ///
    /// # Safety
    /// `block` must be one of this kernel's, and no other thread may have it.
    #[inline(always)]
    unsafe fn reduce<W: Warp>(
        &self,
        worker: &mut Worker<W>,
        states: &mut StateStack<W>,
        block: &Block,
    ) {
        let tile_lanes = match self.is_along() {
            true => self.len.next_power_of_two().min(self.tiling.len),
            false => block.lines.len(),
        };
        // With one operation for each word, most of a line is combined in SIMD registers.
        let is_quick = self.fold.monoid.is_wordwise()
            && self.is_along()
            && tile_lanes >= PARTIAL_REDUCTION * GROUP;
        let lanes = if is_quick { tile_lanes / PARTIAL_REDUCTION } else { tile_lanes };
        let mut depth = 0;
        // SAFETY: the points and totals are the block's, and the lanes at most a tile.
        unsafe {
            for (number, (points, next)) in self.tiles_of(block).enumerate() {
                worker.evaluate(points.clone(), next);
                let (mut values, mut carries) =
                    (States::Results(&worker.results), number.trailing_ones());
                if points.len() < tile_lanes || !is_quick && carries == 0 {
                    states.set(Slot(depth), values, points.len());
                    states.clear(Slot(depth), points.len()..tile_lanes);
                    values = States::In(Slot(depth), 0);
                }
                if is_quick {
                    states.partial_reduce(Slot(depth), values, tile_lanes, &mut worker.prefetcher);
                    values = States::In(Slot(depth), 0);
                }
                if carries > 0 {
                    states.combine_into(Slot(depth - 1), values, lanes);
                    carries -= 1;
                } else {
                    depth += 1;
                }
                for _ in 0..carries {
                    depth -= 1;
                    states.combine_into(Slot(depth - 1), States::In(Slot(depth), 0), lanes);
                }
            }
            if depth == 0 {
                states.clear(Slot(0), 0..lanes);
            }
            for level in (1..depth).rev() {
                states.combine_into(Slot(level - 1), States::In(Slot(level), 0), lanes);
            }
            for half in (0..(lanes / block.lines.len()).ilog2()).rev().map(|bits| 1 << bits) {
                states.combine_into(Slot(0), States::In(Slot(0), half), half);
            }
        }
    }

    /// Leaves in the first slot what a scan of the block from zero would end with.
    ///
    /// # Safety
    /// `block` must be one of this kernel's, and no other thread may have it.
    #[inline(always)]
    unsafe fn last_prefixes<W: Warp>(
        &self,
        worker: &mut Worker<W>,
        states: &mut StateStack<W>,
        block: &Block,
    ) {
        // SAFETY: the points are the block's, and at most a tile.
        unsafe {
            states.clear(Slot(0), 0..block.lines.len());
            for (points, next) in self.tiles_of(block) {
                worker.evaluate(points.clone(), next);
                let values = States::Results(&worker.results);
                match self.is_along() {
                    true => {
                        states.carry_over(Slot(0), values, points.len(), &mut worker.prefetcher)
                    }
                    false => states.combine_into(Slot(0), values, points.len()),
                }
            }
        }
    }

    /// Stores the totals of the first slot.
    ///
    /// # Safety
    /// `block` must be one of this kernel's, and no other thread may have it.
    #[inline(always)]
    unsafe fn store_totals<W: Warp>(
        &self,
        worker: &mut Worker<W>,
        states: &StateStack<W>,
        checker: &mut Option<OverflowChecker<W>>,
        block: &Block,
    ) {
        // SAFETY: the totals are the block's, and at most a tile.
        unsafe {
            if let Some(checker) = checker {
                checker.check(states.pair(Slot(0), 0), block.lines.len());
            }
            for (number, (store, cursor)) in
                self.tiling.pass.stores().iter().zip(&self.totals).enumerate()
            {
                let words = states.pair(Slot(0), store.word);
                worker.store(number, words, cursor, self.totals_of(&block.lines, block.chunk));
            }
        }
    }

    /// Stores the sum up to each point of the block.
    ///
    /// # Safety
    /// `block` must be one of this kernel's, and no other thread may have it.
    #[inline(always)]
    unsafe fn scan<W: Warp>(
        &self,
        worker: &mut Worker<W>,
        states: &mut StateStack<W>,
        checker: &mut Option<OverflowChecker<W>>,
        block: &Block,
    ) {
        let (is_along, is_clamped) = (self.is_along(), !self.chunk_totals.is_empty());
        let (running, prefixes) = (Slot(0), Slot(usize::from(is_along || is_clamped)));
        let ends @ [start, total, end] = [Slot(2), Slot(3), Slot(4)];
        // Clamped sums run from zero, and get their start afterwards.
        let (carried, ends) = if is_clamped { (start, Some(ends)) } else { (running, None) };
        // SAFETY: the points are the block's, the totals are only read, and both are at most a
        // tile.
        unsafe {
            let gather = |cursors: &[OperandCursor], chunk: usize, slot: Slot| {
                for (word, cursor) in cursors.iter().enumerate() {
                    cursor.gather(self.totals_of(&block.lines, chunk), states.tile(slot, word));
                }
            };
            states.clear(running, 0..block.lines.len());
            match block.chunk.checked_sub(1) {
                Some(before) => gather(&self.totals, before, carried),
                None => states.clear(carried, 0..block.lines.len()),
            }
            if is_clamped {
                gather(&self.chunk_totals, block.chunk, total);
                gather(&self.totals, block.chunk, end);
            }
            for (points, next) in self.tiles_of(block) {
                worker.evaluate(points.clone(), next);
                let (values, lanes) = (States::Results(&worker.results), points.len());
                if is_along {
                    states.accumulate(running, values, prefixes, ends, lanes);
                } else {
                    states.combine_into(running, values, lanes);
                    if is_clamped {
                        states.clamp(prefixes, [running, start, total, end], lanes);
                    }
                }
                if let Some(checker) = checker {
                    checker.check([states.pair(prefixes, 0)[0], worker.results[0]], lanes);
                }
                for (number, store) in self.tiling.pass.stores().iter().enumerate() {
                    let words = states.pair(prefixes, store.word);
                    worker.store(
                        number,
                        words,
                        &self.tiling.cursors[store.operand],
                        points.clone(),
                    );
                }
            }
        }
    }
}
