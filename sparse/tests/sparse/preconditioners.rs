//! Preconditioners, against a dense elimination that drops all fill.

use warpmath_sparse::device::{AnyDevice, AsView, AsViewMut, Complex64, Device, Result, Scalar};
use warpmath_sparse::{
    BlockJacobi, Chebyshev, Csr, IncompleteCholesky, IncompleteLu, Jacobi, LinearOperator, Matrix,
    Solver, Triangular,
};
use warpmath_test_support::Layout::{Reversed, RowMajor, Stepped};
use warpmath_test_support::{data_folder, devices, hardware, seeded};

use crate::harness::entries::Entries;
use crate::harness::problem::system;
use crate::harness::{NAN, Values, draw_all, each_type, eps, place, read, rounded};

/// Solves with the factors of ILU(0). For a Hermitian matrix their product is that of IC(0)'s,
/// and a diagonal or triangular matrix is its own.
fn incomplete_solve(a: &Entries, b: &Values) -> Vec<Complex64> {
    let (n, mut x) = (a.shape[0], Vec::from_iter(b.iter().copied()));
    let mut lu = vec![vec![None; n]; n];
    a.list.iter().for_each(|&(i, j, value)| lu[i][j] = Some(value));
    for k in 0..n {
        let (above, below) = lu.split_at_mut(k + 1);
        for (i, row) in (k + 1..).zip(below) {
            let Some(entry) = row[k] else { continue };
            let factor = entry / above[k][k].unwrap();
            x[i] = x[i] - factor * x[k];
            for (entry, pivot_entry) in row.iter_mut().zip(&above[k]).skip(k + 1) {
                *entry = entry.map(|entry| entry - factor * pivot_entry.unwrap_or_default());
            }
        }
    }
    for i in (0..n).rev() {
        let known: Complex64 = (i + 1..n).map(|j| lu[i][j].unwrap_or_default() * x[j]).sum();
        x[i] = (x[i] - known) / lu[i][i].unwrap();
    }
    x
}

#[track_caller]
fn check<T: Scalar>(
    dev: &AnyDevice,
    inverse: &mut dyn LinearOperator<T>,
    a: &Entries,
) -> Result<()> {
    check_against(dev, inverse, a.shape, |b| incomplete_solve(a, b))
}

#[track_caller]
fn check_against<T: Scalar>(
    dev: &AnyDevice,
    inverse: &mut dyn LinearOperator<T>,
    shape: [usize; 2],
    solve: impl Fn(&Values) -> Vec<Complex64>,
) -> Result<()> {
    assert_eq!(inverse.shape(), shape);
    let random = &mut seeded(9);
    for layouts in [[RowMajor; 2], [Reversed, Stepped]] {
        let b = draw_all(random, rounded::<T>, &shape[..1]);
        let mut x = place::<T>(dev, layouts[1], &b.mapv(|_| NAN));
        inverse.apply(dev, place::<T>(dev, layouts[0], &b).as_view(), x.as_view_mut())?;
        let expected = solve(&b);
        let bound = 16.0 * eps::<T>() * expected.iter().map(|x| x.norm()).fold(0.0, f64::max);
        for (row, (got, expected)) in read(&x).iter().zip(expected).enumerate() {
            assert!((got - expected).norm() <= bound, "row {row} is {got}; expected {expected}");
        }
    }
    Ok(())
}

#[test]
fn each_applies_the_inverse_of_its_factors() {
    each_type!(|dev| {
        for n in [0, 1, 301] {
            let a = system(n, false, rounded::<T>);
            // An explicit zero is part of the pattern, and takes fill.
            let a = a.map(|i, j, value| if i == j + 1 && i % 3 == 0 { 0.0.into() } else { value });
            let csr = a.csr::<T>();
            check(dev, &mut &Jacobi::new(dev, &csr)?, &a.filter(|i, j| i == j))?;
            check(dev, &mut &Triangular::upper(dev, &csr)?, &a.filter(|i, j| i <= j))?;
            check(dev, &mut &IncompleteLu::new(dev, &csr)?, &a)?;

            let a = system(n, true, rounded::<T>);
            let spoilt = a.map(|i, j, value| if j > i { NAN } else { value });
            for lower in [spoilt, a.filter(|i, j| j <= i)] {
                check(dev, &mut &IncompleteCholesky::new(dev, &lower.csr::<T>())?, &a)?;
            }
        }
        Ok(())
    });
}

