//! Launches `update.cu`, which changes each entry by itself.

use bytemuck::{Pod, Zeroable};
use warpmath_device::{Complex64, Result};
use warpmath_runtime::ElementType;
use warpmath_runtime::cuda::{Parameters, SCALAR, Source, cuda_enum, cuda_struct, source};

use super::Gpu;
use super::arguments::{TaskArguments, gpu_task};
use super::kernel::{BlasKernel, SAFE_RANGE, Signature, TASK};
use crate::engine::{Update, UpdateTask};
use crate::plan::cuda::tuning::UPDATES_PER_THREAD;

gpu_task!(UpdateTask, 2: X = x, Y = y);
cuda_enum!(Update { Fill, Copy, Scale, Axpy, Swap, Rotate });

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(super) struct UpdateArguments {
    task: TaskArguments<2>,
    alpha: Complex64,
    cosine: f64,
}

cuda_struct!(UpdateArguments { task, alpha, cosine });

pub(super) fn launch(gpu: &Gpu, task: &UpdateTask) -> Result<()> {
    let UpdateTask { kind, alpha, cosine, .. } = *task;
    let blocks = task.batch.count().div_ceil(kind.threads() * UPDATES_PER_THREAD);
    let arguments = &UpdateArguments { task: TaskArguments::of(task), alpha, cosine };
    // SAFETY: the plan, grid and arguments are all made from this one task.
    unsafe { gpu.launch(kind, Signature::of_entries(task), blocks, arguments) }
}

impl BlasKernel for Update {
    type Task = UpdateTask;
    type Arguments = UpdateArguments;
    const SOURCES: &[Source] = &[SCALAR, SAFE_RANGE, TASK, source!("update.cu")];
    const STARTS_EARLY: bool = true;

    fn name(&self, scalar: &str) -> String {
        format!("{self:?}_{scalar}").to_lowercase()
    }

    fn parameters(&self, _: ElementType, parameters: Parameters) -> Parameters {
        parameters
            .enumeration::<Self>()
            .int("UPDATE", *self as usize)
            .int("EACH", UPDATES_PER_THREAD)
    }
}
