//! The cases of `primitives/NAME/TYPE/SHAPE`, on normal values.

use anyhow::{Result, bail};
use rayon::prelude::*;
use warpmath::primitives::{
    Bins, argsort_into, histogram_into, sort_into, weighted_histogram_into,
};
use warpmath::rand::{Distribution, Normal, Philox};
use warpmath::{Array, Device, Element, Real};

use super::memory_bound;
use crate::contest::{Expected, Operands, Value, on_host};
use crate::peers::{loops, sorts};
use crate::{Arena, Contest};

const BINS: usize = 256;
/// The bins reach this far from zero.
const REACH: f64 = 4.0;

pub(super) fn contest<T: Real + Value>(
    arena: &Arena,
    name: &str,
    shape: &[usize],
) -> Result<Contest>
where
    Normal<T>: Distribution<T>,
{
    let mut values = arena.device.zeros::<T>(shape)?;
    Philox::new(1).fill(&arena.device, &Normal::new(T::zero(), T::one())?, &mut values)?;
    match name {
        "sort" => sort(arena, values),
        "argsort" => argsort(arena, values),
        "histogram" => histogram(arena, values),
        "weighted_histogram" => weighted_histogram(arena, values),
        _ => bail!(
            "the routine is {name:?}; expected sort, argsort, histogram or weighted_histogram"
        ),
    }
}

/// The number of lines along the last axis, and their length.
fn lines<T: Element>(array: &Array<T>) -> [usize; 2] {
    let len = array.shape()[array.shape().len() - 1];
    [array.len() / len, len]
}

/// The indices that a stable sort gives each line.
fn stable_order<T: Real + Value>(array: &Array<T>) -> Result<Vec<i64>> {
    let (values, [_, len]) = (on_host(array)?, lines(array));
    let of_line = |line: &[T]| {
        let mut pairs = Vec::from_iter(line.iter().map(|value| value.exact().re).zip(0..));
        pairs.par_sort_by(|a, b| a.0.total_cmp(&b.0));
        pairs.into_iter().map(|(_, index)| index)
    };
    Ok(values.par_chunks(len).flat_map_iter(of_line).collect())
}

fn sort<T: Real + Value>(arena: &Arena, values: Array<T>) -> Result<Contest> {
    let (dev, shape @ [_, len]) = (arena.device.clone(), lines(&values));
    let sorted = arena.reference(|| {
        let mut all = values.to_vec()?;
        all.par_chunks_mut(len)
            .for_each(|line| line.par_sort_by(|a, b| a.exact().re.total_cmp(&b.exact().re)));
        Ok(all)
    })?;
    let operands = Operands { output: dev.zeros(values.shape())?, inputs: vec![values] };
    let ours = move |on: &mut Operands<T, T>| sort_into(&dev, &on.inputs[0], -1, &mut on.output);
    let peer = |arena: &Arena| sorts::sort::<T>(arena, shape);
    memory_bound::contest(
        arena,
        operands,
        Expected { values: sorted, tolerance: 0.0 }.into(),
        ours,
        ("rayon", peer),
    )
}

fn argsort<T: Real + Value>(arena: &Arena, values: Array<T>) -> Result<Contest> {
    let (dev, shape) = (arena.device.clone(), lines(&values));
    let expected = Expected { values: arena.reference(|| stable_order(&values))?, tolerance: 0.0 };
    let operands = Operands { output: dev.zeros(values.shape())?, inputs: vec![values] };
    let ours =
        move |on: &mut Operands<T, i64>| argsort_into(&dev, &on.inputs[0], -1, &mut on.output);
    memory_bound::contest(
        arena,
        operands,
        expected.into(),
        ours,
        ("rayon", |arena: &Arena| sorts::argsort::<T>(arena, shape)),
    )
}

/// The sum of a `weight` of the values in each bin. The edges are exact in either type.
fn binned<T: Real + Value>(
    values: &Array<T>,
    bins: &Bins,
    weight: fn(f64) -> f64,
) -> Result<Vec<f64>> {
    let (mut sums, edges) = (vec![0.0; BINS], &bins.edges()[..BINS]);
    for value in
        on_host(values)?.iter().map(|value| value.exact().re).filter(|own| own.abs() <= REACH)
    {
        sums[edges.partition_point(|&edge| edge <= value) - 1] += weight(value);
    }
    Ok(sums)
}

fn histogram<T: Real + Value>(arena: &Arena, values: Array<T>) -> Result<Contest> {
    let (dev, count, bins) = (arena.device.clone(), values.len(), Bins::even(BINS, -REACH, REACH)?);
    let counts = arena.reference(|| binned(&values, &bins, |_| 1.0))?;
    let expected =
        Expected { values: counts.into_iter().map(|count| count as i64).collect(), tolerance: 0.0 };
    let operands = Operands { inputs: vec![values], output: dev.zeros(BINS)? };
    let ours =
        move |on: &mut Operands<T, i64>| histogram_into(&dev, &on.inputs[0], &bins, &mut on.output);
    let peer = |arena: &Arena| loops::histogram::<T, i64, BINS>(arena, count, REACH, |_| 1);
    memory_bound::contest(arena, operands, expected.into(), ours, ("loop", peer))
}

/// Each value is its own weight.
fn weighted_histogram<T: Real + Value>(arena: &Arena, values: Array<T>) -> Result<Contest> {
    let (dev, count, bins) = (arena.device.clone(), values.len(), Bins::even(BINS, -REACH, REACH)?);
    let sums = arena.reference(|| binned(&values, &bins, |value| value))?;
    let expected = Expected { values: sums, tolerance: f64::EPSILON * (count as f64).sqrt() };
    let operands = Operands { inputs: vec![values], output: dev.zeros(BINS)? };
    let ours = move |on: &mut Operands<T, f64>| {
        weighted_histogram_into(&dev, &on.inputs[0], &on.inputs[0], &bins, &mut on.output)
    };
    let peer = |arena: &Arena| loops::histogram::<T, f64, BINS>(arena, count, REACH, |value| value);
    memory_bound::contest(arena, operands, expected.into(), ours, ("loop", peer))
}
