//! From the three arrays of another library's CSR or CSC matrix.

use std::fmt::Display;

use warpmath_device::{Result, Scalar};
use warpmath_runtime::{ensure, error};

use super::order::ascends;
use super::pattern::check_shape;
use super::{Csr, Pattern};
use warpmath_runtime::memory::{extend, reserve_exact, zeros};

/// An integer in the arrays of a compressed matrix: `usize`, `u32`, `i32`, `u64` or `i64`. Sealed.
pub trait Index: sealed::Index {}

mod sealed {
    pub trait Index: Copy + super::Display {
        /// The same number, or `usize::MAX` if it has no `usize`.
        fn position(self) -> usize;
    }
}

macro_rules! indices {
    ($($index:ty),*) => {$(
        impl Index for $index {}
        impl sealed::Index for $index {
            #[inline]
            fn position(self) -> usize {
                usize::try_from(self).unwrap_or(usize::MAX)
            }
        }
    )*};
}
indices!(usize, u32, i32, u64, i64);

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
        let parts = Parts { routine: "from_csr_parts", shape, by_rows: true };
        let (pattern, ordered) = parts.pattern(row_starts, columns, values.len())?;
        let mut copy = Vec::new();
        extend(parts.routine, &mut copy, values)?;
        if ordered {
            return Ok(Self::from_pattern(pattern, copy));
        }
        Self::from_unordered(parts.routine, pattern, copy)
    }

    /// Converts compressed sparse columns: column `j` has the entries
    /// `column_starts[j]..column_starts[j + 1]` of `rows` and `values`. All count from 0.
    ///
    /// Everything is checked. Columns may be unsorted, and duplicates are summed in the order given.
    pub fn from_csc_parts<S: Index, I: Index>(
        shape: [usize; 2],
        column_starts: &[S],
        rows: &[I],
        values: &[T],
    ) -> Result<Self> {
        let parts = Parts { routine: "from_csc_parts", shape, by_rows: false };
        let (transpose, _) = parts.pattern(column_starts, rows, values.len())?;
        let (pattern, values) = transpose.transposed(parts.routine, values)?;
        Self::from_unordered(parts.routine, pattern, values)
    }
}

/// What the arrays are said to hold. A line is a row if `by_rows`, and else a column.
struct Parts {
    routine: &'static str,
    shape: [usize; 2],
    by_rows: bool,
}

impl Parts {
    /// The pattern that has these lines for its rows, and whether each of them ascends.
    fn pattern(
        &self,
        starts: &[impl Index],
        indices: &[impl Index],
        values: usize,
    ) -> Result<(Pattern, bool)> {
        let (routine, (_, name)) = (self.routine, self.names());
        check_shape(routine, "`shape`", self.shape)?;
        ensure!(
            values == indices.len(),
            Shape,
            "{routine}: `values` has {values} elements; expected {}, like `{name}s`",
            indices.len()
        );
        let starts = self.starts(starts, values)?;
        let (columns, ordered) = self.indices(indices, &starts)?;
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

    /// What a line is, and what an index is.
    fn names(&self) -> (&'static str, &'static str) {
        if self.by_rows { ("row", "column") } else { ("column", "row") }
    }
}
