//! Launches the kernels of `factor/`: the unblocked factorisations, the steps of a small matrix,
//! and row exchanges.

use bytemuck::{Pod, Zeroable};
use warpmath_device::Result;
use warpmath_runtime::ElementType;
use warpmath_runtime::cuda::{
    Parameters, REDUCE, SCALAR, Source, WARP, cuda_enum, cuda_struct, source,
};

use super::Gpu;
use super::arguments::{Blend, TaskArguments, gpu_task};
use super::kernel::{BlasKernel, SAFE_RANGE, STAGING, Signature, TASK, UNROLLED};
use super::large::SwapStrips;
use super::look_ahead::fill_beside_panel;
use crate::engine::{
    ApplyTask, CompletePivotingTask, Diag, FactorTask, Factorisation, Step, SwapTask, Triangular,
};
use crate::plan::cuda::tuning::{
    COLUMN_THREADS, FEW_MATRICES, MAX_ENTRIES_OF_WARP, MAX_STRIP_SWAP_COLUMNS, SWAP_THREADS,
};
use crate::plan::cuda::{ApplyPlan, ClusterPanelPlan, PanelPlan, Uplo};
use crate::plan::least_normal;
use crate::plan::singular::CANCELLATION;
use crate::plan::singular::{EXACT_COLUMNS, IMAGINARY_UNIT, PRIME, small_minor, whole_limit};

