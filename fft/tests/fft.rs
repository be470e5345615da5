//! Transforms on every backend, against RustFFT and the definition.

use std::f64::consts::TAU;

use rustfft::{FftDirection, FftPlanner};
use warpmath_fft::device::ndarray::{ArrayD, Axis, s};
use warpmath_fft::device::{Complex64, Cpu, Device, ErrorKind, Result};
use warpmath_fft::{Fft, Norm};
use warpmath_test_support::{Placed, Random, RngExt, assert_error, devices, gpu, seeded};

const NAN: Complex64 = Complex64::new(f64::NAN, f64::NAN);
/// Ours and RustFFT's each have a relative error of about 2.5e-16 at the longest length.
const TOLERANCE: f64 = 5e-16;

fn random_signal(random: &mut Random, shape: &[usize]) -> ArrayD<Complex64> {
    ArrayD::from_shape_simple_fn(shape, || {
        Complex64::new(random.random_range(-1.0..1.0), random.random_range(-1.0..1.0))
    })
}

fn reference(
    signal: &ArrayD<Complex64>,
    axis: usize,
    direction: FftDirection,
    scale: f64,
) -> ArrayD<Complex64> {
    let plan = FftPlanner::new().plan_fft(signal.shape()[axis], direction);
    let mut result = signal.clone();
    for mut line in result.lanes_mut(Axis(axis)) {
        let mut packed = line.to_vec();
        plan.process(&mut packed);
        line.iter_mut().zip(packed).for_each(|(slot, value)| *slot = value * scale);
    }
    result
}

#[track_caller]
fn assert_close(got: &ArrayD<Complex64>, expected: &ArrayD<Complex64>, tolerance: f64) {
    let norm =
        |values: &ArrayD<Complex64>| values.iter().map(Complex64::norm_sqr).sum::<f64>().sqrt();
    let (error, size) = (norm(&(got - expected)), norm(expected));
    assert!(error <= tolerance * size, "error {:e} for shape {:?}", error / size, got.shape());
}

#[test]
fn every_length_in_both_directions_in_and_out_of_place() -> Result<()> {
    for dev in devices() {
        let random = &mut seeded(1);
        for len in (0..=12).map(|bits| 1 << bits) {
            for batch in [1, 600 / len + 3] {
                let signal = random_signal(random, &[batch, len]);
                let plan = Fft::<f64>::last_axis(&dev, [batch, len])?;
                let (input, mut output) = (dev.upload(&signal)?, dev.full([batch, len], NAN)?);
                plan.forward(&input, &mut output)?;
                assert_close(
                    &output.to_ndarray()?,
                    &reference(&signal, 1, FftDirection::Forward, 1.0),
                    TOLERANCE,
                );
                plan.inverse_in_place(&mut output)?;
                assert_close(&output.to_ndarray()?, &signal, TOLERANCE);
                plan.inverse(&input, &mut output)?;
                assert_close(
                    &output.to_ndarray()?,
                    &reference(&signal, 1, FftDirection::Inverse, 1.0 / len as f64),
                    TOLERANCE,
                );
                plan.forward_in_place(&mut output)?;
                assert_close(&output.to_ndarray()?, &signal, TOLERANCE);
                assert_eq!(input.to_ndarray()?, signal);
            }
        }
    }
    Ok(())
}

#[test]
fn the_forward_transform_follows_the_definition() -> Result<()> {
    let signal = random_signal(&mut seeded(2), &[64]);
    let term = |j: usize, k: usize| signal[j] * Complex64::cis(-TAU * (j * k % 64) as f64 / 64.0);
    let expected = ArrayD::from_shape_fn(vec![64], |k| (0..64).map(|j| term(j, k[0])).sum());
    for dev in devices() {
        let mut data = dev.upload(&signal)?;
        Fft::<f64>::all_axes(&dev, 64)?.forward_in_place(&mut data)?;
        assert_close(&data.to_ndarray()?, &expected, 1e-15);
    }
    Ok(())
}

