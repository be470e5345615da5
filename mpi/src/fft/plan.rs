//! Which rank holds what at each stage of a transform, as plain data.
//!
//! A rank transforms along `z`, `y` and `x` in turn, and for each has a pencil with the whole of
//! that axis. It holds all of the `y` pencil. The other two pass through a window, some lines at a
//! time.

use warpmath_device::Result;
use warpmath_fft::Norm;
use warpmath_runtime::{Layout, ensure};

use super::block::{Block, Tiling};
use super::route::{Redistribution, Transfer};
use crate::comm::part;
use crate::tuning::{MESSAGE_BYTES, MIN_WINDOW_POINTS, WINDOWS_PER_SHARE};

pub(super) const ROUTINE: &str = "distributed fft";

#[derive(Clone, Copy, Debug)]
pub(super) enum Grid {
    Slabs,
    Pencils,
    Given([usize; 2]),
}

impl Grid {
    /// The rows and columns of the grid of ranks, for a spectrum whose last two axes have these
    /// lengths.
    pub fn parts(self, ranks: usize, [ny, nz]: [usize; 2]) -> [usize; 2] {
        let divides = |&columns: &usize| ranks.is_multiple_of(columns);
        match self {
            Self::Slabs => [ranks, 1],
            Self::Pencils => {
                let columns = (1..=ranks.isqrt().min(ny).min(nz)).rfind(divides).unwrap_or(1);
                [ranks / columns, columns]
            }
            Self::Given(parts) => parts,
        }
    }
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Options {
    pub shape: [usize; 3],
    pub grid: Grid,
    pub is_transposed: bool,
    pub norm: Norm,
}

/// One rank's pencils, and the redistributions between them.
#[derive(Debug)]
pub(super) struct Decomposition {
    /// The caller's blocks, with their axes as they are stored.
    pub signal: Block,
    pub spectrum: Block,
    pub y: Block,
    /// The most points in a message. It is the same on all ranks.
    pub piece: usize,
    z: Block,
    x: Block,
    /// `None` for slabs, whose `z` pencil is their `y` pencil.
    z_to_y: Option<Redistribution>,
    x_to_y: Redistribution,
    /// `None` if the spectrum stays transposed.
    x_to_z: Option<Redistribution>,
    /// This and `x_windows` tile the largest pencil of their kind, so that all ranks take equally
    /// many rounds.
    z_planes: Tiling,
    x_windows: Tiling,
    /// The most points in a window of several lines.
    window: usize,
    rank: usize,
    columns: usize,
}

/// Planes that go through `z` and `y` together.
pub(super) struct Planes<Rounds> {
    pub along_z: Rounds,
    pub along_y: Tiling,
}

/// The lines of one window along `z`, and their transfer to the `y` pencils.
pub(super) struct ZRound {
    pub lines: Block,
    pub to_y: Option<Transfer>,
}

/// The lines of one window along `x`, and their transfers to the other pencils.
pub(super) struct XRound {
    pub lines: Block,
    pub to_y: Transfer,
    pub to_z: Option<Transfer>,
}

impl Decomposition {
    /// The spectrum has `last_len` points along `z`, of `point_bytes` each.
    pub fn new(
        &Options { shape, grid, is_transposed, .. }: &Options,
        [last_len, point_bytes]: [usize; 2],
        [rank, ranks]: [usize; 2],
    ) -> Result<Self> {
        let parts @ [rows, columns] = grid.parts(ranks, [shape[1], last_len]);
        ensure!(
            rows.checked_mul(columns) == Some(ranks),
            InvalidArgument,
            "{ROUTINE}: the grid is {parts:?}; expected a product of {ranks}, the number of ranks"
        );
        ensure!(
            !shape.contains(&0),
            InvalidArgument,
            "{ROUTINE}: `shape` is {shape:?}; expected no length 0"
        );
        Layout::contiguous(ROUTINE, shape)?;

        let [nx, ny, nz] = [shape[0], shape[1], last_len];
        let by_row = |len, rank| part(len, rows, rank / columns);
        let by_column = |len, rank| part(len, columns, rank % columns);
        let z = |rank| Block([by_row(nx, rank), by_column(ny, rank), 0..nz]);
        let y = |rank| Block([by_row(nx, rank), 0..ny, by_column(nz, rank)]);
        let x = |rank| Block([0..nx, by_row(ny, rank), by_column(nz, rank)]);

        // Rank 0 has the largest block of each kind, and they start at 0.
        let share = z(0).count().max(y(0).count());
        let window = (share / WINDOWS_PER_SHARE)
            .clamp(MIN_WINDOW_POINTS, MESSAGE_BYTES / point_bytes * rows.max(columns));
        let [planes, z_lines, _] = z(0).shape();
        let planes_at_once = (window / (share / planes)).max(1);

        let Block([own_x, own_y, _]) = z(rank);
        Ok(Self {
            signal: Block([own_x, own_y, 0..shape[2]]),
            spectrum: if is_transposed { x(rank).transposed() } else { z(rank) },
            y: y(rank),
            piece: window.div_ceil(rows + columns - 1),
            z: z(rank),
            x: x(rank),
            z_to_y: (columns > 1).then(|| Redistribution::new([rank, ranks], &z, &y)),
            x_to_y: Redistribution::new([rank, ranks], &x, &y),
            x_to_z: (!is_transposed).then(|| Redistribution::new([rank, ranks], &x, &z)),
            z_planes: z(0).pieces(planes_at_once * z_lines * nz),
            x_windows: x(0).lines(0, window),
            window,
            rank,
            columns,
        })
    }

