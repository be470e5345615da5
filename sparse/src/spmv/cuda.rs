//! The product on a GPU: one launch for each format that the matrix has, and one for the sums of
//! its long rows. A small matrix times a vector is one launch in all.

pub(super) mod tuning;

use bytemuck::{Pod, Zeroable};
use warpmath_device::{Complex64, Result};
use warpmath_runtime::cuda::{
    CudaLayout, Kernel, Parameters, REDUCE, SCALAR, Source, Stream, VECTOR_BYTES, WARP,
    cuda_struct, source,
};
use warpmath_runtime::{ElementType, ensure};

use crate::common::cuda::WIDE;
use crate::spmv::plan::csr_adaptive::{LongRow, ROW_BLOCK_ENTRIES, RowBlock, RowBlockSize};
use crate::spmv::plan::dia::{BAND_ROWS, Band, Diagonal};
use crate::spmv::plan::sell::{ColumnCoding, SEGMENT, Window};
use crate::spmv::plan::tuning::GPU_GATHERED_BYTES;
use crate::spmv::plan::{Format, FormatLayout, WINDOW_ROWS};
use crate::spmv::{DeviceMatrix, Product, Scratch};
use tuning::{
    CSR_MIN_BLOCKS, CSR_ROUND_BYTES, CSR_SHORT_ROW, CSR_THREADS, DIA_ROUND_BYTES, MAX_CSR_ROUND,
    MAX_DIA_ROUND, MAX_LANES, SELL_MIN_BLOCKS, SELL_ROUND, SELL_SPMV_MIN_BLOCKS,
    SELL_STAGING_MIN_BLOCKS, SMALL_MAX_TERMS, SMALL_ROUND,
};

const OPERANDS: Source = source!("cuda/operands.cuh");
const DIA: Source = source!("cuda/dia.cuh");
const ROW_BLOCKS: Source = source!("cuda/row_blocks.cuh");
/// The default size of a block, which all kernels here but CSR-adaptive have.
const THREADS: usize = 256;

/// # Safety
/// The stream must have acquired the arrays, which fit the matrix.
pub(crate) unsafe fn run(
    stream: &Stream,
    matrix: &DeviceMatrix,
    job: Product,
    scratch: Scratch,
) -> Result<()> {
    let (Format { tables, layout }, values) = (&matrix.format, matrix.values.view());
    ensure!(
        i32::try_from(job.width).is_ok(),
        TooLarge,
        "spmm: `x` has {} columns; expected at most {}",
        job.width,
        i32::MAX
    );
    let spec = Specialization::new(&job, values.element());
    let operands = Operands {
        alpha: job.alpha,
        beta: job.beta,
        scale: matrix.scale,
        values: values.address(),
        x: job.x.address(),
        wide_x: scratch.wide_x.address(),
        y: job.y.address(),
        pieces: scratch.pieces.address(),
        rows: layout.shape[0] as u32,
        width: job.width as u32,
    };
    let beta = if layout.csr_adds_to_y() { Complex64::ONE } else { job.beta };
    let later = Operands { beta, ..operands };
    let (inputs, outputs) =
        ([&tables.view(), &values, job.x, scratch.wide_x], [&*job.y, scratch.pieces]);
    let inputs = &inputs[..if operands.x == operands.wide_x { 3 } else { 4 }];
    let groups = job.width.div_ceil(spec.lanes * spec.width);
    macro_rules! launch {
        ($kernel:expr, $blocks:expr, $arguments:expr) => {{
            let (kernel, blocks, arguments) = ($kernel, $blocks * groups, $arguments);
            // SAFETY: the format refers only to its own tables and to the rows and columns of the
            // matrix.
            unsafe { stream.launch(&kernel, blocks, &arguments, inputs, &outputs) }
        }};
    }
    if layout.omits_empty_rows {
        let blocks = (layout.shape[0] * spec.lanes).div_ceil(THREADS);
        launch!(ScaleYKernel(spec), blocks, ScaleYArguments { operands })?;
    }
    let operands = if layout.omits_empty_rows { later } else { operands };
    let columns = tables.address(layout.columns);

    let dia = DiaArguments {
        operands,
        bands: tables.address(layout.bands),
        count: layout.bands.len as u64,
        diagonals: tables.address(layout.diagonals),
    };
    let blocks = (layout.bands.len * BAND_ROWS * spec.lanes).div_ceil(THREADS);
    if layout.is_small && spec.is_vector() && layout.row_blocks.len > 0 {
        let small = SmallArguments {
            operands,
            bands: dia.bands,
            band_count: dia.count,
            diagonals: dia.diagonals,
            row_blocks: tables.address(layout.row_blocks),
            row_block_count: layout.row_blocks.len as u64,
            csr_rows: tables.address(layout.csr_rows),
            row_ends: tables.address(layout.row_ends),
            columns,
            long_rows: tables.address(layout.long_rows),
            long_row_count: layout.long_rows.len as u64,
            counter: if layout.long_rows.len > 0 { stream.grid_scratch()?.counters } else { 0 },
        };
        let kernel = SmallKernel { dia: DiaKernel::new(spec, layout), has_bands: blocks > 0 };
        return launch!(kernel, blocks + layout.row_blocks.len, small);
    }
    launch!(DiaKernel::new(spec, layout), blocks, dia)?;

    let sell = SellArguments {
        operands,
        windows: tables.address(layout.windows),
        codes: tables.address(layout.codes),
        segments: tables.address(layout.segments),
        columns,
    };
    launch!(SellKernel::new(spec, layout), layout.windows.len * spec.lanes, sell)?;

    let csr_adaptive = CsrAdaptiveArguments {
        operands: later,
        row_blocks: tables.address(layout.row_blocks),
        csr_rows: tables.address(layout.csr_rows),
        row_ends: tables.address(layout.row_ends),
        columns,
    };
    launch!(CsrAdaptiveKernel(spec), layout.row_blocks.len, csr_adaptive)?;

    let long_rows = LongRowsArguments {
        operands: later,
        long_rows: tables.address(layout.long_rows),
        count: layout.long_rows.len as u64,
    };
    launch!(LongRowsKernel(spec), (layout.long_rows.len * WARP).div_ceil(THREADS), long_rows)
}

