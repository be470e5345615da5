//! A stack of tiles that hold the states of a fold, each of one word or two.

use std::ops::Range;

use warpmath_runtime::ElementType::{self, F32, F64};
use warpmath_simt::Warp;

use super::arithmetic::{condense, with_type};
use super::formats::Formats;
use super::machine::{Allocation, Machine, Tile, WORD_BYTES, fill};
use super::prefetcher::Prefetcher;
use super::prefixes::{last_sum, pinned, running_sums, wrapping_sums};
use super::scratch::Scratch;
use super::strip::{Strip, Sweep};
use crate::plan::Monoid;
use crate::program::Op;

/// A binary counter of up to 2^10 tiles holds that many, and one that is coming in.
const ROOMS: usize = 12;

/// A place in the stack.
#[derive(Clone, Copy)]
pub(super) struct Room(pub usize);

/// Every method needs its lanes to be at most a tile, and readable in the strips that it gets.
pub(super) struct States<'a, W> {
    warp: W,
    monoid: &'a Monoid,
    types: Vec<ElementType>,
    machine: Machine,
    rooms: [[*mut u8; 2]; ROOMS],
}

impl States<'_, ()> {
    pub fn scratch_bytes(combine: &Allocation, lanes: usize) -> usize {
        combine.scratch_bytes(lanes) + ROOMS * 2 * lanes * WORD_BYTES
    }
}

impl<'a, W: Warp> States<'a, W> {
    /// It must not outlive `scratch`.
    pub fn new(
        warp: W,
        monoid: &'a Monoid,
        combine: &Allocation,
        lanes: usize,
        scratch: &mut Scratch,
    ) -> Self {
        Self {
            warp,
            monoid,
            types: monoid.combine.result_types().collect(),
            machine: Machine::new(combine, &[], lanes, scratch),
            rooms: [[(); 2]; ROOMS].map(|room| room.map(|()| scratch.take(lanes * WORD_BYTES))),
        }
    }

    /// The words of `room`, from `lane` on.
    #[inline(always)]
    pub fn strips(&self, room: Room, lane: usize) -> [Strip; 2] {
        let mut strips = self.rooms[room.0].map(Strip::new);
        for (strip, ty) in strips.iter_mut().zip(&self.types) {
            *strip = Strip::new(strip.start.wrapping_add(lane * ty.size()));
        }
        strips
    }

    #[inline(always)]
    pub unsafe fn set(&self, room: Room, values: [Strip; 2], lanes: usize) {
        for ((to, from), ty) in self.rooms[room.0].into_iter().zip(values).zip(&self.types) {
            // SAFETY: passed on to the caller.
            let sweep = unsafe { Sweep::new(to, [from], lanes) };
            with_type!(signed, ty, T => sweep.each(|word: [T; 1]| word));
        }
    }

    /// As [`set`](Self::set), but it joins the lanes into [`CONDENSED`](super::strip::CONDENSED)
    /// times fewer, which must be whole groups.
    #[inline(always)]
    pub unsafe fn condense(
        &self,
        room: Room,
        op: Op,
        values: [Strip; 2],
        lanes: usize,
        prefetcher: &mut Prefetcher,
    ) {
        for ((to, from), &ty) in self.rooms[room.0].into_iter().zip(values).zip(&self.types) {
            // SAFETY: passed on to the caller.
            condense(op, ty, unsafe { Sweep::new(to, [from], lanes) }, prefetcher);
        }
    }

    /// Gives those lanes the identity.
    #[inline(always)]
    pub unsafe fn clear(&self, room: Room, lanes: Range<usize>) {
        for (word, (&ty, &bits)) in self.types.iter().zip(&self.monoid.identity).enumerate() {
            // SAFETY: passed on to the caller.
            unsafe { fill(self.rooms[room.0][word], ty, lanes.clone(), bits) };
        }
    }

    /// Joins `later` into `room`. It may be later lanes of that room, and the rest are then lost.
    #[inline(always)]
    pub unsafe fn join(&mut self, room: Room, later: [Strip; 2], lanes: usize) {
        let [first, second] = self.strips(room, 0);
        let inputs = if self.types.len() == 1 {
            [first, later[0], first, first]
        } else {
            [first, second, later[0], later[1]]
        };
        for (&result, to) in self.monoid.combine.results.iter().zip(self.rooms[room.0]) {
            self.machine.redirect(result, to);
        }
        let formats = Formats { warp: self.warp, lanes, spare: std::ptr::null_mut() };
        let tile = Tile { formats, points: 0..0, ports: &[], inputs: &inputs };
        // SAFETY: passed on to the caller. A monoid's results may overwrite its arguments.
        unsafe { self.machine.run(&tile, &mut Prefetcher::default()) };
    }

    /// Writes the running sums of `values` to `sums`. They go on from the first lane of `carry`,
    /// which then gets the last. The first lanes of `ends`, if any, are what floats are pinned to.
    #[inline(always)]
    pub unsafe fn accumulate(
        &self,
        carry: Room,
        values: [Strip; 2],
        sums: Room,
        ends: Option<[Room; 3]>,
        lanes: usize,
    ) {
        for (word, ty) in self.types.iter().enumerate() {
            let [carry, sums] = [carry, sums].map(|room| self.rooms[room.0][word]);
            // SAFETY: passed on to the caller.
            unsafe {
                match ty {
                    F32 | F64 => with_type!(floats, ty, T => {
                        let first_lane = |room: Room| *self.rooms[room.0][word].cast::<T>();
                        let ends = ends.map(|ends| ends.map(first_lane));
                        running_sums(self.warp, carry.cast(), (values[word], sums.cast(), lanes), ends)
                    }),
                    _ => with_type!(signed, ty, T => {
                        wrapping_sums::<T>(carry.cast(), (values[word], sums.cast(), lanes))
                    }),
                }
            }
        }
    }

    /// Does to a `carry` of floats what [`accumulate`](Self::accumulate) does, and keeps no sums.
    #[inline(always)]
    pub unsafe fn carry_over(
        &self,
        carry: Room,
        values: [Strip; 2],
        lanes: usize,
        prefetcher: &mut Prefetcher,
    ) {
        for ((carry, values), ty) in self.rooms[carry.0].into_iter().zip(values).zip(&self.types) {
            // SAFETY: passed on to the caller.
            with_type!(floats, ty, T => unsafe { last_sum::<T>(carry.cast(), values, lanes, prefetcher) });
        }
    }

    /// Writes to `to` the [`pinned`] sums of a line in each lane. `from` has the sums of its chunk
    /// alone, and the chunk's start, total and end.
    #[inline(always)]
    pub unsafe fn pin(&self, to: Room, from: [Room; 4], lanes: usize) {
        for (word, ty) in self.types.iter().enumerate() {
            let (to, from) = (self.rooms[to.0][word], from.map(|room| self.rooms[room.0][word]));
            // SAFETY: passed on to the caller.
            with_type!(floats, ty, T => unsafe { pinned::<T, W>(self.warp, to.cast(), from, lanes) });
        }
    }
}