    pub fn is_transposed(&self) -> bool {
        self.x_to_z.is_none()
    }

    pub fn planes(&self) -> impl Iterator<Item = Planes<impl Iterator<Item = ZRound>>> {
        self.z_planes.clone().tiles().map(|planes| {
            let whole_planes = Block([planes.0[0].clone(), 0..usize::MAX, 0..usize::MAX]);
            let along_z = planes.lines(2, self.window).tiles().map(|window| ZRound {
                lines: self.z.window(&window),
                to_y: self.z_to_y.as_ref().map(|route| route.transfer(|_| window.clone())),
            });
            Planes { along_z, along_y: self.y.window(&whole_planes).lines(1, self.window) }
        })
    }

    pub fn x_rounds(&self) -> impl Iterator<Item = XRound> {
        let count = self.x_windows.count();
        (0..count).map(move |round| {
            // Each column of the grid starts at another `y`, or all would send to the same ranks.
            let window_of = |rank: usize| {
                self.x_windows.tile((round + rank % self.columns * count / self.columns) % count)
            };
            XRound {
                lines: self.x.window(&window_of(self.rank)),
                to_y: self.x_to_y.transfer(window_of),
                to_z: self.x_to_z.as_ref().map(|route| route.transfer(window_of)),
            }
        })
    }

    /// The points that this rank needs for its window, and for each side of its staging buffers.
    pub fn buffer_lens(&self) -> [usize; 2] {
        let along_z = self.planes().flat_map(|planes| planes.along_z);
        let along_z =
            along_z.filter_map(|ZRound { lines, to_y }| Some((lines, [Some(to_y?), None])));
        let along_x =
            self.x_rounds().map(|XRound { lines, to_y, to_z }| (lines, [Some(to_y), to_z]));
        let at_once = |parts: &Vec<(usize, Block)>| {
            parts.iter().map(|(_, part)| part.count().min(self.piece)).sum()
        };
        along_z.chain(along_x).fold([0; 2], |[window, staging], (lines, transfers)| {
            let sides = transfers.iter().flatten().flat_map(|it| [&it.sends, &it.receives]);
            [window.max(lines.count()), sides.map(at_once).fold(staging, usize::max)]
        })
    }
}

#[cfg(test)]
mod tests {
    use warpmath_test_support::{RngExt, seeded};

