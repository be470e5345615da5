//! Hermitian eigenproblems of every spectrum, order and scale.

use std::any::type_name;
use std::f64::consts::PI;

use warpmath_linalg::device::ndarray::array;
use warpmath_linalg::device::{AnyDevice, Complex64, Device, Result};
use warpmath_linalg::{eigh, eigvalsh};
use warpmath_test_support::{RngExt, Target, devices, same_bits, seeded};

use crate::matrices::{
    Entry, MAX_RATIO, Matrix, adjoint, affordable, assert_oriented, assert_orthonormal,
    assert_scaled, assert_values, for_each_type, hermitian, lower_triangles, orthonormal, patterns,
    plain_and_scaled, product, ratio, rows, spectra, unstacked,
};
use crate::reference::singular_values;

/// Decomposes a batch, checks all that needs no reference, and returns the values.
fn checked_values<T: Entry>(dev: &AnyDevice, matrices: &[Matrix]) -> Result<Vec<Vec<f64>>> {
    let a = dev.upload(&lower_triangles::<T>(matrices))?;
    let (values, vectors) = eigh(dev, &a)?;
    let (values, alone) = (rows(&values)?, rows(&eigvalsh(dev, &a)?)?);
    for (number, (a, q)) in matrices.iter().zip(unstacked(&vectors)?).enumerate() {
        let (values, n) = (&values[number], a.nrows());
        let case = &format!("{} of order {n}, matrix {number}", type_name::<T>());
        assert!(values.is_sorted(), "{case}: {values:?}");
        let residual =
            ratio::<T>(&product(q.view(), values, adjoint(q.view()).view()), &hermitian::<T>(a));
        assert!(residual <= MAX_RATIO, "{case}: the ratio is {residual}");
        assert_orthonormal::<T>(&q, case);
        assert_oriented(q.view(), case);
        assert_values::<T>(&alone[number], values, n, case);
    }
    Ok(values)
}

#[test]
fn chosen_spectra_are_found() -> Result<()> {
    fn check<T: Entry>(dev: &AnyDevice, n: usize) -> Result<()> {
        let random = &mut seeded(n as u64);
        let mut spectra = spectra::<T>(random, n);
        for mut spectrum in spectra.clone() {
            spectrum
                .iter_mut()
                .filter(|_| random.random_bool(0.5))
                .for_each(|value| *value *= -1.0);
            spectra.push(spectrum);
        }
        let q = orthonormal::<T>(random, [n, n]);
        let matrices = Vec::from_iter(
            spectra.iter().map(|values| product(q.view(), values, adjoint(q.view()).view())),
        );
        let together = checked_values::<T>(dev, &matrices)?;
        for ((a, together), mut expected) in matrices.chunks(1).zip(together).zip(spectra) {
            expected.sort_by(f64::total_cmp);
            assert_values::<T>(&together, &expected, n, type_name::<T>());
            // The CPU has other routes for one matrix.
            if Target::of(dev) == Target::Cpu {
                assert_values::<T>(
                    &checked_values::<T>(dev, a)?[0],
                    &expected,
                    n,
                    type_name::<T>(),
                );
            }
        }
        Ok(())
    }
    for dev in &devices() {
        for n in affordable(dev, &[3, 19], &[1, 2, 4, 5, 8, 9, 16, 33, 64]) {
            for_each_type!(check(dev, n));
        }
    }
    Ok(())
}

#[test]
fn hard_patterns_agree_with_jacobi_in_a_batch_and_alone() -> Result<()> {
    fn check<T: Entry>(dev: &AnyDevice, n: usize) -> Result<()> {
        let matrices = patterns::<T>(&mut seeded(n as u64), [n, n]);
        let together = checked_values::<T>(dev, &matrices)?;
        for (a, together) in matrices.chunks(1).zip(together) {
            let expected = singular_values(&hermitian::<T>(&a[0]));
            for values in [together, checked_values::<T>(dev, a)?.remove(0)] {
                let mut sizes = Vec::from_iter(values.iter().map(|value| value.abs()));
                sizes.sort_by(|a, b| b.total_cmp(a));
                assert_values::<T>(&sizes, &expected, 4 * n, type_name::<T>());
            }
        }
        Ok(())
    }
    for dev in &devices() {
        for n in affordable(dev, &[19], &[1, 2, 3, 7, 8, 9, 17, 32, 41, 67]) {
            for_each_type!(check(dev, n));
        }
    }
    Ok(())
}

