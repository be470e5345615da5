use std::f64::consts::{SQRT_2, TAU};
use std::time::Duration;

use anyhow::Result;
use rand::distr::{Distribution as PeerDistribution, StandardUniform};
use rand_distr::StandardNormal;
use rayon::prelude::*;
use warpmath::rand::{Bits, Distribution, Normal, Philox, Uniform};
use warpmath::{Device, Real};

use crate::ceiling::Work;
use crate::contest::{Entries, Expected, Operands, Value};
use crate::peers::{Variate, curand, mkl, rust};
use crate::sample::Sample;
use crate::{Arena, Contest};

pub(super) fn bits(arena: &Arena, count: usize) -> Result<Contest> {
    let expected = expected(count, Sample::All, 0.0, |bits| (bits >> 32) as u32);
    fill(arena, count, Variate::Bits, (Bits, StandardUniform), expected)
}

pub(super) fn uniform<T: Real + Value>(arena: &Arena, count: usize) -> Result<Contest>
where
    StandardUniform: PeerDistribution<T>,
{
    let digits = if size_of::<T>() == 4 { f32::MANTISSA_DIGITS } else { f64::MANTISSA_DIGITS };
    let unit = |bits: u64| T::of((bits >> (64 - digits)) as f64 / (1u64 << digits) as f64);
    let distributions = (Uniform::new(T::zero(), T::one())?, StandardUniform);
    fill(arena, count, Variate::Uniform, distributions, expected(count, Sample::All, 0.0, unit))
}

pub(super) fn normal<T: Real + Value>(arena: &Arena, count: usize) -> Result<Contest>
where
    StandardNormal: PeerDistribution<T>,
{
    let (cell, tolerance) = if size_of::<T>() == 4 { (1 << 32, 2e-7) } else { (1 << 11, 1e-15) };
    let deviate = |bits: u64| {
        let (from_end, sign) = if bits >> 63 == 1 { (!bits, 1.0) } else { (bits, -1.0) };
        T::of(sign * upper_quantile(((from_end / cell) | 1) as f64 * cell as f64 / 2f64.powi(64)))
    };
    let expected = expected(count, Sample::spread(1 << 16, count), tolerance, deviate);
    fill(
        arena,
        count,
        Variate::Normal,
        (Normal::new(T::zero(), T::one())?, StandardNormal),
        expected,
    )
}

/// A quantile of the standard normal distribution, by Newton's method on the logarithm of its tail.
fn upper_quantile(tail: f64) -> f64 {
    (0..12).fold((-2.0 * tail.ln()).sqrt(), |x, _| {
        let beyond = 0.5 * libm::erfc(x / SQRT_2);
        x + (beyond / tail).ln() * beyond * TAU.sqrt() * (x * x / 2.0).exp()
    })
}

/// `value` is what the distribution does to the words of one value, given at the top of a `u64`.
fn expected<T: Value>(
    count: usize,
    sample: Sample,
    tolerance: f64,
    value: impl Fn(u64) -> T + Sync,
) -> Expected<T> {
    let at = |index: usize| {
        let first = index * size_of::<T>() / 4;
        let words = &philox(first as u64 / 4)[first % 4..][..size_of::<T>() / 4];
        value(words.iter().fold(0, |bits, &word| bits >> 32 | u64::from(word) << 32))
    };
    let values = match sample {
        Sample::All => (0..count).into_par_iter().map(at).collect(),
        Sample::Every(step) => (0..count - 1).step_by(step).chain([count - 1]).map(at).collect(),
    };
    Expected { sample, values, tolerance }
}

fn fill<T: Value>(
    arena: &Arena,
    count: usize,
    variate: Variate,
    (distribution, in_rand): (
        impl Distribution<T> + 'static,
        impl PeerDistribution<T> + Sync + 'static,
    ),
    expected: Expected<T>,
) -> Result<Contest> {
    let (dev, mut generator) = (arena.device.clone(), Philox::new(0));
    let operands = Operands::<T, T> { inputs: Vec::new(), output: dev.zeros(count)? };
    let ours = move |on: &mut Operands<T, T>| generator.fill(&dev, &distribution, &mut on.output);
    let work = Work::moving(count * size_of::<T>());

    let mut entries = Entries::new(arena, operands, expected, work, (ours, Duration::ZERO))?;
    if arena.cuda_stream().is_some() {
        entries
            .peer_with_other_output("curand", |arena| curand::fill::<T>(arena, variate, count))?;
    } else {
        entries
            .peer_with_other_output("rand", |arena| Ok(rust::small_rng(arena, in_rand, count)))?;
        // For normal values it has two forms of Box and Muller's method, and the inverse function.
        for method in 0..if variate == Variate::Normal { 3 } else { 1 } {
            entries.peer_with_other_output("mkl", |arena| {
                mkl::fill::<T>(arena, variate, method, count)
            })?;
        }
    }
    Ok(entries.close())
}

/// The reference, for a key of 0.
fn philox(counter: u64) -> [u32; 4] {
    (0..10u32).fold([counter as u32, (counter >> 32) as u32, 0, 0], |[a, b, c, d], round| {
        let (left, right) = (0xD251_1F53 * u64::from(a), 0xCD9E_8D57 * u64::from(c));
        let key = [0x9E37_79B9, 0xBB67_AE85].map(|step| round.wrapping_mul(step));
        [
            (right >> 32) as u32 ^ b ^ key[0],
            right as u32,
            (left >> 32) as u32 ^ d ^ key[1],
            left as u32,
        ]
    })
}
