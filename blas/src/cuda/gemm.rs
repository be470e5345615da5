//! Launches matrix products: `gemm/small.cu` for small ones, [`persistent`] for large ones on sm_90,
//! and `gemm/tiled.cu` for all others.

pub(super) mod persistent;

use std::collections::HashMap;

use bytemuck::{Pod, Zeroable};
use warpmath_device::Result;
use warpmath_runtime::ElementType;
use warpmath_runtime::cuda::{
    Parameters, SCALAR, Source, TENSOR_CORES, cuda_enum, cuda_struct, source,
};

use super::Gpu;
use super::arguments::{Blend, TaskArguments, address, gpu_task};
use super::kernel::{BlasKernel, SAFE_RANGE, STAGING, Signature, TASK};
use crate::engine::{GemmTask, Matrix, Symmetry};
use crate::plan::cuda::tuning::SMALL_GEMM_THREADS;
use crate::plan::cuda::{MmaUnit, PersistentPlan, SmallPlan, TiledPlan, Uplo};

gpu_task!(GemmTask, 3: A = a, B = b, C = c);
cuda_enum!(MmaUnit { Cores, Doubles, Halves, Warpgroups });

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(super) struct GemmArguments {
    task: TaskArguments<3>,
    blend: Blend,
}

/// One of the products that share a launch.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct GroupedProduct {
    product: GemmArguments,
    first_block: usize,
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(super) struct TiledArguments {
    /// The product of a launch that is not grouped.
    product: GemmArguments,
    /// The address of each [`GroupedProduct`] of a grouped launch, and their number.
    group: u64,
    group_len: usize,
    /// The address of a word for each matrix, if the plan takes only those that are chosen.
    chosen: u64,
}

cuda_struct!(GemmArguments { task, blend });
cuda_struct!(GroupedProduct { product, first_block });
cuda_struct!(TiledArguments { product, group, group_len, chosen });

impl GemmArguments {
    fn of(task: &GemmTask) -> Self {
        Self { task: TaskArguments::of(task), blend: Blend { alpha: task.alpha, beta: task.beta } }
    }
}

pub(super) fn launch(gpu: &Gpu, task: &GemmTask) -> Result<()> {
    let (signature, product) = (Signature::of(task), GemmArguments::of(task));
    if let Some(plan) = SmallPlan::new(gpu.spec(), task) {
        let blocks = task.batch.count().div_ceil(plan.group);
        // SAFETY: the plan, grid and arguments are all made from this one task.
        return unsafe { gpu.launch(plan, signature, blocks, &product) };
    }
    let plan = TiledPlan::new(gpu.spec(), task);
    if let Some(plan) = PersistentPlan::new(gpu.spec(), task, &plan) {
        return persistent::launch(gpu, plan, task);
    }
    let arguments = &TiledArguments { product, ..Zeroable::zeroed() };
    // SAFETY: the plan, grid and arguments are all made from this one task.
    // The plan is not grouped.
    unsafe { launch_tiled(gpu, plan, signature, plan.blocks(task), arguments) }
}

/// Launches a product that need not wait for the kernel just before it. See [`look_ahead`](super::look_ahead).
pub(super) fn launch_overlapping(gpu: &Gpu, task: &GemmTask) -> Result<()> {
    let plan = TiledPlan { overlaps: true, ..TiledPlan::new(gpu.spec(), task) };
    let arguments = &TiledArguments { product: GemmArguments::of(task), ..Zeroable::zeroed() };
    // SAFETY: the plan, grid and arguments are all made from this one task.
    unsafe { launch_tiled(gpu, plan, Signature::of(task), plan.blocks(task), arguments) }
}

/// Runs the task with split factors, and in true `f32` for the matrices that cannot be split.
pub(super) fn launch_split(gpu: &Gpu, task: &GemmTask, unsplit: &Matrix) -> Result<()> {
    let Some(plan) = PersistentPlan::for_split(gpu.spec(), task) else { return launch(gpu, task) };
    persistent::launch_split(gpu, plan, task, unsplit)?;
    let plan = TiledPlan { takes_chosen: true, ..TiledPlan::new(gpu.spec(), task) };
    let (product, chosen) = (GemmArguments::of(task), address(unsplit.start()));
    let arguments = &TiledArguments { product, chosen, ..Zeroable::zeroed() };
    // SAFETY: the plan, grid and arguments are all made from this one task, which has a word of
    // `unsplit` for each matrix.
    unsafe { launch_tiled(gpu, plan, Signature::of(task), plan.blocks(task), arguments) }
}

/// Products that need the same kernel share a launch.
pub(super) fn launch_grouped(gpu: &Gpu, tasks: &[GemmTask]) -> Result<()> {
    let mut launches = HashMap::<_, (usize, Vec<GroupedProduct>)>::new();
    for task in tasks {
        let plan = TiledPlan::in_group(gpu.spec(), task);
        let (blocks, group) = launches.entry((plan, Signature::of(task))).or_default();
        group.push(GroupedProduct { product: GemmArguments::of(task), first_block: *blocks });
        *blocks += plan.blocks(task);
    }
    launches.into_iter().try_for_each(|((plan, signature), (blocks, group))| {
        gpu.with_copy_of(bytemuck::cast_slice(&group), |gpu, start| {
            let arguments = &TiledArguments {
                group: address(start),
                group_len: group.len(),
                ..Zeroable::zeroed()
            };
            // SAFETY: the workspace lists the tasks that have this plan and signature, and their
            // blocks.
            unsafe { launch_tiled(gpu, plan, signature, blocks, arguments) }
        })
    })
}

