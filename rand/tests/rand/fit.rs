//! Goodness of fit, against distribution functions from `libm`. The other suites show that a GPU
//! has the same bits.

use std::f64::consts::SQRT_2;

use libm::{erfc, lgamma};
use warpmath_rand::device::{Cpu, Element, Real, Result};
use warpmath_rand::*;

use crate::catalogue::{DIMENSIONS, Generator};

const DRAWS: usize = 1_000_000;
/// Where bins end, as probabilities from either side. The outermost bins expect 20 values.
const TAILS: [f64; 11] = [2e-5, 1e-4, 1e-3, 3e-3, 0.01, 0.03, 0.1, 0.2, 0.3, 0.4, 0.47];
/// A sound test passes this many standard deviations once in three million times.
const LIMIT: f64 = 5.0;

/// Pearson's statistic as a normal deviate, after Wilson and Hilferty. Each bin ends at an edge,
/// which it includes, and each edge comes with its cumulative probability.
fn misfit(values: &[f64], edges: &[(f64, f64)]) -> f64 {
    let mut counts = vec![0.0; edges.len() + 1];
    values
        .iter()
        .for_each(|&value| counts[edges.partition_point(|&(edge, _)| edge < value)] += 1.0);
    let sums =
        Vec::from_iter([0.0].into_iter().chain(edges.iter().map(|edge| edge.1)).chain([1.0]));
    let expected = sums.windows(2).map(|pair| (pair[1] - pair[0]) * values.len() as f64);
    let squares: f64 =
        counts.iter().zip(expected).map(|(count, mean)| (count - mean).powi(2) / mean).sum();
    let spread = 2.0 / (9 * edges.len()) as f64;
    ((squares / edges.len() as f64).cbrt() - 1.0 + spread) / spread.sqrt()
}

fn edges_of(cdf: &impl Fn(f64) -> f64, range: [f64; 2], is_discrete: bool) -> Vec<(f64, f64)> {
    let levels = TAILS.into_iter().chain(TAILS.into_iter().rev().map(|tail| 1.0 - tail));
    let edges = levels.map(|level| {
        let [_, high] = (0..120).fold(range, |[low, high], _| match low.midpoint(high) {
            middle if cdf(middle) < level => [middle, high],
            middle => [low, middle],
        });
        let edge = if is_discrete { high.round() } else { high };
        (edge, cdf(edge))
    });
    let mut edges = Vec::from_iter(edges.filter(|edge| edge.1 < 1.0 - 1e-5));
    edges.dedup();
    edges
}

/// Each pseudo-random generator fits, and no longer does with a bias in the body or in either tail.
fn check<T: Element>(
    from: impl Distribution<T> + std::fmt::Debug,
    widen: fn(T) -> f64,
    edges: Vec<(f64, f64)>,
) {
    for mut generator in Generator::all().into_iter().take(3) {
        let values = Vec::from_iter(
            generator.draw(&Cpu::new().into(), &from, DRAWS / DIMENSIONS).into_iter().map(widen),
        );
        assert!(values.iter().all(|value| value.is_finite()));
        let sound = misfit(&values, &edges);
        assert!(sound.abs() < LIMIT, "{sound}: {from:?} from {generator:?}");

        let mut pulled_down = values.clone();
        (0..DRAWS).step_by(30).for_each(|at| pulled_down[at] = values[at].min(values[at + 1]));
        // The least tails that have 100 values or more.
        let low = edges.iter().find(|edge| edge.1 > 0.99e-4).unwrap().0;
        let high = edges.iter().rfind(|edge| edge.1 < 1.0 - 0.99e-4).unwrap().0;
        let without_low = Vec::from_iter(values.iter().copied().filter(|&value| value > low));
        let without_high = Vec::from_iter(values.iter().copied().filter(|&value| value <= high));
        for biased in [pulled_down, without_low, without_high] {
            assert!(misfit(&biased, &edges) > LIMIT, "a bias passes: {from:?}");
        }
    }
}

fn normal_cdf(x: f64) -> f64 {
    0.5 * erfc(-x / SQRT_2)
}

/// The gamma distribution function, by its power series.
fn gamma_cdf(shape: f64, x: f64) -> f64 {
    let first = (shape * x.ln() - x - lgamma(shape + 1.0)).exp();
    let terms = (1..)
        .scan(first, |term, k| Some(std::mem::replace(term, *term * x / (shape + f64::from(k)))));
    terms.take((2.0 * x) as usize + 100).sum()
}

fn check_continuous<T: Real>() -> Result<()> {
    let (widen, of) = (|x: T| x.to_f64().unwrap(), T::of);
    let edges = |cdf: &dyn Fn(f64) -> f64, range| edges_of(&cdf, range, false);
    check(Uniform::new(of(-1.0), of(3.0))?, widen, edges(&|x| (x + 1.0) / 4.0, [-1.0, 3.0]));
    check(
        Normal::new(of(1.0), of(2.0))?,
        widen,
        edges(&|x| normal_cdf((x - 1.0) / 2.0), [-20.0, 20.0]),
    );
    check(
        LogNormal::new(of(1.0), of(0.5))?,
        widen,
        edges(&|x| normal_cdf((x.ln() - 1.0) / 0.5), [0.0, 99.0]),
    );
    check(Exponential::new(of(4.0))?, widen, edges(&|x| -(-4.0 * x).exp_m1(), [0.0, 9.0]));
    for shape in [0.25, 1.0, 2.5, 100.0] {
        check(
            Gamma::new(of(shape), of(2.0))?,
            widen,
            edges(&|x| gamma_cdf(shape, x / 2.0), [0.0, 500.0]),
        );
    }
    Ok(())
}

