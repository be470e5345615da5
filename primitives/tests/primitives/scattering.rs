//! `scatter`.

use warpmath_primitives::device::ndarray::{ArrayD, Axis};
use warpmath_primitives::device::{AnyDevice, Device, Result};
use warpmath_primitives::{Accumulate, Scatter, scatter};
use warpmath_test_support::{
    Placed, Random, RngExt, devices, hardware, random_reals, same_bits_or_nan, seeded,
};

use crate::{affordable, all_devices, awkward};

/// Some indices are negative, and some are outside the axis.
fn check<T: Accumulate>(
    dev: &AnyDevice,
    [points, rows, width]: [usize; 3],
    how: Scatter,
    draw: impl Fn(&mut Random, &[usize]) -> ArrayD<T>,
    combine: impl Fn(T, T) -> T,
) -> Result<()> {
    let (random, reach) = (&mut seeded(points as u64), rows as i32 + 2);
    let indices =
        ArrayD::from_shape_simple_fn(&[points][..], || random.random_range(-reach..reach));
    let (values, mut expected) = (draw(random, &[points, width]), draw(random, &[rows, width]));
    let mut out = Placed::anyhow(dev, random, &expected, T::default());
    let from = Placed::anyhow(dev, random, &values, T::default());
    scatter(dev, how, &Placed::anyhow(dev, random, &indices, 0), &from, &mut out)?;
    for (&index, row) in indices.iter().zip(values.outer_iter()) {
        let place = if index < 0 { index + rows as i32 } else { index } as usize;
        if place < rows {
            expected
                .index_axis_mut(Axis(0), place)
                .zip_mut_with(&row, |to, &value| *to = combine(*to, value));
        }
    }
    assert!(
        out.read().iter().zip(&expected).all(|(&a, &b)| same_bits_or_nan(a, b)),
        "{how:?} of {points} into {rows} x {width}"
    );
    Ok(())
}

#[test]
fn values_are_combined_at_their_indices() -> Result<()> {
    let whole = |random: &mut Random, shape: &[usize]| {
        random_reals::<f32>(random, shape).mapv(|own| (own * 8.0).round())
    };
    let or_nan = |a: f64, b: f64, chosen| if a.is_nan() || b.is_nan() { f64::NAN } else { chosen };
    for dev in &all_devices() {
        let small = [[0, 3, 1], [5, 0, 2], [20, 9, 1], [5000, 3, 1], [1100, 400, 3]];
        for sizes in affordable(dev, &small, &[[1_200_000, 400_000, 1], [3000, 40, 33]]) {
            check(dev, sizes, Scatter::Add, whole, |a, b| a + b)?;
            check(dev, sizes, Scatter::Add, awkward, i32::wrapping_add)?;
            check(dev, sizes, Scatter::Min, awkward, u64::min)?;
            check(dev, sizes, Scatter::Max, awkward, |a, b| {
                or_nan(a, b, std::cmp::max_by(a, b, f64::total_cmp))
            })?;
            check(dev, sizes, Scatter::Min, awkward, |a, b| {
                or_nan(a, b, std::cmp::min_by(a, b, f64::total_cmp))
            })?;
        }
    }
    Ok(())
}

#[test]
fn a_maximum_of_negative_values_is_negative_and_a_huge_index_is_skipped() -> Result<()> {
    for dev in &devices() {
        let (indices, values) =
            (dev.upload(&[0, 1, 0, u64::MAX])?, dev.upload(&[-0.1, -0.2, -0.3, 5.0])?);
        let mut out = dev.full(2, f64::NEG_INFINITY)?;
        scatter(dev, Scatter::Max, &indices, &values, &mut out)?;
        assert_eq!(out.to_vec()?, [-0.1, -0.2]);
    }
    Ok(())
}

#[test]
fn a_sum_of_floats_has_the_same_bits_in_every_run() -> Result<()> {
    let (random, len) = (&mut seeded(4), 2_500_000);
    let indices =
        Vec::from_iter((0..len).map(|_| random.random::<u32>() >> random.random_range(14..32)));
    let values = random_reals::<f64>(random, &[len]);
    let mut expected = vec![0.0; 1 << 18];
    indices.iter().zip(&values).for_each(|(&index, value)| expected[index as usize] += value);
    for dev in &hardware() {
        let (indices, values) = (dev.upload(&indices)?, dev.upload(&values)?);
        let run = || {
            let mut out = dev.zeros(expected.len())?;
            scatter(dev, Scatter::Add, &indices, &values, &mut out).and_then(|()| out.to_vec())
        };
        let (first, tolerance) = (run()?, if dev.as_cuda().is_some() { 1e-10 } else { 0.0 });
        assert!(first.iter().zip(&expected).all(|(a, b)| (a - b).abs() <= tolerance));
        assert!(run()? == first && run()? == first);
    }
    Ok(())
}
