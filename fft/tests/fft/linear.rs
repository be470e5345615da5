//! Linear convolution and correlation, against direct sums.

use warpmath_fft::Mode::{self, Full, Same, Valid};
use warpmath_fft::device::ndarray::Axis;
use warpmath_fft::device::{AnyDevice, Complex32, Complex64, Cpu, Device, Result, Scalar};
use warpmath_fft::{convolve, convolve_along, correlate, correlate_along};
use warpmath_test_support::{Number, Placed, devices, hardware, seeded};

use crate::harness::{assert_close, random_values, store, widen};
use crate::reference::direct_convolution;

/// Checks both functions in all modes, along `axes` or else along every axis.
fn check<T: Scalar + Number>(
    dev: &AnyDevice,
    shapes: [&[usize]; 2],
    axes: Option<&[isize]>,
) -> Result<()> {
    let (rank, seed) = (shapes[0].len(), shapes.concat().iter().sum::<usize>() as u64);
    let indices: Vec<_> = match axes {
        Some(axes) => axes.iter().map(|axis| axis.rem_euclid(rank as isize) as usize).collect(),
        None => (0..rank).collect(),
    };
    // The offset keeps a result of few points from cancelling.
    let stored = [0, 1].map(|i| store::<T>(&(random_values(i as u64, shapes[i]) + 2.0)));
    let (random, nan) = (&mut seeded(seed), T::narrow(f64::NAN.into()));
    let [a, b] = &stored.each_ref().map(|values| Placed::anyhow(dev, random, values, nan));
    let [signal, kernel] = stored.each_ref().map(widen);
    let mut mirrored = kernel.mapv(|tap| tap.conj());
    indices.iter().for_each(|&axis| mirrored.invert_axis(Axis(axis)));

    for mode in [Full, Same, Valid] {
        let (convolved, correlated) = match axes {
            Some(axes) => {
                (convolve_along(dev, a, b, mode, axes)?, correlate_along(dev, a, b, mode, axes)?)
            }
            None => (convolve(dev, a, b, mode)?, correlate(dev, a, b, mode)?),
        };
        for (name, got, taps) in
            [("convolve", convolved, &kernel), ("correlate", correlated, &mirrored)]
        {
            let expected = direct_convolution(&signal, taps, mode, &indices);
            let context = (dev.info().name, name, mode, shapes, axes, ("layout seed", seed));
            assert_close(&got.to_ndarray()?, &expected, context);
        }
    }
    Ok(())
}

#[test]
fn a_kernel_longer_than_the_signal_is_centred_as_in_scipy() -> Result<()> {
    let results: [(Mode, &[f64], &[f64]); 3] = [
        (
            Full,
            &[1.0, 12.0, 123.0, 1230.0, 2300.0, 3000.0],
            &[1e3, 2100.0, 3210.0, 321.0, 32.0, 3.0],
        ),
        (Same, &[12.0, 123.0, 1230.0], &[2100.0, 3210.0, 321.0]),
        (Valid, &[123.0, 1230.0], &[3210.0, 321.0]),
    ];
    for dev in devices() {
        let (signal, kernel) = (dev.upload(&[1.0, 2.0, 3.0])?, dev.upload(&[1.0, 10.0, 1e2, 1e3])?);
        for (mode, convolved, correlated) in results {
            let got =
                [convolve(&dev, &signal, &kernel, mode)?, correlate(&dev, &signal, &kernel, mode)?];
            for (got, expected) in got.iter().zip([convolved, correlated]) {
                let rounded: Vec<_> = got.to_vec()?.into_iter().map(f64::round).collect();
                assert_eq!(rounded, expected, "{}: {mode:?}", dev.info().name);
            }
        }
    }
    Ok(())
}

#[test]
fn every_pair_of_short_lengths_is_right() -> Result<()> {
    let cpu = Cpu::new().to_any();
    for (n, m) in (1..=9).flat_map(|n| (1..=9).map(move |m| (n, m))) {
        check::<f64>(&cpu, [&[n], &[m]], None)?;
        check::<Complex64>(&cpu, [&[n], &[m]], None)?;
    }
    Ok(())
}

