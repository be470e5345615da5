//! Estimates π and the price of an Asian option, from pseudo-random and from quasi-random points.

use std::f64::consts::{FRAC_1_SQRT_2, PI};

use warpmath::elementwise::{Expr, Reduce, cumsum, reduce, sum};
use warpmath::prelude::*;
use warpmath::rand::{Normal, Philox, Sobol, Uniform};
use warpmath::{Array, Result};

const POINTS: usize = 1 << 20;
/// The option is a call at the money, on the geometric mean of this many monthly prices.
const MONTHS: usize = 12;
const SPOT: f64 = 100.0;
const RATE: f64 = 0.05;
const VOLATILITY: f64 = 0.2;
/// The mean and the variance of a month's logarithmic return.
const GROWTH: f64 = (RATE - VOLATILITY * VOLATILITY / 2.0) / MONTHS as f64;
const VARIANCE: f64 = VOLATILITY * VOLATILITY / MONTHS as f64;

fn main() -> Result<()> {
    let dev = AnyDevice::auto()?;
    let (mut points, uniform) = (dev.zeros([POINTS, 2])?, Uniform::new(0.0, 1.0)?);
    Philox::new(1).fill(&dev, &uniform, &mut points)?;
    report("π, Philox", pi(&dev, &points)?, PI, 7e-3);
    Sobol::new(2)?.scrambled(1).fill(&dev, &uniform, &mut points)?;
    report("π, Sobol", pi(&dev, &points)?, PI, 3e-4);

    let (mut returns, normal) =
        (dev.zeros([POINTS, MONTHS])?, Normal::new(GROWTH, VARIANCE.sqrt())?);
    let exact = exact_price(&dev)?;
    Philox::new(2).fill(&dev, &normal, &mut returns)?;
    report("option, Philox", price(&dev, &returns)?, exact, 4e-2);
    Sobol::new(MONTHS)?.scrambled(2).fill(&dev, &normal, &mut returns)?;
    report("option, Sobol", price(&dev, &returns)?, exact, 4e-3);
    Ok(())
}

fn pi(dev: &AnyDevice, points: &Array<f64>) -> Result<f64> {
    let (x, y) = (points.slice(s![.., 0])?, points.slice(s![.., 1])?);
    Ok(sum(dev, (&x, &y), |(x, y)| (x * x + y * y).lt(1.0).select(4.0, 0.0))? / POINTS as f64)
}

fn price(dev: &AnyDevice, returns: &Array<f64>) -> Result<f64> {
    let (mut paths, mut means) = (dev.zeros::<f64>(returns.shape())?, dev.zeros::<f64>(POINTS)?);
    cumsum(dev, -1, returns, &mut paths, |x| x)?;
    reduce(dev, Reduce::Sum, &[-1], &paths, &mut means, |x| x / MONTHS as f64)?;
    let payoffs = sum(dev, &means, |mean| (mean.exp() - 1.0).max(0.0))?;
    Ok(SPOT * (-RATE).exp() * payoffs / POINTS as f64)
}

/// A geometric mean of log-normal prices is log-normal, so the Black-Scholes formula applies.
fn exact_price(dev: &AnyDevice) -> Result<f64> {
    let n = MONTHS as f64;
    let (mean, variance) =
        (GROWTH * (n + 1.0) / 2.0, VARIANCE * (n + 1.0) * (2.0 * n + 1.0) / (6.0 * n));
    let normal_cdf = |x: f64| 0.5 + 0.5 * Expr::from(x / variance.sqrt() * FRAC_1_SQRT_2).erf();
    let payoff = sum(dev, (), |()| {
        (mean + variance / 2.0).exp() * normal_cdf(mean + variance) - normal_cdf(mean)
    })?;
    Ok(SPOT * (-RATE).exp() * payoff)
}

fn report(what: &str, estimate: f64, exact: f64, tolerance: f64) {
    println!("{what:<15} {estimate:.6}, off by {:.1e}", (estimate - exact).abs());
    assert!((estimate - exact).abs() < tolerance);
}
