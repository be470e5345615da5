//! Plans the steps of a few large factorisations. The kernels are in `cuda/large`.

use warpmath_runtime::cuda::{GridScratch, VECTOR_BYTES, WARP};

use super::tuning::{
    CLUSTER_PANEL_THREAD_BYTES, FEW_MATRICES, MAX_PANEL_TEAM, MIN_CLUSTER_PANEL_ROWS,
    PANEL_CLUSTER, PANEL_COLUMNS, PANEL_THREADS, graph_tile_shapes,
};
use super::{GpuSpec, TiledPlan};
use crate::engine::{Diag, Factorisation, Matrix, TriangularTask};

/// A triangular solve or a Cholesky factorisation as a task graph of square tiles.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct TileGraphPlan {
    /// The products of tiles.
    pub tiled: TiledPlan,
    pub factorises: bool,
    pub diag: Diag,
    pub shared_bytes: usize,
}

impl TileGraphPlan {
    /// Returns `None` for many small matrices, or for so many that each step of the recursion
    /// fills the GPU.
    pub fn new(gpu: GpuSpec, task: &TriangularTask) -> Option<Self> {
        let (product, size) = (&task.product, task.product.c.element().size());
        let plan = |&shape| {
            let mut tiled = TiledPlan::with_shape(gpu, product, shape)?;
            // Each entry of the tile is read and written by itself.
            *product.c.pick_mut(&mut tiled.widths) = 1;
            // The `Workspace` of `tiles.cu` lies over the stages, and a word for counters after both.
            let side = shape.tile[0];
            let workspace = side * (side * size + VECTOR_BYTES + 2 * size);
            let shared_bytes = tiled.shared_bytes.max(workspace) + VECTOR_BYTES;
            let (factorises, diag) = (task.status.is_some(), task.diag);
            (shared_bytes <= gpu.shared_bytes).then_some(Self {
                tiled,
                factorises,
                diag,
                shared_bytes,
            })
        };
        let plan = graph_tile_shapes(gpu, product.c.element()).iter().find_map(plan)?;
        let ([rows, columns], side, count) =
            (product.c.shape(), plan.tiled.shape.tile[0], product.batch.count());
        let is_suited = count <= FEW_MATRICES || rows >= side && columns >= 2 * side;
        (is_suited && count * rows.div_ceil(side) < GridScratch::COUNTERS).then_some(plan)
    }
}

/// The factorisation of a tall panel by the blocks of a cluster.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct ClusterPanelPlan {
    pub kind: Factorisation,
    /// The most columns.
    pub columns: usize,
    pub blocks: usize,
    pub threads: usize,
    /// The rows of a thread.
    pub own: usize,
    pub shared_bytes: usize,
}

impl ClusterPanelPlan {
    /// The widest plan for `count` panels with the rows of `a`, if clusters suit them.
    pub fn new(gpu: GpuSpec, kind: Factorisation, a: &Matrix, count: usize) -> Option<Self> {
        let is_tall =
            a.rows() > PANEL_CLUSTER * MAX_PANEL_TEAM / 2 && gpu.max_cluster > PANEL_CLUSTER;
        let (size, blocks) = (a.element().size(), PANEL_CLUSTER << usize::from(is_tall));
        let is_suited = kind != Factorisation::Cholesky
            && blocks <= gpu.max_cluster
            && a.rows() >= MIN_CLUSTER_PANEL_ROWS
            && count * blocks <= 2 * gpu.multiprocessors.max(blocks);
        let block_rows = a.rows().div_ceil(blocks).next_power_of_two().max(PANEL_THREADS);
        let threads = block_rows.min(MAX_PANEL_TEAM);
        let own = block_rows / threads;
        let plan = |columns: usize| {
            // The `Workspace` of `large/panel.cu`.
            let (row, warps) = ((columns * size).next_multiple_of(VECTOR_BYTES), threads / WARP);
            let shared_bytes = 2 * blocks * (row + 32)
                + (2 * warps + 1) * row
                + 2 * warps * 32
                + 2 * size_of::<u64>()
                + block_rows * ((columns + 1) * size + size_of::<u32>());
            let fits = own * columns * size
                <= CLUSTER_PANEL_THREAD_BYTES * (MAX_PANEL_TEAM / threads).min(2)
                && shared_bytes <= gpu.shared_bytes;
            fits.then_some(Self { kind, columns, blocks, threads, own, shared_bytes })
        };
        let widths =
            std::iter::successors(Some(PANEL_COLUMNS), |&all| (all > 2).then_some(all / 2));
        is_suited.then_some(widths)?.find_map(plan)
    }
}
