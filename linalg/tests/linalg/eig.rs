//! Eigenproblems of matrices without symmetry.

use std::any::type_name;
use std::f64::consts::TAU;

use warpmath_linalg::device::ndarray::{Array1, Array3, ArrayD, Axis};
use warpmath_linalg::device::{AnyDevice, Complex, Complex64, Device, ErrorKind, Result};
use warpmath_linalg::{eig, eig_into, eigvals, eigvals_into};
use warpmath_test_support::{
    Number, Placed, RngExt, assert_error, cpu_with_threads, devices, hardware, random_complex,
    random_reals, same_bits, seeded,
};

use crate::matrices::{
    Entry, MAX_RATIO, Matrix, adjoint, affordable, assert_oriented, for_each_type, norm,
    orthonormal, patterns, plain_and_scaled, random_matrix, scales, spectra, stacked,
};

type Values = Vec<Complex64>;

fn widened<T: Entry>(
    array: &warpmath_linalg::device::Array<Complex<T::Real>>,
) -> Result<ArrayD<Complex64>> {
    Ok(array.to_ndarray()?.map(|entry| Complex64::new(entry.re.widen().re, entry.im.widen().re)))
}

fn is_real<T: Entry>() -> bool {
    size_of::<T>() == size_of::<T::Real>()
}

/// Decomposes a batch, checks all that needs no reference, and returns the values with and without vectors.
fn checked_values<T: Entry>(dev: &AnyDevice, matrices: &[Matrix]) -> Result<Vec<[Values; 2]>> {
    let a = dev.upload(&stacked::<T>(matrices))?;
    let (values, vectors) = eig(dev, &a)?;
    let [values, alone, vectors] = [&values, &eigvals(dev, &a)?, &vectors].map(widened::<T>);
    let (values, alone, vectors) = (values?, alone?, vectors?);
    let check = |(number, a): (usize, &Matrix)| {
        let [values, alone] = [&values, &alone]
            .map(|all| Values::from_iter(all.index_axis(Axis(0), number).iter().copied()));
        let v: Matrix =
            vectors.index_axis(Axis(0), number).into_owned().into_dimensionality().unwrap();
        let (n, a) = (a.nrows(), a.map(|entry| T::rounded(*entry)));
        let case =
            &format!("{} of order {n}, matrix {number} of {}", type_name::<T>(), matrices.len());
        let residual = norm(&(a.dot(&v) - &v * &Array1::from(values.clone())));
        let ratio = residual / (norm(&a).max(f64::MIN_POSITIVE) * norm(&v)) / (n as f64 * T::EPS);
        assert!(ratio <= MAX_RATIO, "{case}: the ratio is {ratio}");
        for column in v.columns() {
            let length = column.iter().map(Complex64::norm_sqr).sum::<f64>().sqrt();
            assert!(
                (length - 1.0).abs() <= MAX_RATIO * (n as f64).sqrt() * T::EPS,
                "{case}: {length}"
            );
        }
        assert_oriented(v.view(), case);
        assert!(
            values.is_sorted_by_key(|value| (value.re, value.im.abs(), -value.im)),
            "{case}: {values:?}"
        );
        for (value, column) in values.iter().zip(v.columns()).filter(|_| is_real::<T>()) {
            let is_mirror = |(other, its): (&Complex64, _)| {
                *other == value.conj() && column.map(Complex64::conj) == its
            };
            assert!(
                values.iter().zip(v.columns()).any(is_mirror),
                "{case}: {value} has no conjugate"
            );
        }
        [values, alone]
    };
    Ok(Vec::from_iter(matrices.iter().enumerate().map(check)))
}

/// The results of each matrix in a batch, and then alone.
fn in_both_ways<T: Entry>(dev: &AnyDevice, matrices: &[Matrix]) -> Result<Vec<Vec<Values>>> {
    let mut all = Vec::from_iter(checked_values::<T>(dev, matrices)?.into_iter().map(Vec::from));
    // A GPU has one route for both.
    for (a, all) in matrices.chunks(1).zip(&mut all).filter(|_| dev.as_cuda().is_none()) {
        all.extend(checked_values::<T>(dev, a)?.remove(0));
    }
    Ok(all)
}

