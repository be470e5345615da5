//! Ranks, condition numbers and pseudo-inverses.

use std::any::type_name;

use warpmath_linalg::device::ndarray::{Array2, arr1, array};
use warpmath_linalg::device::{AnyDevice, Complex64, Device, Result};
use warpmath_linalg::{cond, matrix_rank, matrix_rank_into, pinv, pinv_into};
use warpmath_test_support::{Number, RngExt, devices, hardware, seeded};

use crate::matrices::{
    Entry, MAX_RATIO, Matrix, adjoint, affordable, for_each_type, orthonormal, product, ratio,
    scales, stacked, unstacked, widened,
};

#[test]
fn every_rank_and_scale_gives_the_known_results() -> Result<()> {
    fn check<T: Entry>(dev: &AnyDevice, [m, n]: [usize; 2]) -> Result<()> {
        let (random, k) = (&mut seeded(m as u64), m.min(n));
        let (u, v) = (orthonormal::<T>(random, [m, k]), orthonormal::<T>(random, [n, k]));
        let (uh, vh) = (adjoint(u.view()), adjoint(v.view()));
        let values = |rank: usize, power: i32| {
            Vec::from_iter(
                (0..k)
                    .map(|i| if i < rank { (1.0 + i as f64 / k as f64).powi(power) } else { 0.0 }),
            )
        };
        let cases = Vec::from_iter(
            (0..=k).map(|rank| (rank, 1.0)).chain(scales::<T>().map(|scale| (k, scale / 16.0))),
        );
        let make = |&(rank, scale): &(usize, f64)| {
            product(u.view(), &values(rank, 1), vh.view()).map(|x| x * scale)
        };
        let a = dev.upload(&stacked::<T>(&Vec::from_iter(cases.iter().map(make))))?;
        let (ranks, conditions) = (matrix_rank(dev, &a)?.to_vec()?, widened(&cond(dev, &a)?)?);
        for (number, inverse) in unstacked(&pinv(dev, &a)?)?.iter().enumerate() {
            let ((rank, scale), condition) = (cases[number], conditions[number].re);
            let case = format!("{} of {m} x {n}, rank {rank}, scale {scale:e}", type_name::<T>());
            assert_eq!(ranks[number], rank as i64, "{case}");
            let expected = product(v.view(), &values(rank, -1), uh.view());
            assert!(ratio::<T>(&inverse.map(|x| x * scale), &expected) <= MAX_RATIO, "{case}");
            if rank < k {
                assert!(condition > 0.1 / T::EPS, "{case}: {condition}");
            } else {
                assert!(
                    (condition - values(k, 1)[k - 1]).abs() <= 30.0 * T::EPS,
                    "{case}: {condition}"
                );
            }
        }
        Ok(())
    }
    for dev in &devices() {
        check::<f32>(dev, [5, 3])?;
        check::<Complex64>(dev, [9, 21])?;
        for sizes in affordable(
            dev,
            &[],
            &[[1, 1], [2, 2], [3, 3], [1, 4], [5, 3], [9, 21], [20, 20], [9000, 4]],
        ) {
            for_each_type!(check(dev, sizes));
        }
    }
    Ok(())
}

