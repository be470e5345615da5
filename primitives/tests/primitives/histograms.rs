//! `histogram` and `bincount`.

use warpmath_primitives::device::ndarray::ArrayD;
use warpmath_primitives::device::{AnyDevice, Device, Real, Result};
use warpmath_primitives::{
    Bins, bincount, bincount_into, histogram, histogram_into, weighted_bincount,
    weighted_histogram, weighted_histogram_into,
};
use warpmath_test_support::{Placed, RngExt, devices, seeded};

use crate::{affordable, all_devices};

/// Values on each edge, next to it, between, outside, and NaN. The weights are whole, so their sums are exact.
fn check<T: Real + Into<f64>>(
    dev: &AnyDevice,
    bins: &Bins,
    rounds_edges: bool,
    len: usize,
) -> Result<()> {
    let random = &mut seeded(len as u64);
    let edges = Vec::from_iter(
        bins.edges().iter().map(|&edge| if rounds_edges { T::of(edge).into() } else { edge }),
    );
    let count = edges.len() - 1;
    let values = ArrayD::from_shape_simple_fn(&[len / 4, 4][..], || {
        let bin = random.random_range(0..=count);
        let width = edges[bin.max(1)] - edges[bin.max(1) - 1];
        match random.random_range(0..20) {
            0 => [T::nan(), T::infinity(), T::min_value()][bin % 3],
            1..8 => {
                T::of(edges[bin])
                    * (T::one() + T::epsilon() * T::of(random.random_range(-2..=2).into()))
            }
            _ => T::of(edges[bin] + width * random.random_range(-3.0..3.0)),
        }
    });
    let weights = values.mapv(|_| T::of(random.random_range(-9..=9).into()));
    let (mut counts, mut sums) = (vec![0; count], vec![0.0; count]);
    for (value, &weight) in values.iter().map(|&value| value.into()).zip(&weights) {
        if (edges[0]..=edges[count]).contains(&value) {
            let bin = edges[..count].partition_point(|&edge| edge <= value) - 1;
            (counts[bin], sums[bin]) = (counts[bin] + 1, sums[bin] + weight.into());
        }
    }
    let (dense, weights) = (Placed::dense(dev, &values), Placed::dense(dev, &weights));
    assert!(histogram(dev, &dense, bins)?.to_vec()? == counts, "{count} bins from {}", edges[0]);
    assert!(weighted_histogram(dev, &dense, &weights, bins)?.to_vec()? == sums);
    Ok(())
}

#[test]
fn each_value_falls_between_its_edges() -> Result<()> {
    let small = [(10, 0.9, 1.1), (1, -1.0, 0.0), (300, 1e6, 1e6 + 30.0), (20_000, -3.3, 7.1)];
    let large =
        [(256, -1e38, 3e38), (7, 0.0, 1e-40), (1000, 1.0, 1.0 + 1e-12), (3, -1e-310, 1e-310)];
    for dev in &all_devices() {
        for len in affordable(dev, &[0, 1200], &[200_000]) {
            for (count, low, high) in affordable(dev, &small, &large) {
                check::<f32>(dev, &Bins::even(count, low, high)?, true, len)?;
                check::<f64>(dev, &Bins::even(count, low, high)?, true, len)?;
            }
            check::<f32>(
                dev,
                &Bins::between(&[f64::NEG_INFINITY, 0.1, 0.1, 0.7, 2.0, 50.0])?,
                false,
                len,
            )?;
        }
    }
    Ok(())
}

#[test]
fn values_on_edges_fall_as_in_numpy_in_any_layout() -> Result<()> {
    let random = &mut seeded(2);
    let values =
        ArrayD::from_shape_vec(&[2, 3][..], vec![0.999, 1.0, 1.001, 1.099, 1.1, 1.101]).unwrap();
    let (bins, expected) = (Bins::even(10, 0.9, 1.1)?, [0, 0, 0, 0, 1, 2, 0, 0, 0, 2]);
    for dev in &devices() {
        for _ in 0..3 {
            let a = Placed::anyhow(dev, random, &values, 1.0);
            let mut counts = Placed::anyhow(dev, random, &ArrayD::ones(&[10][..]), -1);
            histogram_into(dev, &a, &bins, &mut counts)?;
            assert!(counts.read().iter().eq(&expected));
            let mut sums = Placed::anyhow(dev, random, &ArrayD::ones(&[10][..]), -1.0);
            weighted_histogram_into(dev, &a, &dev.full([], 0.5)?, &bins, &mut sums)?;
            assert!(sums.read().into_iter().eq(expected.map(|count| count as f64 / 2.0)));
        }
    }
    Ok(())
}

#[test]
fn bincount_counts_each_number() -> Result<()> {
    let random = &mut seeded(3);
    for dev in &all_devices() {
        for (len, greatest) in affordable(
            dev,
            &[(0, 0), (5000, 9), (900, 30_000)],
            &[(1_300_000, 3), (300_000, 60_000)],
        ) {
            let x = Vec::from_iter((0..len).map(|_| random.random_range(0..=greatest as u16)));
            let mut expected =
                vec![0; x.iter().map(|&own| usize::from(own) + 1).fold(6, usize::max)];
            x.iter().for_each(|&own| expected[usize::from(own)] += 1);
            let x = &dev.upload(&x)?;
            assert_eq!(bincount(dev, x, 6)?.to_vec()?, expected);
            let sums = weighted_bincount(dev, x, &dev.full(len, 0.25f32)?, 6)?.to_vec()?;
            assert!(sums.into_iter().eq(expected.iter().map(|&count| count as f64 / 4.0)));
        }
        let mut counts = dev.full(3, 9)?;
        bincount_into(dev, &dev.upload(&[2, -1, 3, 0, 2, i64::MIN])?, &mut counts)?;
        assert_eq!(counts.to_vec()?, [1, 0, 2]);
    }
    Ok(())
}

#[test]
fn a_range_beyond_the_type_leaves_out_its_infinity() -> Result<()> {
    for dev in &all_devices() {
        let values = dev.upload(&[1.0, f32::INFINITY])?;
        assert_eq!(histogram(dev, &values, &Bins::even(2, 0.0, 1e300)?)?.to_vec()?, [1, 0]);
    }
    Ok(())
}
