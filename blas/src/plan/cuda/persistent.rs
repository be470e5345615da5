//! Plans a large product on sm_90, whose blocks take tile after tile. The kernel is
//! `cuda/gemm/persistent/kernel.cu`.

use warpmath_runtime::ElementType;
use warpmath_runtime::cuda::{TensorLayout, WARP};

use super::tuning::{
    HANDING_K_TILES, MAX_PERSISTENT_STAGES, MAX_STREAM_K, MAX_STREAM_K_PIECES, MIN_PERSISTENT_K,
    MIN_SPLIT_SUM, SPLIT_SHAPE, persistent_shapes,
};
use super::{GpuSpec, TiledPlan};
use crate::engine::{GemmTask, Slot};

/// How a cluster is laid over its tiles of `c`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct PersistentShape {
    /// The rows and columns of a block's tile.
    pub tile: [usize; 2],
    /// The consumer warps down and across it.
    pub warps: [usize; 2],
    /// The blocks of a cluster, whose tiles lie above each other.
    pub cluster: usize,
    /// The percentage of the tensor cores' peak that whole tiles reach.
    pub efficiency: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct PersistentPlan {
    pub shape: PersistentShape,
    /// The narrow parts of each factor if it is split, and otherwise 1.
    pub parts: usize,
    pub stages: usize,
    /// The entries of `c` in one access.
    pub width: usize,
    pub has_stream_k: bool,
}

/// How the tiles of a last, partial wave are shared along `k`. See `stream_k.cuh`.
#[derive(Clone, Copy, Debug)]
pub(crate) struct StreamK {
    pub tiles: usize,
    pub clusters: usize,
    /// The time of that wave, in thousandths of a whole one.
    permille: usize,
}

impl StreamK {
    pub fn workspace_entries(&self, shape: &PersistentShape) -> usize {
        (self.tiles + self.clusters) * shape.cluster * shape.tile[0] * shape.tile[1]
    }
}

impl PersistentPlan {
    /// The parts that an `f32` is split into.
    pub const SPLIT_PARTS: usize = 3;

    /// Returns the plan that is done soonest, if the operands allow one that beats `tiled`.
    pub fn new(gpu: GpuSpec, task: &GemmTask, tiled: &TiledPlan) -> Option<Self> {
        if !Self::can_take(gpu, task) || task.mask.is_some() {
            return None;
        }
        let cost = |shape: &PersistentShape| {
            let waves = shape.tiles(task).div_ceil(gpu.multiprocessors / shape.cluster);
            let last = shape.stream_k(gpu, task).map_or(1000, |shared| shared.permille);
            (1000 * waves + last - 1000) * shape.tile[0] * shape.tile[1] / (10 * shape.efficiency)
        };
        let shape = *persistent_shapes(task.a.element(), task.a.columns())
            .iter()
            .min_by_key(|shape| cost(shape))?;
        let plan = Self::with_shape(gpu, shape, 1, TiledPlan::width_of_c(task, false));
        let plan = Self { has_stream_k: shape.stream_k(gpu, task).is_some(), ..plan };
        let is_supported = plan.layouts(task)?.iter().all(TensorLayout::is_supported);
        (is_supported && cost(&shape) < TiledPlan::cost(gpu, task, &tiled.shape)).then_some(plan)
    }

    /// The plan for an `f32` product whose factors are split, if that is faster than true `f32`.
    pub fn for_split(gpu: GpuSpec, task: &GemmTask) -> Option<Self> {
        let [m, n, k] = task.sizes();
        let is_large = 4 * SPLIT_SHAPE.tiles(task) * SPLIT_SHAPE.cluster >= gpu.multiprocessors
            && m.min(n) >= SPLIT_SHAPE.tile[0]
            && k >= MIN_SPLIT_SUM
            && m.max(n) * k < 1 << 32;
        let width = TiledPlan::width_of_c(task, false);
        let plan = Self::with_shape(gpu, SPLIT_SHAPE, Self::SPLIT_PARTS, width);
        (Self::can_take(gpu, task) && is_large).then_some(plan)
    }

    fn can_take(gpu: GpuSpec, task: &GemmTask) -> bool {
        gpu.architecture == 90
            && gpu.max_cluster > 1
            && task.batch.depth() <= 1
            && task.a.columns() >= MIN_PERSISTENT_K
            && task.c.entries().saturating_mul(task.batch.count()) < 1 << 40
    }

