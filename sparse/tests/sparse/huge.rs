//! More than 2^32 entries. Values are small integers, so every sum is exact in any order.

use rayon::prelude::*;
use warpmath_sparse::device::{Device, Result};
use warpmath_sparse::{Csr, Matrix};
use warpmath_test_support::{hardware, real_gpu};

use crate::harness::patterns::{CSR_ADAPTIVE, Pattern, assert_format, mixture};

/// A band of exactly 2^32 entries comes first, and rows of every format after it.
const BAND_ROWS: usize = 1 << 27;
const WIDTH: usize = 32;

/// The periods are odd, so an index that wraps finds another value.
fn value(row: usize, column: usize) -> f32 {
    ((row + 2 * column) % 7 + 1) as f32
}

fn x(column: usize) -> f32 {
    (column % 11 + 1) as f32
}

/// The band, with `tail` in the corner beyond it. The parts and their copy take 71 GB together.
fn band_and(tail: &Pattern) -> Result<Csr<f32>> {
    let (shape, band) = (tail.shape.map(|len| BAND_ROWS + len), BAND_ROWS * WIDTH);
    let nnz = band + tail.places.len();
    let (mut columns, mut values) = (vec![0_u32; nnz], vec![0.0; nnz]);
    let rows = columns[..band].par_chunks_mut(WIDTH).zip(values.par_chunks_mut(WIDTH));
    rows.enumerate().for_each(|(row, (columns, values))| {
        for k in 0..WIDTH {
            (columns[k], values[k]) = ((row + k) as u32, value(row, row + k));
        }
    });
    for (entry, &(i, j)) in (band..).zip(&tail.places) {
        (columns[entry], values[entry]) =
            ((BAND_ROWS + j) as u32, value(BAND_ROWS + i, BAND_ROWS + j));
    }
    let start = |row: usize| match row.checked_sub(BAND_ROWS) {
        None => row * WIDTH,
        Some(row) => band + tail.places.partition_point(|&(i, _)| i < row),
    };
    let starts: Vec<usize> = (0..shape[0] + 1).into_par_iter().map(start).collect();
    Csr::from_csr_parts(shape, &starts, &columns, &values)
}

fn expected(tail: &Pattern) -> Vec<f32> {
    let term = |row, column| value(row, column) * x(column);
    let period: [f32; 7 * 11] = std::array::from_fn(|i| (i..i + WIDTH).map(|j| term(i, j)).sum());
    let mut y = Vec::from_iter(period.into_iter().cycle().take(BAND_ROWS));
    y.resize(BAND_ROWS + tail.shape[0], 0.0);
    tail.places.iter().for_each(|(i, j)| y[BAND_ROWS + i] += term(BAND_ROWS + i, BAND_ROWS + j));
    y
}

#[test]
#[ignore = "needs a GPU with 80 GB, and 128 GiB on the host"]
fn billions_of_entries_are_right_on_a_gpu() -> Result<()> {
    assert!(real_gpu().info().memory_bytes >= Some(70 << 30), "the GPU is too small");
    let tail = mixture(50_000);
    let (csr, expected) = (band_and(&tail)?, expected(&tail));
    assert_eq!(csr.nnz(), (1 << 32) + tail.places.len());
    for dev in hardware() {
        let x = dev.upload(&Vec::from_iter((0..csr.shape()[1]).map(x)))?;
        for is_plain in [false, true] {
            let builder = Matrix::builder(&csr);
            let matrix = if is_plain { builder.plain_csr() } else { builder }.build(&dev)?;
            let format = matrix.format();
            assert_format(
                &format,
                if is_plain { &[CSR_ADAPTIVE] } else { tail.formats },
                csr.nnz(),
            );
            let mut y = dev.full(expected.len(), f32::NAN)?;
            matrix.spmv(1.0, &x, 0.0, &mut y)?;
            let wrong =
                y.to_vec()?.iter().zip(&expected).position(|(got, expected)| got != expected);
            assert_eq!(wrong, None, "the first wrong row on {}, in {format}", dev.info().name);
        }
    }
    Ok(())
}
