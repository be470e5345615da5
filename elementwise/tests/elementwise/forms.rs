//! The forms that allocate or have several results, arrays of operands, and evenly spaced values.

use warpmath_elementwise::device::ndarray::{Array2, ArrayD, Axis, array, s};
use warpmath_elementwise::device::{Device, ErrorKind, Result};
use warpmath_elementwise::{
    Axes, Reduce, arange, linspace, map, mapped, mean_and_variance, mean_and_variance_into,
    reduce_many, reduced,
};
use warpmath_test_support::{RngExt, assert_error, devices, seeded};

#[test]
fn arrays_of_operands_take_the_components_of_an_axis() -> Result<()> {
    for dev in &devices() {
        let (points, mut turned) =
            (dev.upload(&array![[1, 2, 3], [4, 5, 6]])?, dev.zeros::<i32>([2, 3])?);
        let (from, mut to) = (points.unstack::<3>(-1)?, turned.unstack_mut::<3>(1)?);
        map(dev, from.each_ref(), to.each_mut(), |[x, y, z]| [y, z, x * 10])?;
        assert_eq!(turned.to_vec()?, [2, 3, 10, 5, 6, 40]);
    }
    Ok(())
}

#[test]
fn allocated_results_have_the_broadcast_shape_and_can_keep_their_axes() -> Result<()> {
    for dev in &devices() {
        let (column, row) = (dev.upload(&array![[1.0], [2.0]])?, dev.upload(&[1.0, 10.0, 100.0])?);
        let table = mapped(dev, (&column, &row), |(a, b)| a * b)?;
        assert_eq!(table.to_ndarray()?, array![[1.0, 10.0, 100.0], [2.0, 20.0, 200.0]].into_dyn());
        let sums = reduced(dev, Reduce::Sum, Axes::kept(&[-1]), &table, |x| x)?;
        assert_eq!(sums.to_ndarray()?, array![[111.0], [222.0]].into_dyn());
        let highest = reduced(dev, Reduce::Max, &[0], (&column, &row), |(a, b)| b - a)?;
        assert_eq!(highest.to_ndarray()?, array![0.0, 9.0, 99.0].into_dyn());
        assert_error(
            mapped(dev, (&row, &row.slice(s![..2])?), |(a, b)| a + b),
            ErrorKind::Shape,
            &["mapped"],
        );
        assert!(reduced(dev, Reduce::Sum, &[2], &table, |x| x).is_err());
    }
    Ok(())
}

/// The values are whole, so every order of summing is exact.
#[test]
fn one_pass_gives_several_results_along_any_axis() -> Result<()> {
    let random = &mut seeded(1);
    for dev in &devices() {
        for (shape, axis) in [
            (&[3000, 3][..], 0),
            (&[3000, 3], 1),
            (&[5, 9000], 1),
            (&[7, 300, 2], 1),
            (&[200, 70], 0),
        ] {
            let values =
                ArrayD::from_shape_simple_fn(shape, || f64::from(random.random_range(-999..999)));
            let fold = |start, join: fn(f64, f64) -> f64| {
                values.fold_axis(Axis(axis), start, |&a, &b| join(a, b))
            };
            let expected = [fold(0.0, |a, b| a + b * b), fold(1e9, f64::min), fold(-1e9, f64::max)];
            let mut out = [(); 3].map(|()| dev.zeros::<f64>(expected[0].shape()).unwrap());
            let how = [Reduce::Sum, Reduce::Min, Reduce::Max];
            reduce_many(dev, &how, &[axis as isize], &dev.upload(&values)?, out.each_mut(), |x| {
                [x * x, x, x]
            })?;
            assert_eq!(out.map(|own| own.to_ndarray().unwrap()), expected, "{shape:?}");
        }
        let (values, mut count, mut total) =
            (dev.upload(&[1.5f32, -2.0, 4.0])?, dev.zeros::<i64>([])?, dev.zeros::<f32>([])?);
        reduce_many(dev, &[Reduce::Sum], &[0], &values, (&mut count, &mut total), |x| {
            (x.gt(0.0).cast(), x)
        })?;
        assert_eq!((count.item()?, total.item()?), (2, 3.5));
        let three =
            reduce_many(dev, &[Reduce::Sum; 3], &[0], &values, (&mut count, &mut total), |x| {
                (x.cast(), x)
            });
        assert_error(three, ErrorKind::InvalidArgument, &["reduce_many", "`how`"]);
    }
    Ok(())
}

/// The sum of the squares less the square of the sum would leave no digit here.
#[test]
fn a_large_mean_does_not_spoil_the_variance() -> Result<()> {
    let random = &mut seeded(2);
    for dev in &devices() {
        for (shape, axis) in
            [([1, 100_001], 1), ([5000, 3], 0), ([1000, 5], 1), ([300, 70], 0), ([9, 777], 1)]
        {
            let values =
                Array2::from_shape_simple_fn(shape, || 3000.0 + random.random_range(-1.0..1.0f32));
            let (mean, variance) =
                mean_and_variance(dev, &[axis as isize], 1, &dev.upload(&values)?, |x| x)?;
            let wide = values.mapv(f64::from);
            let pairs = [
                (mean, wide.mean_axis(Axis(axis)).unwrap()),
                (variance, wide.var_axis(Axis(axis), 1.0)),
            ];
            for (got, expected) in pairs {
                assert_eq!(got.shape(), expected.shape());
                for (got, expected) in got.to_vec()?.into_iter().zip(expected) {
                    assert!(
                        (f64::from(got) - expected).abs() < 1e-3,
                        "{got} is not {expected} in {shape:?}"
                    );
                }
            }
        }
        let (values, mut both) =
            (dev.upload(&array![[1.0, 3.0], [f64::NAN, 0.0]])?, dev.zeros::<f64>([2, 2])?);
        let [mut mean, mut variance] = both.unstack_mut(0)?;
        mean_and_variance_into(dev, &[1], 0, &values, &mut mean, &mut variance, |x| x)?;
        assert_eq!(both.to_string(), "[[2, NaN],\n [1, NaN]]");
        let (mean, variance) =
            mean_and_variance(dev, &[0, 1], 0, &values.slice(s![..0, ..])?, |x| x)?;
        assert!(mean.item()?.is_nan() && variance.item()?.is_nan());
    }
    Ok(())
}

#[test]
fn evenly_spaced_values_are_numpys() -> Result<()> {
    for dev in &devices() {
        assert_eq!(arange(dev, 7i8, -128, -50)?.to_vec()?, [7, -43, -93]);
        assert_eq!(arange(dev, u64::MAX - 2, u64::MAX, 1)?.to_vec()?, [u64::MAX - 2, u64::MAX - 1]);
        assert_eq!(
            arange(dev, 1.0, 1.3, 0.1)?.to_vec()?,
            [1.0, 1.1, 1.2000000000000002, 1.3000000000000003]
        );
        assert!(arange(dev, 3.0, 1.0, 1.0)?.is_empty());
        assert_eq!(linspace(dev, 0.1, 0.7, 4)?.to_vec()?, [0.1, 0.3, 0.5, 0.7]);
        assert_eq!(linspace(dev, 2f32, 3.0, 1)?.to_vec()?, [2.0]);
        assert_error(arange(dev, 0, 5, 0), ErrorKind::InvalidArgument, &["arange", "step"]);
        assert_error(linspace(dev, 0.0, f64::NAN, 3), ErrorKind::InvalidArgument, &["linspace"]);
    }
    Ok(())
}
