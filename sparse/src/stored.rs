//! A matrix in a device's memory, in the format that the analysis chose.

use bytemuck::Pod;
use warpmath_device::backend::{Backend, Purpose, RawArray, RawView, RawViewMut};
use warpmath_device::{AsView, Element, Result};

use crate::csr::Pattern;
use crate::plan::diagonals::Diagonals;
use crate::plan::tiles::Tiles;

#[expect(clippy::large_enum_variant, reason = "there is one for each matrix")]
pub(crate) enum Stored {
    Diagonals(StoredDiagonals),
    Tiles(StoredTiles),
}

/// The fields of [`Diagonals`], and the arranged values.
pub(crate) struct StoredDiagonals {
    pub starts: RawArray,
    pub diagonals: RawArray,
    pub values: RawArray,
}

/// The fields of [`Tiles`], and the entries in the order of the rows.
pub(crate) struct StoredTiles {
    pub tiles: Records,
    pub row_ends: RawArray,
    pub long_rows: Records,
    pub pieces: usize,
    pub columns: RawArray,
    pub values: RawArray,
}

/// An array of structures.
pub(crate) struct Records {
    pub count: usize,
    pub memory: RawArray,
}

/// `y = alpha A x + beta y`, with contiguous vectors.
pub(crate) struct Spmv<'a, 'x, 'y> {
    pub alpha: f64,
    pub x: &'a RawView<'x>,
    pub beta: f64,
    pub y: &'a mut RawViewMut<'y>,
}

impl Stored {
    /// Takes whichever format is smaller: a product's speed is that of memory.
    pub fn new<T: Element>(backend: Backend, pattern: &Pattern, values: &[T]) -> Result<Self> {
        let size = size_of::<T>();
        if let Some(format) = Diagonals::analyse(pattern, size, Tiles::bytes(pattern, size)) {
            return Ok(Self::Diagonals(StoredDiagonals {
                starts: upload(backend, &format.starts)?,
                diagonals: Records::upload(backend, &format.diagonals)?.memory,
                values: upload(backend, &format.arrange(pattern, values)?)?,
            }));
        }
        let format = Tiles::analyse(pattern)?;
        Ok(Self::Tiles(StoredTiles {
            tiles: Records::upload(backend, &format.tiles)?,
            row_ends: upload(backend, &format.row_ends)?,
            long_rows: Records::upload(backend, &format.long_rows)?,
            pieces: format.pieces,
            columns: upload(backend, &pattern.columns)?,
            values: upload(backend, values)?,
        }))
    }

    pub fn name(&self) -> &'static str {
        match self {
            Self::Diagonals(_) => "sliced diagonals",
            Self::Tiles(_) => "balanced CSR",
        }
    }
}

impl Records {
    fn upload<R: Pod>(backend: Backend, records: &[R]) -> Result<Self> {
        Ok(Self {
            count: records.len(),
            memory: upload::<u32>(backend, bytemuck::cast_slice(records))?,
        })
    }
}

fn upload<T: Element>(backend: Backend, values: &[T]) -> Result<RawArray> {
    RawArray::copy_of("Matrix::new", backend, RawView::of(&values.as_view()), Purpose::Output)
}
