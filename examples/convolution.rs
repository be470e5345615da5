//! Finds a faint chirp in noise, by convolving the signal with the chirp reversed.

use warpmath::elementwise::{argmax, index, map, sum, update};
use warpmath::fft::{Mode, convolve};
use warpmath::prelude::*;
use warpmath::rand::{Normal, Philox};

const SAMPLES: usize = 1_000_000;
const CHIRP: usize = 4000;
const DELAY: usize = 654_321;

fn main() -> warpmath::Result<()> {
    let dev = AnyDevice::auto()?;
    let (mut chirp, mut signal) = (dev.zeros::<f64>(CHIRP)?, dev.zeros::<f64>(SAMPLES)?);
    map(&dev, (), &mut chirp, |()| (index(0).cast::<f64>().powi(2) * (1.5 / CHIRP as f64)).sin())?;
    Philox::new(1).fill(&dev, &Normal::new(0.0, 3.0)?, &mut signal)?;
    let echo = s![DELAY..DELAY + CHIRP];
    update(&dev, &chirp, &mut signal.slice_mut(echo)?, |chirp, noise| noise + chirp)?;

    let response = convolve(&dev, &signal, &chirp.slice(s![..;-1])?, Mode::Valid)?;
    let mut peak = dev.zeros::<i64>([])?;
    argmax(&dev, &[0], &response, &mut peak, |x| x)?;

    let (found, height) = (peak.item()?, response.slice(s![DELAY])?.item()?);
    let direct = sum(&dev, (&signal.slice(echo)?, &chirp), |(x, chirp)| x * chirp)?;
    println!("The chirp starts at {found}. Its response is {height:.6}, and directly {direct:.6}.");
    assert!(found == DELAY as i64 && (height - direct).abs() < 1e-12 * direct);
    Ok(())
}
