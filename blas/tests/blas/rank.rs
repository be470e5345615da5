//! `solve` and `inv` refuse what is singular to working precision, and nothing else. `lstsq` gives it a
//! low rank.

use warpmath_blas::device::ndarray::{Array2, Array3, Axis, array};
use warpmath_blas::device::{Device, ErrorKind, Result};
use warpmath_blas::{inv, lstsq, lstsq_with_rank, solve};
use warpmath_test_support::{RngExt, assert_error, devices, hardware, seeded};

use crate::harness::BlasScalar;
use crate::harness::chosen::*;
use crate::reference::{Matrix, NAN, ZERO};

/// One of each way to lose rank: by one or by half, through a repeated column, or gradually.
fn deficient<T: BlasScalar>(bench: &mut Bench, shape @ [_, n]: [usize; 2]) -> [Matrix; 5] {
    let (general, copy) = (bench.general::<T>(shape), bench.random.random_range(1..n));
    let tiny = T::EPS / 1000.0;
    [
        bench.with_singular_values::<T>(shape, |i| f64::from(i + 1 < n)),
        bench.with_singular_values::<T>(shape, |i| f64::from(i < n / 2)),
        general.map(|i, j, z| if j == copy { general[[i, 0]] } else { z }),
        general.map(|i, j, z| if j == copy { general[[i, 0]] * 0.3 } else { z }),
        bench.with_condition::<T>(shape, tiny.recip()),
    ]
}

/// Puts `bad` last in a batch of good matrices, and holds each routine to finding it.
fn assert_refused<T: BlasScalar>(bench: &mut Bench, bad: &Matrix) {
    let shape = [bad.rows, bad.columns];
    let mut batch = vec![bench.with_condition::<T>(shape, 3.0); bench.count - 1];
    batch.push(bad.clone());
    let b = bench.batch(|bench| bench.general::<T>([bad.rows, 1]));
    let (a, b) = (bench.upload::<T>(&batch), bench.upload::<T>(&b));
    let words = [&format!("matrix [{}]", bench.count - 1), "singular"];
    let (mut ranks, full) = (
        lstsq_with_rank(bench.dev, &a, &b).unwrap().1.to_vec().unwrap(),
        bad.rows.min(bad.columns) as i64,
    );
    assert!(ranks.pop() < Some(full) && ranks.iter().all(|&rank| rank == full), "{shape:?}");
    if bad.rows == bad.columns {
        assert_error(solve(bench.dev, &a, &b), ErrorKind::Singular, &words);
        assert_error(inv(bench.dev, &a), ErrorKind::Singular, &words);
    }
}

fn low_rank<T: BlasScalar>(bench: &mut Bench) {
    let n = bench.n;
    for shape in [[n, n], [2 * n + 1, n]] {
        for (turn, bad) in deficient::<T>(bench, shape).iter().enumerate() {
            let (rows, columns) = (bench.scales::<T>(shape[0], 0.2), bench.scales::<T>(n, 0.2));
            for bad in [bad.clone(), with_scales(bad, &rows, &columns)] {
                assert_refused::<T>(bench, &if turn % 2 == 0 { bad.adjoint() } else { bad });
            }
        }
    }
}

#[test]
fn a_low_rank_is_singular_at_any_scale() {
    at_each_order(in_every_type!(low_rank));
}

