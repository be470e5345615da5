//! A batch with one line in each lane, a panel at a time.

use std::ops::Range;

use warpmath_device::{Complex64, Result};
use warpmath_simt::{
    CACHE_LINE, Error, Executor, Float, Grid, Kernel, Lanes, Level, Shared, Stores, Warp,
};

use super::ahead::Ahead;
use super::lanes::Split;
use super::lines::{Job, Lines};
use super::lockstep::Lockstep;
use super::panel::Panel;
use super::passes::BLOCK_BYTES;
use super::table::nearest;
use super::tiny;
use crate::plan::cpu as recipe;
use crate::plan::numbers::common_divisor;
use crate::plan::roots::Roots;
use crate::plan::try_table;

/// Adjacent lines are taken this many bytes at a time, which is what memory is quick to give,
/// unless their panel would not stay in L2. More than four groups compete for the sets of L1.
const ROW_BYTES: usize = 256;
const ROW_GROUPS: usize = 4;
const MAX_PANEL_BYTES: usize = 256 << 10;
/// The rows of a long transform lie so far apart that wide ones gain more than L2 does. Its panel
/// is at most a sixteenth of it.
const LONG_ROW_BYTES: usize = 512;
const MAX_LONG_PANEL_BYTES: usize = 1 << 20;
/// The points of a line that share a coarse factor of the twist.
const TWIST_RUN: usize = 32;

pub(super) struct Panels<T> {
    lockstep: Lockstep<T>,
    lanes: usize,
    /// The groups of a panel of dense lines, and of adjacent ones.
    groups: [usize; 2],
    /// Where the points go if several short lines are moved as one. See [`joined_lines`].
    joined_positions: Option<Vec<u32>>,
    twist: Option<Twist>,
}

/// Multiplies point `k` of line `j` by the root `jk` of a long transform.
pub(super) struct Twist {
    fine_bits: u32,
    factors: Vec<Complex64>,
}

impl<T: Float> Panels<T> {
    pub fn new(recipe: &recipe::Lockstep) -> Result<Self> {
        let lanes = Level::active()?.lanes::<T>();
        let entry_bytes = lanes * size_of::<[T; 2]>();
        let fitting = |bytes: usize| (bytes / (recipe.len() * entry_bytes)).max(1);
        let joined = joined_lines(recipe.len(), lanes, size_of::<[T; 2]>());
        let dense = fitting(BLOCK_BYTES / 2).next_multiple_of(joined);
        let row = ROW_GROUPS.max(ROW_BYTES / entry_bytes);
        let adjacent = fitting(MAX_PANEL_BYTES).min(row).max(dense);
        let lockstep = Lockstep::new(recipe)?;
        let len = lockstep.len();
        let position = |point: usize| (point / len * len) as u32 + lockstep.positions[point % len];
        let joined_positions =
            (joined > 1).then(|| try_table(joined * len, position)).transpose()?;
        Ok(Self { lockstep, lanes, groups: [dense, adjacent], joined_positions, twist: None })
    }

    /// A phase of a transform of `len` points.
    pub fn of_long(recipe: &recipe::Lockstep, len: usize) -> Result<Self> {
        let mut panels = Self::new(recipe)?;
        let panel_bytes = (len * size_of::<[T; 2]>() / 16).min(MAX_LONG_PANEL_BYTES);
        let row_bytes = (panel_bytes / recipe.len()).min(LONG_ROW_BYTES);
        panels.groups[1] = panels.groups[1].max(row_bytes / size_of::<[T; 2]>() / panels.lanes);
        Ok(panels)
    }

    /// The first phase of a transform of `len` points.
    pub fn twisted(self, len: usize) -> Result<Self> {
        Ok(Self { twist: Some(Twist::new(len)?), joined_positions: None, ..self })
    }

    pub fn len(&self) -> usize {
        self.lockstep.len()
    }

    fn lines(&self, adjacent: bool, count: usize) -> usize {
        (self.groups[usize::from(adjacent)] * self.lanes).min(count.next_multiple_of(self.lanes))
    }

    /// For each thread.
    pub fn scratch_bytes(&self, adjacent: bool, count: usize) -> usize {
        let spare = self.lockstep.spare_entries() * self.lanes;
        (self.lines(adjacent, count) * self.len() + spare) * size_of::<[T; 2]>()
    }

    /// # Safety
    /// The job must be sound, for lines of this length. They may have any stride.
    pub unsafe fn run(&self, executor: &mut Executor, job: &Job<T>) -> Result<(), Error> {
        if self.twist.is_none() && tiny::takes(job, self.len()) {
            // SAFETY: passed on to the caller.
            return unsafe { tiny::run(executor, job, [self.len(), self.lanes]) };
        }
        let adjacent = job.from.distance == 2 || job.to.distance == 2;
        let lines = self.lines(adjacent, job.count);
        let grid = Grid::new(job.count.div_ceil(lines), 8 * lines * self.len());
        let kernel = Launch { panels: self, job, lines };
        executor.launch(grid.with_shared(self.scratch_bytes(adjacent, job.count)), &kernel)
    }
}

