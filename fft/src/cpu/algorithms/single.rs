//! Cooley-Tukey with SIMD within one transform: the lanes hold consecutive points of a line.
//!
//! The line is seen as a matrix. The first pass transforms its columns, several at a time, and
//! transposes each into a row of vectors, at its digit-reversed position. The [Cooley-Tukey
//! passes](crate::cpu::kernels::cooley_tukey) then combine the rows.

mod shared;

use std::ops::Range;

use warpmath_device::Result;
use warpmath_simt::complex::{Interleaved, Split};
use warpmath_simt::prefetch::RangePrefetcher;
use warpmath_simt::{
    CACHE_LINE, Error, Executor, Float, Grid, Kernel, Lanes, Level, MAX_LANES, Shared, Stores,
    Warp, unroll,
};

use super::batched_passes::BatchedPasses;
use crate::cpu::job::Job;
use crate::cpu::kernels::cooley_tukey::{InitialSpan, PassOutput, Passes, digit_reversed};
use crate::cpu::kernels::first_pass::first_pass;
use crate::cpu::kernels::fused::FusedPasses;
use crate::cpu::layout::lines::Lines;
use crate::cpu::layout::panel::Panel;
use crate::cpu::tuning::{
    ALIASING_BYTES, LOOKAHEAD_BYTES, MAX_UNALIGNED_WORK_REALS, l1_panel_bytes,
};
use crate::plan::cpu as recipe;

pub(crate) struct SingleTransform<T> {
    /// The length of the first pass's transforms.
    rows: usize,
    /// Where the transform of each column goes, in reals.
    positions: Vec<u32>,
    /// The first pass, unless it is a single butterfly, which needs no tables.
    first_pass: Option<BatchedFirstPass<T>>,
    passes: Passes<T>,
    /// The second route, if the line is short. It reads the twiddles of `passes`.
    fused: Option<FusedPasses<T>>,
    /// The distance between two outputs of a butterfly of the last pass.
    leg_reals: usize,
    /// The size of a line's vectors, which is more than the line's if they overlap.
    work_reals: usize,
}

/// Runs of `len` columns for the first pass, which start at `first` and are `distance` apart.
#[derive(Clone, Copy)]
struct Runs {
    first: usize,
    len: usize,
    distance: usize,
}

impl Runs {
    #[inline(always)]
    fn one(columns: Range<usize>) -> Self {
        Self { first: columns.start, len: columns.len(), distance: usize::MAX / 2 }
    }
}

/// A first pass that runs a batched transform on panels of columns.
struct BatchedFirstPass<T> {
    passes: BatchedPasses<T>,
    /// The number of columns in a panel.
    columns: usize,
    scratch_reals: usize,
}

impl<T: Float> SingleTransform<T> {
    pub fn new(first_pass: &recipe::FirstPass, radices: &[usize]) -> Result<Self> {
        let (lanes, rows) = (Level::active()?.lanes::<T>(), first_pass.len());
        let (vectors, columns) = (rows.div_ceil(lanes), radices.iter().product::<usize>());
        let mut positions = digit_reversed(vec![0], radices)?;
        positions.iter_mut().for_each(|position| *position *= (2 * lanes * vectors) as u32);
        let first_pass = match first_pass {
            recipe::FirstPass::Butterfly(_) => None,
            recipe::FirstPass::Batched(recipe) => {
                let (passes, group_reals) = (BatchedPasses::new(recipe)?, 2 * lanes * rows);
                let fitting = l1_panel_bytes() / (group_reals * size_of::<T>());
                let groups = fitting.clamp(1, columns.div_ceil(lanes));
                let scratch_reals = groups * group_reals + 2 * lanes * passes.spare_vectors();
                Some(BatchedFirstPass { passes, columns: groups * lanes, scratch_reals })
            }
        };
        let point = |vector: usize, point| (vector * lanes).min(rows - lanes) + point;
        let passes = Passes::new(InitialSpan { points: rows, vectors, point }, radices)?;
        let fused = match first_pass {
            // SAFETY: the twiddles are on the heap, and are kept beside the result.
            None => unsafe { FusedPasses::new(rows, &passes.twiddled())? },
            Some(_) => None,
        };
        Ok(Self {
            rows,
            positions,
            first_pass,
            passes,
            fused,
            leg_reals: 2 * rows * columns / radices[radices.len() - 1],
            work_reals: 2 * lanes * vectors * columns,
        })
    }

    #[inline(always)]
    fn reals(&self) -> usize {
        2 * self.rows * self.positions.len()
    }

    #[inline(always)]
    pub fn fused(&self) -> Option<&FusedPasses<T>> {
        self.fused.as_ref()
    }

    /// The most scratch that a thread needs.
    pub fn scratch_bytes(&self) -> usize {
        (self.first_pass_reals() + self.work_reals) * size_of::<T>()
    }

    #[inline(always)]
    fn first_pass_reals(&self) -> usize {
        self.first_pass.as_ref().map_or(0, |first_pass| first_pass.scratch_reals)
    }

