//! `getrf` and `potrf` find exactly the zero minors of small matrices of whole numbers.

use warpmath_blas::device::ndarray::{Array2, Array3, Axis, array, s};
use warpmath_blas::device::{AnyDevice, Cpu, Device, Result};
use warpmath_blas::{Triangle, getrf, potrf};
use warpmath_test_support::{Random, RngExt, Target, devices, seeded};

use crate::harness::chosen::download;
use crate::harness::{BlasScalar, assert_normwise};
use crate::reference::ONE;

/// LAPACK's `info` in exact arithmetic, by Bareiss's elimination.
fn exact_status(mut a: Vec<Vec<i128>>, pivots: bool) -> u32 {
    let mut previous = 1;
    for k in 0..a.len() {
        let row = if pivots { (k..a.len()).find(|&i| a[i][k] != 0) } else { Some(k) };
        let Some(row) = row.filter(|&row| pivots || a[row][k] > 0) else { return k as u32 + 1 };
        a.swap(k, row);
        let top = a[k].clone();
        for row in &mut a[k + 1..] {
            let factor = row[k];
            row.iter_mut().zip(&top).for_each(|(x, y)| *x = (*x * top[k] - factor * y) / previous);
        }
        previous = top[k];
    }
    0
}

/// Products of `[n, r]` and `[r, n]`, where `r` is often too small. `is_gram` makes them symmetric.
fn products(random: &mut Random, count: usize, n: usize, is_gram: bool) -> Array3<i32> {
    let mut batch = Array3::zeros([count, n, n]);
    for mut matrix in batch.outer_iter_mut() {
        let rank = n - random.random_range(0..2);
        let factors = Array3::from_shape_simple_fn([2, n, rank], || random.random_range(-3..=3));
        let right = factors.index_axis(Axis(0), usize::from(!is_gram));
        matrix.assign(&factors.index_axis(Axis(0), 0).dot(&right.t()));
    }
    batch
}

fn check<T: BlasScalar>(dev: &AnyDevice, n: usize, count: usize, calls: usize) -> Result<()> {
    let random = &mut seeded(n as u64);
    for is_gram in (0..2 * calls).map(|call| call % 2 == 0) {
        let whole = products(random, count, n, is_gram);
        let expected = Vec::from_iter(whole.outer_iter().map(|a| {
            let rows = a.outer_iter().map(|row| row.iter().map(|&x| x.into()).collect());
            exact_status(rows.collect(), !is_gram)
        }));
        let mut a = dev.upload(&whole.map(|&x| T::real(x.into())))?;
        let (before, mut pivots, mut status) =
            (download(&a), dev.zeros([count, n])?, dev.zeros(count)?);
        match is_gram {
            true => potrf(dev, Triangle::Lower, &mut a, &mut status)?,
            false => getrf(dev, &mut a, &mut pivots, &mut status)?,
        }
        assert_eq!(status.to_vec()?, expected, "order {n}, symmetric: {is_gram}");

        let pivots = Vec::from_iter(pivots.to_vec()?.into_iter().map(|pivot| pivot as usize));
        for (k, lu) in download(&a).iter().enumerate().filter(|_| !is_gram) {
            let first_zero = lu.diagonal().position(|z| z.norm() == 0.0);
            assert_eq!(first_zero.map_or(0, |step| step as u32 + 1), expected[k]);
            let swapped = before[k].swapped(&pivots[k * n..][..n]);
            assert_normwise(T::EPS, &swapped, &[(ONE, &lu.lower_and_upper().each_ref())]);
        }
    }
    Ok(())
}

#[test]
fn the_status_is_that_of_exact_arithmetic() -> Result<()> {
    for dev in &devices() {
        check::<f32>(dev, 3, 200, 1)?;
        if Target::of(dev) != Target::Emulator {
            for [count, calls] in [[1000, 1], [1, 50]] {
                check::<f32>(dev, 2, count, calls)?;
                check::<warpmath_blas::device::Complex32>(dev, 3, count, calls)?;
                check::<f32>(dev, 6, count, calls)?;
                [2, 4, 6, 9].into_iter().try_for_each(|n| check::<f64>(dev, n, count, calls))?;
            }
        }
    }
    Ok(())
}

#[test]
fn other_matrices_keep_their_tiny_pivots() -> Result<()> {
    let (near, large) = (1.0 + f64::EPSILON, 2f64.powi(52));
    let batch = array![
        [[1.0, 1.0], [1.0, near]],
        [[large, large], [large, large * near]],
        [[1.0, 0.0], [0.0, 1e-300]],
        [[1e6, 999.0], [999.0, 1.0]]
    ];
    for dev in &devices() {
        let (mut pivots, mut status) = (dev.zeros([4, 2])?, dev.full(4, 9)?);
        getrf(dev, &mut dev.upload(&batch)?, &mut pivots, &mut status)?;
        assert_eq!(status.to_vec()?, [0; 4]);
        potrf(dev, Triangle::Lower, &mut dev.upload(&batch)?, &mut status)?;
        assert_eq!(status.to_vec()?, [0; 4]);
    }
    Ok(())
}

/// Pivoting makes the last pivot 1e-6, though the determinant is 1.
#[test]
fn a_tiny_pivot_of_whole_numbers_is_kept_unless_its_minor_is_zero() -> Result<()> {
    for dev in &devices() {
        let mut a =
            dev.upload(&array![[1f32, 0.0, 0.0], [1000.0, 1.0, 0.0], [0.0, 1000.0, 1.0]])?;
        let mut status = dev.full([], 9)?;
        getrf(dev, &mut a, &mut dev.zeros(3)?, &mut status)?;
        assert_eq!(status.item()?, 0);
    }
    Ok(())
}

/// The minor of order 2 is the test's prime, and the last pivot is tiny beside the first.
#[test]
fn a_large_pivot_is_kept_whatever_its_minor() -> Result<()> {
    for dev in &devices() {
        for [count, n] in [[1, 4], [5, 4], [1, 70]] {
            let mut a = Array3::from_shape_fn([count, n, n], |(_, i, j)| f64::from(i == j));
            a.slice_mut(s![.., ..2, ..2]).assign(&array![[1_048_576.0, 1.0], [-1.0, 952.0]]);
            a.slice_mut(s![.., 2..4, 2..4]).assign(&array![[2.0, 1.0], [1.0, 1.0]]);
            let mut status = dev.full(count, 9)?;
            getrf(dev, &mut dev.upload(&a)?, &mut dev.zeros([count, n])?, &mut status)?;
            assert_eq!(status.to_vec()?, vec![0; count], "order {n}");
        }
    }
    Ok(())
}

/// The heights take the kernel for a panel in the cache, and the one for a spread panel.
#[test]
fn a_dependent_column_of_a_tall_panel_has_a_zero_pivot() -> Result<()> {
    let (dev, columns) = (&Cpu::new(), 12);
    for m in [65, 4100] {
        let random = &mut seeded(m as u64);
        let mut a =
            Array2::from_shape_simple_fn([m, columns], || f64::from(random.random_range(-9..=9)));
        let dependent = &a.column(0) * 3.0 - &a.column(1) * 7.0;
        a.column_mut(9).assign(&dependent);
        let mut status = dev.zeros([])?;
        getrf(dev, &mut dev.upload(&a)?, &mut dev.zeros(columns)?, &mut status)?;
        assert_eq!(status.item()?, 10, "{m} rows");
    }
    Ok(())
}
