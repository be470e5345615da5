//! Reductions and scans. A block takes one chunk, of one line or of a tile of neighbouring lines.

use std::ops::Range;

use warpmath_device::Result;
use warpmath_simt::{Grid, Kernel, Shared, ThreadPool, Warp};

use super::checker::Checker;
use super::machine::Allocation;
use super::port::Port;
use super::scratch::Scratch;
use super::states::{Room, States};
use super::strip::{CONDENSED, GROUP};
use super::tiles::{MAX_TILE, Tiles};
use super::worker::Worker;
use crate::plan::{Cut, Fold, Goal, Pass, Space};

/// Joining the lanes of a shorter line costs more than gathering its values across lines.
const MIN_LEN_ALONG: usize = 128;
const CHUNK_ALONG: usize = 1 << 15;
const CHUNK_ACROSS: usize = 1 << 10;

pub(crate) fn cut(space: &Space) -> Cut {
    match space.goes_along(MIN_LEN_ALONG) {
        true => Cut { chunk: CHUNK_ALONG, team: MAX_TILE },
        false => Cut { chunk: CHUNK_ACROSS, team: 1 },
    }
}

pub(crate) fn fold(pool: &ThreadPool, pass: &Pass, fold: &Fold) -> Result<()> {
    let (space, is_along) = (&pass.space, fold.cut.team > 1);
    let axes =
        if is_along { [&space.kept[..], &space.swept] } else { [&space.swept[..], &space.kept] };
    let tiles = Tiles::new(pass, &axes.concat());
    let per_chunk = |operand: usize| {
        let operand = &pass.operands[operand];
        let kept = space.kept.iter().map(|&axis| (space.shape[axis], operand.strides[axis]));
        Port::new(
            operand,
            &Vec::from_iter([(fold.chunks, operand.chunk_stride)].into_iter().chain(kept)),
        )
    };
    let (totals, pins) = match &fold.goal {
        Goal::Prefixes { carries, pins } => {
            (carries.clone().map(per_chunk).collect(), pins.clone().map(per_chunk).collect())
        }
        _ => (pass.stores.iter().map(|store| per_chunk(store.operand)).collect(), Vec::new()),
    };
    let (lines, len) = (space.lines(), space.len());
    let width = if is_along { 1 } else { tiles.len };
    let combine = Allocation::new(&fold.monoid.combine);
    let grid = Grid::new(
        lines.div_ceil(width) * fold.chunks,
        tiles.cycles_for(width.min(lines) * fold.cut.chunk.min(len)) + 200,
    );
    let check = fold.check.map(Allocation::new);
    let grid = grid.with_shared(
        tiles.scratch_bytes()
            + States::scratch_bytes(&combine, tiles.len)
            + check.as_ref().map_or(0, |check| check.scratch_bytes(tiles.len)),
    );
    let folder = Folder { tiles, fold, combine, check, totals, pins, lines, len, width };
    Ok(pool.launch(grid, &folder)?)
}

struct Folder<'a> {
    tiles: Tiles<'a>,
    fold: &'a Fold<'a>,
    combine: Allocation<'a>,
    check: Option<Allocation<'a>>,
    /// The totals that are stored, or those that are carried. They count lines, and then chunks.
    totals: Vec<Port>,
    /// The total of each chunk alone, if a scan is pinned.
    pins: Vec<Port>,
    lines: usize,
    len: usize,
    /// The lines of a block.
    width: usize,
}

struct Block {
    lines: Range<usize>,
    chunk: usize,
}

