//! Lets threads share one line, in two or three launches. Every butterfly is the one that a single thread
//! would run, so the bits are the same.

use std::ops::Range;

use warpmath_simt::complex::Split;
use warpmath_simt::prefetch::RangePrefetcher;
use warpmath_simt::{
    CACHE_LINE, Error, Executor, Float, Global, Grid, Kernel, Shared, Stores, Warp,
};

use super::{Runs, SingleTransform};
use crate::cpu::job::Job;
use crate::cpu::kernels::cooley_tukey::Cut;
use crate::cpu::tuning::{
    MAX_JOINED_TRANSFORMS, SHARED_COLUMNS, SHARED_CYCLES_PER_KIB, SHARED_RUN_BYTES, STAGE_CYCLES,
};

#[derive(Clone, Copy)]
enum Stage {
    /// The first pass. A block is a few columns.
    First,
    /// The passes before the cut. A block is one of the transforms that they make.
    Inner,
    /// Both of those. A block is at least as many transforms as a cache line of the input has points
    /// for, so its data stays with one thread.
    FirstAndInner,
    /// The passes after the cut. A block is the same few rows of each of those transforms.
    Outer,
}

/// A cut, and the launches that go with it: each has a stage, its blocks if any, and its cycles.
type Stages = (Cut, [(Stage, usize, usize); 3]);

impl<T: Float> SingleTransform<T> {
    /// The points in a cache line.
    const LINE_POINTS: usize = CACHE_LINE / size_of::<[T; 2]>();

    /// A guess at the time of a third of a line's passes.
    #[inline(always)]
    fn stage_cycles(&self) -> usize {
        self.reals() * size_of::<T>() / 1024 * SHARED_CYCLES_PER_KIB
    }

    /// True if so many `lines` would leave most threads idle, and are long enough to share.
    #[inline(always)]
    pub(super) fn is_worth_sharing(&self, executor: &Executor, lines: usize) -> bool {
        let useful = Grid::threads_for(self.stage_cycles());
        2 * lines <= useful
            && 2 * lines <= executor.threads()
            && executor.gains_by_exchanging(self.reals() * size_of::<T>())
    }

    /// Runs the job a line at a time.
    ///
    /// # Safety
    /// The job must be made for dense lines of this length.
    #[inline(never)]
    pub(super) unsafe fn run_shared(
        &self,
        executor: &mut Executor,
        job: &Job<T>,
    ) -> Result<(), Error> {
        let threads = executor.threads().min(Grid::threads_for(self.stage_cycles()));
        let time = |stages: &Stages| {
            let of_stage = |&(_, blocks, cycles): &(_, usize, usize)| match blocks {
                0 => 0,
                _ => STAGE_CYCLES + cycles.div_ceil(blocks) * blocks.div_ceil(threads),
            };
            stages.1.iter().map(of_stage).sum::<usize>()
        };
        let choices = self.passes.cuts().flat_map(|cut| self.stages(cut)).flatten();
        let (cut, stages) = choices.min_by_key(time).expect("a single transform has a later pass");
        for job in (0..job.count()).map(|line| job.only_line(line)) {
            let to = job.output().line(0);
            let works_in_output = self.work_reals == self.reals()
                && !job.is_in_place()
                && to.addr().is_multiple_of(CACHE_LINE);
            let buffer =
                Shared::lease(if works_in_output { 0 } else { self.work_reals * size_of::<T>() })?;
            let work = Global::new(if works_in_output { to } else { buffer.start().cast() });
            for (stage, blocks, cycles) in stages.into_iter().filter(|stage| stage.1 > 0) {
                // The data is with all the threads already, so even a short stage goes to all.
                let grid = Grid::new(blocks, cycles.max(self.stage_cycles()).div_ceil(blocks))
                    .with_shared(self.first_pass_reals() * size_of::<T>());
                executor
                    .launch(grid, &StageKernel { single: self, job: &job, work, cut, stage })?;
            }
        }
        Ok(())
    }

