//! Brings a tile's elements from memory to the program, and its results back.

use std::ops::Range;

use warpmath_simt::{CACHE_LINE, Lanes, Stores, Warp};

use super::cursor::OperandCursor;
use super::interpreter::{
    Converter, Interpreter, LANE_MULTIPLE, TileInputs, VirtualRegister, WORD_BYTES,
};
use super::prefetcher::Prefetcher;
use super::scratch::Scratch;
use super::tiling::Tiling;
use super::tuning::BURST_BYTES;
use crate::ShortVec;
use crate::plan::{Memory, Store};

/// One thread's share of a pass.
pub(super) struct Worker<'a, W> {
    tiling: &'a Tiling<'a>,
    interpreter: Interpreter,
    pub prefetcher: Prefetcher,
    converter: Converter<W>,
    /// A buffer for the packed elements of each load, and of each store.
    buffers: [Vec<*mut u8>; 2],
    inputs: Vec<VirtualRegister>,
    /// The words of the last tile that was evaluated.
    pub results: ShortVec<VirtualRegister>,
}

impl<'a, W: Warp> Worker<'a, W> {
    /// Takes its buffers from `scratch`, which must exist whenever an unsafe method is called.
    pub fn new(warp: W, tiling: &'a Tiling<'a>, scratch: &mut Scratch) -> Self {
        let Tiling { pass, len, cursors, allocation, loads, .. } = tiling;
        let mut buffer = |operand: usize| scratch.take(len * cursors[operand].size);
        let for_loads = loads.iter().map(|&operand| buffer(operand)).collect();
        let for_stores = pass.stores().iter().map(|store| buffer(store.operand)).collect();
        Self {
            tiling,
            interpreter: Interpreter::new(allocation, pass.scalars(), *len, scratch),
            prefetcher: Prefetcher::default(),
            converter: Converter { warp, lanes: 0, spare: scratch.take(len * WORD_BYTES) },
            buffers: [for_loads, for_stores],
            inputs: vec![VirtualRegister::NONE; cursors.len()],
            results: ShortVec::from_elem(VirtualRegister::NONE, pass.program().results.len()),
        }
    }

    /// Runs the program, and prefetches a tile of as many points from `next` on.
    ///
    /// # Safety
    /// `points` must be at most a tile of the pass's, and no other thread may write their outputs.
    pub unsafe fn evaluate(&mut self, points: Range<usize>, next: usize) {
        let Tiling { pass, cursors, loads, prefetch_steps, .. } = self.tiling;
        let lanes = points.len().next_multiple_of(LANE_MULTIPLE);
        self.converter.lanes = lanes;
        self.prefetcher.clear();
        for (&operand, &buffer) in loads.iter().zip(&self.buffers[0]) {
            let cursor = &cursors[operand];
            // The padding of an output may be another thread's, and another output's result may be these
            // very elements, and be stored after them.
            let may_change = (lanes > points.len() || pass.stores().len() > 1)
                && matches!(pass.operands()[operand].memory, Memory::Output(_));
            let in_place = cursor.contiguous(points.start, lanes).filter(|_| !may_change);
            self.inputs[operand] = VirtualRegister::new(in_place.unwrap_or_else(|| {
                // SAFETY: the points are at most a tile of the pass's, which the buffer holds.
                unsafe { cursor.gather(points.clone(), buffer) };
                buffer
            }));
            if let Some(steps) = *prefetch_steps
                && let Some(start) = cursor.contiguous(next, 1)
            {
                self.prefetcher.add(start, points.len() * cursor.size, steps);
            }
        }
        let tile = TileInputs { converter: self.converter, points, cursors, inputs: &self.inputs };
        // SAFETY: the lanes are padded and at most a tile, and every input has them.
        unsafe { self.interpreter.run(&tile, &mut self.prefetcher) };
        for (word, &step) in self.results.iter_mut().zip(&pass.program().results) {
            *word = self.interpreter.value(step);
        }
    }