/// These take the blocked routes.
#[test]
fn large_matrices_have_the_spectrum_of_a_string() -> Result<()> {
    fn check<T: Entry>(dev: &AnyDevice, n: usize) -> Result<()> {
        let expected =
            Vec::from_iter((1..=n).map(|k| -2.0 * (k as f64 * PI / (n + 1) as f64).cos()));
        let string = Matrix::from_shape_fn([n, n], |(i, j)| f64::from(i.abs_diff(j) == 1).into());
        let q = orthonormal::<T>(&mut seeded(1), [n, n]);
        let mixed = q.dot(&string).dot(&adjoint(q.view()));
        for values in checked_values::<T>(dev, &[string, mixed])? {
            assert_values::<T>(&values, &expected, n, type_name::<T>());
        }
        Ok(())
    }
    for dev in &devices() {
        check::<Complex64>(dev, 37)?;
        for n in affordable(dev, &[], &[130, 259]) {
            for_each_type!(check(dev, n));
        }
    }
    Ok(())
}

/// Several blocks of a GPU share the first panel of the reduction, and the merges deflate.
#[test]
fn one_large_matrix_with_repeated_values_is_decomposed() -> Result<()> {
    let n = 163;
    for dev in &devices() {
        let expected = Vec::from_iter((0..n).map(|i| (i.max(40) / 2) as f64));
        let q = orthonormal::<f64>(&mut seeded(3), [n, n]);
        let a = product(q.view(), &expected, adjoint(q.view()).view());
        assert_values::<f64>(&checked_values::<f64>(dev, &[a])?[0], &expected, n, "pairs");
    }
    Ok(())
}

#[test]
fn a_power_of_two_scales_only_the_values() -> Result<()> {
    fn check<T: Entry>(dev: &AnyDevice) -> Result<()> {
        let [plain, scaled] = plain_and_scaled::<T>(&patterns::<T>(&mut seeded(2), [3, 3])[0]);
        let (plain, scaled) = (eigh(dev, &dev.upload(&plain)?)?, eigh(dev, &dev.upload(&scaled)?)?);
        assert!(same_bits(&scaled.1.to_vec()?, &plain.1.to_vec()?));
        assert_scaled::<T>(&plain.0, &scaled.0)
    }
    for dev in &devices() {
        for_each_type!(check(dev));
    }
    Ok(())
}

#[test]
fn the_ends_of_the_range_and_close_values_are_exact() -> Result<()> {
    for dev in &devices() {
        let values_of = |a| eigh(dev, &dev.upload(&a)?)?.0.to_vec();
        assert_eq!(
            values_of(array![[0.0, 0.0, 0.0], [0.0, 1.0, 0.0], [0.0, 0.0, 0.0]])?,
            [0.0, 0.0, 1.0]
        );
        assert_eq!(values_of(array![[-f64::MAX]])?, [-f64::MAX]);
        let least = f64::from_bits(1);
        assert_eq!(values_of(array![[2.0, 1.0], [1.0, 2.0]] * least)?, [least, 3.0 * least]);
        assert_eq!(values_of(array![[1.0, 1.0], [1.0, 1.0]] * f64::MAX)?[1], f64::INFINITY);

        let close = values_of(array![[1.0, 0.0, 5e-10], [0.0, 2.0, 0.0], [5e-10, 0.0, 1.0]])?;
        assert_values::<f64>(&close, &[1.0 - 5e-10, 1.0 + 5e-10, 2.0], 0, "close values");
    }
    Ok(())
}
