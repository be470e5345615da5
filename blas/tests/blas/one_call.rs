//! The routines that return their results, as NumPy's do.

use warpmath_blas::device::ndarray::array;
use warpmath_blas::device::{Device, ErrorKind, Result};
use warpmath_test_support::{assert_error, hardware};

use crate::checks::*;
use crate::harness::Choice::{FormOfA, FormOfB};
use crate::harness::{Options, every_type, sample, sweep};

#[test]
fn matmul_returns_the_product() {
    sweep(every_type!(matmul), &[FormOfA, FormOfB], 3);
}

#[test]
fn solve_returns_the_solution() {
    sweep(every_type!(solve), &[FormOfA], 6);
}

#[test]
fn inv_returns_the_inverse() {
    sweep(every_type!(inv), &[FormOfA], 3);
}

#[test]
fn det_and_slogdet_match_a_plain_elimination() {
    sweep(every_type!(det), &[FormOfA], 3);
}

#[test]
fn lstsq_minimises_the_residual() {
    sweep(every_type!(lstsq), &[FormOfA], 3);
}

#[test]
fn lstsq_gives_the_shortest_solution_of_a_wide_system() {
    let mut cases = vec![];
    for routine in every_type!(least_norm) {
        for options in Options::all(&[FormOfA]) {
            cases.extend(
                [[1, 2, 1], [5, 12, 3], [40, 100, 2]]
                    .map(|sizes| routine.case(&[2], sizes).with(options).anyhow()),
            );
        }
    }
    sample(cases, 3);
}

#[test]
fn both_batches_broadcast() -> Result<()> {
    for dev in hardware() {
        let a = dev.upload(&array![[[[2.0]]], [[[4.0]]]])?;
        let b = dev.upload(&array![[[8.0]], [[16.0]], [[32.0]]])?;
        let product = warpmath_blas::matmul(&dev, &a, &b)?;
        assert_eq!(product.shape(), [2, 3, 1, 1]);
        assert_eq!(product.to_vec()?, [16.0, 32.0, 64.0, 32.0, 64.0, 128.0]);
        for x in [warpmath_blas::solve(&dev, &a, &b)?, warpmath_blas::lstsq(&dev, &a, &b)?] {
            assert_eq!(x.shape(), [2, 3, 1, 1]);
            assert_eq!(x.to_vec()?, [4.0, 8.0, 16.0, 2.0, 4.0, 8.0]);
        }
        assert_error(
            warpmath_blas::matmul(&dev, &dev.zeros::<f64>([4, 2, 2])?, &dev.zeros([5, 2, 2])?),
            ErrorKind::Shape,
            &["matmul", "[4]", "[5]"],
        );
    }
    Ok(())
}

#[test]
fn a_right_hand_side_with_one_axis_is_a_vector() -> Result<()> {
    for dev in hardware() {
        let a = dev.upload(&array![[[2.0, 0.0], [0.0, 4.0]], [[1.0, 1.0], [0.0, 2.0]]])?;
        let b = dev.upload(&[6.0, 8.0])?;
        for x in [warpmath_blas::solve(&dev, &a, &b)?, warpmath_blas::lstsq(&dev, &a, &b)?] {
            assert_eq!(x.to_ndarray()?, array![[3.0, 2.0], [2.0, 4.0]].into_dyn());
        }
    }
    Ok(())
}

#[test]
fn matmul_takes_a_vector_on_either_side() -> Result<()> {
    for dev in &hardware() {
        let a = dev.upload(&array![
            [[1.0, 2.0, 3.0], [4.0, 5.0, 6.0]],
            [[1.0, 0.0, 0.0], [0.0, 0.0, 1.0]]
        ])?;
        let (column, row) = (dev.upload(&[1.0, 10.0, 100.0])?, dev.upload(&[1.0, -1.0])?);
        assert_eq!(
            warpmath_blas::matmul(dev, &a, &column)?.to_ndarray()?,
            array![[321.0, 654.0], [1.0, 100.0]].into_dyn()
        );
        assert_eq!(
            warpmath_blas::matmul(dev, &row, &a)?.to_ndarray()?,
            array![[-3.0, -3.0, -3.0], [1.0, 0.0, -1.0]].into_dyn()
        );
        let product = warpmath_blas::matmul(dev, &column, &column)?;
        assert_eq!((product.shape(), product.item()?), (&[][..], 10_101.0));
        assert_error(warpmath_blas::matmul(dev, &a, &row), ErrorKind::Shape, &["matmul"]);
    }
    Ok(())
}
