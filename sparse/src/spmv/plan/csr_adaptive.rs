//! The CSR-adaptive format (Greathouse and Daga, 2014), for rows of any length.
//!
//! The rows are packed into row blocks of about equal work. Each row block lists its rows, so it
//! can hold any subset of the matrix. A row that is longer than a row block is cut into pieces,
//! which are numbered as extra rows beyond the matrix. Their sums are added afterwards, in order.

use std::ops::Range;

use bytemuck::{Pod, Zeroable};
use warpmath_device::Result;
use warpmath_runtime::cuda::cuda_struct;
use warpmath_runtime::memory::reserve_exact;

use super::format::FormatBuilder;
use crate::csr::{Slab, push};

/// The most entries in a row block. It also sets where a long sum is cut, and so its rounding.
pub(crate) const ROW_BLOCK_ENTRIES: usize = 2048;
/// The most rows in a row block.
pub(crate) const ROW_BLOCK_ROWS: usize = 1024;

/// How far a row block is filled. It always takes one row or piece.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct RowBlockSize {
    pub rows: usize,
    pub entries: usize,
}

impl RowBlockSize {
    pub const FULL: Self = Self { rows: ROW_BLOCK_ROWS, entries: ROW_BLOCK_ENTRIES };
    /// For a small matrix on a GPU, where each row has a thread, and each thread a round of entries.
    pub const SMALL: Self = Self { rows: 256, entries: 1024 };
}

/// The rows that one block of threads multiplies.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Pod, Zeroable)]
#[repr(C)]
pub(crate) struct RowBlock {
    pub first_slot: u64,
    pub first_column: u64,
    /// The index of its first row in the tables `csr_rows` and `row_ends`.
    pub first_row: u32,
    pub rows: u16,
    pub entries: u16,
}

cuda_struct!(RowBlock { first_slot, first_column, first_row, rows, entries });

impl RowBlock {
    #[inline(always)]
    pub fn rows(&self) -> Range<usize> {
        self.first_row as usize..self.first_row as usize + usize::from(self.rows)
    }

    #[inline(always)]
    pub fn slots(&self) -> Range<usize> {
        self.first_slot as usize..self.first_slot as usize + usize::from(self.entries)
    }
}

/// A row that is cut into pieces.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Pod, Zeroable)]
#[repr(C)]
pub(crate) struct LongRow {
    pub row: u32,
    pub first_piece: u32,
    pub pieces: u32,
}

cuda_struct!(LongRow { row, first_piece, pieces });

impl FormatBuilder {
    /// Adds `rows`, which ascend, as CSR-adaptive. This is the last that a builder takes.
    pub(super) fn push_csr_adaptive(
        &mut self,
        routine: &str,
        slab: &Slab,
        size: RowBlockSize,
        rows: impl Iterator<Item = usize> + Clone,
    ) -> Result<()> {
        let lens = rows.clone().map(|row| (row, slab.row(row).len()));
        reserve_exact(routine, &mut self.columns, lens.clone().map(|(_, len)| len).sum())?;
        self.push_row_blocks(routine, slab.shape[0], size, lens)?;
        rows.for_each(|row| self.columns.extend(slab.row(row)));
        Ok(())
    }

    /// Adds the records for the rows of a matrix of this `height`, each given with its length.
    /// Their columns must follow.
    pub(super) fn push_row_blocks(
        &mut self,
        routine: &str,
        height: usize,
        size: RowBlockSize,
        rows: impl Iterator<Item = (usize, usize)>,
    ) -> Result<()> {
        for (row, len) in rows {
            if len <= ROW_BLOCK_ENTRIES {
                self.push_csr_row(routine, size, row, len)?;
                continue;
            }
            let (first_piece, pieces) =
                (self.pieces as u32, len.div_ceil(ROW_BLOCK_ENTRIES) as u32);
            push(routine, &mut self.long_rows, LongRow { row: row as u32, first_piece, pieces })?;
            for left in (1..=len).rev().step_by(ROW_BLOCK_ENTRIES) {
                self.push_csr_row(
                    routine,
                    size,
                    height + self.pieces,
                    left.min(ROW_BLOCK_ENTRIES),
                )?;
                self.pieces += 1;
            }
        }
        Ok(())
    }

    fn push_csr_row(
        &mut self,
        routine: &str,
        size: RowBlockSize,
        number: usize,
        len: usize,
    ) -> Result<()> {
        let has_room = |row_block: &mut RowBlock| {
            usize::from(row_block.rows) < size.rows
                && usize::from(row_block.entries) + len <= size.entries
        };
        let mut row_block = self.row_blocks.pop_if(has_room).unwrap_or(RowBlock {
            first_slot: self.slots as u64,
            first_column: (self.columns.len() + self.nnz.csr_adaptive) as u64,
            first_row: self.csr_rows.len() as u32,
            rows: 0,
            entries: 0,
        });
        row_block.rows += 1;
        row_block.entries += len as u16;
        push(routine, &mut self.row_blocks, row_block)?;
        push(routine, &mut self.csr_rows, number as u32)?;
        push(routine, &mut self.row_ends, row_block.entries)?;
        self.slots += len;
        self.nnz.csr_adaptive += len;
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::csr::test_pattern;

    #[test]
    fn a_row_with_half_of_all_entries_is_shared_out() {
        let arrow = test_pattern([5000, 5000], (0..5000).flat_map(|i| [(i, i), (10, i)]));
        let mut builder = FormatBuilder::default();
        builder.push_csr_adaptive("test", &arrow.slab(), RowBlockSize::FULL, 0..5000).unwrap();
        assert_eq!(builder.long_rows, [LongRow { row: 10, first_piece: 0, pieces: 3 }]);
        assert_eq!(builder.csr_rows[9..14], [9, 5000, 5001, 5002, 11]);
        let entries = Vec::from_iter(builder.row_blocks.iter().map(|row_block| row_block.entries));
        assert_eq!(entries, [10, 2048, 2048, 904 + 1023, 1024, 1024, 1024, 894]);
    }
}
