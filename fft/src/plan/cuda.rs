//! Splits a program into GPU kernels, and sizes their tiles and blocks.
//!
//! A step whose lines fit a block's shared memory is one kernel, and two such steps may be fused.
//! Longer lines get the [four-step FFT](four_step). In a large batch, [`fusion`] then joins launches.

mod algorithm;
mod four_step;
mod fusion;
mod tile;
mod tuning;

use std::ops::Range;

pub(crate) use algorithm::{Algorithm, Method};
pub(crate) use four_step::{FourStep, FourStepPass};
pub(crate) use fusion::{Fusion, Medium, Ring, Strip};
pub(crate) use tile::Tile;

use tuning::*;
use warpmath_runtime::cuda::{Properties, WARP};

use super::numbers::largest_prime_factor;
use super::{Axis, AxisKind, Step, cheapest};

/// The GPU to plan for.
#[derive(Clone, Copy, Debug)]
pub(crate) struct GpuModel {
    pub multiprocessors: usize,
    pub l2_bytes: usize,
    /// The most blocks in a cluster.
    pub max_cluster: usize,
    /// The most shared memory that a block can have.
    pub shared_bytes: usize,
    /// The size of a complex number in the type of the arithmetic.
    pub value_bytes: usize,
    /// The points of the whole problem for each multiprocessor. A block with more leaves some idle.
    pub fair_share: usize,
}

/// A stage: one step or a few fused ones, and the phases that do them.
#[derive(Clone, Debug)]
pub(crate) struct StageRecipe {
    pub steps: Range<usize>,
    /// Each is a launch, apart from the first ones if there is a `fusion`.
    pub phases: Vec<Phase>,
    pub four_step: Option<FourStep>,
    pub fusion: Option<Fusion>,
}

/// One or two steps on lines that fit a block, or one pass of the four-step FFT.
#[derive(Clone, Debug)]
pub(crate) struct Phase {
    pub steps: Range<usize>,
    pub block: Block,
    pub pass: Option<FourStepPass>,
    /// How many subsequences each line has in a four-step pass, and otherwise 1.
    pub parts: usize,
}

/// The shape of a thread block, which works on one tile for each of its steps.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Block {
    pub tiles: Vec<Tile>,
    /// The number of lines or planes that a block takes.
    pub items: usize,
    /// The distance between the lines that the first step hands to the second, in elements.
    pub handover_pitch: usize,
    pub threads: usize,
    /// The most points that a thread reads before it works on them.
    pub held_points: usize,
    /// The complex numbers that the tiles take of shared memory.
    pub tile_slots: usize,
    pub shared_bytes: usize,
    /// How many blocks must fit a multiprocessor.
    pub min_blocks: usize,
}

impl Block {
    /// The points of each of its items, in its largest tile.
    fn item_points(&self) -> usize {
        let points = self.tiles.iter().map(|tile| tile.lines * tile.algorithm.points());
        points.fold(0, usize::max) / self.items
    }

    /// The most twiddles that a pass of the four-step FFT keeps after its tile.
    fn four_step_twiddles(&self) -> usize {
        self.items * self.tiles[0].algorithm.radices[0]
    }

    /// The part of a later line that it prefetches halfway through its passes, as a divisor. Without one it
    /// prefetches at its start.
    ///
    /// A block that is alone on its multiprocessor loads in one burst, which a prefetch would slow.
    pub fn midway_divisor(&self) -> Option<usize> {
        let [Tile { algorithm, .. }] = &self.tiles[..] else { return None };
        match algorithm.radices.len() {
            _ if self.min_blocks > 1 || algorithm.method != Method::CooleyTukey => None,
            MIN_PASSES_TO_PREFETCH_MIDWAY.. => Some(1),
            _ => (algorithm.len >= MIN_LEN_TO_PREFETCH_HALF).then_some(2),
        }
    }

