//! Values near the ends of the range, infinities and NaN.

use warpmath_blas::device::ndarray::{Array1, Array2};
use warpmath_blas::device::{Complex64, Device, ErrorKind, Result};
use warpmath_blas::{det, iamax, nrm2, slogdet};
use warpmath_test_support::{assert_error, hardware};

use crate::harness::{Number, assert_small};

/// Ones, but for the given entries.
fn ones_with(len: usize, entries: &[(usize, f64)]) -> Vec<f64> {
    let mut x = vec![1.0; len];
    entries.iter().for_each(|&(index, value)| x[index] = value);
    x
}

#[test]
fn nrm2_neither_overflows_nor_underflows() -> Result<()> {
    for dev in &hardware() {
        for value in [2e20_f32, 2e-28] {
            assert_eq!(nrm2(dev, &dev.upload(&[value])?)?, value);
        }
        for (len, root) in [(4, 2.0), (90_000, 300.0)] {
            for value in [1e35_f32, 2e20, 2e-28, 1e-37, 0.0] {
                let (got, expected) = (nrm2(dev, &dev.full(len, value)?)?, root * f64::from(value));
                assert_small(
                    &format!("{len} of {value:e}"),
                    (f64::from(got) - expected).abs(),
                    f32::EPS,
                    expected,
                );
            }
            for value in [1e300, 1e160, 1e-160, 1e-300] {
                let got = nrm2(dev, &dev.full(len, Complex64::new(3.0, -4.0) * value)?)?;
                let expected = 5.0 * root * value;
                assert_small(
                    &format!("{len} of {value:e}"),
                    (got / expected - 1.0).abs(),
                    f64::EPS,
                    1.0,
                );
            }
            let mixed = ones_with(len, &[(0, 3e200), (1, 1e-200), (len - 1, 4e200)]);
            assert_small(
                "mixed sizes",
                (nrm2(dev, &dev.upload(&mixed)?)? - 5e200).abs(),
                f64::EPS,
                5e200,
            );
        }
        let subnormal = f64::from_bits;
        assert_eq!(nrm2(dev, &dev.upload(&[subnormal(3), subnormal(4)])?)?, subnormal(5));
    }
    Ok(())
}

#[test]
fn nrm2_prefers_nan_to_infinity() -> Result<()> {
    let (nan, infinity) = (f64::NAN, f64::INFINITY);
    for dev in &hardware() {
        for len in [4, 90_000] {
            let norm = |first, last| {
                nrm2(dev, &dev.upload(&ones_with(len, &[(0, first), (len - 1, last)]))?)
            };
            assert_eq!([norm(infinity, -infinity)?, norm(1.0, -infinity)?], [infinity; 2]);
            for (first, last) in [(nan, infinity), (infinity, nan), (1.0, nan), (nan, 1e300)] {
                assert!(norm(first, last)?.is_nan(), "{first} and {last} in {len}");
            }
        }
    }
    Ok(())
}

#[test]
fn iamax_finds_the_first_largest_entry_or_the_first_nan() -> Result<()> {
    let (nan, infinity) = (f64::NAN, f64::INFINITY);
    for dev in &hardware() {
        for len in [4, 90_000] {
            let (middle, last) = (len / 2, len - 1);
            let index =
                |entries: &[(usize, f64)]| iamax(dev, &dev.upload(&ones_with(len, entries))?);
            assert_eq!(index(&[])?, 0);
            assert_eq!(index(&[(last, -2.0)])?, last);
            assert_eq!(index(&[(middle, -infinity), (last, infinity)])?, middle);
            assert_eq!(index(&[(0, infinity), (middle, nan), (last, nan)])?, middle);
            assert_eq!(iamax(dev, &dev.zeros::<f64>(len)?)?, 0);
        }
        assert_eq!(
            iamax(dev, &dev.upload(&[Complex64::new(3.0, 0.0), Complex64::new(2.0, -2.0)])?)?,
            1
        );
        assert_error(
            iamax(dev, &dev.zeros::<f64>(0)?),
            ErrorKind::InvalidArgument,
            &["iamax: ", "`x`"],
        );
    }
    Ok(())
}

#[test]
fn a_determinant_is_out_of_range_only_if_its_value_is() -> Result<()> {
    let (huge, tiny) = (2f64.powi(900), 2f64.powi(-900));
    for dev in &hardware() {
        let diagonal =
            |entries: [f64; 4]| dev.upload(&Array2::from_diag(&Array1::from_iter(entries)));
        for (entries, expected) in [
            ([huge, -huge, tiny, 3.0 * tiny], -3.0),
            ([tiny, tiny, huge, huge], 1.0),
            ([huge, huge, huge, 0.0], 0.0),
            ([huge, huge, 1.0, -1.0], f64::NEG_INFINITY),
            ([tiny, tiny, 1.0, 1.0], 0.0),
        ] {
            assert_eq!(det(dev, &diagonal(entries)?)?.to_vec()?, [expected], "{entries:?}");
        }
        let (sign, log) = slogdet(dev, &diagonal([huge, huge, -huge, huge])?)?;
        assert_eq!(sign.to_vec()?, [-1.0]);
        assert_small(
            "the logarithm",
            (log.to_vec()?[0] - 4.0 * huge.ln()).abs(),
            f64::EPS,
            4.0 * huge.ln(),
        );

        let (sign, log) = slogdet(dev, &diagonal([1.0, 0.0, -2.0, 3.0])?)?;
        assert_eq!([sign.to_vec()?, log.to_vec()?], [[0.0], [f64::NEG_INFINITY]]);
        assert_eq!(det(dev, &dev.zeros::<f64>([2, 0, 0])?)?.to_vec()?, [1.0; 2]);
    }
    Ok(())
}
