//! Brings a tile's elements from memory to the program, and its results back.

use std::ops::Range;

use warpmath_simt::{CACHE_LINE, Lanes, Stores, Warp};

use super::formats::Formats;
use super::machine::{Machine, Tile, WORD_BYTES};
use super::port::Port;
use super::prefetcher::Prefetcher;
use super::scratch::Scratch;
use super::strip::{ROUND, Strip};
use super::tiles::{BURST_BYTES, Tiles};
use crate::plan::{Memory, Store};

/// One thread's share of a pass.
pub(super) struct Worker<'a, W> {
    tiles: &'a Tiles<'a>,
    machine: Machine,
    pub prefetcher: Prefetcher,
    formats: Formats<W>,
    /// Room for the packed elements of each load, and of each store.
    rooms: [Vec<*mut u8>; 2],
    inputs: Vec<Strip>,
}

impl<'a, W: Warp> Worker<'a, W> {
    /// It must not outlive `scratch`.
    pub fn new(warp: W, tiles: &'a Tiles<'a>, scratch: &mut Scratch) -> Self {
        let Tiles { pass, len, ports, allocation, loads, .. } = tiles;
        let mut room = |operand: usize| scratch.take(len * ports[operand].size);
        let for_loads = loads.iter().map(|&operand| room(operand)).collect();
        let for_stores = pass.stores.iter().map(|store| room(store.operand)).collect();
        Self {
            tiles,
            machine: Machine::new(allocation, pass.scalars, *len, scratch),
            prefetcher: Prefetcher::default(),
            formats: Formats { warp, lanes: 0, spare: scratch.take(len * WORD_BYTES) },
            rooms: [for_loads, for_stores],
            inputs: vec![Strip::NONE; ports.len()],
        }
    }

    /// Runs the program, and prepares for a tile of as many points from `next` on.
    ///
    /// # Safety
    /// `points` must be at most a tile of the pass's, and no other thread may write their outputs.
    #[inline(always)]
    pub unsafe fn evaluate(&mut self, points: Range<usize>, next: usize) {
        let Tiles { pass, ports, loads, prefetch_turns, .. } = self.tiles;
        let lanes = points.len().next_multiple_of(ROUND);
        self.formats.lanes = lanes;
        self.prefetcher.clear();
        for (&operand, &room) in loads.iter().zip(&self.rooms[0]) {
            let port = &ports[operand];
            // Another output's result may be these very elements, and be stored after them.
            let may_change =
                pass.stores.len() > 1 && matches!(pass.operands[operand].memory, Memory::Output(_));
            let in_place = port.contiguous(points.start, lanes);
            let in_place = in_place.filter(|_| lanes == points.len() && !may_change);
            self.inputs[operand] = Strip::new(in_place.unwrap_or_else(|| {
                // SAFETY: passed on to the caller. The room holds a tile.
                unsafe { port.gather(points.clone(), room) };
                room
            }));
            if let Some(turns) = *prefetch_turns
                && let Some(start) = port.contiguous(next, 1)
            {
                self.prefetcher.add(start, points.len() * port.size, turns);
            }
        }
        let tile = Tile { formats: self.formats, points, ports, inputs: &self.inputs };
        // SAFETY: the lanes are whole rounds and at most a tile, which every input has.
        unsafe { self.machine.run(&tile, &mut self.prefetcher) };
    }

    /// The result `word` of the last tile and the one after it, or itself again if it is the last.
    #[inline(always)]
    pub fn results(&self, word: usize) -> [Strip; 2] {
        let results = &self.tiles.pass.program.results;
        [word, (word + 1).min(results.len() - 1)].map(|word| self.machine.strip(results[word]))
    }

    /// Evaluates and stores a tile.
    ///
    /// # Safety
    /// As [`evaluate`](Self::evaluate).
    #[inline(always)]
    pub unsafe fn map(&mut self, points: Range<usize>) {
        let Tiles { pass, ports, stores, .. } = self.tiles;
        // The last step can write an output itself, since nothing reads the old elements after it.
        let last = pass.program.steps.len() - 1;
        if let [Store { operand, element, .. }] = pass.stores[..]
            && *stores == Stores::Cached
            && element == pass.program.steps[last].ty
            && self.tiles.allocation.has_register(last)
            && points.len().is_multiple_of(ROUND)
            && let Some(to) = ports[operand].contiguous(points.start, points.len())
        {
            let register = self.machine.redirect(last, to);
            // SAFETY: passed on to the caller. The output has whole rounds there.
            unsafe { self.evaluate(points.clone(), points.end) };
            self.machine.redirect(last, register);
            return;
        }
        // SAFETY: passed on to the caller.
        unsafe { self.evaluate(points.clone(), points.end) };
        for (number, store) in self.tiles.pass.stores.iter().enumerate() {
            let port = &self.tiles.ports[store.operand];
            // SAFETY: passed on to the caller.
            unsafe { self.store(number, self.results(store.word), port, points.clone()) };
        }
    }

    /// Does the store of that `number`.
    ///
    /// # Safety
    /// `points` must be at most a tile of this thread's in `port`. `words` must have their rounds.
    #[inline(always)]
    pub unsafe fn store(
        &mut self,
        number: usize,
        words: [Strip; 2],
        port: &Port,
        points: Range<usize>,
    ) {
        let (element, stores) = (self.tiles.pass.stores[number].element, self.tiles.stores);
        let formats = Formats { lanes: points.len().next_multiple_of(ROUND), ..self.formats };
        let bytes = points.len() * port.size;
        let whole_lines = (port.contiguous(points.start, points.len()))
            .filter(|to| (to.addr() | bytes).is_multiple_of(CACHE_LINE));
        // SAFETY: passed on to the caller. The room holds a tile, and lines are whole registers.
        unsafe {
            let packed = formats.pack(element, words, self.rooms[1][number]);
            let Some(to) = whole_lines else { return port.scatter(points, packed) };
            for first in (0..bytes).step_by(BURST_BYTES) {
                self.prefetcher.advance();
                let (from, to, bytes) =
                    (packed.add(first), to.add(first), BURST_BYTES.min(bytes - first));
                match stores {
                    Stores::Cached => copy_lines(formats.warp, from, to, bytes, Stores::Cached),
                    Stores::Streaming => {
                        copy_lines(formats.warp, from, to, bytes, Stores::Streaming)
                    }
                }
            }
        }
    }
}

/// # Safety
/// `to` must start whole cache lines to write, and `from` have as many `bytes`.
#[inline(always)]
unsafe fn copy_lines<W: Warp>(warp: W, from: *const u8, to: *mut u8, bytes: usize, stores: Stores) {
    for at in (0..bytes / W::BYTES).map(|register| register * W::BYTES) {
        // SAFETY: passed on to the caller.
        unsafe {
            Lanes::<u32, W>::load(warp, from.add(at).cast()).store_as(to.add(at).cast(), stores)
        };
    }
}
