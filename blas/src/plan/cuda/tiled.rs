//! Plans a product of any size, with one tile of one `c` in each block. The kernel is
//! `cuda/gemm/tiled.cu`.

use warpmath_runtime::cuda::{VECTOR_BYTES, WARP};
use warpmath_runtime::{ElementType, LoopNest};

use super::tuning::{
    F64_SPLIT_K_BLOCKS, GROUPED_LARGE_TILE_SIDE, K_PART_CHOICES, K_PART_STEP, MIN_K_PART,
    MIN_K_PARTS, MIN_STREAMED_ENTRIES, SHALLOW_STEPS, SPLIT_K_BLOCKS, tile_shapes,
};
use super::{GpuSpec, batch_steps, vector_width};
use crate::engine::{GemmTask, Slot, Symmetry};

/// The hardware that multiplies the k-tiles.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum MmaUnit {
    /// Plain multiply-adds.
    Cores,
    /// The tensor cores in f64.
    Doubles,
    /// The tensor cores in f16 and bf16, a warp at a time.
    Halves,
    /// The tensor cores of sm_90 in f16 and bf16, four warps at a time.
    Warpgroups,
}

/// How a block is laid over its tile of `c`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct TileShape {
    pub unit: MmaUnit,
    /// The rows and columns of the tile.
    pub tile: [usize; 2],
    /// The warps down and across the tile.
    pub warps: [usize; 2],
    /// The steps of `k` in a k-tile.
    pub steps: usize,
    /// The most k-tiles in shared memory.
    pub stages: usize,
    /// The blocks that fit the registers of a multiprocessor.
    pub blocks: usize,
    /// The percentage of the unit's peak that whole tiles reach.
    pub efficiency: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct TiledPlan {
    pub shape: TileShape,
    /// The k-tiles that are fetched ahead of the one that is being multiplied.
    pub ahead: usize,
    /// For each operand's slot, the entries in one access.
    pub widths: [usize; 3],
    /// For each factor's slot, the distance between its rows in shared memory.
    pub pitches: [usize; 3],
    pub shared_bytes: usize,
    pub mask: Option<Symmetry>,
    /// True if one launch has products of different sizes.
    pub grouped: bool,
    /// True if it takes only the matrices that an earlier kernel has chosen.
    pub takes_chosen: bool,
    /// True if it runs beside the kernel before it.
    pub overlaps: bool,
}

impl TiledPlan {
    /// The plan with the shape that is done soonest, counting whole waves of blocks.
    pub fn new(gpu: GpuSpec, task: &GemmTask) -> Self {
        let (mask, k) = (task.mask, task.a.columns());
        let is_filled = |shape: &&TileShape| {
            shape.unit != MmaUnit::Doubles || shape.steps * shape.stages <= k.max(SHALLOW_STEPS)
        };
        let mut shapes =
            Vec::from_iter(tile_shapes(gpu, task.a.element()).iter().filter(is_filled));
        shapes.sort_by_cached_key(|shape| Self::cost(gpu, task, shape));
        let plan = shapes.into_iter().find_map(|&shape| Self::with_shape(gpu, task, shape));
        let mut plan = Self { mask, ..plan.expect("the smallest shape fits any GPU") };
        // If all of `k` is fetched at the start, no stage is reused, and more blocks fit.
        let k_tiles = k.div_ceil(plan.shape.steps).max(1);
        if k_tiles <= plan.ahead && task.c.entries() * task.batch.count() >= MIN_STREAMED_ENTRIES {
            plan.shared_bytes = plan.shared_bytes / plan.shape.stages * k_tiles;
            (plan.shape.stages, plan.ahead) = (k_tiles, k_tiles);
            // With so little to multiply, more warps hide more of the loads and stores.
            if plan.shape.unit == MmaUnit::Halves && plan.shape.tile[0] >= 128 {
                plan.shape.warps[0] *= 2;
            }
        }
        if mask.is_some() {
            *task.c.pick_mut(&mut plan.widths) = 1;
        }
        plan
    }

    /// The time that a multiprocessor takes with `shape`, as entries of `c` at the unit's peak.
    pub(super) fn cost(gpu: GpuSpec, task: &GemmTask, shape: &TileShape) -> usize {
        let (&TileShape { tile: [rows, columns], efficiency, blocks, .. }, [m, n, _]) =
            (shape, task.sizes());
        let tiles = task.batch.count() * m.div_ceil(rows) * n.div_ceil(columns);
        let each = tiles.div_ceil(gpu.multiprocessors);
        // A multiprocessor with fewer blocks than fit has too few warps to hide their latency.
        each * rows * columns * 200 * blocks / (efficiency * (blocks + each.min(blocks)))
    }

    /// The entries of `c` in one access, from plain cores or from the fragments of tensor cores.
    pub(super) fn width_of_c(task: &GemmTask, is_cores: bool) -> usize {
        let (width, size) = (width(&task.c, &task.batch), task.c.element().size());
        match is_cores {
            _ if task.c.strides().by_columns() => 1,
            true => width.min(VECTOR_BYTES / task.scalar().size()),
            // Pairs of 16-bit entries would fill only half of each sector.
            false if size == 2 && width * size == VECTOR_BYTES => width,
            false => width.min(2),
        }
    }

