//! Tells whether values from another generator are independent draws from a distribution.

use std::f64::consts::SQRT_2;

use anyhow::ensure;
use rayon::prelude::*;

use crate::contest::{Check, Sample, Value, on_host, unwritten};
use crate::peers::Variate;

/// With this many values, the test notices a hundredth of them that are wrong.
const SAMPLED: usize = 1 << 17;
/// A right generator exceeds this in one test of thirty million.
const MAX_STATISTIC: f64 = 3.0;
/// A standard normal value exceeds this once in 10^23 draws.
const MAX_DEVIATE: f64 = 10.0;

/// Kolmogorov and Smirnov's test, of evenly spread values and of the differences of their pairs.
/// Every value must also be written, and in range.
pub(super) fn check<T: Value>(variate: Variate, count: usize) -> Check<T> {
    Check::<T>::new(MAX_STATISTIC, move |output, _| {
        let values = on_host(output)?;
        ensure!(are_possible(variate, &values), "a value is out of range, or was not written");
        let sampled = Sample::spread(SAMPLED, count).indices(count).into_iter();
        Ok(statistic(variate, sampled.map(|index| values[index].exact().re).collect()))
    })
}

fn are_possible<T: Value>(variate: Variate, values: &[T]) -> bool {
    let range = match variate {
        // Any one word can turn up by chance in a long output.
        Variate::Bits => {
            let is_unwritten = |value: &T| *value == unwritten();
            let has_gap = values.par_windows(2).any(|pair| pair.iter().all(is_unwritten));
            return !has_gap && !values.last().is_some_and(is_unwritten);
        }
        Variate::Uniform => 0.0..=1.0,
        Variate::Normal => -MAX_DEVIATE..=MAX_DEVIATE,
    };
    values.par_iter().all(|value| range.contains(&value.exact().re))
}

fn statistic(variate: Variate, values: Vec<f64>) -> f64 {
    let probability = |&value: &f64| match variate {
        Variate::Bits => value / 2f64.powi(32),
        Variate::Uniform => value,
        Variate::Normal => 0.5 * libm::erfc(-value / SQRT_2),
    };
    let units: Vec<_> = values.iter().map(probability).collect();
    let differences = units.as_chunks().0.iter().map(|[a, b]| (a - b).rem_euclid(1.0)).collect();
    distance_from_uniform(differences).max(distance_from_uniform(units))
}

/// The largest gap between the two distribution functions, times the root of the count.
fn distance_from_uniform(mut units: Vec<f64>) -> f64 {
    units.sort_unstable_by(f64::total_cmp);
    let count = units.len() as f64;
    let gaps =
        units.iter().enumerate().map(|(rank, unit)| (unit - (rank as f64 + 0.5) / count).abs());
    gaps.fold(0.0, f64::max) * count.sqrt()
}

#[cfg(test)]
mod tests {
    use rand::rngs::SmallRng;
    use rand::{RngExt, SeedableRng};
    use rand_distr::StandardNormal;

    use super::*;

    #[test]
    fn only_independent_values_of_the_distribution_pass() {
        let right: Vec<f64> =
            SmallRng::seed_from_u64(1).sample_iter(StandardNormal).take(20_000).collect();
        let passes = |spoil: &dyn Fn(usize) -> f64| {
            statistic(Variate::Normal, (0..right.len()).map(spoil).collect()) <= MAX_STATISTIC
        };
        assert!(passes(&|i| right[i]));
        assert!(!passes(&|i| 1.2 * right[i]));
        assert!(!passes(&|i| right[i / 2]));
        assert!(statistic(Variate::Uniform, right) > MAX_STATISTIC);
    }

    #[test]
    fn a_gap_fails_but_one_word_that_looks_unwritten_does_not() {
        let gap = unwritten::<u32>();
        assert!(are_possible(Variate::Bits, &[1, gap, 2]));
        assert!(!are_possible(Variate::Bits, &[1, gap, gap, 2]));
        assert!(!are_possible(Variate::Bits, &[1, 2, gap]));
        assert!(!are_possible(Variate::Normal, &[1.0, unwritten::<f32>(), 2.0]));
    }
}
