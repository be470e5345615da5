//! Sorts each row and sums its duplicates.

use warpmath_device::{Result, Scalar};

use super::{Csr, Pattern};
use warpmath_device::backend::memory::{extend, reserve};

/// Up to this many entries stay on one thread.
const TASK_ENTRIES: usize = 1 << 15;

impl<T: Scalar> Csr<T> {
    /// From rows whose columns come in any order. Duplicates are summed in the order given.
    pub(super) fn from_unordered(
        routine: &str,
        mut pattern: Pattern,
        mut values: Vec<T>,
    ) -> Result<Self> {
        let Pattern { starts, columns, .. } = &mut pattern;
        let kept = in_halves(routine, 0, &mut starts[1..], columns, &mut values)?;
        columns.truncate(kept);
        columns.shrink_to_fit();
        values.truncate(kept);
        values.shrink_to_fit();
        Ok(Self::from_pattern(pattern, values))
    }
}

/// Orders the rows that have these `ends`, and whose entries count from `first`. Returns the number
/// that are kept, which are moved to the front.
fn in_halves<T: Scalar>(
    routine: &str,
    first: usize,
    ends: &mut [usize],
    columns: &mut [u32],
    values: &mut [T],
) -> Result<usize> {
    if columns.len() <= TASK_ENTRIES || ends.len() == 1 {
        return row_by_row(routine, first, ends, columns, values);
    }
    let (upper_ends, lower_ends) = ends.split_at_mut(ends.len() / 2);
    let middle = upper_ends[upper_ends.len() - 1] - first;
    let (upper_columns, lower_columns) = columns.split_at_mut(middle);
    let (upper_values, lower_values) = values.split_at_mut(middle);
    let (upper, lower) = rayon::join(
        || in_halves(routine, first, upper_ends, upper_columns, upper_values),
        || in_halves(routine, first + middle, lower_ends, lower_columns, lower_values),
    );
    let (upper, lower) = (upper?, lower?);
    if upper < middle {
        columns.copy_within(middle..middle + lower, upper);
        values.copy_within(middle..middle + lower, upper);
        lower_ends.iter_mut().for_each(|end| *end -= middle - upper);
    }
    Ok(upper + lower)
}

/// Like `in_halves`, on one thread.
fn row_by_row<T: Scalar>(
    routine: &str,
    first: usize,
    ends: &mut [usize],
    columns: &mut [u32],
    values: &mut [T],
) -> Result<usize> {
    let (mut order, mut given) = (Vec::new(), Vec::new());
    let (mut start, mut kept) = (0, 0);
    for end in ends {
        let row = start..*end - first;
        start = row.end;
        if kept == row.start && ascends(&columns[row.clone()]) {
            kept = row.end;
            continue;
        }
        sort(routine, &columns[row.clone()], &mut order)?;
        given.clear();
        extend(routine, &mut given, &values[row])?;
        for duplicates in order.chunk_by(|a, b| a.0 == b.0) {
            let (column, place) = duplicates[0];
            columns[kept] = column;
            values[kept] =
                duplicates[1..].iter().fold(given[place], |sum, &(_, place)| sum + given[place]);
            kept += 1;
        }
        *end = first + kept;
    }
    Ok(kept)
}

/// Whether each column is above the one before. With no early exit, the loop is vectorised.
pub(super) fn ascends(columns: &[u32]) -> bool {
    columns.windows(2).fold(true, |ascends, pair| ascends & (pair[0] < pair[1]))
}

/// Sets `order` to each column with its place in `columns`, sorted.
fn sort(routine: &str, columns: &[u32], order: &mut Vec<(u32, usize)>) -> Result<()> {
    order.clear();
    reserve(routine, order, columns.len())?;
    order.extend(columns.iter().copied().zip(0..));
    // The places make it stable. The stable sort would allocate, and abort if it could not.
    order.sort_unstable();
    Ok(())
}
