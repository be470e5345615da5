//! Launches `reduce/reduce.cu`, which reduces rows. Long ones take a second launch, which joins
//! their segments.

use bytemuck::{Pod, Zeroable};
use warpmath_device::Result;
use warpmath_runtime::ElementType;
use warpmath_runtime::cuda::{
    Parameters, REDUCE, SCALAR, Source, WARP, cuda_enum, cuda_struct, source,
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
}

cuda_struct!(ReduceArguments { task, blend, segment_len, segments, partials });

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
    };
    if segments == 1 {
        // SAFETY: the plan, grid and arguments are all made from this one task.
        // One segment needs no workspace.
        return unsafe { gpu.launch(plan, signature, plan.blocks(task), &arguments) };
    }
    gpu.with_bytes(task.batch.count() * segments * ReducePlan::PARTIAL_BYTES, |gpu, start| {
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
        Self::PARTIAL_BYTES * if self.across { REDUCE_THREADS } else { 2 * REDUCE_THREADS / WARP }
    }
}
