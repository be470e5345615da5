//! Banded systems, against their dense matrices.

use std::any::type_name;

use warpmath_linalg::device::ndarray::{Array2, Array3, Axis, array, s};
use warpmath_linalg::device::{AnyDevice, Complex64, Device, ErrorKind, Result};
use warpmath_linalg::{Triangle, gbtrf, gbtrs, pbtrf, pbtrs, solve_banded, solveh_banded};
use warpmath_test_support::{Placed, Random, RngExt, assert_error, devices, hardware, seeded};

use crate::matrices::{
    Entry, MAX_RATIO, Matrix, adjoint, affordable, for_each_type, norm, random_matrix, ratio,
    stacked, unstacked,
};

fn random_band<T: Entry>(random: &mut Random, n: usize, [lower, upper]: [usize; 2]) -> Matrix {
    let dense = random_matrix::<T>(random, [n, n]);
    Matrix::from_shape_fn([n, n], |(i, j)| {
        dense[[i, j]] * f64::from(i <= j + lower && j <= i + upper)
    })
}

/// The diagonals of each matrix after so many `spare` rows, with NaN in all that must not be read.
fn packed<T: Entry>(matrices: &[Matrix], [lower, upper]: [usize; 2], spare: usize) -> Array3<T> {
    let entry = |(number, row, j): (usize, usize, usize)| {
        let i = (row + j).checked_sub(spare + upper).filter(|_| row >= spare);
        i.and_then(|i| matrices[number].get([i, j]))
            .map_or(T::real(f64::NAN), |entry| T::narrow(*entry))
    };
    Array3::from_shape_fn([matrices.len(), spare + lower + upper + 1, matrices[0].ncols()], entry)
}

#[track_caller]
fn assert_solved<T: Entry>(a: &[Matrix], x: &[Matrix], b: &[Matrix]) {
    for (number, (x, b)) in x.iter().zip(b).enumerate() {
        let a = &a[number % a.len()];
        let ratio = norm(&(a.dot(x) - b)) / (norm(a) * norm(x) * T::EPS);
        assert!(
            ratio <= MAX_RATIO,
            "{} of order {}, system {number}: {ratio}",
            type_name::<T>(),
            a.nrows()
        );
    }
}

/// The order, the diagonals, the matrices and the right-hand sides of each.
type Case = (usize, [usize; 2], usize, usize);

fn cases(dev: &AnyDevice) -> Vec<Case> {
    let more = [
        (1, [0, 0], 1, 1),
        (2, [5, 4], 19, 2),
        (9, [0, 3], 9, 1),
        (9, [2, 0], 1, 1),
        (64, [2, 2], 37, 1),
        (50, [3, 1], 1, 61),
        (150, [40, 33], 2, 3),
    ];
    affordable(dev, &[(7, [2, 1], 3, 9), (20, [5, 6], 2, 1)], &more)
}

#[test]
fn general_bands_are_solved_with_pivoting() -> Result<()> {
    fn check<T: Entry>(dev: &AnyDevice, (n, bands, count, columns): Case) -> Result<()> {
        let random = &mut seeded(n as u64);
        // A dominant matrix with some neighbouring rows exchanged is well conditioned, and needs pivoting.
        let mut matrix = |_| {
            let inner = bands.map(|count| count.saturating_sub(1));
            let mut a = random_band::<T>(random, n, inner)
                + Matrix::eye(n) * (2.0 + (inner[0] + inner[1]) as f64);
            for i in (1..n).step_by(2).filter(|_| !bands.contains(&0) && random.random_bool(0.5)) {
                (0..n).for_each(|j| a.swap([i - 1, j], [i, j]));
            }
            a.map(|entry| T::rounded(*entry))
        };
        let mut a = Vec::from_iter((0..count).map(&mut matrix));
        if bands[0] == bands[1] {
            a[0] = random_band::<T>(random, n, bands);
        }
        let b = Vec::from_iter((0..count).map(|_| random_matrix::<T>(random, [n, columns])));
        let mut place =
            |entries: Array3<T>| Placed::anyhow(dev, random, &entries.into_dyn(), T::real(7.0));
        let (ab, mut lu, mut x) =
            (place(packed(&a, bands, 0)), place(packed(&a, bands, bands[0])), place(stacked(&b)));
        assert_solved::<T>(&a, &unstacked(&solve_banded(dev, bands, &ab, &x)?)?, &b);

        let (mut pivots, mut status) = (dev.zeros([count, n])?, dev.full(count, 9)?);
        gbtrf(dev, bands, &mut lu, &mut pivots, &mut status)?;
        gbtrs(dev, bands, &lu, &pivots, &mut x)?;
        assert_eq!(status.to_vec()?, vec![0; count]);
        assert_solved::<T>(&a, &unstacked(&dev.upload(&x.read())?)?, &b);
        // The dense factorisation has the same pivots and the same `U`.
        let (mut dense, mut expected) = (dev.upload(&stacked::<T>(&a))?, dev.zeros([count, n])?);
        warpmath_blas::getrf(dev, &mut dense, &mut expected, &mut status)?;
        assert_eq!(pivots.to_vec()?, expected.to_vec()?);
        let (main, lu) = (bands[0] + bands[1], unstacked(&dev.upload(&lu.read())?)?);
        for (lu, dense) in lu.iter().zip(unstacked(&dense)?) {
            let upper = |entry: &dyn Fn(usize, usize) -> Complex64| {
                Matrix::from_shape_fn([n, n], |(i, j)| {
                    if i <= j && j <= i + main { entry(i, j) } else { Complex64::ZERO }
                })
            };
            assert!(
                ratio::<T>(&upper(&|i, j| lu[[main + i - j, j]]), &upper(&|i, j| dense[[i, j]]))
                    <= MAX_RATIO
            );
            assert!(main == 0 || lu[[0, 0]].is_nan());
        }
        Ok(())
    }
    for dev in &devices() {
        for case in cases(dev) {
            for_each_type!(check(dev, case));
        }
    }
    Ok(())
}