/// How many consecutive lines make whole cache lines, or better whole squares of registers, while
/// a group of them fits L1. As one line they move without overlaps, and can be streamed.
fn joined_lines(len: usize, lanes: usize, point_bytes: usize) -> usize {
    let cache_line = CACHE_LINE / point_bytes;
    let counts =
        [lanes.max(cache_line), cache_line].map(|points| points / common_divisor(len, points));
    counts
        .into_iter()
        .find(|count| count * len * lanes * point_bytes <= 2 * BLOCK_BYTES)
        .unwrap_or(1)
}

/// Each panel is a block.
struct Launch<'a, T> {
    panels: &'a Panels<T>,
    job: &'a Job<T>,
    lines: usize,
}

impl<T: Float> Kernel for Launch<'_, T> {
    #[inline(always)]
    fn run<W: Warp>(&self, warp: W, blocks: Range<usize>, shared: &mut Shared) {
        let (Panels { lockstep, joined_positions, twist, .. }, job) = (self.panels, self.job);
        let (work, len) = (shared.start().cast(), lockstep.len());
        let follows_on =
            job.is_far && job.from.stride == 2 && job.from.distance >= 2 * len as isize;
        let joined_positions =
            joined_positions.as_ref().filter(|_| job.from.is_packed(len) && job.to.is_packed(len));
        for first in blocks.map(|block| block * self.lines) {
            let panel = Panel { work, len, lines: self.lines.min(job.count - first) };
            let groups = panel.lines.div_ceil(Lanes::<T, W>::COUNT);
            let mut ahead = if follows_on {
                Ahead::new(job.from.line(first + self.lines), self.lines * 2 * len)
            } else {
                Ahead::NOTHING
            };
            // Joined lines only change which lane and group a line is in.
            let positions = joined_positions
                .filter(|all| panel.lines.is_multiple_of(all.len() / len * Lanes::<T, W>::COUNT))
                .unwrap_or(&lockstep.positions);
            let joined = positions.len() / len;
            let moved = Panel { work, len: joined * len, lines: panel.lines / joined };
            let [from, to] = [job.from, job.to].map(|lines| Lines {
                distance: joined as isize * lines.distance,
                ..lines.skip(first)
            });
            // SAFETY: the lines are this block's, and the scratch holds a panel and the spare.
            unsafe {
                moved.load(warp, from, positions, job.scaling.sign);
                lockstep.run(warp, work, groups, &mut ahead);
                if let Some(twist) = twist {
                    (0..groups).for_each(|group| twist.apply(warp, panel, first, group));
                }
                ahead.finish();
                moved.store(warp, to, job.scaling.output, job.stores);
            }
        }
        Stores::finish(job.stores);
    }
}

impl Twist {
    pub fn new(len: usize) -> Result<Self> {
        Ok(Self { fine_bits: Roots::fine_bits(len), factors: Roots::new(len)?.factors()? })
    }

    #[inline(always)]
    pub fn root(&self, exponent: usize) -> Complex64 {
        let fine_len = 1 << self.fine_bits;
        let coarse = self.factors[fine_len + (exponent >> self.fine_bits)];
        coarse + coarse * self.factors[exponent & (fine_len - 1)]
    }

    /// Root `k` of each line of a group.
    #[inline(always)]
    fn roots<T: Float, W: Warp>(&self, warp: W, lines: &Range<usize>, k: usize) -> Split<T, W> {
        let mut roots = [[T::ZERO; 2]; warpmath_simt::MAX_LANES];
        for (root, line) in roots.iter_mut().zip(lines.clone()) {
            *root = nearest(self.root(line * k));
        }
        // SAFETY: there is a root for each lane.
        unsafe { Split::read(warp, roots.as_ptr().cast()) }
    }

    /// # Safety
    /// The panel must have this group. Its lines start at `first`.
    unsafe fn apply<T: Float, W: Warp>(
        &self,
        warp: W,
        panel: Panel<T>,
        first: usize,
        group: usize,
    ) {
        let start = first + group * Lanes::<T, W>::COUNT;
        let lines = start..(start + Lanes::<T, W>::COUNT).min(first + panel.lines);
        warp.codelet(
            #[inline(always)]
            move || {
                let mut fine = [Split::splat(warp, [T::ZERO; 2]); TWIST_RUN];
                for (k, roots) in fine.iter_mut().take(panel.len).enumerate() {
                    *roots = self.roots(warp, &lines, k);
                }
                let mut next = self.roots(warp, &lines, 0);
                for run in (0..panel.len).step_by(TWIST_RUN) {
                    let coarse = next;
                    next = self.roots(warp, &lines, (run + TWIST_RUN).min(panel.len - 1));
                    for (k, &fine) in (run..panel.len).zip(&fine) {
                        let at = panel.entry::<W>(group, k);
                        // SAFETY: passed on to the caller.
                        unsafe { Split::load(warp, at).times(coarse.times(fine)).store(at) };
                    }
                }
            },
        );
    }
}
