//! The report of what a conversion would lose.

use warpmath_half_float::device::ndarray::ArrayD;
use warpmath_half_float::device::{Complex, Device, Result, bf16, f16};
use warpmath_half_float::{Conversion, Loss, Rounding, loss};
use warpmath_test_support::{Layout, Placed, RngExt, devices, seeded};

use crate::Float;

fn expected<T: Float>(
    values: impl Iterator<Item = (f64, T)>,
    first_overflow: f64,
    smallest_normal: T,
) -> Loss {
    let mut loss = Loss::default();
    for (old, new) in values.filter(|(old, _)| old.is_finite() && *old != 0.0) {
        let new = f64::from_other(new);
        if new.is_infinite() || old.abs() >= first_overflow {
            loss.overflows += 1;
            continue;
        }
        loss.underflows += usize::from(new == 0.0);
        loss.subnormals += usize::from(new != 0.0 && new.abs() < f64::from_other(smallest_normal));
        loss.largest_error = loss.largest_error.max((new - old).abs());
        loss.largest_relative_error = loss.largest_relative_error.max(((new - old) / old).abs());
    }
    loss
}

#[test]
fn the_report_is_that_of_the_conversion() -> Result<()> {
    let random = &mut seeded(1);
    let mut draw = || random.random_range(-1.0..1.0) * 2f32.powi(random.random_range(-30..20));
    let mut values = ArrayD::from_shape_simple_fn(&[70, 131][..], &mut draw);
    values.as_slice_mut().unwrap()[..4].copy_from_slice(&[f32::NAN, f32::INFINITY, 0.0, 65519.0]);
    let plain = Conversion::new();
    for dev in devices() {
        let placed = Placed::laid_out(&dev, Layout::PaddedColumns, &values, 1e30);
        for conversion in [
            plain,
            plain.rounding(Rounding::Down),
            plain.saturating().rounding(Rounding::TowardZero),
            plain.stochastic(5),
        ] {
            let narrow = conversion.download_as::<f16>(&dev, &placed)?;
            let pairs = values.iter().map(|&x| f64::from(x)).zip(narrow);
            let expected = expected(pairs, 65536.0, f16::MIN_POSITIVE);
            assert_eq!(conversion.loss::<f16>(&dev, &placed)?, expected, "{conversion:?}");
            assert!(expected.overflows > 0 && expected.underflows > 0 && expected.subnormals > 0);
        }
        assert_eq!(plain.saturating().loss::<f16>(&dev, &placed)?, loss::<f16>(&dev, &placed)?);
    }
    Ok(())
}

#[test]
fn long_complex_widened_and_empty_inputs() -> Result<()> {
    let random = &mut seeded(2);
    let parts = Vec::from_iter((0..1_200_002).map(|_| random.random_range(1.0..900.0f64)));
    let singles = expected(parts.iter().map(|&x| (x, x as f32)), f64::MAX, f32::MIN_POSITIVE);
    for dev in devices() {
        let values = dev.upload(bytemuck::cast_slice::<_, Complex<f64>>(&parts))?;
        assert_eq!(loss::<Complex<f32>>(&dev, &values)?, singles);
        assert_eq!(loss::<f32>(&dev, &dev.upload(&[bf16::MAX, bf16::EPSILON])?)?, Loss::default());
        assert_eq!(loss::<f16>(&dev, &dev.zeros::<f32>([3, 0])?)?, Loss::default());
    }
    Ok(())
}
