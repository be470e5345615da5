//! The decompositions on a GPU: one kernel, in which a team of threads does all the work on a matrix.
//!
//! A team keeps its matrix in shared memory, or in global memory if it does not fit there.

use bytemuck::{Pod, Zeroable};
use warpmath_device::Result;
use warpmath_runtime::cuda::{
    Kernel, Parameters, REDUCE, SCALAR, Source, Stream, WARP, cuda_enum, cuda_struct, source,
};
use warpmath_runtime::{Backend, ElementType, Loops, Purpose, RawArray, RawView};

use super::Goal;
use super::problem::{
    A, B, LEFT, NUMBERS, OPERANDS, Problem, RIGHT, STATUS, Shape, Status, Structure,
};
use super::tuning::{
    Limits, MAX_SWEEPS_PER_VALUE, MAX_TEAM, MAX_WORKSPACE_BYTES, MIN_THREADS, PIVOT_SHARE,
    SCALED_SIZE, SHARED_GRAIN, SWEEPS_PER_VALUE_TO_RELAX, TERMS_PER_RUN, THREAD_BYTES,
};

/// The shared memory for the reductions of a team of several warps.
const REDUCTION_BYTES: usize = 2 * size_of::<[f64; 2]>() * MAX_TEAM / WARP;

pub(super) fn decompose(stream: &Stream, problem: &Problem) -> Result<()> {
    let (Problem { routine, shape, .. }, element) = (problem, problem.element());
    let (places, count) = (Places::of(*shape, element), problem.batch.count());
    let kernel =
        Decompose::new(*shape, element, problem.batch.depth(), stream.properties().shared_bytes);
    let mut arguments = Arguments {
        origins: problem.views().map(RawView::address),
        strides: problem.strides,
        first: 0,
        count,
        rows: shape.rows,
        columns: shape.columns,
        left_columns: shape.left_columns(),
        right_columns: shape.right_columns(),
        is_adjoint: problem.is_adjoint.map(u64::from),
        rtol: problem.rtol,
        workspace: 0,
        places,
        batch: problem.batch.loops(),
    };
    if kernel.is_in_shared {
        let blocks = count.div_ceil(kernel.teams());
        // SAFETY: the kernel touches only the matrices and their results.
        return unsafe {
            stream.launch(&kernel, blocks, &arguments, &problem.inputs, &problem.outputs)
        };
    }
    let slab = (MAX_WORKSPACE_BYTES / element.size() / places.end).clamp(1, count);
    let lengths = [slab.next_multiple_of(kernel.teams()), places.end];
    let mut workspace =
        RawArray::new(routine, Backend::Cuda(stream), element, &lengths, Purpose::Workspace)?;
    let (workspace, [values, left, right, status]) = (&workspace.view_mut(), problem.outputs);
    for first in (0..count).step_by(slab) {
        arguments = Arguments {
            first,
            count: slab.min(count - first),
            workspace: workspace.address(),
            ..arguments
        };
        let (blocks, outputs) =
            (arguments.count.div_ceil(kernel.teams()), [values, left, right, status, workspace]);
        // SAFETY: the kernel touches only the matrices, their results, and a row of workspace for each team.
        unsafe { stream.launch(&kernel, blocks, &arguments, &problem.inputs, &outputs) }?;
    }
    Ok(())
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

/// `workspace.cuh` describes the fields.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Arguments {
    origins: [u64; OPERANDS],
    strides: [[isize; 2]; OPERANDS],
    first: usize,
    count: usize,
    rows: usize,
    columns: usize,
    left_columns: usize,
    right_columns: usize,
    is_adjoint: [u64; OPERANDS],
    rtol: f64,
    workspace: u64,
    places: Places,
    batch: Loops<OPERANDS>,
}

cuda_struct!(Places { right, cholesky, product, taus, reals, end });
cuda_struct!(Arguments {
    origins,
    strides,
    first,
    count,
    rows,
    columns,
    left_columns,
    right_columns,
    is_adjoint,
    rtol,
    workspace,
    places,
    batch
});
cuda_enum!(Status { Done, NotFinite, NotConverged, NotDefinite });
cuda_enum!(Goal { Values, Vectors, FullVectors, Rank, Condition, PseudoInverse });

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Decompose {
    element: ElementType,
    structure: Structure,
    goal: Goal,
    has_b: bool,
    depth: usize,
    team: usize,
    is_in_shared: bool,
    shared_bytes: usize,
}