fn high_condition<T: BlasScalar>(bench: &mut Bench) {
    let n = bench.n;
    for shape @ [m, n] in [[n, n], [2 * n + 1, n], [n, 2 * n + 1]] {
        for condition in [10.0, 0.01 / T::EPS] {
            let a = bench.batch(|bench| rounded::<T>(&bench.with_condition::<T>(shape, condition)));
            // Only what is in the range of the adjoint is the least of the solutions.
            let x = Vec::from_iter(a.iter().map(|a| match m < n {
                true => a.adjoint().times(&bench.general::<T>([m, 1])),
                false => bench.general::<T>([n, 1]),
            }));
            let b = Vec::from_iter(a.iter().zip(&x).map(|(a, x)| a.times(x)));
            let (on_device, b) = (&bench.upload::<T>(&a), &bench.upload::<T>(&b));
            let mut results = vec![lstsq(bench.dev, on_device, b).unwrap()];
            results.extend((m == n).then(|| solve(bench.dev, on_device, b).unwrap()));
            for (got, x) in results.iter().flat_map(|got| download(got).into_iter().zip(&x)) {
                assert_near("x", &got, x, 4.0 * condition * T::EPS);
            }
            if m == n {
                for (got, a) in download(&inv(bench.dev, on_device).unwrap()).iter().zip(&a) {
                    let identity = Matrix::identity(shape);
                    assert_near("a a⁻¹", &a.times(got), &identity, 4.0 * condition * T::EPS);
                }
            }
        }
    }
}

#[test]
fn a_high_condition_number_costs_only_its_digits() {
    at_each_order(in_every_type!(high_condition));
}

fn not_finite<T: BlasScalar>(bench: &mut Bench) {
    let n = bench.n;
    let mut a = bench.batch(|bench| bench.with_condition::<T>([n, n], 3.0));
    let b = &bench.batch(|bench| bench.general::<T>([n, 1]));
    let b = &bench.upload::<T>(b);
    for routine in [solve, lstsq] {
        let clean = download(&routine(bench.dev, &bench.upload::<T>(&a), b).unwrap());
        let own = a[0].clone();
        a[0] = own.map(|i, j, z| if [i, j] == [n - 1, 0] { NAN } else { z });
        let got = download(&routine(bench.dev, &bench.upload::<T>(&a), b).unwrap());
        assert!(got[0].entries.iter().any(|z| z.is_nan()));
        assert_eq!(got[1..], clean[1..]);
        a[0] = own;
    }
    assert_refused::<T>(bench, &a[0].scaled(ZERO));
}

#[test]
fn nan_is_passed_on_and_zero_is_singular() {
    at_each_order(in_every_type!(not_finite));
}

/// The normwise condition number is 2^60, but no small change of its entries makes it singular.
#[test]
fn a_triangle_with_a_huge_inverse_is_solved() -> Result<()> {
    let a = Array2::from_shape_fn([60, 60], |(i, j)| f64::from(i == j) - f64::from(i < j));
    let b = Vec::from_iter((0..60).map(|i| f64::from(i - 58)));
    for dev in &hardware() {
        assert_eq!(solve(dev, &dev.upload(&a)?, &dev.upload(&b)?)?.to_vec()?, [1.0; 60]);
    }
    Ok(())
}

#[test]
fn one_singular_matrix_is_found_among_many() -> Result<()> {
    for dev in &hardware() {
        let mut a = Array3::from_shape_fn([20_000, 3, 3], |(_, i, j)| f32::from(i == j));
        let b = dev.full(3, 1.0)?;
        assert!(solve(dev, &dev.upload(&a)?, &b)?.to_vec()?.iter().all(|&x| x == 1.0));
        a[[12_345, 1, 1]] = 0.0;
        assert_error(solve(dev, &dev.upload(&a)?, &b), ErrorKind::Singular, &["matrix [12345]"]);
    }
    Ok(())
}

/// `a = u s vᴴ` has the pseudo-inverse `v s⁻¹ uᴴ`.
fn least_norm_fits<T: BlasScalar>(bench: &mut Bench) {
    let order = bench.n;
    for [m, n] in [[order, order], [2 * order + 1, order], [order, 2 * order + 1]] {
        let (mut a, mut b, mut x, mut ranks) = (vec![], vec![], vec![], vec![]);
        for rank in [order / 2, order, 1, order - 1, 0].into_iter().cycle().take(bench.count.max(4))
        {
            let [u, v] = [m, n].map(|rows| bench.with_condition::<T>([rows, order], 1.0));
            let weigh = |power| {
                move |_, j, z| if j < rank { z * (1.0 + (j % 5) as f64).powi(power) } else { ZERO }
            };
            a.push(u.map(weigh(1)).times(&v.adjoint()));
            b.push(bench.general::<T>([m, 2]));
            x.push(v.map(weigh(-1)).times(&u.adjoint().times(&b[b.len() - 1])));
            ranks.push(rank as i64);
        }
        let (got, found) =
            lstsq_with_rank(bench.dev, &bench.upload::<T>(&a), &bench.upload::<T>(&b)).unwrap();
        assert_eq!(found.to_vec().unwrap(), ranks, "{m} x {n}");
        // The solution for a matrix of zeros has no relative error, and must be exact.
        for (got, x) in download(&got).iter().zip(&x).filter(|(got, x)| got != x) {
            assert_near("x", got, x, 100.0 * (order as f64).sqrt() * T::EPS);
        }
    }
}

