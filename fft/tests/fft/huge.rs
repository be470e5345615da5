//! Sizes past 32 bits. The signals are a few impulses, whose spectrum is known at any bin.

use std::f64::consts::TAU;

use warpmath_fft::device::ErrorKind::{OutOfMemory, TooLarge};
use warpmath_fft::device::ndarray::{Array1, s};
use warpmath_fft::device::{AnyDevice, Complex, Complex32, Complex64, Cpu, Device, Result, f16};
use warpmath_fft::{Convolution, Fft, RealFft, Trig, TrigFft};
use warpmath_test_support::{Number, real_gpu};

use crate::harness::{Values, assert_close};

const HEIGHT: Complex64 = Complex64::new(1.0, -0.5);

/// The `bins` of a signal of `len` points that is `HEIGHT` at the `impulses` and otherwise 0.
fn spectrum(len: usize, impulses: &[usize], bins: impl Iterator<Item = usize>) -> Values {
    let wave =
        |j: usize, k: usize| HEIGHT * Complex64::cis(-TAU * (j * k % len) as f64 / len as f64);
    Array1::from_iter(bins.map(|k| impulses.iter().map(|&j| wave(j, k)).sum())).into_dyn()
}

fn check_one_line(gpu: &AnyDevice) -> Result<()> {
    let (len, step) = (1 << 31, 1_000_003);
    let impulses = [1, 123_456_789, (1 << 30) + 7, len - 1];
    let mut data = gpu.zeros(len)?;
    for at in impulses {
        gpu.copy(&[Complex32::narrow(HEIGHT)], &mut data.slice_mut(s![at..=at])?)?;
    }
    Fft::<f32>::last_axis(gpu, len)?.forward_in_place(&mut data)?;
    for (start, step) in [(0, step), (len - 1000, 1)] {
        let got = data.slice(s![start..;step])?.to_ndarray()?;
        let expected = spectrum(len, &impulses, (start..len).step_by(step));
        assert_close(&got, &expected, (gpu.info().name, len, start, step));
    }
    Ok(())
}

fn check_a_batch(gpu: &AnyDevice) -> Result<()> {
    let (batch, len) = ((1 << 22) + 3, 1024);
    // On both sides of elements 2^31 and 2^32. An index that wraps lands in lines 0 to 2.
    let lines: [(usize, &[usize]); 8] = [
        (0, &[1]),
        (1, &[]),
        (2, &[2, 3]),
        ((1 << 21) - 1, &[5]),
        (1 << 21, &[7]),
        ((1 << 22) - 1, &[11]),
        (1 << 22, &[13, 1023]),
        (batch - 1, &[17]),
    ];
    let mut data = gpu.zeros([batch, len])?;
    for (line, impulses) in lines {
        for &at in impulses {
            gpu.copy(&[Complex::<f16>::narrow(HEIGHT)], &mut data.slice_mut(s![line, at..=at])?)?;
        }
    }
    Fft::<f16>::last_axis(gpu, [batch, len])?.forward_in_place(&mut data)?;
    for (line, impulses) in lines {
        let got = data.slice(s![line, ..])?.to_ndarray()?;
        assert_close(&got, &spectrum(len, impulses, 0..len), (gpu.info().name, "line", line));
    }
    Ok(())
}

/// The slabs of this batch differ in size, and on an 80 GB GPU the smaller takes the larger
/// workspace.
fn check_slabs(gpu: &AnyDevice) -> Result<()> {
    let (shape, ramp) = ([300, 1 << 20], Array1::range(0.0, 300.0, 1.0));
    let (mut signal, mut result) = (gpu.zeros::<f64>(shape)?, gpu.zeros(shape)?);
    gpu.copy(&ramp, &mut signal.slice_mut(s![.., 77])?)?;
    let doubling = gpu.full([1], Complex64::from(2.0))?;
    Convolution::<f64>::last_axis(gpu, shape)?.convolve(&signal, &doubling, &mut result)?;
    let expected = ramp.mapv(|height| Complex64::from(2.0 * height)).into_dyn();
    assert_close(&result.slice(s![.., 77])?.to_ndarray()?, &expected, (gpu.info().name, shape));
    Ok(())
}

#[test]
#[ignore = "needs a GPU with 40 GiB"]
fn billions_of_elements_are_right_on_a_gpu() -> Result<()> {
    let gpu = real_gpu();
    assert!(gpu.info().memory_bytes >= Some(40 << 30), "{:?} has less than 40 GiB", gpu.info());
    check_one_line(&gpu)?;
    check_a_batch(&gpu)?;
    check_slabs(&gpu)
}

#[test]
fn a_length_that_no_memory_holds_is_an_error() {
    let cpu = &Cpu::new();
    // The second and the fourth are primes.
    let lengths = [1 << 50, (1 << 50) - 27, 1 << 58, (1 << 61) - 1, 1 << 63, usize::MAX];
    for shape in lengths.map(|len| vec![len]).into_iter().chain([vec![1 << 16; 4]]) {
        let errors = [
            Fft::<f64>::all_axes(cpu, &shape).err(),
            RealFft::<f32>::all_axes(cpu, &shape).err(),
            TrigFft::<f64>::all_axes(cpu, Trig::Dst1, &shape).err(),
            Convolution::<f32>::all_axes(cpu, &shape).err(),
        ];
        let kinds = errors.map(|error| error.map(|error| error.kind()));
        let refused = kinds.iter().all(|kind| matches!(kind, Some(OutOfMemory | TooLarge)));
        assert!(refused, "{shape:?}: {kinds:?}");
    }
}
