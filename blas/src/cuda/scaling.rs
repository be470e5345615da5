//! Launches the kernels of `scaling/`: equilibration, the test for singularity, and scaling back.

use bytemuck::{Pod, Zeroable};
use warpmath_device::Result;
use warpmath_runtime::ElementType;
use warpmath_runtime::cuda::{
    Parameters, REDUCE, SCALAR, Source, WARP, cuda_enum, cuda_struct, source,
};

use super::Gpu;
use super::arguments::{TaskArguments, address, gpu_task};
use super::kernel::{BlasKernel, SAFE_RANGE, Signature, TASK};
use crate::engine::{EquilibrateTask, Factorisation, RescaleTask, SingularTask, SubstituteTask};
use crate::plan::cuda::tuning::RESCALED_PER_THREAD;
use crate::plan::cuda::{EquilibratePlan, SingularPlan};
use crate::plan::singular::probe_size;
use crate::plan::{Equilibration, Rescaling, Start};

gpu_task!(EquilibrateTask, 4:
    TO = to, FROM = from, ROW_EXPONENTS = row_exponents, COLUMN_EXPONENTS = column_exponents);
gpu_task!(RescaleTask, 3:
    X = x, ROW_EXPONENTS = row_exponents, COLUMN_EXPONENTS = column_exponents);
gpu_task!(SingularTask, 2: STATUS = status, FACTORS = factors);
gpu_task!(SubstituteTask, 6:
    STATUS = status, FACTORS = factors, PIVOTS = pivots, EXPONENTS = exponents, B = b, X = x);

