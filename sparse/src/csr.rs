//! Compressed sparse rows on the host.

use std::fmt;
use std::path::Path;

use warpmath_device::backend::{ElementType, ensure, error, narrow};
use warpmath_device::{Result, Scalar};

use crate::matrix_market;

/// The most rows, and the most columns. The difference of any two indices then fits an `i32`.
pub(crate) const MAX_DIMENSION: usize = i32::MAX as usize;

/// A sparse matrix on the host, in compressed sparse rows.
///
/// Each row's columns are sorted, duplicates are summed, and explicit zeros are kept. It has at
/// most 2^31 - 1 rows and as many columns, and takes 8 bytes for each row, even an empty one.
#[derive(Clone, PartialEq)]
pub struct Csr<T> {
    pub(crate) pattern: Pattern,
    values: Vec<T>,
}

/// Where the entries of a [`Csr`] are.
#[derive(Clone, PartialEq)]
pub(crate) struct Pattern {
    pub shape: [usize; 2],
    /// The number of each row's first entry, and then the number of entries.
    pub starts: Vec<usize>,
    pub columns: Vec<u32>,
}

impl Pattern {
    pub fn entries(&self, row: usize) -> std::ops::Range<usize> {
        self.starts[row]..self.starts[row + 1]
    }
}

impl<T: Scalar> Csr<T> {
    /// From `(row, column, value)` in any order. Duplicates are summed in the order given.
    pub fn from_triplets(
        shape: [usize; 2],
        entries: impl IntoIterator<Item = (usize, usize, T)>,
    ) -> Result<Self> {
        const ROUTINE: &str = "from_triplets";
        ensure!(
            shape[0].max(shape[1]) <= MAX_DIMENSION,
            TooLarge,
            "{ROUTINE}: `shape` is {shape:?}; expected at most {MAX_DIMENSION} rows and columns"
        );
        let mut triplets = Triplets::new(ROUTINE);
        for (index, (row, column, value)) in entries.into_iter().enumerate() {
            ensure!(
                row < shape[0] && column < shape[1],
                Shape,
                "{ROUTINE}: entry {index} is at ({row}, {column}); expected a place inside \
                 {shape:?}"
            );
            triplets.push(row as u32, column as u32, value)?;
        }
        triplets.compress(shape)
    }

    /// Reads a Matrix Market file, which may be compressed with gzip.
    ///
    /// Takes coordinate and array files of every field and symmetry. Symmetric storage is expanded,
    /// and the entries of a pattern are 1. A complex file needs a complex `T`. A line may have up
    /// to 1 MiB. A fault in the text is a [`Parse`](warpmath_device::ErrorKind::Parse) error that
    /// names the line and the cause.
    pub fn read_matrix_market(path: impl AsRef<Path>) -> Result<Self> {
        let mut triplets = Triplets::new("read_matrix_market");
        let shape = matrix_market::read(
            path.as_ref(),
            ElementType::of::<T>(),
            &mut |row, column, value| triplets.push(row, column, narrow(value)),
        )?;
        triplets.compress(shape)
    }

    /// The number of rows and of columns.
    pub fn shape(&self) -> [usize; 2] {
        self.pattern.shape
    }

    /// The number of stored entries.
    pub fn nnz(&self) -> usize {
        self.values.len()
    }

    /// The stored values, by row and then by column.
    pub fn values(&self) -> &[T] {
        &self.values
    }

    /// The stored entries as `(row, column, value)`, by row and then by column.
    pub fn triplets(&self) -> impl Iterator<Item = (usize, usize, T)> + '_ {
        (0..self.pattern.shape[0]).flat_map(move |row| {
            self.pattern
                .entries(row)
                .map(move |entry| (row, self.pattern.columns[entry] as usize, self.values[entry]))
        })
    }

    /// The transpose, without conjugation.
    pub fn transpose(&self) -> Result<Self> {
        let [rows, columns] = self.shape();
        Self::from_triplets(
            [columns, rows],
            self.triplets().map(|(row, column, value)| (column, row, value)),
        )
    }
}

impl<T> fmt::Debug for Csr<T> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_struct("Csr")
            .field("shape", &self.pattern.shape)
            .field("nnz", &self.values.len())
            .finish_non_exhaustive()
    }
}

/// A `Vec` of zeros, or an error that names `routine`.
pub(crate) fn zeros<T: bytemuck::Zeroable>(routine: &str, len: usize) -> Result<Vec<T>> {
    bytemuck::try_zeroed_vec(len).map_err(|()| {
        error!(
            OutOfMemory,
            "{routine}: cannot allocate {len} values of {} bytes on the host",
            size_of::<T>()
        )
    })
}

/// Entries in the order that they came.
struct Triplets<T> {
    routine: &'static str,
    entries: Vec<(u32, u32, T)>,
}

impl<T: Scalar> Triplets<T> {
    fn new(routine: &'static str) -> Self {
        Self { routine, entries: Vec::new() }
    }

    #[inline]
    fn push(&mut self, row: u32, column: u32, value: T) -> Result<()> {
        ensure!(
            self.entries.try_reserve(1).is_ok(),
            OutOfMemory,
            "{}: cannot hold more than {} entries on the host",
            self.routine,
            self.entries.len()
        );
        self.entries.push((row, column, value));
        Ok(())
    }

    fn compress(self, shape: [usize; 2]) -> Result<Csr<T>> {
        let Self { routine, entries } = self;
        // A counting sort by row. Placing the entries moves each row's start to its end.
        let mut starts = zeros::<usize>(routine, shape[0] + 1)?;
        entries.iter().for_each(|&(row, ..)| starts[row as usize + 1] += 1);
        let mut total = 0;
        for start in &mut starts[1..] {
            total += std::mem::replace(start, total);
        }
        let (mut columns, mut values) =
            (zeros::<u32>(routine, total)?, zeros::<T>(routine, total)?);
        for (row, column, value) in entries {
            let place = &mut starts[row as usize + 1];
            (columns[*place], values[*place]) = (column, value);
            *place += 1;
        }

        let (mut row, mut begin, mut kept) = (Vec::new(), 0, 0);
        for end in &mut starts[1..] {
            row.clear();
            row.extend((begin..*end).map(|entry| (columns[entry], values[entry])));
            row.sort_by_key(|&(column, _)| column);
            for duplicates in row.chunk_by(|a, b| a.0 == b.0) {
                columns[kept] = duplicates[0].0;
                values[kept] =
                    duplicates[1..].iter().fold(duplicates[0].1, |sum, &(_, value)| sum + value);
                kept += 1;
            }
            begin = std::mem::replace(end, kept);
        }
        columns.truncate(kept);
        values.truncate(kept);
        Ok(Csr { pattern: Pattern { shape, starts, columns }, values })
    }
}