#[test]
fn lstsq_gives_the_solution_of_least_norm_at_any_rank() {
    at_each_order(in_every_type!(least_norm_fits));
}

#[test]
fn lstsq_shares_a_repeated_column_whatever_the_scales() -> Result<()> {
    for dev in &devices() {
        let fit = |a: Array2<f64>, b: &[f64], expected: &[f64], rank: i64| {
            let (x, found) = lstsq_with_rank(dev, &dev.upload(&a)?, &dev.upload(b)?)?;
            let x = x.to_vec()?;
            assert!(x.iter().zip(expected).all(|(x, y)| (x / y - 1.0).abs() < 1e-14), "{x:?}");
            found.item().map(|found| assert_eq!(found, rank))
        };
        fit(Array2::ones([3, 2]), &[1.0, 2.0, 3.0], &[1.0, 1.0], 1)?;
        fit(Array2::ones([2, 3]) * 1e-300, &[1.0, 5.0], &[1e300; 3], 1)?;
        let uneven = array![
            [1e20, 1e-20, 1e20],
            [1e20, 2e-20, 1e20],
            [1e20, 3e-20, 1e20],
            [1e20, 4e-20, 1e20]
        ];
        fit(uneven, &[5.0, 8.0, 11.0, 14.0], &[1e-20, 3e20, 1e-20], 2)?;
        // The heavy row fixes the sum of the first two unknowns, and the light ones then fit the third.
        let weighted =
            array![[1.0, 1.0, 1.0], [1e30, 1e30, 0.0], [2.0, 2.0, -1.0], [0.0, 0.0, 1.0]];
        fit(weighted, &[5.0, 2e30, 0.0, 5.0], &[1.0, 1.0, 4.0], 2)?;
    }
    Ok(())
}

/// Rounding builds up over many steps in the first, and the small entries of the others have large errors.
#[test]
fn lstsq_takes_no_noise_for_rank() -> Result<()> {
    let mut random = seeded(5);
    let mut integers = |shape| Array2::from_shape_simple_fn(shape, || random.random_range(-3..=3));
    let product = integers([200, 100]).dot(&integers([100, 200])).mapv(|own: i16| f32::from(own));
    let wave = |(i, j)| (0.1 * (i as f64 - j as f64)).cos();
    for dev in &hardware() {
        let (_, rank) = lstsq_with_rank(dev, &dev.upload(&product)?, &dev.full(200, 1.0)?)?;
        assert_eq!(rank.item()?, 100);
        for [m, n] in [[100, 100], [150, 100], [100, 150], [300, 20]] {
            let waves = dev.upload(&Array2::from_shape_fn([m, n], wave))?;
            assert_eq!(lstsq_with_rank(dev, &waves, &dev.full(m, 1.0)?)?.1.item()?, 2, "{m} x {n}");
        }
    }
    Ok(())
}

