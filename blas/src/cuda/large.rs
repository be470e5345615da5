//! Launches the kernels of `large/`, which spread the steps of a few large factorisations over many
//! blocks: the task graph of tiles, the panel that a cluster shares, and row exchanges by strips.

use bytemuck::{Pod, Zeroable};
use warpmath_device::Result;
use warpmath_runtime::ElementType;
use warpmath_runtime::cuda::{
    Parameters, REDUCE, SCALAR, Source, TASK_GRAPH, TENSOR_CORES, cuda_struct, source,
};

use super::Gpu;
use super::arguments::{Blend, TaskArguments, address};
use super::factor::{FactorArguments, MINORS, PIVOT, SwapArguments, with_minors};
use super::gemm::{K_TILE, PIPELINE, UNITS, WARP_TILES, with_pipeline};
use super::kernel::{BlasKernel, SAFE_RANGE, Signature, TASK, UNROLLED};
use crate::engine::{Diag, FactorTask, Factorisation, GemmTask, SwapTask, TriangularTask};
use crate::plan::cuda::tuning::{STRIP_SWAP_THREADS, SWAPPED_STRIP_BYTES};
use crate::plan::cuda::{ClusterPanelPlan, MmaUnit, TileGraphPlan};

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(super) struct TileGraphArguments {
    task: TaskArguments<3>,
    blend: Blend,
    status: u64,
    status_step: isize,
    counters: u64,
}

cuda_struct!(TileGraphArguments { task, blend, status, status_step, counters });

/// Returns false, having done nothing, if the task is not one for the graph of tiles.
pub(super) fn try_tile_graph(gpu: &Gpu, task: &TriangularTask) -> Result<bool> {
    let Some(plan) = TileGraphPlan::new(gpu.spec(), task) else { return Ok(false) };
    let (product @ &GemmTask { alpha, beta, .. }, status) = (&task.product, task.status.as_ref());
    let arguments = &TileGraphArguments {
        task: TaskArguments::of(product),
        blend: Blend { alpha, beta },
        status: status.map_or(0, |(first, _)| address(first.start())),
        status_step: status.map_or(0, |&(_, step)| step),
        counters: gpu.stream.grid_scratch()?.counters,
    };
    let (signature, blocks) = (Signature::of(product), plan.tiled.blocks(product));
    // SAFETY: the plan, grid and arguments are all made from this one task, and the plan has made
    // sure that the counters suffice.
    let launched = unsafe {
        match plan.tiled.shape.unit {
            MmaUnit::Doubles => gpu.launch(TileGraph::<1>(plan), signature, blocks, arguments),
            _ => gpu.launch(TileGraph::<0>(plan), signature, blocks, arguments),
        }
    };
    launched.map(|()| true)
}

/// A plan with the number of its [`MmaUnit`] as a constant, which chooses one of its sources.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct TileGraph<const UNIT: usize>(pub TileGraphPlan);

impl<const UNIT: usize> BlasKernel for TileGraph<UNIT> {
    type Task = GemmTask;
    type Arguments = TileGraphArguments;
    const SOURCES: &[Source] = &[
        TENSOR_CORES,
        TASK_GRAPH,
        SCALAR,
        REDUCE,
        SAFE_RANGE,
        TASK,
        UNROLLED,
        K_TILE,
        WARP_TILES,
        UNITS[UNIT],
        PIPELINE,
        MINORS,
        source!("large/tiles.cu"),
    ];
    const STARTS_EARLY: bool = true;

    fn name(&self, scalar: &str) -> String {
        format!("{}_{scalar}_by_tiles", if self.0.factorises { "potrf" } else { "trsm" })
    }

    fn parameters(&self, scalar: ElementType, parameters: Parameters) -> Parameters {
        let TileGraphPlan { ref tiled, factorises, diag, shared_bytes } = self.0;
        with_minors(
            with_pipeline(parameters, tiled),
            Factorisation::Cholesky,
            scalar,
            tiled.shape.tile[0],
        )
        .enumeration::<Diag>()
        .flag("FACTORISES", factorises)
        .int("DIAG", diag as usize)
        .int("SHARED_BYTES", shared_bytes)
    }

    fn threads(&self) -> usize {
        self.0.tiled.threads()
    }

    fn min_blocks(&self) -> usize {
        self.0.tiled.shape.blocks
    }

    fn shared_bytes(&self) -> usize {
        self.0.shared_bytes
    }
}

impl BlasKernel for ClusterPanelPlan {
    type Task = FactorTask;
    type Arguments = FactorArguments;
    const SOURCES: &[Source] =
        &[SCALAR, REDUCE, SAFE_RANGE, TASK, PIVOT, MINORS, source!("large/panel.cu")];
    const STARTS_EARLY: bool = true;

    fn name(&self, scalar: &str) -> String {
        let routine = if self.kind == Factorisation::Lu { "getrf" } else { "geqrf" };
        format!(
            "{routine}_{scalar}_{}x{}_in_cluster",
            self.blocks * self.threads * self.own,
            self.columns
        )
    }

    fn parameters(&self, scalar: ElementType, parameters: Parameters) -> Parameters {
        with_minors(parameters, self.kind, scalar, self.columns)
            .int("TEAM", self.threads)
            .int("OWN", self.own)
            .int("SHARED_BYTES", self.shared_bytes)
    }

    fn threads(&self) -> usize {
        self.threads
    }

    fn cluster(&self) -> usize {
        self.blocks
    }

    fn shared_bytes(&self) -> usize {
        self.shared_bytes
    }
}

/// The exchange of rows in strips of so many `columns`.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct SwapStrips {
    backwards: bool,
    columns: usize,
}

impl SwapStrips {
    pub fn of(task: &SwapTask) -> Self {
        Self { backwards: task.backwards, columns: SWAPPED_STRIP_BYTES / task.b.element().size() }
    }

    pub fn blocks(&self, task: &SwapTask) -> usize {
        task.batch.count() * task.b.columns().div_ceil(self.columns)
    }
}

impl BlasKernel for SwapStrips {
    type Task = SwapTask;
    type Arguments = SwapArguments;
    const SOURCES: &[Source] = &[SCALAR, SAFE_RANGE, TASK, source!("large/swap.cu")];
    const STARTS_EARLY: bool = true;

    fn name(&self, scalar: &str) -> String {
        format!("swap_strips_{scalar}")
    }

    fn parameters(&self, _: ElementType, parameters: Parameters) -> Parameters {
        parameters.flag("BACKWARDS", self.backwards).int("STRIP", self.columns)
    }

    fn threads(&self) -> usize {
        STRIP_SWAP_THREADS
    }

    /// A pivot for every second thread, and a move for each.
    fn shared_bytes(&self) -> usize {
        STRIP_SWAP_THREADS * 10
    }
}