/// Checks that the values can be paired with the `expected` ones, each within its `tolerance`.
#[track_caller]
fn assert_matched(got: &[Complex64], expected: &[Complex64], tolerance: impl Fn(Complex64) -> f64) {
    let mut left = got.to_vec();
    for &value in expected {
        let nearest = (0..left.len())
            .min_by(|&i, &j| (left[i] - value).norm().total_cmp(&(left[j] - value).norm()));
        let nearest = left.swap_remove(nearest.unwrap());
        assert!(
            (nearest - value).norm() <= tolerance(value),
            "{nearest} is not {value}, in order {}",
            got.len()
        );
    }
}

/// A normal matrix with about these values, which it returns. A real one has some of them in pairs.
fn normal<T: Entry>(q: &Matrix, sizes: &[f64]) -> (Matrix, Values) {
    let mut t = Matrix::zeros(q.dim());
    let mut values =
        Values::from_iter(sizes.iter().enumerate().map(|(i, &size)| match is_real::<T>() {
            true => size.into(),
            false => Complex64::from_polar(size, (i / 2) as f64),
        }));
    t.diag_mut().assign(&Array1::from(values.clone()));
    for k in (1..sizes.len()).step_by(3).filter(|_| is_real::<T>()) {
        let value = Complex64::from_polar(sizes[k], (k / 6) as f64 + 1.0);
        [t[[k - 1, k - 1]], t[[k - 1, k]], t[[k, k - 1]], t[[k, k]]] =
            [value.re, value.im, -value.im, value.re].map(Complex64::from);
        (values[k - 1], values[k]) = (value, value.conj());
    }
    (q.dot(&t).dot(&adjoint(q.view())), values)
}

#[test]
fn chosen_spectra_of_normal_matrices_are_found() -> Result<()> {
    fn check<T: Entry>(dev: &AnyDevice, n: usize) -> Result<()> {
        let random = &mut seeded(n as u64);
        let q = orthonormal::<T>(random, [n, n]);
        let (matrices, expected): (Vec<_>, Vec<_>) =
            spectra::<T>(random, n).iter().map(|sizes| normal::<T>(&q, sizes)).unzip();
        for (found, expected) in in_both_ways::<T>(dev, &matrices)?.iter().zip(expected) {
            let largest = expected.iter().map(|value| value.norm()).fold(0.0, f64::max);
            for values in found {
                assert_matched(values, &expected, |_| {
                    MAX_RATIO * (n + 2) as f64 * T::EPS * largest
                });
            }
        }
        Ok(())
    }
    for dev in &devices() {
        for n in affordable(dev, &[3, 13], &[1, 2, 4, 5, 8, 24, 45, 110]) {
            for_each_type!(check(dev, n));
        }
    }
    Ok(())
}

#[test]
fn hard_patterns_have_small_residuals() -> Result<()> {
    fn check<T: Entry>(dev: &AnyDevice, n: usize) -> Result<()> {
        let random = &mut seeded(n as u64);
        let (mut matrices, q) = (patterns::<T>(random, [n, n]), orthonormal::<T>(random, [n, n]));
        // The fourth pattern is a Jordan block.
        matrices.push(q.dot(&matrices[3]).dot(&adjoint(q.view())));
        matrices.push(&matrices[0] - &matrices[0].t());
        for density in [0.1, 0.3] {
            let sign = |_| {
                f64::from(i32::from(random.random_bool(density)) * random.random_range(-1..=1))
                    .into()
            };
            matrices.push(Matrix::from_shape_fn([n, n], sign));
        }
        in_both_ways::<T>(dev, &matrices).map(drop)
    }
    for dev in &devices() {
        for n in affordable(dev, &[4, 13], &[2, 3, 6, 9, 17, 40, 101]) {
            for_each_type!(check(dev, n));
        }
    }
    Ok(())
}

