//! Which rank holds what at each stage of a transform, as plain data.
//!
//! A rank transforms along `z`, `y` and `x` in turn, and for each holds a pencil that has the whole
//! of that axis. The first two stages leave `x` alone, so they take a few planes at a time.

use std::ops::Range;

use warpmath_device::Result;
use warpmath_device::backend::{Layout, ensure};
use warpmath_fft::Norm;

use super::block::Block;
use crate::team::part;

pub(super) const ROUTINE: &str = "distributed fft";

/// Shorter messages cost mostly latency, and longer ones fall out of the cache.
const MESSAGE_BYTES: Range<usize> = 16 << 10..1 << 20;
/// Within those bounds, a rank has this part of its share under way.
const UNDER_WAY: usize = 8;
/// Below them it has up to half, in messages that may always have this many points.
const FEW_POINTS: usize = 64;

#[derive(Clone, Copy, Debug)]
pub(super) enum Grid {
    Slabs,
    Pencils,
    Given([usize; 2]),
}

impl Grid {
    pub fn parts(self, ranks: usize) -> [usize; 2] {
        let divides = |&columns: &usize| ranks.is_multiple_of(columns);
        match self {
            Self::Slabs => [ranks, 1],
            Self::Pencils => {
                let columns = (1..=ranks.isqrt()).rfind(divides).unwrap_or(1);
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

/// One kind of pencil, as one end of a route.
#[derive(Debug)]
pub(super) struct End {
    pub own: Block,
    /// The parts of it that other ranks hold at the other end.
    pub parts: Vec<(usize, Block)>,
}

/// How one kind of pencil becomes another, in either direction.
pub(super) type Route = [End; 2];

#[derive(Debug)]
pub(super) struct Plan {
    /// The caller's blocks, with their axes as they are stored.
    pub signal: Block,
    pub spectrum: Block,
    /// There is none for slabs, whose first pencil has the whole of `y` too.
    pub z_to_y: Option<Route>,
    pub y_to_x: Route,
    /// There is none if the spectrum stays transposed.
    pub x_to_z: Option<Route>,
    /// The most points in a message. These three are the same on all ranks.
    pub piece: usize,
    pub planes_at_once: usize,
    pub most_planes: usize,
}

impl Plan {
    /// The spectrum has `last_len` points along `z`, of `point_bytes` each.
    pub fn new(
        &Options { shape, grid, is_transposed, .. }: &Options,
        [last_len, point_bytes]: [usize; 2],
        [rank, ranks]: [usize; 2],
    ) -> Result<Self> {
        let parts @ [rows, columns] = grid.parts(ranks);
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

        let end = |here: &dyn Fn(usize) -> Block, there: &dyn Fn(usize) -> Block| {
            let (own, others) = (here(rank), (rank + 1..ranks).chain(0..rank));
            let parts = others.map(|other| (other, own.overlap(&there(other))));
            End { parts: parts.filter(|(_, part)| part.count() > 0).collect(), own }
        };
        // Rank 0 has the largest block of each kind.
        let (share, most_planes) = (z(0).count().max(y(0).count()), z(0).shape()[0]);
        let piece = (share / UNDER_WAY / (rows + columns))
            .clamp(MESSAGE_BYTES.start / point_bytes, MESSAGE_BYTES.end / point_bytes)
            .min(FEW_POINTS.max(share / 2 / (rows + columns + rows.max(columns))));
        let planes_at_once = piece * rows.max(columns) / (share / most_planes);

        let Block([own_x, own_y, _]) = z(rank);
        Ok(Self {
            signal: Block([own_x, own_y, 0..shape[2]]),
            spectrum: if is_transposed { x(rank).transposed() } else { z(rank) },
            z_to_y: (columns > 1).then(|| [end(&z, &y), end(&y, &z)]),
            y_to_x: [end(&y, &x), end(&x, &y)],
            x_to_z: (!is_transposed).then(|| [end(&x, &z), end(&z, &x)]),
            piece,
            planes_at_once: planes_at_once.clamp(1, most_planes),
            most_planes,
        })
    }

    /// The planes of each round, counted from a rank's first. The last ones may not exist here.
    pub fn rounds(&self) -> impl Iterator<Item = Range<usize>> {
        let starts = (0..self.most_planes).step_by(self.planes_at_once);
        starts.map(|start| start..start + self.planes_at_once)
    }

    /// The most points that this rank sends, or receives, at one time.
    pub fn mailbox_len(&self) -> usize {
        let ends = self.z_to_y.iter().chain([&self.y_to_x]).chain(&self.x_to_z).flatten();
        let len = |end: &End| end.parts.iter().map(|(_, part)| part.count().min(self.piece)).sum();
        ends.map(len).fold(0, usize::max)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn plans(shape: [usize; 3], ranks: usize) -> Result<Vec<Plan>> {
        let options =
            Options { shape, grid: Grid::Pencils, is_transposed: false, norm: Norm::Ortho };
        (0..ranks).map(|rank| Plan::new(&options, [shape[2], 16], [rank, ranks])).collect()
    }

    #[test]
    fn what_one_rank_sends_another_expects() -> Result<()> {
        for ranks in [6, 12, 35] {
            let plans = plans([9, 5, 11], ranks)?;
            let routes = |rank: usize| {
                let Plan { z_to_y, y_to_x, x_to_z, .. } = &plans[rank];
                [z_to_y.as_ref().unwrap(), y_to_x, x_to_z.as_ref().unwrap()]
            };
            for (rank, step) in (0..ranks).flat_map(|rank| [0, 1, 2].map(|step| (rank, step))) {
                let [from, to] = routes(rank)[step];
                let sent: usize = from.parts.iter().map(|(_, part)| part.count()).sum();
                assert_eq!(sent + from.own.overlap(&to.own).count(), from.own.count());
                for (other, part) in &from.parts {
                    assert!(routes(*other)[step][1].parts.contains(&(rank, part.clone())));
                }
            }
        }
        Ok(())
    }

    #[test]
    fn a_plan_keeps_to_four_shares_and_a_large_one_to_two() -> Result<()> {
        let cases = [
            ([2, 500, 500], 4, 4),
            ([3, 7, 9001], 6, 4),
            ([5, 200, 140], 10, 4),
            ([256; 3], 1024, 3),
            ([100, 90, 80], 35, 3),
            ([512; 3], 64, 2),
            ([300, 1000, 70], 12, 2),
        ];
        for (shape, ranks, most) in cases {
            let plans = plans(shape, ranks)?;
            let pencils = |plan: &Plan| {
                let ([z, y], [_, x]) = (plan.z_to_y.as_ref().unwrap(), &plan.y_to_x);
                [z, y, x].map(|end| end.own.clone())
            };
            let share = pencils(&plans[0]).iter().map(Block::count).fold(0, usize::max);
            for plan in &plans {
                let ([z, y, x], round) = (pencils(plan), 0..plan.planes_at_once);
                let held = x.count() + y.planes(&round).count() + z.planes(&round).count();
                assert!(held + 2 * plan.mailbox_len() <= most * share, "{shape:?} on {ranks}");
            }
        }
        Ok(())
    }

    #[test]
    fn a_thousand_ranks_have_few_partners_and_little_under_way() -> Result<()> {
        let plan = &plans([2048; 3], 1024)?[333];
        assert_eq!((plan.signal.shape(), plan.y_to_x[0].parts.len()), ([64, 64, 2048], 31));
        assert!(plan.mailbox_len() <= plan.signal.count() / 8 && plan.planes_at_once <= 8);
        Ok(())
    }
}
