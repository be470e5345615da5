//! Changes to each entry by itself.

use std::marker::PhantomData;
use std::ops::Range;

use warpmath_device::Complex64;
use warpmath_simt::{Error, Executor, Float, Grid, Kernel, Lanes, Shared, Warp};

use super::pack::{alternating, times};
use crate::plan::{Task, Update};

/// The entries of a block.
const PIECE: usize = 2048;

pub(super) fn run<T: Float, const COMPLEX: bool>(
    executor: &mut Executor,
    update: Update,
    task: &Task<2>,
) -> Result<(), Error> {
    let kernel = Launch::<T, COMPLEX> { update, task, real: PhantomData };
    executor.launch(Grid::new(task.batch.count().div_ceil(PIECE), PIECE), &kernel)
}

struct Launch<'a, T, const COMPLEX: bool> {
    update: Update,
    task: &'a Task<2>,
    real: PhantomData<T>,
}

impl<T: Float, const COMPLEX: bool> Kernel for Launch<'_, T, COMPLEX> {
    #[inline(always)]
    fn run<W: Warp>(&self, warp: W, blocks: Range<usize>, _: &mut Shared) {
        let Task { alpha, beta, ref operands, ref batch } = *self.task;
        let entries = blocks.start * PIECE..batch.count().min(blocks.end * PIECE);
        let value = alternating(warp, [alpha.re, if COMPLEX { alpha.im } else { alpha.re }]);
        let sign = alternating(warp, [1.0, if operands[1].conjugate { -1.0 } else { 1.0 }]);
        let cosine = Lanes::splat(warp, T::nearest(beta.re));
        macro_rules! each {
            (|$y:pat_param, $x:pat_param| $new:expr) => {
                self.each(
                    warp,
                    entries,
                    #[inline(always)]
                    |$y, $x| $new,
                )
            };
        }
        match self.update {
            Update::Fill => each!(|_, _| (value, None)),
            Update::Copy => each!(|_, x| (x * sign, None)),
            Update::Scale => each!(|y, _| (Self::scaled(y, alpha), None)),
            Update::Add => each!(|y, x| (y + Self::scaled(x, alpha), None)),
            Update::Swap => each!(|y, x| (x, Some(y))),
            Update::Rotate => each!(|y, x| (
                y.mul_add(cosine, Self::scaled(x, -alpha.conj())),
                Some(x.mul_add(cosine, Self::scaled(y, alpha))),
            )),
        }
    }
}

impl<T: Float, const COMPLEX: bool> Launch<'_, T, COMPLEX> {
    #[inline(always)]
    fn scaled<W: Warp>(values: Lanes<T, W>, factor: Complex64) -> Lanes<T, W> {
        if COMPLEX && factor.im != 0.0 {
            times(values, factor)
        } else {
            values * Lanes::splat(values.warp(), T::nearest(factor.re))
        }
    }

    /// `new` gives the new `y`, and perhaps the new `x`. Strided entries take a register each.
    #[inline(always)]
    fn each<W: Warp>(
        &self,
        warp: W,
        entries: Range<usize>,
        new: impl Fn(Lanes<T, W>, Lanes<T, W>) -> (Lanes<T, W>, Option<Lanes<T, W>>),
    ) {
        let (Task { operands, batch, .. }, parts) = (self.task, 1 + usize::from(COMPLEX));
        let (strides, whole) = (batch.inner().strides, Lanes::<T, W>::COUNT / parts);
        for run in batch.runs(entries) {
            let starts =
                [0, 1].map(|i| operands[i].moved(run.offsets[i]).origin.add(0).cast::<T>());
            macro_rules! change {
                ($entry:expr, $strides:expr, $count:expr) => {
                    // SAFETY: these entries are in the run, which is this block's.
                    unsafe {
                        let y = starts[0].offset(($entry * parts) as isize * $strides[0]);
                        let x = starts[1].offset(($entry * parts) as isize * $strides[1]);
                        let reals = $count * parts;
                        let (new_y, new_x) = new(
                            Lanes::load_first(warp, y, reals),
                            Lanes::load_first(warp, x, reals),
                        );
                        new_y.store_first(y, reals);
                        if let Some(new_x) = new_x {
                            new_x.store_first(x, reals);
                        }
                    }
                };
            }
            let registers = if strides == [1; 2] { run.len / whole } else { 0 };
            for register in 0..registers {
                change!(register * whole, [1; 2], whole);
            }
            for entry in registers * whole..run.len {
                change!(entry, strides, 1);
            }
        }
    }
}