/// Balancing shrinks the row of a tiny column too, although the vectors need it.
#[test]
fn a_tiny_row_or_column_leaves_small_residuals() -> Result<()> {
    fn check<T: Entry>(dev: &AnyDevice, n: usize) -> Result<()> {
        let (random, tiny) = (&mut seeded(n as u64), T::EPS.powi(2) / 20.0);
        let mut with_tiny = |turn: usize| {
            let mut a = patterns::<T>(random, [n, n]).swap_remove(0);
            a.column_mut(n - 1).mapv_inplace(|entry| entry * tiny / (1 + turn) as f64);
            if turn.is_multiple_of(2) { a } else { a.t().to_owned() }
        };
        in_both_ways::<T>(dev, &Vec::from_iter((0..30).map(&mut with_tiny))).map(drop)
    }
    for dev in &devices() {
        for n in affordable(dev, &[4], &[2, 3, 6, 17]) {
            for_each_type!(check(dev, n));
        }
    }
    Ok(())
}

/// Balancing gains much here, and its factors would magnify the errors of the vectors.
#[test]
fn entries_of_very_different_sizes_leave_small_residuals() -> Result<()> {
    fn check<T: Entry>(dev: &AnyDevice, n: usize) -> Result<()> {
        let random = &mut seeded(n as u64);
        let graded = |_| {
            let mut a = patterns::<T>(random, [n, n]).swap_remove(0);
            for ((i, j), entry) in a.indexed_iter_mut() {
                *entry *= f64::from(i <= j + 1) * T::EPS.powf(random.random_range(0.0..2.5));
            }
            a
        };
        let mut matrices =
            Vec::from_iter((0..affordable(dev, &[3], &[1 + 1200 / n / n])[0]).map(graded));
        // With the balancing, this one's vector of the value 0 has no correct digit.
        let corner = [[0.0, T::EPS.powf(2.5)], [1.0, 0.01]];
        matrices.push(Matrix::from_shape_fn([n, n], |(i, j)| match i.max(j) {
            ..2 => corner[i][j].into(),
            _ => (f64::from(i == j) * 0.001).into(),
        }));
        in_both_ways::<T>(dev, &matrices).map(drop)
    }
    for dev in &devices() {
        for n in affordable(dev, &[2, 9], &[2, 3, 4, 6, 17, 110]) {
            for_each_type!(check(dev, n));
        }
    }
    Ok(())
}

/// Matrices of a few small whole numbers are where the shifts can cycle.
#[test]
fn small_matrices_of_signs_converge() -> Result<()> {
    fn check<T: Entry>(dev: &AnyDevice, n: usize) -> Result<()> {
        let random = &mut seeded(n as u64);
        let signs = |_| {
            Matrix::from_shape_simple_fn([n, n], || {
                f64::from(random.random_range(-3..=3) / 2).into()
            })
        };
        checked_values::<T>(dev, &Vec::from_iter((0..3000).map(signs))).map(drop)
    }
    for (dev, n) in hardware().iter().flat_map(|dev| [3, 4, 6].map(|n| (dev, n))) {
        for_each_type!(check(dev, n));
    }
    Ok(())
}

/// Plain shifts do not move a cyclic permutation.
#[test]
fn a_cycle_has_the_roots_of_unity() -> Result<()> {
    fn check<T: Entry>(dev: &AnyDevice, n: usize) -> Result<()> {
        let cycle = Matrix::from_shape_fn([n, n], |(i, j)| f64::from(i == (j + 1) % n).into());
        let roots = Values::from_iter((0..n).map(|k| Complex64::cis(TAU * k as f64 / n as f64)));
        for values in &checked_values::<T>(dev, &[cycle])?[0] {
            assert_matched(values, &roots, |_| MAX_RATIO * n as f64 * T::EPS);
        }
        Ok(())
    }
    for dev in &devices() {
        for n in affordable(dev, &[4], &[3, 16, 128]) {
            for_each_type!(check(dev, n));
        }
    }
    Ok(())
}

