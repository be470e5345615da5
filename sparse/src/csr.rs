//! Compressed sparse rows on the host.

mod dense;
mod order;
mod parts;
mod pattern;
mod rows;
mod shrink;
#[cfg(feature = "sprs")]
mod sprs;
mod triplets;

use std::fmt;

use warpmath_device::{Result, Scalar};

pub use parts::Index;
pub(crate) use pattern::{MAX_DIMENSION, Pattern, Slab};
pub(crate) use shrink::shrink;
pub(crate) use triplets::{Triplet, Triplets};
pub(crate) use warpmath_runtime::memory::{collect, push, reserve, zeros};

/// A sparse matrix on the host, in compressed sparse rows.
///
/// Each row's columns are sorted, duplicates are summed, and explicit zeros are kept. It has at
/// most 2^31 - 1 rows and as many columns, and takes 8 bytes for each row, even an empty one. Only
/// memory limits the number of entries.
#[derive(Clone, PartialEq)]
pub struct Csr<T> {
    pub(crate) pattern: Pattern,
    values: Vec<T>,
}

impl<T: Scalar> Csr<T> {
    /// The caller vouches for `pattern`, and gives a value for each of its entries.
    pub(crate) fn from_pattern(pattern: Pattern, values: Vec<T>) -> Self {
        assert_eq!(pattern.columns.len(), values.len());
        Self { pattern, values }
    }

    /// The number of rows and of columns.
    pub fn shape(&self) -> [usize; 2] {
        self.pattern.shape
    }

    /// The number of stored entries.
    pub fn nnz(&self) -> usize {
        self.values.len()
    }

    /// The number of each row's first entry, and then the number of entries.
    pub fn row_starts(&self) -> &[usize] {
        &self.pattern.starts
    }

    /// The column of each entry. They ascend within a row.
    pub fn columns(&self) -> &[u32] {
        &self.pattern.columns
    }

    /// The stored values, by row and then by column.
    pub fn values(&self) -> &[T] {
        &self.values
    }

    /// The stored values, to change in place.
    pub fn values_mut(&mut self) -> &mut [T] {
        &mut self.values
    }

    /// The value at a place, or `None` where nothing is stored, as outside the matrix.
    pub fn get(&self, row: usize, column: usize) -> Option<T> {
        self.pattern.find(row, column).map(|entry| self.values[entry])
    }

    /// The stored entries as `(row, column, value)`, by row and then by column.
    pub fn triplets(&self) -> impl Iterator<Item = (usize, usize, T)> + '_ {
        (0..self.pattern.shape[0]).flat_map(move |row| {
            self.pattern
                .entries(row)
                .map(move |entry| (row, self.pattern.columns[entry] as usize, self.values[entry]))
        })
    }

    /// The main diagonal, with zeros where nothing is stored.
    pub fn diagonal(&self) -> Result<Vec<T>> {
        let [rows, columns] = self.shape();
        let mut diagonal = zeros("diagonal", rows.min(columns))?;
        for (i, value) in diagonal.iter_mut().enumerate() {
            *value = self.get(i, i).unwrap_or_default();
        }
        Ok(diagonal)
    }

    /// The transpose, without conjugation.
    pub fn transpose(&self) -> Result<Self> {
        self.transposed("transpose")
    }

    /// The conjugate transpose.
    pub fn adjoint(&self) -> Result<Self> {
        let mut adjoint = self.transposed("adjoint")?;
        adjoint.values.iter_mut().for_each(|value| *value = conjugate(*value));
        Ok(adjoint)
    }

    fn transposed(&self, routine: &str) -> Result<Self> {
        let (pattern, values) = self.pattern.transposed(routine, &self.values)?;
        Ok(Self::from_pattern(pattern, values))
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

pub(crate) fn conjugate<T: Scalar>(mut value: T) -> T {
    if let [_, imaginary] = bytemuck::cast_slice_mut::<T, T::Real>(std::slice::from_mut(&mut value))
    {
        *imaginary = -*imaginary;
    }
    value
}
