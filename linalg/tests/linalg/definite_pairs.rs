//! Eigenproblems of a Hermitian and a positive definite matrix.

use std::any::type_name;
use std::f64::consts::PI;

use warpmath_linalg::device::ndarray::{Array1, Array2, ArrayD, array, s};
use warpmath_linalg::device::{AnyDevice, Complex64, Device, ErrorKind, Result};
use warpmath_linalg::{
    eigh_generalized, eigh_generalized_into, eigvalsh_generalized, eigvalsh_generalized_into,
};
use warpmath_test_support::{Placed, assert_error, devices, random_reals, seeded};

use crate::matrices::{
    Entry, MAX_RATIO, Matrix, adjoint, affordable, assert_oriented, assert_values, for_each_type,
    lower_triangles, orthonormal, product, ratio, rows, scales, spectra, unstacked,
};

/// With `a = c diag(values) cᴴ` and `b = c cᴴ`, the vectors are those of `c⁻ᴴ`. The rows of `c` have very
/// different scales, as in a model that mixes units.
#[test]
fn chosen_spectra_are_found_at_any_scale() -> Result<()> {
    fn check<T: Entry>(dev: &AnyDevice, n: usize, count: usize) -> Result<()> {
        let random = &mut seeded(n as u64);
        let spectra = Vec::from_iter(spectra::<T>(random, n).into_iter().rev().take(count));
        let stretch = Vec::from_iter((0..n).map(|i| 1.0 + i as f64 / n as f64));
        let mixed = product(
            orthonormal::<T>(random, [n, n]).view(),
            &stretch,
            orthonormal::<T>(random, [n, n]).view(),
        );
        let c = Matrix::from_shape_fn([n, n], |(i, j)| mixed[[i, j]] / 30f64.powi(i as i32 % 3));
        let congruent = |values: &[f64], scale: f64| {
            product(c.view(), values, adjoint(c.view()).view()).map(|x| x * scale)
        };
        let [huge, tiny, ..] = scales::<T>();
        for (a_scale, b_scale) in [(1.0, 1.0), (huge, 2.0 * huge), (1.0, tiny), (tiny, 1.0)] {
            let a = dev.upload(&lower_triangles::<T>(&Vec::from_iter(
                spectra.iter().map(|values| congruent(values, a_scale)),
            )))?;
            let b = dev.upload(&lower_triangles::<T>(&[congruent(&vec![1.0; n], b_scale)]))?;
            let ((values, vectors), alone) =
                (eigh_generalized(dev, &a, &b)?, rows(&eigvalsh_generalized(dev, &a, &b)?)?);
            for (number, (got, x)) in rows(&values)?.iter().zip(unstacked(&vectors)?).enumerate() {
                let case = &format!(
                    "{} of order {n}, pair {number}, scales {a_scale:e} and {b_scale:e}",
                    type_name::<T>()
                );
                let mut expected =
                    Vec::from_iter(spectra[number].iter().map(|value| value * a_scale / b_scale));
                let diagonal =
                    Matrix::from_diag(&expected.iter().map(Complex64::from).collect::<Array1<_>>());
                expected.sort_by(f64::total_cmp);
                assert_values::<T>(got, &expected, 4 * n, case);
                assert_values::<T>(&alone[number], &expected, 4 * n, case);
                let y = adjoint(c.view()).dot(&x).map(|entry| entry * b_scale.sqrt());
                assert!(
                    ratio::<T>(&adjoint(y.view()).dot(&y), &Matrix::eye(n)) <= MAX_RATIO,
                    "{case}"
                );
                assert!(
                    ratio::<T>(&product(y.view(), got, adjoint(y.view()).view()), &diagonal)
                        <= MAX_RATIO,
                    "{case}"
                );
                assert_oriented(x.view(), case);
            }
        }
        Ok(())
    }
    for dev in &devices() {
        for (n, count) in
            affordable(dev, &[(3, 10), (18, 2)], &[(1, 10), (2, 10), (18, 10), (21, 1), (75, 1)])
        {
            for_each_type!(check(dev, n, count));
        }
        check::<f64>(dev, 34, 1)?;
    }
    Ok(())
}

/// These are the stiffness and the mass of linear elements.
#[test]
fn a_rod_has_its_known_modes() -> Result<()> {
    for (dev, n) in devices().iter().flat_map(|dev| [(dev, 5), (dev, 100)]) {
        let band = |entries: [f64; 2]| {
            dev.upload(&Array2::from_shape_fn([n, n], |(i, j)| {
                *entries.get(i.abs_diff(j)).unwrap_or(&0.0)
            }))
        };
        let cosines = (1..=n).map(|k| (k as f64 * PI / (n + 1) as f64).cos());
        let expected = Vec::from_iter(cosines.map(|cosine| (1.0 - cosine) / (2.0 + cosine)));
        let values = eigvalsh_generalized(dev, &band([2.0, -1.0])?, &band([4.0, 1.0])?)?;
        assert_values::<f64>(&values.to_vec()?, &expected, n, "a rod");
    }
    Ok(())
}