#[test]
fn weakly_coupled_exchanges_need_exceptional_shifts() -> Result<()> {
    let coupling = |(i, j): (usize, usize)| {
        f64::from(i == j ^ 1) + 1e-3 * f64::from(j % 2 == 1 && i == (j + 1) % 8)
    };
    let a = Matrix::from_shape_fn([8, 8], |index| coupling(index).into());
    let halves = [
        (1.000499875062, 0.0),
        (0.999499874937, 0.0),
        (1.000000125, 0.000499999937),
        (1.000000125, -0.000499999937),
    ];
    let expected = Values::from_iter(
        halves.iter().flat_map(|&(re, im)| [Complex64::new(re, im), Complex64::new(-re, im)]),
    );
    for dev in &devices() {
        for values in in_both_ways::<f64>(dev, &vec![a.clone(); 9])?.concat() {
            assert_matched(&values, &expected, |_| 1e-12);
        }
    }
    Ok(())
}

#[test]
fn a_permuted_triangle_has_its_diagonal_exactly() -> Result<()> {
    for dev in &devices() {
        for n in affordable(dev, &[7], &[103]) {
            let (dense, place) =
                (random_matrix::<f64>(&mut seeded(1), [n, n]), |i: usize| i * 5 % n);
            let a = Matrix::from_shape_fn([n, n], |(i, j)| match i == j {
                true => ((i % 2) as f64).into(),
                false => dense[[i, j]] * f64::from(place(i) > place(j)),
            });
            for values in in_both_ways::<f64>(dev, &vec![a.clone(); 5])?.concat() {
                assert_matched(&values, &a.diag().to_vec(), |_| 0.0);
            }
        }
    }
    Ok(())
}

#[test]
fn balancing_keeps_the_digits_of_unevenly_scaled_matrices() -> Result<()> {
    let (n, random) = (6, &mut seeded(2));
    let (plain, expected) =
        normal::<f64>(&orthonormal::<f64>(random, [n, n]), &[1.0, 2.0, 3.0, 4.0, 5.0, 6.0]);
    let scaled = Matrix::from_shape_fn([n, n], |(i, j)| {
        plain[[i, j]] * 2f64.powi(20 * (i as i32 - j as i32))
    });
    // The companion matrix of a polynomial whose roots span 12 powers of ten.
    let roots = [1e-6, 1e-3, 1.0, 1e3, 1e6, -1.0];
    let times = |terms: Vec<f64>, root: &f64| {
        Vec::from_iter((0..=terms.len()).map(|k| {
            terms.get(k).unwrap_or(&0.0) - root * terms.get(k.wrapping_sub(1)).unwrap_or(&0.0)
        }))
    };
    let terms = roots.iter().fold(vec![1.0], times);
    let companion = Matrix::from_shape_fn([n, n], |(i, j)| {
        if i == 0 { -terms[j + 1] } else { f64::from(i == j + 1) }.into()
    });
    for dev in &devices() {
        // The least root is 10^-12 of the norm, and keeps just under 12 digits without fused products.
        let roots = roots.map(Complex64::from);
        for (a, expected, limit) in [(&scaled, &expected[..], 1e-12), (&companion, &roots, 1e-11)] {
            let values = eigvals(dev, &dev.upload(&a.map(|entry| entry.re))?)?.to_vec()?;
            assert_matched(&values, expected, |value| limit * value.norm());
        }
    }
    Ok(())
}

#[test]
fn a_large_random_matrix_has_its_traces() -> Result<()> {
    for (dev, n) in hardware().iter().map(|dev| (dev, 300)) {
        let a = random_matrix::<f64>(&mut seeded(3), [n, n]);
        for values in &checked_values::<f64>(dev, std::slice::from_ref(&a))?[0] {
            let sums =
                [1, 2].map(|power| values.iter().map(|value| value.powi(power)).sum::<Complex64>());
            assert!(
                (sums[0] - a.diag().sum()).norm() < 1e-11
                    && (sums[1] - (&a * &a.t()).sum()).norm() < 1e-9
            );
        }
    }
    Ok(())
}

