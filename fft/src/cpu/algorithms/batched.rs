//! Cooley-Tukey with SIMD across transforms: each lane has a line of its own.
//!
//! A thread loads a panel of lines, runs the [passes](super::batched_passes) on it, and stores it.
//! This serves strided axes, batches of short or awkward lines, and the columns of the four-step
//! FFT.

use std::ops::Range;

use warpmath_device::Result;
use warpmath_simt::prefetch::RangePrefetcher;
use warpmath_simt::{
    CACHE_LINE, Error, Executor, Float, Grid, Kernel, Lanes, Level, Shared, Stores, Warp,
};

use super::batched_passes::BatchedPasses;
use crate::cpu::job::Job;
use crate::cpu::kernels::four_step_twiddles::FourStepTwiddles;
use crate::cpu::kernels::tiny;
use crate::cpu::layout::lines::Lines;
use crate::cpu::layout::panel::Panel;
use crate::cpu::tuning::{
    CYCLES_PER_POINT, FOUR_STEP_PANEL_FRACTION, FOUR_STEP_ROW_BYTES, MAX_PANEL_BYTES, ROW_BYTES,
    ROW_GROUPS, joined_panel_bytes, l1_panel_bytes, l2_panel_bytes,
};
use crate::plan::cpu as recipe;
use crate::plan::numbers::gcd;
use crate::plan::try_table;

pub(crate) struct BatchedTransform<T> {
    passes: BatchedPasses<T>,
    lanes: usize,
    /// The number of groups in a panel of dense lines, and in one of adjacent lines.
    groups: [usize; 2],
    /// Where the points go if several short lines are moved as one. See [`joined_lines`].
    joined_positions: Option<Vec<u32>>,
    /// True if packed lines take the [`tiny`] kernels.
    is_tiny: bool,
    /// Multiplies the results, if these are the first transforms of a four-step FFT.
    twiddles: Option<FourStepTwiddles>,
}

impl<T: Float> BatchedTransform<T> {
    pub fn new(recipe: &recipe::BatchedRecipe) -> Result<Self> {
        let lanes = Level::active()?.lanes::<T>();
        let vector_bytes = lanes * size_of::<[T; 2]>();
        let fitting = |bytes: usize| (bytes / (recipe.len() * vector_bytes)).max(1);
        let joined = joined_lines(recipe.len(), lanes, size_of::<[T; 2]>());
        let dense = fitting(l1_panel_bytes()).next_multiple_of(joined);
        let row = ROW_GROUPS.max(ROW_BYTES / vector_bytes);
        let adjacent = fitting(l2_panel_bytes()).min(row).max(dense);
        let passes = BatchedPasses::new(recipe)?;
        let len = passes.len();
        let position = |point: usize| (point / len * len) as u32 + passes.positions[point % len];
        let joined_positions =
            (joined > 1).then(|| try_table(joined * len, position)).transpose()?;
        let (groups, is_tiny) = ([dense, adjacent], tiny::has_kernel(len)?);
        Ok(Self { passes, lanes, groups, joined_positions, is_tiny, twiddles: None })
    }

    /// The column transforms of a four-step FFT of `len` points, which take wider panels.
    pub fn for_four_step(recipe: &recipe::BatchedRecipe, len: usize) -> Result<Self> {
        let mut batched = Self::new(recipe)?;
        let panel_bytes =
            (len * size_of::<[T; 2]>() / FOUR_STEP_PANEL_FRACTION).min(MAX_PANEL_BYTES);
        let row_bytes = (panel_bytes / recipe.len()).min(FOUR_STEP_ROW_BYTES);
        batched.groups[1] = batched.groups[1].max(row_bytes / size_of::<[T; 2]>() / batched.lanes);
        Ok(batched)
    }

    /// Also multiplies the results by the twiddles of a four-step FFT of `len` points.
    pub fn with_twiddles(self, len: usize) -> Result<Self> {
        let twiddles = Some(FourStepTwiddles::new(len)?);
        Ok(Self { twiddles, joined_positions: None, is_tiny: false, ..self })
    }

    pub fn len(&self) -> usize {
        self.passes.len()
    }

    /// The number of lines in a panel, for a job of `count` lines.
    fn lines(&self, adjacent: bool, count: usize) -> usize {
        (self.groups[usize::from(adjacent)] * self.lanes).min(count.next_multiple_of(self.lanes))
    }

    /// The scratch that each thread needs.
    pub fn scratch_bytes(&self, adjacent: bool, count: usize) -> usize {
        let spare = self.passes.spare_vectors() * self.lanes;
        (self.lines(adjacent, count) * self.len() + spare) * size_of::<[T; 2]>()
    }

