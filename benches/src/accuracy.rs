//! The error of the forward complex f64 transform, against a double-double reference.

use anyhow::Result;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};
use warpmath::fft::Fft;
use warpmath::ndarray::s;
use warpmath::{AnyDevice, Array, Complex64, Cpu, Device};
use warpmath_test_support::{exact_fft, relative_error};

use crate::Arena;
use crate::contest::address;
use crate::peers::{Addresses, FftShape, Missing, fftw};

/// With this many points an error repeats to about one part in a hundred.
const MIN_POINTS: usize = 1 << 14;

/// The relative L2 errors at one length. Its JSON is one line of a results file.
#[derive(Debug, Serialize, Deserialize)]
pub struct Accuracy {
    /// The length of each line.
    pub len: usize,
    /// Ours, with the lines in one batch.
    pub batched: f64,
    /// Ours on the CPU, with one call for each line, which can take another path.
    pub alone: Option<f64>,
    /// FFTW's, if it is installed.
    pub fftw: Option<f64>,
}

impl Accuracy {
    /// The worse of our errors over FFTW's. A NaN counts as infinite.
    pub fn ratio(&self) -> Option<f64> {
        let over = |fftw: f64, ours: f64| match ours {
            0.0 => 0.0,
            _ if ours.is_nan() => f64::INFINITY,
            _ => ours / fftw,
        };
        self.fftw.map(|fftw| over(fftw, self.batched).max(over(fftw, self.alone.unwrap_or(0.0))))
    }
}

/// The data depend only on `len`, so figures from different machines can be compared.
pub fn accuracy(dev: &AnyDevice, len: usize) -> Result<Accuracy> {
    let host = Arena::new(Cpu::new().into(), Some(1))?;
    let shape = FftShape::new(vec![len], MIN_POINTS.div_ceil(len))?;
    let signal = host.random_complex::<f64>(len as u64, shape.batched())?;
    let exact: Vec<_> = signal.host()?.par_chunks(len).flat_map_iter(exact_fft).collect();
    let error = |spectrum: Vec<Complex64>| relative_error(&spectrum, &exact);
    let on_cpu = dev.as_cuda().is_none();
    Ok(Accuracy {
        len,
        batched: error(batched(dev, &signal)?),
        alone: on_cpu.then(|| line_by_line(dev, &signal)).transpose()?.map(error),
        fftw: by_fftw(&host, &shape, &signal)?.map(error),
    })
}

fn batched(dev: &AnyDevice, signal: &Array<Complex64>) -> Result<Vec<Complex64>> {
    let mut spectrum = dev.zeros(signal.shape())?;
    Fft::<f64>::last_axis(dev, signal.shape())?.forward(&dev.upload(signal)?, &mut spectrum)?;
    Ok(spectrum.to_vec()?)
}

fn line_by_line(cpu: &AnyDevice, signal: &Array<Complex64>) -> Result<Vec<Complex64>> {
    let plan = Fft::<f64>::last_axis(cpu, signal.shape()[1])?;
    let mut spectrum = cpu.zeros(signal.shape())?;
    for line in 0..signal.shape()[0] {
        plan.forward(&signal.slice(s![line, ..])?, &mut spectrum.slice_mut(s![line, ..])?)?;
    }
    Ok(spectrum.to_vec()?)
}

fn by_fftw(
    host: &Arena,
    shape: &FftShape,
    signal: &Array<Complex64>,
) -> Result<Option<Vec<Complex64>>> {
    let mut forward = match fftw::estimated::<f64>(host, shape) {
        Err(cause) if cause.is::<Missing>() => return Ok(None),
        planned => planned?,
    };
    let spectrum = host.device.zeros(signal.shape())?;
    forward(Addresses { inputs: [address(signal), 0], output: address(&spectrum) })?;
    Ok(Some(spectrum.to_vec()?))
}
