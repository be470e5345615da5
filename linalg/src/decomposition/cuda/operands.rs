//! What every kernel knows of the caller's arrays, and what it is specialised to.

use bytemuck::{Pod, Zeroable};
use warpmath_runtime::cuda::{Parameters, Source, cuda_enum, cuda_struct, source};
use warpmath_runtime::{ElementType, Loops, RawView};

use crate::decomposition::Goal;
use crate::decomposition::problem::{
    A, B, LEFT, NUMBERS, OPERANDS, Problem, RIGHT, STATUS, Status, Structure,
};
use crate::decomposition::tuning::{
    Limits, MAX_SWEEPS_PER_VALUE, PIVOT_SHARE, PRODUCT_TILE, SCALED_SIZE,
    SWEEPS_PER_VALUE_TO_RELAX, TERMS_PER_RUN,
};

pub(super) const ARITHMETIC: Source = source!("../../scalar.cuh");
pub(super) const MEMBERS: Source = source!("operands.cuh");
pub(super) const TILE_PRODUCT: Source = source!("tile_product.cuh");

/// The shared memory that `tile_product.cuh` needs.
pub(super) fn tile_product_bytes(element: ElementType) -> usize {
    2 * 16 * (PRODUCT_TILE + 1) * element.size()
}

/// `operands.cuh` describes the fields.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(super) struct Operands {
    origins: [u64; OPERANDS],
    strides: [[isize; 2]; OPERANDS],
    pub first: usize,
    pub count: usize,
    rows: usize,
    columns: usize,
    left_columns: usize,
    right_columns: usize,
    is_adjoint: [u64; OPERANDS],
    rtol: f64,
    batch: Loops<OPERANDS>,
}

cuda_struct!(Operands {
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
    batch
});
cuda_enum!(Status { Done, NotFinite, NotConverged, NotDefinite, OutOfRange });
cuda_enum!(Goal { Values, Vectors, FullVectors, Rank, Condition, PseudoInverse, Exponential });

impl Operands {
    /// The whole batch.
    pub fn of(problem @ Problem { shape, .. }: &Problem) -> Self {
        Self {
            origins: problem.views().map(RawView::address),
            strides: problem.strides,
            first: 0,
            count: problem.batch.count(),
            rows: shape.rows,
            columns: shape.columns,
            left_columns: shape.left_columns(),
            right_columns: shape.right_columns(),
            is_adjoint: problem.is_adjoint.map(u64::from),
            rtol: problem.rtol,
            batch: problem.batch.loops(),
        }
    }

    /// The batch in slabs of so many matrices.
    pub fn slabs(self, slab: usize) -> impl Iterator<Item = Self> {
        (0..self.count).step_by(slab).map(move |first| {
            let mut part = self;
            (part.first, part.count) = (first, slab.min(part.count - first));
            part
        })
    }
}

/// A problem without its sizes.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Signature {
    pub element: ElementType,
    pub structure: Structure,
    pub goal: Goal,
    pub has_b: bool,
    /// The number of loops over the batch.
    pub depth: usize,
}

impl Signature {
    pub fn of(problem @ Problem { shape, .. }: &Problem) -> Self {
        let (element, depth) = (problem.element(), problem.batch.depth());
        Self { element, structure: shape.structure, goal: shape.goal, has_b: shape.has_b, depth }
    }

    /// The signature of a kernel that touches no operand, and so serves every goal.
    pub fn within_workspace(self) -> Self {
        Self { goal: Goal::Vectors, has_b: false, depth: 0, ..self }
    }

    pub fn name(self) -> String {
        let routines =
            [["eigvalsh", "eigh"], ["svdvals", "svd"], ["eigvals", "eig"]][self.structure as usize];
        let routine = routines[usize::from(self.goal.needs_vectors())];
        format!("{routine}_{}", self.element.short_name())
    }

    /// The parameters of `operands.cuh`, whose rows and columns have so many `index_bits`.
    pub fn parameters(self, index_bits: u32) -> Parameters {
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
            .int("MAX_SWEEPS_PER_VALUE", MAX_SWEEPS_PER_VALUE)
            .int("SWEEPS_PER_VALUE_TO_RELAX", SWEEPS_PER_VALUE_TO_RELAX)
            .int("TERMS_PER_RUN", TERMS_PER_RUN)
            .flag("IS_HERMITIAN", self.structure == Structure::Hermitian)
            .flag("HAS_VECTORS", self.goal.needs_vectors())
            .flag("HAS_B", self.has_b)
            .index(index_bits)
            .scalar(self.element)
            .floats("LIMITS", &[epsilon, least, negligible_square, SCALED_SIZE, PIVOT_SHARE])
            .enumeration::<Status>()
            .enumeration::<Goal>()
            .int("GOAL", self.goal as usize)
            .layout::<Operands>("Operands")
    }
}