#[test]
fn definite_bands_are_solved_from_either_triangle() -> Result<()> {
    fn check<T: Entry>(
        dev: &AnyDevice,
        (n, [width, _], count, columns): Case,
        triangle: Triangle,
    ) -> Result<()> {
        let random = &mut seeded(n as u64);
        let mut factor = |_| {
            let mut l = random_band::<T>(random, n, [width, 0]);
            l.diag_mut().fill((2.0 + width as f64).into());
            l
        };
        let l = Vec::from_iter((0..count).map(&mut factor));
        let a = Vec::from_iter(
            l.iter().map(|l| l.dot(&adjoint(l.view())).map(|entry| T::rounded(*entry))),
        );
        let b = Vec::from_iter((0..count).map(|_| random_matrix::<T>(random, [n, columns])));
        let bands = if triangle == Triangle::Lower { [width, 0] } else { [0, width] };
        let mut place =
            |entries: Array3<T>| Placed::anyhow(dev, random, &entries.into_dyn(), T::real(7.0));
        let (mut ab, mut x, mut status) =
            (place(packed(&a, bands, 0)), place(stacked(&b)), dev.full(count, 9)?);
        assert_solved::<T>(&a, &unstacked(&solveh_banded(dev, triangle, &ab, &x)?)?, &b);

        pbtrf(dev, triangle, &mut ab, &mut status)?;
        pbtrs(dev, triangle, &ab, &mut x)?;
        assert_eq!(status.to_vec()?, vec![0; count]);
        assert_solved::<T>(&a, &unstacked(&dev.upload(&x.read())?)?, &b);
        let factors = Vec::from_iter(
            l.into_iter().map(|l| if triangle == Triangle::Lower { l } else { adjoint(l.view()) }),
        );
        for (got, expected) in ab.read().iter().zip(&packed::<T>(&factors, bands, 0)) {
            let [got, expected] = [got, expected].map(|entry| entry.widen());
            assert!(
                (got.is_nan() && expected.is_nan())
                    || (got - expected).norm() <= MAX_RATIO * (2 + width) as f64 * T::EPS
            );
        }
        Ok(())
    }
    for dev in &devices() {
        for (case, triangle) in
            cases(dev).into_iter().zip([Triangle::Upper, Triangle::Lower].repeat(5))
        {
            for_each_type!(check(dev, case, triangle));
        }
    }
    Ok(())
}

