//! Stochastic rounding, against the mapping in the manual.

use warpmath_half_float::device::ndarray::ArrayD;
use warpmath_half_float::device::{Complex, Device, Result, bf16, f16};
use warpmath_half_float::{Conversion, Rounding};
use warpmath_test_support::{Layout, Placed, RngExt, cpu_with_threads, devices, seeded};

use crate::Float;

/// Output `index` of SplitMix64.
fn split_mix(state: u64, index: u64) -> u64 {
    let z = state.wrapping_add(index.wrapping_mul(0x9E37_79B9_7F4A_7C15));
    let z = (z ^ z >> 30).wrapping_mul(0xBF58_476D_1CE4_E5B9);
    let z = (z ^ z >> 27).wrapping_mul(0x94D0_49BB_1331_11EB);
    z ^ z >> 31
}

/// The mapping of the manual, which never changes.
fn expected<T: Float>(seed: u64, position: usize, value: f64) -> T {
    let toward_zero = f64::FORMAT.convert(value.bits(), T::FORMAT, Rounding::TowardZero);
    let [near, far] = [toward_zero, toward_zero + 1].map(|bits| f64::from_other(T::of_bits(bits)));
    let draw = (split_mix(split_mix(seed, 0), position as u64 + 1) >> 12) as f64 / 2f64.powi(52);
    T::of_bits(toward_zero + u64::from(draw < (value - near) / (far - near)))
}

#[test]
fn the_choice_follows_the_position_in_any_layout() -> Result<()> {
    assert_eq!(split_mix(1_234_567, 1), 6_457_827_717_110_365_317);
    let (random, conversion) = (&mut seeded(1), Conversion::new().stochastic(7));
    let mut draw = || random.random_range(-1.0..1.0) * 2f64.powi(random.random_range(-28..15));
    let values = ArrayD::from_shape_simple_fn(&[3, 50, 61][..], || Complex::new(draw(), draw()));
    let parts: &[f64] = bytemuck::cast_slice(values.as_slice().unwrap());
    let halves = Vec::from_iter(parts.iter().enumerate().map(|(i, &x)| expected::<f16>(7, i, x)));
    let brains = Vec::from_iter(parts.iter().enumerate().map(|(i, &x)| expected::<bf16>(7, i, x)));
    for dev in devices() {
        for layout in [Layout::RowMajor, Layout::ColumnMajor, Layout::Reversed, Layout::Offset] {
            let from = Placed::laid_out(&dev, layout, &values, Complex::ONE);
            let mut to = Placed::laid_out(
                &dev,
                layout,
                &ArrayD::default(values.shape()),
                Complex::<f16>::default(),
            );
            conversion.convert(&dev, &from, &mut to)?;
            assert!(to.read().iter().flat_map(|z| [&z.re, &z.im]).eq(&halves), "{layout:?}");
        }
        assert!(conversion.upload_as::<bf16>(&dev, parts)?.to_vec()? == brains);
        assert!(conversion.download_as::<bf16>(&dev, &dev.upload(parts)?)? == brains);
    }
    Ok(())
}

#[test]
fn the_mean_is_the_value_and_seeds_are_unrelated() -> Result<()> {
    const COUNT: usize = 1 << 18;
    let rises = |seed, share: f32| -> Result<Vec<bool>> {
        let values = vec![1.0 + share * f16::EPSILON.to_f32(); COUNT];
        let rounded =
            Conversion::new().stochastic(seed).download_as::<f16>(&cpu_with_threads(3), &values)?;
        Ok(rounded.iter().map(|&x| x > f16::ONE).collect())
    };
    let is_near = |count: usize, share: f32| {
        (count as f32 - share * COUNT as f32).abs()
            <= 4.0 * (COUNT as f32 * share * (1.0 - share)).sqrt()
    };
    for share in [0.0, 1.0 / 1024.0, 0.25, 0.875] {
        assert!(is_near(rises(1, share)?.iter().filter(|&&rose| rose).count(), share), "{share}");
    }
    let (first, second) = (rises(1, 0.5)?, rises(2, 0.5)?);
    assert!(is_near(first.iter().zip(&second).filter(|(a, b)| a == b).count(), 0.5));
    assert!(is_near(first.windows(2).filter(|pair| pair[0] == pair[1]).count(), 0.5));
    Ok(())
}

#[test]
fn special_values_stay_and_saturation_applies() -> Result<()> {
    let values = [-0.0, f32::NEG_INFINITY, 1e6, -65535.0, f32::NAN];
    for dev in devices() {
        let (values, conversion) = (dev.upload(&values)?, Conversion::new().stochastic(3));
        let saturated = conversion.saturating().download_as::<f16>(&dev, &values)?;
        assert_eq!(
            bytemuck::cast_slice::<_, u16>(&saturated[..4]),
            [0x8000, 0xfc00, 0x7bff, 0xfbff]
        );
        assert!(saturated[4].is_nan());
        assert_eq!(conversion.download_as::<f16>(&dev, &values)?[2], f16::INFINITY);
    }
    Ok(())
}
