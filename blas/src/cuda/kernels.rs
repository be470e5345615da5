//! The sources and the parameters of each kernel.

use warpmath_runtime::cuda::{Parameters, Source, TENSOR_CORES, WARP, source};

use super::kernel::Plan;
use crate::plan::cuda::{Apply, Equilibrate, FindSingular, Panel, Part, Reduce, Small, Tiled};
use crate::plan::singular::{EXACT_COLUMNS, IMAGINARY_UNIT, PRIME, probe_size, whole_limit};
use crate::plan::{Equilibration, Factorisation, Rescaling, Step, Symmetry, Triangular, Update};

pub(super) const UPDATES_EACH: usize = 4;
pub(super) const RESCALED_EACH: usize = 8;

const SCALAR: Source = source!("scalar.cuh");
const ARGUMENTS: Source = source!("arguments.cuh");
const GROUP: Source = source!("group.cuh");
const TEAM: Source = source!("team.cuh");
const EXPONENT: Source = source!("exponent.cuh");
const PIVOT: Source = source!("pivot.cuh");
/// By [`Unit`](crate::plan::cuda::Unit).
const UNITS: [Source; 4] = [
    source!("units/cores.cuh"),
    source!("units/doubles.cuh"),
    source!("units/halves.cuh"),
    source!("units/warpgroups.cuh"),
];

fn with_mask(parameters: Parameters, mask: Option<Symmetry>) -> Parameters {
    let hermitian = mask.is_some_and(|mask| mask.hermitian);
    parameters.int("PART", Part::of_mask(mask) as usize).flag("HERMITIAN", hermitian)
}

impl Plan for Small {
    const SOURCES: &[Source] = &[SCALAR, ARGUMENTS, GROUP, source!("small.cu")];

    fn name(&self, scalar: &str) -> String {
        let [m, n, k] = self.sizes;
        format!("gemm_{scalar}_{m}x{n}x{k}")
    }

    fn parameters(&self, _: usize, parameters: Parameters) -> Parameters {
        let Self { sizes: [m, n, k], tile, group, widths, mask, .. } = *self;
        let sizes = with_mask(parameters, mask).int("M", m).int("N", n).int("K", k);
        let tile = sizes.int("TILE_ROWS", tile[0]).int("TILE_COLUMNS", tile[1]);
        tile.int("GROUP", group).ints("WIDTHS", &widths)
    }

    fn threads(&self) -> usize {
        Self::THREADS
    }

    fn shared_bytes(&self) -> usize {
        self.shared_bytes
    }
}

/// A plan whose unit has this value, which chooses one of its sources.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct WithUnit<const UNIT: usize>(pub Tiled);

impl<const UNIT: usize> Plan for WithUnit<UNIT> {
    const SOURCES: &[Source] = &[
        TENSOR_CORES,
        SCALAR,
        ARGUMENTS,
        source!("slab.cuh"),
        source!("units/warps.cuh"),
        UNITS[UNIT],
        source!("tiled.cu"),
    ];

    fn name(&self, scalar: &str) -> String {
        let [rows, columns] = self.0.shape.tile;
        format!("gemm_{scalar}_tiles_of_{rows}x{columns}")
    }

    fn parameters(&self, _: usize, parameters: Parameters) -> Parameters {
        let Tiled { shape, widths, pitches, mask, grouped, .. } = self.0;
        with_mask(parameters, mask)
            .int("UNIT", UNIT)
            .ints("TILE", &shape.tile)
            .ints("WARPS", &shape.warps)
            .int("STEPS", shape.steps)
            .int("STAGES", shape.stages)
            .ints("WIDTHS", &widths)
            .ints("PITCHES", &pitches)
            .flag("GROUPED", grouped)
    }

    fn threads(&self) -> usize {
        self.0.threads()
    }

    fn min_blocks(&self) -> usize {
        self.0.shape.blocks
    }

    fn shared_bytes(&self) -> usize {
        self.0.shared_bytes
    }
}

