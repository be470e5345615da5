//! Lets threads share one line, in three launches. Every butterfly is the one that a single thread
//! would run, so the bits are the same.

use std::ops::Range;

use warpmath_simt::complex::Split;
use warpmath_simt::prefetch::RangePrefetcher;
use warpmath_simt::{
    CACHE_LINE, Error, Executor, Float, Global, Grid, Kernel, Shared, Stores, Warp,
};

use super::SingleTransform;
use crate::cpu::job::Job;
use crate::cpu::kernels::cooley_tukey::Cut;
use crate::cpu::tuning::{SHARED_COLUMNS, SHARED_CYCLES_PER_KIB};

#[derive(Clone, Copy)]
enum Stage {
    /// The first pass. A block is a few columns.
    First,
    /// The passes before the cut. A block is one of the transforms that they make.
    Inner,
    /// The passes after the cut. A block is the same row of each of those transforms.
    Outer,
}

impl<T: Float> SingleTransform<T> {
    /// A guess at the time of one of the three launches.
    #[inline(always)]
    fn stage_cycles(&self) -> usize {
        self.reals() * size_of::<T>() / 1024 * SHARED_CYCLES_PER_KIB
    }

    /// True if so many `lines` would leave most threads idle, and are long enough to share.
    #[inline(always)]
    pub(super) fn is_worth_sharing(&self, executor: &Executor, lines: usize) -> bool {
        Grid::threads_for(self.stage_cycles()) > 1 && 2 * lines <= executor.threads()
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
        let cycles = self.stage_cycles();
        let cut = self.passes.cut_for(executor.threads().min(Grid::threads_for(cycles)));
        let (columns, unit) = (self.positions.len(), self.columns_in_block());
        let stages = [
            (Stage::First, (columns / unit).max(1), self.first_pass_reals()),
            (Stage::Inner, cut.transforms, 0),
            (Stage::Outer, columns / cut.transforms, 0),
        ];
        for job in (0..job.count()).map(|line| job.only_line(line)) {
            let to = job.output().line(0);
            let works_in_output = self.work_reals == self.reals()
                && !job.is_in_place()
                && to.addr().is_multiple_of(CACHE_LINE);
            let buffer =
                Shared::lease(if works_in_output { 0 } else { self.work_reals * size_of::<T>() })?;
            let work = Global::new(if works_in_output { to } else { buffer.start().cast() });
            for (stage, blocks, scratch) in stages {
                let grid = Grid::new(blocks, cycles.div_ceil(blocks))
                    .with_shared(scratch * size_of::<T>());
                executor
                    .launch(grid, &StageKernel { single: self, job: &job, work, cut, stage })?;
            }
        }
        Ok(())
    }

    fn columns_in_block(&self) -> usize {
        self.first_pass.as_ref().map_or(SHARED_COLUMNS, |first_pass| first_pass.columns)
    }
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
        // SAFETY: `work` holds the line's vectors. In each stage, no two blocks share any of them.
        unsafe {
            match stage {
                Stage::First => {
                    // The last block also takes the columns that are left over.
                    let unit = single.columns_in_block();
                    let end =
                        if (blocks.end + 1) * unit > columns { columns } else { blocks.end * unit };
                    let (from, scratch) =
                        ((job.input().line(0), job.scaling().sign), shared.start().cast());
                    let idle = &mut { RangePrefetcher::IDLE };
                    single.run_first_pass(
                        warp,
                        from,
                        blocks.start * unit..end,
                        [work, scratch],
                        idle,
                    );
                }
                Stage::Inner => single.passes.run_before(warp, cut, work, blocks),
                Stage::Outer => {
                    let output = single.output(job.output().line(0), job, Stores::Cached);
                    let row_vectors = single.work_reals / columns / Split::<T, W>::REALS;
                    single.passes.run_after(warp, cut, work, (blocks, row_vectors), &output);
                }
            }
        }
    }
}
