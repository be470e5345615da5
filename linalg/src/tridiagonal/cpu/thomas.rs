//! The Thomas algorithm, with one system in each lane.
//!
//! Only one segment of the eliminated rows is kept. Back substitution makes each earlier segment
//! again from a checkpoint, so a long system needs little workspace.

use std::marker::PhantomData;
use std::ops::Range;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use warpmath_device::Result;
use warpmath_simt::complex::Split;
use warpmath_simt::{Float, Grid, Kernel, Lanes, Level, MAX_LANES, Shared, ThreadPool, Warp};

use super::Arrays;
use super::group::{Group, Tile};
use super::sweep::{Row, Rows, Sweep};
use crate::tridiagonal::systems::{B, LOWER, Status, Systems};
use crate::tridiagonal::tuning::{CYCLES_PER_ROW, Limits, MAX_GROUPS, SEGMENT_BYTES};

/// The systems must have rows. Returns true if any are [`Status::Pending`].
pub(super) fn solve<T: Float, const COMPLEX: bool>(
    pool: &ThreadPool,
    systems: &Systems,
    arrays: Arrays,
) -> Result<bool> {
    let register_bytes = Level::active()?.lanes::<u8>();
    let (count, len) = (systems.batch.count(), systems.rows.len - usize::from(systems.is_periodic));
    let registers = count.div_ceil(register_bytes / size_of::<T>());
    let groups = if systems.lie_side_by_side() {
        (registers / pool.threads()).clamp(1, MAX_GROUPS)
    } else {
        1
    };
    let row_bytes = groups * size_of::<Row<u8>>() * register_bytes * (1 + usize::from(COMPLEX));
    let segment = (SEGMENT_BYTES / row_bytes).min(len.max(1)).next_multiple_of(MAX_LANES);
    let (limits, has_pending) = (Limits::of(systems.element()), AtomicBool::new(false));
    let kernel = Thomas::<T, COMPLEX> {
        systems,
        arrays,
        limits,
        groups,
        len,
        segment,
        has_pending,
        real: PhantomData,
    };
    let grid = Grid::new(registers.div_ceil(groups), groups * systems.rows.len * CYCLES_PER_ROW);
    pool.launch(grid.with_shared((segment + len.div_ceil(segment)) * row_bytes), &kernel)?;
    Ok(kernel.has_pending.into_inner())
}

struct Thomas<'a, T, const COMPLEX: bool> {
    systems: &'a Systems<'a>,
    arrays: Arrays,
    limits: Limits,
    /// The groups of systems in a block.
    groups: usize,
    /// The rows that are eliminated in turn: all but the last of a periodic system.
    len: usize,
    /// The rows of a segment, which are whole tiles.
    segment: usize,
    has_pending: AtomicBool,
    real: PhantomData<T>,
}

impl<T: Float, const COMPLEX: bool> Kernel for Thomas<'_, T, COMPLEX> {
    #[inline(always)]
    fn run<W: Warp>(&self, warp: W, blocks: Range<usize>, shared: &mut Shared) {
        let (systems, lanes) = (self.systems, Lanes::<T, W>::COUNT);
        let (rows, checkpoints) = shared
            .values()
            .split_at_mut(self.segment * self.groups * 3 * Rows::<T, W, COMPLEX>::NUMBER);
        let [mut rows, mut checkpoints] =
            [rows, checkpoints].map(|values| Rows { values, warp, groups: self.groups });
        let mut groups = Vec::with_capacity(self.groups);
        for block in blocks {
            let first = block * self.groups * lanes;
            let end = systems.batch.count().min(first + self.groups * lanes);
            groups.clear();
            for first in (first..end).step_by(lanes) {
                groups.push((Group::new(warp, systems, self.arrays, first), Sweep::new(warp)));
            }
            // SAFETY: no other block has these systems.
            unsafe { self.solve_block(warp, &mut groups, &mut rows, &mut checkpoints) };
        }
    }
}

