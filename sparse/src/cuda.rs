//! Launches products on a GPU.

use bytemuck::{Pod, Zeroable};
use warpmath_device::Result;
use warpmath_device::backend::cuda::{Kernel, Parameters, Source, Stream};
use warpmath_device::backend::{Backend, ElementType, Purpose, RawArray, RawView};

use crate::plan::diagonals::SLICE_ROWS;
use crate::plan::tiles::TILE_ENTRIES;
use crate::stored::{Spmv, Stored, StoredDiagonals, StoredTiles};

const VECTORS: Source = Source::new("vectors.cuh", include_str!("cuda/vectors.cuh"));
const WARP: usize = 32;
/// More diagonals in flight would cost more in registers than they gain.
const MAX_ROUND: usize = 9;

/// The matrix and the vectors hold one type, and fit each other.
pub(crate) fn spmv(stream: &Stream, stored: &Stored, job: Spmv) -> Result<()> {
    let vectors = Vectors {
        alpha: job.alpha,
        x: job.x.address(),
        beta: job.beta,
        y: job.y.address(),
        rows: job.y.layout().count(),
    };
    match stored {
        Stored::Diagonals(matrix) => multiply_diagonals(stream, matrix, vectors, job),
        Stored::Tiles(matrix) => multiply_tiles(stream, matrix, vectors, job),
    }
}

fn multiply_diagonals(
    stream: &Stream,
    matrix: &StoredDiagonals,
    vectors: Vectors,
    job: Spmv,
) -> Result<()> {
    let parts = [&matrix.starts, &matrix.diagonals, &matrix.values].map(RawArray::view);
    let [starts, diagonals, values] = &parts;
    let per_slice =
        values.layout().count().div_ceil(vectors.rows.next_multiple_of(SLICE_ROWS).max(1));
    // Rounds of equal size, so that the last one is nearly full.
    let kernel = MultiplyDiagonals {
        real: job.y.element(),
        round: per_slice.div_ceil(per_slice.div_ceil(MAX_ROUND).max(1)).max(1),
    };
    let arguments = Arguments { vectors, parts: parts.each_ref().map(RawView::address) };
    let blocks = vectors.rows.div_ceil(kernel.threads());
    // SAFETY: the format refers only to its own arrays and to the rows and columns of the matrix.
    unsafe {
        stream.launch(&kernel, blocks, &arguments, &[starts, diagonals, values, job.x], &[job.y])
    }
}

fn multiply_tiles(
    stream: &Stream,
    matrix: &StoredTiles,
    vectors: Vectors,
    job: Spmv,
) -> Result<()> {
    let real = job.y.element();
    let mut pieces =
        RawArray::new("spmv", Backend::Cuda(stream), real, &[matrix.pieces], Purpose::Workspace)?;
    let [tiles, row_ends, columns, values, long_rows] = &[
        &matrix.tiles.memory,
        &matrix.row_ends,
        &matrix.columns,
        &matrix.values,
        &matrix.long_rows.memory,
    ]
    .map(RawArray::view);
    let sums = pieces.view().address();

    let parts = [tiles.address(), row_ends.address(), columns.address(), values.address(), sums];
    let (inputs, pieces) = ([tiles, row_ends, columns, values, job.x], &pieces.view_mut());
    // SAFETY: the format refers only to its own arrays and to the rows and columns of the matrix.
    unsafe {
        stream.launch(
            &MultiplyTiles { real },
            matrix.tiles.count,
            &Arguments { vectors, parts },
            &inputs,
            &[job.y, pieces],
        )
    }?;

    let (kernel, count) = (AddLongRows { real }, matrix.long_rows.count);
    let arguments = Arguments { vectors, parts: [long_rows.address(), count as u64, sums] };
    // SAFETY: as above.
    unsafe {
        stream.launch(
            &kernel,
            count.div_ceil(kernel.threads() / WARP),
            &arguments,
            &[long_rows, pieces],
            &[job.y],
        )
    }
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Vectors {
    alpha: f64,
    x: u64,
    beta: f64,
    y: u64,
    rows: usize,
}

/// The vectors, and the kernel's other arguments in the order of its source.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C, packed)]
struct Arguments<const N: usize> {
    vectors: Vectors,
    parts: [u64; N],
}

#[derive(Clone, PartialEq, Eq, Hash)]
struct MultiplyDiagonals {
    real: ElementType,
    /// The diagonals whose loads are in flight together.
    round: usize,
}

impl Kernel for MultiplyDiagonals {
    type Arguments = Arguments<3>;
    const SOURCES: &[Source] =
        &[VECTORS, Source::new("diagonals.cu", include_str!("cuda/diagonals.cu"))];

    fn name(&self) -> String {
        format!("spmv_diagonals_{}", self.real)
    }

    fn parameters(&self) -> Parameters {
        Parameters::new().element("Real", self.real).int("ROUND", self.round)
    }
}

#[derive(Clone, PartialEq, Eq, Hash)]
struct MultiplyTiles {
    real: ElementType,
}

impl Kernel for MultiplyTiles {
    type Arguments = Arguments<5>;
    const SOURCES: &[Source] = &[VECTORS, Source::new("tiles.cu", include_str!("cuda/tiles.cu"))];

    fn name(&self) -> String {
        format!("spmv_tiles_{}", self.real)
    }

    fn parameters(&self) -> Parameters {
        Parameters::new().element("Real", self.real).int("TILE_ENTRIES", TILE_ENTRIES)
    }

    fn shared_bytes(&self) -> usize {
        TILE_ENTRIES * self.real.size()
    }
}

#[derive(Clone, PartialEq, Eq, Hash)]
struct AddLongRows {
    real: ElementType,
}

impl Kernel for AddLongRows {
    type Arguments = Arguments<3>;
    const SOURCES: &[Source] =
        &[VECTORS, Source::new("long_rows.cu", include_str!("cuda/long_rows.cu"))];

    fn name(&self) -> String {
        format!("spmv_long_rows_{}", self.real)
    }

    fn parameters(&self) -> Parameters {
        Parameters::new().element("Real", self.real)
    }
}

#[cfg(test)]
mod tests {
    use warpmath_device::backend::cuda::compile_for_every_architecture;

    use super::*;

    #[test]
    #[ignore = "needs NVRTC"]
    fn kernels_compile() -> Result<()> {
        for real in [ElementType::F32, ElementType::F64] {
            compile_for_every_architecture(&MultiplyDiagonals { real, round: 7 })?;
            compile_for_every_architecture(&MultiplyTiles { real })?;
            compile_for_every_architecture(&AddLongRows { real })?;
        }
        Ok(())
    }
}
