//! The matrix exponential, against closed forms.

use std::any::type_name;

use warpmath_linalg::device::ndarray::{Array2, Array3, ArrayD, array};
use warpmath_linalg::device::{AnyDevice, Complex64, Device, ErrorKind, Result};
use warpmath_linalg::{expm, expm_into};
use warpmath_test_support::{Placed, RngExt, assert_error, devices, random_reals, seeded};

use crate::matrices::{
    Entry, MAX_RATIO, Matrix, adjoint, affordable, for_each_type, orthonormal, ratio, stacked,
    unstacked,
};

/// Normal matrices with values that decay and turn, at norms from tiny to large.
#[test]
fn normal_matrices_of_every_norm_have_the_exponentials_of_their_values() -> Result<()> {
    fn check<T: Entry>(dev: &AnyDevice, n: usize, sizes: &[f64]) -> Result<()> {
        let random = &mut seeded(n as u64);
        let q = orthonormal::<T>(random, [n, n]);
        let mixed = |t: Matrix| q.dot(&t).dot(&adjoint(q.view()));
        let mut pair = |&size: &f64| {
            let (mut t, mut exponential) = (Matrix::zeros([n, n]), Matrix::zeros([n, n]));
            for k in (0..n).step_by(2) {
                let decay = if k == 0 { size.min(1.0) } else { random.random_range(-size..=0.0) };
                let value = Complex64::new(decay, if k + 1 < n { size } else { 0.0 });
                for (to, value) in [(&mut t, value), (&mut exponential, value.exp())] {
                    for (i, j, entry) in
                        [(0, 0, value.re), (0, 1, value.im), (1, 0, -value.im), (1, 1, value.re)]
                    {
                        to.get_mut([k + i, k + j]).into_iter().for_each(|to| *to = entry.into());
                    }
                }
            }
            (mixed(t), mixed(exponential))
        };
        let (matrices, expected): (Vec<_>, Vec<_>) = sizes.iter().map(&mut pair).unzip();
        let run = |matrices| unstacked(&expm(dev, &dev.upload(&stacked::<T>(matrices))?)?);
        for (number, together) in run(&matrices)?.into_iter().enumerate() {
            // The CPU has another route for one matrix.
            let alone =
                if dev.as_cuda().is_none() { run(&matrices[number..=number])? } else { vec![] };
            for got in alone.into_iter().chain([together]) {
                // The problem's condition number is about the norm.
                let ratio = ratio::<T>(&got, &expected[number]) / sizes[number].max(1.0);
                assert!(
                    ratio <= MAX_RATIO / 2.0,
                    "{} of order {n} at {}: {ratio}",
                    type_name::<T>(),
                    sizes[number]
                );
            }
        }
        Ok(())
    }
    for dev in &devices() {
        for n in affordable(dev, &[3], &[1, 2, 4, 7, 12, 24, 25, 70, 130]) {
            for_each_type!(check(dev, n, &[0.0, 1e-30, 1e-5, 0.1, 0.37, 0.74, 1.5, 9.0, 300.0]));
        }
        check::<f64>(dev, 66, &[0.1, 3.0])?;
        check::<Complex64>(dev, 13, &[2.0])?;
    }
    Ok(())
}

#[track_caller]
fn assert_each_entry(
    dev: &AnyDevice,
    a: Array2<f64>,
    expected: Array2<f64>,
    tolerance: f64,
) -> Result<()> {
    for count in [1, 9] {
        let got = expm(dev, &dev.upload(&a.broadcast([count, a.nrows(), a.ncols()]).unwrap())?)?;
        for (got, expected) in got.to_vec()?.iter().zip(expected.iter().cycle()) {
            assert!(
                (got - expected).abs() <= tolerance * expected.abs(),
                "{got:e} is not {expected:e}"
            );
        }
    }
    Ok(())
}

#[test]
fn stiff_and_triangular_matrices_keep_the_digits_of_each_entry() -> Result<()> {
    for dev in &devices() {
        let chain = array![[-494.08845191, 0.0], [12566.3706, -12566.3706]] / 2.0;
        assert_each_entry(
            dev,
            chain,
            array![[5.12927379307e-108, 0.0], [5.33920219905e-108, 0.0]],
            2e-12,
        )?;
        let (e, slow) = (1f64.exp(), (-1f64).exp());
        assert_each_entry(
            dev,
            array![[1.0, 1e17], [0.0, 1.0]],
            array![[e, e * 1e17], [0.0, e]],
            4e-15,
        )?;
        let stiff = array![[-1.0, 0.0], [1e200, -1e200]];
        assert_each_entry(dev, stiff, array![[slow, 0.0], [slow, 0.0]], 4e-15)?;
        let nilpotent = array![[0.0, 6.0, 0.0], [0.0, 0.0, 6.0], [0.0, 0.0, 0.0]];
        assert_each_entry(
            dev,
            nilpotent,
            array![[1.0, 6.0, 18.0], [0.0, 1.0, 6.0], [0.0, 0.0, 1.0]],
            0.0,
        )?;
        assert_each_entry(
            dev,
            array![[-f64::MAX, 0.0], [0.0, 5e-324]],
            array![[0.0, 0.0], [0.0, 1.0]],
            0.0,
        )?;
    }
    Ok(())
}

