//! Converts to and from the matrices of the sprs crate.

use std::ops::Deref;

use sprs::{CsMatBase, CsMatI, SpIndex};
use warpmath_device::{Error, Result, Scalar};
use warpmath_runtime::error;
use warpmath_runtime::memory::{extend, reserve};

use super::{Csr, Index};

/// Copies a matrix or a view, stored by rows or by columns.
impl<T, I, S, Starts, Indices, Values> TryFrom<&CsMatBase<T, I, Starts, Indices, Values, S>>
    for Csr<T>
where
    T: Scalar,
    I: SpIndex + Index,
    S: SpIndex + Index,
    Starts: Deref<Target = [S]>,
    Indices: Deref<Target = [I]>,
    Values: Deref<Target = [T]>,
{
    type Error = Error;

    fn try_from(matrix: &CsMatBase<T, I, Starts, Indices, Values, S>) -> Result<Self> {
        // The starts of a slice count from its parent's first entry.
        let offsets = matrix.indptr();
        let (offsets, mut starts) = (offsets.raw_storage(), Vec::new());
        reserve("Csr::try_from", &mut starts, offsets.len())?;
        starts.extend(offsets.iter().map(|&offset| offset - offsets[0]));
        let from_parts = if matrix.is_csr() { Self::from_csr_parts } else { Self::from_csc_parts };
        from_parts(matrix.shape().into(), &starts, matrix.indices(), matrix.data())
    }
}

/// Copies into a matrix stored by rows. Index types that are too narrow for it are `TooLarge`.
impl<T: Scalar, I: SpIndex, S: SpIndex> TryFrom<&Csr<T>> for CsMatI<T, I, S> {
    type Error = Error;

    fn try_from(csr: &Csr<T>) -> Result<Self> {
        let starts = converted("row start", csr.row_starts().iter().copied())?;
        let columns = converted("column", csr.columns().iter().map(|&column| column as usize))?;
        let mut values = Vec::new();
        extend(TO_SPRS, &mut values, csr.values())?;
        Self::try_new(csr.shape().into(), starts, columns, values).map_err(|(.., cause)| {
            error!(TooLarge, "{TO_SPRS}: the shape is {:?}: {cause}", csr.shape())
        })
    }
}

const TO_SPRS: &str = "CsMat::try_from";

fn converted<I: SpIndex>(
    what: &str,
    indices: impl ExactSizeIterator<Item = usize>,
) -> Result<Vec<I>> {
    let mut converted = Vec::new();
    reserve(TO_SPRS, &mut converted, indices.len())?;
    for index in indices {
        converted.push(I::try_from_usize(index).ok_or_else(|| {
            error!(
                TooLarge,
                "{TO_SPRS}: a {what} is {index}; expected at most {:?}",
                I::max_value()
            )
        })?);
    }
    Ok(converted)
}