    /// Runs the job.
    ///
    /// # Safety
    /// The job must be made for dense lines of this length.
    #[inline(always)]
    pub unsafe fn run(&self, executor: &mut Executor, job: &Job<T>) -> Result<(), Error> {
        let distance = if job.count() > 1 { job.output().distance as usize } else { 0 };
        let misalignment = job.output().line(0).addr() | distance.wrapping_mul(size_of::<T>());
        let is_aligned = misalignment.is_multiple_of(CACHE_LINE);
        let fills_vectors = self.work_reals == self.reals();
        let stores = if is_aligned && fills_vectors { job.cache().stores } else { Stores::Cached };
        if let Some(fused) = &self.fused
            // SAFETY: the kernel has this length, and only aligned lines are streamed.
            && let Some(outcome) = unsafe { fused.run(executor, job, stores) }
        {
            return outcome;
        }
        if self.is_worth_sharing(executor, job.count()) {
            // SAFETY: it asks the same of the job.
            return unsafe { self.run_shared(executor, job) };
        }
        let works_in_output = fills_vectors
            && !job.is_in_place()
            && stores == Stores::Cached
            && (is_aligned || self.reals() <= MAX_UNALIGNED_WORK_REALS);
        let scratch = self.first_pass_reals() + if works_in_output { 0 } else { self.work_reals };
        let grid = Grid::new(job.count(), self.reals() * size_of::<T>() / 4)
            .with_shared(scratch * size_of::<T>());
        let fetches_output = stores == Stores::Streaming
            && (!self.passes.can_stream()
                || (self.reals() * size_of::<T>()).is_multiple_of(ALIASING_BYTES));
        let stores = if fetches_output { Stores::Cached } else { stores };
        executor.launch(
            grid,
            &SingleKernel { single: self, job, stores, works_in_output, fetches_output },
        )
    }

    /// Where the last pass writes the line at `to`.
    #[inline(always)]
    fn output(&self, to: *mut T, job: &Job<T>, stores: Stores) -> PassOutput<T> {
        let (row_reals, leg_reals) = (2 * self.rows, self.leg_reals);
        PassOutput { to, row_reals, leg_reals, scale: job.scaling().output, stores }
    }

    /// Runs the first pass on some `columns` of the line `from`, whose imaginary parts it multiplies
    /// by `sign`.
    ///
    /// # Safety
    /// `from` must hold a line, `work` must have `work_reals`, and `scratch` those of the first pass,
    /// all apart. A run must fill a register, only a butterfly takes several, and
    /// `warp` must be of the active level.
    #[inline(always)]
    unsafe fn run_first_pass<W: Warp>(
        &self,
        warp: W,
        (from, sign): (*mut T, T),
        columns: Runs,
        [work, scratch]: [*mut T; 2],
        later: &mut RangePrefetcher,
    ) {
        // SAFETY: each form is the one for this transform's first pass.
        unsafe {
            let butterflies = match (&self.first_pass, self.rows, sign == T::ONE) {
                (Some(first_pass), ..) => {
                    let (first_pass, columns) =
                        ((first_pass, scratch), columns.first..columns.first + columns.len);
                    return self.batched_first_pass(
                        warp,
                        first_pass,
                        (from, sign),
                        columns,
                        work,
                        later,
                    );
                }
                (_, 4, true) => Self::butterflies::<W, 4, false>,
                (_, 4, false) => Self::butterflies::<W, 4, true>,
                (_, 8, true) => Self::butterflies::<W, 8, false>,
                (_, 8, false) => Self::butterflies::<W, 8, true>,
                (.., true) => Self::butterflies::<W, 16, false>,
                (.., false) => Self::butterflies::<W, 16, true>,
            };
            butterflies(self, warp, from, columns, work, later);
        }
    }

    /// Runs a first pass that is one butterfly, on the conjugate of the line if `SIGNED`.
    ///
    /// # Safety
    /// As for [`run_first_pass`](Self::run_first_pass), and `RADIX` must be the number of rows.
    unsafe fn butterflies<W: Warp, const RADIX: usize, const SIGNED: bool>(
        &self,
        warp: W,
        from: *const T,
        own: Runs,
        work: *mut T,
        later: &mut RangePrefetcher,
    ) {
        if const { !recipe::has_first_butterfly(RADIX, Lanes::<T, W>::COUNT, size_of::<T>()) } {
            unreachable!("the planner has no such first pass");
        } else {
            warp.codelet(
                #[inline(always)]
                move || {
                    let (lanes, columns, mut prefetcher) =
                        (Lanes::<T, W>::COUNT, self.positions.len(), *later);
                    let (positions, conjugating) = (
                        self.positions.as_ptr(),
                        if SIGNED { Some(Interleaved::alternating(warp, T::ONE)) } else { None },
                    );
                    let (mut column, mut end) = (own.first, own.first + own.len);
                    while end <= columns {
                        prefetcher.fetch(RADIX * W::BYTES / 2);
                        // The last register may overlap the one before it.
                        column = column.min(end - lanes / 2);
                        // SAFETY: each column has a position, with room for its transform.
                        unsafe {
                            let row = |i| work.add(*positions.add(column + i) as usize);
                            first_pass::<T, W, RADIX>(
                                warp,
                                (from.add(2 * column), columns),
                                conjugating,
                                row,
                            );
                        }
                        column += lanes / 2;
                        if column == end {
                            (column, end) = (end - own.len + own.distance, end + own.distance);
                        }
                    }
                    *later = prefetcher;
                },
            );
        }
    }

