//! `quantile` and `median`.

use warpmath_primitives::device::ndarray::{ArrayD, Axis, array};
use warpmath_primitives::device::{Device, Result};
use warpmath_primitives::{median, median_into, quantile, quantile_into};
use warpmath_test_support::{Placed, devices, random_reals, same_bits_or_nan, seeded};

#[test]
fn quantiles_interpolate_between_the_sorted_values() -> Result<()> {
    let random = &mut seeded(1);
    let q = Vec::from_iter((0..=40).map(|step| f64::from(step) / 40.0));
    for dev in &devices() {
        for (shape, axis) in [([3, 10, 2], 1), ([1, 2, 3], 0), ([2, 1, 4501], 2)] {
            let values = random_reals::<f64>(random, &shape);
            let a = Placed::anyhow(dev, random, &values, f64::NAN);
            let all = quantile(dev, &a, &q, axis as isize)?.to_ndarray()?;
            let mut out = Placed::anyhow(dev, random, &ArrayD::zeros(all.shape()), 7.0);
            quantile_into(dev, &a, &q, axis as isize, &mut out)?;
            assert_eq!(out.read(), all);
            let mut middles = Placed::anyhow(dev, random, &ArrayD::zeros(&all.shape()[1..]), 7.0);
            median_into(dev, &a, axis as isize, &mut middles)?;
            for ((line, got), middle) in
                values.lanes(Axis(axis)).into_iter().zip(all.lanes(Axis(0))).zip(middles.read())
            {
                let (mut line, last) = (line.to_vec(), line.len() - 1);
                line.sort_by(f64::total_cmp);
                assert_eq!(middle, (line[last / 2] + line[last.div_ceil(2)]) / 2.0);
                for (q, got) in q.iter().zip(got) {
                    let place = q * last as f64;
                    let weights =
                        (0..).map(|index: i32| (1.0 - (place - f64::from(index)).abs()).max(0.0));
                    let expected: f64 =
                        line.iter().zip(weights).map(|(value, weight)| value * weight).sum();
                    assert!((got - expected).abs() < 1e-15, "{got} is not {expected}");
                }
            }
        }
    }
    Ok(())
}

#[test]
fn extreme_and_missing_values_have_their_quantiles() -> Result<()> {
    let (max, inf, nan) = (f64::MAX, f64::INFINITY, f64::NAN);
    for dev in &devices() {
        let lines = dev.upload(&array![
            [-max, max],
            [max, max / 2.0],
            [inf, 1.0],
            [inf, inf],
            [1.0, -nan]
        ])?;
        let middles = [0.0, max * 0.75, inf, inf, nan];
        let expected = [[-max, max / 2.0, 1.0, inf, nan], middles, middles].concat();
        let got =
            [quantile(dev, &lines, &[0.0, 0.5], 1)?.to_vec()?, median(dev, &lines, 1)?.to_vec()?]
                .concat();
        assert!(got.iter().zip(&expected).all(|(&a, &b)| same_bits_or_nan(a, b)), "{got:?}");
        assert!(
            median(dev, &dev.zeros::<f32>([2, 0])?, 1)?.to_vec()?.iter().all(|own| own.is_nan())
        );
        assert_eq!(quantile(dev, &dev.zeros::<f32>([0, 4])?, &[0.1], 1)?.shape(), [1, 0]);
        assert_eq!(quantile(dev, &dev.upload(&[4f32, 1.0, 2.0])?, &[0.75], 0)?.item()?, 3.0);
    }
    Ok(())
}
