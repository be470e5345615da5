//! A stack of tiles that hold the states of a fold, each of one word or several.

use std::ops::Range;

use warpmath_runtime::ElementType::{self, F32, F64};
use warpmath_simt::Warp;

use super::prefix_sums::{clamped, last_sum, running_sums, wrapping_sums};
use crate::cpu::interpreter::{
    Converter, Interpreter, LaneLoop, RegisterAllocation, TileInputs, VirtualRegister, WORD_BYTES,
    fill, partial_reduce, with_type,
};
use crate::cpu::prefetcher::Prefetcher;
use crate::cpu::scratch::Scratch;
use crate::plan::Monoid;

/// Pairwise summation of up to 2^10 tiles keeps at most 11 partial results, and one more is coming
/// in.
const SLOTS: usize = 12;

/// The index of a tile in the stack.
#[derive(Clone, Copy)]
pub(super) struct Slot(pub usize);

/// Where a tile of states is.
#[derive(Clone, Copy)]
pub(super) enum States<'a> {
    /// The results of the program.
    Results(&'a [VirtualRegister]),
    /// A slot, from a lane on.
    In(Slot, usize),
}

/// The stack, and an interpreter for the program that combines two states.
pub(super) struct StateStack<'a, W> {
    warp: W,
    monoid: &'a Monoid,
    types: Vec<ElementType>,
    interpreter: Interpreter,
    /// The tile of each word of each slot.
    tiles: Vec<*mut u8>,
    /// Room for the words of two states.
    inputs: Vec<VirtualRegister>,
}

impl StateStack<'_, ()> {
    pub fn scratch_bytes(combine: &RegisterAllocation, lanes: usize) -> usize {
        combine.scratch_bytes(lanes) + SLOTS * combine.program.results.len() * lanes * WORD_BYTES
    }
}

impl<'a, W: Warp> StateStack<'a, W> {
    /// Takes its tiles from `scratch`, which must exist whenever an unsafe method is called.
    pub fn new(
        warp: W,
        monoid: &'a Monoid,
        combine: &RegisterAllocation,
        lanes: usize,
        scratch: &mut Scratch,
    ) -> Self {
        let words = monoid.identity.len();
        Self {
            warp,
            monoid,
            types: monoid.combine.result_types().collect(),
            interpreter: Interpreter::new(combine, &[], lanes, scratch),
            tiles: (0..SLOTS * words).map(|_| scratch.take(lanes * WORD_BYTES)).collect(),
            inputs: vec![VirtualRegister::NONE; 2 * words],
        }
    }

    #[inline(always)]
    pub fn tile(&self, slot: Slot, word: usize) -> *mut u8 {
        self.tiles[slot.0 * self.types.len() + word]
    }

    #[inline(always)]
    fn word(&self, states: States, word: usize) -> VirtualRegister {
        match states {
            States::Results(words) => words[word],
            States::In(slot, lane) => VirtualRegister::new(
                self.tile(slot, word).wrapping_add(lane * self.types[word].size()),
            ),
        }
    }

    /// A `word` of `slot` and the one after it, or itself again if it is the last.
    #[inline(always)]
    pub fn pair(&self, slot: Slot, word: usize) -> [VirtualRegister; 2] {
        [word, (word + 1).min(self.types.len() - 1)]
            .map(|word| VirtualRegister::new(self.tile(slot, word)))
    }

    /// Copies `values` to `slot`.
    ///
    /// # Safety
    /// `lanes` must be at most a tile, and readable in `values` up to a whole group.
    #[inline(always)]
    pub unsafe fn set(&self, slot: Slot, values: States, lanes: usize) {
        for (word, ty) in self.types.iter().enumerate() {
            let (to, from) = (self.tile(slot, word), self.word(values, word));
            // SAFETY: the slot holds a tile, and the caller has promised the lanes of `values`.
            let lane_loop = unsafe { LaneLoop::new(to, [from], lanes) };
            with_type!(signed, ty, T => lane_loop.each(|word: [T; 1]| word));
        }
    }

    /// Combines each [`PARTIAL_REDUCTION`](crate::cpu::interpreter::PARTIAL_REDUCTION) lanes of
    /// `values` into one lane of `slot`. The monoid must be wordwise.
    ///
    /// # Safety
    /// `lanes` must be at most a tile and readable in `values`, and must reduce to whole groups.
    #[inline(always)]
    pub unsafe fn partial_reduce(
        &self,
        slot: Slot,
        values: States,
        lanes: usize,
        prefetcher: &mut Prefetcher,
    ) {
        for (word, &ty) in self.types.iter().enumerate() {
            let (to, from, op) =
                (self.tile(slot, word), self.word(values, word), self.monoid.op(word));
            // SAFETY: the slot holds a tile, and the caller has promised the lanes of `values`.
            let lane_loop = unsafe { LaneLoop::new(to, [from], lanes) };
            self.warp.codelet(
                #[inline(always)]
                || partial_reduce(op, ty, lane_loop, prefetcher),
            );
        }
    }