#[test]
fn a_bad_b_fails_alone_in_any_layout() -> Result<()> {
    for dev in &devices() {
        for n in affordable(dev, &[3], &[9, 130]) {
            let random = &mut seeded(n as u64);
            let a = Placed::anyhow(
                dev,
                random,
                &random_reals::<f64>(&mut seeded(0), &[n, n]),
                f64::NAN,
            );
            let mut b =
                ArrayD::from_shape_fn(&[6, n, n][..], |at| if at[1] == at[2] { 2.0 } else { 1.0 });
            let expected = eigh_generalized(dev, &a, &dev.upload(&b)?)?;
            (b[[1, n - 1, n - 1]], b[[2, 2, 0]]) = (-1.0, f64::INFINITY);
            b.slice_mut(s![4, .., ..]).fill(0.0);
            let b = Placed::anyhow(dev, random, &b, f64::NAN);
            let (mut values, mut vectors, mut status) =
                (dev.zeros([6, n])?, dev.zeros([6, n, n])?, dev.zeros(6)?);
            eigh_generalized_into(dev, &a, &b, &mut values, &mut vectors, &mut status)?;
            assert_eq!(status.to_vec()?, [0, 3, 1, 0, 3, 0]);
            for (got, expected) in [(&values, &expected.0), (&vectors, &expected.1)] {
                let (got, expected) = (got.to_ndarray()?, expected.to_ndarray()?);
                for ((got, expected), status) in
                    got.outer_iter().zip(expected.outer_iter()).zip(status.to_vec()?)
                {
                    assert!(if status == 0 {
                        got == expected
                    } else {
                        got.iter().all(|x| x.is_nan())
                    });
                }
            }
            dev.copy(&[9], &mut status)?;
            eigvalsh_generalized_into(dev, &a, &b, &mut values, &mut status)?;
            assert_eq!(status.to_vec()?, [0, 3, 1, 0, 3, 0]);
            assert_error(
                eigh_generalized(dev, &a, &b),
                ErrorKind::InvalidArgument,
                &["matrix [1]", "`b`", "positive definite"],
            );
        }
    }
    Ok(())
}

#[test]
fn entries_far_below_the_largest_keep_their_digits() -> Result<()> {
    for (dev, n) in devices().iter().flat_map(|dev| [(dev, 2), (dev, 100)]) {
        let b = dev.upload(&Array2::from_diag(&Array1::from_shape_fn(n, |i| {
            if i == 0 { 1e-22f32 } else { 1e22 }
        })))?;
        let longest = eigh_generalized(dev, &b, &b)?.1.to_vec()?.into_iter().fold(0.0, f32::max);
        assert!((longest / 1e11 - 1.0).abs() < 4.0 * f32::EPSILON, "{longest:e}");
    }
    Ok(())
}

/// No common scale keeps both of these entries normal, so the smaller would lose most of its digits.
#[test]
fn a_b_beyond_the_range_of_its_type_is_refused() -> Result<()> {
    for (dev, n) in devices().iter().flat_map(|dev| [(dev, 2), (dev, 100)]) {
        let b = dev.upload(&Array2::from_diag(&Array1::from_shape_fn(n, |i| {
            if i == 0 { 1e-25f32 } else { 1e25 }
        })))?;
        assert_error(
            eigh_generalized(dev, &b, &b),
            ErrorKind::InvalidArgument,
            &["`b`", "working precision"],
        );
    }
    Ok(())
}

#[test]
fn shapes_must_fit_and_the_scales_need_not() -> Result<()> {
    for dev in &devices() {
        let zeros = |shape: &[usize]| dev.zeros::<f64>(shape);
        assert_error(
            eigh_generalized(dev, &zeros(&[3, 3])?, &zeros(&[1, 1])?),
            ErrorKind::Shape,
            &["`b`", "3 x 3"],
        );
        assert_error(
            eigh_generalized(dev, &zeros(&[2, 3, 3])?, &zeros(&[5, 3, 3])?),
            ErrorKind::Shape,
            &["eigh_generalized"],
        );
        assert_eq!(
            eigh_generalized(dev, &zeros(&[2, 1, 0, 0])?, &zeros(&[5, 0, 0])?)?.0.shape(),
            [2, 5, 0]
        );

        let (a, b) = (array![[1e300, 0.0], [0.0, 0.0]], array![[1e-300, 0.0], [0.0, 1e-300]]);
        assert_eq!(
            eigvalsh_generalized(dev, &dev.upload(&a)?, &dev.upload(&b)?)?.to_vec()?,
            [0.0, f64::INFINITY]
        );
    }
    Ok(())
}
