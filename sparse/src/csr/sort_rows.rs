//! Sorts each row and sums its duplicates.

use warpmath_device::{Result, Scalar};
use warpmath_runtime::memory::{extend, push, reserve};
use warpmath_simt::ThreadPool;

use super::tuning::TASK_ENTRIES;
use super::{Csr, Pattern, shrink};
use crate::common::tasks::for_each;

impl<T: Scalar> Csr<T> {
    /// Builds a matrix from rows whose columns come in any order. Duplicates are summed in the
    /// order given.
    pub(super) fn from_unordered(
        routine: &str,
        mut pattern: Pattern,
        mut values: Vec<T>,
    ) -> Result<Self> {
        let Pattern { starts, columns, .. } = &mut pattern;
        let mut tasks = Task::cut(routine, &mut starts[1..], columns, &mut values)?;
        for_each(routine, &ThreadPool::ambient(), &mut tasks, 4 * TASK_ENTRIES, |task| {
            task.kept = sort_rows(routine, task.first, task.ends, task.columns, task.values);
        })?;
        let (mut runs, mut kept) = (Vec::new(), 0);
        for Task { first, ends, kept: own, .. } in tasks {
            let own = own?;
            if kept < first {
                ends.iter_mut().for_each(|end| *end -= first - kept);
                push(routine, &mut runs, (first..first + own, kept))?;
            }
            kept += own;
        }
        // Summed duplicates have left gaps between the tasks.
        for (run, to) in runs {
            columns.copy_within(run.clone(), to);
            values.copy_within(run, to);
        }
        columns.truncate(kept);
        shrink(columns);
        values.truncate(kept);
        shrink(&mut values);
        Ok(Self::from_pattern(pattern, values))
    }
}

/// Consecutive rows for one thread.
struct Task<'a, T> {
    /// The number of its first entry.
    first: usize,
    ends: &'a mut [usize],
    columns: &'a mut [u32],
    values: &'a mut [T],
    /// The number of its entries once the duplicates are summed.
    kept: Result<usize>,
}

impl<'a, T> Task<'a, T> {
    fn cut(
        routine: &str,
        mut ends: &'a mut [usize],
        mut columns: &'a mut [u32],
        mut values: &'a mut [T],
    ) -> Result<Vec<Self>> {
        let (mut tasks, mut first) = (Vec::new(), 0);
        while !ends.is_empty() {
            let rows = ends.len().min(ends.partition_point(|&end| end < first + TASK_ENTRIES) + 1);
            let len = ends[rows - 1] - first;
            let task = Self {
                first,
                ends: ends.split_off_mut(..rows).expect("the rows exist"),
                columns: columns.split_off_mut(..len).expect("each entry has a column"),
                values: values.split_off_mut(..len).expect("each entry has a value"),
                kept: Ok(len),
            };
            push(routine, &mut tasks, task)?;
            first += len;
        }
        Ok(tasks)
    }
}

/// Sorts the rows that have these `ends`, and whose entries count from `first`. Returns the number
/// of entries that remain, which are moved to the front.
fn sort_rows<T: Scalar>(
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

/// True if each column is above the one before. With no early exit, the loop is vectorised.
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