impl Plan for Panel {
    const SOURCES: &[Source] =
        &[SCALAR, ARGUMENTS, GROUP, TEAM, PIVOT, source!("minors.cuh"), source!("panel.cu")];

    fn name(&self, scalar: &str) -> String {
        let [rows, columns] = self.shape;
        format!("{}_{scalar}_{rows}x{columns}", ["getrf", "potrf", "geqrf"][self.kind as usize])
    }

    fn parameters(&self, real_bytes: usize, parameters: Parameters) -> Parameters {
        let Self { kind, shape: [rows, columns], team, group, width, .. } = *self;
        let parameters = parameters
            .floats("WHOLE_NUMBERS", &[whole_limit(real_bytes)])
            .int("EXACT_COLUMNS", EXACT_COLUMNS)
            .int("PRIME", PRIME as usize)
            .int("IMAGINARY_UNIT", IMAGINARY_UNIT as usize);
        let shape = parameters.int("KIND", kind as usize).int("M", rows).int("N", columns);
        shape.int("TEAM", team).int("GROUP", group).ints("WIDTHS", &[width])
    }

    fn threads(&self) -> usize {
        self.team * self.group
    }

    fn shared_bytes(&self) -> usize {
        self.shared_bytes
    }
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct Column(pub Factorisation);

impl Plan for Column {
    const SOURCES: &[Source] = &[SCALAR, ARGUMENTS, TEAM, PIVOT, source!("column.cu")];

    fn name(&self, scalar: &str) -> String {
        format!("factor_column_{scalar}")
    }

    fn parameters(&self, _: usize, parameters: Parameters) -> Parameters {
        parameters.int("KIND", self.0 as usize).int("TEAM", self.threads())
    }

    fn threads(&self) -> usize {
        1024
    }

    fn shared_bytes(&self) -> usize {
        2 * self.threads() / WARP * 32
    }
}

impl Plan for Apply {
    const SOURCES: &[Source] = &[SCALAR, ARGUMENTS, GROUP, source!("apply.cu")];

    fn name(&self, scalar: &str) -> String {
        format!("apply_{scalar}_{}x{}", self.shape[0], self.columns)
    }

    fn parameters(&self, _: usize, parameters: Parameters) -> Parameters {
        let encoded = |step| match step {
            Step::Swap { .. } => (0, Triangular::LOWER, false),
            Step::Solve(form) => (1, form, false),
            Step::SolveAdjoint => (2, Triangular::LOWER, false),
            Step::Multiply(form) => (3, form, false),
            Step::Mirror { hermitian } => (4, Triangular::LOWER, hermitian),
            Step::Reflect { adjoint } => (5, Triangular::LOWER, adjoint),
        };
        let steps = Vec::from_iter(self.steps.into_iter().flatten().map(encoded));
        let of_steps =
            |of: fn(&(usize, Triangular, bool)) -> usize| Vec::from_iter(steps.iter().map(of));
        parameters
            .int("N", self.shape[0])
            .int("K", self.shape[1])
            .int("PART", self.part as usize)
            .int("COLUMNS", self.columns)
            .int("GROUP", self.group)
            .ints("WIDTHS", &self.widths)
            .int("STEP_COUNT", steps.len())
            .ints("STEPS", &of_steps(|step| step.0))
            .ints("TRIANGLES", &of_steps(|step| Part::of(step.1.triangle) as usize))
            .ints("WEIGHTS", &of_steps(|step| step.1.weights as usize))
            .ints("FLAGS", &of_steps(|step| step.2.into()))
    }

    fn threads(&self) -> usize {
        self.threads
    }

    fn shared_bytes(&self) -> usize {
        self.shared_bytes
    }
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct Swap {
    pub backwards: bool,
}

impl Plan for Swap {
    const SOURCES: &[Source] = &[SCALAR, ARGUMENTS, source!("swap.cu")];