impl Decompose {
    /// `depth` is the number of loops over the batch.
    fn new(shape: Shape, element: ElementType, depth: usize, most_shared: usize) -> Self {
        let Shape { structure, goal, has_b, .. } = shape;
        let bytes = Places::of(shape, element).end.saturating_mul(element.size());
        let team = bytes.div_ceil(THREAD_BYTES).min(shape.rows).min(MAX_TEAM).next_power_of_two();
        let kernel = Self {
            element,
            structure,
            goal,
            has_b,
            depth,
            team,
            is_in_shared: false,
            shared_bytes: REDUCTION_BYTES,
        };
        let shared_bytes = bytes.saturating_mul(kernel.teams()).saturating_add(REDUCTION_BYTES);
        if shared_bytes > most_shared {
            return kernel;
        }
        Self {
            is_in_shared: true,
            shared_bytes: shared_bytes.next_multiple_of(SHARED_GRAIN).min(most_shared),
            ..kernel
        }
    }

    /// The teams of a block.
    fn teams(self) -> usize {
        self.threads() / self.team
    }
}

impl Kernel for Decompose {
    type Arguments = Arguments;
    const SOURCES: &[Source] = &[
        SCALAR,
        REDUCE,
        source!("../scalar.cuh"),
        source!("cuda/workspace.cuh"),
        source!("cuda/definite.cuh"),
        source!("cuda/householder.cuh"),
        source!("cuda/qr_iteration.cuh"),
        source!("cuda/results.cuh"),
        source!("cuda/decompose.cu"),
    ];

    fn name(&self) -> String {
        let routine = [["eigvalsh", "eigh"], ["svdvals", "svd"]][self.structure as usize];
        format!(
            "{}_{}_{}",
            routine[usize::from(self.goal.needs_vectors())],
            self.element.short_name(),
            self.team
        )
    }

    fn parameters(&self) -> Parameters {
        let Limits { epsilon, least, negligible_square } = Limits::of(self.element);
        let operands = [
            ("A", A),
            ("B", B),
            ("NUMBERS", NUMBERS),
            ("LEFT", LEFT),
            ("RIGHT", RIGHT),
            ("STATUS", STATUS),
        ];
        (operands.into_iter().fold(Parameters::new(), |all, (name, number)| all.int(name, number)))
            .int("OPERANDS", OPERANDS)
            .int("DEPTH", self.depth)
            .int("TEAM", self.team)
            .int("REDUCTION_BYTES", REDUCTION_BYTES)
            .int("MAX_SWEEPS_PER_VALUE", MAX_SWEEPS_PER_VALUE)
            .int("SWEEPS_PER_VALUE_TO_RELAX", SWEEPS_PER_VALUE_TO_RELAX)
            .int("TERMS_PER_RUN", TERMS_PER_RUN)
            .flag("IS_HERMITIAN", self.structure == Structure::Hermitian)
            .flag("HAS_VECTORS", self.goal.needs_vectors())
            .flag("HAS_B", self.has_b)
            .flag("IS_IN_SHARED", self.is_in_shared)
            .index(if self.is_in_shared { 32 } else { 64 })
            .scalar(self.element)
            .floats("LIMITS", &[epsilon, least, negligible_square, SCALED_SIZE, PIVOT_SHARE])
            .enumeration::<Status>()
            .enumeration::<Goal>()
            .int("GOAL", self.goal as usize)
            .layout::<Arguments>("Arguments")
    }

    fn threads(&self) -> usize {
        self.team.max(MIN_THREADS)
    }

    fn shared_bytes(&self) -> usize {
        self.shared_bytes
    }
}

#[cfg(test)]
mod tests {
    use warpmath_runtime::ElementType::{ComplexF32, ComplexF64, F32, F64};
    use warpmath_runtime::cuda::compile_for_every_architecture;

    use super::Structure::{General, Hermitian};
    use super::*;

    #[test]
    #[ignore = "needs NVRTC"]
    fn kernels_compile() -> Result<()> {
        for (element, structure, rows, goal) in [
            (F64, Hermitian, 3, Goal::Values),
            (ComplexF32, Hermitian, 60, Goal::Vectors),
            (F32, General, 16, Goal::Rank),
            (F64, General, 2, Goal::Condition),
            (ComplexF32, General, 8, Goal::PseudoInverse),
            (ComplexF64, General, 300, Goal::FullVectors),
        ] {
            let shape = Shape { structure, goal, rows, columns: rows, has_b: rows == 60 };
            compile_for_every_architecture(&Decompose::new(shape, element, 2, 64 << 10))?;
        }
        Ok(())
    }
}
