//! Launches divide and conquer, a level at a time. `merge.cuh` explains it.

use bytemuck::{Pod, Zeroable};
use warpmath_device::{Element, Result};
use warpmath_runtime::cuda::{
    Kernel, Parameters, REDUCE, SCALAR, Source, WARP, cuda_enum, cuda_struct, source,
};

use super::slab::{Place, STACKS, Slab, Stack, reduction_bytes};
use crate::decomposition::cuda::operands::{
    ARITHMETIC, MEMBERS, Signature, TILE_PRODUCT, tile_product_bytes,
};
use crate::decomposition::problem::Structure;
use crate::decomposition::tuning::{POLES_PER_LANE, PRODUCT_TILE, TRUSTED_STEPS};

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(super) struct Arguments {
    old_vectors: [Place; 2],
    weights: [Place; 2],
    new_vectors: [Place; 2],
    diagonals: Place,
    planes: Place,
    count: usize,
    size: u32,
    level: u32,
    largest: u32,
    team: u32,
    sides: u32,
    stage: u32,
}

#[derive(Clone, Copy)]
enum Stage {
    Start,
    Deflate,
    Roots,
    Exact,
    Weigh,
    Combine,
}

/// The scratch of the merges, in which each has the rows of its own vectors.
#[derive(Clone, Copy)]
pub(super) enum Plane {
    Value,
    /// Only its first row is used.
    Tolerance,
    // The old vectors, in the order of their values.
    SortedPole,
    SortedZ,
    SortedVector,
    // The rotations of the deflation.
    Cosine,
    Sine,
    Rotated,
    // The secular equation. A root is a distance from a pole, which is its origin.
    Counts,
    Places,
    Pole,
    Z,
    Origin,
    Distance,
    ExactZ,
}

cuda_struct!(Arguments {
    old_vectors,
    weights,
    new_vectors,
    diagonals,
    planes,
    count,
    size,
    level,
    largest,
    team,
    sides,
    stage
});
cuda_enum!(Stage { Start, Deflate, Roots, Exact, Weigh, Combine });
cuda_enum!(Plane {
    Value,
    Tolerance,
    SortedPole,
    SortedZ,
    SortedVector,
    Cosine,
    Sine,
    Rotated,
    Counts,
    Places,
    Pole,
    Z,
    Origin,
    Distance,
    ExactZ
});

pub(super) const PLANES: usize = Plane::ExactZ as usize + 1;

/// The values in no order, which are among the `planes`, and their vectors.
pub(super) struct Solution<T> {
    pub planes: Stack<f64>,
    /// The eigenvectors or the right vectors, and then any left ones.
    pub vectors: Vec<Stack<T>>,
}

pub(super) fn solve<T: Element>(slab: &Slab, diagonals: &mut Stack<f64>) -> Result<Solution<T>> {
    let (shape, count) = (slab.problem.shape, slab.count());
    let is_bidiagonal = shape.structure == Structure::General;
    let size = shape.columns + usize::from(is_bidiagonal);
    let sides = 1 + usize::from(is_bidiagonal && shape.goal.needs_vectors());
    let stacks = || (0..sides).map(|_| slab.stack::<T>(size, size)).collect::<Result<Vec<_>>>();
    let (mut vectors, mut planes) = ([stacks()?, stacks()?, stacks()?], slab.stack(size, PLANES)?);
    let [mut old, weights, mut new] =
        vectors.each_ref().map(|both| [both[0].place(), both[sides - 1].place()]);
    let fixed = Arguments {
        weights,
        diagonals: diagonals.place(),
        planes: planes.place(),
        count,
        size: size as u32,
        sides: sides as u32,
        ..Zeroable::zeroed()
    };
    let workspace = vectors.iter_mut().flatten().map(Stack::raw);
    let workspace = Vec::from_iter(workspace.chain([diagonals.raw(), planes.raw()]));
    let [stages, tiles] = [false, true].map(|is_tiled| Merges::new(slab.signature(), is_tiled));
    // SAFETY: every stage keeps within the merges of its level, which lie in these stacks.
    let launch = |kernel, blocks, own| unsafe { slab.launch(kernel, blocks, &own, &workspace) };
    launch(&stages, count, Arguments { old_vectors: old, stage: Stage::Start as u32, ..fixed })?;
    let levels = size.next_power_of_two().ilog2();
    for level in (0..levels).rev() {
        let (merges, largest) = (count << level, size.div_ceil(1 << level));
        let arguments = Arguments {
            old_vectors: old,
            new_vectors: new,
            level,
            largest: largest as u32,
            ..fixed
        };
        let run = |stage: Stage, teams: usize, team: usize| {
            let own = Arguments { stage: stage as u32, team: team as u32, ..arguments };
            launch(&stages, (teams * team).div_ceil(stages.threads()), own)
        };
        run(Stage::Deflate, merges, largest.next_power_of_two().min(stages.threads()))?;
        let lanes = largest.div_ceil(POLES_PER_LANE).next_power_of_two().min(WARP);
        for stage in [Stage::Roots, Stage::Exact, Stage::Weigh] {
            run(stage, count * size, lanes)?;
        }
        if largest <= PRODUCT_TILE / 2 {
            run(Stage::Combine, count * size, largest.next_power_of_two())?;
        } else {
            let each = largest.div_ceil(2).div_ceil(PRODUCT_TILE) * largest.div_ceil(PRODUCT_TILE);
            launch(&tiles, 2 * merges * each, arguments)?;
        }
        (old, new) = (new, old);
    }
    let [even, _, odd] = vectors;
    Ok(Solution { planes, vectors: if levels % 2 == 0 { even } else { odd } })
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Merges {
    signature: Signature,
    /// True for the products of large merges, which need more registers than the other stages.
    is_tiled: bool,
}

impl Merges {
    pub fn new(signature: Signature, is_tiled: bool) -> Self {
        let element = signature.element.real();
        Self { signature: Signature { element, ..signature.within_workspace() }, is_tiled }
    }
}

impl Kernel for Merges {
    type Arguments = Arguments;
    const SOURCES: &[Source] = &[
        SCALAR,
        REDUCE,
        ARITHMETIC,
        MEMBERS,
        STACKS,
        TILE_PRODUCT,
        source!("merge.cuh"),
        source!("deflation.cuh"),
        source!("secular.cuh"),
        source!("merge.cu"),
    ];
    const STARTS_EARLY: bool = true;

    fn name(&self) -> String {
        format!("{}_{}", self.signature.name(), if self.is_tiled { "combine" } else { "merge" })
    }

    fn parameters(&self) -> Parameters {
        (self.signature.parameters(32))
            .flag("IS_TILED", self.is_tiled)
            .int("TILE", PRODUCT_TILE)
            .int("TRUSTED_STEPS", TRUSTED_STEPS)
            .enumeration::<Stage>()
            .enumeration::<Plane>()
            .layout::<Arguments>("Arguments")
    }

    fn min_blocks(&self) -> usize {
        if self.is_tiled { 2 } else { 3 }
    }

    fn shared_bytes(&self) -> usize {
        match self.is_tiled {
            true => tile_product_bytes(self.signature.element),
            false => reduction_bytes(self.threads()),
        }
    }
}
