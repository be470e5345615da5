//! The DIA (diagonal) format, for stencils and banded matrices.
//!
//! Each band of 32 rows has its own list of diagonals, as in hacked DIA. A diagonal is one offset,
//! a mask of the rows that have an entry on it, and a value for every row. So 32 entries share 8
//! bytes of indices, and `x` is read in contiguous runs. The masks keep NaN in `x` away from the
//! padding.

use std::ops::Range;

use bytemuck::{Pod, Zeroable};
use warpmath_device::Result;
use warpmath_runtime::cuda::cuda_struct;

use super::format::FormatBuilder;
use super::tuning::MAX_DIAGONALS;
use crate::csr::{Slab, reserve};

pub(crate) const BAND_ROWS: usize = 32;

/// [`BAND_ROWS`] consecutive rows, and the diagonals that they use.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Pod, Zeroable)]
#[repr(C)]
pub(crate) struct Band {
    /// Diagonal `d` has the 32 slots from `32 d` on.
    pub first_diagonal: u64,
    pub first_row: u32,
    pub diagonals: u32,
}

cuda_struct!(Band { first_diagonal, first_row, diagonals });

impl Band {
    #[inline(always)]
    pub fn diagonals(&self) -> Range<usize> {
        self.first_diagonal as usize..self.first_diagonal as usize + self.diagonals as usize
    }

    #[inline(always)]
    pub fn slots(&self) -> Range<usize> {
        self.diagonals().start * BAND_ROWS..self.diagonals().end * BAND_ROWS
    }
}

/// The part of one diagonal that lies in a band.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Pod, Zeroable)]
#[repr(C)]
pub(crate) struct Diagonal {
    /// Column minus row. It grows within a band.
    pub offset: i32,
    /// One bit for each row of the band that has an entry here.
    pub rows: u32,
}

cuda_struct!(Diagonal { offset, rows });

/// The most diagonals that take no more memory than CSR, for values of `size` bytes.
pub(super) fn affordable_diagonals(rows: usize, entries: usize, size: usize) -> usize {
    (entries * (size + 4) + 2 * rows) / (BAND_ROWS * size + size_of::<Diagonal>())
}

impl FormatBuilder {
    /// Adds the window of `rows` as DIA, unless it would be larger than as CSR with values of
    /// `size` bytes. Returns true if it was added.
    pub(super) fn push_dia(
        &mut self,
        routine: &str,
        slab: &Slab,
        rows: Range<usize>,
        size: usize,
    ) -> Result<bool> {
        let affordable =
            |rows: &Range<usize>| affordable_diagonals(rows.len(), slab.count(rows), size);
        let (bands, diagonals) = (self.bands.len(), self.diagonals.len());
        let most = diagonals + affordable(&rows);
        reserve(routine, &mut self.bands, rows.len().div_ceil(BAND_ROWS))?;
        // A band stops at twice its limit.
        reserve(
            routine,
            &mut self.diagonals,
            2 * affordable(&rows).min(rows.len().div_ceil(BAND_ROWS) * MAX_DIAGONALS),
        )?;
        let fits = rows.clone().step_by(BAND_ROWS).all(|first| {
            let own = first..rows.end.min(first + BAND_ROWS);
            // A band far over its share ends the attempt early.
            let limit = (2 * affordable(&own) + 2).min(most - self.diagonals.len());
            self.push_band(slab, own, limit.min(MAX_DIAGONALS))
        });
        if fits {
            self.nnz.dia += slab.count(&rows);
        } else {
            self.bands.truncate(bands);
            self.diagonals.truncate(diagonals);
        }
        Ok(fits)
    }

    /// Adds the band of `rows`. Returns false if it has more than `limit` diagonals.
    fn push_band(&mut self, slab: &Slab, rows: Range<usize>, limit: usize) -> bool {
        let first = self.diagonals.len();
        for row in rows.clone() {
            let (columns, bit) = (slab.row(row), 1 << (row - rows.start));
            if columns.len() > limit {
                return false;
            }
            let mut at = first;
            for offset in columns.iter().map(|&column| column as i32 - row as i32) {
                while self.diagonals.get(at).is_some_and(|known| known.offset < offset) {
                    at += 1;
                }
                match self.diagonals.get_mut(at) {
                    Some(known) if known.offset == offset => known.rows |= bit,
                    _ => self.diagonals.insert(at, Diagonal { offset, rows: bit }),
                }
                at += 1;
            }
            if self.diagonals.len() - first > limit {
                return false;
            }
        }
        self.bands.push(Band {
            first_diagonal: first as u64,
            first_row: rows.start as u32,
            diagonals: (self.diagonals.len() - first) as u32,
        });
        true
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::csr::test_pattern;

    #[test]
    fn a_band_masks_the_rows_that_lack_a_diagonal() {
        let bidiagonal =
            test_pattern([60, 60], (0..60).map(|i| (i, i)).chain((1..60).map(|i| (i, i - 1))));
        let mut builder = FormatBuilder::default();
        assert!(builder.push_dia("test", &bidiagonal.slab(), 0..60, 8).unwrap());
        let expected = [(-1, !1), (0, !0), (-1, !0 >> 4), (0, !0 >> 4)];
        assert_eq!(builder.diagonals, expected.map(|(offset, rows)| Diagonal { offset, rows }));
        assert_eq!(builder.bands[1], Band { first_diagonal: 2, first_row: 32, diagonals: 2 });
    }

    #[test]
    fn a_window_that_is_refused_leaves_nothing_behind() {
        let late_scatter =
            test_pattern([256, 256], (0..256).map(|i| (i, if i < 64 { i } else { 255 - i })));
        let mut builder = FormatBuilder::default();
        assert!(!builder.push_dia("test", &late_scatter.slab(), 0..256, 8).unwrap());
        assert!(builder.bands.is_empty() && builder.diagonals.is_empty());
    }
}
