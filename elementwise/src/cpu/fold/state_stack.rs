//! A stack of tiles that hold the states of a fold, each of one word or two.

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
use crate::program::Op;

/// Pairwise summation of up to 2^10 tiles keeps at most 11 partial results, and one more is coming
/// in.
const SLOTS: usize = 12;

/// The index of a tile in the stack.
#[derive(Clone, Copy)]
pub(super) struct Slot(pub usize);

/// The stack, and an interpreter for the program that combines two states.
pub(super) struct StateStack<'a, W> {
    warp: W,
    monoid: &'a Monoid,
    types: Vec<ElementType>,
    interpreter: Interpreter,
    slots: [[*mut u8; 2]; SLOTS],
}

impl StateStack<'_, ()> {
    pub fn scratch_bytes(combine: &RegisterAllocation, lanes: usize) -> usize {
        combine.scratch_bytes(lanes) + SLOTS * 2 * lanes * WORD_BYTES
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
        Self {
            warp,
            monoid,
            types: monoid.combine.result_types().collect(),
            interpreter: Interpreter::new(combine, &[], lanes, scratch),
            slots: [[(); 2]; SLOTS].map(|slot| slot.map(|()| scratch.take(lanes * WORD_BYTES))),
        }
    }

    /// The words of `slot`, from `lane` on.
    #[inline(always)]
    pub fn words(&self, slot: Slot, lane: usize) -> [VirtualRegister; 2] {
        let mut words = self.slots[slot.0].map(VirtualRegister::new);
        for (word, ty) in words.iter_mut().zip(&self.types) {
            *word = VirtualRegister::new(word.start.wrapping_add(lane * ty.size()));
        }
        words
    }

    /// Copies `values` to `slot`.
    ///
    /// # Safety
    /// `lanes` must be at most a tile, and readable in `values` up to a whole group.
    #[inline(always)]
    pub unsafe fn set(&self, slot: Slot, values: [VirtualRegister; 2], lanes: usize) {
        for ((to, from), ty) in self.slots[slot.0].into_iter().zip(values).zip(&self.types) {
            // SAFETY: the slot holds a tile, and the caller has promised the lanes of `values`.
            let lane_loop = unsafe { LaneLoop::new(to, [from], lanes) };
            with_type!(signed, ty, T => lane_loop.each(|word: [T; 1]| word));
        }
    }

    /// Combines each [`PARTIAL_REDUCTION`](crate::cpu::interpreter::PARTIAL_REDUCTION) lanes of
    /// `values` into one lane of `slot`.
    ///
    /// # Safety
    /// `lanes` must be at most a tile and readable in `values`, and must reduce to whole groups.
    #[inline(always)]
    pub unsafe fn partial_reduce(
        &self,
        slot: Slot,
        op: Op,
        values: [VirtualRegister; 2],
        lanes: usize,
        prefetcher: &mut Prefetcher,
    ) {
        for ((to, from), &ty) in self.slots[slot.0].into_iter().zip(values).zip(&self.types) {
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
            unsafe { fill(self.slots[slot.0][word], ty, lanes.clone(), bits) };
        }
    }

    /// Combines `later` into `slot`. If `later` is further lanes of that slot, its lanes beyond
    /// `lanes` may be overwritten.
    ///
    /// # Safety
    /// `lanes` must be at most a tile, and readable in `later` up to a whole group.
    pub unsafe fn combine_into(&mut self, slot: Slot, later: [VirtualRegister; 2], lanes: usize) {
        let [first, second] = self.words(slot, 0);
        let inputs = if self.types.len() == 1 {
            [first, later[0], first, first]
        } else {
            [first, second, later[0], later[1]]
        };
        for (&result, to) in self.monoid.combine.results.iter().zip(self.slots[slot.0]) {
            self.interpreter.redirect(result, to);
        }
        let converter = Converter { warp: self.warp, lanes, spare: std::ptr::null_mut() };
        let tile = TileInputs { converter, points: 0..0, cursors: &[], inputs: &inputs };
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
        values: [VirtualRegister; 2],
        sums: Slot,
        ends: Option<[Slot; 3]>,
        lanes: usize,
    ) {
        for (word, ty) in self.types.iter().enumerate() {
            let [carry, sums] = [carry, sums].map(|slot| self.slots[slot.0][word]);
            // SAFETY: the slots hold a tile each, and the caller has promised the lanes of
            // `values`.
            unsafe {
                match ty {
                    F32 | F64 => with_type!(floats, ty, T => {
                        let first_lane = |slot: Slot| *self.slots[slot.0][word].cast::<T>();
                        let ends = ends.map(|ends| ends.map(first_lane));
                        let tile = (values[word], sums.cast(), lanes);
                        self.warp.codelet(
                            #[inline(always)]
                            || running_sums(self.warp, carry.cast(), tile, ends),
                        )
                    }),
                    _ => with_type!(signed, ty, T => {
                        wrapping_sums::<T>(carry.cast(), (values[word], sums.cast(), lanes))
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
        values: [VirtualRegister; 2],
        lanes: usize,
        prefetcher: &mut Prefetcher,
    ) {
        for ((carry, values), ty) in self.slots[carry.0].into_iter().zip(values).zip(&self.types) {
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
            let (to, from) = (self.slots[to.0][word], from.map(|slot| self.slots[slot.0][word]));
            // SAFETY: all five slots hold a tile, which is whole registers.
            with_type!(floats, ty, T => unsafe {
                clamped::<T, W>(self.warp, to.cast(), from, lanes)
            });
        }
    }
}
