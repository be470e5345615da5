//! The row index of each triplet, run-length encoded while the rows ascend.

use warpmath_device::Result;
use warpmath_runtime::memory::{push, reserve, reserve_exact, zeros};

use super::Triplet;

/// While the rows come in order, they take no memory for each entry.
#[derive(Default)]
pub(super) struct RowIndices {
    /// A row, and how often it is repeated.
    runs: Vec<(u32, usize)>,
    /// The rows of all entries from the first one that came out of order.
    rest: Vec<u32>,
}

impl RowIndices {
    #[inline(always)]
    pub fn push(&mut self, routine: &str, row: u32) -> Result<()> {
        match self.runs.last_mut() {
            Some((last, _)) if row < *last || !self.rest.is_empty() => {
                push(routine, &mut self.rest, row)?
            }
            Some((last, len)) if row == *last => *len += 1,
            _ => push(routine, &mut self.runs, (row, 1))?,
        }
        Ok(())
    }

    pub fn extend<T>(&mut self, routine: &str, entries: &[Triplet<T>]) -> Result<()> {
        let mut rows = entries.iter().map(|&(row, ..)| row);
        if self.are_ordered() {
            return rows.try_for_each(|row| self.push(routine, row));
        }
        reserve(routine, &mut self.rest, entries.len())?;
        self.rest.extend(rows);
        Ok(())
    }

    pub fn reserve(&mut self, routine: &str, more: usize) -> Result<()> {
        if self.are_ordered() { Ok(()) } else { reserve_exact(routine, &mut self.rest, more) }
    }

    pub fn iter(&self) -> impl Iterator<Item = u32> {
        // Adapters would give each user of this several copies of its loop to compile.
        let (mut runs, mut rest, mut run) = (self.runs.iter(), self.rest.iter(), (0, 0));
        std::iter::from_fn(move || {
            if run.1 == 0 {
                run = runs.next().copied().or_else(|| Some((*rest.next()?, 1)))?;
            }
            run.1 -= 1;
            Some(run.0)
        })
    }

    pub fn are_ordered(&self) -> bool {
        self.rest.is_empty()
    }

    /// The CSR row starts of a matrix with `len` rows. The rows must have come in order.
    pub fn starts(&self, routine: &str, len: usize) -> Result<Vec<usize>> {
        let mut starts = zeros::<usize>(routine, len + 1)?;
        self.runs.iter().for_each(|&(row, len)| starts[row as usize + 1] = len);
        (1..=len).for_each(|row| starts[row] += starts[row - 1]);
        Ok(starts)
    }
}
