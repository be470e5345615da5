//! Sliced diagonals: the format for stencils and bands.
//!
//! The rows are cut into slices of one GPU warp. A slice stores each diagonal that any of its rows
//! uses: one offset, a mask of those rows, and a value for every row. So 32 entries share 8 bytes
//! of indices, and `x` is read in contiguous runs. The masks keep NaN in `x` away from the padding.

use bytemuck::{Pod, Zeroable};
use warpmath_device::Result;

use crate::csr::{Pattern, zeros};

pub(crate) const SLICE_ROWS: usize = 32;
/// One warp walks all the diagonals of a slice, so a much longer one would hold up the rest.
const MAX_PER_SLICE: usize = 512;

/// `diagonals.cu` has the same layout.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Pod, Zeroable)]
#[repr(C)]
pub(crate) struct Diagonal {
    /// Column minus row.
    pub offset: i32,
    /// One bit for each row of the slice that has an entry here.
    pub rows: u32,
}

#[derive(Debug)]
pub(crate) struct Diagonals {
    /// The number of each slice's first diagonal, and then the number of diagonals.
    pub starts: Vec<u64>,
    /// By slice, and then by offset.
    pub diagonals: Vec<Diagonal>,
}

impl Diagonals {
    /// `None` if the format would take more than `max_bytes` with values of `size` bytes, or be
    /// badly balanced.
    pub fn analyse(pattern: &Pattern, size: usize, max_bytes: usize) -> Option<Self> {
        let max_diagonals = max_bytes / (SLICE_ROWS * size + size_of::<Diagonal>());
        let mut format = Self { starts: vec![0], diagonals: Vec::new() };
        let (mut slice, mut merged) = (Vec::new(), Vec::new());
        for first_row in (0..pattern.shape[0]).step_by(SLICE_ROWS) {
            slice.clear();
            for row in first_row..pattern.shape[0].min(first_row + SLICE_ROWS) {
                let offsets = pattern.columns[pattern.entries(row)]
                    .iter()
                    .map(|&column| column as i32 - row as i32);
                merge(&slice, offsets, 1 << (row - first_row), &mut merged);
                std::mem::swap(&mut slice, &mut merged);
                if slice.len() > MAX_PER_SLICE
                    || format.diagonals.len() + slice.len() > max_diagonals
                {
                    return None;
                }
            }
            format.diagonals.extend(&slice);
            format.starts.push(format.diagonals.len() as u64);
        }
        Some(format)
    }

    /// Puts `values`, which are in the order of `pattern`, in the order of the diagonals.
    pub fn arrange<T: Pod>(&self, pattern: &Pattern, values: &[T]) -> Result<Vec<T>> {
        let mut arranged = zeros("Matrix::new", self.diagonals.len() * SLICE_ROWS)?;
        for row in 0..pattern.shape[0] {
            let (slice, lane) = (row / SLICE_ROWS, row % SLICE_ROWS);
            let all = self.starts[slice] as usize..self.starts[slice + 1] as usize;
            let own = all.filter(|&diagonal| self.diagonals[diagonal].rows >> lane & 1 != 0);
            for (diagonal, &value) in own.zip(&values[pattern.entries(row)]) {
                arranged[diagonal * SLICE_ROWS + lane] = value;
            }
        }
        Ok(arranged)
    }
}

/// Adds one row's sorted `offsets` to the sorted diagonals of its slice.
fn merge(
    slice: &[Diagonal],
    offsets: impl Iterator<Item = i32>,
    row_bit: u32,
    merged: &mut Vec<Diagonal>,
) {
    merged.clear();
    let mut known = slice.iter().copied().peekable();
    for offset in offsets {
        while let Some(earlier) = known.next_if(|diagonal| diagonal.offset < offset) {
            merged.push(earlier);
        }
        let others =
            known.next_if(|diagonal| diagonal.offset == offset).map_or(0, |same| same.rows);
        merged.push(Diagonal { offset, rows: others | row_bit });
    }
    merged.extend(known);
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::plan::pattern;

    #[test]
    fn a_slice_masks_the_rows_that_lack_a_diagonal() {
        let bidiagonal =
            pattern([34, 34], (0..34).map(|i| (i, i)).chain((1..34).map(|i| (i, i - 1))));
        let format = Diagonals::analyse(&bidiagonal, 8, usize::MAX).unwrap();
        let expected = [(-1, !1), (0, !0), (-1, 0b11), (0, 0b11)]
            .map(|(offset, rows)| Diagonal { offset, rows });
        assert_eq!((&format.starts[..], &format.diagonals[..]), (&[0, 2, 4][..], &expected[..]));
        let values: Vec<u32> = (1..=67).collect();
        assert_eq!(format.arrange(&bidiagonal, &values).unwrap()[..3], [0, 2, 4]);
    }

    #[test]
    fn a_very_long_row_is_refused() {
        let arrow = pattern([1000, 1000], (0..1000).flat_map(|i| [(i, i), (0, i)]));
        assert!(Diagonals::analyse(&arrow, 8, usize::MAX).is_none());
    }

    #[test]
    fn scattered_entries_are_refused() {
        let reversal = pattern([1000, 1000], (0..1000).map(|i| (i, 999 - i)));
        assert!(Diagonals::analyse(&reversal, 8, 12 * 1000).is_none());
    }
}
