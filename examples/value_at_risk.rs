//! Finds a portfolio's value at risk and expected shortfall by simulation. The scenarios never leave the device.

use warpmath::blas::matmul;
use warpmath::elementwise::{arange, mapped, mean_and_variance, sum};
use warpmath::prelude::*;
use warpmath::primitives::{Bins, compress, histogram, quantile};
use warpmath::rand::{Normal, Pcg64};

const SCENARIOS: usize = 1 << 20;
const ASSETS: usize = 8;
/// The daily standard deviation of each asset's return, and the correlation of any two.
const VOLATILITY: f64 = 0.01;
const CORRELATION: f64 = 0.3;
/// The standard normal distribution's 99% quantile, and its mean beyond that.
const NORMAL_TAIL: [f64; 2] = [2.326_348, 2.665_214];

fn main() -> warpmath::Result<()> {
    let dev = AnyDevice::auto()?;
    let holdings = arange(&dev, 1.0, ASSETS as f64 + 1.0, 1.0)?;

    // The first column moves the whole market, and each other column one asset.
    let mut shocks = dev.zeros::<f64>([SCENARIOS, 1 + ASSETS])?;
    Pcg64::new(1).fill(&dev, &Normal::new(0.0, VOLATILITY)?, &mut shocks)?;
    let (market, own) = (shocks.slice(s![.., ..1])?, shocks.slice(s![.., 1..])?);
    let falls = mapped(&dev, (&market, &own), |(market, own)| {
        -(market * CORRELATION.sqrt() + own * (1.0 - CORRELATION).sqrt())
    })?;
    let losses = matmul(&dev, &falls, &holdings)?;

    let at_risk = quantile(&dev, &losses, &[0.99], 0)?;
    let is_beyond = mapped(&dev, (&losses, &at_risk), |(loss, limit)| loss.gt(limit).cast::<u8>())?;
    let (shortfall, _) =
        mean_and_variance(&dev, &[0], 0, &compress(&dev, &is_beyond, &losses, 0)?, |loss| loss)?;
    println!("99% value at risk {at_risk:.4}, expected shortfall {shortfall:.4}");
    println!("losses from -1 to 1: {}", histogram(&dev, &losses, &Bins::even(10, -1.0, 1.0)?)?);

    // These losses are normal, so both figures are known.
    let (total, squares) = (sum(&dev, &holdings, |x| x)?, sum(&dev, &holdings, |x| x * x)?);
    let deviation =
        VOLATILITY * (CORRELATION * total * total + (1.0 - CORRELATION) * squares).sqrt();
    for (figure, exact) in [at_risk.item()?, shortfall.item()?].into_iter().zip(NORMAL_TAIL) {
        assert!((figure / deviation - exact).abs() < 0.02, "{figure} is not {}", exact * deviation);
    }
    Ok(())
}