/// The arguments that all kernels of a product share. `operands.cuh` explains them.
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

cuda_struct!(Operands { alpha, beta, scale, values, x, wide_x, y, pieces, rows, width });

/// Declares the arguments of a kernel: the operands, and then addresses and counts.
macro_rules! arguments {
    ($name:ident { $($field:ident),* }) => {
        #[derive(Clone, Copy, Pod, Zeroable)]
        #[repr(C)]
        struct $name {
            operands: Operands,
            $($field: u64,)*
        }

        cuda_struct!($name { operands $(, $field)* });
    };
}

arguments!(DiaArguments { bands, count, diagonals });
arguments!(SellArguments { windows, codes, segments, columns });
arguments!(CsrAdaptiveArguments { row_blocks, csr_rows, row_ends, columns });
arguments!(LongRowsArguments { long_rows, count });
arguments!(SmallArguments {
    bands,
    band_count,
    diagonals,
    row_blocks,
    row_block_count,
    csr_rows,
    row_ends,
    columns,
    long_rows,
    long_row_count,
    counter
});
arguments!(ScaleYArguments {});

/// What every kernel of a product is compiled for: the parameters of `operands.cuh`.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Specialization {
    scalar: ElementType,
    stored: ElementType,
    conjugates: bool,
    lanes: usize,
    width: usize,
}

