//! One line across the lanes of a warp, decimated in time.
//!
//! Seen as a matrix, the line has its columns transformed by the head, several at a time. A
//! transposition then turns each column into a row of entries, and stores the rows in the order
//! that the merges need.

use std::ops::Range;

use warpmath_device::Result;
use warpmath_simt::{
    CACHE_LINE, Error, Executor, Float, Grid, Kernel, Lanes, Level, MAX_LANES, Shared, Stores,
    Warp, unroll,
};

use super::ahead::{ALIASING_BYTES, Ahead, LOOKAHEAD_BYTES};
use super::head::head;
use super::lanes::{Interleaved, Split};
use super::lines::{Job, Lines};
use super::lockstep::{Lockstep, decimated};
use super::panel::Panel;
use super::passes::{BLOCK_BYTES, Outlet, Passes, Seed};
use super::short::{self, Short};
use crate::plan::cpu as recipe;

pub(super) struct Spread<T> {
    rows: usize,
    /// Where the transform of each column goes, in reals.
    positions: Vec<u32>,
    /// A single butterfly needs no tables.
    head: Option<Head<T>>,
    merges: Passes<T>,
    is_short: bool,
    leg_reals: usize,
    /// The size of a line's entries, which is more than the line's if they overlap.
    work_reals: usize,
}

struct Head<T> {
    lockstep: Lockstep<T>,
    /// The columns that it takes at a time.
    columns: usize,
    scratch_reals: usize,
}

impl<T: Float> Spread<T> {
    pub fn new(head: &recipe::Head, merges: &[usize]) -> Result<Self> {
        let (lanes, rows) = (Level::active()?.lanes::<T>(), head.len());
        let (entries, columns) = (rows.div_ceil(lanes), merges.iter().product::<usize>());
        let mut positions = decimated(vec![0], merges)?;
        positions.iter_mut().for_each(|position| *position *= (2 * lanes * entries) as u32);
        let head = match head {
            recipe::Head::Butterfly(_) => None,
            recipe::Head::Lockstep(recipe) => {
                let (lockstep, group_reals) = (Lockstep::new(recipe)?, 2 * lanes * rows);
                let fitting = BLOCK_BYTES / 2 / (group_reals * size_of::<T>());
                let groups = fitting.clamp(1, columns.div_ceil(lanes));
                let scratch_reals = groups * group_reals + 2 * lanes * lockstep.spare_entries();
                Some(Head { lockstep, columns: groups * lanes, scratch_reals })
            }
        };
        let point = |entry: usize, point| (entry * lanes).min(rows - lanes) + point;
        Ok(Self {
            rows,
            positions,
            is_short: head.is_none()
                && merges.len() == 1
                && short::SIDES.contains(&[rows, columns]),
            head,
            merges: Passes::new(Seed { points: rows, entries, point }, merges)?,
            leg_reals: 2 * rows * columns / merges[merges.len() - 1],
            work_reals: 2 * lanes * entries * columns,
        })
    }

    #[inline(always)]
    fn reals(&self) -> usize {
        2 * self.rows * self.positions.len()
    }

    /// The most for each thread.
    pub fn scratch_bytes(&self) -> usize {
        (self.head_reals() + self.work_reals) * size_of::<T>()
    }

    #[inline(always)]
    fn head_reals(&self) -> usize {
        self.head.as_ref().map_or(0, |head| head.scratch_reals)
    }

    /// # Safety
    /// The job must be sound, for dense lines of this length.
    #[inline(always)]
    pub unsafe fn run(&self, executor: &mut Executor, job: &Job<T>) -> Result<(), Error> {
        let distance = if job.count > 1 { job.to.distance as usize } else { 0 };
        let misalignment = job.to.line(0).addr() | distance.wrapping_mul(size_of::<T>());
        let is_aligned = misalignment.is_multiple_of(CACHE_LINE);
        let fills_entries = self.work_reals == self.reals();
        let stores = if is_aligned && fills_entries { job.stores } else { Stores::Cached };
        // From memory, a longer line does better with its prefetches spread over the passes.
        if self.is_short && (!job.is_far || self.reals() * size_of::<T>() <= 1024) {
            let (sides, twiddles) =
                ([self.rows, self.positions.len()], self.merges.last_twiddles());
            let short = Short { job, sides, twiddles, stores };
            return executor.launch(Grid::new(job.count, 2 * self.reals()), &short);
        }
        let works_in_output = fills_entries
            && !job.is_in_place()
            && stores == Stores::Cached
            && (is_aligned || self.reals() <= 512);
        let scratch = self.head_reals() + if works_in_output { 0 } else { self.work_reals };
        let grid = Grid::new(job.count, 2 * self.reals()).with_shared(scratch * size_of::<T>());
        let fetches_output = stores == Stores::Streaming
            && (!self.merges.can_stream()
                || (self.reals() * size_of::<T>()).is_multiple_of(ALIASING_BYTES));
        let stores = if fetches_output { Stores::Cached } else { stores };
        executor
            .launch(grid, &Launch { spread: self, job, stores, works_in_output, fetches_output })
    }

