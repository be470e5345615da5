//! Launches the kernels of `persistent/`: large products on sm_90, and those of `f32` factors that
//! are split into `bf16` first.

use bytemuck::{Pod, Zeroable};
use warpmath_device::Result;
use warpmath_runtime::ElementType;
use warpmath_runtime::cuda::{
    Kernel, Parameters, SCALAR, Source, TENSOR_CORES, TMA, TensorLayout, TensorMap, VECTOR_BYTES,
    cuda_struct, source,
};

use super::{EPILOGUE, WARP_TILES, with_mask};
use crate::cuda::Gpu;
use crate::cuda::arguments::{Blend, TaskArguments, address};
use crate::cuda::kernel::{BlasKernel, SAFE_RANGE, Signature, TASK};
use crate::engine::{GemmTask, Matrix};
use crate::plan::cuda::PersistentPlan;
use crate::plan::cuda::tuning::HEAD_START_CYCLES;

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(in crate::cuda) struct PersistentArguments {
    a: TensorMap,
    b: TensorMap,
    task: TaskArguments<3>,
    blend: Blend,
    skipped: u64,
    blocks: usize,
    a_step: u32,
    b_step: u32,
    stream_k: StreamKArguments,
    padding: [u64; 6],
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct StreamKArguments {
    sums: u64,
    counters: u64,
    tiles: u32,
    clusters: u32,
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(in crate::cuda) struct SplitArguments {
    from: u64,
    strides: [isize; 3],
    to: u64,
    len: usize,
    rows: usize,
    matrices: usize,
    unsplit: u64,
    products: usize,
}

cuda_struct!(PersistentArguments {
    a,
    b,
    task,
    blend,
    skipped,
    blocks,
    a_step,
    b_step,
    stream_k,
    padding
});
cuda_struct!(StreamKArguments { sums, counters, tiles, clusters });
cuda_struct!(SplitArguments { from, strides, to, len, rows, matrices, unsplit, products });

pub(super) fn launch(gpu: &Gpu, plan: PersistentPlan, task: &GemmTask) -> Result<()> {
    let layouts = plan.layouts(task).expect("the plan was made for this task");
    let Some(shared) = plan.shape.stream_k(gpu.spec(), task) else {
        // SAFETY: the plan and the layouts are made from this one task.
        return unsafe { launch_on(gpu, plan, task, layouts, 0, Zeroable::zeroed()) };
    };
    let counters = gpu.stream.grid_scratch()?.counters;
    gpu.with_bytes(shared.workspace_entries(&plan.shape) * size_of::<f64>(), |gpu, start| {
        let [tiles, clusters] = [shared.tiles, shared.clusters].map(|count| count as u32);
        let stream_k = StreamKArguments { sums: address(start), counters, tiles, clusters };
        // SAFETY: the plan, the layouts and the workspace are made from this one task.
        unsafe { launch_on(gpu, plan, task, layouts, 0, stream_k) }
    })
}

/// Splits the factors and multiplies their parts. It leaves out the matrices that cannot be split,
/// and sets their words of `unsplit`, which must be zero and dense.
pub(super) fn launch_split(
    gpu: &Gpu,
    plan: PersistentPlan,
    task: &GemmTask,
    unsplit: &Matrix,
) -> Result<()> {
    let (size, products, unsplit) =
        (ElementType::Bf16.size(), task.batch.count(), address(unsplit.start()));
    let factors = [
        (task.a.by_rows(), task.a.step(&task.batch)),
        (task.b.by_rows(), task.b.step(&task.batch)),
    ];
    let mut layouts = factors.map(|(factor, step)| {
        let row = (factor.columns() * size).next_multiple_of(VECTOR_BYTES);
        let (part, matrices) = (row * factor.rows(), if step == 0 { 1 } else { products });
        TensorLayout {
            element_bytes: size,
            lens: [factor.columns(), factor.rows(), plan.parts, matrices],
            strides: [row, part, plan.parts * part],
            ..Zeroable::zeroed()
        }
    });
    let bytes = layouts.map(|layout| layout.lens[3] * layout.strides[2]);
    gpu.with_bytes(bytes[0] + bytes[1], |gpu, start| {
        for (i, (layout, (factor, step))) in layouts.iter_mut().zip(factors).enumerate() {
            (layout.start, layout.box_rows) =
                (address(start) + (i * bytes[0]) as u64, plan.box_rows(task, size)[i]);
            let [len, rows, _, matrices] = layout.lens;
            let (from, strides) =
                (address(factor.start()), [factor.strides().column, factor.strides().row, step]);
            let arguments = &SplitArguments {
                from,
                strides,
                to: layout.start,
                len,
                rows,
                matrices,
                unsplit,
                products,
            };
            let blocks = matrices * (layout.strides[1] / VECTOR_BYTES).div_ceil(Split.threads());
            // SAFETY: it reads one factor, and writes its part of the workspace and `unsplit`.
            unsafe { gpu.stream.launch(&Split, blocks, arguments, gpu.inputs, gpu.outputs) }?;
        }
        // SAFETY: the layouts are those of the parts of the task's factors, in the workspace.
        unsafe { launch_on(gpu, plan, task, layouts, unsplit, Zeroable::zeroed()) }
    })
}

/// # Safety
/// The plan must be made for the task, and the layouts must hold its factors in this engine's memory.
/// With split factors, `skipped` must have a word for each matrix. If the plan has `stream_k`, that
/// must have its workspace.
unsafe fn launch_on(
    gpu: &Gpu,
    plan: PersistentPlan,
    task: &GemmTask,
    layouts: [TensorLayout; 2],
    skipped: u64,
    stream_k: StreamKArguments,
) -> Result<()> {
    let blocks = plan.blocks(gpu.spec(), task).max(stream_k.clusters as usize * plan.shape.cluster);
    let [a_step, b_step] = layouts.map(|own| (own.lens[3] > 1).into());
    let arguments = &PersistentArguments {
        a: gpu.stream.tensor_map(&layouts[0])?,
        b: gpu.stream.tensor_map(&layouts[1])?,
        task: TaskArguments::of(task),
        blend: Blend { alpha: task.alpha, beta: task.beta },
        skipped,
        blocks,
        a_step,
        b_step,
        stream_k,
        padding: Zeroable::zeroed(),
    };
    let signature = Signature::of(task);
    // SAFETY: the caller vouches for all that the arguments are made from.
    unsafe {
        match task.a.element() {
            ElementType::F64 => gpu.launch(Persistent::<true>(plan), signature, blocks, arguments),
            ElementType::F32 => gpu.launch(
                Persistent::<false>(plan),
                signature.reading(ElementType::Bf16),
                blocks,
                arguments,
            ),
            _ => gpu.launch(Persistent::<false>(plan), signature, blocks, arguments),
        }
    }
}

/// A plan with the choice of its consumers' source as a constant.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(in crate::cuda) struct Persistent<const DOUBLES: bool>(pub PersistentPlan);

impl<const DOUBLES: bool> BlasKernel for Persistent<DOUBLES> {
    type Task = GemmTask;
    type Arguments = PersistentArguments;
    const SOURCES: &[Source] = &[
        TENSOR_CORES,
        TMA,
        SCALAR,
        SAFE_RANGE,
        TASK,
        WARP_TILES,
        source!("persistent/boxes.cuh"),
        if DOUBLES { source!("persistent/doubles.cuh") } else { source!("persistent/halves.cuh") },
        source!("persistent/stream_k.cuh"),
        EPILOGUE,
        source!("persistent/kernel.cu"),
    ];
    const STARTS_EARLY: bool = true;

    fn name(&self, scalar: &str) -> String {
        let [rows, columns] = self.0.shape.tile;
        format!("gemm_{scalar}_persistent_{rows}x{columns}")
    }

    fn parameters(&self, _: ElementType, parameters: Parameters) -> Parameters {
        let PersistentPlan { shape, parts, stages, width, has_stream_k } = self.0;
        with_mask(parameters, None)
            .ints("TILE", &shape.tile)
            .ints("WARPS", &shape.warps)
            .ints("WIDTHS", &[width])
            .int("PARTS", parts)
            .int("STAGES", stages)
            .flag("STREAM_K", has_stream_k)
            .layout::<StreamKArguments>("StreamK")
            .int("HEAD_START", if DOUBLES { HEAD_START_CYCLES } else { 0 })
    }

    fn threads(&self) -> usize {
        self.0.threads()
    }

    fn cluster(&self) -> usize {
        self.0.shape.cluster
    }

    fn shared_bytes(&self) -> usize {
        self.0.shared_bytes()
    }
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub(in crate::cuda) struct Split;

impl Kernel for Split {
    type Arguments = SplitArguments;
    const SOURCES: &[Source] = &[source!("persistent/split.cu")];
    const STARTS_EARLY: bool = true;

    fn name(&self) -> String {
        "split_f32".into()
    }

    fn parameters(&self) -> Parameters {
        Parameters::new().layout::<SplitArguments>("Arguments")
    }
}
