//! Wrong arguments are clear errors, and change nothing.

use warpmath_primitives::device::ErrorKind::{InvalidArgument, Shape, TooLarge, WrongDevice};
use warpmath_primitives::device::{Device, Result};
use warpmath_primitives::*;
use warpmath_test_support::{assert_error, devices, gpu};

#[test]
fn wrong_shapes_and_values_are_refused() -> Result<()> {
    for dev in &devices() {
        let (a, indices) = (&dev.zeros::<f64>([2, 3])?, &dev.upload(&[0, -4, 1])?);
        let (mut out, mut counts) = (dev.full(3, 5.0)?, dev.full(3, 5)?);
        assert_error(sort(dev, a, 2), InvalidArgument, &["sort", "`axis` has 2", "[2, 3]"]);
        assert_error(sort_into(dev, a, 0, &mut out), Shape, &["`out` has shape [3]", "[2, 3]"]);
        assert_error(sort_by_key(dev, &out, a, 0), Shape, &["`values`"]);
        assert_error(quantile(dev, a, &[0.5, 95.0], 0), InvalidArgument, &["`q` has 95", "0 to 1"]);
        assert_error(quantile(dev, a, &[f64::NAN], 0), InvalidArgument, &["`q` has NaN"]);
        assert_error(quantile(dev, &dev.zeros::<f32>(0)?, &[0.5], 0), Shape, &["at least one"]);
        assert_error(searchsorted(dev, a, a, Side::Left), Shape, &["`sorted`", "one axis"]);
        assert_error(take(dev, a, indices, 1), Shape, &["take", "has -4", "length 3"]);
        assert_error(compress(dev, indices, a, 0), Shape, &["`mask` has shape [3]", "[2]"]);
        assert_error(scatter(dev, Scatter::Add, indices, a, &mut out), Shape, &["`values`"]);
        assert_error(bincount(dev, indices, 0), InvalidArgument, &["has -4"]);
        assert_error(bincount(dev, &dev.upload(&[u64::MAX])?, 0), TooLarge, &["bincount"]);
        let bins = &Bins::even(3, 0.0, 1.0)?;
        assert_error(
            weighted_histogram_into(dev, a, &dev.zeros::<f32>(2)?, bins, &mut out),
            Shape,
            &["`weights`"],
        );
        assert_error(
            histogram_into(dev, a, &Bins::even(4, 0.0, 1.0)?, &mut counts),
            Shape,
            &["`out`", "[4]"],
        );
        assert_eq!((out.to_vec()?, counts.to_vec()?), (vec![5.0; 3], vec![5; 3]));
    }
    assert_error(Bins::even(0, 0.0, 1.0), InvalidArgument, &["at least one bin"]);
    assert_error(Bins::even(5, 1.0, f64::NAN), InvalidArgument, &["1 to NaN"]);
    assert_error(Bins::between(&[0.0, 2.0, 1.0]), InvalidArgument, &["[2.0, 1.0]", "ascending"]);
    assert_error(Bins::between(&[0.0, f64::NAN]), InvalidArgument, &["ascending"]);
    if let Some(dev) = &gpu() {
        assert_error(argsort(dev, &[1, 2], 0), WrongDevice, &["argsort", "`a`"]);
    }
    Ok(())
}