    /// Evaluates and stores a tile.
    ///
    /// # Safety
    /// `points` must be at most a tile of the pass's, and no other thread may use their outputs.
    #[inline(always)]
    pub unsafe fn map(&mut self, points: Range<usize>) {
        let Tiling { pass, cursors, stores, .. } = self.tiling;
        // The last step can write an output itself, since nothing reads the old elements after it.
        let last = pass.program().steps.len() - 1;
        if let [Store { operand, element, .. }] = pass.stores()[..]
            && *stores == Stores::Cached
            && element == pass.program().steps[last].ty
            && self.tiling.allocation.has_register(last)
            && points.len().is_multiple_of(LANE_MULTIPLE)
            && let Some(to) = cursors[operand].contiguous(points.start, points.len())
        {
            let register = self.interpreter.redirect(last, to);
            // SAFETY: the points are this thread's. They need no padding, so the last step writes
            // exactly their contiguous output elements.
            unsafe { self.evaluate(points.clone(), points.end) };
            self.interpreter.redirect(last, register);
            return;
        }
        // SAFETY: the points are at most a tile, and their outputs are this thread's.
        unsafe { self.evaluate(points.clone(), points.end) };
        for (number, store) in self.tiling.pass.stores().iter().enumerate() {
            let cursor = &self.tiling.cursors[store.operand];
            let words = [store.word, (store.word + 1).min(self.results.len() - 1)]
                .map(|word| self.results[word]);
            // SAFETY: the points are this thread's, and `evaluate` has just written their padded
            // lanes.
            unsafe { self.store(number, words, cursor, points.clone()) };
        }
    }

    /// Narrows `words` for the pass's store of that `number`, and writes them to `points` of
    /// `cursor`.
    ///
    /// # Safety
    /// `points` must be at most a tile, and this thread's to write in `cursor`. `words` must have
    /// their padded lanes.
    #[inline(always)]
    pub unsafe fn store(
        &mut self,
        number: usize,
        words: [VirtualRegister; 2],
        cursor: &OperandCursor,
        points: Range<usize>,
    ) {
        let (element, stores) = (self.tiling.pass.stores()[number].element, self.tiling.stores);
        let converter =
            Converter { lanes: points.len().next_multiple_of(LANE_MULTIPLE), ..self.converter };
        let bytes = points.len() * cursor.size;
        let whole_cache_lines = (cursor.contiguous(points.start, points.len()))
            .filter(|to| (to.addr() | bytes).is_multiple_of(CACHE_LINE));
        // SAFETY: the buffer holds a tile, and the points are this thread's to write. The direct
        // copy has been checked to cover whole, aligned cache lines of them.
        unsafe {
            let packed = converter.pack(element, words, self.buffers[1][number]);
            let Some(to) = whole_cache_lines else { return cursor.scatter(points, packed) };
            for first in (0..bytes).step_by(BURST_BYTES) {
                self.prefetcher.advance();
                let (from, to, bytes) =
                    (packed.add(first), to.add(first), BURST_BYTES.min(bytes - first));
                match stores {
                    Stores::Cached => {
                        copy_cache_lines(converter.warp, from, to, bytes, Stores::Cached)
                    }
                    Stores::Streaming => {
                        copy_cache_lines(converter.warp, from, to, bytes, Stores::Streaming)
                    }
                }
            }
        }
    }
}

/// # Safety
/// `bytes` must be whole cache lines, readable at `from` and writable at `to`, which starts on one.
#[inline(always)]
unsafe fn copy_cache_lines<W: Warp>(
    warp: W,
    from: *const u8,
    to: *mut u8,
    bytes: usize,
    stores: Stores,
) {
    for at in (0..bytes / W::BYTES).map(|register| register * W::BYTES) {
        // SAFETY: a cache line is whole registers, so each store is aligned and within the bytes.
        unsafe {
            Lanes::<u32, W>::load(warp, from.add(at).cast()).store_as(to.add(at).cast(), stores)
        };
    }
}
