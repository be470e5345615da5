//! Applies sRGB's tone curve to an image through a table of 2 KiB. Both are stored in f16, and the
//! arithmetic is f32.

use warpmath::elementwise::{Expr, index, map, max, table};
use warpmath::half_float::{convert, loss};
use warpmath::prelude::*;
use warpmath::rand::{Philox, Uniform};

const ENTRIES: usize = 1024;
const LAST: f32 = (ENTRIES - 1) as f32;
const IMAGE: [usize; 3] = [1080, 1920, 3];

fn to_linear(encoded: Expr<f32>) -> Expr<f32> {
    encoded.le(0.04045).select(encoded / 12.92, ((encoded + 0.055) / 1.055).pow(2.4))
}

fn main() -> warpmath::Result<()> {
    let dev = AnyDevice::auto()?;
    let (mut precise, mut curve) = (dev.zeros::<f32>(ENTRIES)?, dev.zeros::<f16>(ENTRIES)?);
    map(&dev, (), &mut precise, |()| to_linear(index(0).cast::<f32>() / LAST))?;
    let report = loss::<f16>(&dev, &precise)?;
    assert_eq!((report.overflows, report.underflows), (0, 0));
    convert(&dev, &precise, &mut curve)?;

    let mut noise = dev.zeros::<f32>(IMAGE)?;
    let (mut image, mut linear) = (dev.zeros::<f16>(IMAGE)?, dev.zeros::<f16>(IMAGE)?);
    Philox::new(1).fill(&dev, &Uniform::new(0.0, 1.0)?, &mut noise)?;
    convert(&dev, &noise, &mut image)?;
    map(&dev, (&image, table(&curve)), &mut linear, |(pixel, curve)| {
        curve.interpolate(pixel.cast::<f32>() * LAST).cast()
    })?;

    let error = max(&dev, (&image, &linear), |(pixel, got)| {
        (got.cast::<f32>() - to_linear(pixel.cast())).abs()
    })?;
    println!("The largest error is {error:.1e}: two roundings to f16, of 2.4e-4 each at the most.");
    assert!(error < 5e-4);
    Ok(())
}
