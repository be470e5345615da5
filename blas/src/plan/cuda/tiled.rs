//! One tile of one product in each block. See `tiled.cu`.

use warpmath_runtime::ElementType;
use warpmath_runtime::cuda::{VECTOR_BYTES, WARP};

use super::{Machine, batch_steps, vector_width};
use crate::plan::{A, B, C, Matrix, Strides, Symmetry, Task};

/// What multiplies the slabs. `slab.cuh` has the same values.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Unit {
    Cores,
    Doubles,
    Halves,
    Warpgroups,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Shape {
    pub unit: Unit,
    /// The rows and columns of a block.
    pub tile: [usize; 2],
    /// Down and across it.
    pub warps: [usize; 2],
    /// Of `k` in a slab.
    pub steps: usize,
    /// The most slabs in shared memory.
    pub stages: usize,
    /// On a multiprocessor, as far as its registers go.
    pub blocks: usize,
    /// The percentage of the unit's peak that whole tiles reach.
    efficiency: usize,
}

const fn shape(
    unit: Unit,
    tile: [usize; 2],
    warps: [usize; 2],
    [steps, stages, blocks]: [usize; 3],
    efficiency: usize,
) -> Shape {
    Shape { unit, tile, warps, steps, stages, blocks, efficiency }
}

impl Machine {
    /// Whether it has tensor cores for f64 that beat its plain cores. The other GPUs from sm_80 on
    /// take the instructions too, but run them no faster than their few f64 cores.
    pub fn has_fast_f64_tensor_cores(self) -> bool {
        matches!(self.architecture, 80 | 90 | 100)
    }
}