#[test]
fn any_axis_norm_and_layout() -> Result<()> {
    for dev in devices() {
        let random = &mut seeded(3);
        for round in 0..60 {
            let mut shape: Vec<usize> =
                (0..random.random_range(1..4)).map(|_| random.random_range(0..6)).collect();
            let (axis, len) = (random.random_range(0..shape.len()), [2, 8, 16, 64, 512][round % 5]);
            shape[axis] = len;
            let (norm, exponents) = [
                (Norm::Backward, [0.0, -1.0]),
                (Norm::Ortho, [-0.5; 2]),
                (Norm::Forward, [-1.0, 0.0]),
                (Norm::Unscaled, [0.0; 2]),
            ][round % 4];
            let [forward_scale, inverse_scale] =
                exponents.map(|exponent| (len as f64).powf(exponent));
            let plan = Fft::<f64>::builder(&shape)
                .axes(&[axis as isize - shape.len() as isize])
                .norm(norm)
                .build(&dev)?;

            let signal = random_signal(random, &shape);
            let mut input = Placed::anyhow(&dev, random, &signal, NAN);
            let mut output = Placed::anyhow(&dev, random, &signal.mapv(|_| NAN), NAN);
            plan.forward(&input, &mut output)?;
            assert_close(
                &output.read(),
                &reference(&signal, axis, FftDirection::Forward, forward_scale),
                TOLERANCE,
            );
            plan.inverse_in_place(&mut input)?;
            assert_close(
                &input.read(),
                &reference(&signal, axis, FftDirection::Inverse, inverse_scale),
                TOLERANCE,
            );
        }
    }
    Ok(())
}

#[test]
fn a_batch_beyond_the_cache_has_the_bits_of_a_small_one() -> Result<()> {
    let (batch, len) = (3100, 256);
    let signal = random_signal(&mut seeded(4), &[batch, len]);
    let mut expected = signal.clone();
    let single = Fft::<f64>::last_axis(&Cpu::with_threads(1)?, len)?;
    expected.rows_mut().into_iter().try_for_each(|mut row| single.inverse_in_place(&mut row))?;
    let cpu = Cpu::with_threads(3)?;
    let mut padded = cpu.zeros([batch, len + 4])?;
    for skip in [0, 1] {
        Fft::<f64>::last_axis(&cpu, [batch, len])?
            .inverse(&signal, &mut padded.slice_mut(s![.., skip..skip + len])?)?;
        assert!(padded.slice(s![.., skip..skip + len])?.to_ndarray()? == expected);
    }
    Ok(())
}

#[test]
fn one_plan_serves_threads_and_streams_at_once() -> Result<()> {
    for dev in devices() {
        let plan = Fft::<f64>::last_axis(&dev, [5, 128])?;
        let transform = |seed| -> Result<()> {
            let (stream, signal) = (dev.new_stream()?, random_signal(&mut seeded(seed), &[5, 128]));
            let mut data = stream.upload(&signal)?;
            plan.on(&stream)?.forward_in_place(&mut data)?;
            assert_close(
                &data.to_ndarray()?,
                &reference(&signal, 1, FftDirection::Forward, 1.0),
                TOLERANCE,
            );
            Ok(())
        };
        std::thread::scope(|scope| {
            for seed in 0..4 {
                scope.spawn(move || transform(seed).unwrap());
            }
        });
    }
    Ok(())
}

#[test]
fn other_plans_are_refused_with_what_is_supported() {
    for dev in devices() {
        let invalid =
            |plan, words| assert_error::<Fft<f64>>(plan, ErrorKind::InvalidArgument, words);
        invalid(Fft::last_axis(&dev, 1000), &["1000", "powers of two up to 4096"]);
        invalid(Fft::last_axis(&dev, 8192), &["8192", "powers of two up to 4096"]);
        invalid(Fft::last_axis(&dev, [3, 0]), &["length 0"]);
        invalid(Fft::last_axis(&dev, []), &["-1"]);
        invalid(Fft::all_axes(&dev, [8, 8]), &["one axis"]);
        invalid(Fft::builder([8, 8]).axes(&[1, -1]).build(&dev), &["only once"]);
        invalid(Fft::builder([8, 8]).axes(&[2]).build(&dev), &["`axes` has 2"]);
        assert_error(Fft::<f32>::last_axis(&dev, 8), ErrorKind::InvalidArgument, &["f32", "f64"]);
    }
}

#[test]
fn a_wrong_shape_or_device_leaves_the_output_untouched() -> Result<()> {
    for dev in devices() {
        let plan = Fft::<f64>::last_axis(&dev, [2, 8])?;
        let (flat, mut output) = (dev.zeros(16)?, dev.full([2, 8], Complex64::I)?);
        assert_error(
            plan.forward(&flat, &mut output),
            ErrorKind::Shape,
            &["`signal`", "[16]", "[2, 8]"],
        );
        if let Some(gpu) = gpu() {
            let other = if dev.as_cuda().is_some() { Cpu::new().to_any() } else { gpu };
            assert_error(
                plan.inverse(&other.zeros([2, 8])?, &mut output),
                ErrorKind::WrongDevice,
                &["`spectrum`"],
            );
            assert_error(plan.on(&other), ErrorKind::WrongDevice, &["`stream`"]);
        }
        assert_eq!(output.to_vec()?, [Complex64::I; 16]);
    }
    Ok(())
}
