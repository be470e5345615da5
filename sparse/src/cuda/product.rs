//! A product is a launch for each format that the matrix has.

use bytemuck::{Pod, Zeroable};
use warpmath_device::{Complex64, Result};
use warpmath_runtime::cuda::{Kernel, Parameters, Source, Stream, VECTOR_BYTES, WARP, source};
use warpmath_runtime::{ElementType, ensure};

use super::{SCALAR, scalar_parameters, short_name};
use crate::plan::diagonals::BAND_ROWS;
use crate::plan::slices::{Coding, GPU_GATHERED_BYTES};
use crate::plan::{Format, Parts};
use crate::stored::{Product, Scratch, Stored};

const OPERANDS: Source = source!("operands.cuh");
const THREADS: usize = 256;
/// A warp that shares fewer entries than this gains nothing on its loads of `x`.
const MAX_LANES: usize = 16;

/// # Safety
/// The stream must have admitted the arrays, which fit the matrix.
pub(crate) unsafe fn run(
    stream: &Stream,
    matrix: &Stored,
    job: Product,
    scratch: Scratch,
) -> Result<()> {
    let (Format { tables, parts }, values) = (&matrix.format, matrix.values.view());
    ensure!(
        i32::try_from(job.width).is_ok(),
        TooLarge,
        "spmm: `x` has {} columns; expected at most {}",
        job.width,
        i32::MAX
    );
    let shape = Shape::new(&job, values.element());
    let operands = Operands {
        alpha: job.alpha,
        beta: job.beta,
        scale: matrix.scale,
        values: values.address(),
        x: job.x.address(),
        wide_x: scratch.wide_x.address(),
        y: job.y.address(),
        pieces: scratch.pieces.address(),
        rows: parts.shape[0] as u32,
        width: job.width as u32,
    };
    let beta = if parts.do_tiles_add() { Complex64::ONE } else { job.beta };
    let later = Operands { beta, ..operands };
    let (inputs, outputs) =
        ([&tables.view(), &values, job.x, scratch.wide_x], [&*job.y, scratch.pieces]);
    let groups = job.width.div_ceil(shape.lanes * shape.width);
    macro_rules! launch {
        ($kernel:expr, $blocks:expr, $operands:expr, $($argument:expr),*) => {{
            let arguments = Arguments { operands: $operands, others: [$($argument),*] };
            let blocks = $blocks * groups;
            // SAFETY: the format refers only to its own arrays and to the rows and columns of the
            // matrix.
            unsafe { stream.launch(&$kernel, blocks, &arguments, &inputs, &outputs) }
        }};
    }
    let (bands, long_rows, columns) = (parts.bands, parts.long_rows, tables.address(parts.columns));
    if parts.omits_empty_rows {
        launch!(ScaleY(shape), (parts.shape[0] * shape.lanes).div_ceil(THREADS), operands,)?;
    }
    let operands = if parts.omits_empty_rows { later } else { operands };
    launch!(
        Diagonals::new(shape, parts),
        (bands.len * BAND_ROWS * shape.lanes).div_ceil(THREADS),
        operands,
        tables.address(bands),
        bands.len as u64,
        tables.address(parts.diagonals)
    )?;
    launch!(
        Slices::new(shape, parts),
        parts.windows.len * shape.lanes,
        operands,
        tables.address(parts.windows),
        tables.address(parts.codes),
        tables.address(parts.lines),
        columns
    )?;
    launch!(
        Tiles(shape),
        parts.tiles.len,
        later,
        tables.address(parts.tiles),
        tables.address(parts.tile_rows),
        tables.address(parts.row_ends),
        columns
    )?;
    launch!(
        LongRows(shape),
        (long_rows.len * WARP).div_ceil(THREADS),
        later,
        tables.address(long_rows),
        long_rows.len as u64
    )
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Operands {
    alpha: Complex64,
    beta: Complex64,
    scale: f64,
    values: u64,
    x: u64,
    wide_x: u64,
    y: u64,
    pieces: u64,
    rows: u32,
    width: u32,
}

/// The operands, and the kernel's other arguments in the order of its source.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C, packed)]
struct Arguments<const N: usize> {
    operands: Operands,
    others: [u64; N],
}

/// The parameters of `operands.cuh`.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Shape {
    scalar: ElementType,
    stored: ElementType,
    conjugates: bool,
    lanes: usize,
    width: usize,
}

impl Shape {
    fn new(job: &Product, stored: ElementType) -> Self {
        let scalar = job.y.element();
        let offsets = job.x.address() | job.y.address() | (job.width * scalar.size()) as u64;
        let width = (1 << (offsets | VECTOR_BYTES as u64).trailing_zeros()) / scalar.size();
        let lanes = (job.width / width).next_power_of_two().min(MAX_LANES);
        Self { scalar, stored, conjugates: job.conjugates && scalar != scalar.real(), lanes, width }
    }

    fn is_vector(self) -> bool {
        self.lanes * self.width == 1
    }

    fn name(self, format: &str) -> String {
        let routine = if self.is_vector() { "spmv" } else { "spmm" };
        format!("{routine}_{format}_{}", short_name(self.scalar))
    }