    fn with_shape(gpu: GpuSpec, shape: PersistentShape, parts: usize, width: usize) -> Self {
        let one = Self { shape, parts, stages: 1, width, has_stream_k: false };
        Self { stages: (gpu.shared_bytes / one.shared_bytes()).min(MAX_PERSISTENT_STAGES), ..one }
    }

    /// Each stage has two barriers.
    pub fn shared_bytes(&self) -> usize {
        let [rows, columns] = self.shape.tile;
        self.stages
            * (self.parts * (rows + columns) * TensorLayout::ROW_BYTES + 2 * size_of::<u64>())
    }

    /// The consumers, and the producer's warpgroup.
    pub fn threads(&self) -> usize {
        (self.shape.warps[0] * self.shape.warps[1] + 4) * WARP
    }

    pub fn blocks(&self, gpu: GpuSpec, task: &GemmTask) -> usize {
        self.shape.tiles(task).min(gpu.multiprocessors / self.shape.cluster) * self.shape.cluster
    }

    /// How `a` and `b` lie, if each is contiguous along an axis and has no negative stride.
    pub fn layouts(&self, task: &GemmTask) -> Option<[TensorLayout; 2]> {
        let size = task.a.element().size();
        let layouts = [Self::layout(&task.a, task)?, Self::layout(&task.b, task)?];
        let [a, b] = self.box_rows(task, size);
        Some([
            TensorLayout { box_rows: a, ..layouts[0] },
            TensorLayout { box_rows: b, ..layouts[1] },
        ])
    }

    /// The rows of a box of `a` and of `b`, with entries of `size`. See `boxes.cuh`.
    pub fn box_rows(&self, task: &GemmTask, size: usize) -> [usize; 2] {
        let (PersistentShape { tile, cluster, .. }, steps) =
            (self.shape, TensorLayout::ROW_BYTES / size);
        [
            if task.a.strides().by_columns() { steps } else { tile[0] },
            if task.b.strides().by_columns() { tile[1] / cluster } else { steps },
        ]
    }

    fn layout<const I: usize>(operand: &Slot<I>, task: &GemmTask) -> Option<TensorLayout> {
        let (by_rows, size) = (operand.by_rows(), operand.element().size());
        let bytes = |stride: isize| usize::try_from(stride).ok()?.checked_mul(size);
        let (row, step) = (bytes(by_rows.strides().row)?, operand.step(&task.batch));
        let (matrices, step) = if step == 0 || task.batch.count() == 1 {
            (1, row)
        } else {
            (task.batch.count(), bytes(step)?)
        };
        (by_rows.strides().column == 1).then_some(TensorLayout {
            start: by_rows.start().expose_provenance() as u64,
            element_bytes: size,
            lens: [by_rows.columns(), by_rows.rows(), 1, matrices],
            strides: [row, row, step],
            box_rows: 0,
        })
    }
}

impl PersistentShape {
    /// The quickest way to share the last wave, if one beats whole tiles. Only `f64` gains: the
    /// narrow types finish a tile in about the time that its sums would take through memory.
    pub fn stream_k(&self, gpu: GpuSpec, task: &GemmTask) -> Option<StreamK> {
        let ([m, n, k], wave) = (task.sizes(), gpu.multiprocessors / self.cluster);
        let tiles = self.tiles(task) % wave;
        if task.a.element() != ElementType::F64 || tiles == 0 || k > MAX_STREAM_K {
            return None;
        }
        let k_tiles = k.div_ceil(TensorLayout::ROW_BYTES / size_of::<f64>());
        let operands = task.batch.count() * m * n + (m + n) * k;
        let choices = (2..=MAX_STREAM_K_PIECES.min(k_tiles)).map(|pieces| {
            let clusters = (pieces * tiles).min(wave);
            // Clusters that do not divide the tiles evenly each hand in two pieces.
            let handed = 1 + usize::from(!clusters.is_multiple_of(tiles));
            let joining = HANDING_K_TILES * handed + clusters.div_ceil(tiles);
            let time = (tiles * k_tiles).div_ceil(clusters) + joining;
            StreamK { tiles, clusters, permille: 1000 * time / k_tiles }
        });
        choices
            .filter(|own| own.permille < 1000 && own.workspace_entries(self) <= operands)
            .min_by_key(|own| own.permille)
    }

    /// The turns that clusters must take, over the whole batch.
    fn tiles(&self, task: &GemmTask) -> usize {
        let ([m, n, _], [rows, columns]) = (task.sizes(), self.tile);
        task.batch.count() * m.div_ceil(self.cluster * rows) * n.div_ceil(columns)
    }
}
