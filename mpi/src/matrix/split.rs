//! Parts a rank's entries into those that it can multiply alone, and those that need other ranks.

use std::ops::Range;

use warpmath_device::{Result, Scalar};
use warpmath_runtime::error;
use warpmath_runtime::memory::{collect, push};
use warpmath_sparse::Csr;

/// A border's product passes over all its rows, so a gap of this part of the rank's rows ends it.
const GAP: usize = 16;

pub(super) struct Split<T> {
    pub inner: Csr<T>,
    /// Each has the rows of its range, and a column for each ghost.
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
        let (mut outer, mut stray, mut reserved) = (Outer::default(), None, Ok(()));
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

    /// For how many elements a rank may keep lists, and stay within three shares.
    ///
    /// In `f64` each costs about 28 bytes. Of the 72 that a row may take, its offsets, its diagonal
    /// and the desk need 44. Of an entry's 36, it needs 12 itself, and a ghost 20 more.
    pub fn room_for_lists(&self) -> usize {
        let outer: usize = self.borders.iter().map(|(_, border)| border.nnz()).sum();
        let room = self.inner.shape()[0] + (self.inner.nnz() + outer - self.ghosts.len()) / 2;
        // They are the rows of a matrix.
        room.min(i32::MAX as usize)
    }
}

/// The entries in other ranks' columns, in the order that they came.
#[derive(Default)]
struct Outer<T> {
    /// The row, room for the number of the ghost, and the value.
    entries: Vec<(u32, u32, T)>,
    /// They lie apart, so that they can be freed before the entries are copied.
    columns: Vec<usize>,
}

impl<T: Scalar> Outer<T> {
    fn push(&mut self, routine: &str, row: usize, column: usize, value: T) -> Result<()> {
        push(routine, &mut self.entries, (row as u32, 0, value))?;
        push(routine, &mut self.columns, column)
    }

    fn ghosts(&self, routine: &str) -> Result<Vec<usize>> {
        let mut ghosts = collect(routine, self.columns.iter().copied())?;
        ghosts.sort_unstable();
        ghosts.dedup();
        // `shrink_to_fit` would abort if it were refused. A copy pays if it frees at least its size.
        if 2 * ghosts.len() <= self.columns.len() {
            return collect(routine, ghosts.into_iter());
        }
        Ok(ghosts)
    }

    /// With a column for each of `ghosts`.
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
            Some(run) if row - run.end <= rows / GAP => run.end = row + 1,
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
