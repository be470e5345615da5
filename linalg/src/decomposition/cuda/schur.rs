//! The eigenproblem of any square matrix: one kernel, in which a team of threads does all the work on a
//! matrix. It keeps that in shared memory, or in global memory if it does not fit there.

use bytemuck::{Pod, Zeroable};
use warpmath_device::Result;
use warpmath_runtime::cuda::{
    Kernel, Parameters, REDUCE, SCALAR, Source, Stream, WARP, cuda_struct, source,
};
use warpmath_runtime::{Backend, Purpose, RawArray};

use super::operands::{ARITHMETIC, MEMBERS, Operands, Signature};
use crate::decomposition::problem::Problem;
use crate::decomposition::tuning::{
    EXCEPTIONAL_SHIFT, MAX_BALANCING_SWEEPS, MAX_RESIDUAL_RATIO, MAX_SERIAL_SCHUR_BYTES,
    MAX_SUBSTITUTED, MAX_TEAM, MAX_WORKSPACE_BYTES, MIN_BALANCING_GAIN, SHARED_GRAIN,
    STALLS_TO_RELAX, STALLS_TO_SHIFT,
};

/// The shared memory for the reductions of a team of several warps.
const REDUCTION_BYTES: usize = 2 * size_of::<[f64; 2]>() * MAX_TEAM / WARP;

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(super) struct Arguments {
    operands: Operands,
    size: usize,
    workspace: u64,
}

cuda_struct!(Arguments { operands, size, workspace });

/// The complex numbers that one matrix's memory has room for. `schur/workspace.cuh` lays it out. An odd number
/// puts the teams of a warp in different banks.
fn size_for(Signature { element, goal, .. }: Signature, n: usize) -> usize {
    let square = n.saturating_mul(n | 1).saturating_mul(element.parts());
    square.saturating_mul(1 + usize::from(goal.needs_vectors())).div_ceil(2).saturating_add(4 * n)
        | 1
}

pub(super) fn decompose(stream: &Stream, problem: &Problem) -> Result<()> {
    let (signature, n, operands) =
        (Signature::of(problem), problem.shape.columns, Operands::of(problem));
    let (kernel, size) =
        (Schur::new(signature, n, stream.properties().shared_bytes), size_for(signature, n));
    let real = signature.element.real();
    let slab = (MAX_WORKSPACE_BYTES / (2 * real.size()) / size).clamp(1, operands.count);
    let (slab, kept) = if kernel.is_in_shared { (operands.count, 0) } else { (slab, slab) };
    let mut workspace = RawArray::new(
        problem.routine,
        Backend::Cuda(stream),
        real,
        &[kept, size, 2],
        Purpose::Workspace,
    )?;
    let workspace = &workspace.view_mut();
    let outputs = Vec::from_iter(problem.outputs.into_iter().chain([workspace]));
    operands.slabs(slab).try_for_each(|operands| {
        let arguments = Arguments { operands, size, workspace: workspace.address() };
        let blocks = operands.count.div_ceil(kernel.threads() / kernel.team);
        // SAFETY: the kernel touches only the slab's matrices, their results, and their workspace.
        unsafe { stream.launch(&kernel, blocks, &arguments, &problem.inputs, &outputs) }
    })
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Schur {
    signature: Signature,
    team: usize,
    is_in_shared: bool,
    shared_bytes: usize,
}

impl Schur {
    pub fn new(signature: Signature, n: usize, most_shared: usize) -> Self {
        let bytes = size_for(signature, n).saturating_mul(2 * signature.element.real().size());
        let (team, teams) = match bytes {
            ..=MAX_SERIAL_SCHUR_BYTES => (1, WARP),
            _ => (n.clamp(WARP, MAX_TEAM).next_power_of_two(), 1),
        };
        let all = bytes.saturating_mul(teams).saturating_add(REDUCTION_BYTES);
        let is_in_shared = all <= most_shared;
        let shared_bytes = if is_in_shared {
            all.next_multiple_of(SHARED_GRAIN).min(most_shared)
        } else {
            REDUCTION_BYTES
        };
        Self { signature, team, is_in_shared, shared_bytes }
    }
}

impl Kernel for Schur {
    type Arguments = Arguments;
    const SOURCES: &[Source] = &[
        SCALAR,
        REDUCE,
        ARITHMETIC,
        MEMBERS,
        source!("../../team.cuh"),
        source!("schur/workspace.cuh"),
        source!("schur/balance.cuh"),
        source!("schur/francis.cuh"),
        source!("schur/vectors.cuh"),
        source!("schur/eig.cu"),
    ];

    fn name(&self) -> String {
        format!("{}_{}", self.signature.name(), self.team)
    }

    fn parameters(&self) -> Parameters {
        (self.signature.parameters(if self.is_in_shared { 32 } else { 64 }))
            .int("TEAM", self.team)
            .flag("IS_IN_SHARED", self.is_in_shared)
            .int("REDUCTION_BYTES", REDUCTION_BYTES)
            .int("MAX_BALANCING_SWEEPS", MAX_BALANCING_SWEEPS)
            .int("MIN_BALANCING_GAIN", MIN_BALANCING_GAIN)
            .int("MAX_RESIDUAL_RATIO", MAX_RESIDUAL_RATIO)
            .int("STALLS_TO_SHIFT", STALLS_TO_SHIFT)
            .int("STALLS_TO_RELAX", STALLS_TO_RELAX)
            .floats("EXCEPTIONAL_SHIFT", &EXCEPTIONAL_SHIFT)
            .floats("MAX_SUBSTITUTED", &[MAX_SUBSTITUTED])
            .layout::<Arguments>("Arguments")
    }

    fn threads(&self) -> usize {
        self.team.max(WARP)
    }

    fn shared_bytes(&self) -> usize {
        self.shared_bytes
    }
}
