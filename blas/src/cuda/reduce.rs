//! Launches `reduce/reduce.cu`, which reduces rows. The segments of a long row are joined by its last
//! block, or if a block has several rows, by a second launch.

use bytemuck::{Pod, Zeroable};
use warpmath_device::Result;
use warpmath_runtime::ElementType;
use warpmath_runtime::cuda::{
    GridScratch, Parameters, REDUCE, SCALAR, Source, WARP, cuda_enum, cuda_struct, source,
};

use super::Gpu;
use super::arguments::{Blend, TaskArguments, address, gpu_task};
use super::kernel::{BlasKernel, SAFE_RANGE, Signature, TASK};
use crate::engine::{ReduceTask, Reduction};
use crate::plan::cuda::ReducePlan;
use crate::plan::cuda::tuning::REDUCE_THREADS;

gpu_task!(ReduceTask, 4:
    OUT = out, A = a, X = x, PIVOTS = pivots, EXPONENTS = exponents, DIAGONAL = diagonal);
cuda_enum!(Reduction {
    Dot,
    Sum,
    HermitianSum,
    Nrm2,
    Asum,
    Iamax,
    FirstZero,
    Determinant,
    DeterminantSign,
    DeterminantLog
});

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(super) struct ReduceArguments {
    task: TaskArguments<4>,
    blend: Blend,
    /// The columns of a segment, and the segments of a row.
    segment_len: usize,
    segments: usize,
    /// The address of a `Partial` for each segment, if a row has several.
    partials: u64,
    /// The address of a counter for each row, or 0 if a second launch joins the segments.
    counters: u64,
}

cuda_struct!(ReduceArguments { task, blend, segment_len, segments, partials, counters });

pub(super) fn launch(gpu: &Gpu, task: &ReduceTask) -> Result<()> {
    let (plan, signature) = (ReducePlan::new(task), Signature::of_entries(task));
    let segment_len = plan.segment(gpu.spec(), task);
    let segments = task.a.columns().div_ceil(segment_len).max(1);
    let blend = Blend { alpha: task.alpha, beta: task.beta };
    let arguments = ReduceArguments {
        task: TaskArguments::of(task),
        blend,
        segment_len,
        segments,
        partials: 0,
        counters: 0,
    };
    if segments == 1 {
        // SAFETY: the plan, grid and arguments are all made from this one task.
        // One segment needs no workspace.
        return unsafe { gpu.launch(plan, signature, plan.blocks(task), &arguments) };
    }
    let (rows, bytes) =
        (task.batch.count(), task.batch.count() * segments * ReducePlan::PARTIAL_BYTES);
    if plan.has_one_row() && rows <= GridScratch::COUNTERS && bytes <= GridScratch::PARTIAL_BYTES {
        let GridScratch { counters, partials } = gpu.stream.grid_scratch()?;
        let arguments = &ReduceArguments { partials, counters, ..arguments };
        // SAFETY: the plan, grid and arguments are all made from this one task.
        // The scratch has room for each row and segment.
        return unsafe { gpu.launch(plan, signature, rows * segments, arguments) };
    }
    gpu.with_bytes(bytes, |gpu, start| {
        let (arguments, finishing) =
            (&ReduceArguments { partials: address(start), ..arguments }, plan.finishing(segments));
        // SAFETY: the plan, grid and arguments are all made from this one task.
        // The workspace has room for each segment.
        unsafe {
            gpu.launch(plan, signature, plan.blocks(task) * segments, arguments)?;
            gpu.launch(finishing, signature, finishing.blocks(task), arguments)
        }
    })
}

impl BlasKernel for ReducePlan {
    type Task = ReduceTask;
    type Arguments = ReduceArguments;
    const SOURCES: &[Source] = &[
        SCALAR,
        REDUCE,
        SAFE_RANGE,
        TASK,
        source!("reduce/partial.cuh"),
        source!("reduce/reduce.cu"),
    ];
    const STARTS_EARLY: bool = true;

    fn name(&self, scalar: &str) -> String {
        format!("{:?}_{scalar}", self.reduction).to_lowercase()
    }

    fn parameters(&self, scalar: ElementType, parameters: Parameters) -> Parameters {
        use Reduction::{Determinant, DeterminantLog, DeterminantSign};
        let Self { reduction, team, width, across, finishing } = *self;
        let is_determinant = matches!(reduction, Determinant | DeterminantSign | DeterminantLog);
        parameters
            .enumeration::<Reduction>()
            .int("REDUCTION", reduction as usize)
            .flag("IS_DETERMINANT", is_determinant)
            .element("Second", if is_determinant { ElementType::U32 } else { scalar })
            .int("TEAM", team)
            .int("WIDTH", width)
            .flag("ACROSS", across)
            .flag("FINISHING", finishing)
    }

    fn threads(&self) -> usize {
        REDUCE_THREADS
    }

    fn shared_bytes(&self) -> usize {
        Self::PARTIAL_BYTES
            * if self.across { REDUCE_THREADS } else { 2 * REDUCE_THREADS / WARP + 1 }
    }
}
