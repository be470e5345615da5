//! The sparsity pattern of a CSR matrix, and the counting sort that transposes or assembles one.

use std::ops::Range;

use bytemuck::Pod;
use warpmath_device::Result;
use warpmath_runtime::ensure;

use super::zeros;

/// The most rows, and the most columns. The difference of any two indices then fits an `i32`.
pub(crate) const MAX_DIMENSION: usize = i32::MAX as usize;

/// Where the entries of a [`Csr`](super::Csr) are.
#[derive(Clone, PartialEq)]
pub(crate) struct Pattern {
    pub shape: [usize; 2],
    /// The number of each row's first entry, and then the number of entries.
    pub starts: Vec<usize>,
    pub columns: Vec<u32>,
}

/// Consecutive rows of a pattern, which need not exist as a whole.
pub(crate) struct Slab<'a> {
    /// The shape of the whole pattern.
    pub shape: [usize; 2],
    pub rows: Range<usize>,
    /// Where each row starts in `columns`, and then their length.
    pub starts: &'a [usize],
    pub columns: &'a [u32],
}

impl Slab<'_> {
    /// The columns of `row`.
    #[inline]
    pub fn row(&self, row: usize) -> &[u32] {
        &self.columns[self.starts[row - self.rows.start]..self.starts[row - self.rows.start + 1]]
    }

    /// The number of entries in `rows`.
    #[inline]
    pub fn count(&self, rows: &Range<usize>) -> usize {
        self.starts[rows.end - self.rows.start] - self.starts[rows.start - self.rows.start]
    }
}

impl Pattern {
    /// The pattern of distinct `places`, each a row and a column with a value, and the values in
    /// its order.
    pub fn from_places<V: Pod + Send + Sync>(
        routine: &str,
        [rows, columns]: [usize; 2],
        places: impl Iterator<Item = (u32, u32, V)> + Clone,
    ) -> Result<(Self, Vec<V>)> {
        let mut sort =
            CountingSort::new(routine, [columns, rows], places.clone().map(|place| place.1))?;
        places.for_each(|(row, column, value)| sort.place(column, row, value));
        let (by_columns, values) = sort.finish();
        by_columns.transposed(routine, &values)
    }

    /// All rows as one slab.
    pub fn slab(&self) -> Slab<'_> {
        let Self { shape, starts, columns } = self;
        Slab { shape: *shape, rows: 0..shape[0], starts, columns }
    }

    #[inline]
    pub fn entries(&self, row: usize) -> Range<usize> {
        self.starts[row]..self.starts[row + 1]
    }

    /// The number of the entry at a place, if there is one.
    pub fn find(&self, row: usize, column: usize) -> Option<usize> {
        let entries = (row < self.shape[0]).then(|| self.entries(row))?;
        let column = u32::try_from(column).ok()?;
        Some(entries.start + self.columns[entries].binary_search(&column).ok()?)
    }

    /// The transpose of the pattern alone.
    pub fn transpose(&self, routine: &str) -> Result<Pattern> {
        Ok(self.transposed(routine, &zeros::<u8>(routine, self.columns.len())?)?.0)
    }

    /// The transpose, and `values` in its order. Its rows are sorted even if these are not, and
    /// duplicates keep their order.
    pub fn transposed<V: Pod + Send + Sync>(
        &self,
        routine: &str,
        values: &[V],
    ) -> Result<(Pattern, Vec<V>)> {
        let [rows, columns] = self.shape;
        let mut sort = CountingSort::new(routine, [columns, rows], self.columns.iter().copied())?;
        for row in 0..rows {
            for entry in self.entries(row) {
                sort.place(self.columns[entry], row as u32, values[entry]);
            }
        }
        Ok(sort.finish())
    }
}

pub(super) fn check_shape(routine: &str, argument: &str, shape: [usize; 2]) -> Result<()> {
    ensure!(
        shape[0].max(shape[1]) <= MAX_DIMENSION,
        TooLarge,
        "{routine}: {argument} is {shape:?}; expected at most {MAX_DIMENSION} rows and columns"
    );
    Ok(())
}

/// A stable sort of entries by row.
pub(super) struct CountingSort<V> {
    /// `starts[row + 1]` is the row's next free place, and so its end once it is full.
    pattern: Pattern,
    values: Vec<V>,
}

impl<V: Pod> CountingSort<V> {
    /// Makes room for an entry in each of `rows`.
    pub fn new(routine: &str, shape: [usize; 2], rows: impl Iterator<Item = u32>) -> Result<Self> {
        let mut starts = zeros::<usize>(routine, shape[0] + 1)?;
        rows.for_each(|row| starts[row as usize + 1] += 1);
        let mut total = 0;
        for start in &mut starts[1..] {
            total += std::mem::replace(start, total);
        }
        let pattern = Pattern { shape, starts, columns: zeros(routine, total)? };
        Ok(Self { pattern, values: zeros(routine, total)? })
    }

    #[inline]
    pub fn place(&mut self, row: u32, column: u32, value: V) {
        let place = &mut self.pattern.starts[row as usize + 1];
        (self.pattern.columns[*place], self.values[*place]) = (column, value);
        *place += 1;
    }

    /// The sorted entries. Every entry must have been placed.
    pub fn finish(self) -> (Pattern, Vec<V>) {
        (self.pattern, self.values)
    }
}
