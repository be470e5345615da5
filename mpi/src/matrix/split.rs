//! Splits a rank's entries into its diagonal block, which it can multiply alone, and the rest,
//! which needs other ranks.

use std::ops::Range;

use warpmath_device::{Result, Scalar};
use warpmath_runtime::error;
use warpmath_runtime::memory::{collect, push, shrink};
use warpmath_sparse::Csr;

use crate::tuning::BORDER_GAP;

pub(super) struct Split<T> {
    pub inner: Csr<T>,
    /// The entries in other ranks' columns. Each border has the rows of its range, and a column for
    /// each ghost.
    pub borders: Vec<(Range<usize>, Csr<T>)>,
    /// The columns of other ranks that have an entry here, in order.
    pub ghosts: Vec<usize>,
}

impl<T: Scalar> Split<T> {
    pub fn new(
        routine: &str,
        rows: Range<usize>,
        columns: usize,
        triplets: impl Iterator<Item = (usize, usize, T)>,
    ) -> Result<Self> {
        let (mut outer, mut stray, mut reserved) = (OffDiagonal::default(), None, Ok(()));
        let valid = triplets.take_while(|&(row, column, _)| {
            stray = (!rows.contains(&row) || column >= columns).then_some((row, column));
            stray.is_none()
        });
        let inner = valid.filter_map(|(row, column, value)| {
            if rows.contains(&column) {
                return Some((row - rows.start, column - rows.start, value));
            }
            if reserved.is_ok() {
                reserved = outer.push(routine, row - rows.start, column, value);
            }
            None
        });
        let inner = Csr::from_triplets([rows.len(); 2], inner)?;
        if let Some(place) = stray {
            return Err(error!(
                Shape,
                "{routine}: an entry is at {place:?}; expected a row in {rows:?}, this rank's, and a \
                 column below {columns}"
            ));
        }

        let ghosts = reserved.and_then(|()| outer.ghosts(routine))?;
        Ok(Self { inner, borders: borders(&outer.compress(rows.len(), &ghosts)?)?, ghosts })
    }

    /// The most indices that a rank may keep for the others' ghosts, and stay within three shares
    /// of memory.
    ///
    /// In `f64` each index costs about 28 bytes. A row may take 72 bytes, of which its offsets, its
    /// diagonal and the on-demand halo need 44. An entry may take 36, of which it needs 12, and 20
    /// more if it brings a ghost.
    pub fn max_send_indices(&self) -> usize {
        let outer: usize = self.borders.iter().map(|(_, border)| border.nnz()).sum();
        let room = self.inner.shape()[0] + (self.inner.nnz() + outer - self.ghosts.len()) / 2;
        // The indices become the rows of a matrix, which has this limit.
        room.min(i32::MAX as usize)
    }
}

/// The entries in other ranks' columns, in the order that they came.
#[derive(Default)]
struct OffDiagonal<T> {
    /// The row, room for the number of the ghost, and the value.
    entries: Vec<(u32, u32, T)>,
    /// The columns lie apart, so that they can be freed before the entries are copied.
    columns: Vec<usize>,
}

impl<T: Scalar> OffDiagonal<T> {
    fn push(&mut self, routine: &str, row: usize, column: usize, value: T) -> Result<()> {
        push(routine, &mut self.entries, (row as u32, 0, value))?;
        push(routine, &mut self.columns, column)
    }

    fn ghosts(&self, routine: &str) -> Result<Vec<usize>> {
        let mut ghosts = collect(routine, self.columns.iter().copied())?;
        ghosts.sort_unstable();
        ghosts.dedup();
        shrink(&mut ghosts);
        Ok(ghosts)
    }

    /// Converts to CSR, with a column for each of `ghosts`.
    fn compress(self, rows: usize, ghosts: &[usize]) -> Result<Csr<T>> {
        let Self { mut entries, columns } = self;
        for ((_, number, _), column) in entries.iter_mut().zip(columns) {
            *number = ghosts.partition_point(|&ghost| ghost < column) as u32;
        }
        let triplets =
            entries.into_iter().map(|(row, ghost, value)| (row as usize, ghost as usize, value));
        Csr::from_triplets([rows, ghosts.len()], triplets)
    }
}

/// Cuts `outer` at its gaps.
fn borders<T: Scalar>(outer: &Csr<T>) -> Result<Vec<(Range<usize>, Csr<T>)>> {
    let ([rows, ghosts], starts) = (outer.shape(), outer.row_starts());
    let mut runs = Vec::<Range<usize>>::new();
    for row in (0..rows).filter(|&row| starts[row] < starts[row + 1]) {
        match runs.last_mut() {
            Some(run) if row - run.end <= rows / BORDER_GAP => run.end = row + 1,
            _ => runs.push(row..row + 1),
        }
    }
    let mut triplets = outer.triplets();
    let border = |run: Range<usize>| {
        let own = triplets.by_ref().take(starts[run.end] - starts[run.start]);
        let own = own.map(|(row, ghost, value)| (row - run.start, ghost, value));
        let border = Csr::from_triplets([run.len(), ghosts], own)?;
        Ok((run, border))
    };
    runs.into_iter().map(border).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_band_has_a_border_at_each_end() -> Result<()> {
        let band =
            (100..200).flat_map(|row| [row - 2, row, row + 1].map(|column| (row, column, 1.0)));
        let Split { inner, borders, ghosts } = Split::new("test", 100..200, 300, band)?;
        assert_eq!((inner.nnz(), ghosts), (297, vec![98, 99, 200]));
        let borders = borders.into_iter().map(|(rows, csr)| (rows, csr.columns().to_vec()));
        assert_eq!(Vec::from_iter(borders), [(0..2, vec![0, 1]), (99..100, vec![2])]);
        Ok(())
    }
}
