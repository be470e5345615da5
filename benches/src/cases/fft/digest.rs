//! A few items that stand for a whole batch in the check of a linear routine.

use anyhow::Result;
use rayon::prelude::*;
use warpmath::{Array, Complex64, Scalar};
use warpmath_runtime::widen;

use crate::contest::{Sample, on_host};

/// Runs of this many items are added in order, and the runs by pairwise summation.
const RUN: usize = 16;

/// The sampled items of a batch and, if any are left out, a weighted sum of all of them.
///
/// A linear routine maps the digest of its input to that of its output, and so no item can be wrong
/// unnoticed. This is the checksum of Huang and Abraham's algorithm-based fault tolerance.
pub(super) fn digest<T: Scalar>(sample: Sample, batch: &Array<T>) -> Result<Vec<Complex64>> {
    let (values, count) = (on_host(batch)?, batch.shape()[0]);
    let (len, sampled) = (values.len() / count, sample.indices(count));
    let items = sampled.par_iter().flat_map_iter(|item| &values[item * len..][..len]);
    let mut digest: Vec<_> = items.map(|&value| widen(value)).collect();
    if sampled.len() < count {
        // This scale gives the sum the size of one item.
        let scale = (count as f64).sqrt().recip();
        digest.extend(weighted_sum(&values, len, 0).into_iter().map(|sum| sum * scale));
    }
    Ok(digest)
}

/// `values` holds items of `len` values, starting with item number `first`.
fn weighted_sum<T: Scalar>(values: &[T], len: usize, first: usize) -> Vec<Complex64> {
    let count = values.len() / len;
    if count > RUN {
        let (front, back) = values.split_at(count / 2 * len);
        let (mut sums, rest) = rayon::join(
            || weighted_sum(front, len, first),
            || weighted_sum(back, len, first + count / 2),
        );
        sums.iter_mut().zip(rest).for_each(|(sum, rest)| *sum += rest);
        return sums;
    }
    let mut sums = vec![Complex64::ZERO; len];
    for (weight, item) in (first..).map(weight).zip(values.chunks(len)) {
        sums.iter_mut().zip(item).for_each(|(sum, &value)| *sum += widen(value) * weight);
    }
    sums
}

/// Between ½ and 1 in size, and different for each item, so that exchanging two changes the sum.
fn weight(item: usize) -> f64 {
    const GOLDEN_FRACTION: f64 = 0.618_033_988_749_895;
    let fraction = (item as f64 * GOLDEN_FRACTION).fract();
    if fraction < 0.5 { fraction - 1.0 } else { fraction }
}
