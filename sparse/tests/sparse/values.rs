//! Values that are stored in a narrower type, or replaced.

use warpmath_sparse::device::ErrorKind::InvalidArgument;
use warpmath_sparse::device::{
    AnyDevice, Complex32, Cpu, Device, FloatElement, Result, Scalar, f16,
};
use warpmath_sparse::{Csr, Matrix};
use warpmath_test_support::Layout::{Offset, Reversed, RowMajor, Stepped};
use warpmath_test_support::{assert_error, devices, seeded};

use crate::harness::patterns::{HYPERSPARSE, MIXTURE, POPULAR, Pattern};
use crate::harness::product::Form::{Adjoint, Block, Transposed, Vector};
use crate::harness::product::Storage::{self, Analysed, Half, Plain, PlainHalf, Single};
use crate::harness::product::Subject;
use crate::harness::{draw_all, each_type, is_single, rounded};

#[test]
fn narrow_values_take_less_memory_and_keep_the_arithmetic_wide() {
    each_type!(|dev| {
        let bytes = [Analysed, Single, Half, Plain, PlainHalf].map(|storage| {
            let subject = Subject::<T>::new(dev, &MIXTURE, storage).unwrap();
            let bytes = subject.matrix.bytes();
            if !matches!(storage, Analysed | Plain) {
                subject.check(Vector.update([RowMajor; 2])).unwrap();
                subject.check(Adjoint.call()).unwrap();
                subject.check(Block(2).call()).unwrap();
                assert!(subject.matrix.bytes() > bytes, "the transposed copy counts");
            }
            bytes
        });
        let [full, single, half, plain, plain_half] = bytes;
        assert!(if is_single::<T>() { single == full } else { single < full }, "{bytes:?}");
        assert!(half < single && plain_half < plain, "{bytes:?}");
        assert!(full > MIXTURE.places.len() * size_of::<T>(), "{bytes:?}");
        Ok(())
    });
}

fn diagonal<T: Scalar>(values: &[T]) -> Result<Csr<T>> {
    Csr::from_triplets([values.len(); 2], values.iter().enumerate().map(|(i, &it)| (i, i, it)))
}

/// Checks a diagonal matrix through its own values, and those of its transposed copy.
#[track_caller]
fn assert_holds<T: Scalar>(dev: &AnyDevice, matrix: &Matrix<T>, expected: &[T]) -> Result<()> {
    let (ones, mut y) = (dev.full(expected.len(), T::one())?, dev.zeros(expected.len())?);
    matrix.spmv(T::one(), &ones, T::zero(), &mut y)?;
    assert_eq!(y.to_vec()?, expected);
    matrix.spmv_transposed(T::one(), &ones, T::zero(), &mut y)?;
    assert_eq!(y.to_vec()?, expected);
    Ok(())
}

/// Each case is the values that are given, and those that must be stored. Each is tried in a new
/// matrix, and as new values of one that has had the cases before it.
fn check_stored<T: Scalar, S: FloatElement>(cases: &[[[T; 4]; 2]]) -> Result<()> {
    for dev in &devices() {
        let build = |values: &[T]| Matrix::builder(&diagonal(values)?).stored_as::<S>().build(dev);
        let mut kept = build(&[T::one(); 4])?;
        for [given, stored] in cases {
            assert_holds(dev, &build(given)?, stored)?;
            kept.set_values(&dev.upload(given)?)?;
            assert_holds(dev, &kept, stored)?;
        }
    }
    Ok(())
}

