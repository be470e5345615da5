//! How a GPU splits a program into kernels.

mod algorithm;
mod long;
mod tile;

use std::ops::Range;

pub(crate) use algorithm::{Algorithm, Method};
pub(crate) use long::{Long, Pass};
pub(crate) use tile::Tile;

use warpmath_runtime::cuda::WARP;

use super::{Axis, Kind, Step, cheapest};

/// The least that memory moves.
const SECTOR_BYTES: usize = 32;
/// A block takes enough planes to have this many points.
const MIN_PLANE_POINTS: usize = 1024;
/// More would not fit the registers as it passes from one tile to the next.
const MAX_TILE_BYTES: usize = 160 << 10;

/// The GPU to plan for.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Machine {
    /// The most that a block can have.
    pub shared_bytes: usize,
    /// Of a complex number in the arithmetic.
    pub value_bytes: usize,
}

/// Some consecutive steps, and the kernels that do them.
#[derive(Clone, Debug)]
pub(crate) struct Stage {
    pub steps: Range<usize>,
    pub kernels: Kernels,
}

#[derive(Clone, Debug)]
pub(crate) enum Kernels {
    Block(Block),
    Long(Long),
}

/// A block that works on one tile, or on two in turn.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Block {
    pub tiles: Vec<Tile>,
    /// The lines or planes that it takes.
    pub items: usize,
    /// Between the lines that one tile hands to the next, in elements.
    pub handover_pitch: usize,
    pub threads: usize,
    /// The most points that a thread reads before it works on them.
    pub held_points: usize,
    pub shared_bytes: usize,
    pub min_blocks: usize,
}

/// How a block reaches its lines in global memory.
#[derive(Clone, Copy)]
enum Reach {
    /// Neighbouring threads take neighbouring points of a line.
    Along,
    /// They take neighbouring lines, from runs of `neighbours`, and at least `segment_bytes` of
    /// them if those fit.
    Across { neighbours: usize, segment_bytes: usize },
}

impl Reach {
    fn of(axis: &Axis) -> Self {
        match axis.stride {
            ..=1 => Self::Along,
            neighbours => Self::Across { neighbours, segment_bytes: 128 },
        }
    }

    fn is_across(self) -> bool {
        matches!(self, Self::Across { .. })
    }
}

impl Machine {
    pub fn stages(self, steps: &[Step]) -> Vec<Stage> {
        let (mut stages, mut start) = (Vec::new(), 0);
        while let Some(step @ Step { axis, .. }) = steps.get(start) {
            // A convolution's turn saves as much as a plane, and needs less room.
            let precedes_turn = steps.get(start + 2).is_some_and(|step| step.weighted);
            let next = steps.get(start + 1).filter(|_| !precedes_turn);
            let fused = next.and_then(|next| self.fused(step, next));
            let end = start + if fused.is_some() { 2 } else { 1 };
            let kernels = match fused.or_else(|| self.single(axis)) {
                Some(block) => Kernels::Block(block),
                None => Kernels::Long(Long::new(self, axis)),
            };
            stages.push(Stage { steps: start..end, kernels });
            start = end;
        }
        stages
    }

    fn single(self, axis: &Axis) -> Option<Block> {
        let (algorithm, lines) = self.lines(axis.complex_len(), Reach::of(axis))?;
        let tile = Tile::new(self, algorithm, lines, [Reach::of(axis).is_across(); 2]);
        self.block(vec![tile], lines, 0)
    }

