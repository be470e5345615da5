//! Rounding to nearest and in each direction.

use warpmath_half_float::device::{Device, Result, bf16, f16};
use warpmath_half_float::{Conversion, Rounding, convert};
use warpmath_test_support::{Dyadic, ROUNDINGS, RngExt, devices, seeded};

use crate::Float;

/// Checks the conversion of `values` in every mode, with and without saturation.
fn check<S: Float, T: Float>(values: &[S]) -> Result<()> {
    let (sign, infinity) = (T::FORMAT.sign(), T::FORMAT.infinity());
    for dev in devices() {
        let (from, mut to) = (dev.upload(values)?, dev.zeros::<T>(values.len())?);
        for (rounding, saturates) in ROUNDINGS.into_iter().flat_map(|r| [(r, false), (r, true)]) {
            let conversion = Conversion::new().rounding(rounding);
            (if saturates { conversion.saturating() } else { conversion })
                .convert(&dev, &from, &mut to)?;
            for (value, got) in values.iter().zip(to.to_vec()?) {
                let rounded = S::FORMAT.convert(value.bits(), T::FORMAT, rounding);
                let is_finite = value.bits() & !S::FORMAT.sign() < S::FORMAT.infinity();
                let expected =
                    rounded - u64::from(saturates && is_finite && rounded & !sign == infinity);
                assert!(
                    T::FORMAT.same(got.bits(), expected),
                    "{value:?} gave {got:?}, not {:?}, with {rounding:?} and {saturates}",
                    T::of_bits(expected)
                );
            }
        }
    }
    Ok(())
}

fn every<S: Float>() -> Vec<S> {
    (0..1 << 16).map(S::of_bits).collect()
}

#[test]
fn every_f16_converts_to_each_type() -> Result<()> {
    check::<f16, bf16>(&every())?;
    check::<f16, f32>(&every())?;
    check::<f16, f64>(&every())
}

#[test]
fn every_bf16_converts_to_each_type() -> Result<()> {
    check::<bf16, f16>(&every())?;
    check::<bf16, f32>(&every())?;
    check::<bf16, f64>(&every())
}

/// These values of `T`, the points halfway to the next ones, the neighbours of both in `S`, and
/// the ends of `S`.
fn around<S: Float, T: Float>(patterns: impl Iterator<Item = u64>) -> Vec<S> {
    let centres = patterns.flat_map(|bits| {
        let value = T::FORMAT.decode(bits);
        [value, Dyadic { digits: 2 * value.digits + 1, exponent: value.exponent - 1, ..value }]
    });
    let centres = centres.map(|value| S::FORMAT.encode(value, Rounding::Nearest));
    (centres.chain([S::FORMAT.infinity(), S::FORMAT.sign() - 2]))
        .flat_map(|bits| [bits.saturating_sub(1), bits, bits + 1])
        .flat_map(|bits| [bits, bits | S::FORMAT.sign()].map(S::of_bits))
        .collect()
}

fn check_every_boundary<S: Float, T: Float>() -> Result<()> {
    check::<S, T>(&around::<S, T>(0..=T::FORMAT.infinity()))
}

#[test]
fn every_boundary_of_f16_and_its_neighbours() -> Result<()> {
    check_every_boundary::<f32, f16>()?;
    check_every_boundary::<f64, f16>()
}

#[test]
fn every_boundary_of_bf16_and_its_neighbours() -> Result<()> {
    check_every_boundary::<f32, bf16>()?;
    check_every_boundary::<f64, bf16>()
}

#[test]
fn boundaries_of_f32_and_random_bits() -> Result<()> {
    let (random, infinity) = (&mut seeded(1), f32::FORMAT.infinity());
    let ends = (0..=255).flat_map(|binade| [binade << 23, (binade << 23).max(1) - 1]);
    let mut values =
        around::<f64, f32>(ends.chain((0..3000).map(|_| random.random_range(0..infinity))));
    values.extend((0..9000).map(|_| f64::from_bits(random.random())));
    check::<f64, f32>(&values)?;
    check::<f64, bf16>(&values)?;
    check::<f32, f64>(&Vec::from_iter((0..9000).map(|_| f32::from_bits(random.random()))))
}

#[test]
fn known_values() -> Result<()> {
    let just_above_a_tie = |bit: i32| 1.0 + 2f64.powi(-bit) + 2f64.powi(-30);
    let values =
        [just_above_a_tie(11), just_above_a_tie(8), 65519.99, 65520.0, -0.0, 2f64.powi(-24)];
    for dev in devices() {
        let (mut half, mut brain) = (dev.zeros::<f16>(6)?, dev.zeros::<bf16>(6)?);
        convert(&dev, &dev.upload(&values)?, &mut half)?;
        convert(&dev, &dev.upload(&values)?, &mut brain)?;
        assert_eq!(
            bytemuck::cast_slice::<_, u16>(&half.to_vec()?),
            [0x3c01, 0x3c04, 0x7bff, 0x7c00, 0x8000, 1]
        );
        assert_eq!(
            bytemuck::cast_slice::<_, u16>(&brain.to_vec()?),
            [0x3f80, 0x3f81, 0x4780, 0x4780, 0x8000, 0x3380]
        );
    }
    Ok(())
}