    /// How many lines of `line_bytes` lie between a block's own and those that it prefetches, or 0.
    ///
    /// Blocks load only between spells of arithmetic, which alone leaves the memory idle at times.
    pub fn lookahead(&self, line_bytes: usize, multiprocessors: usize) -> usize {
        let blocks = match self.items * line_bytes {
            _ if self.midway_divisor().is_some() => multiprocessors / 2,
            _ if line_bytes < MIN_PREFETCHED_BYTES || self.min_blocks == 1 => 0,
            ..=SMALL_INPUT_BYTES => multiprocessors,
            _ => multiprocessors / 2,
        };
        blocks * self.items
    }
}

/// How a block's threads take points, so that their accesses to global memory coalesce.
#[derive(Clone, Copy)]
enum Coalescing {
    /// Neighbouring threads take neighbouring points of a line.
    Along,
    /// Neighbouring threads take neighbouring lines, which lie side by side in runs of
    /// `neighbours`. A block takes at least `segment_bytes` of a run, if those fit.
    Across { neighbours: usize, segment_bytes: usize },
}

impl Coalescing {
    fn of(axis: &Axis) -> Self {
        match axis.stride {
            ..=1 => Self::Along,
            neighbours => Self::Across { neighbours, segment_bytes: SEGMENT_BYTES },
        }
    }

    fn is_across(self) -> bool {
        matches!(self, Self::Across { .. })
    }
}

impl GpuModel {
    /// The model of a GPU, for a problem of so many `points` of `value_bytes`.
    pub fn new(gpu: &Properties, points: usize, value_bytes: usize) -> Self {
        let &Properties { multiprocessors, l2_bytes, max_cluster, shared_bytes, .. } = gpu;
        let fair_share = points / multiprocessors;
        Self { multiprocessors, l2_bytes, max_cluster, shared_bytes, value_bytes, fair_share }
    }

    /// Groups `steps` into stages.
    pub fn stages(self, steps: &[Step]) -> Vec<StageRecipe> {
        let (plain, mut stages) = (self.plain_stages(steps), Vec::new());
        let mut rest = &plain[..];
        while let Some(next) = rest.first() {
            let (stage, count) = self.fuse(steps, rest).unwrap_or_else(|| (next.clone(), 1));
            stages.push(stage);
            rest = &rest[count..];
        }
        stages
    }

    /// The stages whose phases are launches. Two steps share one wherever they fit a block.
    fn plain_stages(self, steps: &[Step]) -> Vec<StageRecipe> {
        let (mut stages, mut start) = (Vec::new(), 0);
        while let Some(step @ Step { axis, .. }) = steps.get(start) {
            // Fusing the two steps around a convolution's product saves as much as fusing a plane,
            // and needs less room, so it goes first.
            let precedes_product = steps.get(start + 2).is_some_and(|step| step.weighted);
            let next = steps.get(start + 1).filter(|_| !precedes_product);
            let fused = next.and_then(|next| self.fused(step, next));
            let end = start + if fused.is_some() { 2 } else { 1 };
            let (phases, four_step) = match fused.or_else(|| self.single(axis)) {
                Some(block) => {
                    (vec![Phase { steps: start..end, block, pass: None, parts: 1 }], None)
                }
                None => {
                    let four_step = FourStep::new(self, axis);
                    (four_step.phases(self, start, step), Some(four_step))
                }
            };
            stages.push(StageRecipe { steps: start..end, phases, four_step, fusion: None });
            start = end;
        }
        stages
    }

    /// The block for one step, if its lines fit.
    fn single(self, axis: &Axis) -> Option<Block> {
        let (algorithm, lines) = self.lines(axis.complex_len(), Coalescing::of(axis))?;
        let tile = Tile::new(self, algorithm, lines, [Coalescing::of(axis).is_across(); 2]);
        self.block(vec![tile], lines, 0)
    }