#[test]
fn small_and_extreme_systems_have_their_known_solutions() -> Result<()> {
    let real = |a: Array2<f64>| a.map(Complex64::from);
    let tiny = 2f64.powi(-1000) * 2f64.powi(-30);
    let subnormal = real(array![[4.0, 1.0, 0.0], [1.0, 4.0, 1.0], [0.0, 1.0, 4.0]] * tiny);
    let systems = [
        (real(array![[2.0, 1.0], [1.0, 3.0]]), vec![4.0, 7.0], vec![1.0, 2.0], true),
        (subnormal, vec![5.0 * tiny, 6.0 * tiny, 5.0 * tiny], vec![1.0; 3], true),
        (real(array![[0.0, 1.0], [1.0, 1.0]]), vec![2.0, 3.0], vec![1.0, 2.0], false),
        (
            real(array![[1e-200, 1e-200], [1e200, 2e200]]),
            vec![3e-200, 5e200],
            vec![1.0, 2.0],
            false,
        ),
        (real(array![[1.0, 1e-100], [1.0, 2e-100]]), vec![3.0, 5.0], vec![1.0, 2e100], false),
    ];
    for (dev, (a, b, x, is_definite)) in
        devices().iter().flat_map(|dev| systems.iter().map(move |system| (dev, system)))
    {
        for count in [1, 512] {
            let (a, b) = (vec![a.clone(); count], dev.upload(b)?);
            let mut solutions =
                vec![solve_banded(dev, [3, 3], &dev.upload(&packed::<f64>(&a, [3, 3], 0))?, &b)?];
            if *is_definite {
                solutions.push(solveh_banded(
                    dev,
                    Triangle::Lower,
                    &dev.upload(&packed::<f64>(&a, [3, 0], 0))?,
                    &b,
                )?);
            }
            for got in solutions {
                assert_eq!(got.shape(), [count, x.len()]);
                assert!(
                    got.to_vec()?
                        .iter()
                        .zip(x.iter().cycle())
                        .all(|(got, x)| (got / x - 1.0).abs() < 1e-15),
                    "{x:?}"
                );
            }
        }
    }
    Ok(())
}

/// The rows of these add up to zero, up to rounding.
#[test]
fn diffusion_with_insulated_ends_is_singular() -> Result<()> {
    fn check<T: Entry>(dev: &AnyDevice, n: usize, width: usize, seed: u64) -> Result<()> {
        let half = random_band::<f64>(&mut seeded(seed), n, [width, 0])
            .map(|entry| Complex64::from(-0.1 - entry.re.abs()) * f64::from(entry.re != 0.0));
        let mut a = &half + &half.t();
        let sums = a.sum_axis(Axis(1));
        a.diag_mut().zip_mut_with(&sums, |entry, sum| *entry -= sum);
        let (a, b) = ([&a + &Matrix::eye(n), a], dev.full(n, T::real(1.0))?);
        let outcome =
            solve_banded(dev, [width; 2], &dev.upload(&packed::<T>(&a, [width; 2], 0))?, &b);
        assert_error(outcome, ErrorKind::Singular, &["solve_banded", "matrix [1]"]);
        let refusal =
            solveh_banded(dev, Triangle::Upper, &dev.upload(&packed::<T>(&a, [0, width], 0))?, &b)
                .unwrap_err();
        assert_eq!(refusal.index(), Some(&[1][..]));
        Ok(())
    }
    for dev in &devices() {
        for (n, width) in affordable(dev, &[(9, 2)], &[(2, 1), (40, 5), (300, 2)]) {
            for seed in affordable(dev, &[0], &Vec::from_iter(1..20)) {
                for_each_type!(check(dev, n, width, seed));
            }
        }
    }
    Ok(())
}

/// The condition number is 4·10⁷, and every row rounds alike, so that random changes understate the error.
#[test]
fn a_long_second_difference_is_singular_in_single_precision() -> Result<()> {
    let n = 10_000;
    let ab = Array2::from_shape_fn([3, n], |(row, _)| [-1.0f32, 2.0, -1.0][row]);
    for dev in &hardware() {
        let outcome = solve_banded(dev, [1, 1], &dev.upload(&ab)?, &dev.full(n, 1.0)?);
        assert_error(outcome, ErrorKind::Singular, &["solve_banded"]);
    }
    Ok(())
}

#[test]
fn a_matrix_whose_inverse_overflows_is_singular() -> Result<()> {
    let ab = Array2::from_shape_fn([2, 140], |(row, _)| [-2.0f32, 1.0][row]);
    for dev in &devices() {
        let outcome = solve_banded(dev, [0, 1], &dev.upload(&ab)?, &dev.full(140, 1.0)?);
        assert_error(outcome, ErrorKind::Singular, &["solve_banded"]);
    }
    Ok(())
}

/// The normwise condition number is 2^100, but no small change of its entries makes it singular.
#[test]
fn a_bidiagonal_matrix_with_a_huge_inverse_is_solved() -> Result<()> {
    let (ab, b) = (
        Array2::from_shape_fn([2, 100], |(row, _)| [-2.0, 1.0][row]),
        Vec::from_iter((0..100).map(|i| if i < 99 { -1.0 } else { 1.0 })),
    );
    for dev in &devices() {
        assert_eq!(
            solve_banded(dev, [0, 1], &dev.upload(&ab)?, &dev.upload(&b)?)?.to_vec()?,
            [1.0; 100]
        );
    }
    Ok(())
}

