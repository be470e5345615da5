//! Data whose last axis is short, such as points in space, against plain loops.

use warpmath_elementwise::device::ndarray::{Array3, Axis};
use warpmath_elementwise::device::{Cpu, Device, Real, Result};
use warpmath_elementwise::{Axes, Reduce, cumsum, mapped, reduced, sum};
use warpmath_test_support::{RngExt, Target, devices, seeded};

/// The values are whole and small, so every order of summing is exact.
fn check<T: Real>() -> Result<()> {
    let random = &mut seeded(1);
    for dev in &devices() {
        let widths =
            if Target::of(dev) == Target::Cpu { &[2, 3, 4, 5, 7, 8, 9, 15, 17][..] } else { &[3] };
        for (&width, [count, len]) in widths
            .iter()
            .flat_map(|width| [[1, 20_011], [37, 129], [900, 4], [3, 1]].map(|rest| (width, rest)))
        {
            let values = Array3::from_shape_simple_fn([count, len, width], || {
                T::of(random.random_range(-99..99).into())
            });
            let (given, mut sums) = (dev.upload(&values)?, dev.zeros::<T>(values.shape())?);
            for axis in 0..3 {
                let (mut expected, case) = (values.clone(), (values.shape(), axis));
                expected.accumulate_axis_inplace(Axis(axis), |&before, own| *own += before);
                cumsum(dev, axis as isize, &given, &mut sums, |x| x)?;
                assert!(sums.to_ndarray()? == expected.into_dyn(), "{case:?}");

                let total = reduced(dev, Reduce::Sum, &[axis as isize], &given, |x| x)?;
                assert!(total.to_ndarray()? == values.sum_axis(Axis(axis)).into_dyn(), "{case:?}");

                let least = reduced(dev, Reduce::Min, Axes::kept(&[axis as isize]), &given, |x| x)?;
                let lowest = values
                    .fold_axis(Axis(axis), T::infinity(), |a, &b| a.min(b))
                    .insert_axis(Axis(axis));
                let raised = mapped(dev, (&given, &least), |(x, least)| x - least)?;
                assert!(raised.to_ndarray()? == (&values - &lowest).into_dyn(), "{case:?}");
            }
        }
    }
    Ok(())
}

/// These arrays are large enough for long tiles, and end within one.
#[test]
fn large_passes_are_right() -> Result<()> {
    let (dev, random) = (&Cpu::new(), &mut seeded(2));
    for shape in [[17_999, 20, 3], [41, 9001, 3]] {
        let values =
            Array3::from_shape_simple_fn(shape, || f64::from(random.random_range(-99..99)));
        let sums = reduced(dev, Reduce::Sum, Axes::kept(&[1]), &values, |x| x)?;
        let expected = values.sum_axis(Axis(1)).insert_axis(Axis(1));
        assert!(
            mapped(dev, (&values, &sums), |(x, sum)| x - sum)?.to_ndarray()?
                == (&values - &expected).into_dyn()
        );
        assert_eq!(sum(dev, &values, |x| x)?, expected.sum());
        assert_eq!(sum(dev, &values, |x| x.cast::<i32>())?, expected.sum() as i32);
    }
    Ok(())
}

#[test]
fn sums_cumulative_sums_and_broadcasts_are_right() -> Result<()> {
    check::<f32>()?;
    check::<f64>()
}
