//! Runs each library on a real-sized problem, checks the result, and prints the error and the
//! speed.
//!
//! `cargo run --release --example tour [-- MATRIX.mtx[.gz]]`

use std::f64::consts::TAU;
use std::path::PathBuf;
use std::process::ExitCode;

use warpmath::ndarray::Ix3;
use warpmath::prelude::*;
use warpmath::rand::{Philox, Uniform};
use warpmath::sparse::{Csr, Matrix};
use warpmath::{Array, Cuda, IntoShape, Result};

fn main() -> ExitCode {
    match tour(std::env::args_os().nth(1).map(PathBuf::from)) {
        Ok(true) => return ExitCode::SUCCESS,
        Ok(false) => eprintln!("tour: a result is wrong"),
        Err(cause) => eprintln!("tour: {cause}"),
    }
    ExitCode::FAILURE
}

fn tour(matrix_file: Option<PathBuf>) -> Result<bool> {
    let dev = AnyDevice::auto()?;
    let csr = matrix_file.map_or_else(|| laplacian(100), Csr::read_matrix_market)?;
    println!("Device: {}", dev.info().name);
    if dev.as_cuda().is_none() && std::env::var_os("WARPMATH_DEVICE").is_none() {
        Cuda::new(0).err().inspect(|cause| println!("No GPU: {cause}"));
    }
    println!("\n{:<50} {:>7} {:>10}  speed", "problem", "error", "time");
    let libraries: [&dyn Fn() -> Result<Measurement>; 6] = [
        &|| transforms(&dev),
        &|| products(&dev),
        &|| sparse_product(&dev, &csr),
        &|| random_numbers(&dev),
        &|| half_precision(&dev),
        &|| expression(&dev),
    ];
    libraries.iter().try_fold(true, |all_right, measure| Ok(measure()?.report() && all_right))
}

