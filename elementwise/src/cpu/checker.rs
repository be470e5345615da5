//! Runs the [`Check`](crate::plan::Check) of a fold on a tile of sums.

use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use warpmath_runtime::ElementType;
use warpmath_simt::Warp;

use super::arithmetic::with_type;
use super::formats::Formats;
use super::machine::{Allocation, Machine, Tile};
use super::prefetcher::Prefetcher;
use super::scratch::Scratch;
use super::strip::Strip;
use super::tiles::Tiles;
use crate::program::Program;

pub(super) struct Checker<'a, W> {
    warp: W,
    program: &'a Program,
    machine: Machine,
    flag: &'a AtomicU32,
}

impl<'a, W: Warp> Checker<'a, W> {
    /// It must not outlive `scratch`.
    pub fn new(warp: W, check: &Allocation<'a>, tiles: &'a Tiles, scratch: &mut Scratch) -> Self {
        let flag = tiles.ports[tiles.ports.len() - 1].address(0);
        Self {
            warp,
            program: check.program,
            machine: Machine::new(check, &[], tiles.len, scratch),
            // SAFETY: the last operand is the flag, a `u32` that only checkers touch in a launch.
            flag: unsafe { AtomicU32::from_ptr(flag.cast()) },
        }
    }

    /// # Safety
    /// The `lanes` must be at most a tile, and readable as whole groups in `words`.
    #[inline(always)]
    pub unsafe fn check(&mut self, words: [Strip; 2], lanes: usize) {
        let formats = Formats { warp: self.warp, lanes, spare: std::ptr::null_mut() };
        let tile = Tile { formats, points: 0..0, ports: &[], inputs: &words };
        // SAFETY: passed on to the caller.
        unsafe { self.machine.run(&tile, &mut Prefetcher::default()) };
        let result = self.program.results[0];
        let verdicts = self.machine.strip(result).start;
        let misfits = with_type!(signed, self.program.steps[result].ty, T => {
            // SAFETY: the last step has just written these lanes of its register.
            let verdicts = unsafe { std::slice::from_raw_parts(verdicts.cast::<T>(), lanes) };
            verdicts.iter().fold(0, |any, verdict| any | verdict) < 0
        });
        if misfits {
            self.flag.store(1, Relaxed);
        }
    }
}