#[test]
fn a_power_of_two_scales_only_the_values() -> Result<()> {
    fn check<T: Entry>(dev: &AnyDevice) -> Result<()> {
        let [plain, scaled] = plain_and_scaled::<T>(&random_matrix::<T>(&mut seeded(2), [4, 4]));
        let (plain, scaled) = (eig(dev, &dev.upload(&plain)?)?, eig(dev, &dev.upload(&scaled)?)?);
        assert_eq!(scaled.1.to_vec()?, plain.1.to_vec()?);
        let factors = Array1::from_iter(scales::<T>()).insert_axis(Axis(1));
        assert_eq!(widened::<T>(&scaled.0)?, widened::<T>(&plain.0)? * factors);
        Ok(())
    }
    for dev in &devices() {
        for_each_type!(check(dev));
    }
    Ok(())
}

#[test]
fn any_layout_works_and_a_bad_matrix_fails_alone() -> Result<()> {
    for dev in &devices() {
        for n in affordable(dev, &[3], &[14, 104]) {
            let random = &mut seeded(n as u64);
            let clean = ArrayD::from_shape_simple_fn(&[2, 5, n, n][..], || random_complex(random));
            let mut spoilt = clean.clone();
            (spoilt[[0, 2, n - 1, 0]].re, spoilt[[1, 1, 0, 1]].im) = (f64::NAN, f64::INFINITY);
            let mut place =
                |entries: &ArrayD<_>| Placed::anyhow(dev, random, entries, Complex64::real(7.0));
            let (a, mut vectors, mut values) =
                (place(&spoilt), place(&clean), place(&ArrayD::zeros(&[2, 5, n][..])));
            let (mut status, expected) = (dev.zeros([2, 5])?, eig(dev, &dev.upload(&clean)?)?);
            eig_into(dev, &a, &mut values, &mut vectors, &mut status)?;
            assert_eq!(status.to_vec()?, [0, 0, 1, 0, 0, 0, 1, 0, 0, 0]);
            for (got, expected) in
                [(values.read(), expected.0.to_vec()?), (vectors.read(), expected.1.to_vec()?)]
            {
                for (at, (got, wanted)) in got.iter().zip(&expected).enumerate() {
                    assert!(if matches!(at * 10 / expected.len(), 2 | 6) {
                        got.is_nan()
                    } else {
                        got == wanted
                    });
                }
            }
        }
    }
    Ok(())
}

#[test]
fn the_bits_do_not_depend_on_the_threads() -> Result<()> {
    for shape in [[1000, 4, 4], [3, 150, 150]] {
        let a = random_reals::<f64>(&mut seeded(3), &shape);
        let [one, several] = [1, 7].map(|threads| eig(&cpu_with_threads(threads), &a)?.1.to_vec());
        assert!(same_bits(&one?, &several?));
    }
    Ok(())
}

#[test]
fn shapes_are_checked_and_may_be_empty() -> Result<()> {
    for dev in &devices() {
        assert_error(
            eig(dev, &dev.zeros::<f32>([2, 3])?),
            ErrorKind::Shape,
            &["eig", "[2, 3]", "square"],
        );
        let (a, mut status) = (dev.upload(&Array3::<f64>::ones([2, 3, 3]))?, dev.zeros(2)?);
        let refused = eigvals_into(dev, &a, &mut dev.zeros([2, 2])?, &mut status);
        assert_error(refused, ErrorKind::Shape, &["`values`", "[2, 2]", "[2, 3]"]);
        for shape in [[0, 3, 3], [9, 0, 0]] {
            assert_eq!(eig(dev, &dev.zeros::<f64>(shape)?)?.1.shape(), shape);
        }
    }
    Ok(())
}
