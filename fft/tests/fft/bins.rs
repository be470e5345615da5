//! Shifts, frequencies and fast lengths.

use warpmath_fft::device::ndarray::ArrayD;
use warpmath_fft::device::{Device, ErrorKind, Result};
use warpmath_fft::{fftfreq, fftshift, ifftshift, next_fast_len, rfftfreq};
use warpmath_test_support::{Placed, assert_error, devices, hardware, random_reals, seeded};

#[test]
fn a_shift_puts_the_frequencies_in_order() -> Result<()> {
    for dev in devices() {
        for bins in [&[0, 1, 2, -2, -1][..], &[0, 1, 2, -3, -2, -1], &[0]] {
            let mut sorted: Vec<i32> = bins.to_vec();
            sorted.sort_unstable();
            let shifted = fftshift(&dev, &dev.upload(bins)?, &[0])?;
            assert_eq!(shifted.to_vec()?, sorted, "{}", dev.info().name);
            assert_eq!(ifftshift(&dev, &shifted, &[-1])?.to_vec()?, bins, "{}", dev.info().name);
        }
    }
    Ok(())
}

#[test]
fn shifts_take_any_axes_and_layout() -> Result<()> {
    let geometries: [([usize; 3], &[isize]); 5] = [
        ([4, 5, 7], &[0, 1, 2]),
        ([4, 5, 7], &[-1, 0]),
        ([3, 6, 2], &[1]),
        ([1, 3, 1], &[0, -2]),
        ([0, 3, 4], &[1, 2]),
    ];
    for dev in hardware() {
        for (seed, (shape, axes)) in (0..).zip(geometries) {
            let random = &mut seeded(seed);
            let values = random_reals::<f32>(random, &shape);
            let expected = ArrayD::from_shape_fn(&shape[..], |mut at| {
                for axis in axes.iter().map(|axis| axis.rem_euclid(3) as usize) {
                    at[axis] = (at[axis] + shape[axis].div_ceil(2)) % shape[axis];
                }
                values[at]
            });
            let context = (dev.info().name, shape, axes, seed);
            let shifted = fftshift(&dev, &Placed::anyhow(&dev, random, &values, f32::NAN), axes)?;
            assert_eq!(shifted.to_ndarray()?, expected, "{context:?}");
            assert_eq!(ifftshift(&dev, &shifted, axes)?.to_ndarray()?, values, "{context:?}");
        }
    }
    Ok(())
}

#[test]
fn frequencies_are_those_of_numpy() -> Result<()> {
    assert_eq!(fftfreq(4, 0.5)?, [0.0, 0.5, -1.0, -0.5]);
    assert_eq!(fftfreq(5, 0.1)?, [0.0, 2.0, 4.0, -4.0, -2.0]);
    assert_eq!(fftfreq(2, -1.0)?, [0.0, 0.5]);
    assert_eq!(fftfreq(1, 3.0)?, [0.0]);
    assert_eq!(rfftfreq(4, 0.5)?, [0.0, 0.5, 1.0]);
    assert_eq!(rfftfreq(5, 0.1)?, [0.0, 2.0, 4.0]);
    assert_eq!(rfftfreq(1, 3.0)?, [0.0]);
    Ok(())
}

#[test]
fn frequencies_need_points_and_a_finite_spacing() {
    for (len, spacing) in [(0, 1.0), (4, 0.0), (4, f64::NAN), (4, f64::INFINITY)] {
        assert_error(fftfreq(len, spacing), ErrorKind::InvalidArgument, &[]);
        assert_error(rfftfreq(len, spacing), ErrorKind::InvalidArgument, &[]);
    }
}

#[test]
fn the_next_fast_length_is_the_least_even_one_with_factors_to_7() -> Result<()> {
    let is_fast = |&len: &usize| {
        let mut rest = len;
        for prime in [2, 3, 5, 7] {
            while rest.is_multiple_of(prime) {
                rest /= prime;
            }
        }
        rest == 1 && len.is_multiple_of(2)
    };
    for len in (2..1100).chain([65_537, 1_000_001]) {
        assert_eq!(Some(next_fast_len(len)?), (len..).find(is_fast), "from {len}");
    }
    assert_eq!([next_fast_len(0)?, next_fast_len(1)?], [1, 1]);
    assert_eq!(next_fast_len((1 << 63) - 1)?, 1 << 63);
    assert_error(next_fast_len(usize::MAX), ErrorKind::TooLarge, &[]);
    Ok(())
}
