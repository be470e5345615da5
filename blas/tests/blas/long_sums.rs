//! Sums down very long columns keep their digits, even where rounding errors all have one sign.

use warpmath_blas::device::ndarray::{Array2, s};
use warpmath_blas::device::{AsView, Device, Result};
use warpmath_blas::{gels, gemv, lstsq};
use warpmath_test_support::{Target, devices, hardware};

/// A constant column, and then periodic ones.
fn design(m: usize, n: usize) -> Array2<f32> {
    let entry = |(i, j): (usize, usize)| if j == 0 { 0.1 } else { (i % (2 * j + 5)) as f32 * 0.1 };
    Array2::from_shape_fn([m, n], entry)
}

#[track_caller]
fn assert_all_near(got: &[f32], expected: f64, tolerance: f64) {
    let is_near = |&x: &f32| (f64::from(x) / expected - 1.0).abs() <= tolerance;
    assert!(got.iter().all(is_near), "{got:?}; expected {expected}");
}

#[test]
fn a_tall_fit_in_f32_keeps_its_digits() -> Result<()> {
    for dev in &devices() {
        let sizes: &[_] = match Target::of(dev) {
            Target::Emulator => &[[20_000, 2, 2]],
            _ => &[[3000, 3, 2], [60_000, 3, 1], [1_000_000, 2, 1], [1_000_000, 4, 3]],
        };
        for &[m, n, sides] in sizes {
            let a = design(m, n);
            let sums = a.map(|&x| f64::from(x)).dot(&Array2::ones([n, sides]));
            let (mut a, mut b) = (dev.upload(&a)?, dev.upload(&sums.map(|&x| x as f32))?);
            assert_all_near(&lstsq(dev, &a, &b)?.to_vec()?, 1.0, 3e-5);
            gels(dev, &mut a, &mut b, &mut dev.zeros([])?)?;
            assert_all_near(&b.slice(s![..n, ..])?.to_vec()?, 1.0, 3e-5);
        }
    }
    Ok(())
}

/// The trap of dummy variables: the columns of a category add up to the constant one.
#[test]
fn a_tall_matrix_of_low_rank_gets_the_solution_of_least_norm() -> Result<()> {
    for dev in &hardware() {
        for m in [12, 60, 250, 510, 2000, 30_000, 500_000] {
            for (levels, constant) in [(1, 0.1), (2, 1.0), (3, 0.7), (5, 1.0)] {
                let entry = |(i, j)| if j == 0 { constant } else { f64::from(i % levels + 1 == j) };
                let a = Array2::from_shape_fn([m, levels + 1], entry);
                let share = 1.0 / (levels as f64 * constant * constant + 1.0);
                let expected = (0..=levels)
                    .map(|j| if j == 0 { levels as f64 * constant * share } else { share });
                let in_f32 = lstsq(dev, &dev.upload(&a.map(|&x| x as f32))?, &dev.full(m, 1.0)?)?
                    .to_vec()?;
                let in_f64 = lstsq(dev, &dev.upload(&a)?, &dev.full(m, 1.0)?)?.to_vec()?;
                for ((single, double), expected) in in_f32.into_iter().zip(in_f64).zip(expected) {
                    assert!(
                        (f64::from(single) - expected).abs() < 1e-5,
                        "{m} rows and {levels} levels"
                    );
                    assert!((double - expected).abs() < 1e-14, "{m} rows and {levels} levels");
                }
            }
        }
    }
    Ok(())
}

#[test]
fn a_product_with_a_long_vector_keeps_its_digits_in_either_layout() -> Result<()> {
    let m = 1_000_000;
    for dev in &hardware() {
        for by_columns in [false, true] {
            let a = design(m, 1).broadcast([m, 9]).unwrap().to_owned();
            let (rows, columns) = (dev.upload(&a)?, dev.upload(&a.t())?);
            let a = if by_columns { columns.as_view() } else { rows.matrix_transpose() };
            let mut y = dev.zeros(9)?;
            gemv(dev, 1.0, &a, &dev.full(m, 1f32)?, 0.0, &mut y)?;
            assert_all_near(&y.to_vec()?, m as f64 * f64::from(0.1f32), 1e-5);
        }
    }
    Ok(())
}
