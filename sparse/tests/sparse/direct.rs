//! Direct factorisations, judged on their residuals.

use warpmath_sparse::device::ErrorKind::{InvalidArgument, Shape, Singular};
use warpmath_sparse::device::ndarray::{Array2, array};
use warpmath_sparse::device::{Cpu, Device, Result};
use warpmath_sparse::{BlockJacobi, Cholesky, Csr, Lu, Matrix, Solver};
use warpmath_test_support::Layout::{Reversed, Stepped};
use warpmath_test_support::{RngExt, assert_error, devices, seeded};

use crate::harness::entries::Entries;
use crate::harness::problem::system;
use crate::harness::{NAN, Values, draw_all, each_type, eps, is_single, place, read, rounded};

#[test]
fn both_solve_at_any_scale_of_rows_and_columns() {
    each_type!(|dev| {
        for (n, spread) in [(1, 0), (300, 0), (300, if is_single::<T>() { 15 } else { 150 })] {
            let scale = |i: usize| 2f64.powi(spread * (i as i32 % 7 - 3));
            let b = draw_all(&mut seeded(1), rounded::<T>, &[n]);
            let scaled_b = place::<T>(
                dev,
                Reversed,
                &Values::from_shape_fn(b.shape(), |at| b[&at] * scale(at[0])),
            );
            let mut x = place::<T>(dev, Stepped, &b.mapv(|_| NAN));
            let residual = |a: &Entries, x: Values| {
                a.relative_residual(
                    &b,
                    &Values::from_shape_fn(b.shape(), |at| x[&at] * scale(at[0])),
                )
            };
            let scaled = |a: &Entries| a.map(|i, j, value| value * scale(i) * scale(j));

            let a = system(n, true, rounded::<T>);
            Cholesky::new(
                &scaled(&a).map(|i, j, value| if j > i { NAN } else { value }).csr::<T>(),
            )?
            .solve(dev, &scaled_b, &mut x)?;
            assert!(residual(&a, read(&x)) < 8.0 * eps::<T>());
            // Moving the rows leaves no diagonal to pivot on.
            let mut a = system(n, false, rounded::<T>);
            a.list.iter_mut().for_each(|(i, ..)| *i = (*i + 140) % n);
            Lu::new(&scaled(&a).csr::<T>())?.solve(dev, &scaled_b, &mut x)?;
            assert!(residual(&a, read(&x)) < 16.0 * eps::<T>());
        }
        Ok(())
    });
}

#[test]
fn old_factors_precondition_a_matrix_that_has_changed() -> Result<()> {
    let [old, new] = [4.0, 4.01].map(|centre| Entries::stencil(8, centre, 0.3).csr::<f64>());
    let lu = Lu::new(&old)?;
    for dev in &devices() {
        let (a, b, mut x) = (Matrix::new(dev, &new)?, dev.full(64, 1.0)?, dev.zeros(64)?);
        assert!(
            Solver::gmres(10).with(&a).preconditioner(&lu).solve(dev, &b, &mut x)?.iterations <= 5
        );
    }
    Ok(())
}

/// Rounding leaves most of these a last pivot that is not zero.
#[test]
fn no_small_singular_matrix_of_whole_numbers_passes() -> Result<()> {
    let random = &mut seeded(2);
    for order in (0..3000).map(|turn| 3 + turn % 3) {
        let mut draw =
            |shape| Array2::from_shape_simple_fn(shape, || f64::from(random.random_range(-3..=3)));
        let (left, right) = (draw([order, order - 1]), draw([order - 1, order]));
        let [general, gram] =
            [left.dot(&right), left.dot(&left.t())].map(|dense| Csr::from_dense(&dense).unwrap());
        assert_error(Lu::new(&general), Singular, &[]);
        assert_error(Cholesky::new(&gram), Singular, &[]);
        assert_error(BlockJacobi::new(&Cpu::new(), &general, order), Singular, &[]);
    }
    // Here the rounding is in a place that the elimination has filled, or cancels in the residual.
    let filled =
        Csr::from_dense(&array![[-56.0, 0.0, 0.0], [49.0, 0.0, 0.0], [63.0, -32.0, -40.0]])?;
    assert_error(BlockJacobi::new(&Cpu::new(), &filled, 3), Singular, &[]);
    let twins = array![
        [28.0, 0.0, 0.0, 0.0, 0.0],
        [0.0, 35.0, 0.0, 0.0, 0.0],
        [33.0, 23.0, 12.0, 0.0, 0.0],
        [0.0, 0.0, 2.0, 40.0, 40.0],
        [-12.0, 0.0, -23.0, 15.0, 15.0]
    ];
    assert_error(Lu::new(&Csr::from_dense(&twins)?), Singular, &[]);
    let tiny = Lu::new(&Csr::from_triplets([1, 1], [(0, 0, 1e-200)])?)?;
    assert_error(tiny.solve(&Cpu::new(), &[1e200], &mut [0.0]), InvalidArgument, &["overflows"]);
    Ok(())
}

#[test]
fn what_cannot_be_factorised_is_refused() -> Result<()> {
    let grid = Entries::stencil(12, 0.0, 0.0).map(|i, j, value| value * (0.1 + (i + j) as f64));
    let mut degrees = [0.0; 144];
    grid.list.iter().filter(|(i, j, _)| i != j).for_each(|&(i, _, value)| degrees[i] -= value.re);
    let neumann = grid.map(|i, j, value| if i == j { degrees[i].into() } else { value });
    let regular = Entries::stencil(12, 4.0, 0.0);
    for a in [
        neumann,
        regular.filter(|i, _| i != 5),
        regular.map(|_, _, _| 0.0.into()),
        regular.filter(|i, j| i.min(j) < 12),
    ] {
        assert_error(Lu::new(&a.csr::<f64>()), Singular, &["singular"]);
        assert_error(Cholesky::new(&a.csr::<f64>()), Singular, &["not positive definite"]);
    }
    assert_error(Cholesky::new(&Entries::stencil(12, 3.0, 0.0).csr::<f64>()), Singular, &["`Lu`"]);
    assert_error(
        Lu::new(&regular.map(|i, j, a| if [i, j] == [7, 8] { NAN } else { a }).csr::<f64>()),
        Singular,
        &["(7, 8)"],
    );
    assert_error(Lu::new(&Csr::from_triplets([2, 3], [(0, 0, 1.0)])?), Shape, &["square"]);
    assert_error(
        Lu::new(&regular.csr())?.solve(&Cpu::new(), &[1.0; 3], &mut [0.0; 144]),
        Shape,
        &["`b`"],
    );
    let empty = Csr::<f64>::from_triplets([0, 0], [])?;
    Cholesky::new(&empty)?.solve(&Cpu::new(), &[], &mut [])?;
    Lu::new(&empty)?.solve(&Cpu::new(), &[], &mut [])
}
