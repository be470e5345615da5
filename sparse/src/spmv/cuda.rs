//! The product on a GPU: one launch for each format that the matrix has, and one for the sums of
//! its long rows. A small matrix is one launch in all.

mod kernels;
pub(super) mod tuning;

use warpmath_device::{Complex64, Result};
use warpmath_runtime::cuda::{GridScratch, Source, Stream, WARP, source};
use warpmath_runtime::ensure;

use crate::spmv::plan::Format;
use crate::spmv::plan::dia::BAND_ROWS;
use crate::spmv::{DeviceMatrix, Product, Scratch};
use kernels::*;

/// The records of the formats, for the kernels that read or write them.
pub(super) const RECORDS: Source = source!("cuda/records.cuh");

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
    let enough = stream.properties().multiprocessors / layout.row_blocks.len.max(1);
    let small = spec.for_small_matrix(job.width, enough);
    let is_small = layout.is_small
        && layout.row_blocks.len > 0
        && small.groups(job.width) <= GridScratch::COUNTERS;
    let spec = if is_small { small } else { spec };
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
    let (inputs, outputs) =
        ([&tables.view(), &values, job.x, scratch.wide_x], [&*job.y, scratch.pieces]);
    let inputs = &inputs[..if operands.x == operands.wide_x { 3 } else { 4 }];
    macro_rules! launch {
        ($kernel:expr, $blocks:expr, $arguments:expr) => {{
            let (kernel, blocks, arguments) =
                ($kernel, $blocks * spec.groups(job.width), $arguments);
            // SAFETY: the format refers only to its own tables and to the rows and columns of the
            // matrix.
            unsafe { stream.launch(&kernel, blocks, &arguments, inputs, &outputs) }
        }};
    }
    if layout.omits_empty_rows {
        let blocks = (layout.shape[0] * spec.lanes).div_ceil(THREADS);
        launch!(ScaleYKernel(spec), blocks, ScaleYArguments { operands })?;
    }
    let beta = if layout.omits_empty_rows { Complex64::ONE } else { job.beta };
    let operands = Operands { beta, ..operands };
    let columns = tables.address(layout.columns);

    let dia = DiaArguments {
        operands,
        bands: tables.address(layout.bands),
        count: layout.bands.len as u64,
        diagonals: tables.address(layout.diagonals),
    };
    let blocks = (layout.bands.len * BAND_ROWS * spec.lanes).div_ceil(THREADS);
    if is_small {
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
            counters: if layout.long_rows.len > 0 { stream.grid_scratch()?.counters } else { 0 },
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
        operands,
        row_blocks: tables.address(layout.row_blocks),
        csr_rows: tables.address(layout.csr_rows),
        row_ends: tables.address(layout.row_ends),
        columns,
    };
    launch!(CsrAdaptiveKernel(spec), layout.row_blocks.len, csr_adaptive)?;

    let long_rows = LongRowsArguments {
        operands,
        long_rows: tables.address(layout.long_rows),
        count: layout.long_rows.len as u64,
    };
    launch!(LongRowsKernel(spec), (layout.long_rows.len * WARP).div_ceil(THREADS), long_rows)
}