#[test]
fn block_jacobi_inverts_each_block() {
    each_type!(|dev| {
        let a = system(103, false, rounded::<T>);
        for size in [1, 4, 20, 256] {
            // With all zeros stored, the elimination drops nothing.
            let places = (0..103).flat_map(|i| (0..103).map(move |j| (i, j, Complex64::ZERO)));
            let list = places.chain(a.list.iter().copied()).collect();
            let blocks = Entries { list, ..a }.filter(|i, j| i / size == j / size);
            check(dev, &mut &BlockJacobi::new(dev, &a.csr::<T>(), size)?, &blocks)?;
        }
        let swap = Entries { shape: [2, 2], list: vec![(0, 1, 2.0.into()), (1, 0, 4.0.into())] };
        let inverse = &mut &BlockJacobi::new(dev, &swap.csr::<T>(), 2)?;
        check_against(dev, inverse, [2, 2], |b| vec![b[1] / 4.0, b[0] / 2.0])
    });
}

/// A five-point grid of odd width is coloured like a chessboard, by the parity of its rows.
#[test]
fn a_coloured_factorisation_is_that_of_the_permuted_matrix() {
    each_type!(|dev| {
        let place = |i: usize| i / 2 + i % 2 * 41;
        for wind in [0.0, 0.25] {
            let twist = |i: usize, j: usize| Complex64::new(1.0, (i as f64 - j as f64) / 32.0);
            let a =
                Entries::stencil(9, 5.0, wind).map(|i, j, value| rounded::<T>(value * twist(i, j)));
            let list = a.list.iter().map(|&(i, j, value)| (place(i), place(j), value)).collect();
            let permuted = Entries { list, ..a };
            let solve = |b: &Values| {
                let mut moved = b.clone();
                (0..81).for_each(|i| moved[place(i)] = b[i]);
                let x = incomplete_solve(&permuted, &moved);
                Vec::from_iter((0..81).map(|i| x[place(i)]))
            };
            check_against(dev, &mut &IncompleteLu::coloured(dev, &a.csr::<T>())?, a.shape, solve)?;
            if wind == 0.0 {
                let lower = a.filter(|i, j| j <= i).csr::<T>();
                check_against(
                    dev,
                    &mut &IncompleteCholesky::coloured(dev, &lower)?,
                    a.shape,
                    solve,
                )?;
            }
        }
        Ok(())
    });
}

#[test]
fn new_values_are_factorised_and_bad_ones_change_nothing() {
    each_type!(|dev| {
        let a = system(200, true, rounded::<T>);
        let old = a.map(|i, j, value| if i == j { value * 3.0 } else { value }).csr::<T>();
        let (mut lu, mut cholesky) =
            (IncompleteLu::new(dev, &old)?, IncompleteCholesky::new(dev, &old)?);
        lu.set_values(&dev.upload(a.csr::<T>().values())?)?;
        cholesky.set_values(a.csr::<T>().values())?;
        assert!(lu.set_values(&old.values()[1..]).is_err());
        assert!(cholesky.set_values(a.map(|_, _, value| -value).csr::<T>().values()).is_err());
        check(dev, &mut &lu, &a)?;
        check(dev, &mut &cholesky, &a)
    });
}

