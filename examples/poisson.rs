//! Solves `-∇²u = f` in a periodic cube, by dividing the spectrum of `f` by `|k|²`.

use std::f64::consts::TAU;

use warpmath::elementwise::{index, map, max, update};
use warpmath::fft::{RealFft, fftfreq, rfftfreq};
use warpmath::prelude::*;

const N: usize = 96;

fn main() -> warpmath::Result<()> {
    let dev = AnyDevice::auto()?;
    // With g = sin x + sin y + sin z, the solution exp(g) has f = (g - |∇g|²) exp(g).
    let (mut exact, mut u) = (dev.zeros::<f64>([N; 3])?, dev.zeros::<f64>([N; 3])?);
    map(&dev, (), (&mut exact, &mut u), |()| {
        let [x, y, z] = [0, 1, 2].map(|axis| index(axis).cast::<f64>() * (TAU / N as f64));
        let g = x.sin() + y.sin() + z.sin();
        (g.exp(), (g - x.cos().powi(2) - y.cos().powi(2) - z.cos().powi(2)) * g.exp())
    })?;

    let plan = RealFft::<f64>::all_axes(&dev, [N; 3])?;
    let mut spectrum = dev.zeros(plan.spectrum_shape())?;
    let k = dev.upload(&fftfreq(N, 1.0 / N as f64)?)?;
    let kz = dev.upload(&rfftfreq(N, 1.0 / N as f64)?)?;
    let (kx, ky) = (k.slice(s![.., NewAxis, NewAxis])?, k.slice(s![.., NewAxis])?);
    plan.forward(&u, &mut spectrum)?;
    update(&dev, (&kx, &ky, &kz), &mut spectrum, |(kx, ky, kz), f| {
        // The maximum only changes the zero frequency, which would divide by zero.
        f / (kx * kx + ky * ky + kz * kz).max(1.0)
    })?;
    plan.inverse(&spectrum, &mut u)?;

    // The equation leaves a constant free, and exp(g) is 1 at the origin.
    let origin = u.slice(s![0, 0, 0])?;
    let error =
        max(&dev, (&u, &origin, &exact), |(u, origin, exact)| (u - origin + 1.0 - exact).abs())?;
    println!("On {N}³ points the largest error is {error:.1e}.");
    assert!(error < 1e-12);
    Ok(())
}
