//! Parts a rank's entries into those that it can multiply alone, and those that need other ranks.

use std::ops::Range;

use warpmath_device::backend::error;
use warpmath_device::{Result, Scalar};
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
        let (mut outer, mut stray, mut reserved) = (Vec::new(), None, Ok(()));
        let valid = triplets.take_while(|&(row, column, _)| {
            stray = (!rows.contains(&row) || column >= columns).then_some((row, column));
            stray.is_none()
        });
        let inner = valid.filter_map(|(row, column, value)| {
            if rows.contains(&column) {
                return Some((row - rows.start, column - rows.start, value));
            }
            reserved = reserved.clone().and_then(|()| outer.try_reserve(1));
            if reserved.is_ok() {
                outer.push(((row - rows.start) as u32, column, value));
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

        let mut ghosts = Vec::new();
        reserved.and_then(|()| ghosts.try_reserve_exact(outer.len())).map_err(|cause| {
            error!(
                OutOfMemory,
                "{routine}: no room for the entries in other ranks' columns: {cause}"
            )
        })?;
        outer.sort_by_key(|&(row, ..)| row);
        ghosts.extend(outer.iter().map(|&(_, column, _)| column));
        ghosts.sort_unstable();
        ghosts.dedup();
        ghosts.shrink_to_fit();
        let gap = (rows.len() / GAP + 1) as u32;
        let borders = outer.chunk_by(|before, after| after.0 - before.0 <= gap).map(|entries| {
            let rows = entries[0].0 as usize..entries[entries.len() - 1].0 as usize + 1;
            let renumbered = entries.iter().map(|&(row, column, value)| {
                (row as usize - rows.start, ghosts.partition_point(|&ghost| ghost < column), value)
            });
            Ok((rows.clone(), Csr::from_triplets([rows.len(), ghosts.len()], renumbered)?))
        });
        Ok(Self { inner, borders: borders.collect::<Result<_>>()?, ghosts })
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
