//! Builds the formats of a matrix that is on a GPU already, without a copy to the host.
//!
//! One kernel surveys each window, the host lays out the tables, and two kernels fill them.

use bytemuck::{Pod, Zeroable};
use warpmath_device::Result;
use warpmath_runtime::cuda::{
    Kernel, Parameters, Source, Stream, cuda_enum, cuda_struct, forbid_wait, source,
};
use warpmath_runtime::{ElementType, Purpose, RawArray, RawView, RawViewMut};

use super::DeviceMatrix;
use super::cuda::RECORDS;
use super::gather_scatter::NARROWING;
use super::narrowing::scale_for;
use super::plan::dia::{Band, Diagonal};
use super::plan::sell::{ColumnCoding, Window};
use super::plan::survey::{Outline, Placement, Storage, Survey, longest_short_row};
use super::plan::tuning::MAX_DIAGONALS;
use super::plan::{Format, StorageOptions, WINDOW_ROWS};
use crate::device_csr::raw::{ROWS, RawCsr, RowAddresses, download, vector};

/// `stream` must be that of `csr`.
pub(crate) fn build(
    routine: &str,
    stream: &Stream,
    csr: &RawCsr,
    options: StorageOptions,
) -> Result<DeviceMatrix> {
    let _span = tracing::info_span!("plan", routine = "spmv", shape = ?csr.shape()).entered();
    forbid_wait(routine)?;
    let (backend, [rows, _], pattern) = (csr.backend(), csr.shape(), &csr.pattern);
    let of_csr = [&pattern.starts, &pattern.columns, &csr.values].map(RawArray::view);
    // SAFETY: the values are a whole array on this GPU.
    let scale = unsafe { scale_for(routine, backend, &of_csr[2], options.stored) }?;
    let launch = |step, blocks, arguments, inputs: &[&RawView], outputs: &[&RawViewMut]| {
        let kernel = ArrangeKernel { step, from: options.scalar, to: options.stored };
        let inputs = [&of_csr.each_ref(), inputs].concat();
        // SAFETY: a survey writes a record for each window. The other steps write what the outline
        // has made room for, from the same surveys.
        unsafe { stream.launch(&kernel, blocks, &arguments, &inputs, outputs) }
    };

    let windows = rows.div_ceil(WINDOW_ROWS);
    let mut surveys =
        vector(routine, backend, ElementType::U64, windows * size_of::<Survey>() / 8)?;
    let arguments = Arguments {
        csr: pattern.rows().addresses(),
        from: of_csr[2].address(),
        surveys: surveys.view().address(),
        scale,
        rows: rows as u32,
        longest_row: longest_short_row(rows, csr.nnz(), options) as u32,
        ..Arguments::zeroed()
    };
    launch(Step::Look, windows, arguments, &[], &[&surveys.view_mut()])?;
    let found = download::<u64>(routine, backend, &surveys.view())?;
    let fetch_starts = || download(routine, backend, &of_csr[0]);
    let size = (csr.shape(), csr.nnz());
    let Outline { format: Format { mut tables, layout }, placements, run_ends, first_listed_slot } =
        Outline::new(routine, backend, size, options, bytemuck::cast_slice(&found), fetch_starts)?;

    let upload = |words: &[u64]| {
        RawArray::copy_of(routine, backend, &RawView::of_slice(words), Purpose::Workspace)
    };
    let (placements, runs) =
        (upload(bytemuck::cast_slice(&placements))?, upload(&run_ends.concat())?);
    let mut values = vector(routine, backend, options.stored, layout.slots)?;
    let arguments = Arguments {
        placements: placements.view().address(),
        run_ends: runs.view().address(),
        runs: run_ends[0].len(),
        first_listed_slot,
        to: values.view().address(),
        bands: tables.address(layout.bands),
        diagonals: tables.address(layout.diagonals),
        windows: tables.address(layout.windows),
        codes: tables.address(layout.codes),
        columns: tables.address(layout.columns),
        ..arguments
    };
    let inputs = [&surveys.view(), &placements.view(), &runs.view()];
    let outputs = [&tables.view_mut(), &values.view_mut()];
    launch(Step::FillWindows, windows, arguments, &inputs, &outputs)?;
    let blocks = layout.nnz.csr_adaptive.div_ceil(WINDOW_ROWS);
    launch(Step::FillRowBlocks, blocks, arguments, &inputs, &outputs)?;
    Ok(DeviceMatrix { format: Format { tables, layout }, values, scale, options, slots: None })
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
enum Step {
    Look,
    FillWindows,
    FillRowBlocks,
}

cuda_enum!(Step { Look, FillWindows, FillRowBlocks });

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Arguments {
    csr: RowAddresses,
    from: u64,
    surveys: u64,
    placements: u64,
    run_ends: u64,
    runs: usize,
    first_listed_slot: usize,
    to: u64,
    bands: u64,
    diagonals: u64,
    windows: u64,
    codes: u64,
    columns: u64,
    scale: f64,
    rows: u32,
    longest_row: u32,
}

cuda_struct!(Arguments {
    csr,
    from,
    surveys,
    placements,
    run_ends,
    runs,
    first_listed_slot,
    to,
    bands,
    diagonals,
    windows,
    codes,
    columns,
    scale,
    rows,
    longest_row
});

#[derive(Clone, PartialEq, Eq, Hash)]
struct ArrangeKernel {
    step: Step,
    from: ElementType,
    to: ElementType,
}

impl Kernel for ArrangeKernel {
    type Arguments = Arguments;
    const SOURCES: &[Source] = &[ROWS, NARROWING, RECORDS, source!("from_device/arrange.cu")];

    fn name(&self) -> String {
        format!("sparse_{:?}_{}", self.step, self.from.short_name()).to_lowercase()
    }

    fn parameters(&self) -> Parameters {
        Parameters::new()
            .layout::<Arguments>("Arguments")
            .layout::<Survey>("Survey")
            .layout::<Placement>("Placement")
            .layout::<Band>("Band")
            .layout::<Diagonal>("Diagonal")
            .layout::<Window>("Window")
            .element("From", self.from)
            .element("To", self.to)
            .enumeration::<Step>()
            .enumeration::<Storage>()
            .enumeration::<ColumnCoding>()
            .int("STEP", self.step as usize)
            .int("MAX_DIAGONALS", MAX_DIAGONALS)
    }

    fn threads(&self) -> usize {
        WINDOW_ROWS
    }

    fn shared_bytes(&self) -> usize {
        3 * WINDOW_ROWS * size_of::<u32>()
    }
}

#[test]
#[ignore = "needs NVRTC"]
fn kernels_compile() -> Result<()> {
    use ElementType::{ComplexF32, ComplexF64, F32};
    // Every step compiles the text of all of them.
    [(F32, F32), (ComplexF64, ComplexF32)].into_iter().try_for_each(|(from, to)| {
        let kernel = ArrangeKernel { step: Step::FillWindows, from, to };
        warpmath_runtime::cuda::compile_for_every_architecture(&kernel)
    })
}