impl Specialization {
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
        format!("{routine}_{format}_{}", self.scalar.short_name())
    }

    fn parameters<Arguments: CudaLayout>(self) -> Parameters {
        Parameters::new()
            .layout::<Arguments>("Arguments")
            .scalar(self.scalar)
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
struct DiaKernel {
    spec: Specialization,
    round: usize,
}

impl DiaKernel {
    /// The rounds have equal sizes, so that the last one is nearly full.
    fn new(spec: Specialization, layout: &FormatLayout) -> Self {
        let mean = layout.diagonals.len.div_ceil(layout.bands.len.max(1)).max(1);
        let longest = (DIA_ROUND_BYTES / spec.entry_bytes()).min(MAX_DIA_ROUND);
        Self { spec, round: mean.div_ceil(mean.div_ceil(longest)) }
    }

    /// Adds the parameters of `dia.cuh`.
    fn declare(&self, parameters: Parameters) -> Parameters {
        let parameters = parameters.layout::<Band>("Band").layout::<Diagonal>("Diagonal");
        parameters.int("BAND_ROWS", BAND_ROWS).int("DIA_ROUND", self.round)
    }
}

impl Kernel for DiaKernel {
    type Arguments = DiaArguments;
    const SOURCES: &[Source] = &[SCALAR, REDUCE, WIDE, OPERANDS, DIA, source!("cuda/dia.cu")];

    fn name(&self) -> String {
        self.spec.name("dia")
    }

    fn parameters(&self) -> Parameters {
        self.declare(self.spec.parameters::<Self::Arguments>())
    }
}

#[derive(Clone, PartialEq, Eq, Hash)]
struct SmallKernel {
    dia: DiaKernel,
    has_bands: bool,
}

impl Kernel for SmallKernel {
    type Arguments = SmallArguments;
    const SOURCES: &[Source] =
        &[SCALAR, REDUCE, WIDE, OPERANDS, DIA, ROW_BLOCKS, source!("cuda/small.cu")];
    const STARTS_EARLY: bool = true;

    fn name(&self) -> String {
        self.dia.spec.name("small")
    }

    fn parameters(&self) -> Parameters {
        const { assert!(RowBlockSize::SMALL.rows <= THREADS) };
        (self.dia.declare(self.dia.spec.parameters::<Self::Arguments>()))
            .layout::<RowBlock>("RowBlock")
            .layout::<LongRow>("LongRow")
            .flag("HAS_BANDS", self.has_bands)
            .int("ROW_BLOCK_ENTRIES", ROW_BLOCK_ENTRIES)
            .int("ROUND", SMALL_ROUND)
            .int("MAX_TERMS", SMALL_MAX_TERMS)
    }

    fn shared_bytes(&self) -> usize {
        (ROW_BLOCK_ENTRIES + 1) * self.dia.spec.scalar.size()
    }
}

#[derive(Clone, PartialEq, Eq, Hash)]
struct SellKernel {
    spec: Specialization,
    /// True if blocks copy the gathered segments of `x` to shared memory.
    stages: bool,
}

impl SellKernel {
    fn new(spec: Specialization, layout: &FormatLayout) -> Self {
        Self { spec, stages: spec.is_vector() && layout.nnz.has(ColumnCoding::Gathered) }
    }
}

impl Kernel for SellKernel {
    type Arguments = SellArguments;
    const SOURCES: &[Source] = &[SCALAR, REDUCE, WIDE, OPERANDS, source!("cuda/sell.cu")];

    fn name(&self) -> String {
        self.spec.name("sell")
    }

    fn parameters(&self) -> Parameters {
        self.spec
            .parameters::<Self::Arguments>()
            .layout::<Window>("Window")
            .enumeration::<ColumnCoding>()
            .int("WINDOW_ROWS", WINDOW_ROWS)
            .int("SEGMENT", SEGMENT)
            .int("ROUND", SELL_ROUND)
            .flag("STAGES", self.stages)
    }

    fn min_blocks(&self) -> usize {
        match self.spec.is_vector() && self.spec.scalar.size() <= 8 {
            true if self.stages => SELL_STAGING_MIN_BLOCKS,
            true => SELL_SPMV_MIN_BLOCKS,
            false => SELL_MIN_BLOCKS,
        }
    }

    fn shared_bytes(&self) -> usize {
        if self.stages { GPU_GATHERED_BYTES } else { 0 }
    }
}

#[derive(Clone, PartialEq, Eq, Hash)]
struct CsrAdaptiveKernel(Specialization);

impl Kernel for CsrAdaptiveKernel {
    type Arguments = CsrAdaptiveArguments;
    const SOURCES: &[Source] =
        &[SCALAR, REDUCE, WIDE, OPERANDS, ROW_BLOCKS, source!("cuda/csr_adaptive.cu")];

    fn name(&self) -> String {
        self.0.name("csr_adaptive")
    }

    fn parameters(&self) -> Parameters {
        let round = CSR_ROUND_BYTES / (size_of::<u32>() + self.0.entry_bytes());
        self.0
            .parameters::<Self::Arguments>()
            .layout::<RowBlock>("RowBlock")
            .int("SHORT_ROW", CSR_SHORT_ROW)
            .int("ROUND", round.min(MAX_CSR_ROUND))
    }

    fn threads(&self) -> usize {
        CSR_THREADS
    }

    fn min_blocks(&self) -> usize {
        CSR_MIN_BLOCKS
    }
}

#[derive(Clone, PartialEq, Eq, Hash)]
struct LongRowsKernel(Specialization);

impl Kernel for LongRowsKernel {
    type Arguments = LongRowsArguments;
    const SOURCES: &[Source] =
        &[SCALAR, REDUCE, WIDE, OPERANDS, ROW_BLOCKS, source!("cuda/long_rows.cu")];

    fn name(&self) -> String {
        self.0.name("long_rows")
    }

    fn parameters(&self) -> Parameters {
        self.0.parameters::<Self::Arguments>().layout::<LongRow>("LongRow")
    }
}

#[derive(Clone, PartialEq, Eq, Hash)]
struct ScaleYKernel(Specialization);

impl Kernel for ScaleYKernel {
    type Arguments = ScaleYArguments;
    const SOURCES: &[Source] = &[SCALAR, REDUCE, WIDE, OPERANDS, source!("cuda/scale_y.cu")];

    fn name(&self) -> String {
        self.0.name("scale_y")
    }

    fn parameters(&self) -> Parameters {
        self.0.parameters::<Self::Arguments>()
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
        let block =
            Specialization { scalar: F32, stored: F32, conjugates: false, lanes: 2, width: 4 };
        let vector = Specialization {
            scalar: ComplexF64,
            stored: ComplexF16,
            conjugates: true,
            lanes: 1,
            width: 1,
        };
        for spec in [block, vector] {
            compile_for_every_architecture(&DiaKernel { spec, round: 7 })?;
            compile_for_every_architecture(&SellKernel { spec, stages: spec.is_vector() })?;
            compile_for_every_architecture(&CsrAdaptiveKernel(spec))?;
            compile_for_every_architecture(&LongRowsKernel(spec))?;
            compile_for_every_architecture(&ScaleYKernel(spec))?;
        }
        let dia = DiaKernel { spec: vector, round: 7 };
        compile_for_every_architecture(&SmallKernel { dia, has_bands: true })
    }
}