    /// The head, where it is one butterfly.
    #[cfg_attr(not(unoptimized), inline(always))]
    unsafe fn butterflies<W: Warp, const RADIX: usize, const SIGNED: bool>(
        &self,
        warp: W,
        from: *const T,
        work: *mut T,
        later: &mut Ahead,
    ) {
        if const { !recipe::has_head(RADIX, Lanes::<T, W>::COUNT, size_of::<T>()) } {
            unreachable!("the planner has no such head");
        } else {
            let (lanes, columns, mut ahead) = (Lanes::<T, W>::COUNT, self.positions.len(), *later);
            let (positions, conjugating) = (
                self.positions.as_ptr(),
                if SIGNED { Some(Interleaved::alternating(warp, T::ONE)) } else { None },
            );
            let mut column = 0;
            while column < columns {
                ahead.fetch(RADIX * W::BYTES / 2);
                // The last register may overlap the one before it.
                column = column.min(columns - lanes / 2);
                // SAFETY: each column has a position, with room for its transform.
                unsafe {
                    let row = |i| work.add(*positions.add(column + i) as usize);
                    head::<T, W, RADIX>(warp, (from.add(2 * column), columns), conjugating, row);
                }
                column += lanes / 2;
            }
            *later = ahead;
        }
    }

    /// Moves the transforms of a panel of columns, from `first` on, to their rows.
    unsafe fn transpose<W: Warp>(&self, warp: W, panel: Panel<T>, first: usize, work: *mut T) {
        warp.codelet(
            #[inline(always)]
            move || {
                let lanes = Lanes::<T, W>::COUNT;
                let positions = &self.positions[first..first + panel.lines];
                for (group, positions) in positions.chunks(lanes).enumerate() {
                    for entry in 0..panel.len.div_ceil(lanes) {
                        let k = (entry * lanes).min(panel.len - lanes);
                        let [mut re, mut im] = [[Lanes::zero(warp); MAX_LANES]; 2];
                        // SAFETY: the panel has these entries, and each row room for its own.
                        unsafe {
                            unroll!(lane in 0..Lanes::<T, W>::COUNT => {
                                let point = k + Lanes::<T, W>::zip_lane(lane);
                                let from = panel.entry::<W>(group, point);
                                Split { re: re[lane], im: im[lane] } = Split::load(warp, from);
                            });
                            Lanes::transpose(&mut re);
                            Lanes::transpose(&mut im);
                            unroll!(column in 0..Lanes::<T, W>::COUNT => {
                                if let Some(&position) = positions.get(column) {
                                    let lane = Lanes::<T, W>::zip_lane(column);
                                    let to = work.add(position as usize + 2 * lanes * entry);
                                    Split { re: re[lane], im: im[lane] }.store(to);
                                }
                            });
                        }
                    }
                }
            },
        );
    }

    unsafe fn lockstep_head<W: Warp>(
        &self,
        warp: W,
        (head, scratch): (&Head<T>, *mut T),
        (from, sign): (*mut T, T),
        work: *mut T,
        ahead: &mut Ahead,
    ) {
        let columns = self.positions.len();
        for first in (0..columns).step_by(head.columns) {
            let panel =
                Panel { work: scratch, len: self.rows, lines: head.columns.min(columns - first) };
            let from = Lines::columns(from, columns).skip(first);
            // SAFETY: the caller vouches for the line, the scratch and the work area.
            unsafe {
                panel.load(warp, from, &head.lockstep.positions, sign);
                head.lockstep.run(warp, scratch, panel.lines.div_ceil(Lanes::<T, W>::COUNT), ahead);
                self.transpose(warp, panel, first, work);
            }
        }
    }
}

/// Each line is a block.
struct Launch<'a, T> {
    spread: &'a Spread<T>,
    job: &'a Job<T>,
    stores: Stores,
    /// Whether the output is the work area, which keeps less in the cache.
    works_in_output: bool,
    fetches_output: bool,
}

impl<T: Float> Kernel for Launch<'_, T> {
    #[inline(always)]
    fn run<W: Warp>(&self, warp: W, lines: Range<usize>, shared: &mut Shared) {
        let Self { spread, job, stores, works_in_output, fetches_output } = *self;
        let (scratch, reals, sign) = (shared.start().cast::<T>(), spread.reals(), job.scaling.sign);
        for line in lines {
            let (from, to) = (job.from.line(line), job.to.line(line));
            let work = if works_in_output { to } else { scratch.wrapping_add(spread.head_reals()) };
            let lines_ahead = (LOOKAHEAD_BYTES >> (reals * size_of::<T>()).ilog2()).max(1);
            let input = Ahead::new(job.from.line(line + lines_ahead), reals);
            let ahead = &mut match (job.is_far, fetches_output) {
                (true, true) => input.and(to),
                (true, false) => input,
                (false, true) => Ahead::new(to, reals),
                (false, false) => Ahead::NOTHING,
            };
            let (row_reals, leg_reals) = (2 * spread.rows, spread.leg_reals);
            // SAFETY: the line is this block's, and the scratch holds the head's panel, and then
            // the work area unless that is the output.
            unsafe {
                match (&spread.head, spread.rows, sign == T::ONE) {
                    (Some(head), ..) => {
                        spread.lockstep_head(warp, (head, scratch), (from, sign), work, ahead)
                    }
                    (_, 4, true) => spread.butterflies::<W, 4, false>(warp, from, work, ahead),
                    (_, 4, _) => spread.butterflies::<W, 4, true>(warp, from, work, ahead),
                    (_, 8, true) => spread.butterflies::<W, 8, false>(warp, from, work, ahead),
                    (_, 8, _) => spread.butterflies::<W, 8, true>(warp, from, work, ahead),
                    _ if sign == T::ONE => {
                        spread.butterflies::<W, 16, false>(warp, from, work, ahead)
                    }
                    _ => spread.butterflies::<W, 16, true>(warp, from, work, ahead),
                }
                let outlet = Outlet { to, row_reals, leg_reals, scale: job.scaling.output, stores };
                spread.merges.run_out(warp, work, &outlet, ahead);
            }
        }
        stores.finish();
    }
}