#[test]
fn continuous_distributions_fit_in_single_precision() -> Result<()> {
    check_continuous::<f32>()
}

#[test]
fn continuous_distributions_fit_in_double_precision() -> Result<()> {
    check_continuous::<f64>()
}

fn edges_of_counts(last: f64, log_probability: impl Fn(f64) -> f64) -> Vec<(f64, f64)> {
    let probabilities = (0..=last as usize).map(|k| log_probability(k as f64).exp());
    let sums = Vec::from_iter(probabilities.scan(0.0, |sum, p| {
        *sum += p;
        Some(*sum)
    }));
    edges_of(&|x| if x < 0.0 { 0.0 } else { sums[x as usize] }, [-1.0, last], true)
}

#[test]
fn counts_fit_on_either_side_of_the_change_of_method() -> Result<()> {
    for mean in [0.3, 9.99, 10.0, 37.2, 5000.0] {
        let edges =
            edges_of_counts(2.0 * mean + 50.0, |k| k * f64::ln(mean) - mean - lgamma(k + 1.0));
        check::<u32>(Poisson::new(mean)?, f64::from, edges);
    }
    for (n, p) in [(7.0, 0.5), (500.0, 0.99), (20.0, 0.5), (1000.0, 0.01), (400.0, 0.7), (1e5, 0.3)]
    {
        let ways = |k: f64| lgamma(n + 1.0) - lgamma(k + 1.0) - lgamma(n - k + 1.0);
        let edges = edges_of_counts(n, |k| ways(k) + k * f64::ln(p) + (n - k) * f64::ln_1p(-p));
        check::<f32>(Binomial::new(n as u64, p)?, f64::from, edges);
    }
    check::<i8>(Bernoulli::new(0.3)?, f64::from, vec![(0.0, 0.7)]);
    Ok(())
}

#[test]
fn the_largest_parameters_give_normal_distributions() -> Result<()> {
    let normal = |mean: f64, variance: f64| {
        let deviation = variance.sqrt();
        edges_of(
            &|x| normal_cdf((x - mean) / deviation),
            [mean - 9.0 * deviation, mean + 9.0 * deviation],
            false,
        )
    };
    check::<u64>(Poisson::new(1e15)?, |k| k as f64, normal(1e15, 1e15));
    check::<f64>(Binomial::new(10u64.pow(15), 0.75)?, |k| k, normal(0.75e15, 0.1875e15));
    check(Gamma::new(1e15, 1.0)?, |x| x, normal(1e15, 1e15));
    Ok(())
}

#[test]
fn integers_fit_even_where_a_quarter_of_the_words_is_rejected() -> Result<()> {
    let steps = |count: i32, low: i32| {
        Vec::from_iter(
            (1..count).map(|k| (f64::from(low + k - 1), f64::from(k) / f64::from(count))),
        )
    };
    check::<i8>(UniformInt::new(-3, 4)?, f64::from, steps(7, -3));
    check::<i8>(UniformInt::inclusive(i8::MIN, i8::MAX)?, |k| f64::from(k >> 5), steps(8, -4));
    check(UniformInt::inclusive(i64::MIN, i64::MAX)?, |k| (k >> 61) as f64, steps(8, -4));
    // Without the rejection, one remainder would be twice as likely as each of the others.
    check(UniformInt::new(0, 3u64 << 62)?, |k| (k % 3) as f64, steps(3, 0));
    check(UniformInt::new(0, 3u64 << 62)?, |k| (k >> 61) as f64, steps(6, 0));
    Ok(())
}

#[test]
fn certain_outcomes_are_the_only_ones() -> Result<()> {
    fn assert_all<T: Element>(from: impl Distribution<T>, value: T) {
        let [mut generator, ..] = Generator::all();
        assert_eq!(generator.draw(&Cpu::new().into(), &from, 2000), vec![value; 2000 * DIMENSIONS]);
    }
    assert_all(Poisson::new(2e-10)?, 0u8);
    assert_all(Poisson::new(0.0)?, 0.0f64);
    assert_all(Binomial::new(0, 0.4)?, 0i64);
    assert_all(Binomial::new(255, 1.0)?, 255u8);
    assert_all(Binomial::new(1 << 40, 0.0)?, 0u8);
    assert_all(Bernoulli::new(1.0)?, 1.0f32);
    assert_all(UniformInt::new(-9, -8)?, -9i32);
    assert_all(Normal::new(2.5, 0.0)?, 2.5f32);
    assert_all(Gamma::new(1e-320, 1.0)?, 0.0f64);
    Ok(())
}
