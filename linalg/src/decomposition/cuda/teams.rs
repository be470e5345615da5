//! The decompositions of small matrices: one kernel, in which a team of threads does all the work on a
//! matrix in shared memory.

use bytemuck::{Pod, Zeroable};
use warpmath_device::Result;
use warpmath_runtime::ElementType;
use warpmath_runtime::cuda::{
    Kernel, Parameters, REDUCE, SCALAR, Source, Stream, WARP, cuda_struct, source,
};

use super::operands::{ARITHMETIC, MEMBERS, Operands, Signature};
use crate::decomposition::problem::{Problem, Shape, Structure};
use crate::decomposition::tuning::{
    MAX_TEAM, MAX_TEAM_COLUMNS, MIN_THREADS, SHARED_GRAIN, THREAD_BYTES,
};

/// The shared memory for the reductions of a team of several warps.
const REDUCTION_BYTES: usize = 2 * size_of::<[f64; 2]>() * MAX_TEAM / WARP;

/// True if the matrices fit shared memory, and are too small to gain by the blocked route.
pub(super) fn are_quickest(stream: &Stream, problem: &Problem) -> bool {
    let kernel = Decompose::new(Signature::of(problem), problem.shape);
    let fills_gpu = problem.batch.count() > 2 * stream.properties().multiprocessors;
    problem.shape.columns <= MAX_TEAM_COLUMNS[usize::from(fills_gpu)]
        && kernel.shared_bytes <= stream.properties().shared_bytes
}

pub(super) fn decompose(stream: &Stream, problem: &Problem) -> Result<()> {
    let kernel = Decompose::new(Signature::of(problem), problem.shape);
    let places = Places::of(problem.shape, problem.element());
    let arguments = Arguments { operands: Operands::of(problem), places };
    let blocks = problem.batch.count().div_ceil(kernel.threads() / kernel.team);
    // SAFETY: the kernel touches only the matrices and their results.
    unsafe { stream.launch(&kernel, blocks, &arguments, &problem.inputs, &problem.outputs) }
}

/// `workspace.cuh` describes the fields.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Places {
    right: usize,
    cholesky: usize,
    product: usize,
    taus: usize,
    reals: usize,
    end: usize,
}

impl Places {
    fn of(shape: Shape, element: ElementType) -> Self {
        let Shape { rows, columns: n, .. } = shape;
        let is_hermitian = shape.structure == Structure::Hermitian;
        let sides = if is_hermitian { 1 } else { 2 };
        let right = (rows | 1).saturating_mul(shape.left_columns());
        let cholesky = right.saturating_add((n | 1).saturating_mul(shape.right_columns()));
        let product = cholesky.saturating_add(if shape.has_b { right } else { 0 });
        let taus = product.saturating_add(if is_hermitian { n } else { 0 });
        let reals = taus.saturating_add(sides * n);
        let end = reals.saturating_add((2 + 2 * n + 1 + 2 * sides * n).div_ceil(element.parts()));
        // An odd size puts the teams of a warp in different banks.
        Self { right, cholesky, product, taus, reals, end: end | 1 }
    }
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(super) struct Arguments {
    operands: Operands,
    places: Places,
}

cuda_struct!(Places { right, cholesky, product, taus, reals, end });
cuda_struct!(Arguments { operands, places });

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Decompose {
    signature: Signature,
    team: usize,
    shared_bytes: usize,
}

impl Decompose {
    pub fn new(signature @ Signature { element, .. }: Signature, shape: Shape) -> Self {
        let bytes = Places::of(shape, element).end.saturating_mul(element.size());
        let team = bytes.div_ceil(THREAD_BYTES).min(shape.rows).min(MAX_TEAM).next_power_of_two();
        let all = bytes.saturating_mul(MIN_THREADS.div_ceil(team)).saturating_add(REDUCTION_BYTES);
        Self {
            signature,
            team,
            shared_bytes: all.div_ceil(SHARED_GRAIN).saturating_mul(SHARED_GRAIN),
        }
    }
}

impl Kernel for Decompose {
    type Arguments = Arguments;
    const SOURCES: &[Source] = &[
        SCALAR,
        REDUCE,
        ARITHMETIC,
        MEMBERS,
        source!("teams/workspace.cuh"),
        source!("teams/definite.cuh"),
        source!("teams/householder.cuh"),
        source!("teams/qr_iteration.cuh"),
        source!("teams/results.cuh"),
        source!("teams/decompose.cu"),
    ];

    fn name(&self) -> String {
        format!("{}_{}", self.signature.name(), self.team)
    }

    fn parameters(&self) -> Parameters {
        (self.signature.parameters(32))
            .int("TEAM", self.team)
            .int("REDUCTION_BYTES", REDUCTION_BYTES)
            .layout::<Arguments>("Arguments")
    }

    fn threads(&self) -> usize {
        self.team.max(MIN_THREADS)
    }

    fn shared_bytes(&self) -> usize {
        self.shared_bytes
    }
}
