//! A sum of integers is exact, or an error.

use warpmath_elementwise::device::ErrorKind::InvalidArgument;
use warpmath_elementwise::device::ndarray::{ArrayD, Axis};
use warpmath_elementwise::device::{AnyDevice, AsView, Device, Element, Result};
use warpmath_elementwise::{Reduce, cumsum, reduce, sum};
use warpmath_test_support::{Placed, RngExt, Target, assert_error, devices, seeded};

/// Shapes and axes with the lanes along the lines and across them, with one chunk and with several.
const PROBLEMS: [(&[usize], usize); 4] =
    [(&[2, 70_001], 1), (&[2100, 35], 0), (&[40, 300], 1), (&[70, 5], 1)];
/// A GPU cuts even these lines into chunks.
const SMALL_PROBLEMS: [(&[usize], usize); 2] = [(&[2, 700], 1), (&[70, 33], 0)];

/// Sums along `axis` in both forms, and compares with `i128`.
fn compare<T>(dev: &AnyDevice, values: &ArrayD<i128>, axis: usize) -> Result<()>
where
    T: Element + TryFrom<i128>,
{
    let narrowed = |wide: &ArrayD<i128>| {
        let values = wide.iter().map(|&value| T::try_from(value).ok()).collect::<Option<_>>()?;
        ArrayD::from_shape_vec(wide.shape(), values).ok()
    };
    let agree = |outcome: Result<()>, out: Placed<T>, exact: &ArrayD<i128>, routine| {
        let name = std::any::type_name::<T>();
        match narrowed(exact) {
            Some(exact) => assert!(outcome.is_ok() && out.read() == exact, "{routine} of {name}"),
            None => assert_error(outcome, InvalidArgument, &[routine, name, "cast"]),
        }
    };
    let input = Placed::dense(dev, &narrowed(values).expect("the values fit"));
    let (totals, mut prefixes) = (values.sum_axis(Axis(axis)), values.clone());
    prefixes.accumulate_axis_inplace(Axis(axis), |before, sum| *sum += before);

    let mut out = Placed::dense(dev, &ArrayD::default(totals.shape()));
    agree(
        reduce(dev, Reduce::Sum, &[axis as isize], &input, &mut out, |x| x),
        out,
        &totals,
        "reduce",
    );
    let mut out = Placed::dense(dev, &ArrayD::default(values.shape()));
    agree(cumsum(dev, axis as isize, &input, &mut out, |x| x), out, &prefixes, "cumsum");
    Ok(())
}

fn check<T: Element + TryFrom<i128>>(dev: &AnyDevice, [lowest, highest]: [i128; 2]) -> Result<()> {
    let random = &mut seeded(1);
    let problems =
        if Target::of(dev) == Target::Emulator { &SMALL_PROBLEMS[..] } else { &PROBLEMS };
    for &(shape, axis) in problems {
        let len = shape[axis];
        // The last line is zero but for these values, each in its own stretch.
        let mut with = |line: &[i128]| {
            let mut values = ArrayD::zeros(shape);
            let mut last = values.lanes_mut(Axis(axis)).into_iter().last().expect("it has lines");
            let stretch = len / line.len();
            for (i, &value) in line.iter().enumerate() {
                last[i * stretch + random.random_range(0..stretch)] = value;
            }
            compare::<T>(dev, &values, axis)
        };
        with(&[highest - 2, 1, 1])?;
        with(&[highest - 2, 1, 2])?;
        // These wrap to a plausible value.
        with(&[highest, highest, 3])?;
        with(&[highest; 5])?;
        if lowest < 0 {
            with(&[lowest + 2, -1, -1])?;
            with(&[lowest + 2, -1, -2])?;
            with(&[highest, highest, lowest, lowest, 7])?;
            with(&[lowest, highest, highest, 1])?;
        }
        // The steps of a walk that stays in range are as large as they can be.
        let mut walk = ArrayD::zeros(shape);
        for mut line in walk.lanes_mut(Axis(axis)) {
            let mut sum = 0;
            for step in &mut line {
                *step = random.random_range(lowest.max(lowest - sum)..=highest.min(highest - sum));
                sum += *step;
            }
        }
        compare::<T>(dev, &walk, axis)?;
    }
    Ok(())
}

macro_rules! each_type {
    ($($name:ident: $integer:ty),*) => {$(
        #[test]
        fn $name() -> Result<()> {
            let range = [<$integer>::MIN.into(), <$integer>::MAX.into()];
            devices().iter().try_for_each(|dev| check::<$integer>(dev, range))
        }
    )*};
}
each_type!(
    sums_of_i8: i8, sums_of_u8: u8, sums_of_i16: i16, sums_of_u16: u16,
    sums_of_i32: i32, sums_of_u32: u32, sums_of_i64: i64, sums_of_u64: u64
);

#[test]
fn a_cast_is_the_cure() -> Result<()> {
    for dev in devices() {
        let bytes = dev.upload(&[200u8, 100])?;
        assert_error(sum(&dev, &bytes, |x| x), InvalidArgument, &["sum", "u8", "0 to 255"]);
        assert_eq!(sum(&dev, &bytes, |x| x.cast::<u16>())?, 300);
        assert_eq!(sum(&dev, &dev.upload(&[100i8, 100, -100])?, |x| x)?, 100);
        assert_eq!(sum(&dev, &dev.zeros::<u8>(0)?, |x| x)?, 0);

        // A cast that is too short, or that wraps, is still checked.
        let byte = dev.full([], 255u8)?;
        let repeated = |len: usize| byte.as_view().broadcast([len]);
        assert_eq!(sum(&dev, &repeated(257)?, |x| x.cast::<u16>())?, u16::MAX);
        assert_error(sum(&dev, &repeated(258)?, |x| x.cast::<u16>()), InvalidArgument, &["u16"]);
        let wrapped = sum(&dev, &repeated(2)?, |x| x.cast::<i8>().cast::<u64>());
        assert_error(wrapped, InvalidArgument, &["u64"]);
    }
    Ok(())
}