#[test]
fn a_bad_matrix_fails_alone() -> Result<()> {
    for dev in &devices() {
        let mut a = vec![Matrix::eye(4) * 4.0; 9];
        (a[2][[1, 1]], a[5][[3, 2]], a[7][[2, 2]]) = (0.0.into(), f64::NAN.into(), (-1.0).into());
        let (mut lu, mut cholesky) = (
            dev.upload(&packed::<f32>(&a, [1, 1], 1))?,
            dev.upload(&packed::<f32>(&a, [1, 0], 0))?,
        );
        let (mut pivots, mut status, b) = (dev.zeros([9, 4])?, dev.zeros(9)?, dev.full(4, 4.0)?);
        let x = solveh_banded(dev, Triangle::Lower, &cholesky.slice(s![3..7, .., ..])?, &b)?
            .to_vec()?;
        assert!(x.iter().enumerate().all(|(at, x)| if at / 4 == 2 {
            x.is_nan()
        } else {
            *x == 1.0
        }));
        assert_error(
            solveh_banded(dev, Triangle::Lower, &cholesky, &b),
            ErrorKind::InvalidArgument,
            &["matrix [2]", "not positive definite"],
        );
        pbtrf(dev, Triangle::Lower, &mut cholesky, &mut status)?;
        assert_eq!(status.to_vec()?, [0, 0, 2, 0, 0, 4, 0, 3, 0]);
        gbtrf(dev, [1, 1], &mut lu, &mut pivots, &mut status)?;
        assert_eq!(status.to_vec()?, [0, 0, 2, 0, 0, 0, 0, 0, 0]);

        let (mut x, pivots) =
            (dev.full([2, 4, 1], 4.0)?, dev.upload(&array![[0, 1, 2, 3], [0, 3, 2, 3]])?);
        gbtrs(dev, [1, 1], &lu.slice(s![0, .., ..])?, &pivots, &mut x)?;
        assert!(x.to_vec()?.iter().enumerate().all(|(at, x)| if at < 4 {
            *x == 1.0
        } else {
            x.is_nan()
        }));
    }
    Ok(())
}

#[test]
fn a_long_beam_has_its_known_deflection() -> Result<()> {
    let n = 200_000;
    let ab = Array2::from_shape_fn([5, n], |(row, _)| [1.0, -4.0, 7.0, -4.0, 1.0][row]);
    let b =
        Vec::from_iter((0..n).map(|i| [4.0, 0.0].get(i.min(n - 1 - i)).copied().unwrap_or(1.0)));
    for dev in &hardware() {
        let x: Vec<f64> =
            solve_banded(dev, [2, 2], &dev.upload(&ab)?, &dev.upload(&b)?)?.to_vec()?;
        assert!(x.iter().all(|x| (x - 1.0).abs() < 1e-14));
    }
    Ok(())
}

#[test]
fn shapes_are_checked_and_may_be_empty() -> Result<()> {
    use ErrorKind::Shape;
    for dev in &devices() {
        let (mut ab, mut b) = (dev.full([2, 3, 5], 1.0)?, dev.full([3, 5, 1], 1.0)?);
        assert_error(
            solve_banded(dev, [1, 2], &ab, &b),
            Shape,
            &["solve_banded", "[2, 3, 5]", "4 rows"],
        );
        assert_error(solve_banded(dev, [usize::MAX; 2], &ab, &b), Shape, &["`ab`"]);
        assert_error(
            solve_banded(dev, [1, 1], &ab, &dev.zeros(4)?),
            Shape,
            &["`b`", "[4]", "5 rows"],
        );
        assert_error(solve_banded(dev, [1, 1], &ab, &b), Shape, &["`b`", "[3, 5, 1]", "[2, 5, 1]"]);
        assert_error(pbtrs(dev, Triangle::Lower, &ab, &mut b), Shape, &["pbtrs", "`ab`"]);
        assert_error(
            pbtrf(dev, Triangle::Lower, &mut ab, &mut dev.zeros(3)?),
            Shape,
            &["`status`", "[2]"],
        );
        assert_error(
            gbtrf(dev, [1, 1], &mut ab, &mut dev.zeros([2, 5])?, &mut dev.zeros(2)?),
            Shape,
            &["4 rows"],
        );
        assert!([ab.to_vec()?, b.to_vec()?].concat().iter().all(|entry| *entry == 1.0));
        for (band, sides) in
            [([0, 3, 5], [0, 5, 2]), ([9, 3, 0], [9, 0, 2]), ([2, 3, 5], [2, 5, 0])]
        {
            let ab = dev.upload(&Array3::from_shape_fn(band, |(_, row, _)| f64::from(row == 1)))?;
            assert_eq!(solve_banded(dev, [1, 1], &ab, &dev.zeros(sides)?)?.shape(), sides);
        }
    }
    Ok(())
}
