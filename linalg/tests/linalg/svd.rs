//! Singular value decompositions of every spectrum, shape and scale.

use std::any::type_name;

use warpmath_linalg::device::ndarray::{array, s};
use warpmath_linalg::device::{AnyDevice, Complex64, Device, Result};
use warpmath_linalg::{svd, svd_full, svdvals};
use warpmath_test_support::{RngExt, Target, devices, hardware, same_bits, seeded};

use crate::matrices::{
    Entry, MAX_RATIO, Matrix, adjoint, affordable, assert_oriented, assert_orthonormal,
    assert_scaled, assert_values, for_each_type, orthonormal, patterns, plain_and_scaled, product,
    ratio, rows, spectra, stacked, unstacked,
};
use crate::reference::singular_values;

/// Decomposes a batch, checks all that needs no reference, and returns the values.
fn checked_values<T: Entry>(
    dev: &AnyDevice,
    matrices: &[Matrix],
    is_full: bool,
) -> Result<Vec<Vec<f64>>> {
    let a = dev.upload(&stacked::<T>(matrices))?;
    let (u, values, vh) = if is_full { svd_full(dev, &a) } else { svd(dev, &a) }?;
    let (values, alone) = (rows(&values)?, rows(&svdvals(dev, &a)?)?);
    for (number, ((a, u), vh)) in
        unstacked(&a)?.iter().zip(unstacked(&u)?).zip(unstacked(&vh)?).enumerate()
    {
        let (values, (m, n)) = (&values[number], a.dim());
        let (case, k) = (&format!("{} of {m} x {n}, matrix {number}", type_name::<T>()), m.min(n));
        assert_eq!([u.dim(), vh.dim()], if is_full { [(m, m), (n, n)] } else { [(m, k), (k, n)] });
        assert!(values.is_sorted_by(|a, b| a >= b), "{case}: {values:?}");
        assert!(values.iter().all(|value| value.is_sign_positive()), "{case}: {values:?}");
        let residual = ratio::<T>(&product(u.slice(s![.., ..k]), values, vh.slice(s![..k, ..])), a);
        assert!(residual <= MAX_RATIO, "{case}: the ratio is {residual}");
        assert_orthonormal::<T>(&u, case);
        assert_orthonormal::<T>(&adjoint(vh.view()), case);
        assert_oriented(u.view(), case);
        assert_oriented(vh.slice(s![k.., ..]).t(), case);
        assert_values::<T>(&alone[number], values, m.max(n), case);
    }
    Ok(values)
}

fn check_spectra<T: Entry>(
    dev: &AnyDevice,
    [m, n]: [usize; 2],
    is_full: bool,
    count: usize,
) -> Result<()> {
    let (random, k) = (&mut seeded((m * 100 + n) as u64), m.min(n));
    let spectra = Vec::from_iter(spectra::<T>(random, k).into_iter().rev().take(count));
    let (u, vh) =
        (orthonormal::<T>(random, [m, k]), adjoint(orthonormal::<T>(random, [n, k]).view()));
    let matrices =
        Vec::from_iter(spectra.iter().map(|values| product(u.view(), values, vh.view())));
    let together = checked_values::<T>(dev, &matrices, is_full)?;
    for ((a, together), mut expected) in matrices.chunks(1).zip(together).zip(spectra) {
        expected.sort_by(|a, b| b.total_cmp(a));
        assert_values::<T>(&together, &expected, m.max(n), type_name::<T>());
        // The CPU has other routes for one matrix.
        if Target::of(dev) == Target::Cpu {
            let alone = checked_values::<T>(dev, a, is_full)?;
            assert_values::<T>(&alone[0], &expected, m.max(n), type_name::<T>());
        }
    }
    Ok(())
}

#[test]
fn chosen_spectra_are_found() -> Result<()> {
    let more =
        [[1, 1], [2, 2], [3, 3], [1, 9], [9, 1], [8, 8], [50, 3], [4, 37], [33, 33], [48, 64]];
    for dev in &devices() {
        for (sizes, is_full) in
            affordable(dev, &[[3, 2], [11, 19]], &more).into_iter().zip([false, true].repeat(6))
        {
            for_each_type!(check_spectra(dev, sizes, is_full, usize::MAX));
            if Target::of(dev) != Target::Emulator {
                for_each_type!(check_spectra(dev, sizes, !is_full, usize::MAX));
            }
        }
    }
    Ok(())
}

/// These take the blocked routes.
#[test]
fn large_matrices_have_their_spectra() -> Result<()> {
    for dev in &devices() {
        check_spectra::<Complex64>(dev, [34, 100], false, 2)?;
        check_spectra::<f32>(dev, [36, 33], true, usize::MAX)?;
        for sizes in affordable(dev, &[], &[[203, 190], [30_000, 3]]) {
            for_each_type!(check_spectra(dev, sizes, false, 3));
        }
    }
    Ok(())
}