    fn parameters(self) -> Parameters {
        scalar_parameters(self.scalar)
            .element("Stored", self.stored)
            .flag("CONJUGATES", self.conjugates)
            .int("LANES", self.lanes)
            .int("WIDTH", self.width)
    }

    /// What an entry and its part of `x` take of a thread's registers while they are in flight.
    fn entry_bytes(self) -> usize {
        self.stored.size() + self.width * self.scalar.size()
    }
}

#[derive(Clone, PartialEq, Eq, Hash)]
struct Diagonals {
    shape: Shape,
    round: usize,
}

impl Diagonals {
    /// The rounds have equal sizes, so that the last one is nearly full.
    fn new(shape: Shape, parts: &Parts) -> Self {
        let mean = parts.diagonals.len.div_ceil(parts.bands.len.max(1)).max(1);
        // Longer ones would cost more in registers than they gain.
        let longest = (144 / shape.entry_bytes()).min(9);
        Self { shape, round: mean.div_ceil(mean.div_ceil(longest)) }
    }
}

impl Kernel for Diagonals {
    type Arguments = Arguments<3>;
    const SOURCES: &[Source] = &[SCALAR, OPERANDS, source!("diagonals.cu")];

    fn name(&self) -> String {
        self.shape.name("diagonals")
    }

    fn parameters(&self) -> Parameters {
        self.shape.parameters().int("ROUND", self.round)
    }
}

#[derive(Clone, PartialEq, Eq, Hash)]
struct Slices {
    shape: Shape,
    stages: bool,
}

impl Slices {
    fn new(shape: Shape, parts: &Parts) -> Self {
        Self { shape, stages: shape.is_vector() && parts.census.has(Coding::Gathered) }
    }
}

impl Kernel for Slices {
    type Arguments = Arguments<4>;
    const SOURCES: &[Source] = &[SCALAR, OPERANDS, source!("slices.cu")];

    fn name(&self) -> String {
        self.shape.name("slices")
    }

    fn parameters(&self) -> Parameters {
        self.shape.parameters().int("ROUND", 4).flag("STAGES", self.stages)
    }

    /// A block that stages `x` waits at a barrier, so it needs more neighbours.
    fn min_blocks(&self) -> usize {
        match self.shape.is_vector() && self.shape.scalar.size() <= 8 {
            true if self.stages => 8,
            true => 6,
            false => 4,
        }
    }

    fn shared_bytes(&self) -> usize {
        if self.stages { GPU_GATHERED_BYTES } else { 0 }
    }
}

#[derive(Clone, PartialEq, Eq, Hash)]
struct Tiles(Shape);

impl Kernel for Tiles {
    type Arguments = Arguments<4>;
    const SOURCES: &[Source] = &[SCALAR, OPERANDS, source!("tiles.cu")];

    fn name(&self) -> String {
        self.0.name("tiles")
    }

    fn parameters(&self) -> Parameters {
        let round = 240 / (size_of::<u32>() + self.0.entry_bytes());
        self.0.parameters().int("ROUND", round.min(12))
    }

    /// Few, since a block lasts as long as its busiest warp.
    fn threads(&self) -> usize {
        2 * WARP
    }

    fn min_blocks(&self) -> usize {
        14
    }
}

#[derive(Clone, PartialEq, Eq, Hash)]
struct LongRows(Shape);

impl Kernel for LongRows {
    type Arguments = Arguments<2>;
    const SOURCES: &[Source] = &[SCALAR, OPERANDS, source!("long_rows.cu")];

    fn name(&self) -> String {
        self.0.name("long_rows")
    }

    fn parameters(&self) -> Parameters {
        self.0.parameters()
    }
}

#[derive(Clone, PartialEq, Eq, Hash)]
struct ScaleY(Shape);

impl Kernel for ScaleY {
    type Arguments = Arguments<0>;
    const SOURCES: &[Source] = &[SCALAR, OPERANDS, source!("scale_y.cu")];

    fn name(&self) -> String {
        self.0.name("scale_y")
    }

    fn parameters(&self) -> Parameters {
        self.0.parameters()
    }
}

#[cfg(test)]
mod tests {
    use ElementType::{ComplexF16, ComplexF64, F32};
    use warpmath_runtime::cuda::compile_for_every_architecture;

    use super::*;

    #[test]
    #[ignore = "needs NVRTC"]
    fn kernels_compile() -> Result<()> {
        let block = Shape { scalar: F32, stored: F32, conjugates: false, lanes: 2, width: 4 };
        let vector =
            Shape { scalar: ComplexF64, stored: ComplexF16, conjugates: true, lanes: 1, width: 1 };
        for shape in [block, vector] {
            compile_for_every_architecture(&Diagonals { shape, round: 7 })?;
            compile_for_every_architecture(&Slices { shape, stages: shape.is_vector() })?;
            compile_for_every_architecture(&Tiles(shape))?;
            compile_for_every_architecture(&LongRows(shape))?;
            compile_for_every_architecture(&ScaleY(shape))?;
        }
        Ok(())
    }
}
