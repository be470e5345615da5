//! The kernels of a product as the CUDA runtime sees them: their arguments, and what they are
//! specialised to.

use bytemuck::{Pod, Zeroable};
use warpmath_device::Complex64;
use warpmath_runtime::ElementType;
use warpmath_runtime::cuda::{
    CudaLayout, Kernel, Parameters, REDUCE, SCALAR, Source, VECTOR_BYTES, cuda_struct, source,
};

use super::RECORDS;
use super::tuning::{
    CSR_MIN_BLOCKS, CSR_ROUND_BYTES, CSR_SHORT_ROW, CSR_THREADS, DIA_ROUND_BYTES, MAX_CSR_ROUND,
    MAX_DIA_ROUND, MAX_LANES, SELL_MIN_BLOCKS, SELL_ROUND, SELL_SPMV_MIN_BLOCKS,
    SELL_STAGING_MIN_BLOCKS, SMALL_MAX_TERMS, SMALL_ROUND, SMALL_SPMM_BYTES, SMALL_SPMM_ROUND,
};
use crate::common::cuda::WIDE;
use crate::spmv::Product;
use crate::spmv::plan::FormatLayout;
use crate::spmv::plan::csr_adaptive::{LongRow, ROW_BLOCK_ENTRIES, RowBlock, RowBlockSize};
use crate::spmv::plan::dia::{BAND_ROWS, Band, Diagonal};
use crate::spmv::plan::sell::{ColumnCoding, SEGMENT, Window};
use crate::spmv::plan::tuning::GPU_GATHERED_BYTES;

const OPERANDS: Source = source!("operands.cuh");
const DIA: Source = source!("dia.cuh");
const ROW_BLOCKS: Source = source!("row_blocks.cuh");
/// The default size of a block, which all kernels here but CSR-adaptive have.
pub(super) const THREADS: usize = 256;

/// The arguments that all kernels of a product share. `operands.cuh` explains them.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(super) struct Operands {
    pub alpha: Complex64,
    pub beta: Complex64,
    pub scale: f64,
    pub values: u64,
    pub x: u64,
    pub wide_x: u64,
    pub y: u64,
    pub pieces: u64,
    pub rows: u32,
    pub width: u32,
}

cuda_struct!(Operands { alpha, beta, scale, values, x, wide_x, y, pieces, rows, width });

/// Declares the arguments of a kernel: the operands, and then addresses and counts.
macro_rules! arguments {
    ($name:ident { $($field:ident),* }) => {
        #[derive(Clone, Copy, Pod, Zeroable)]
        #[repr(C)]
        pub(super) struct $name {
            pub operands: Operands,
            $(pub $field: u64,)*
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
    counters
});
arguments!(ScaleYArguments {});

/// What every kernel of a product is compiled for: the parameters of `operands.cuh`.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Specialization {
    scalar: ElementType,
    stored: ElementType,
    conjugates: bool,
    pub lanes: usize,
    pub width: usize,
}

impl Specialization {
    pub fn new(job: &Product, stored: ElementType) -> Self {
        let scalar = job.y.element();
        let offsets = job.x.address() | job.y.address() | (job.width * scalar.size()) as u64;
        let width = (1 << (offsets | VECTOR_BYTES as u64).trailing_zeros()) / scalar.size();
        let lanes = (job.width / width).next_power_of_two().min(MAX_LANES);
        Self { scalar, stored, conjugates: job.conjugates && scalar != scalar.real(), lanes, width }
    }

    /// The number of groups of columns in a block of so many `columns`.
    pub fn groups(self, columns: usize) -> usize {
        columns.div_ceil(self.lanes * self.width)
    }

    /// With few enough lanes that the sums of a row block fit shared memory. Fewer still make more
    /// blocks with shorter runs of entries, so they are halved until there are `enough` groups.
    pub fn for_small_matrix(mut self, columns: usize, enough: usize) -> Self {
        self.lanes = self.lanes.min(SMALL_SPMM_BYTES / (self.width * self.scalar.size()));
        while self.lanes > 1 && self.groups(columns) < enough && self.lanes * self.width > 2 {
            self.lanes /= 2;
        }
        self
    }

