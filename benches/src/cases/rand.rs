//! The cases of `rand/VARIATE/TYPE/COUNT`.

mod fit;

use std::f64::consts::{SQRT_2, TAU};
use std::time::Duration;

use anyhow::Result;
use rand::distr::{Distribution as PeerDistribution, StandardUniform};
use rand_distr::StandardNormal;
use rayon::prelude::*;
use warpmath::rand::{Bits, Distribution, Normal, Philox, Uniform};
use warpmath::{Device, Real};

use crate::ceiling::Work;
use crate::contest::{Check, Entries, Operands, Value, on_host, relative_error};
use crate::peers::{Label, Variate, curand, mkl, rust};
use crate::{Arena, Contest};

pub(super) fn bits(arena: &Arena, count: usize) -> Result<Contest> {
    let check = check(0.0, |bits, _| (bits >> 32) as u32);
    fill(arena, count, Variate::Bits, (Bits, StandardUniform), check)
}

pub(super) fn uniform<T: Real + Value>(arena: &Arena, count: usize) -> Result<Contest>
where
    StandardUniform: PeerDistribution<T>,
{
    let digits = if size_of::<T>() == 4 { f32::MANTISSA_DIGITS } else { f64::MANTISSA_DIGITS };
    let unit = move |bits: u64, _| T::of((bits >> (64 - digits)) as f64 / (1u64 << digits) as f64);
    let distributions = (Uniform::new(T::zero(), T::one())?, StandardUniform);
    fill(arena, count, Variate::Uniform, distributions, check(0.0, unit))
}

pub(super) fn normal<T: Real + Value>(arena: &Arena, count: usize) -> Result<Contest>
where
    StandardNormal: PeerDistribution<T>,
{
    let (cell, tolerance) = if size_of::<T>() == 4 { (1 << 32, 2e-7) } else { (1 << 11, 1e-15) };
    // One step of Newton's method takes a right deviate to the exact one, and moves a wrong one.
    let deviate = move |bits: u64, got: T| {
        let (from_end, sign) = if bits >> 63 == 1 { (!bits, 1.0) } else { (bits, -1.0) };
        let tail = ((from_end / cell) | 1) as f64 * cell as f64 / 2f64.powi(64);
        T::of(sign * towards_upper_quantile(tail, sign * got.exact().re))
    };
    let distributions = (Normal::new(T::zero(), T::one())?, StandardNormal);
    fill(arena, count, Variate::Normal, distributions, check(tolerance, deviate))
}

/// A step from `x` to a standard normal quantile, by Newton's method on the logarithm of its tail.
fn towards_upper_quantile(tail: f64, x: f64) -> f64 {
    let beyond = 0.5 * libm::erfc(x / SQRT_2);
    x + (beyond / tail).ln() * beyond * TAU.sqrt() * (x * x / 2.0).exp()
}

/// `value` is what the distribution does to the words of one value, given at the top of a `u64`.
/// It also gets the value under test, as a first guess.
fn check<T: Value>(tolerance: f64, value: impl Fn(u64, T) -> T + Sync + 'static) -> Check<T> {
    Check::new(tolerance, move |output, _| {
        let (got, mut expected) = (on_host(output)?, bytemuck::zeroed_vec(output.shape()[0]));
        let per_counter = size_of::<[u32; 4]>() / size_of::<T>();
        let groups = expected.par_chunks_mut(per_counter).zip(got.par_chunks(per_counter));
        groups.enumerate().for_each(|(counter, (expected, got))| {
            let words = philox(counter as u64);
            for ((expected, &got), words) in
                expected.iter_mut().zip(got).zip(words.chunks(4 / per_counter))
            {
                let bits = words.iter().fold(0, |bits, &word| bits >> 32 | u64::from(word) << 32);
                *expected = value(bits, got);
            }
        });
        relative_error(&got, &expected)
    })
}

fn fill<T: Value>(
    arena: &Arena,
    count: usize,
    variate: Variate,
    (distribution, in_rand): (
        impl Distribution<T> + 'static,
        impl PeerDistribution<T> + Sync + 'static,
    ),
    check: Check<T>,
) -> Result<Contest> {
    let (dev, mut generator) = (arena.device.clone(), Philox::new(0));
    let operands = Operands::<T, T> { inputs: Vec::new(), output: dev.zeros(count)? };
    let ours = move |on: &mut Operands<T, T>| generator.fill(&dev, &distribution, &mut on.output);
    let work = Work::moving(count * size_of::<T>());

    let mut entries = Entries::new(arena, operands, check, work, (ours, Duration::ZERO))?;
    let fit = fit::check(variate, count);
    if arena.cuda_stream().is_some() {
        let seekable = curand::SEEKABLE.map(|(way, choice)| (Label::from(("curand", way)), choice));
        let twisters =
            curand::TWISTERS.map(|(way, choice)| (Label::not_counted("curand_mt", way), choice));
        for (label, choice) in seekable.into_iter().chain(twisters) {
            entries.peer_with_check(label, &fit, |arena| {
                curand::fill::<T>(arena, choice, variate, count)
            })?;
        }
        return Ok(entries.close());
    }
    entries.peer_with_check("rand", &fit, |arena| rust::small_rng(arena, in_rand, count))?;
    for &(way, method) in mkl::random::methods(variate) {
        let generators = [
            (Label::from(("mkl", way)), mkl::random::PHILOX),
            (Label::not_counted("mkl_sfmt", way), mkl::random::SFMT),
        ];
        for (label, generator) in generators {
            entries.peer_with_check(label, &fit, |arena| {
                mkl::random::fill::<T>(arena, generator, variate, method, count)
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
