//! Compressed sparse rows on the host.

mod compressed;
mod dense;
mod pattern;
mod row_indices;
mod sort_rows;
#[cfg(feature = "sprs")]
mod sprs;
mod triplets;
mod tuning;

use std::fmt;

use warpmath_device::{Result, Scalar};
pub(crate) use warpmath_runtime::memory::{collect, push, reserve, shrink, zeros};

use crate::common::precompiled::precompiled;
pub use compressed::Index;
pub(crate) use pattern::{MAX_DIMENSION, Pattern, Slab};
pub(crate) use triplets::{Triplet, Triplets};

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
    /// Pairs a valid `pattern`, whose rows are sorted, with a value for each of its entries.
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
        precompiled!(T => diagonal::<T>, fn(&Csr<T>) -> Result<Vec<T>>)(self)
    }

    /// The transpose, without conjugation.
    pub fn transpose(&self) -> Result<Self> {
        precompiled!(T => transpose::<T>, fn(&Csr<T>) -> Result<Csr<T>>)(self)
    }

    /// The conjugate transpose.
    pub fn adjoint(&self) -> Result<Self> {
        precompiled!(T => adjoint::<T>, fn(&Csr<T>) -> Result<Csr<T>>)(self)
    }
}

fn diagonal<T: Scalar>(csr: &Csr<T>) -> Result<Vec<T>> {
    let [rows, columns] = csr.shape();
    let mut diagonal = zeros("diagonal", rows.min(columns))?;
    for (i, value) in diagonal.iter_mut().enumerate() {
        *value = csr.get(i, i).unwrap_or_default();
    }
    Ok(diagonal)
}

fn transpose<T: Scalar>(csr: &Csr<T>) -> Result<Csr<T>> {
    let (pattern, values) = csr.pattern.transposed("transpose", &csr.values)?;
    Ok(Csr::from_pattern(pattern, values))
}

fn adjoint<T: Scalar>(csr: &Csr<T>) -> Result<Csr<T>> {
    let (pattern, mut values) = csr.pattern.transposed("adjoint", &csr.values)?;
    values.iter_mut().for_each(|value| *value = conjugate(*value));
    Ok(Csr::from_pattern(pattern, values))
}

impl<T> fmt::Debug for Csr<T> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_struct("Csr")
            .field("shape", &self.pattern.shape)
            .field("nnz", &self.values.len())
            .finish_non_exhaustive()
    }
}

/// The complex conjugate, which is a real value itself.
#[inline(always)]
pub fn conjugate<T: Scalar>(mut value: T) -> T {
    if let [_, imaginary] = bytemuck::cast_slice_mut::<T, T::Real>(std::slice::from_mut(&mut value))
    {
        *imaginary = -*imaginary;
    }
    value
}

/// The pattern that has an entry at each of `places`.
#[cfg(test)]
pub(crate) fn test_pattern(
    shape: [usize; 2],
    places: impl IntoIterator<Item = (usize, usize)>,
) -> Pattern {
    let entries = places.into_iter().map(|(row, column)| (row, column, 1.0));
    Csr::from_triplets(shape, entries).unwrap().pattern
}