    pub fn is_vector(self) -> bool {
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
pub(super) struct DiaKernel {
    spec: Specialization,
    round: usize,
}

impl DiaKernel {
    /// The rounds have equal sizes, so that the last one is nearly full.
    pub fn new(spec: Specialization, layout: &FormatLayout) -> Self {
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
    const SOURCES: &[Source] = &[SCALAR, REDUCE, WIDE, OPERANDS, RECORDS, DIA, source!("dia.cu")];

    fn name(&self) -> String {
        self.spec.name("dia")
    }

    fn parameters(&self) -> Parameters {
        self.declare(self.spec.parameters::<Self::Arguments>())
    }
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct SmallKernel {
    pub dia: DiaKernel,
    pub has_bands: bool,
}

impl Kernel for SmallKernel {
    type Arguments = SmallArguments;
    const SOURCES: &[Source] = &[
        SCALAR,
        REDUCE,
        WIDE,
        OPERANDS,
        RECORDS,
        DIA,
        ROW_BLOCKS,
        source!("csr_stream.cuh"),
        source!("nonzero_split.cuh"),
        source!("small.cu"),
    ];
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
            .int("ROUND", if self.dia.spec.is_vector() { SMALL_ROUND } else { SMALL_SPMM_ROUND })
            .int("MAX_TERMS", SMALL_MAX_TERMS)
    }

    fn shared_bytes(&self) -> usize {
        let spec @ Specialization { scalar, stored, lanes, width, .. } = self.dia.spec;
        if spec.is_vector() {
            return ROW_BLOCK_ENTRIES * scalar.size();
        }
        // The parts of `Staged` in `nonzero_split.cuh`.
        let staged = |RowBlockSize { rows, entries }| {
            (rows * lanes + THREADS) * width * scalar.size()
                + entries * (stored.size() + size_of::<u32>())
                + rows * (size_of::<u32>() + size_of::<u16>())
        };
        staged(RowBlockSize::SMALL)
            .max(staged(RowBlockSize { rows: 1, entries: ROW_BLOCK_ENTRIES }))
    }
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct SellKernel {
    spec: Specialization,
    /// True if blocks copy the gathered segments of `x` to shared memory.
    stages: bool,
}

impl SellKernel {
    pub fn new(spec: Specialization, layout: &FormatLayout) -> Self {
        Self { spec, stages: spec.is_vector() && layout.nnz.has(ColumnCoding::Gathered) }
    }
}

impl Kernel for SellKernel {
    type Arguments = SellArguments;
    const SOURCES: &[Source] = &[SCALAR, REDUCE, WIDE, OPERANDS, RECORDS, source!("sell.cu")];

    fn name(&self) -> String {
        self.spec.name("sell")
    }

    fn parameters(&self) -> Parameters {
        self.spec
            .parameters::<Self::Arguments>()
            .layout::<Window>("Window")
            .enumeration::<ColumnCoding>()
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
pub(super) struct CsrAdaptiveKernel(pub Specialization);

impl Kernel for CsrAdaptiveKernel {
    type Arguments = CsrAdaptiveArguments;
    const SOURCES: &[Source] =
        &[SCALAR, REDUCE, WIDE, OPERANDS, ROW_BLOCKS, source!("csr_adaptive.cu")];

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
pub(super) struct LongRowsKernel(pub Specialization);

impl Kernel for LongRowsKernel {
    type Arguments = LongRowsArguments;
    const SOURCES: &[Source] =
        &[SCALAR, REDUCE, WIDE, OPERANDS, ROW_BLOCKS, source!("long_rows.cu")];

    fn name(&self) -> String {
        self.0.name("long_rows")
    }

    fn parameters(&self) -> Parameters {
        self.0.parameters::<Self::Arguments>().layout::<LongRow>("LongRow")
    }
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct ScaleYKernel(pub Specialization);

impl Kernel for ScaleYKernel {
    type Arguments = ScaleYArguments;
    const SOURCES: &[Source] = &[SCALAR, REDUCE, WIDE, OPERANDS, source!("scale_y.cu")];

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
    use warpmath_device::Result;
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
            let dia = DiaKernel { spec, round: 7 };
            compile_for_every_architecture(&dia)?;
            compile_for_every_architecture(&SmallKernel { dia, has_bands: true })?;
            compile_for_every_architecture(&SellKernel { spec, stages: spec.is_vector() })?;
            compile_for_every_architecture(&CsrAdaptiveKernel(spec))?;
            compile_for_every_architecture(&LongRowsKernel(spec))?;
            compile_for_every_architecture(&ScaleYKernel(spec))?;
        }
        Ok(())
    }
}
