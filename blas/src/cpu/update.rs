//! The kernel that changes each entry by itself: fill, copy, `scal`, `axpy`, `swap` and `rot`.

use std::marker::PhantomData;
use std::ops::Range;

use warpmath_device::{Complex64, Result};
use warpmath_simt::{Error, Executor, Float, Grid, Kernel, Lanes, Shared, Warp};

use super::interleaved::{alternating, complex_times};
use crate::engine::{Update, UpdateTask};
use crate::plan::cpu::tuning::UPDATED_ENTRIES;

pub(super) fn run<T: Float>(executor: &mut Executor, task: &UpdateTask) -> Result<(), Error> {
    let kernel = UpdateKernel::<T> { task, real: PhantomData };
    let cycles = UPDATED_ENTRIES * task.y.element().size() / 16;
    executor.launch(Grid::new(task.batch.count().div_ceil(UPDATED_ENTRIES), cycles), &kernel)
}

struct UpdateKernel<'a, T> {
    task: &'a UpdateTask,
    real: PhantomData<T>,
}

impl<T: Float> Kernel for UpdateKernel<'_, T> {
    #[inline(always)]
    fn run<W: Warp>(&self, warp: W, blocks: Range<usize>, _: &mut Shared) {
        let UpdateTask { kind, ref x, alpha, cosine, ref batch, .. } = *self.task;
        let entries =
            blocks.start * UPDATED_ENTRIES..batch.count().min(blocks.end * UPDATED_ENTRIES);
        let value = alternating(
            warp,
            [alpha.re, if self.task.y.parts() == 2 { alpha.im } else { alpha.re }],
        );
        let sign = alternating(warp, [1.0, x.map_or(1.0, |x| x.imaginary_sign())]);
        let cosine = Lanes::splat(warp, T::nearest(cosine));
        macro_rules! each {
            (|$y:pat_param| $new:expr) => {
                each!(false, |$y, _| ($new, None))
            };
            (|$y:pat_param, $x:pat_param| $new:expr) => {
                each!(true, |$y, $x| $new)
            };
            ($has_x:literal, |$y:pat_param, $x:pat_param| $new:expr) => {
                warp.codelet(
                    #[inline(always)]
                    move || {
                        self.each::<W, $has_x>(
                            warp,
                            entries,
                            #[inline(always)]
                            |$y, $x| $new,
                        )
                    },
                )
            };
        }
        match kind {
            Update::Fill => each!(|_| value),
            Update::Scale => each!(|y| Self::scaled(y, alpha)),
            Update::Copy => each!(|_, x| (x * sign, None)),
            Update::Axpy => each!(|y, x| (y + Self::scaled(x, alpha), None)),
            Update::Swap => each!(|y, x| (x, Some(y))),
            Update::Rotate => each!(|y, x| (
                y.mul_add(cosine, Self::scaled(x, -alpha.conj())),
                Some(x.mul_add(cosine, Self::scaled(y, alpha))),
            )),
        }
    }
}

impl<T: Float> UpdateKernel<'_, T> {
    #[inline(always)]
    fn scaled<W: Warp>(values: Lanes<T, W>, factor: Complex64) -> Lanes<T, W> {
        if factor.im != 0.0 {
            complex_times(values, factor)
        } else {
            values * Lanes::splat(values.warp(), T::nearest(factor.re))
        }
    }

    /// Visits `entries` of the batch. From the old `y` and `x`, `new` gives the new `y`, and a new
    /// `x` only if there is one. Strided entries take a register each.
    #[inline(always)]
    fn each<W: Warp, const HAS_X: bool>(
        &self,
        warp: W,
        entries: Range<usize>,
        new: impl Fn(Lanes<T, W>, Lanes<T, W>) -> (Lanes<T, W>, Option<Lanes<T, W>>),
    ) {
        let (UpdateTask { y, x, batch, .. }, parts) = (self.task, self.task.y.parts());
        let x = x.as_ref().filter(|_| HAS_X);
        assert_eq!(x.is_some(), HAS_X);
        let strides = [y.step(batch), x.map_or(1, |x| x.step(batch))];
        let lanes = Lanes::<T, W>::COUNT;
        for run in batch.runs(entries) {
            let first_y = y.at(run.offsets).start().cast::<T>();
            let first_x = x.map_or(std::ptr::null_mut(), |x| x.at(run.offsets).start().cast::<T>());
            macro_rules! change {
                ($real:expr, $strides:expr, $reals:expr) => {
                    // SAFETY: these entries are in the run, which is this block's.
                    unsafe {
                        let y = first_y.offset($real as isize * $strides[0]);
                        let x = first_x.wrapping_offset($real as isize * $strides[1]);
                        let reals = $reals;
                        let old_x = if HAS_X {
                            Lanes::load_first(warp, x, reals)
                        } else {
                            Lanes::zero(warp)
                        };
                        let (new_y, new_x) = new(Lanes::load_first(warp, y, reals), old_x);
                        new_y.store_first(y, reals);
                        if let Some(new_x) = new_x {
                            new_x.store_first(x, reals);
                        }
                    }
                };
            }
            let (reals, is_contiguous) = (run.len * parts, strides == [1; 2]);
            let registers = if is_contiguous { reals / lanes } else { 0 };
            for register in 0..registers {
                change!((register * lanes), [1; 2], lanes);
            }
            let piece = if is_contiguous { (reals % lanes).max(1) } else { parts };
            let mut real = registers * lanes;
            while real < reals {
                change!(real, strides, piece);
                real += piece;
            }
        }
    }
}