cuda_enum!(Equilibration { RowsAndColumns, Columns, RightSides });
cuda_enum!(Start { FromRows, FromColumns, Balanced });
cuda_enum!(Rescaling { Solution, Inverse, Triangle });

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(super) struct EquilibrateArguments {
    task: TaskArguments<4>,
    least_fraction: f64,
    /// The columns of a tile, and the tiles of a matrix.
    tile_width: usize,
    tiles: usize,
    /// The address of the largest entry of each band, if a tile is copied in bands.
    band_maxima: u64,
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(super) struct RescaleArguments {
    task: TaskArguments<3>,
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(super) struct SingularArguments {
    task: TaskArguments<2>,
    tolerance: f64,
    /// The address of a vector for each matrix, if a team is more than a warp.
    vectors: u64,
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(super) struct SubstituteArguments {
    task: TaskArguments<6>,
    tolerance: f64,
}

cuda_struct!(EquilibrateArguments { task, least_fraction, tile_width, tiles, band_maxima });
cuda_struct!(RescaleArguments { task });
cuda_struct!(SingularArguments { task, tolerance, vectors });
cuda_struct!(SubstituteArguments { task, tolerance });

pub(super) fn launch_equilibrate(gpu: &Gpu, task: &EquilibrateTask) -> Result<()> {
    let (plan, signature) = (EquilibratePlan::new(gpu.spec(), task), Signature::of_entries(task));
    let tile_width = task.kind.tile_width(&task.to);
    let tiles = task.to.columns().div_ceil(tile_width);
    let blocks = (task.batch.count() * tiles).div_ceil(plan.threads() / plan.team);
    let arguments = EquilibrateArguments {
        task: TaskArguments::of(task),
        least_fraction: task.least_fraction,
        tile_width,
        tiles,
        band_maxima: 0,
    };
    if plan.bands == 1 {
        // SAFETY: the plan, grid and arguments are all made from this one task.
        // One band needs no workspace.
        return unsafe { gpu.launch(plan, signature, blocks, &arguments) };
    }
    gpu.with_bytes(blocks * plan.bands * size_of::<f64>(), |gpu, start| {
        let arguments = &EquilibrateArguments { band_maxima: address(start), ..arguments };
        let copy = EquilibratePlan { copies_bands: true, ..plan };
        // SAFETY: the plan, grid and arguments are all made from this one task.
        // The workspace has a real for each band.
        unsafe {
            gpu.launch(copy, signature, blocks * plan.bands, arguments)?;
            gpu.launch(plan, signature, blocks, arguments)
        }
    })
}

pub(super) fn launch_rescale(gpu: &Gpu, task: &RescaleTask) -> Result<()> {
    let RescaleTask { kind, ref x, ref batch, .. } = *task;
    let threads = batch.count() * x.rows().div_ceil(RESCALED_PER_THREAD) * x.columns();
    let signature = Signature::of_entries(task).counting(threads + kind.threads());
    let arguments = &RescaleArguments { task: TaskArguments::of(task) };
    // SAFETY: the plan, grid and arguments are all made from this one task.
    unsafe { gpu.launch(kind, signature, threads.div_ceil(kind.threads()), arguments) }
}

pub(super) fn launch_singular(gpu: &Gpu, task: &SingularTask) -> Result<()> {
    let (count, signature) = (task.batch.count(), Signature::of_entries(task));
    let plan = SingularPlan::new(gpu.spec(), task.kind, &task.factors, count);
    let arguments =
        SingularArguments { task: TaskArguments::of(task), tolerance: task.tolerance, vectors: 0 };
    if plan.team <= WARP {
        // SAFETY: the plan, grid and arguments are all made from this one task.
        // A warp keeps its vectors in registers.
        return unsafe { gpu.launch(plan, signature, plan.blocks(count), &arguments) };
    }
    gpu.with_bytes(count * task.factors.rows() * plan.entry_bytes, |gpu, start| {
        let arguments = &SingularArguments { vectors: address(start), ..arguments };
        // SAFETY: the plan, grid and arguments are all made from this one task.
        // The workspace has a vector for each matrix.
        unsafe { gpu.launch(plan, signature, plan.blocks(count), arguments) }
    })
}

/// The task must be one that [`SingularPlan::can_substitute`].
pub(super) fn launch_substitute(gpu: &Gpu, task: &SubstituteTask) -> Result<()> {
    let (count, signature) = (task.batch.count(), Signature::of_entries(task));
    let plan = SingularPlan::new(gpu.spec(), Factorisation::Lu, &task.factors, count);
    assert!(plan.team <= WARP);
    let arguments =
        &SubstituteArguments { task: TaskArguments::of(task), tolerance: task.tolerance };
    // SAFETY: the plan, grid and arguments are all made from this one task.
    // A warp keeps its vectors in registers.
    unsafe { gpu.launch(Substituting(plan), signature, plan.blocks(count), arguments) }
}

const EXPONENT: Source = source!("scaling/exponent.cuh");
const SINGULAR: Source = source!("scaling/singular.cuh");

/// Adds the parameter of `exponent.cuh`.
fn with_highest_exponent(parameters: Parameters, scalar: ElementType) -> Parameters {
    parameters
        .int("HIGHEST_EXPONENT", Equilibration::highest_exponent(scalar.real().size()) as usize)
}

impl BlasKernel for EquilibratePlan {
    type Task = EquilibrateTask;
    type Arguments = EquilibrateArguments;
    const SOURCES: &[Source] =
        &[SCALAR, REDUCE, SAFE_RANGE, TASK, EXPONENT, source!("scaling/equilibrate.cu")];

    fn name(&self, scalar: &str) -> String {
        format!("equilibrate_{:?}_{scalar}", self.kind).to_lowercase()
    }

    fn parameters(&self, scalar: ElementType, parameters: Parameters) -> Parameters {
        with_highest_exponent(parameters, scalar)
            .enumeration::<Equilibration>()
            .enumeration::<Start>()
            .int("STARTS", Start::ALL.len())
            .int("KIND", self.kind as usize)
            .int("TEAM", self.team)
            .flag("DENSE", self.is_dense)
            .int("BANDS", self.bands)
            .flag("COPIES_BANDS", self.copies_bands)
            .int("BALANCE_LIMIT", Equilibration::balance_limit(scalar.real().size()) as usize)
            .int("PROBES", Equilibration::PROBES)
    }

    fn threads(&self) -> usize {
        self.threads()
    }

    fn shared_bytes(&self) -> usize {
        2 * (self.team / WARP) * size_of::<i64>()
    }
}

impl BlasKernel for Rescaling {
    type Task = RescaleTask;
    type Arguments = RescaleArguments;
    const SOURCES: &[Source] = &[SCALAR, SAFE_RANGE, TASK, source!("scaling/rescale.cu")];

    fn name(&self, scalar: &str) -> String {
        format!("rescale_{self:?}_{scalar}").to_lowercase()
    }

    fn parameters(&self, _: ElementType, parameters: Parameters) -> Parameters {
        parameters
            .enumeration::<Self>()
            .int("KIND", *self as usize)
            .int("EACH", RESCALED_PER_THREAD)
    }
}

impl BlasKernel for SingularPlan {
    type Task = SingularTask;
    type Arguments = SingularArguments;
    const SOURCES: &[Source] =
        &[SCALAR, REDUCE, SAFE_RANGE, TASK, SINGULAR, source!("scaling/singular.cu")];

    fn name(&self, scalar: &str) -> String {
        format!("find_singular_{scalar}")
    }

    fn parameters(&self, scalar: ElementType, parameters: Parameters) -> Parameters {
        parameters
            .flag("IS_QR", self.kind == Factorisation::Qr)
            .int("TEAM", self.team)
            .floats("PROBE_SIZE", &[probe_size(scalar.real().size())])
    }

    fn threads(&self) -> usize {
        self.threads()
    }

    fn min_blocks(&self) -> usize {
        self.min_blocks()
    }

    fn shared_bytes(&self) -> usize {
        if self.team > WARP {
            self.team * self.entry_bytes + 2 * (self.team / WARP) * 16
        } else {
            self.threads() * (self.team + 1) * self.entry_bytes / 2
        }
    }
}

/// The test for singularity, in a kernel that also solves the system.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct Substituting(pub SingularPlan);

impl BlasKernel for Substituting {
    type Task = SubstituteTask;
    type Arguments = SubstituteArguments;
    const SOURCES: &[Source] =
        &[SCALAR, REDUCE, SAFE_RANGE, TASK, EXPONENT, SINGULAR, source!("scaling/substitute.cu")];

    fn name(&self, scalar: &str) -> String {
        format!("substitute_{scalar}")
    }

    fn parameters(&self, scalar: ElementType, parameters: Parameters) -> Parameters {
        self.0.parameters(scalar, with_highest_exponent(parameters, scalar))
    }

    fn threads(&self) -> usize {
        self.0.threads()
    }

    fn min_blocks(&self) -> usize {
        self.0.min_blocks()
    }

    fn shared_bytes(&self) -> usize {
        self.0.shared_bytes()
    }
}