#[test]
fn a_pivot_that_fails_is_cured_by_the_shift_that_is_reported() -> Result<()> {
    let dense = |rows: &[&[f64]]| {
        let all = (0..)
            .zip(rows)
            .flat_map(|(i, row)| (0..).zip(*row).map(move |(j, &a)| (i, j, a.into())));
        Entries {
            shape: [rows.len(); 2],
            list: all.filter(|entry| entry.2 != Complex64::ZERO).collect(),
        }
    };
    let shifted = |a: &Entries, shift: f64| {
        a.map(|i, j, value| value * if i == j { 1.0 + shift } else { 1.0 })
    };
    // Kershaw's matrix is positive definite.
    let kershaw =
        dense(&[&[3., -2., 0., 2.], &[-2., 3., -2., 0.], &[0., -2., 3., -2.], &[2., 0., -2., 3.]]);
    let cancelling = dense(&[&[1., 1., 0.], &[1., 1., 1.], &[0., 1., 1.]]);
    for dev in &devices() {
        let mut cholesky = IncompleteCholesky::new(dev, &kershaw.csr::<f64>())?;
        assert_eq!(cholesky.shift(), 0.5);
        check(dev, &mut &cholesky, &shifted(&kershaw, 0.5))?;
        cholesky.set_values(shifted(&kershaw, 1.0).csr().values())?;
        assert_eq!(cholesky.shift(), 0.0);
        assert_eq!(IncompleteLu::new(dev, &cancelling.csr::<f64>())?.shift(), 1.0 / 512.0);
    }
    Ok(())
}

#[test]
#[ignore = "needs WARPMATH_TEST_DATA"]
fn shifted_factors_of_stiffness_matrices_beat_jacobi() -> Result<()> {
    for name in ["bcsstk13", "bcsstk15"] {
        let csr =
            Csr::<f64>::read_matrix_market(data_folder().join(format!("matrices/{name}.mtx.gz")))?;
        for dev in &hardware() {
            let (a, b) = (Matrix::new(dev, &csr)?, dev.full(csr.shape()[0], 1.0)?);
            let count = |m: &mut dyn LinearOperator<f64>| {
                Solver::cg()
                    .with(&a)
                    .preconditioner(m)
                    .solve(dev, &b, &mut dev.zeros(b.shape())?)
                    .map(|report| report.iterations)
            };
            let cholesky = IncompleteCholesky::new(dev, &csr)?;
            let counts = [count(&mut &cholesky)?, count(&mut &Jacobi::new(dev, &csr)?)?];
            println!("{name}: {counts:?} with a shift of {}", cholesky.shift());
            assert!(cholesky.shift() > 0.0 && 2 * counts[0] < counts[1]);
        }
    }
    Ok(())
}

/// The second difference has sines as its eigenvectors, and 2 as Gershgorin's bound once scaled.
#[test]
fn chebyshev_applies_the_polynomial_of_the_fourth_kind() {
    const N: usize = 300;
    each_type!(|dev| {
        let a = Entries::stencil(N, 2.0, 0.0).filter(|i, j| i.max(j) < N);
        let csr = Entries { shape: [N; 2], ..a }.csr::<T>();
        for (degree, wave) in [(1, 200), (2, 100), (7, 290), (64, 150)] {
            let angle = std::f64::consts::PI * wave as f64 / (N + 1) as f64;
            let (order, eigenvalue) = (f64::from(2 * degree + 1), 2.0 - 2.0 * angle.cos());
            let left = (order * angle / 2.0).sin() / (order * (angle / 2.0).sin());
            let b = Values::from_shape_fn(&[N][..], |at| ((at[0] + 1) as f64 * angle).sin().into());
            let mut x = place::<T>(dev, Stepped, &b.mapv(|_| NAN));
            (&Chebyshev::new(dev, &csr, degree as usize)?).apply(
                dev,
                place::<T>(dev, RowMajor, &b).as_view(),
                x.as_view_mut(),
            )?;
            let errors = read(&x) - b.mapv(|b| b * (1.0 - left) / eigenvalue);
            let bound = 16.0 * order * order * eps::<T>().max(1e-14);
            assert!(errors.iter().all(|error| error.norm() <= bound), "degree {degree}: {errors}");
        }
        Ok(())
    });
}