/// Each row has had its mean taken off, so the columns add up to the rounding errors of larger numbers. Some
/// rows are then small by chance, and their errors must not pass for a light row's information.
#[test]
fn lstsq_finds_the_dependence_of_centred_data() -> Result<()> {
    let mut random = seeded(6);
    for dev in &hardware() {
        for (shape @ [count, m, n], mean) in [
            ([4000, 5, 4], 3.0),
            ([4000, 6, 3], 3.0),
            ([4000, 4, 4], 3.0),
            ([4000, 3, 3], 3.0),
            ([500, 30, 5], 3.0),
            ([200, 100, 4], 3.0),
            ([50, 1000, 5], 3.0),
            ([1, 2000, 100], 0.0),
            ([1, 500, 400], 0.0),
        ] {
            let data =
                Array3::from_shape_simple_fn(shape, || mean + random.random_range(-1.7..1.7f32));
            let centred = &data - data.mean_axis(Axis(2)).unwrap().insert_axis(Axis(2));
            for (a, rows) in [(centred.view(), m), (centred.view().permuted_axes([0, 2, 1]), n)] {
                let (_, ranks) = lstsq_with_rank(dev, &dev.upload(&a)?, &dev.full(rows, 1.0)?)?;
                let right = ranks.to_vec()?.iter().filter(|&&rank| rank == n as i64 - 1).count();
                // Nothing shows the errors of the few matrices whose entries are all small.
                assert!(right >= count - count / 200, "{right} of {:?}", a.shape());
            }
        }
    }
    Ok(())
}

/// One column is nearly another, which leaves f32 some digits, and two rows are heavy.
#[test]
fn lstsq_keeps_the_rank_of_a_weighted_ill_conditioned_problem() -> Result<()> {
    let mut random = seeded(7);
    let mut nearly_dependent = |shape: [usize; 2]| {
        let mut a = Array2::from_shape_simple_fn(shape, || random.random_range(-1.0..1.0f32));
        for (i, mut row) in a.rows_mut().into_iter().enumerate() {
            row[0] = row[1] + 1e-4 * row[0];
            row *= if i < 2 { 100.0 } else { 1.0 };
        }
        a
    };
    let powers = Array2::from_shape_fn([20_000, 6], |(i, j)| (1.0 + i as f32 / 2e4).powi(j as i32));
    let shapes = [[12, 6], [20, 10], [30, 8], [40, 20], [200, 20], [1000, 50]];
    for a in shapes.map(&mut nearly_dependent).into_iter().chain([powers]) {
        let expected = Array2::from_shape_fn([a.ncols(), 1], |(j, _)| (-1f64).powi(j as i32));
        let b = a.mapv(f64::from).dot(&expected).mapv(|entry| entry as f32);
        for dev in &hardware() {
            let (x, rank) = lstsq_with_rank(dev, &dev.upload(&a)?, &dev.upload(&b)?)?;
            assert_eq!(rank.to_vec()?, [a.ncols() as i64]);
            let got = Array2::from_shape_vec(expected.dim(), x.to_vec()?).unwrap().mapv(f64::from);
            let (a, error) = (a.mapv(f64::from), got - &expected);
            let norm = |of: &Array2<f64>| of.iter().map(|entry| entry * entry).sum::<f64>().sqrt();
            let ratio =
                norm(&a.dot(&error)) / (f64::from(f32::EPSILON) * norm(&a) * norm(&expected));
            assert!(ratio < 2.0, "a residual ratio of {ratio} for {:?}", a.shape());
            // LAPACK's `sgels` errs by up to 0.2 on such matrices, and a lost rank would by 1.
            assert!(error.iter().all(|error| error.abs() < 0.2), "{error} for {:?}", a.shape());
        }
    }
    Ok(())
}

/// The columns differ in scale by 10^10, and have full rank.
#[test]
fn lstsq_fits_a_polynomial_of_degree_ten() -> Result<()> {
    let a = Array2::from_shape_fn([41, 11], |(i, j)| (i as f64 / 2.0 - 10.0).powi(j as i32));
    let terms = Array2::from_shape_fn([11, 1], |(j, _)| (-0.125f64).powi(j as i32));
    for dev in &devices() {
        let (x, rank) = lstsq_with_rank(dev, &dev.upload(&a)?, &dev.upload(&a.dot(&terms))?)?;
        assert_eq!(rank.item()?, 11);
        assert!(x.to_vec()?.iter().zip(&terms).all(|(x, y)| (x / y - 1.0).abs() < 2e-12));
    }
    Ok(())
}