#[test]
fn longer_lines_are_right() -> Result<()> {
    for dev in hardware() {
        check::<f32>(&dev, [&[1000], &[38]], None)?;
        check::<Complex64>(&dev, [&[20], &[77]], None)?;
        check::<f64>(&dev, [&[300], &[65]], None)?;
        check::<Complex64>(&dev, [&[70], &[77]], None)?;
        check::<f32>(&dev, [&[30, 20], &[17, 18]], None)?;
    }
    Ok(())
}

#[test]
fn large_results_of_direct_sums_are_right_at_their_borders() -> Result<()> {
    for dev in hardware() {
        check::<f32>(&dev, [&[70_000], &[6]], None)?;
        check::<Complex64>(&dev, [&[3, 2], &[260, 260]], None)?;
        check::<f64>(&dev, [&[24_000, 3], &[4, 3]], Some(&[0]))?;
    }
    devices().iter().try_for_each(|dev| check::<Complex32>(dev, [&[2, 3], &[9, 11]], None))
}

/// The signals have whole blocks, a last one that is partial, and several slabs.
#[test]
fn overlap_save_is_right() -> Result<()> {
    for dev in hardware() {
        check::<f64>(&dev, [&[4 * 960 + 64], &[65]], None)?;
        check::<f32>(&dev, [&[100], &[3000]], None)?;
        check::<Complex64>(&dev, [&[40_000], &[70]], None)?;
        check::<Complex32>(&dev, [&[66], &[3100]], None)?;
        check::<f64>(&dev, [&[2, 3300, 1], &[1, 80, 3]], Some(&[1]))?;
        check::<f64>(&dev, [&[3300, 2], &[80, 1]], None)?;
    }
    Ok(())
}

#[test]
fn a_nan_stays_local_with_a_short_kernel() -> Result<()> {
    for dev in devices() {
        let signal = Vec::from_iter((0..3000).map(|at| if at == 1000 { f64::NAN } else { 1.0 }));
        let sums = convolve(&dev, &dev.upload(&signal)?, &dev.full(64, 1.0)?, Valid)?.to_vec()?;
        assert!((0..).zip(sums).all(|(at, sum)| if (937..=1000).contains(&at) {
            sum.is_nan()
        } else {
            sum == 64.0
        }));
        // The zeros beyond the longer operand are no terms.
        let sums = convolve(&dev, &dev.full(3, 1.0)?, &dev.upload(&[1.0, f64::INFINITY])?, Full)?;
        assert_eq!(sums.to_string(), "[1, inf, inf, inf]");
        let taps = dev.upload(&[f32::NAN, 1.0, 1.0, 1.0])?.into_shape([2, 2])?;
        let sums = convolve(&dev, &taps, &dev.full([2, 3], 1.0)?, Full)?;
        assert_eq!(sums.to_string(), "[[NaN, NaN, NaN, 1],\n [NaN, NaN, NaN, 2],\n [1, 2, 2, 1]]");
    }
    Ok(())
}

#[test]
fn planes_and_volumes_are_right() -> Result<()> {
    for dev in hardware() {
        check::<f64>(&dev, [&[20, 13], &[4, 5]], None)?;
        check::<Complex32>(&dev, [&[3, 1, 4], &[6, 2, 5]], None)?;
    }
    Ok(())
}

#[test]
fn batches_broadcast_in_every_mode() -> Result<()> {
    for dev in hardware() {
        check::<f64>(&dev, [&[5, 30], &[1, 7]], Some(&[-1]))?;
        check::<Complex64>(&dev, [&[1, 12, 4], &[3, 4, 1]], Some(&[1]))?;
        check::<f32>(&dev, [&[9, 3, 8], &[2, 3, 3]], Some(&[2, 0]))?;
        check::<f64>(&dev, [&[0, 30], &[1, 7]], Some(&[1]))?;
    }
    Ok(())
}
