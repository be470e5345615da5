//! The problems that the sparse peers are given.

use anyhow::{Context, Result, ensure};
use rayon::prelude::*;
use warpmath::sparse::Csr;
use warpmath::{AnyDevice, Array, Device, Scalar};

use crate::peers::{Addresses, Order, Refused};

/// Textbook CSR with 32-bit indices.
pub(crate) struct PlainCsr<T> {
    pub(in crate::peers) shape: [usize; 2],
    pub(in crate::peers) starts: Array<u32>,
    pub(in crate::peers) columns: Array<u32>,
    pub(in crate::peers) values: Array<T>,
}

impl<T: Scalar> PlainCsr<T> {
    pub fn upload(dev: &AnyDevice, csr: &Csr<T>) -> Result<Self> {
        i32::try_from(csr.nnz()).context("the peers take fewer than 2^31 entries")?;
        let starts: Vec<_> = csr.row_starts().par_iter().map(|&start| start as u32).collect();
        Ok(Self {
            shape: csr.shape(),
            starts: dev.upload(&starts)?,
            columns: dev.upload(csr.columns())?,
            values: dev.upload(csr.values())?,
        })
    }
}

/// The arrays of a matrix that an entrant has made.
pub(crate) struct HostCsr<T> {
    pub starts: Vec<usize>,
    pub columns: Vec<u32>,
    pub values: Vec<T>,
}

impl<T: Scalar> HostCsr<T> {
    pub fn of(csr: &Csr<T>) -> Self {
        Self {
            starts: csr.row_starts().into(),
            columns: csr.columns().into(),
            values: csr.values().into(),
        }
    }
}

/// Sliced ELL on the host. Each slice of rows is padded to its longest row and stored by columns.
pub(crate) struct SlicedEll<T> {
    pub(in crate::peers) shape: [usize; 2],
    pub(in crate::peers) nnz: usize,
    pub(in crate::peers) height: usize,
    pub(in crate::peers) starts: Vec<u32>,
    /// Padding has the column -1.
    pub(in crate::peers) columns: Vec<u32>,
    pub(in crate::peers) values: Vec<T>,
}

impl<T: Scalar> SlicedEll<T> {
    /// Refuses a matrix whose rows are so uneven that CSR is sure to be faster.
    pub fn new(csr: &Csr<T>, height: usize) -> Result<Self> {
        const MAX_GROWTH: usize = 8;
        let (shape @ [rows, _], nnz, ends) = (csr.shape(), csr.nnz(), csr.row_starts());
        let slice_rows = |slice: usize| slice * height..rows.min((slice + 1) * height);
        let mut starts = vec![0];
        for slice in 0..rows.div_ceil(height) {
            let width = slice_rows(slice).map(|row| ends[row + 1] - ends[row]).max().unwrap_or(0);
            starts.push(starts[slice] + width * height);
        }
        let len = starts[starts.len() - 1];
        ensure!(
            len <= (MAX_GROWTH * nnz).min(i32::MAX as usize),
            Refused(format!(
                "slices of {height} rows would pad the matrix {:.0} times over",
                len as f64 / nnz as f64
            ))
        );

        let (mut columns, mut values) = (vec![u32::MAX; len], bytemuck::zeroed_vec(len));
        let (mut other_columns, mut other_values) = (&mut columns[..], &mut values[..]);
        let slices = starts.windows(2).filter_map(|ends| {
            let len = ends[1] - ends[0];
            other_columns.split_off_mut(..len).zip(other_values.split_off_mut(..len))
        });
        Vec::from_iter(slices).into_par_iter().enumerate().for_each(
            |(slice, (columns, values))| {
                for (lane, row) in slice_rows(slice).enumerate() {
                    for (at, entry) in (lane..).step_by(height).zip(ends[row]..ends[row + 1]) {
                        (columns[at], values[at]) = (csr.columns()[entry], csr.values()[entry]);
                    }
                }
            },
        );
        let starts = starts.into_iter().map(|start| start as u32).collect();
        Ok(Self { shape, nnz, height, starts, columns, values })
    }
}

/// The layout of the dense `x` and `y` of a product. The inputs are `x` in each order.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Block {
    pub width: usize,
    pub order: Order,
}

impl Block {
    pub(in crate::peers) fn x(self, on: Addresses) -> usize {
        on.inputs[self.order as usize]
    }

    /// The distance between the stored lines of a block with so many rows.
    pub(in crate::peers) fn leading(self, rows: usize) -> usize {
        if self.order == Order::RowMajor { self.width } else { rows }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn slices_are_padded_and_stored_by_columns() -> Result<()> {
        let csr = Csr::from_triplets([3, 3], [(0, 0, 1.0), (0, 2, 2.0), (1, 1, 3.0), (2, 2, 4.0)])?;
        let sliced = SlicedEll::new(&csr, 2)?;
        assert_eq!(sliced.starts, [0, 4, 6]);
        assert_eq!(sliced.columns, [0, 1, 2, u32::MAX, 2, u32::MAX]);
        assert_eq!(sliced.values, [1.0, 3.0, 2.0, 0.0, 4.0, 0.0]);
        assert!(SlicedEll::new(&csr, 32).is_err_and(|cause| cause.is::<Refused>()));
        Ok(())
    }
}