    /// One block for both steps, if they fit: on the same lines, or on the rows and columns of
    /// planes.
    fn fused(self, first: &Step, second: &Step) -> Option<Block> {
        let (axes, [_, handed], [rows, _]) =
            ([first.axis, second.axis], first.lens(), second.lens());
        let across = axes.map(|axis| Coalescing::of(&axis).is_across());
        let (items, lines) = if axes[0] == axes[1] {
            (self.lines(axes[0].complex_len(), Coalescing::of(&axes[0]))?.1, [1, 1])
        } else if across == [true; 2] || rows * handed > self.fair_share.max(MAX_LONE_PLANE_POINTS)
        {
            return None;
        } else {
            ((MIN_PLANE_POINTS / rows / handed).max(1), [rows, handed])
        };
        let tile = |step: usize| {
            let lines = items * lines[step];
            let (_, algorithm) =
                Algorithm::new(axes[step].complex_len(), self.most_points() / lines)?;
            Some(Tile::new(self, algorithm, lines, [across[step]; 2]))
        };
        let (tiles, handover_pitch) = (vec![tile(0)?, tile(1)?], handed | 1);
        let is_real = matches!(first.axis.kind, AxisKind::Trig { .. });
        let handover_bytes =
            tiles[0].lines * handover_pitch * self.value_bytes / (1 + usize::from(is_real));
        Some(Block { handover_pitch, ..self.block(tiles, items, handover_bytes)? })
    }

    /// The algorithm for lines of `len`, and how many of them a block should take, if enough fit.
    fn lines(self, len: usize, coalescing: Coalescing) -> Option<(Algorithm, usize)> {
        // The number of lines that gives `threads` threads a butterfly each.
        let occupying = |threads: usize, algorithm: &Algorithm| {
            let most = SMALL_TILE_BYTES / self.value_bytes / algorithm.points();
            (threads * algorithm.radices[0] / algorithm.points()).min(most).max(1)
        };
        let Coalescing::Across { neighbours, segment_bytes } = coalescing else {
            // A few of the longest lines are done sooner by two launches of many blocks.
            let gains = largest_prime_factor(len) <= ROOMY_RADIX && len / 2 <= self.fair_share;
            let room = if gains { self.most_points_alone() } else { self.most_points() };
            let algorithm = Algorithm::new(len, room)?.1.widened(self.value_bytes);
            let most = occupying(dense_tile_threads(algorithm.points()), &algorithm)
                .min(self.fair_lines(&algorithm));
            let cost = |lines: usize| {
                algorithm.waste(lines) - FULL_TILE_BONUS * lines as f64 / most as f64
            };
            let (_, lines) = cheapest((most.div_ceil(2)..=most).map(|lines| (cost(lines), lines)))?;
            return Some((algorithm, lines));
        };
        let segment = |bytes: usize| (bytes / self.value_bytes).min(neighbours).next_power_of_two();
        let (_, algorithm) = Algorithm::new(len, self.most_points() / segment(SECTOR_BYTES))?;
        // A segment is worth a whole multiprocessor's shared memory, and a wide one only half.
        let alone = (self.most_points() / algorithm.points()).min(segment(segment_bytes));
        let paired = (self.shared_bytes * 7 / 16 / self.value_bytes / algorithm.points())
            .min(segment(WIDE_SEGMENT_BYTES));
        let lines = alone.max(paired).max(occupying(STRIDED_TILE_THREADS, &algorithm));
        let lines = lines.min(self.fair_lines(&algorithm).max(segment(SECTOR_BYTES)));
        Some((algorithm, 1 << lines.ilog2()))
    }

    /// The most lines of a block that leave none of the multiprocessors idle, or that fill a warp. It
    /// is a power of two, so that problems of all sizes share a few kernels.
    fn fair_lines(self, algorithm: &Algorithm) -> usize {
        let points = self.fair_share.max(WARP * algorithm.radices[0]);
        (points / algorithm.points()).min(MAX_TILE_BYTES).next_power_of_two()
    }

    /// The most points of a tile that may be handed over to another step.
    fn most_points(self) -> usize {
        self.most_points_alone().min(MAX_TILE_BYTES / self.value_bytes)
    }

    /// The most points of any tile. An eighth of the shared memory is left for padding and for the
    /// four-step twiddles.
    fn most_points_alone(self) -> usize {
        self.shared_bytes * 7 / 8 / self.value_bytes
    }