    /// Runs the job, whose lines may have any stride.
    ///
    /// # Safety
    /// The job must be made for lines of this length.
    #[inline(always)]
    pub unsafe fn run(&self, executor: &mut Executor, job: &Job<T>) -> Result<(), Error> {
        if self.is_tiny && job.input().is_packed(self.len()) && job.output().is_packed(self.len()) {
            // SAFETY: the length has a kernel, and both sides are packed.
            return unsafe { tiny::run(executor, job, [self.len(), self.lanes]) };
        }
        // SAFETY: it asks the same of the job.
        unsafe { self.run_panels(executor, job) }
    }

    /// # Safety
    /// The job must be made for lines of this length.
    unsafe fn run_panels(&self, executor: &mut Executor, job: &Job<T>) -> Result<(), Error> {
        let adjacent = job.input().distance == 2 || job.output().distance == 2;
        // Adjacent lines are the same in a panel of any width, so each thread can get one.
        let useful = Grid::threads_for(CYCLES_PER_POINT * job.count() * self.len());
        let threads = if adjacent { executor.threads().min(useful) } else { 1 };
        let lines = self.lines(adjacent, (job.count() / threads).max(1));
        let grid = Grid::new(job.count().div_ceil(lines), CYCLES_PER_POINT * lines * self.len());
        let kernel = BatchedKernel { batched: self, job, lines };
        executor.launch(grid.with_shared(self.scratch_bytes(adjacent, job.count())), &kernel)
    }
}

/// How many consecutive packed lines to move as one, so that they make whole cache lines, or better
/// whole squares of registers, while a group of them fits L1. Joined lines move without overlaps,
/// and can be streamed.
fn joined_lines(len: usize, lanes: usize, point_bytes: usize) -> usize {
    let cache_line = CACHE_LINE / point_bytes;
    let counts = [lanes.max(cache_line), cache_line].map(|points| points / gcd(len, points));
    counts
        .into_iter()
        .find(|count| count * len * lanes * point_bytes <= joined_panel_bytes())
        .unwrap_or(1)
}

/// The kernel of [`BatchedTransform::run`], in which each panel is a block.
struct BatchedKernel<'a, T> {
    batched: &'a BatchedTransform<T>,
    job: &'a Job<T>,
    lines: usize,
}

impl<T: Float> Kernel for BatchedKernel<'_, T> {
    #[inline(always)]
    fn run<W: Warp>(&self, warp: W, blocks: Range<usize>, shared: &mut Shared) {
        let (BatchedTransform { passes, joined_positions, twiddles, .. }, job) =
            (self.batched, self.job);
        let (work, len) = (shared.start().cast(), passes.len());
        let follows_on = job.cache().exceeds_cache
            && job.input().stride == 2
            && job.input().distance >= 2 * len as isize;
        let joined_positions = joined_positions
            .as_ref()
            .filter(|_| job.input().is_packed(len) && job.output().is_packed(len));
        for first in blocks.map(|block| block * self.lines) {
            let panel = Panel { work, len, lines: self.lines.min(job.count() - first) };
            let groups = panel.lines.div_ceil(Lanes::<T, W>::COUNT);
            let mut prefetcher = if follows_on {
                RangePrefetcher::new(job.input().line(first + self.lines), self.lines * 2 * len)
            } else {
                RangePrefetcher::IDLE
            };
            // Joined lines only change which lane and group a line is in.
            let positions = joined_positions
                .filter(|all| panel.lines.is_multiple_of(all.len() / len * Lanes::<T, W>::COUNT))
                .unwrap_or(&passes.positions);
            let joined = positions.len() / len;
            let moved = Panel { work, len: joined * len, lines: panel.lines / joined };
            let [from, to] = [job.input(), job.output()].map(|lines| Lines {
                distance: joined as isize * lines.distance,
                ..lines.skip(first)
            });
            // SAFETY: the lines are this block's part of the job, and the scratch holds a panel and
            // the spare vectors.
            unsafe {
                moved.load(warp, from, positions, job.scaling().sign);
                passes.run(warp, work, groups, &mut prefetcher);
                if let Some(twiddles) = twiddles {
                    (0..groups).for_each(|group| twiddles.apply(warp, panel, first, group));
                }
                prefetcher.finish();
                moved.store(warp, to, job.scaling().output, job.cache().stores);
            }
        }
        Stores::finish(job.cache().stores);
    }
}
