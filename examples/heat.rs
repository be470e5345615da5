//! Steps the heat equation in a periodic square. Each step is a recording, which a GPU replays with
//! one launch.

use std::f64::consts::TAU;

use warpmath::Recording;
use warpmath::elementwise::{index, map, max, update};
use warpmath::fft::{RealFft, fftfreq, rfftfreq};
use warpmath::prelude::*;

const N: usize = 32;
const STEPS: i32 = 8;

fn main() -> warpmath::Result<()> {
    let dev = AnyDevice::auto()?;
    // This wave has |k|² = 5.
    let mut start = dev.zeros::<f64>([N; 2])?;
    map(&dev, (), &mut start, |()| {
        ((index(0) + index(1) * 2).cast::<f64>() * (TAU / N as f64)).sin()
    })?;

    let plan = RealFft::<f64>::all_axes(&dev, [N; 2])?;
    let kx = dev.upload(&fftfreq(N, 1.0 / N as f64)?)?.into_shape([N, 1])?;
    let ky = dev.upload(&rfftfreq(N, 1.0 / N as f64)?)?;

    // The recording owns what a step changes, and borrows the plan and the wave numbers.
    let state = (dev.upload(&start)?, dev.zeros(plan.spectrum_shape())?, 0.01);
    let mut step = Recording::new(&dev, state, |(u, spectrum, dt)| {
        plan.forward(u, spectrum)?;
        update(&dev, (&kx, &ky), &mut *spectrum, |(kx, ky), wave| {
            wave / ((kx * kx + ky * ky) * *dt + 1.0)
        })?;
        plan.inverse(spectrum, u)
    })
    .fixed();
    (0..STEPS).try_for_each(|_| step.replay())?;
    step.state_mut().2 = 0.02;
    (0..STEPS).try_for_each(|_| step.replay())?;

    // An implicit Euler step divides the wave by 1 + 5 dt.
    let decay = (1.05_f64 * 1.1).powi(-STEPS);
    let error = max(&dev, (&step.state().0, &start), |(u, start)| (u - start * decay).abs())?;
    println!("After {} steps the wave is {decay:.4} of its start, within {error:.1e}.", 2 * STEPS);
    assert!(error < 1e-13);
    Ok(())
}