    /// The blocks with so much shared memory that fit a multiprocessor.
    fn resident(self, shared_bytes: usize) -> usize {
        (self.shared_bytes + RESERVED_SHARED_BYTES) / (shared_bytes + RESERVED_SHARED_BYTES)
    }

    /// A block for `tiles` and at least `least_bytes` of shared memory, if that fits.
    fn block(self, tiles: Vec<Tile>, items: usize, least_bytes: usize) -> Option<Block> {
        let most = |of: fn(&Tile) -> usize| tiles.iter().map(of).fold(0, usize::max);
        let tile_slots = most(Tile::slots);
        let shared_bytes = (tile_slots * self.value_bytes).max(least_bytes);
        let points = most(|tile| tile.lines * tile.algorithm.points());
        let radix = most(|tile| tile.algorithm.radices[0]);
        let resident = self.resident(shared_bytes);

        let is_f32 = self.value_bytes == 8;
        let warps = resident_warps(is_f32, radix);
        let wanted = points.div_ceil(radix.max(4) * WARP);
        let is_light = matches!(&tiles[..], [tile] if tile.across == [false; 2] && tile.algorithm.method == Method::CooleyTukey)
            && radix <= MAX_LIGHT_RADIX;
        let rounds = wanted.div_ceil(max_block_warps(resident == 1 && (is_f32 || is_light)));
        let threads = wanted.div_ceil(rounds) * WARP;
        // One block alone cannot compute while it loads.
        let is_wide_pair = 2 * threads <= PAIRED_WARPS * WARP
            && radix <= MAX_WIDENED_RADIX
            && largest_prime_factor(radix) < radix;
        let min_blocks = (warps * WARP / threads)
            .max(if warps > 8 || is_wide_pair { 2 } else { 1 })
            .min(resident)
            .min(MAX_RESIDENT_BLOCKS);
        let is_staged = tiles.iter().any(|tile| tile.staged != [false; 2]);
        let staged = if is_staged { points.div_ceil(threads).min(MAX_STAGED_POINTS) } else { 0 };
        // Untangling a real transform takes two points at a time.
        let held_points = staged.max(radix).max(2);
        let handover_pitch = 0;
        (resident > 0).then_some(Block {
            tiles,
            items,
            handover_pitch,
            threads,
            held_points,
            tile_slots,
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

    const H100: GpuModel = GpuModel {
        multiprocessors: 132,
        l2_bytes: 50 << 20,
        max_cluster: 1,
        shared_bytes: 227 << 10,
        value_bytes: 16,
        fair_share: usize::MAX,
    };

    fn blocks(model: GpuModel, shape: &[usize], axes: &[isize]) -> Vec<Block> {
        let problem =
            Problem::new(Family::Fourier, ElementType::ComplexF64, shape, axes, Norm::Ortho);
        let program = Program::new(&problem.unwrap(), Direction::Forward);
        let blocks = |stage: StageRecipe| stage.phases.into_iter().map(|phase| phase.block);
        model.stages(&program.steps).into_iter().flat_map(blocks).collect()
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
    fn a_thread_of_the_smallest_block_can_untangle() {
        assert_eq!(blocks(GpuModel { fair_share: 0, ..H100 }, &[1], &[0])[0].held_points, 2);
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
            let stage = GpuModel { value_bytes: 8, ..H100 }.stages(&program.steps).remove(0);
            let four_step = stage.four_step.expect("the line is too long for a block");
            assert!(
                2 * four_step.kept().iter().product::<usize>() <= len * 103 / 100,
                "{len}: {:?}",
                four_step.factors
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
                let model = GpuModel {
                    shared_bytes: kib << 10,
                    value_bytes,
                    fair_share: len * stride / 132,
                    ..H100
                };
                for block in blocks(model, &[len, stride], &[0]) {
                    let fits =
                        block.shared_bytes <= kib << 10 && block.threads * block.min_blocks <= 1024;
                    assert!(fits, "{len} on {model:?}: {block:?}");
                }
            }
        }
    }
}