    use super::*;

    fn plan(shape: [usize; 3], grid: [usize; 2], rank: usize) -> Result<Decomposition> {
        let options =
            Options { shape, grid: Grid::Given(grid), is_transposed: false, norm: Norm::Ortho };
        Decomposition::new(&options, [shape[2], 16], [rank, grid[0] * grid[1]])
    }

    /// Each transfer, with the number of points that it starts from.
    fn transfers(plan: &Decomposition) -> Vec<(usize, Transfer)> {
        let along_z = plan.planes().flat_map(|planes| planes.along_z);
        let along_z = along_z.filter_map(|round| Some((round.lines.count(), round.to_y?)));
        let along_x = plan.x_rounds().flat_map(|XRound { lines, to_y, to_z }| {
            [(lines.count(), to_y), (lines.count(), to_z.unwrap())]
        });
        along_z.chain(along_x).collect()
    }

    #[test]
    fn what_one_rank_sends_another_expects() -> Result<()> {
        for grid in [[3, 2], [2, 6], [7, 5], [11, 1]] {
            let ranks = (0..grid[0] * grid[1]).map(|rank| plan([9, 50, 310], grid, rank));
            let all = ranks.map(|plan| Ok(transfers(&plan?))).collect::<Result<Vec<_>>>()?;
            for (rank, own) in all.iter().enumerate() {
                assert!(own.len() == all[0].len() && own.len() > 6);
                for (step, (points, Transfer { sends, receives, kept })) in own.iter().enumerate() {
                    let sent: usize = sends.iter().map(|(_, part)| part.count()).sum();
                    assert_eq!(sent + kept.count(), *points);
                    for (other, part) in sends {
                        assert!(all[*other][step].1.receives.contains(&(rank, part.clone())));
                    }
                    for (other, part) in receives {
                        assert!(all[*other][step].1.sends.contains(&(rank, part.clone())));
                    }
                }
            }
        }
        Ok(())
    }

    /// The rest of the second share is for the local transforms.
    #[test]
    fn buffers_stay_below_two_shares_however_few_the_planes() -> Result<()> {
        let random = &mut seeded(1);
        for _ in 0..2000 {
            let shape = [(); 3].map(|()| 2f64.powf(random.random_range(0.0..11.0)) as usize);
            let grid = [(); 2].map(|()| 2f64.powf(random.random_range(0.0..5.0)) as usize);
            let first = plan(shape, grid, 0)?;
            let longest = shape.into_iter().fold(MIN_WINDOW_POINTS, usize::max);
            let share = first.z.count().max(first.y.count()).max(WINDOWS_PER_SHARE * longest);
            for plan in [plan(shape, grid, random.random_range(0..grid[0] * grid[1]))?, first] {
                let [window, staging] = plan.buffer_lens();
                let held = plan.y.count() + window + 2 * staging;
                assert!(4 * held <= 7 * share, "{shape:?} on {grid:?}: {held} for {share}");
            }
        }
        Ok(())
    }

    #[test]
    fn pencils_are_the_squarest_grid_that_leaves_no_column_idle() {
        let grids = [[90, 90], [90, 5], [3, 90], [90, 1]].map(|lens| Grid::Pencils.parts(48, lens));
        assert_eq!(grids, [[8, 6], [12, 4], [16, 3], [48, 1]]);
    }

    #[test]
    fn a_thousand_ranks_send_long_parts_in_few_rounds() -> Result<()> {
        for (grid, points) in [([1024, 1], 1 << 10), ([32, 32], 1 << 15)] {
            let plan = plan([2048; 3], grid, 333)?;
            assert_eq!(plan.x_rounds().count(), 8);
            for XRound { to_y: Transfer { sends, .. }, .. } in plan.x_rounds() {
                assert_eq!(sends.len(), grid[0] - 1);
                assert!(sends.iter().all(|(_, part)| part.count() == points));
            }
        }
        Ok(())
    }
}