    /// Both steps in one block: on the same lines, or on the rows and columns of planes.
    fn fused(self, first: &Step, second: &Step) -> Option<Block> {
        let (axes, [_, handed], [rows, _]) =
            ([first.axis, second.axis], first.lens(), second.lens());
        let across = axes.map(|axis| Reach::of(&axis).is_across());
        let (items, lines) = if axes[0] == axes[1] {
            (self.lines(axes[0].complex_len(), Reach::of(&axes[0]))?.1, [1, 1])
        } else if across == [true; 2] {
            return None;
        } else {
            ((MIN_PLANE_POINTS / rows / handed).max(1), [rows, handed])
        };
        let tile = |stage: usize| {
            let lines = items * lines[stage];
            let (_, algorithm) =
                Algorithm::new(axes[stage].complex_len(), self.most_points() / lines)?;
            Some(Tile::new(self, algorithm, lines, [across[stage]; 2]))
        };
        let (tiles, handover_pitch) = (vec![tile(0)?, tile(1)?], handed | 1);
        let is_real = matches!(first.axis.kind, Kind::Trig { .. });
        let handover_bytes =
            tiles[0].lines * handover_pitch * self.value_bytes / (1 + usize::from(is_real));
        Some(Block { handover_pitch, ..self.block(tiles, items, handover_bytes)? })
    }

    /// The algorithm for lines of `len`, and how many of them a block should take, if enough fit.
    fn lines(self, len: usize, reach: Reach) -> Option<(Algorithm, usize)> {
        // The lines that give so many threads a butterfly each.
        let occupying = |threads: usize, algorithm: &Algorithm| {
            let most = (32 << 10) / self.value_bytes / algorithm.points();
            (threads * algorithm.radices[0] / algorithm.points()).min(most).max(1)
        };
        let Reach::Across { neighbours, segment_bytes } = reach else {
            let (_, algorithm) = Algorithm::new(len, self.most_points())?;
            let most = occupying(if algorithm.points() < 64 { 128 } else { 64 }, &algorithm);
            let cost = |lines: usize| algorithm.waste(lines) - 0.02 * lines as f64 / most as f64;
            let (_, lines) = cheapest((most.div_ceil(2)..=most).map(|lines| (cost(lines), lines)))?;
            return Some((algorithm, lines));
        };
        let segment = |bytes: usize| (bytes / self.value_bytes).min(neighbours).next_power_of_two();
        let (_, algorithm) = Algorithm::new(len, self.most_points() / segment(SECTOR_BYTES))?;
        // A segment is worth having a multiprocessor to itself, and a wider one only half of it.
        let alone = (self.most_points() / algorithm.points()).min(segment(segment_bytes));
        let paired =
            (self.shared_bytes * 7 / 16 / self.value_bytes / algorithm.points()).min(segment(256));
        let lines = alone.max(paired).max(occupying(128, &algorithm));
        Some((algorithm, 1 << lines.ilog2()))
    }

    /// Of a tile. It leaves room for the padding and the twist.
    fn most_points(self) -> usize {
        (self.shared_bytes * 7 / 8).min(MAX_TILE_BYTES) / self.value_bytes
    }

    /// A block for `tiles` and at least `least_bytes` of shared memory, if that fits.
    fn block(self, tiles: Vec<Tile>, items: usize, least_bytes: usize) -> Option<Block> {
        let most = |of: fn(&Tile) -> usize| tiles.iter().map(of).fold(0, usize::max);
        let shared_bytes = (most(Tile::slots) * self.value_bytes).max(least_bytes);
        let points = most(|tile| tile.lines * tile.algorithm.points());
        let radix = most(|tile| tile.algorithm.radices[0]);
        // A multiprocessor has a KiB more than a block can, and keeps one for each block.
        let resident = (self.shared_bytes + 1024) / (shared_bytes + 1024);

        // A few threads with many registers beat many with few: they keep as many loads in flight,
        // and never spill. These numbers of warps leave each thread 80, 128, 168 or 255.
        let is_single = self.value_bytes == 8;
        let warps = match (is_single, radix) {
            (true, ..=16) => 24,
            (true, ..=32) | (false, ..=8) => 16,
            (true, _) | (false, ..=20) => 12,
            _ => 8,
        };
        let wanted = points.div_ceil(radix.max(4) * WARP);
        let rounds = wanted.div_ceil(if resident == 1 && is_single { 16 } else { 8 });
        let threads = wanted.div_ceil(rounds) * WARP;
        // One block alone cannot compute while it loads.
        let min_blocks =
            (warps * WARP / threads).max(if warps > 8 { 2 } else { 1 }).min(resident).min(16);
        let is_staged = tiles.iter().any(|tile| tile.staged != [false; 2]);
        let held_points = if is_staged { points.div_ceil(threads).min(32) } else { 2 }.max(radix);
        let handover_pitch = 0;
        (resident > 0).then_some(Block {
            tiles,
            items,
            handover_pitch,
            threads,
            held_points,
            shared_bytes,
            min_blocks,
        })
    }
}