    /// Gives the `lanes` of `slot` the identity.
    ///
    /// # Safety
    /// `lanes` must be within a tile.
    pub unsafe fn clear(&self, slot: Slot, lanes: Range<usize>) {
        for (word, (&ty, &bits)) in self.types.iter().zip(&self.monoid.identity).enumerate() {
            // SAFETY: the lanes are within a tile, which the slot holds.
            unsafe { fill(self.tile(slot, word), ty, lanes.clone(), bits) };
        }
    }

    /// Combines `later` into `slot`. If `later` is further lanes of that slot, its lanes beyond
    /// `lanes` may be overwritten.
    ///
    /// # Safety
    /// `lanes` must be at most a tile, and readable in `later` up to a whole group.
    pub unsafe fn combine_into(&mut self, slot: Slot, later: States, lanes: usize) {
        for (word, &result) in self.monoid.combine.results.iter().enumerate() {
            self.inputs[word] = VirtualRegister::new(self.tile(slot, word));
            self.inputs[self.types.len() + word] = self.word(later, word);
            self.interpreter.redirect(result, self.tile(slot, word));
        }
        let converter = Converter { warp: self.warp, lanes, spare: std::ptr::null_mut() };
        let tile = TileInputs { converter, points: 0..0, cursors: &[], inputs: &self.inputs };
        // SAFETY: the slot holds a tile, and the caller has promised the lanes of `later`. A
        // monoid's results may overwrite its arguments.
        unsafe { self.interpreter.run(&tile, &mut Prefetcher::default()) };
    }

    /// Writes the running sums of `values` to `sums`. They go on from the first lane of `carry`,
    /// which then gets the last. The first lanes of `ends`, if any, are what floats are clamped by.
    ///
    /// # Safety
    /// `lanes` must be from 1 to a tile, and readable in `values` up to a whole run.
    #[inline(always)]
    pub unsafe fn accumulate(
        &self,
        carry: Slot,
        values: States,
        sums: Slot,
        ends: Option<[Slot; 3]>,
        lanes: usize,
    ) {
        for (word, ty) in self.types.iter().enumerate() {
            let [carry, sums] = [carry, sums].map(|slot| self.tile(slot, word));
            // SAFETY: the slots hold a tile each, and the caller has promised the lanes of
            // `values`.
            unsafe {
                match ty {
                    F32 | F64 => with_type!(floats, ty, T => {
                        let first_lane = |slot: Slot| *self.tile(slot, word).cast::<T>();
                        let ends = ends.map(|ends| ends.map(first_lane));
                        let tile = (self.word(values, word), sums.cast(), lanes);
                        self.warp.codelet(
                            #[inline(always)]
                            || running_sums(self.warp, carry.cast(), tile, ends),
                        )
                    }),
                    _ => with_type!(signed, ty, T => {
                        wrapping_sums::<T>(carry.cast(), (self.word(values, word), sums.cast(), lanes))
                    }),
                }
            }
        }
    }

    /// Does to a `carry` of floats what [`accumulate`](Self::accumulate) does, and keeps no sums.
    ///
    /// # Safety
    /// `lanes` must be from 1 to a tile, and readable in `values` up to a whole run.
    pub unsafe fn carry_over(
        &self,
        carry: Slot,
        values: States,
        lanes: usize,
        prefetcher: &mut Prefetcher,
    ) {
        for (word, ty) in self.types.iter().enumerate() {
            let (carry, values) = (self.tile(carry, word), self.word(values, word));
            // SAFETY: the slot holds the carry, and the caller has promised the lanes of `values`.
            with_type!(floats, ty, T => unsafe {
                last_sum::<T>(carry.cast(), values, lanes, prefetcher)
            });
        }
    }

    /// Writes to `to` the [`clamped`] sums of a line in each lane. `from` has the sums of its chunk
    /// alone, and the chunk's start, total and end.
    ///
    /// # Safety
    /// `lanes` must be at most a tile.
    #[inline(always)]
    pub unsafe fn clamp(&self, to: Slot, from: [Slot; 4], lanes: usize) {
        for (word, ty) in self.types.iter().enumerate() {
            let (to, from) = (self.tile(to, word), from.map(|slot| self.tile(slot, word)));
            // SAFETY: all five slots hold a tile, which is whole registers.
            with_type!(floats, ty, T => unsafe {
                clamped::<T, W>(self.warp, to.cast(), from, lanes)
            });
        }
    }
}
