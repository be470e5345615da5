//! The host memory that the first transposed product takes.

use warpmath_sparse::device::{AnyDevice, Device, Result, f16};
use warpmath_sparse::{Csr, Matrix};
use warpmath_test_support::{hardware, is_own_process, peak_bytes};

fn check(dev: &AnyDevice, csr: &Csr<f32>, is_half: bool, is_plain: bool) -> Result<()> {
    let builder = Matrix::builder(csr);
    let builder = if is_half { builder.stored_as::<f16>() } else { builder };
    let builder = if is_plain { builder.plain_csr() } else { builder };
    let ([rows, columns], a) = (csr.shape(), builder.clone().build(dev)?);
    let x = Vec::from_iter((0..rows).map(|row| (row % 3) as f32));
    let mut expected = vec![0.0; columns];
    csr.triplets().for_each(|(row, column, value)| expected[column] += value * x[row]);
    let (x, mut y) = (dev.upload(&x)?, dev.full(columns, 1.0)?);
    if dev.as_cuda().is_some() {
        // The compiler and the staging buffers take their memory once.
        builder.build(dev)?.spmv_transposed(1.0, &x, 0.0, &mut y)?;
    }

    let bytes = a.bytes();
    let (outcome, peak) = peak_bytes(|| a.spmv_transposed(1.0, &x, 0.0, &mut y));
    let ratio = outcome.map(|()| peak as f64 / bytes as f64)?;
    println!("{}: {ratio:.2} times {bytes} bytes", a.format());
    assert!(ratio < 4.0 && y.to_vec()? == expected);
    Ok(())
}

/// Four rows, which together have an entry in one of every `spacing` columns.
fn wide(columns: usize, spacing: usize) -> Result<Csr<f32>> {
    let per_row = columns / spacing / 4;
    let entry = |row, k| (row, (4 * k + row) * spacing, (k % 5) as f32);
    Csr::from_triplets([4, columns], (0..4 * per_row).map(|at| entry(at / per_row, at % per_row)))
}

#[test]
fn the_first_transposed_product_peaks_under_four_times_the_matrix() -> Result<()> {
    if !is_own_process("the_first_transposed_product") {
        return Ok(());
    }
    const N: usize = 1 << 20;
    let scattered = |row: usize, k: usize| (row * 4 + k).wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 44;
    let patterns: [(_, _, &dyn Fn(usize, usize) -> usize); _] = [
        ([4 * N; 2], 1, &|row, _| row),
        ([2 * N; 2], 3, &|row, k| (row + k) % (2 * N)),
        ([N; 2], 4, &|row, k| (row + scattered(row, k) % 9000) % N),
        ([N; 2], 4, &|row, k| (row / 256 * 256 + scattered(row, k) % 64 + k * N / 4) % N),
        ([N; 2], 4, &scattered),
        ([N, 4], 4, &|_, k| k),
        ([4, N], N, &|_, k| k),
    ];
    for (shape, per_row, column) in patterns {
        let entry = |at: usize| (at / per_row, column(at / per_row, at % per_row), (at % 5) as f32);
        let csr = Csr::from_triplets(shape, (0..shape[0] * per_row).map(entry))?;
        for dev in &hardware() {
            // With `f16` the pattern is the largest share of the matrix, which is the hardest case.
            check(dev, &csr, true, false)?;
            if per_row == 3 {
                check(dev, &csr, false, false)?;
                check(dev, &csr, true, true)?;
            }
        }
    }
    for (columns, spacing) in [(8 * N, 2), (16 * N, 4), (32 * N, 8), (32 * N, 32)] {
        let csr = wide(columns, spacing)?;
        for dev in &hardware() {
            check(dev, &csr, spacing <= 8, false)?;
            check(dev, &csr, false, true)?;
        }
    }
    Ok(())
}
