//! The crate sprs, whose reader is serial.

use std::fs::File;
use std::io::BufReader;
use std::path::Path;

use anyhow::Result;
use sprs::CsMatI;
use sprs::num_kinds::PrimitiveKind;
use sprs::num_matrixmarket::{MatrixMarketConjugate, MatrixMarketRead};
use warpmath::Scalar;

/// A type that sprs can read.
pub(crate) trait Readable:
    Scalar + PrimitiveKind + MatrixMarketRead + MatrixMarketConjugate
{
}

impl<T: Scalar + PrimitiveKind + MatrixMarketRead + MatrixMarketConjugate> Readable for T {}

/// Reads with sprs, with indices as wide as ours and a larger buffer than its default.
pub(crate) fn read<T: Readable>(path: &Path) -> Result<CsMatI<T, u32, usize>> {
    let mut file = BufReader::with_capacity(1 << 16, File::open(path)?);
    Ok(sprs::io::read_matrix_market_from_bufread(&mut file)?.to_csr())
}