gpu_task!(FactorTask, 3: A = a, PIVOTS = pivots, TAU = tau, STATUS = status);
gpu_task!(CompletePivotingTask, 4: A = a, PIVOTS = pivots, TERMS = terms, STATUS = status);
gpu_task!(ApplyTask<'_>, 4: TO = to, A = a, PIVOTS = pivots, TAU = tau, FROM = from);
gpu_task!(SwapTask, 2: B = b, PIVOTS = pivots);

/// A [`Step`] without its options.
#[derive(Clone, Copy)]
enum StepKind {
    Laswp,
    Trsm,
    TrsmAdjoint,
    Trmm,
    Symm,
    Ormqr,
}

cuda_enum!(Factorisation { Lu, Cholesky, Qr });
cuda_enum!(StepKind { Laswp, Trsm, TrsmAdjoint, Trmm, Symm, Ormqr });
cuda_enum!(Diag { Stored, Unit, Inverted });

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(super) struct FactorArguments {
    task: TaskArguments<3>,
    first_row: usize,
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(super) struct CompletePivotingArguments {
    task: TaskArguments<4>,
    tolerance: f64,
    least_normal: f64,
    truncates: u64,
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(super) struct ApplyArguments {
    task: TaskArguments<4>,
    blend: Blend,
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(super) struct SwapArguments {
    task: TaskArguments<2>,
    first_row: usize,
}

cuda_struct!(FactorArguments { task, first_row });
cuda_struct!(CompletePivotingArguments { task, tolerance, least_normal, truncates });
cuda_struct!(ApplyArguments { task, blend });
cuda_struct!(SwapArguments { task, first_row });

pub(super) fn launch(gpu: &Gpu, task: &FactorTask) -> Result<()> {
    let (signature, count) = (Signature::of(task), task.batch.count());
    let arguments = &FactorArguments { task: TaskArguments::of(task), first_row: task.first_row };
    let shared = ClusterPanelPlan::new(gpu.spec(), task.kind, &task.a, count);
    if let Some(plan) = shared.filter(|plan| task.a.columns() <= plan.columns) {
        // SAFETY: the plan, grid and arguments are all made from this one task.
        unsafe { gpu.launch(plan, signature, count * plan.blocks, arguments) }?;
        return fill_beside_panel(gpu);
    }
    if PanelPlan::most_columns(gpu.spec(), task.kind, &task.a) == 0 {
        // SAFETY: the plan, grid and arguments are all made from this one task.
        return unsafe { gpu.launch(LongColumn(task.kind), signature, count, arguments) };
    }
    let plan = PanelPlan::new(task);
    // SAFETY: the plan, grid and arguments are all made from this one task.
    unsafe { gpu.launch(plan, signature, count.div_ceil(plan.group), arguments) }
}

pub(super) fn launch_complete_pivoting(gpu: &Gpu, task: &CompletePivotingTask) -> Result<()> {
    let arguments = &CompletePivotingArguments {
        task: TaskArguments::of(task),
        tolerance: task.tolerance,
        truncates: task.truncates.into(),
        least_normal: least_normal(task.a.element().real().size()),
    };
    let kernel = CompletePivoting::of(task);
    // SAFETY: the plan, grid and arguments are all made from this one task.
    unsafe { gpu.launch(kernel, Signature::of_entries(task), task.batch.count(), arguments) }
}

pub(super) fn launch_apply(gpu: &Gpu, task: &ApplyTask) -> Result<()> {
    let (plan, blend) = (ApplyPlan::new(task), Blend { alpha: task.alpha, beta: task.beta });
    let arguments = &ApplyArguments { task: TaskArguments::of(task), blend };
    // SAFETY: the plan, grid and arguments are all made from this one task.
    unsafe { gpu.launch(plan, Signature::of(task), plan.blocks(task), arguments) }
}

pub(super) fn launch_swap(gpu: &Gpu, task: &SwapTask) -> Result<()> {
    let arguments = &SwapArguments { task: TaskArguments::of(task), first_row: task.first_row };
    let columns = task.batch.count() * task.b.columns();
    if columns <= MAX_STRIP_SWAP_COLUMNS && task.batch.count() <= FEW_MATRICES {
        let kernel = SwapStrips::of(task);
        let blocks = kernel.blocks(task);
        // SAFETY: the plan, grid and arguments are all made from this one task.
        return unsafe { gpu.launch(kernel, Signature::of_entries(task), blocks, arguments) };
    }
    let blocks = columns.div_ceil(SWAP_THREADS);
    let kernel = SwapRows { backwards: task.backwards };
    // SAFETY: the plan, grid and arguments are all made from this one task.
    unsafe { gpu.launch(kernel, Signature::of_entries(task), blocks, arguments) }
}

pub(super) const PIVOT: Source = source!("factor/pivot.cuh");
pub(super) const MINORS: Source = source!("factor/minors.cuh");

/// Adds the parameters of [`MINORS`], for a panel of so many `columns`.
pub(super) fn with_minors(
    parameters: Parameters,
    kind: Factorisation,
    scalar: ElementType,
    columns: usize,
) -> Parameters {
    parameters
        .enumeration::<Factorisation>()
        .floats("WHOLE_NUMBERS", &[whole_limit(scalar.real().size()), small_minor(scalar)])
        .int("EXACT_COLUMNS", EXACT_COLUMNS)
        .int("PRIME", PRIME as usize)
        .int("IMAGINARY_UNIT", IMAGINARY_UNIT as usize)
        .int("KIND", kind as usize)
        .int("N", columns)
}

impl BlasKernel for PanelPlan {
    type Task = FactorTask;
    type Arguments = FactorArguments;
    const SOURCES: &[Source] = &[
        SCALAR,
        REDUCE,
        SAFE_RANGE,
        TASK,
        STAGING,
        UNROLLED,
        PIVOT,
        MINORS,
        source!("factor/panel.cu"),
    ];

    fn name(&self, scalar: &str) -> String {
        let [rows, columns] = self.shape;
        format!("{}_{scalar}_{rows}x{columns}", ["getrf", "potrf", "geqrf"][self.kind as usize])
    }

    fn parameters(&self, scalar: ElementType, parameters: Parameters) -> Parameters {
        let Self { kind, shape: [rows, columns], team, group, width, .. } = *self;
        with_minors(parameters, kind, scalar, columns)
            .flag("ROLLED", self.is_rolled)
            .int("M", rows)
            .int("TEAM", team)
            .int("GROUP", group)
            .ints("WIDTHS", &[width])
    }

    fn threads(&self) -> usize {
        self.team * self.group
    }

    fn shared_bytes(&self) -> usize {
        self.shared_bytes
    }
}

/// The kernel for a panel of one column that is too long for the registers of a block.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct LongColumn(pub Factorisation);

impl BlasKernel for LongColumn {
    type Task = FactorTask;
    type Arguments = FactorArguments;
    const SOURCES: &[Source] =
        &[SCALAR, REDUCE, SAFE_RANGE, TASK, PIVOT, source!("factor/column.cu")];

    fn name(&self, scalar: &str) -> String {
        format!("factor_column_{scalar}")
    }

    fn parameters(&self, _: ElementType, parameters: Parameters) -> Parameters {
        parameters
            .enumeration::<Factorisation>()
            .int("KIND", self.0 as usize)
            .int("TEAM", COLUMN_THREADS)
    }

    fn threads(&self) -> usize {
        COLUMN_THREADS
    }

    /// Each warp has two slots of 32 bytes for the team's reductions.
    fn shared_bytes(&self) -> usize {
        2 * COLUMN_THREADS / WARP * 32
    }
}

/// The kernel for LU with complete pivoting, with so many threads for each matrix.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct CompletePivoting(usize);

impl CompletePivoting {
    pub fn of(task: &CompletePivotingTask) -> Self {
        Self(if task.a.entries() <= MAX_ENTRIES_OF_WARP { WARP } else { COLUMN_THREADS })
    }
}

impl BlasKernel for CompletePivoting {
    type Task = CompletePivotingTask;
    type Arguments = CompletePivotingArguments;
    const SOURCES: &[Source] =
        &[SCALAR, REDUCE, SAFE_RANGE, TASK, source!("factor/complete_pivoting.cu")];

    fn name(&self, scalar: &str) -> String {
        format!("getc2_{scalar}")
    }

    fn parameters(&self, _: ElementType, parameters: Parameters) -> Parameters {
        parameters
            .int("SWAMPED", CompletePivotingTask::SWAMPED as usize)
            .int("CANCELLATION", CANCELLATION as usize)
    }

    fn threads(&self) -> usize {
        self.0
    }

    /// Each warp has two slots of 32 bytes for the block's reductions.
    fn shared_bytes(&self) -> usize {
        2 * self.0 / WARP * 32
    }
}

impl BlasKernel for ApplyPlan {
    type Task = ApplyTask<'static>;
    type Arguments = ApplyArguments;
    const SOURCES: &[Source] =
        &[SCALAR, REDUCE, SAFE_RANGE, TASK, STAGING, UNROLLED, source!("factor/apply.cu")];

    fn name(&self, scalar: &str) -> String {
        format!("apply_{scalar}_{}x{}", self.shape[0], self.columns)
    }

    fn parameters(&self, _: ElementType, parameters: Parameters) -> Parameters {
        let steps = Vec::from_iter(self.steps.into_iter().flatten());
        let kind = |step: &Step| match step {
            Step::Laswp { .. } => StepKind::Laswp,
            Step::Trsm(_) => StepKind::Trsm,
            Step::TrsmAdjoint => StepKind::TrsmAdjoint,
            Step::Trmm(_) => StepKind::Trmm,
            Step::Symm { .. } => StepKind::Symm,
            Step::Ormqr { .. } => StepKind::Ormqr,
        };
        let form = |step: &Step| match *step {
            Step::Trsm(form) | Step::Trmm(form) => form,
            _ => Triangular::LOWER,
        };
        let of_steps = |of: &dyn Fn(&Step) -> usize| Vec::from_iter(steps.iter().map(of));
        parameters
            .enumeration::<StepKind>()
            .enumeration::<Diag>()
            .int("N", self.shape[0])
            .int("K", self.shape[1])
            .flag("IS_PADDED", self.is_padded)
            .int("UPLO", self.uplo as usize)
            .int("COLUMNS", self.columns)
            .int("GROUP", self.group)
            .ints("WIDTHS", &self.widths)
            .int("STEP_COUNT", steps.len())
            .ints("STEPS", &of_steps(&|step| kind(step) as usize))
            .ints("TRIANGLES", &of_steps(&|step| Uplo::of(form(step).triangle) as usize))
            .ints("DIAGS", &of_steps(&|step| form(step).diag as usize))
            .flag("IS_HERMITIAN", steps.contains(&Step::Symm { hermitian: true }))
            .flag("IS_Q_ADJOINT", steps.contains(&Step::Ormqr { adjoint: true }))
    }

    fn min_blocks(&self) -> usize {
        self.min_blocks
    }

    fn threads(&self) -> usize {
        self.threads
    }

    fn shared_bytes(&self) -> usize {
        self.shared_bytes
    }
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct SwapRows {
    pub backwards: bool,
}

impl BlasKernel for SwapRows {
    type Task = SwapTask;
    type Arguments = SwapArguments;
    const SOURCES: &[Source] = &[SCALAR, SAFE_RANGE, TASK, source!("factor/swap.cu")];

    fn name(&self, scalar: &str) -> String {
        format!("swap_rows_{scalar}")
    }

    fn parameters(&self, _: ElementType, parameters: Parameters) -> Parameters {
        parameters.flag("BACKWARDS", self.backwards)
    }

    fn threads(&self) -> usize {
        SWAP_THREADS
    }
}
