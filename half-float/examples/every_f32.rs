//! Converts all 2^32 values of `f32` to `f16` and `bf16` in each direction, on the CPU and on a GPU
//! if there is one, and compares with a reference in whole numbers. Too slow for a test.

use rayon::prelude::*;
use warpmath_half_float::Conversion;
use warpmath_half_float::device::{AnyDevice, Device, FloatElement, Result, bf16, f16};
use warpmath_test_support::{Format, ROUNDINGS, devices};

const CHUNK: u32 = 1 << 26;

fn check<T: FloatElement>(devices: &[AnyDevice], format: Format, values: &[f32]) -> Result<()> {
    for dev in devices {
        let (wide, mut narrow) = (dev.upload(values)?, dev.zeros::<T>(values.len())?);
        for rounding in ROUNDINGS {
            Conversion::new().rounding(rounding).convert(dev, &wide, &mut narrow)?;
            let results = narrow.to_vec()?;
            let results: &[u16] = bytemuck::cast_slice(&results);
            values.par_iter().zip(results).for_each(|(value, &got)| {
                let expected = Format::F32.convert(value.to_bits().into(), format, rounding);
                assert!(format.same(got.into(), expected), "{value:e} {rounding:?} gave {got:#x}");
            });
        }
    }
    Ok(())
}

fn main() -> Result<()> {
    let devices = devices();
    for first in (0..=u32::MAX).step_by(CHUNK as usize) {
        let values: Vec<_> =
            (0..CHUNK).into_par_iter().map(|i| f32::from_bits(first + i)).collect();
        check::<f16>(&devices, Format::F16, &values)?;
        check::<bf16>(&devices, Format::BF16, &values)?;
    }
    devices.iter().for_each(|dev| println!("All values are right on {}.", dev.info().name));
    Ok(())
}