/// The error and the speed of one library on one problem.
struct Measurement {
    problem: String,
    error: f64,
    tolerance: f64,
    seconds: f64,
    /// The work of one call, and the name for a billion of those units a second.
    work: (usize, &'static str),
}

impl Measurement {
    /// Prints a row of the table. Returns true if the error is within the tolerance.
    fn report(&self) -> bool {
        let Self { problem, error, tolerance, seconds, work: (amount, unit) } = self;
        let (speed, right) = (*amount as f64 / seconds / 1e9, error <= tolerance);
        let verdict = if right { "" } else { "  WRONG" };
        println!(
            "{problem:<50} {error:>7.1e} {:>7.3} ms  {speed:.1} {unit}{verdict}",
            seconds * 1e3
        );
        right
    }
}

/// Times a batch of FFTs, and checks the last one against the definition of the DFT.
fn transforms(dev: &AnyDevice) -> Result<Measurement> {
    let (batch, n) = (8192, 1024);
    let parts = random::<f64>(dev, 1, 2 * batch * n)?.to_vec()?;
    let values: Vec<_> = parts.chunks(2).map(|part| Complex64::new(part[0], part[1])).collect();
    let (signal, mut spectrum) =
        (dev.upload(&values)?.into_shape([batch, n])?, dev.zeros([batch, n])?);
    let plan = fft::Fft::<f64>::last_axis(dev, [batch, n])?;
    let seconds = best_time(dev, || plan.forward(&signal, &mut spectrum))?;

    let last = &values[(batch - 1) * n..];
    let bin = |k| {
        (0..n)
            .map(|j| last[j] * Complex64::cis(-TAU * (j * k % n) as f64 / n as f64))
            .sum::<Complex64>()
    };
    let error = relative_error(spectrum.slice(s![-1, ..])?.to_vec()?, (0..n).map(bin));
    let problem = format!("fft     {batch} transforms of {n} complex f64");
    Ok(Measurement {
        problem,
        error,
        tolerance: 1e-14,
        seconds,
        work: (5 * batch * n * n.ilog2() as usize, "GFLOP/s"),
    })
}

/// Times a batch of matrix products, and checks every hundredth one against ndarray.
fn products(dev: &AnyDevice) -> Result<Measurement> {
    let (batch, n) = (200_000, 8);
    let (a, b) = (random::<f64>(dev, 2, [batch, n, n])?, random(dev, 3, [batch, n, n])?);
    let mut c = dev.zeros([batch, n, n])?;
    let seconds = best_time(dev, || blas::gemm(dev, 1.0, &a, &b, 0.0, &mut c))?;

    let sample = |all: &Array<f64>| -> Result<_> {
        Ok(all
            .slice(s![..;100, .., ..])?
            .to_ndarray()?
            .into_dimensionality::<Ix3>()
            .expect("it has three axes"))
    };
    let (a, b) = (sample(&a)?, sample(&b)?);
    let error = relative_error(
        sample(&c)?,
        a.outer_iter().zip(b.outer_iter()).flat_map(|(a, b)| a.dot(&b)),
    );
    let problem = format!("blas    {batch} products of {n} x {n} f64");
    Ok(Measurement {
        problem,
        error,
        tolerance: 1e-15,
        seconds,
        work: (2 * batch * n * n * n, "GFLOP/s"),
    })
}

/// Times a sparse matrix-vector product, and checks it against a plain sum over the entries.
fn sparse_product(dev: &AnyDevice, csr: &Csr<f64>) -> Result<Measurement> {
    let [rows, columns] = csr.shape();
    let (matrix, x, mut y) = (Matrix::new(dev, csr)?, random(dev, 4, columns)?, dev.zeros(rows)?);
    let seconds = best_time(dev, || matrix.spmv(1.0, &x, 0.0, &mut y))?;

    let (x, mut expected) = (x.to_vec()?, vec![0.0; rows]);
    csr.triplets().for_each(|(row, column, value)| expected[row] += value * x[column]);
    let problem = format!("sparse  {rows} x {columns}, {} entries", csr.nnz());
    Ok(Measurement {
        problem,
        error: relative_error(y.to_vec()?, expected),
        tolerance: 1e-13,
        seconds,
        work: (2 * csr.nnz(), "GFLOP/s"),
    })
}

/// Times uniform random numbers, and estimates pi from the share of points that fall in a circle.
fn random_numbers(dev: &AnyDevice) -> Result<Measurement> {
    let count = 1 << 24;
    let (uniform, mut values) = (Uniform::new(0.0, 1.0)?, dev.zeros::<f64>(count)?);
    let seconds = best_time(dev, || Philox::new(5).fill(dev, &uniform, &mut values))?;

    let inside = values
        .to_vec()?
        .chunks(2)
        .filter(|point| point[0] * point[0] + point[1] * point[1] < 1.0)
        .count();
    let error = relative_error([8.0 * inside as f64 / count as f64], [TAU / 2.0]);
    let problem = format!("rand    {count} uniform f64, for pi");
    Ok(Measurement { problem, error, tolerance: 1e-3, seconds, work: (count, "G values/s") })
}

/// Times a conversion to f16, and measures what it loses on every hundredth value.
fn half_precision(dev: &AnyDevice) -> Result<Measurement> {
    let count = 1 << 25;
    let (wide, mut narrow) = (random::<f32>(dev, 6, count)?, dev.zeros::<f16>(count)?);
    let seconds = best_time(dev, || half_float::convert(dev, &wide, &mut narrow))?;

    let sample = s![..;100];
    let restored = half_float::download_as::<f32>(dev, &narrow.slice(sample)?)?;
    let error = relative_error(
        restored.into_iter().map(f64::from),
        wide.slice(sample)?.to_vec()?.into_iter().map(f64::from),
    );
    let problem = format!("half    {count} f32 to f16");
    Ok(Measurement {
        problem,
        error,
        tolerance: 2f64.powi(-11),
        seconds,
        work: (6 * count, "GB/s"),
    })
}

/// Times a fused expression, and checks every hundredth value against plain Rust.
fn expression(dev: &AnyDevice) -> Result<Measurement> {
    let count = 1 << 24;
    let (x, mut y) = (random::<f64>(dev, 7, count)?, dev.zeros::<f64>(count)?);
    let seconds = best_time(dev, || elementwise::map(dev, &x, &mut y, |x| x / (1.0 + (-x).exp())))?;

    let sample = s![..;100];
    let expected = x.slice(sample)?.to_vec()?.into_iter().map(|x| x / (1.0 + (-x).exp()));
    let error = relative_error(y.slice(sample)?.to_vec()?, expected);
    let problem = format!("map     x / (1 + exp(-x)) of {count} f64");
    Ok(Measurement { problem, error, tolerance: 1e-15, seconds, work: (16 * count, "GB/s") })
}

/// The seven-point Laplacian on a cube of `side` cells.
fn laplacian(side: usize) -> Result<Csr<f64>> {
    let cells = side.pow(3);
    let links = [1, side, side * side].into_iter().flat_map(|step| {
        (0..cells)
            .filter(move |cell| cell / step % side > 0)
            .flat_map(move |cell| [(cell, cell - step, -1.0), (cell - step, cell, -1.0)])
    });
    Csr::from_triplets([cells; 2], links.chain((0..cells).map(|cell| (cell, cell, 6.0))))
}

fn random<T: Real>(dev: &AnyDevice, seed: u64, shape: impl IntoShape) -> Result<Array<T>> {
    let mut values = dev.zeros(shape)?;
    Philox::new(seed).fill(dev, &Uniform::new(-T::one(), T::one())?, &mut values)?;
    Ok(values)
}

/// The seconds that `call` takes on the device, in the best of a few rounds.
fn best_time(dev: &AnyDevice, mut call: impl FnMut() -> Result<()>) -> Result<f64> {
    const CALLS: u32 = 4;
    (0..4).try_fold(f64::INFINITY, |best, _| {
        let start = dev.record()?;
        (0..CALLS).try_for_each(|_| call())?;
        Ok(best.min((dev.record()?.since(&start)? / CALLS).as_secs_f64()))
    })
}

/// The L2 norm of the difference, over that of `expected`.
fn relative_error<T: Into<Complex64>>(
    got: impl IntoIterator<Item = T>,
    expected: impl IntoIterator<Item = T>,
) -> f64 {
    let (difference, size) =
        got.into_iter().zip(expected).fold((0f64, 0f64), |(difference, size), (got, expected)| {
            let (got, expected): (Complex64, Complex64) = (got.into(), expected.into());
            // Sums of squares would overflow for a matrix with very large values.
            (difference.hypot((got - expected).norm()), size.hypot(expected.norm()))
        });
    if difference == 0.0 { 0.0 } else { difference / size }
}
