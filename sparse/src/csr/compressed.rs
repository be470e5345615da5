//! Checks and copies the three arrays of another library's CSR or CSC matrix.

use std::fmt::Display;

use sealed::Indices;
use warpmath_device::{Result, Scalar};
use warpmath_runtime::memory::{extend, reserve_exact, zeros};
use warpmath_runtime::{ensure, error};

use super::pattern::check_shape;
use super::sort_rows::ascends;
use super::{Csr, Pattern};
use crate::common::precompiled::precompiled;

/// An integer in the arrays of a compressed matrix: `usize`, `u32`, `i32`, `u64` or `i64`. Sealed.
pub trait Index: sealed::Index {}

mod sealed {
    /// A slice of any [`Index`] type, so that the code that checks it is not generic.
    #[derive(Clone, Copy, Debug)]
    pub enum Indices<'a> {
        Usize(&'a [usize]),
        U32(&'a [u32]),
        I32(&'a [i32]),
        U64(&'a [u64]),
        I64(&'a [i64]),
    }

    pub trait Index: Copy + super::Display {
        /// This index as a `usize`, or `usize::MAX` if it does not fit.
        fn position(self) -> usize;

        fn erased(indices: &[Self]) -> Indices<'_>;
    }
}

macro_rules! indices {
    ($($variant:ident $index:ty),*) => {$(
        impl Index for $index {}
        impl sealed::Index for $index {
            #[inline]
            fn position(self) -> usize {
                usize::try_from(self).unwrap_or(usize::MAX)
            }

            fn erased(indices: &[Self]) -> Indices<'_> {
                Indices::$variant(indices)
            }
        }
    )*};
}
indices!(Usize usize, U32 u32, I32 i32, U64 u64, I64 i64);

/// Evaluates an expression with the slice that some [`Indices`] hold.
macro_rules! with_slice {
    ($slice:ident => $body:expr) => {
        match $slice {
            Indices::Usize($slice) => $body,
            Indices::U32($slice) => $body,
            Indices::I32($slice) => $body,
            Indices::U64($slice) => $body,
            Indices::I64($slice) => $body,
        }
    };
}

impl<T: Scalar> Csr<T> {
    /// Copies compressed sparse rows: row `i` has the entries `row_starts[i]..row_starts[i + 1]` of
    /// `columns` and `values`. All count from 0.
    ///
    /// Everything is checked. Rows are sorted, and duplicates are summed in the order given.
    pub fn from_csr_parts<S: Index, I: Index>(
        shape: [usize; 2],
        row_starts: &[S],
        columns: &[I],
        values: &[T],
    ) -> Result<Self> {
        let arrays = CompressedArrays { routine: "from_csr_parts", shape, by_rows: true };
        arrays.assemble([S::erased(row_starts), I::erased(columns)], values)
    }

    /// Converts compressed sparse columns: column `j` has the entries
    /// `column_starts[j]..column_starts[j + 1]` of `rows` and `values`. All count from 0.
    ///
    /// Everything is checked. Columns may be unsorted, and duplicates are summed in the order
    /// given.
    pub fn from_csc_parts<S: Index, I: Index>(
        shape: [usize; 2],
        column_starts: &[S],
        rows: &[I],
        values: &[T],
    ) -> Result<Self> {
        let arrays = CompressedArrays { routine: "from_csc_parts", shape, by_rows: false };
        arrays.assemble([S::erased(column_starts), I::erased(rows)], values)
    }
}

fn assemble<T: Scalar>(
    arrays: &CompressedArrays,
    [starts, indices]: [Indices; 2],
    values: &[T],
) -> Result<Csr<T>> {
    let (routine, (pattern, is_sorted)) =
        (arrays.routine, arrays.pattern(starts, indices, values.len())?);
    if !arrays.by_rows {
        let (pattern, values) = pattern.transposed(routine, values)?;
        return Csr::from_unordered(routine, pattern, values);
    }
    let mut copy = Vec::new();
    extend(routine, &mut copy, values)?;
    if is_sorted {
        Ok(Csr::from_pattern(pattern, copy))
    } else {
        Csr::from_unordered(routine, pattern, copy)
    }
}

/// What the arrays are said to hold. A line is a row if `by_rows`, and else a column.
struct CompressedArrays {
    routine: &'static str,
    shape: [usize; 2],
    by_rows: bool,
}

impl CompressedArrays {
    /// Builds the matrix from its starts, its indices and its values.
    fn assemble<T: Scalar>(&self, indices: [Indices; 2], values: &[T]) -> Result<Csr<T>> {
        type Assemble<T> = fn(&CompressedArrays, [Indices; 2], &[T]) -> Result<Csr<T>>;
        precompiled!(T => assemble::<T>, Assemble<T>)(self, indices, values)
    }

    /// The pattern that has these lines for its rows, and whether each of them ascends.
    fn pattern(&self, starts: Indices, indices: Indices, values: usize) -> Result<(Pattern, bool)> {
        let (routine, (_, name)) = (self.routine, self.names());
        check_shape(routine, "`shape`", self.shape)?;
        let entries = with_slice!(indices => indices.len());
        ensure!(
            values == entries,
            Shape,
            "{routine}: `values` has {values} elements; expected {entries}, like `{name}s`"
        );
        let starts = with_slice!(starts => self.starts(starts, values))?;
        let (columns, ordered) = with_slice!(indices => self.indices(indices, &starts))?;
        Ok((Pattern { shape: self.lines_and_length(), starts, columns }, ordered))
    }

    fn starts(&self, given: &[impl Index], entries: usize) -> Result<Vec<usize>> {
        let (routine, (name, _), [lines, _]) =
            (self.routine, self.names(), self.lines_and_length());
        ensure!(
            given.len() == lines + 1,
            Shape,
            "{routine}: `{name}_starts` has {} elements; expected {}, one more than the {name}s",
            given.len(),
            lines + 1
        );
        let fault = |line: usize, expected: &dyn Display| {
            let start = given[line];
            error!(
                InvalidArgument,
                "{routine}: `{name}_starts[{line}]` is {start}; expected {expected}"
            )
        };
        if given[0].position() != 0 {
            return Err(fault(0, &0));
        }
        if given[lines].position() != entries {
            return Err(fault(lines, &format_args!("{entries}, the number of entries")));
        }
        let mut starts = zeros(routine, lines + 1)?;
        for line in 1..=lines {
            let (before, start) = (starts[line - 1], given[line].position());
            if !(before..=entries).contains(&start) {
                return Err(fault(line, &format_args!("{before} to {entries}")));
            }
            starts[line] = start;
        }
        Ok(starts)
    }

    /// Copies and checks line by line, so that `given` comes from memory only once.
    fn indices(&self, given: &[impl Index], starts: &[usize]) -> Result<(Vec<u32>, bool)> {
        let (routine, (_, name), [_, len]) = (self.routine, self.names(), self.lines_and_length());
        let (mut indices, mut ordered) = (Vec::new(), true);
        reserve_exact(routine, &mut indices, given.len())?;
        for &[start, end] in starts.array_windows() {
            indices.extend(given[start..end].iter().map(|index| index.position().min(len) as u32));
            let line = &indices[start..];
            if let Some(place) = line.iter().position(|&index| index as usize == len) {
                let entry = start + place;
                return Err(error!(
                    Shape,
                    "{routine}: `{name}s[{entry}]` is {}; expected a {name} in 0..{len}",
                    given[entry]
                ));
            }
            ordered &= ascends(line);
        }
        Ok((indices, ordered))
    }

    fn lines_and_length(&self) -> [usize; 2] {
        let [rows, columns] = self.shape;
        if self.by_rows { [rows, columns] } else { [columns, rows] }
    }

    /// The words for a line and for an index, in error messages.
    fn names(&self) -> (&'static str, &'static str) {
        if self.by_rows { ("row", "column") } else { ("column", "row") }
    }
}