/// `exp(D A D⁻¹) = D exp(A) D⁻¹`, where the other test checks `exp(A)`.
#[test]
fn a_change_of_units_over_the_whole_range_changes_only_the_units() -> Result<()> {
    for dev in &devices() {
        let (sin, cos) = 1f64.sin_cos();
        for unit in [1e170, 1e-300] {
            let turn = |c: f64, s: f64| array![[c, s * unit], [-s / unit, c]];
            assert_each_entry(dev, turn(0.0, 1.0), turn(cos, sin), 4e-15)?;
        }
        // Only the units keep this entry from underflowing.
        let decaying = expm(dev, &dev.upload(&array![[-110f32, 1e20], [1e-20, -110.0]])?)?;
        let corner = f64::from(decaying.to_vec()?[1]) / (1e20 * (-110f64).exp() * 1f64.sinh());
        assert!((corner - 1.0).abs() < 5e-5, "{corner}");
        let overflowing = dev.upload(&array![[9.0, 1e306], [1e-306, 9.0]])?;
        assert_error(expm(dev, &overflowing), ErrorKind::InvalidArgument, &["too large"]);
        for n in [3, 7, 26] {
            let random = &mut seeded(n as u64);
            let plain = random_reals::<f32>(random, &[11, n, n]);
            // Every other matrix keeps its units.
            let exponents = Array2::from_shape_fn([11, n], |(number, i)| {
                let exponent = if i < 2 { 100 * i as i32 } else { random.random_range(0..100) };
                exponent * i32::from(number % 2 == 0)
            });
            let converted = |a: &ArrayD<f32>, sign: i32| {
                Array3::from_shape_fn([11, n, n], |(number, i, j)| {
                    let exponent = exponents[[number, i]] - exponents[[number, j]];
                    a[[number, i, j]] * 2f32.powi(sign * exponent)
                })
            };
            let got = expm(dev, &dev.upload(&converted(&plain, 1))?)?.to_ndarray()?;
            let expected = expm(dev, &dev.upload(&plain.mapv(f64::from))?)?.to_vec()?;
            let largest = expected.iter().fold(0.0, |most, entry| entry.abs().max(most));
            for (got, expected) in converted(&got, -1).iter().zip(expected) {
                assert!(
                    (f64::from(*got) - expected).abs() < 2e-6 * largest,
                    "{got} is not {expected}"
                );
            }
        }
    }
    Ok(())
}

#[test]
fn diffusion_on_a_cycle_evens_out() -> Result<()> {
    let generator =
        Array2::from_shape_fn([4, 4], |(i, j)| [-200.0, 100.0, 0.0, 100.0][(4 + i - j) % 4]);
    devices().iter().try_for_each(|dev| {
        assert_each_entry(dev, generator.clone(), Array2::from_elem([4, 4], 0.25), 2e-13)
    })
}

#[test]
fn any_layout_works_and_a_matrix_fails_alone() -> Result<()> {
    for dev in &devices() {
        for n in [3, 26] {
            let random = &mut seeded(n as u64);
            let clean = random_reals::<f64>(random, &[5, n, n]);
            let mut spoilt = clean.clone();
            (spoilt[[1, 0, n - 1]], spoilt[[3, 1, 1]]) = (f64::NAN, 720.0);
            let (a, mut status) = (Placed::anyhow(dev, random, &spoilt, f64::NAN), dev.zeros(5)?);
            let mut got = Placed::anyhow(dev, random, &ArrayD::zeros(clean.shape()), 7.0);
            expm_into(dev, &a, &mut got, &mut status)?;
            assert_eq!(status.to_vec()?, [0, 1, 0, 4, 0]);
            for (at, (got, expected)) in
                got.read().iter().zip(expm(dev, &dev.upload(&clean)?)?.to_vec()?).enumerate()
            {
                assert!(if at / (n * n) % 2 == 1 { got.is_nan() } else { *got == expected });
            }
            assert_error(
                expm(dev, &a),
                ErrorKind::InvalidArgument,
                &["expm", "matrix [3]", "too large for f64"],
            );
        }
        assert_error(
            expm(dev, &dev.zeros::<f32>([2, 3])?),
            ErrorKind::Shape,
            &["expm", "[2, 3]", "square"],
        );
        for shape in [[0, 3, 3], [9, 0, 0]] {
            assert_eq!(expm(dev, &dev.upload(&Array3::<f64>::zeros(shape))?)?.shape(), shape);
        }
    }
    Ok(())
}
