//! Launches `exponential.cu`.

use bytemuck::{Pod, Zeroable};
use warpmath_device::Result;
use warpmath_runtime::cuda::{
    Kernel, Parameters, REDUCE, SCALAR, Source, Stream, TASK_GRAPH, WARP, cuda_struct, source,
};
use warpmath_runtime::{Backend, ElementType, Purpose, RawArray};

use super::operands::{ARITHMETIC, MEMBERS, Operands, Signature, TILE_PRODUCT, tile_product_bytes};
use crate::decomposition::problem::Problem;
use crate::decomposition::tuning::{
    MAX_BALANCING_SWEEPS, MAX_TEAM_EXPONENTIAL, MAX_WORKSPACE_BYTES, MIN_THREADS, NORM_UNIT,
    PRODUCT_TILE, SHARED_GRAIN, Taylor,
};

/// The size of a `State`, which is also room for the `Progress`.
const STATE_WORDS: usize = 4;

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(super) struct Arguments {
    operands: Operands,
    coefficients: [f64; 17],
    size: usize,
    workspace: u64,
    states: u64,
    progress: u64,
}

cuda_struct!(Arguments { operands, coefficients, size, workspace, states, progress });

/// The entries of one matrix's memory. An odd number puts the teams of a warp in different banks.
fn size_for(n: usize) -> usize {
    n.saturating_mul((n | 1).saturating_mul(6).saturating_add(4)) | 1
}

pub(super) fn compute(stream: &Stream, problem: &Problem) -> Result<()> {
    let (n, element, properties) = (problem.shape.columns, problem.element(), stream.properties());
    let kernel = Exponential::new(Signature::of(problem), n, properties.shared_bytes);
    let (operands, coefficients, size) =
        (Operands::of(problem), Taylor::of(element).coefficients, size_for(n));
    let mut arguments = Arguments { operands, coefficients, size, ..Zeroable::zeroed() };
    if let Some(team) = kernel.team {
        let blocks = operands.count.div_ceil(kernel.threads() / team);
        // SAFETY: the kernel touches only the matrices and their results.
        return unsafe {
            stream.launch(&kernel, blocks, &arguments, &problem.inputs, &problem.outputs)
        };
    }
    let array = |element, shape: &[usize], purpose| {
        RawArray::new(problem.routine, Backend::Cuda(stream), element, shape, purpose)
    };
    let slab = (MAX_WORKSPACE_BYTES / element.size() / size).clamp(1, operands.count);
    let mut workspace = array(element, &[slab, size], Purpose::Workspace)?;
    operands.slabs(slab).try_for_each(|operands| {
        let mut words =
            array(ElementType::U64, &[1 + operands.count, STATE_WORDS], Purpose::Zeros)?;
        let own = [workspace.view_mut(), words.view_mut()];
        (arguments.operands, arguments.workspace, arguments.progress) =
            (operands, own[0].address(), own[1].address());
        arguments.states = arguments.progress + size_of::<[u64; STATE_WORDS]>() as u64;
        let tiles = operands.count * n.div_ceil(PRODUCT_TILE).pow(2);
        let (blocks, outputs) = (
            tiles.min(2 * properties.multiprocessors),
            Vec::from_iter(own.iter().chain(problem.outputs)),
        );
        // SAFETY: the kernel touches only the slab's matrices, their results, and their workspace.
        unsafe { stream.launch(&kernel, blocks, &arguments, &problem.inputs, &outputs) }
    })
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Exponential {
    signature: Signature,
    /// The threads of a matrix in shared memory. There are none if it goes in tiles.
    team: Option<usize>,
    shared_bytes: usize,
}

impl Exponential {
    pub fn new(
        signature @ Signature { element, .. }: Signature,
        n: usize,
        most_shared: usize,
    ) -> Self {
        let in_tiles = Self { signature, team: None, shared_bytes: tile_product_bytes(element) };
        if n > MAX_TEAM_EXPONENTIAL {
            return in_tiles;
        }
        let team = (n * n).div_ceil(4).next_power_of_two().min(8 * WARP);
        let bytes = MIN_THREADS.div_ceil(team)
            * (size_of::<[u64; STATE_WORDS]>() + size_for(n) * element.size());
        let shared_bytes = bytes.next_multiple_of(SHARED_GRAIN);
        if shared_bytes > most_shared {
            in_tiles
        } else {
            Self { signature, team: Some(team), shared_bytes }
        }
    }
}

impl Kernel for Exponential {
    type Arguments = Arguments;
    const SOURCES: &[Source] =
        &[SCALAR, REDUCE, TASK_GRAPH, ARITHMETIC, MEMBERS, TILE_PRODUCT, source!("exponential.cu")];

    fn name(&self) -> String {
        let team = self.team.map_or("tiles".into(), |team| team.to_string());
        format!("expm_{}_{team}", self.signature.element.short_name())
    }

    fn parameters(&self) -> Parameters {
        let Taylor { degree, norm, .. } = Taylor::of(self.signature.element);
        (self.signature.parameters(if self.team.is_some() { 32 } else { 64 }))
            .flag("IN_TILES", self.team.is_none())
            .int("TEAM", self.team.unwrap_or(1))
            .int("TILE", PRODUCT_TILE)
            .int("DEGREE", degree)
            .int("MAX_BALANCING_SWEEPS", MAX_BALANCING_SWEEPS)
            .floats("LARGEST_NORM", &[norm])
            .floats("NORM_UNIT", &[NORM_UNIT])
            .layout::<Arguments>("Arguments")
    }

    fn threads(&self) -> usize {
        self.team.map_or(256, |team| team.max(MIN_THREADS))
    }

    fn shared_bytes(&self) -> usize {
        self.shared_bytes
    }
}