/// # Safety
/// The arguments must be fit for [`Gpu::launch`].
unsafe fn launch_tiled(
    gpu: &Gpu,
    plan: TiledPlan,
    signature: Signature,
    blocks: usize,
    arguments: &TiledArguments,
) -> Result<()> {
    // SAFETY: each arm launches the caller's plan, with the source for its unit.
    unsafe {
        match plan.shape.unit {
            MmaUnit::Cores => gpu.launch(WithUnit::<0>(plan), signature, blocks, arguments),
            MmaUnit::Doubles => gpu.launch(WithUnit::<1>(plan), signature, blocks, arguments),
            MmaUnit::Halves => gpu.launch(WithUnit::<2>(plan), signature, blocks, arguments),
            MmaUnit::Warpgroups => gpu.launch(WithUnit::<3>(plan), signature, blocks, arguments),
        }
    }
}

pub(super) const K_TILE: Source = source!("gemm/k_tile.cuh");
pub(super) const WARP_TILES: Source = source!("gemm/units/warps.cuh");
pub(super) const PIPELINE: Source = source!("gemm/pipeline.cuh");
const EPILOGUE: Source = source!("gemm/epilogue.cuh");
/// The source of each [`MmaUnit`], in the order of its variants.
pub(super) const UNITS: [Source; 4] = [
    source!("gemm/units/cores.cuh"),
    source!("gemm/units/doubles.cuh"),
    source!("gemm/units/halves.cuh"),
    source!("gemm/units/warpgroups.cuh"),
];

fn with_mask(parameters: Parameters, mask: Option<Symmetry>) -> Parameters {
    let hermitian = mask.is_some_and(|mask| mask.hermitian);
    parameters.int("UPLO", Uplo::of_mask(mask) as usize).flag("HERMITIAN", hermitian)
}

/// Adds the parameters of the k-tiles, the unit and the pipeline.
pub(super) fn with_pipeline(parameters: Parameters, plan: &TiledPlan) -> Parameters {
    let TiledPlan { shape, ahead, widths, pitches, .. } = *plan;
    parameters
        .enumeration::<MmaUnit>()
        .int("MMA_UNIT", shape.unit as usize)
        .ints("TILE", &shape.tile)
        .ints("WARPS", &shape.warps)
        .int("STEPS", shape.steps)
        .int("STAGES", shape.stages)
        .int("AHEAD", ahead)
        .ints("WIDTHS", &widths)
        .ints("PITCHES", &pitches)
}

impl BlasKernel for SmallPlan {
    type Task = GemmTask;
    type Arguments = GemmArguments;
    const SOURCES: &[Source] = &[SCALAR, SAFE_RANGE, TASK, STAGING, source!("gemm/small.cu")];

    fn name(&self, scalar: &str) -> String {
        let [m, n, k] = self.sizes;
        format!("gemm_{scalar}_{m}x{n}x{k}")
    }

    fn parameters(&self, _: ElementType, parameters: Parameters) -> Parameters {
        let Self { sizes: [m, n, k], tile, group, widths, mask, .. } = *self;
        let sizes = with_mask(parameters, mask).int("M", m).int("N", n).int("K", k);
        let tile = sizes.int("TILE_ROWS", tile[0]).int("TILE_COLUMNS", tile[1]);
        tile.int("GROUP", group).ints("WIDTHS", &widths)
    }

    fn threads(&self) -> usize {
        SMALL_GEMM_THREADS
    }

    fn shared_bytes(&self) -> usize {
        self.shared_bytes
    }
}

/// A plan with the number of its [`MmaUnit`] as a constant, which chooses one of its sources.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct WithUnit<const UNIT: usize>(pub TiledPlan);

impl<const UNIT: usize> BlasKernel for WithUnit<UNIT> {
    type Task = GemmTask;
    type Arguments = TiledArguments;
    const SOURCES: &[Source] = &[
        TENSOR_CORES,
        SCALAR,
        SAFE_RANGE,
        TASK,
        K_TILE,
        WARP_TILES,
        UNITS[UNIT],
        PIPELINE,
        EPILOGUE,
        source!("gemm/tiled.cu"),
    ];
    const STARTS_EARLY: bool = true;

    fn name(&self, scalar: &str) -> String {
        let [rows, columns] = self.0.shape.tile;
        format!("gemm_{scalar}_tiles_of_{rows}x{columns}")
    }

    fn parameters(&self, _: ElementType, parameters: Parameters) -> Parameters {
        with_pipeline(with_mask(parameters, self.0.mask), &self.0)
            .layout::<GroupedProduct>("GroupedProduct")
            .flag("GROUPED", self.0.grouped)
            .flag("OVERLAPS", self.0.overlaps)
            .flag("CHOSEN", self.0.takes_chosen)
    }

    fn threads(&self) -> usize {
        self.0.threads()
    }

    fn min_blocks(&self) -> usize {
        self.0.shape.blocks
    }

    fn shared_bytes(&self) -> usize {
        self.0.shared_bytes
    }
}