#[test]
fn a_large_matrix_has_its_rank_and_its_pseudo_inverse() -> Result<()> {
    fn check<T: Entry>(dev: &AnyDevice, [m, n]: [usize; 2], rank: usize) -> Result<()> {
        let random = &mut seeded(m as u64);
        let (u, v) = (orthonormal::<T>(random, [m, rank]), orthonormal::<T>(random, [n, rank]));
        let values =
            |power: i32| Vec::from_iter((0..rank).map(|i| (3.0 + (i % 4) as f64).powi(power)));
        let a =
            dev.upload(&stacked::<T>(&[product(u.view(), &values(1), adjoint(v.view()).view())]))?;
        let expected = product(v.view(), &values(-1), adjoint(u.view()).view());
        assert_eq!(matrix_rank(dev, &a)?.to_vec()?, [rank as i64]);
        assert!(ratio::<T>(&unstacked(&pinv(dev, &a)?)?[0], &expected) <= MAX_RATIO);
        let condition = cond(dev, &a)?.to_vec()?[0].widen().re;
        assert!(if rank < m.min(n) {
            condition > 0.1 / T::EPS
        } else {
            (condition - 2.0).abs() < 100.0 * T::EPS
        });
        Ok(())
    }
    devices().iter().try_for_each(|dev| check::<f32>(dev, [33, 35], 20))?;
    for (dev, sizes) in
        hardware().iter().flat_map(|dev| [[70, 70], [70, 200], [90, 70]].map(|sizes| (dev, sizes)))
    {
        for rank in [0, 1, 33, 70] {
            for_each_type!(check(dev, sizes, rank));
        }
    }
    Ok(())
}

/// The default tolerance is only a few rounding errors for a small matrix.
#[test]
fn rounding_does_not_raise_the_rank_of_small_whole_numbers() -> Result<()> {
    for (dev, n) in hardware().iter().flat_map(|dev| [2, 3, 4, 6].map(|n| (dev, n))) {
        let random = &mut seeded(n as u64);
        let mut whole = |sizes| {
            Matrix::from_shape_simple_fn(sizes, || f64::from(random.random_range(-9..10)).into())
        };
        let products = Vec::from_iter((0..5000).map(|_| whole([n, n - 1]).dot(&whole([n - 1, n]))));
        let singles = matrix_rank(dev, &dev.upload(&stacked::<f32>(&products))?)?.to_vec()?;
        let doubles = matrix_rank(dev, &dev.upload(&stacked::<f64>(&products))?)?.to_vec()?;
        assert_eq!(singles.iter().chain(&doubles).max(), Some(&(n as i64 - 1)));
    }
    Ok(())
}

#[test]
fn the_laplacian_of_a_path_has_its_known_pseudo_inverse() -> Result<()> {
    for dev in &devices() {
        let a = dev.upload(&array![[1.0, -1.0, 0.0], [-1.0, 2.0, -1.0], [0.0, -1.0, 1.0]])?;
        let expected = array![[5.0, -1.0, -4.0], [-1.0, 2.0, -1.0], [-4.0, -1.0, 5.0]] / 9.0;
        let error = pinv(dev, &a)?.to_ndarray()? - expected;
        assert!(error.iter().all(|error: &f64| error.abs() < 4.0 * f64::EPSILON), "{error}");
    }
    Ok(())
}

#[test]
fn rtol_chooses_the_values_that_count() -> Result<()> {
    for dev in &devices() {
        let a = dev.upload(&Array2::from_diag(&array![-0.25f64, 4.0, 1e-20]))?;
        let (mut rank, mut inverse, mut status) =
            (dev.zeros([])?, dev.zeros([3, 3])?, dev.zeros([])?);
        for (rtol, diagonal) in [
            (Some(0.0), [-4.0, 0.25, 1e20]),
            (None, [-4.0, 0.25, 0.0]),
            (Some(0.0625), [0.0, 0.25, 0.0]),
            (Some(f64::INFINITY), [0.0; 3]),
        ] {
            matrix_rank_into(dev, &a, rtol, &mut rank, &mut status)?;
            pinv_into(dev, &a, rtol, &mut inverse, &mut status)?;
            assert_eq!(rank.item()?, diagonal.iter().filter(|x| **x != 0.0).count() as i64);
            assert_eq!(inverse.to_ndarray()?, Array2::from_diag(&arr1(&diagonal)).into_dyn());
        }
        assert_eq!(cond(dev, &a)?.item()?, 4.0 / 1e-20);
        assert_eq!(cond(dev, &dev.zeros::<f64>([3, 3])?)?.item()?, f64::INFINITY);
    }
    Ok(())
}