/// From the largest down.
fn shapes(machine: Machine, input: ElementType) -> &'static [Shape] {
    use Unit::{Cores, Doubles, Halves, Warpgroups};
    const F64: &[Shape] = &[
        shape(Doubles, [128, 64], [2, 2], [16, 3, 2], 90),
        shape(Doubles, [64, 64], [2, 2], [16, 3, 4], 86),
        shape(Doubles, [48, 48], [3, 1], [16, 3, 4], 55),
        shape(Doubles, [128, 16], [4, 1], [16, 3, 3], 45),
        shape(Doubles, [16, 128], [1, 4], [16, 3, 3], 45),
        shape(Doubles, [32, 32], [2, 2], [16, 3, 6], 40),
    ];
    const COMPLEX_F64: &[Shape] = &[
        shape(Doubles, [64, 64], [2, 2], [8, 4, 2], 90),
        shape(Doubles, [32, 32], [2, 2], [8, 3, 4], 70),
        shape(Doubles, [64, 8], [4, 1], [8, 3, 4], 45),
    ];
    // A GPU that takes these has so few f64 cores that even small tiles keep them busy, and padding
    // is what costs. Their efficiencies are estimates.
    const PLAIN_F64: &[Shape] = &[
        shape(Cores, [64, 64], [2, 2], [8, 3, 2], 90),
        shape(Cores, [64, 16], [4, 1], [8, 3, 4], 80),
        shape(Cores, [16, 64], [1, 4], [8, 3, 4], 80),
        shape(Cores, [32, 32], [2, 2], [8, 3, 4], 85),
        shape(Cores, [16, 16], [2, 1], [8, 3, 8], 70),
    ];
    const PLAIN_COMPLEX_F64: &[Shape] = &[
        shape(Cores, [32, 32], [2, 2], [8, 3, 3], 90),
        shape(Cores, [64, 8], [4, 1], [8, 3, 4], 80),
        shape(Cores, [16, 16], [2, 2], [8, 3, 4], 80),
    ];
    const F32: &[Shape] = &[
        shape(Cores, [128, 128], [4, 1], [16, 3, 2], 76),
        shape(Cores, [64, 64], [2, 2], [8, 4, 4], 60),
        shape(Cores, [128, 32], [4, 1], [8, 4, 4], 50),
        shape(Cores, [16, 128], [1, 4], [8, 4, 4], 35),
        shape(Cores, [32, 32], [2, 1], [8, 4, 8], 40),
    ];
    const COMPLEX_F32: &[Shape] = &[
        shape(Cores, [128, 64], [4, 2], [8, 3, 2], 80),
        shape(Cores, [32, 32], [2, 2], [8, 3, 6], 55),
    ];
    const NARROW: &[Shape] = &[
        shape(Warpgroups, [128, 256], [8, 1], [64, 4, 1], 65),
        shape(Halves, [128, 128], [2, 2], [64, 3, 2], 32),
        shape(Halves, [64, 64], [2, 2], [64, 3, 4], 20),
    ];
    match input {
        ElementType::F64 if machine.has_fast_f64_tensor_cores() => F64,
        ElementType::F64 => PLAIN_F64,
        ElementType::ComplexF64 if machine.has_fast_f64_tensor_cores() => COMPLEX_F64,
        ElementType::ComplexF64 => PLAIN_COMPLEX_F64,
        ElementType::F32 => F32,
        ElementType::ComplexF32 => COMPLEX_F32,
        // Without tensor cores for bf16, the plain ones widen it as they read it.
        ElementType::Bf16 if machine.architecture < 80 => F32,
        _ => NARROW,
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Tiled {
    pub shape: Shape,
    /// For each operand, the entries in one access.
    pub widths: [usize; 3],
    /// For each factor, between its rows in shared memory.
    pub pitches: [usize; 3],
    pub shared_bytes: usize,
    pub mask: Option<Symmetry>,
    pub grouped: bool,
}

impl Tiled {
    /// The shape that is done soonest, counting whole waves of blocks.
    pub fn new(machine: Machine, task: &Task<3>, mask: Option<Symmetry>) -> Self {
        let cost = |plan: &Self| {
            let Shape { tile: [rows, columns], efficiency, .. } = plan.shape;
            plan.blocks(task).div_ceil(machine.multiprocessors) * rows * columns * 100 / efficiency
        };
        let plans = shapes(machine, task.operands[A].element).iter();
        let plans = plans.filter_map(|&shape| Self::with_shape(machine, task, shape));
        let mut plan =
            Self { mask, ..plans.min_by_key(cost).expect("the smallest shape fits any GPU") };
        if mask.is_some() {
            plan.widths[C] = 1;
        }
        plan
    }

    /// One of few shapes, so that many products share a launch.
    pub fn in_group(machine: Machine, task: &Task<3>) -> Self {
        let [m, n, _] = task.sizes();
        let side = if m.min(n) > 48 { 64 } else { 32 };
        let squares = shapes(machine, task.operands[A].element)
            .iter()
            .filter(|shape| shape.tile[0] == shape.tile[1]);
        let shape = squares
            .min_by_key(|shape| shape.tile[0].abs_diff(side))
            .expect("each type has a square");
        let plan = Self::with_shape(machine, task, *shape).expect("a small square fits any GPU");
        let [_, a, b] = plan.widths;
        let is_aligned = task.operands[A].element.size() * a.min(b) == VECTOR_BYTES;
        Self { grouped: true, widths: if is_aligned { [1, a, b] } else { [1; 3] }, ..plan }
    }

    fn with_shape(machine: Machine, task: &Task<3>, mut shape: Shape) -> Option<Self> {
        let (size, is_cores) = (task.operands[A].element.size(), shape.unit == Unit::Cores);
        let (mut widths, mut pitches, mut stage_bytes) = ([1; 3], [0; 3], 0);
        for (operand, lines) in [(A, shape.tile[0]), (B, shape.tile[1])] {
            let along_k = (operand == A) != task.operands[operand].strides.by_columns();
            let [rows, len] =
                if along_k && !is_cores { [lines, shape.steps] } else { [shape.steps, lines] };
            // These keep the entries that a warp reads at once in different banks.
            pitches[operand] = len
                + match size {
                    _ if is_cores => VECTOR_BYTES / size,
                    2 => 0,
                    16 if !along_k => 2,
                    _ => 4,
                };
            widths[operand] = if along_k && is_cores { 1 } else { width(task, operand) };
            stage_bytes += rows * pitches[operand] * size;
        }
        if !task.operands[C].strides.by_columns() {
            let run = if is_cores { VECTOR_BYTES / task.scalar().size() } else { 2 };
            widths[C] = width(task, C).min(run);
        }

        let stages = shape.stages.min(machine.shared_bytes / stage_bytes);
        let fits = match shape.unit {
            Unit::Warpgroups => machine.architecture == 90 && stages == shape.stages,
            _ => stages >= 2,
        };
        shape.stages = stages;
        fits.then_some(Self {
            shape,
            widths,
            pitches,
            shared_bytes: stages * stage_bytes,
            mask: None,
            grouped: false,
        })
    }

    pub fn threads(&self) -> usize {
        self.shape.warps[0] * self.shape.warps[1] * WARP
    }

    pub fn blocks(&self, task: &Task<3>) -> usize {
        let ([m, n, _], [rows, columns]) = (task.sizes(), self.shape.tile);
        task.batch.count() * m.div_ceil(rows) * n.div_ceil(columns)
    }

    /// Cuts a long `k` until there are a few blocks for each multiprocessor.
    pub fn part_of_k(machine: Machine, task: &Task<3>) -> Option<usize> {
        const LEAST: usize = 256;
        let [m, n, k] = task.sizes();
        let tiles = task.batch.count() * m.div_ceil(64) * n.div_ceil(64);
        let parts = (3 * machine.multiprocessors / tiles).min(k / LEAST);
        (parts >= 4).then(|| k.div_ceil(parts).next_multiple_of(64))
    }
}

/// The entries in one access along the lines that an operand has in memory.
fn width(task: &Task<3>, operand: usize) -> usize {
    let matrix = task.operands[operand];
    match if matrix.strides.by_columns() { matrix.transposed() } else { matrix } {
        Matrix { strides: Strides { row, column: 1 }, shape: [_, len], .. } => {
            vector_width(task, operand, batch_steps(task, operand).chain([row, len as isize]))
        }
        _ => 1,
    }
}