#[cfg(test)]
mod tests {
    use warpmath_runtime::ElementType;

    use super::*;
    use crate::plan::{Direction, Family, Problem, Program};
    use crate::{Norm, Trig};

    const H100: Machine = Machine { shared_bytes: 227 << 10, value_bytes: 16 };

    fn blocks(machine: Machine, shape: &[usize], axes: &[isize]) -> Vec<Block> {
        let problem =
            Problem::new(Family::Fourier, ElementType::ComplexF64, shape, axes, Norm::Ortho);
        let program = Program::new(&problem.unwrap(), Direction::Forward);
        let blocks = |stage: Stage| match stage.kernels {
            Kernels::Block(block) => vec![block],
            Kernels::Long(long) => long.passes.into_iter().map(|pass| pass.block).collect(),
        };
        machine.stages(&program.steps).into_iter().flat_map(blocks).collect()
    }

    #[test]
    fn every_length_to_4096_and_a_small_plane_are_one_kernel() {
        for len in (1..=4096).step_by(7).chain([4093, 8192]) {
            assert_eq!(blocks(H100, &[len], &[0]).len(), 1, "{len}");
        }
        assert_eq!(blocks(H100, &[9, 64, 64], &[1, 2]).len(), 1);
        assert_eq!(blocks(H100, &[1 << 20], &[0]).len(), 2);
    }

    #[test]
    fn a_folded_line_keeps_little_more_than_one_copy() {
        let odd = 3usize.pow(10) * 75;
        for (trig, len) in [
            (Trig::Dct1, (1 << 22) + 1),
            (Trig::Dst1, odd - 1),
            (Trig::Dct3, odd),
            (Trig::Dct1, 30_001),
            (Trig::Dst4, 3usize.pow(10)),
        ] {
            let problem =
                Problem::new(Family::Trig(trig), ElementType::F32, &[len], &[0], Norm::Ortho);
            let program = Program::new(&problem.unwrap(), Direction::Forward);
            let stage = Machine { value_bytes: 8, ..H100 }.stages(&program.steps).remove(0);
            let Kernels::Long(long) = stage.kernels else { panic!("{len} fits a block") };
            assert!(
                2 * long.kept().iter().product::<usize>() <= len * 103 / 100,
                "{len}: {:?}",
                long.factors
            );
        }
    }

    #[test]
    fn every_block_fits_its_gpu() {
        let lens = (1..9000).step_by(97).chain([
            65537,
            2 * 1_000_003,
            16 * 229,
            16 * 239,
            16 * 241,
            4099 * 4099,
            1 << 33,
            (1 << 40) - 87,
        ]);
        for (len, kib) in lens.zip([64, 99, 227].into_iter().cycle()) {
            for (value_bytes, stride) in [(8, 1), (16, 1), (8, 50), (16, 3)] {
                let machine = Machine { shared_bytes: kib << 10, value_bytes };
                for block in blocks(machine, &[len, stride], &[0]) {
                    let fits =
                        block.shared_bytes <= kib << 10 && block.threads * block.min_blocks <= 1024;
                    assert!(fits, "{len} on {machine:?}: {block:?}");
                }
            }
        }
    }
}