#[test]
fn hard_patterns_agree_with_jacobi_in_a_batch_and_alone() -> Result<()> {
    fn check<T: Entry>(dev: &AnyDevice, sizes @ [m, n]: [usize; 2]) -> Result<()> {
        let matrices = patterns::<T>(&mut seeded(m as u64), sizes);
        let together = checked_values::<T>(dev, &matrices, true)?;
        for (a, together) in matrices.chunks(1).zip(together) {
            let expected = singular_values(&a[0]);
            for values in [together, checked_values::<T>(dev, a, true)?.remove(0)] {
                assert_values::<T>(&values, &expected, 4 * m.max(n), type_name::<T>());
            }
        }
        Ok(())
    }
    for dev in &devices() {
        for sizes in affordable(
            dev,
            &[[19, 11]],
            &[[2, 2], [3, 5], [7, 7], [17, 9], [16, 16], [35, 40], [65, 65], [50, 90]],
        ) {
            for_each_type!(check(dev, sizes));
        }
    }
    Ok(())
}

/// Zeros and entries near the tolerance, in any place, are where a chase can stall.
#[test]
fn bidiagonal_matrices_of_any_grading_converge() -> Result<()> {
    fn check<T: Entry>(dev: &AnyDevice, n: usize) -> Result<()> {
        let random = &mut seeded(n as u64);
        let sizes = [0.0, 1.0, 1.0, 0.5 * T::EPS, 2.0 * T::EPS, 5.0 * T::EPS, T::EPS.sqrt(), 1e-30];
        let mut entry = |(i, j): (usize, usize)| {
            let size = sizes[random.random_range(0..sizes.len())]
                * [1.0, -1.0, 0.7][random.random_range(0..3)];
            Complex64::from(if j == i || j == i + 1 { size } else { 0.0 })
        };
        let matrices = Vec::from_iter((0..2000).map(|_| Matrix::from_shape_fn([n, n], &mut entry)));
        checked_values::<T>(dev, &matrices, false).map(drop)
    }
    for dev in &hardware() {
        for n in [2, 3, 4, 9] {
            check::<f32>(dev, n)?;
            check::<f64>(dev, n)?;
        }
    }
    Ok(())
}

/// Rounding alone keeps such a cluster coupled, at a level that depends on the digits of its value.
#[test]
fn multiples_of_unitary_matrices_converge() -> Result<()> {
    fn check<T: Entry>(dev: &AnyDevice, n: usize) -> Result<()> {
        let (random, count) =
            (&mut seeded(n as u64), if Target::of(dev) == Target::Emulator { 200 } else { 2000 });
        let mut draw = |factor: f64| orthonormal::<T>(random, [n, n]).map(|entry| entry * factor);
        checked_values::<T>(
            dev,
            &Vec::from_iter((0..count).map(|i| draw(1.3 + (i % 7) as f64 / 10.0))),
            false,
        )
        .map(drop)
    }
    for dev in &devices() {
        for n in affordable(dev, &[3], &[2, 8]) {
            for_each_type!(check(dev, n));
        }
    }
    Ok(())
}

/// The smaller singular value of the last two rows lies midway between two of the matrix's.
#[test]
fn a_shift_does_not_cycle() -> Result<()> {
    let matrix = |g: f64| {
        array![[0.0, g, 0.0, 0.0], [0.0, g, 1.0, 0.0], [0.0, 0.0, g, 1.0], [0.0; 4]]
            .map(Complex64::from)
    };
    for dev in &devices() {
        checked_values::<f64>(dev, &[1e-10, 2e-9, 3e-9].map(matrix), false)?;
    }
    Ok(())
}

/// The rounding errors of equal terms do not cancel.
#[test]
fn the_error_does_not_grow_with_the_rows() -> Result<()> {
    for dev in &devices() {
        for rows in affordable(dev, &[100_000], &[2_000_000]) {
            let (u, values, _) = svd(dev, &dev.full([rows, 2], 0.1f32)?)?;
            let (u, values) = (u.to_ndarray()?.map(|entry| f64::from(*entry)), values.to_vec()?);
            let errors = [
                f64::from(values[0]) / (f64::from(0.1f32) * (2.0 * rows as f64).sqrt()) - 1.0,
                f64::from(values[1] / values[0]),
                u.outer_iter().map(|row| row[0] * row[1]).sum(),
            ];
            assert!(
                errors.iter().all(|error| error.abs() < 20.0 * f64::from(f32::EPSILON)),
                "{errors:?}"
            );
        }
    }
    Ok(())
}

#[test]
fn a_power_of_two_scales_only_the_values() -> Result<()> {
    fn check<T: Entry>(dev: &AnyDevice) -> Result<()> {
        let [plain, scaled] = plain_and_scaled::<T>(&patterns::<T>(&mut seeded(2), [3, 2])[0]);
        let (plain, scaled) = (svd(dev, &dev.upload(&plain)?)?, svd(dev, &dev.upload(&scaled)?)?);
        assert!(same_bits(&scaled.0.to_vec()?, &plain.0.to_vec()?));
        assert!(same_bits(&scaled.2.to_vec()?, &plain.2.to_vec()?));
        assert_scaled::<T>(&plain.1, &scaled.1)
    }
    for dev in &devices() {
        for_each_type!(check(dev));
    }
    Ok(())
}

#[test]
fn a_matrix_of_ones_gets_complete_bases() -> Result<()> {
    for dev in &devices() {
        let values = checked_values::<f64>(dev, &[Matrix::ones([3, 5])], true)?;
        assert_values::<f64>(&values[0], &[15f64.sqrt(), 0.0, 0.0], 0, "ones");
    }
    Ok(())
}