#[test]
fn narrow_values_are_rounded_once_at_any_scale() -> Result<()> {
    let two = |exponent: i32| 2f64.powi(exponent / 2) * 2f64.powi(exponent - exponent / 2);
    let (ulp, tiny) = (two(-10), two(-12));
    let given = [1.0 + ulp / 2.0 + two(-30), 1.0 + ulp / 2.0, -65_520.0, tiny * (1.0 + 0.9 * ulp)];
    let stored = [1.0 + ulp, 1.0, -65_536.0, tiny * (1.0 + ulp)];
    let at = |exponent| [given, stored].map(|values| values.map(|value| value * two(exponent)));
    let exact = |values| [values; 2];
    check_stored::<f64, f16>(&[at(0), at(-40), at(1000), at(-1040), exact([0.0; 4])])?;
    check_stored::<f64, f16>(&[exact([65_504.0, two(-24), 0.0, f64::INFINITY])])?;
    let single = |exponent| at(exponent).map(|values| values.map(|value| value as f32));
    let [high, low] = [single(110), single(-120)].map(|mut case| {
        // In `f32` the first value is a tie.
        case[1][0] = case[1][1];
        case
    });
    check_stored::<f32, f16>(&[high, low, [[1e-45, 3e-45, 0.0, -1e-42]; 2]])?;
    let wide = [0.1, -3e30, 7e-30, 0.0];
    let at = |exponent| {
        [wide, wide.map(|it| (it as f32).into())].map(|it| it.map(|it| it * two(exponent)))
    };
    check_stored::<f64, f32>(&[at(0), at(900), at(-900)])?;
    // A complex value has the digits of its larger part.
    let complex = |im| [1.0, -2.0, 0.5, 3.0].map(|re| Complex32::new(re * 1048576.0, im));
    check_stored::<Complex32, f16>(&[[complex(1e-20), complex(0.0)], [complex(3.0); 2]])
}

#[test]
fn values_that_no_scale_fits_are_refused_and_change_nothing() -> Result<()> {
    for dev in &devices() {
        let build =
            |values: &[f64]| Matrix::builder(&diagonal(values)?).stored_as::<f16>().build(dev);
        // The odd one comes last, after several blocks of work.
        let ending = |last| [vec![7e4; 9000], vec![last]].concat();
        let mut kept = build(&[3.0; 9001])?;
        assert_holds(dev, &kept, &[3.0; 9001])?;
        for (last, words) in [(1e-5, ["1e-5 to 7e4", "f16"]), (f64::MAX, ["e308", "infinite"])] {
            assert_error(build(&ending(last)), InvalidArgument, &words);
            assert_error(kept.set_values(&dev.upload(&ending(last))?), InvalidArgument, &words);
        }
        assert_holds(dev, &kept, &[3.0; 9001])?;
        let single = Matrix::builder(&diagonal(&[1e40, 1e-40])?).stored_as::<f32>().build(dev);
        assert_error(single, InvalidArgument, &["1e-40 to 1e40", "f32", "stored_as"]);
    }
    Ok(())
}

/// Replaces the values before the transposed copy exists, and after.
pub fn check_new_values<T: Scalar>(
    dev: &AnyDevice,
    pattern: &Pattern,
    storage: Storage,
) -> Result<()> {
    let (mut subject, host) = (Subject::<T>::new(dev, pattern, storage)?, Cpu::new().into());
    let random = &mut seeded(6);
    for (home, layout, form) in
        [(dev, Offset, Transposed), (&host, Stepped, Adjoint), (dev, Reversed, Transposed)]
    {
        subject.set_values(
            &draw_all(random, rounded::<T>, &[pattern.places.len()]),
            home,
            layout,
        )?;
        subject.check(Vector.call())?;
        subject.check(form.call())?;
    }
    Ok(())
}

#[test]
fn new_values_reach_every_format_and_the_transposed_copy() {
    each_type!(|dev| {
        for storage in [Analysed, Plain, Single, Half] {
            check_new_values::<T>(dev, &MIXTURE, storage)?;
        }
        check_new_values::<T>(dev, &Pattern::new("empty", [3, 2], &[], |_, _| vec![]), Analysed)
    });
    each_type!(|dev| check_new_values::<T>(dev, &POPULAR, Analysed); f32);
    each_type!(|dev| check_new_values::<T>(dev, &HYPERSPARSE, Analysed); f32);
}