/// The state of a group's back substitution.
#[derive(Clone, Copy)]
struct Known<T: Float, W: Warp, const COMPLEX: bool> {
    /// The unknown that was found last.
    next: Split<T, W, COMPLEX>,
    /// The last unknown of a periodic system.
    last: Split<T, W, COMPLEX>,
    /// A bit for each lane whose solution is written.
    stable: u32,
}

type Member<T, W, const COMPLEX: bool> = (Group<T, W, COMPLEX>, Sweep<T, W, COMPLEX>);

impl<T: Float, const COMPLEX: bool> Thomas<'_, T, COMPLEX> {
    /// # Safety
    /// Only this thread may work on the systems.
    #[inline(always)]
    unsafe fn solve_block<W: Warp>(
        &self,
        warp: W,
        groups: &mut [Member<T, W, COMPLEX>],
        rows: &mut Rows<T, W, COMPLEX>,
        checkpoints: &mut Rows<T, W, COMPLEX>,
    ) {
        let segments = self.len.div_ceil(self.segment);
        let segment =
            |number: usize| number * self.segment..self.len.min((number + 1) * self.segment);
        for number in 0..segments {
            for (group, (_, sweep)) in groups.iter().enumerate() {
                checkpoints.set(group, number, sweep.row);
            }
            self.eliminate(warp, groups, segment(number), rows);
        }

        let zero = Split::real(Lanes::zero(warp));
        let mut known = [Known { next: zero, last: zero, stable: 0 }; MAX_GROUPS];
        for ((group, sweep), known) in groups.iter_mut().zip(&mut known) {
            let mut last = zero;
            if self.systems.is_periodic {
                // SAFETY: a periodic system has one row after those that were eliminated.
                last = unsafe { self.finish_periodic(warp, group, sweep) };
            }
            *known = Known {
                next: last,
                last,
                stable: sweep.stable & Group::<T, W, COMPLEX>::ALL_LANES,
            };
            for (lane, offsets) in group.offsets[..Lanes::<T, W>::COUNT].iter().enumerate() {
                let status =
                    if sweep.stable >> lane & 1 == 1 { Status::Solved } else { Status::Pending };
                // SAFETY: the caller vouches for the systems.
                unsafe { self.arrays.set_status(offsets, status) };
            }
            if known.stable != Group::<T, W, COMPLEX>::ALL_LANES {
                self.has_pending.store(true, Relaxed);
            }
        }

        for number in (0..segments).rev() {
            if number + 1 < segments {
                for (group, (_, sweep)) in groups.iter_mut().enumerate() {
                    sweep.row = checkpoints.get(group, number);
                }
                self.eliminate(warp, groups, segment(number), rows);
            }
            // SAFETY: the caller vouches for the systems.
            unsafe { self.substitute(warp, groups, segment(number), rows, &mut known) };
        }
    }

    /// Eliminates the rows of one `segment` into `rows`.
    #[inline(always)]
    fn eliminate<W: Warp>(
        &self,
        warp: W,
        groups: &mut [Member<T, W, COMPLEX>],
        segment: Range<usize>,
        rows: &mut Rows<T, W, COMPLEX>,
    ) {
        warp.codelet(
            #[inline(always)]
            || {
                let (limits, is_periodic) = (self.limits, self.systems.is_periodic);
                let (tile_rows, zero) = (Group::<T, W, COMPLEX>::TILE_ROWS, Lanes::zero(warp));
                let mut tiles: [Tile<T, W>; 4] = [[zero; MAX_LANES]; 4];
                for start in segment.clone().step_by(tile_rows) {
                    let end = segment.end.min(start + tile_rows);
                    for (number, (group, kept)) in groups.iter_mut().enumerate() {
                        for (operand, tile) in (LOWER..=B).zip(&mut tiles) {
                            // SAFETY: these rows exist, and fit a tile.
                            unsafe { group.read(operand, start..end, tile) };
                        }
                        // The two entries outside the matrix may hold anything.
                        if !is_periodic && start == 0 {
                            Group::<T, W, COMPLEX>::set(&mut tiles[0], 0, Split::real(zero));
                        }
                        if !is_periodic && end == self.len {
                            Group::<T, W, COMPLEX>::set(
                                &mut tiles[2],
                                end - 1 - start,
                                Split::real(zero),
                            );
                        }
                        let mut sweep = *kept;
                        for i in 0..end - start {
                            sweep.eliminate(&limits, is_periodic, row_of(&tiles, i));
                            rows.set(number, start + i - segment.start, sweep.row);
                        }
                        *kept = sweep;
                    }
                }
            },
        );
    }

    /// Solves for the last unknown of periodic systems, and writes it.
    ///
    /// # Safety
    /// The systems must be periodic, and only this thread may work on them.
    #[inline(always)]
    unsafe fn finish_periodic<W: Warp>(
        &self,
        warp: W,
        group: &Group<T, W, COMPLEX>,
        sweep: &mut Sweep<T, W, COMPLEX>,
    ) -> Split<T, W, COMPLEX> {
        warp.codelet(
            #[inline(always)]
            || {
                let (row, mut tiles) =
                    (self.len..self.len + 1, [[Lanes::zero(warp); MAX_LANES]; 4]);
                for (operand, tile) in (LOWER..=B).zip(&mut tiles) {
                    // SAFETY: this is the last row.
                    unsafe { group.read(operand, row.clone(), tile) };
                }
                let last = sweep.last_unknown(&self.limits, row_of(&tiles, 0));
                Group::<T, W, COMPLEX>::set(&mut tiles[0], 0, last);
                // SAFETY: this is the last row, and the caller vouches for the systems.
                unsafe {
                    group.write(
                        row,
                        sweep.stable & Group::<T, W, COMPLEX>::ALL_LANES,
                        &mut tiles[0],
                    )
                };
                last
            },
        )
    }

    /// Writes the solution in one `segment`, whose eliminated `rows` are given.
    ///
    /// # Safety
    /// Only this thread may work on the systems.
    #[inline(always)]
    unsafe fn substitute<W: Warp>(
        &self,
        warp: W,
        groups: &[Member<T, W, COMPLEX>],
        segment: Range<usize>,
        rows: &mut Rows<T, W, COMPLEX>,
        known: &mut [Known<T, W, COMPLEX>],
    ) {
        warp.codelet(
            #[inline(always)]
            || {
                let (tile_rows, is_periodic) =
                    (Group::<T, W, COMPLEX>::TILE_ROWS, self.systems.is_periodic);
                let mut tile = [Lanes::zero(warp); MAX_LANES];
                for start in segment.clone().step_by(tile_rows).rev() {
                    let end = segment.end.min(start + tile_rows);
                    for (number, (group, _)) in groups.iter().enumerate() {
                        let Known { next: mut x, last, stable } = known[number];
                        for i in (0..end - start).rev() {
                            let Row { upper, b, corner } =
                                rows.get(number, start + i - segment.start);
                            x = (-upper).mul_add(
                                x,
                                if is_periodic { (-corner).mul_add(last, b) } else { b },
                            );
                            Group::<T, W, COMPLEX>::set(&mut tile, i, x);
                        }
                        known[number].next = x;
                        // SAFETY: these rows exist and fit a tile. The caller vouches for the systems.
                        unsafe { group.write(start..end, stable, &mut tile) };
                    }
                }
            },
        );
    }
}

/// The entries of the three diagonals and of `b` in one row of their tiles.
#[inline(always)]
fn row_of<T: Float, W: Warp, const COMPLEX: bool>(
    [lower, diagonal, upper, b]: &[Tile<T, W>; 4],
    row: usize,
) -> [Split<T, W, COMPLEX>; 4] {
    [Group::get(lower, row), Group::get(diagonal, row), Group::get(upper, row), Group::get(b, row)]
}