    fn name(&self, scalar: &str) -> String {
        format!("swap_rows_{scalar}")
    }

    fn parameters(&self, _: usize, parameters: Parameters) -> Parameters {
        parameters.flag("BACKWARDS", self.backwards)
    }

    fn threads(&self) -> usize {
        64
    }
}

impl Plan for Update {
    const SOURCES: &[Source] = &[SCALAR, ARGUMENTS, source!("update.cu")];

    fn name(&self, scalar: &str) -> String {
        format!("{self:?}_{scalar}").to_lowercase()
    }

    fn parameters(&self, _: usize, parameters: Parameters) -> Parameters {
        parameters.int("UPDATE", *self as usize).int("EACH", UPDATES_EACH)
    }
}

impl Plan for Reduce {
    const SOURCES: &[Source] =
        &[SCALAR, ARGUMENTS, TEAM, source!("partial.cuh"), source!("reduce.cu")];

    fn name(&self, scalar: &str) -> String {
        format!("{:?}_{scalar}", self.reduction).to_lowercase()
    }

    fn parameters(&self, _: usize, parameters: Parameters) -> Parameters {
        let Self { reduction, team, width, across, finishing } = *self;
        let parameters = parameters.int("REDUCTION", reduction as usize).int("TEAM", team);
        parameters.int("WIDTH", width).flag("ACROSS", across).flag("FINISHING", finishing)
    }

    fn threads(&self) -> usize {
        Self::THREADS
    }

    fn shared_bytes(&self) -> usize {
        Self::PARTIAL_BYTES * if self.across { Self::THREADS } else { 2 * Self::THREADS / WARP }
    }
}

impl Plan for Equilibrate {
    const SOURCES: &[Source] = &[SCALAR, ARGUMENTS, TEAM, EXPONENT, source!("equilibrate.cu")];

    fn name(&self, scalar: &str) -> String {
        format!("equilibrate_{:?}_{scalar}", self.kind).to_lowercase()
    }

    fn parameters(&self, real_bytes: usize, parameters: Parameters) -> Parameters {
        parameters
            .int("KIND", self.kind as usize)
            .int("TEAM", self.team)
            .flag("DENSE", self.is_dense)
            .int("BANDS", self.bands)
            .flag("COPIES_BANDS", self.copies_bands)
            .int("BALANCE_LIMIT", Equilibration::balance_limit(real_bytes) as usize)
            .int("PROBES", Equilibration::PROBES)
            .int("HIGHEST_EXPONENT", Equilibration::highest_exponent(real_bytes) as usize)
    }

    fn threads(&self) -> usize {
        self.threads()
    }

    fn shared_bytes(&self) -> usize {
        2 * (self.team / WARP) * size_of::<i64>()
    }
}

impl Plan for Rescaling {
    const SOURCES: &[Source] = &[SCALAR, ARGUMENTS, source!("rescale.cu")];

    fn name(&self, scalar: &str) -> String {
        format!("rescale_{self:?}_{scalar}").to_lowercase()
    }

    fn parameters(&self, _: usize, parameters: Parameters) -> Parameters {
        parameters.int("KIND", *self as usize).int("EACH", RESCALED_EACH)
    }
}

impl Plan for FindSingular {
    const SOURCES: &[Source] =
        &[SCALAR, ARGUMENTS, TEAM, EXPONENT, source!("substitute.cuh"), source!("singular.cu")];

    fn name(&self, scalar: &str) -> String {
        format!("find_singular_{scalar}")
    }

    fn parameters(&self, real_bytes: usize, parameters: Parameters) -> Parameters {
        parameters
            .flag("IS_QR", self.kind == Factorisation::Qr)
            .flag("SUBSTITUTES", self.substitutes)
            .int("TEAM", self.team)
            .int("HIGHEST_EXPONENT", Equilibration::highest_exponent(real_bytes) as usize)
            .floats("PROBE_SIZE", &[probe_size(real_bytes)])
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
