//! Zero factors, huge batches and broadcasting.

use warpmath_blas::device::ndarray::{array, s};
use warpmath_blas::device::{AsView, Device, Result};
use warpmath_blas::*;
use warpmath_test_support::{devices, hardware, random_reals, seeded};

use crate::checks;
use crate::harness::{case, check_on};

#[test]
fn a_zero_beta_does_not_read_the_output() -> Result<()> {
    for dev in devices() {
        let mut c = dev.full([5, 7], f64::NAN)?;
        gemm(&dev, 1.0, &dev.full([5, 3], 1.0)?, &dev.full([3, 7], 1.0)?, 0.0, &mut c)?;
        assert_eq!(c.to_vec()?, [3.0; 35]);
    }
    Ok(())
}

#[test]
fn a_zero_alpha_or_inner_length_only_scales_the_output() -> Result<()> {
    for dev in devices() {
        let (a, mut c) = (dev.full([3, 3], f64::NAN)?, dev.full([3, 3], 2.0)?);
        gemm(&dev, 0.0, &a, &a, 1.5, &mut c)?;
        let (tall, flat) = (a.slice(s![.., ..0])?, a.slice(s![..0, ..])?);
        gemm(&dev, f64::INFINITY, &tall, &flat, 2.0, &mut c)?;
        assert_eq!(c.to_vec()?, [6.0; 9]);
    }
    Ok(())
}

#[test]
fn no_routine_reads_its_factors_when_alpha_is_zero() -> Result<()> {
    let (side, triangle, diagonal) = (Side::Left, Triangle::Lower, Diagonal::Stored);
    for dev in &hardware() {
        for n in [3, 70] {
            let (a, x) = (dev.full([n, n], f64::NAN)?, dev.full(n, f64::NAN)?);
            let (mut c, mut y) = (dev.full([n, n], 1.0)?, dev.full(n, 1.0)?);
            axpy(dev, 0.0, &x, &mut y)?;
            gemv(dev, 0.0, &a, &x, 2.0, &mut y)?;
            symv(dev, triangle, 0.0, &a, &x, 3.0, &mut y)?;
            assert_eq!(y.to_vec()?, vec![6.0; n]);

            ger(dev, 0.0, &x, &x, &mut c)?;
            gemm(dev, 0.0, &a, &a, 2.0, &mut c)?;
            symm(dev, side, triangle, 0.0, &a, &a, 3.0, &mut c)?;
            syrk(dev, triangle, 0.0, &a, 1.0, &mut c)?;
            assert_eq!(c.to_vec()?, vec![6.0; n * n]);

            for routine in [trmm, trsm] {
                let mut b = dev.full([n, n], f64::NAN)?;
                routine(dev, side, triangle, diagonal, 0.0, &a, &mut b)?;
                assert_eq!(b.to_vec()?, vec![0.0; n * n]);
            }
        }
    }
    Ok(())
}

#[test]
fn scal_multiplies_even_by_zero() -> Result<()> {
    for dev in hardware() {
        let mut x = dev.upload(&[1.0, f64::NAN, f64::INFINITY])?;
        scal(&dev, 0.0, &mut x)?;
        let x = x.to_vec()?;
        assert!(x[0] == 0.0 && x[1].is_nan() && x[2].is_nan(), "{x:?}");
    }
    Ok(())
}

#[test]
fn a_batch_may_exceed_the_second_axis_of_a_grid() {
    for dev in devices() {
        check_on(&dev, &[case(&checks::gemm::<f64>, &[100_000], [1; 3])]);
    }
}

#[test]
fn a_broadcast_operand_acts_as_its_copies_would() -> Result<()> {
    // Small whole numbers, so that the order of the sums does not matter.
    let whole =
        |shape: &[usize]| random_reals::<f64>(&mut seeded(1), shape).mapv(|x| (8.0 * x).round());
    for dev in &hardware() {
        for n in [4, 70] {
            let (one, many) = (dev.upload(&whole(&[n, n]))?, dev.upload(&whole(&[5, n, n]))?);
            let repeated = one.as_view().broadcast([5, n, n])?;
            let copies = dev.upload(&repeated)?;
            for shared in [one.as_view(), repeated] {
                assert!(
                    matmul(dev, &shared, &many)?.to_vec()?
                        == matmul(dev, &copies, &many)?.to_vec()?
                );
                assert!(
                    matmul(dev, &many, &shared)?.to_vec()?
                        == matmul(dev, &many, &copies)?.to_vec()?
                );
            }
        }
    }
    Ok(())
}

#[test]
fn the_cpu_takes_slices_and_ndarray_arrays_in_place() -> Result<()> {
    let (a, mut y) = (array![[1.0, 2.0], [3.0, 4.0]], [0.0; 2]);
    gemv(&device::Cpu::new(), 1.0, &a.t(), &[1.0, 10.0][..], 0.0, &mut y)?;
    assert_eq!(y, [31.0, 42.0]);
    Ok(())
}