    /// Moves the transforms of a panel of columns, from `first` on, to their rows in `work`.
    ///
    /// # Safety
    /// The panel must hold whole groups of columns of this line, and `work` must have `work_reals`.
    unsafe fn transpose<W: Warp>(&self, warp: W, panel: Panel<T>, first: usize, work: *mut T) {
        warp.codelet(
            #[inline(always)]
            move || {
                let lanes = Lanes::<T, W>::COUNT;
                let positions = &self.positions[first..first + panel.lines];
                for (group, positions) in positions.chunks(lanes).enumerate() {
                    for vector in 0..panel.len.div_ceil(lanes) {
                        let k = (vector * lanes).min(panel.len - lanes);
                        let [mut re, mut im] = [[Lanes::zero(warp); MAX_LANES]; 2];
                        // SAFETY: the panel has these vectors, and each row has room for its own.
                        unsafe {
                            unroll!(lane in 0..Lanes::<T, W>::COUNT => {
                                let point = k + Lanes::<T, W>::zip_lane(lane);
                                let from = panel.vector::<W>(group, point);
                                Split { re: re[lane], im: im[lane] } = Split::load(warp, from);
                            });
                            Lanes::transpose(&mut re);
                            Lanes::transpose(&mut im);
                            unroll!(column in 0..Lanes::<T, W>::COUNT => {
                                if let Some(&position) = positions.get(column) {
                                    let lane = Lanes::<T, W>::zip_lane(column);
                                    let to = work.add(position as usize + 2 * lanes * vector);
                                    Split { re: re[lane], im: im[lane] }.store(to);
                                }
                            });
                        }
                    }
                }
            },
        );
    }

    /// Runs a first pass that is a batched transform, a panel of columns at a time.
    ///
    /// # Safety
    /// `from` must hold a line, `scratch` must have the pass's `scratch_reals`, and `work` must
    /// have `work_reals`, all apart. `warp` must be of the active level.
    unsafe fn batched_first_pass<W: Warp>(
        &self,
        warp: W,
        (first_pass, scratch): (&BatchedFirstPass<T>, *mut T),
        (from, sign): (*mut T, T),
        own: Range<usize>,
        work: *mut T,
        prefetcher: &mut RangePrefetcher,
    ) {
        let columns = self.positions.len();
        for first in own.clone().step_by(first_pass.columns) {
            let panel = Panel {
                work: scratch,
                len: self.rows,
                lines: first_pass.columns.min(own.end - first),
            };
            let from = Lines::columns(from, columns).skip(first);
            // SAFETY: these columns lie in the line, the scratch holds a panel and its spare
            // vectors, and `work` has a row for each column.
            unsafe {
                panel.load(warp, from, &first_pass.passes.positions, sign);
                first_pass.passes.run(
                    warp,
                    scratch,
                    panel.lines.div_ceil(Lanes::<T, W>::COUNT),
                    prefetcher,
                );
                self.transpose(warp, panel, first, work);
            }
        }
    }
}

/// The kernel of [`SingleTransform::run`], in which each line is a block.
struct SingleKernel<'a, T> {
    single: &'a SingleTransform<T>,
    job: &'a Job<T>,
    stores: Stores,
    /// True if the output is the work area, which keeps less in the cache.
    works_in_output: bool,
    /// True if the output is prefetched, in place of being streamed.
    fetches_output: bool,
}

impl<T: Float> Kernel for SingleKernel<'_, T> {
    #[inline(always)]
    fn run<W: Warp>(&self, warp: W, lines: Range<usize>, shared: &mut Shared) {
        let Self { single, job, stores, works_in_output, fetches_output } = *self;
        let (scratch, reals, sign) =
            (shared.start().cast::<T>(), single.reals(), job.scaling().sign);
        for line in lines {
            let (from, to) = (job.input().line(line), job.output().line(line));
            let work =
                if works_in_output { to } else { scratch.wrapping_add(single.first_pass_reals()) };
            let lines_ahead = (LOOKAHEAD_BYTES >> (reals * size_of::<T>()).ilog2()).max(1);
            let input = RangePrefetcher::new(job.input().line(line + lines_ahead), reals);
            let prefetcher = &mut match (job.cache().exceeds_cache, fetches_output) {
                (true, true) => input.and(to),
                (true, false) => input,
                (false, true) => RangePrefetcher::new(to, reals),
                (false, false) => RangePrefetcher::IDLE,
            };
            // SAFETY: the line is this block's. The scratch holds the first pass's panel, and then
            // the work area unless that is the output.
            unsafe {
                let columns = Runs::one(0..single.positions.len());
                single.run_first_pass(warp, (from, sign), columns, [work, scratch], prefetcher);
                single.passes.run_to_output(
                    warp,
                    work,
                    &single.output(to, job, stores),
                    prefetcher,
                );
            }
        }
        stores.finish();
    }
}