    /// A plan with one of few shapes, so that many products of `gemm_grouped` share a launch.
    pub fn in_group(gpu: GpuSpec, task: &GemmTask) -> Self {
        let [m, n, _] = task.sizes();
        let side = if m.min(n) > GROUPED_LARGE_TILE_SIDE { 64 } else { 32 };
        let squares = tile_shapes(gpu, task.a.element())
            .iter()
            .filter(|shape| shape.tile[0] == shape.tile[1]);
        let shape = squares
            .min_by_key(|shape| shape.tile[0].abs_diff(side))
            .expect("each type has a square");
        let plan = Self::with_shape(gpu, task, *shape).expect("a small square fits any GPU");
        let [a, b] = [*task.a.pick(&plan.widths), *task.b.pick(&plan.widths)];
        let is_aligned = task.a.element().size() * a.min(b) == VECTOR_BYTES;
        let mut widths = if is_aligned { plan.widths } else { [1; 3] };
        *task.c.pick_mut(&mut widths) = 1;
        Self { grouped: true, widths, ..plan }
    }

    /// Returns `None` if the GPU cannot run the shape.
    pub fn with_shape(gpu: GpuSpec, task: &GemmTask, mut shape: TileShape) -> Option<Self> {
        let (size, is_cores) = (task.a.element().size(), shape.unit == MmaUnit::Cores);
        let (mut widths, mut pitches, mut stage_bytes) = ([1; 3], [0; 3], 0);
        // The pitch and the width of a factor with so many `lines` in a tile.
        let mut lay_out = |lines: usize, along_k: bool, width: usize| {
            let [rows, len] =
                if along_k && !is_cores { [lines, shape.steps] } else { [shape.steps, lines] };
            // This padding keeps the entries that a warp reads at once in different banks.
            let padding = match size {
                _ if is_cores => VECTOR_BYTES / size,
                2 => 0,
                16 if !along_k => 2,
                _ => 4,
            };
            stage_bytes += rows * (len + padding) * size;
            (len + padding, if along_k && is_cores { 1 } else { width })
        };
        let GemmTask { a, b, c, batch, .. } = task;
        (*a.pick_mut(&mut pitches), *a.pick_mut(&mut widths)) =
            lay_out(shape.tile[0], !a.strides().by_columns(), width(a, batch));
        (*b.pick_mut(&mut pitches), *b.pick_mut(&mut widths)) =
            lay_out(shape.tile[1], b.strides().by_columns(), width(b, batch));
        *c.pick_mut(&mut widths) = Self::width_of_c(task, is_cores);

        let stages = shape.stages.min(gpu.shared_bytes / stage_bytes);
        let fits = match shape.unit {
            MmaUnit::Warpgroups => gpu.architecture == 90 && stages == shape.stages,
            _ => stages >= 2,
        };
        shape.stages = stages;
        fits.then_some(Self {
            shape,
            // Warpgroups are still reading one k-tile when the next arrives.
            ahead: stages.saturating_sub(if shape.unit == MmaUnit::Warpgroups { 2 } else { 1 }),
            widths,
            pitches,
            shared_bytes: stages * stage_bytes,
            mask: None,
            grouped: false,
            takes_chosen: false,
            overlaps: false,
        })
    }

    pub fn threads(&self) -> usize {
        self.shape.warps[0] * self.shape.warps[1] * WARP
    }

    pub fn blocks(&self, task: &GemmTask) -> usize {
        let ([m, n, _], [rows, columns]) = (task.sizes(), self.shape.tile);
        task.batch.count() * m.div_ceil(rows) * n.div_ceil(columns)
    }

    /// The steps of `k` in each partial product, if splitting a long `k` is what it takes to give
    /// each multiprocessor a few blocks.
    pub fn split_k(gpu: GpuSpec, task: &GemmTask) -> Option<usize> {
        let [m, n, k] = task.sizes();
        let tiles = task.batch.count() * m.div_ceil(64) * n.div_ceil(64);
        let blocks = if task.scalar().real() == ElementType::F64 {
            F64_SPLIT_K_BLOCKS
        } else {
            SPLIT_K_BLOCKS
        };
        let parts = (blocks * gpu.multiprocessors / tiles).min(k / MIN_K_PART);
        if parts < MIN_K_PARTS {
            return None;
        }
        let least = k.div_ceil(parts).next_multiple_of(K_PART_STEP);
        // What the parts leave over is a launch of its own, with few blocks.
        let choices = (least..=least + least / 8).step_by(K_PART_STEP).take(K_PART_CHOICES);
        choices.min_by_key(|part| k % part + (part - least) / 4)
    }
}

/// The entries in one access along the lines that an operand has in memory.
fn width<const I: usize>(operand: &Slot<I>, batch: &LoopNest<3>) -> usize {
    let by_rows = operand.by_rows();
    if by_rows.strides().column != 1 {
        return 1;
    }
    let along_rows = [by_rows.strides().row, by_rows.columns() as isize];
    vector_width(operand, batch_steps(operand, batch).chain(along_rows))
}
