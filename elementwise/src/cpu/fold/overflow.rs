//! Runs the [`OverflowCheck`](crate::plan::OverflowCheck) of a fold on a tile of integer sums.

use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use warpmath_runtime::ElementType;
use warpmath_simt::Warp;

use crate::cpu::interpreter::{
    Converter, Interpreter, RegisterAllocation, TileInputs, VirtualRegister, with_type,
};
use crate::cpu::prefetcher::Prefetcher;
use crate::cpu::scratch::Scratch;
use crate::cpu::tiling::Tiling;
use crate::program::Program;

pub(super) struct OverflowChecker<'a, W> {
    warp: W,
    program: &'a Program,
    interpreter: Interpreter,
    flag: &'a AtomicU32,
}

impl<'a, W: Warp> OverflowChecker<'a, W> {
    /// # Safety
    /// The checker must not outlive `scratch`, and the pass's last operand must be the flag.
    pub unsafe fn new(
        warp: W,
        check: &RegisterAllocation<'a>,
        tiling: &'a Tiling,
        scratch: &mut Scratch,
    ) -> Self {
        let flag = tiling.cursors[tiling.cursors.len() - 1].address(0);
        Self {
            warp,
            program: check.program,
            interpreter: Interpreter::new(check, &[], tiling.len, scratch),
            // SAFETY: the caller has promised the flag, a `u32` that only checkers touch in a
            // launch.
            flag: unsafe { AtomicU32::from_ptr(flag.cast()) },
        }
    }

    /// Raises the flag if the sum in any of the lanes overflows.
    ///
    /// # Safety
    /// The `lanes` must be at most a tile, and readable as whole groups in `words`.
    #[inline(always)]
    pub unsafe fn check(&mut self, words: [VirtualRegister; 2], lanes: usize) {
        let converter = Converter { warp: self.warp, lanes, spare: std::ptr::null_mut() };
        let tile = TileInputs { converter, points: 0..0, cursors: &[], inputs: &words };
        // SAFETY: a check reads nothing but `words`, which have the lanes in whole groups.
        unsafe { self.interpreter.run(&tile, &mut Prefetcher::default()) };
        let result = self.program.results[0];
        let verdicts = self.interpreter.value(result).start;
        let overflows = with_type!(signed, self.program.steps[result].ty, T => {
            // SAFETY: the last step has just written these lanes of its register.
            let verdicts = unsafe { std::slice::from_raw_parts(verdicts.cast::<T>(), lanes) };
            verdicts.iter().fold(0, |any, verdict| any | verdict) < 0
        });
        if overflows {
            self.flag.store(1, Relaxed);
        }
    }
}
