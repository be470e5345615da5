//! Assembles a matrix from triplets (the coordinate format, COO) in any order.

use warpmath_device::{Error, Result, Scalar};
use warpmath_runtime::error;
use warpmath_runtime::memory::{push, reserve, reserve_exact};

use super::pattern::{CountingSort, check_shape};
use super::row_indices::RowIndices;
use super::tuning::CHUNK_TRIPLETS;
use super::{Csr, Pattern};
use crate::common::precompiled::precompiled;

const ROUTINE: &str = "from_triplets";

impl<T: Scalar> Csr<T> {
    /// Builds a matrix from `(row, column, value)` in any order. Duplicates are summed in the order
    /// given.
    ///
    /// Entries that come by row and then by column go straight to their place.
    pub fn from_triplets(
        shape: [usize; 2],
        entries: impl IntoIterator<Item = (usize, usize, T)>,
    ) -> Result<Self> {
        check_shape(ROUTINE, "`shape`", shape)?;
        let extend = precompiled!(
            T => |triplets, chunk| triplets.extend(chunk),
            fn(&mut Triplets<T>, &[Triplet<T>]) -> Result<()>
        );
        let compress = precompiled!(
            T => |triplets, shape| triplets.compress(shape),
            fn(Triplets<T>, [usize; 2]) -> Result<Csr<T>>
        );

        let (entries, mut triplets) = (entries.into_iter(), Triplets::new(ROUTINE));
        triplets.reserve(entries.size_hint().0)?;
        // Only the loop over the user's iterator has to be compiled in the user's crate.
        let (mut chunk, mut len) = ([(0, 0, T::zero()); CHUNK_TRIPLETS], 0);
        entries.enumerate().try_for_each(|(index, (row, column, value))| {
            if row >= shape[0] || column >= shape[1] {
                return Err(outside(index, [row, column], shape));
            }
            chunk[len] = (row as u32, column as u32, value);
            len = (len + 1) % CHUNK_TRIPLETS;
            if len == 0 { extend(&mut triplets, &chunk) } else { Ok(()) }
        })?;
        extend(&mut triplets, &chunk[..len])?;
        compress(triplets, shape)
    }
}

#[cold]
fn outside(index: usize, [row, column]: [usize; 2], shape: [usize; 2]) -> Error {
    error!(
        Shape,
        "{ROUTINE}: entry {index} is at ({row}, {column}); expected a place inside {shape:?}"
    )
}

/// A row, a column and a value.
pub(crate) type Triplet<T> = (u32, u32, T);

/// Entries in the order that they came.
pub(crate) struct Triplets<'a, T> {
    routine: &'a str,
    rows: RowIndices,
    columns: Vec<u32>,
    values: Vec<T>,
}

impl<'a, T: Scalar> Triplets<'a, T> {
    pub fn new(routine: &'a str) -> Self {
        Self { routine, rows: RowIndices::default(), columns: Vec::new(), values: Vec::new() }
    }

    pub fn len(&self) -> usize {
        self.values.len()
    }

    /// The row and the column of each entry.
    fn places(&self) -> impl Iterator<Item = (u32, u32)> {
        // Unlike `zip`, this lets `for_each` run a loop of its own for each run of rows.
        self.rows.iter().enumerate().map(|(entry, row)| (row, self.columns[entry]))
    }

    #[inline]
    pub fn push(&mut self, (row, column, value): Triplet<T>) -> Result<()> {
        self.rows.push(self.routine, row)?;
        push(self.routine, &mut self.columns, column)?;
        push(self.routine, &mut self.values, value)
    }

    pub fn extend(&mut self, entries: &[Triplet<T>]) -> Result<()> {
        reserve(self.routine, &mut self.columns, entries.len())?;
        reserve(self.routine, &mut self.values, entries.len())?;
        self.columns.extend(entries.iter().map(|entry| entry.1));
        self.values.extend(entries.iter().map(|entry| entry.2));
        self.rows.extend(self.routine, entries)
    }

    pub fn reserve(&mut self, more: usize) -> Result<()> {
        self.rows.reserve(self.routine, more)?;
        reserve_exact(self.routine, &mut self.columns, more)?;
        reserve_exact(self.routine, &mut self.values, more)
    }

    /// Converts to CSR. Every entry must be inside `shape`.
    pub fn compress(self, shape: [usize; 2]) -> Result<Csr<T>> {
        if self.rows.are_ordered() {
            let Self { routine, rows, columns, values } = self;
            let starts = rows.starts(routine, shape[0])?;
            return Csr::from_unordered(routine, Pattern { shape, starts, columns }, values);
        }
        let mut sort = CountingSort::new(self.routine, shape, self.rows.iter())?;
        self.for_each(|(row, column, value)| sort.place(row, column, value));
        self.replace_with(sort)
    }

    /// Converts to CSR, and also puts the `mirror` of each value off the diagonal across it.
    /// `shape` must be square.
    pub fn compress_mirrored(self, shape: [usize; 2], mirror: fn(T) -> T) -> Result<Csr<T>> {
        let images = self.places().filter_map(|(row, column)| (row != column).then_some(column));
        let mut sort = CountingSort::new(self.routine, shape, self.rows.iter().chain(images))?;
        self.for_each(|(row, column, value)| {
            sort.place(row, column, value);
            if row != column {
                sort.place(column, row, mirror(value));
            }
        });
        self.replace_with(sort)
    }

    fn for_each(&self, mut visit: impl FnMut(Triplet<T>)) {
        let places = self.places().enumerate();
        places.for_each(|(entry, (row, column))| visit((row, column, self.values[entry])));
    }

    fn replace_with(self, sort: CountingSort<T>) -> Result<Csr<T>> {
        let (routine, (pattern, values)) = (self.routine, sort.finish());
        drop(self);
        Csr::from_unordered(routine, pattern, values)
    }
}