impl Kernel for Folder<'_> {
    #[inline(always)]
    fn run<W: Warp>(&self, warp: W, blocks: Range<usize>, shared: &mut Shared) {
        let scratch = &mut Scratch::new(shared);
        let worker = &mut Worker::new(warp, &self.tiles, scratch);
        let states =
            &mut States::new(warp, self.fold.monoid, &self.combine, self.tiles.len, scratch);
        let checker =
            &mut self.check.as_ref().map(|check| Checker::new(warp, check, &self.tiles, scratch));
        let groups = self.lines.div_ceil(self.width);
        for block in blocks {
            let first = block % groups * self.width;
            let block =
                Block { lines: first..self.lines.min(first + self.width), chunk: block / groups };
            // SAFETY: no other block has this chunk of these lines.
            unsafe {
                match self.fold.goal {
                    Goal::Totals => self.reduce(worker, states, &block),
                    Goal::LastPrefixes => self.last_prefixes(worker, states, &block),
                    Goal::Prefixes { .. } => {
                        self.scan(worker, states, checker, &block);
                        continue;
                    }
                }
                self.store_totals(worker, states, checker, &block);
            }
        }
        self.tiles.stores.finish();
    }
}

impl Folder<'_> {
    fn is_along(&self) -> bool {
        self.width == 1
    }

    /// The points of each tile of a block, and where the next tile starts.
    #[inline(always)]
    fn tiles_of(
        &self,
        Block { lines, chunk }: &Block,
    ) -> impl Iterator<Item = (Range<usize>, usize)> {
        let start = chunk * self.fold.cut.chunk;
        let end = self.len.min(start + self.fold.cut.chunk);
        let (points, step, lanes) = match self.is_along() {
            true => (
                lines.start * self.len + start..lines.start * self.len + end,
                self.tiles.len,
                self.tiles.len,
            ),
            false => (start * self.lines + lines.start..end * self.lines, self.lines, lines.len()),
        };
        let last = points.end;
        points.step_by(step).map(move |first| (first..last.min(first + lanes), first + step))
    }

    fn totals_of(&self, lines: &Range<usize>, chunk: usize) -> Range<usize> {
        chunk * self.lines + lines.start..chunk * self.lines + lines.end
    }

    /// Joins tiles pairwise, as a binary counter carries, and then the lanes of a line. The totals
    /// end up in the first room.
    ///
    /// # Safety
    /// No other thread may have this block.
    #[inline(always)]
    unsafe fn reduce<W: Warp>(
        &self,
        worker: &mut Worker<W>,
        states: &mut States<W>,
        block: &Block,
    ) {
        let tile_lanes = match self.is_along() {
            true => self.len.next_power_of_two().min(self.tiles.len),
            false => block.lines.len(),
        };
        // Most of a line's joins can be done in registers.
        let op =
            self.fold.monoid.op().filter(|_| self.is_along() && tile_lanes >= CONDENSED * GROUP);
        let lanes = if op.is_some() { tile_lanes / CONDENSED } else { tile_lanes };
        let mut depth = 0;
        // SAFETY: the points and totals are the block's, and the lanes at most a tile.
        unsafe {
            for (number, (points, next)) in self.tiles_of(block).enumerate() {
                worker.evaluate(points.clone(), next);
                let (mut values, mut carries) = (worker.results(0), number.trailing_ones());
                if points.len() < tile_lanes || op.is_none() && carries == 0 {
                    states.set(Room(depth), values, points.len());
                    states.clear(Room(depth), points.len()..tile_lanes);
                    values = states.strips(Room(depth), 0);
                }
                if let Some(op) = op {
                    states.condense(Room(depth), op, values, tile_lanes, &mut worker.prefetcher);
                    values = states.strips(Room(depth), 0);
                }
                if carries > 0 {
                    states.join(Room(depth - 1), values, lanes);
                    carries -= 1;
                } else {
                    depth += 1;
                }
                for _ in 0..carries {
                    depth -= 1;
                    states.join(Room(depth - 1), states.strips(Room(depth), 0), lanes);
                }
            }
            if depth == 0 {
                states.clear(Room(0), 0..lanes);
            }
            for level in (1..depth).rev() {
                states.join(Room(level - 1), states.strips(Room(level), 0), lanes);
            }
            for half in (0..(lanes / block.lines.len()).ilog2()).rev().map(|bits| 1 << bits) {
                states.join(Room(0), states.strips(Room(0), half), half);
            }
        }
    }

    /// Leaves in the first room what a scan of the block from zero would end with.
    ///
    /// # Safety
    /// No other thread may have this block.
    #[inline(always)]
    unsafe fn last_prefixes<W: Warp>(
        &self,
        worker: &mut Worker<W>,
        states: &mut States<W>,
        block: &Block,
    ) {
        // SAFETY: the points are the block's, and at most a tile.
        unsafe {
            states.clear(Room(0), 0..block.lines.len());
            for (points, next) in self.tiles_of(block) {
                worker.evaluate(points.clone(), next);
                let values = worker.results(0);
                match self.is_along() {
                    true => {
                        states.carry_over(Room(0), values, points.len(), &mut worker.prefetcher)
                    }
                    false => states.join(Room(0), values, points.len()),
                }
            }
        }
    }

    /// Stores the totals of the first room.
    ///
    /// # Safety
    /// No other thread may have this block.
    #[inline(always)]
    unsafe fn store_totals<W: Warp>(
        &self,
        worker: &mut Worker<W>,
        states: &States<W>,
        checker: &mut Option<Checker<W>>,
        block: &Block,
    ) {
        // SAFETY: the totals are the block's, and at most a tile.
        unsafe {
            if let Some(checker) = checker {
                checker.check(states.strips(Room(0), 0), block.lines.len());
            }
            for (number, (store, port)) in
                self.tiles.pass.stores.iter().zip(&self.totals).enumerate()
            {
                let mut words = states.strips(Room(0), 0);
                words.rotate_left(store.word);
                worker.store(number, words, port, self.totals_of(&block.lines, block.chunk));
            }
        }
    }

    /// # Safety
    /// No other thread may have this block.
    #[inline(always)]
    unsafe fn scan<W: Warp>(
        &self,
        worker: &mut Worker<W>,
        states: &mut States<W>,
        checker: &mut Option<Checker<W>>,
        block: &Block,
    ) {
        let (is_along, is_pinned) = (self.is_along(), !self.pins.is_empty());
        let (running, prefixes) = (Room(0), Room(usize::from(is_along || is_pinned)));
        let ends @ [start, total, end] = [Room(2), Room(3), Room(4)];
        // Pinned sums run from zero, and get their start afterwards.
        let (carried, ends) = if is_pinned { (start, Some(ends)) } else { (running, None) };
        // SAFETY: the points are the block's, the totals are only read, and both are at most a tile.
        unsafe {
            let gather = |ports: &[Port], chunk: usize, room: Room| {
                for (port, word) in ports.iter().zip(states.strips(room, 0)) {
                    port.gather(self.totals_of(&block.lines, chunk), word.start);
                }
            };
            states.clear(running, 0..block.lines.len());
            match block.chunk.checked_sub(1) {
                Some(before) => gather(&self.totals, before, carried),
                None => states.clear(carried, 0..block.lines.len()),
            }
            if is_pinned {
                gather(&self.pins, block.chunk, total);
                gather(&self.totals, block.chunk, end);
            }
            for (points, next) in self.tiles_of(block) {
                worker.evaluate(points.clone(), next);
                let (values, lanes) = (worker.results(0), points.len());
                if is_along {
                    states.accumulate(running, values, prefixes, ends, lanes);
                } else {
                    states.join(running, values, lanes);
                    if is_pinned {
                        states.pin(prefixes, [running, start, total, end], lanes);
                    }
                }
                if let Some(checker) = checker {
                    checker.check([states.strips(prefixes, 0)[0], values[0]], lanes);
                }
                for (number, store) in self.tiles.pass.stores.iter().enumerate() {
                    let mut words = states.strips(prefixes, 0);
                    words.rotate_left(store.word);
                    worker.store(number, words, &self.tiles.ports[store.operand], points.clone());
                }
            }
        }
    }
}