    /// The launches for `cut`: with the first pass apart, and if it can be, joined to those after it.
    fn stages(&self, cut: Cut) -> [Option<Stages>; 2] {
        let (columns, transforms) = (self.positions.len(), cut.transforms);
        let per_pass = 3 * self.stage_cycles() / (1 + self.passes.cuts().count());
        let (before, all) = (per_pass * cut.inner, 3 * self.stage_cycles());
        let outer = (
            Stage::Outer,
            (columns / transforms / self.rows_in_block()).max(1),
            all - per_pass - before,
        );
        let apart = [
            (Stage::First, (columns / self.columns_in_block()).max(1), per_pass),
            (Stage::Inner, if cut.inner > 0 { transforms } else { 0 }, before),
            outer,
        ];
        let can_join = self.first_pass.is_none()
            && (Self::LINE_POINTS..=MAX_JOINED_TRANSFORMS).contains(&transforms);
        let both = (Stage::FirstAndInner, transforms / Self::LINE_POINTS, per_pass + before);
        [Some((cut, apart)), can_join.then_some((cut, [both, (Stage::Inner, 0, 0), outer]))]
    }

    fn columns_in_block(&self) -> usize {
        self.first_pass.as_ref().map_or(SHARED_COLUMNS, |first_pass| first_pass.columns)
    }

    fn rows_in_block(&self) -> usize {
        SHARED_RUN_BYTES.div_ceil(self.work_reals / self.positions.len() * size_of::<T>())
    }
}

/// The items of some `blocks`, which have `unit` each. The last also takes those left over of `len`.
#[inline(always)]
fn items_of(blocks: Range<usize>, unit: usize, len: usize) -> Range<usize> {
    blocks.start * unit..if (blocks.end + 1) * unit > len { len } else { blocks.end * unit }
}

struct StageKernel<'a, T> {
    single: &'a SingleTransform<T>,
    job: &'a Job<T>,
    work: Global<T>,
    cut: Cut,
    stage: Stage,
}

impl<T: Float> Kernel for StageKernel<'_, T> {
    #[inline(always)]
    fn run<W: Warp>(&self, warp: W, blocks: Range<usize>, shared: &mut Shared) {
        let Self { single, job, cut, stage, .. } = *self;
        let (work, columns) = (self.work.add(0), single.positions.len());
        let (from, areas) =
            ((job.input().line(0), job.scaling().sign), [work, shared.start().cast()]);
        let idle = &mut { RangePrefetcher::IDLE };
        // SAFETY: `work` holds the line's vectors. In each stage, no two blocks share any of them.
        unsafe {
            match stage {
                Stage::First => {
                    let own = items_of(blocks, single.columns_in_block(), columns);
                    single.run_first_pass(warp, from, Runs::one(own), areas, idle);
                }
                Stage::FirstAndInner => {
                    // A column belongs to the transform of its remainder by the number of transforms.
                    let distance = cut.transforms;
                    let count = distance / SingleTransform::<T>::LINE_POINTS;
                    for block in blocks {
                        let [first, end] = [block, block + 1].map(|at| at * distance / count);
                        let len = end - first;
                        single.run_first_pass(
                            warp,
                            from,
                            Runs { first, len, distance },
                            areas,
                            idle,
                        );
                        for &position in &single.positions[first..end] {
                            let number = position as usize / (single.work_reals / distance);
                            single.passes.run_before(warp, cut, work, number..number + 1);
                        }
                    }
                }
                Stage::Inner => single.passes.run_before(warp, cut, work, blocks),
                Stage::Outer => {
                    let output = single.output(job.output().line(0), job, Stores::Cached);
                    let row_vectors = single.work_reals / columns / Split::<T, W>::REALS;
                    let rows = items_of(blocks, single.rows_in_block(), columns / cut.transforms);
                    single.passes.run_after(warp, cut, work, (rows, row_vectors), &output);
                }
            }
        }
    }
}
