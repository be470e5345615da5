//! Aligns 100,000 sets of points with noisy, rotated and shifted copies of them, by Kabsch's algorithm.
//!
//! The best rotation is the orthogonal factor of the sets' covariance, which one SVD of 3 x 3 gives.

use warpmath::blas::{gemm, matmul};
use warpmath::elementwise::{Reduce, index, map, reduce, sum, update};
use warpmath::prelude::*;
use warpmath::rand::{Normal, Philox};
use warpmath::{Array, Result};

const SETS: usize = 100_000;
const POINTS: usize = 12;
const NOISE: f64 = 0.01;

fn main() -> Result<()> {
    let dev = AnyDevice::auto()?;
    let mut random = Philox::new(1);
    let mut normal = |rows: usize| {
        let mut values = dev.zeros::<f64>([SETS, rows, 3])?;
        random.fill(&dev, &Normal::new(0.0, 1.0)?, &mut values).map(|()| values)
    };
    // Each row is a point.
    let (mut from, mut to) = (normal(POINTS)?, normal(POINTS)?);
    gemm(&dev, 1.0, &from, &nearest_rotation(&dev, &normal(3)?)?, NOISE, &mut to)?;
    update(&dev, &normal(1)?, &mut to, |shift, point| point + shift)?;

    for points in [&mut from, &mut to] {
        let mut total = dev.zeros([SETS, 3])?;
        reduce(&dev, Reduce::Sum, &[1], &*points, &mut total, |point| point)?;
        let total = total.into_shape([SETS, 1, 3])?;
        update(&dev, &total, points, |total, point| point - total / POINTS as f64)?;
    }
    let rotation = nearest_rotation(&dev, &matmul(&dev, &from.matrix_transpose(), &to)?)?;

    gemm(&dev, -1.0, &from, &rotation, 1.0, &mut to)?;
    // The fit takes 6 of each set's degrees of freedom.
    let noise = (sum(&dev, &to, |miss| miss * miss)? / (SETS * (3 * POINTS - 6)) as f64).sqrt();
    println!("The {SETS} aligned sets differ by a noise of {noise:.5}, and {NOISE} was added.");
    assert!((noise / NOISE - 1.0).abs() < 0.01);
    Ok(())
}

/// The nearest matrix to each of `a` that is orthogonal and is no reflection.
fn nearest_rotation(dev: &AnyDevice, a: &Array<f64>) -> Result<Array<f64>> {
    let (u, _, vh) = linalg::svd(dev, a)?;
    let sign = linalg::det(dev, &matmul(dev, &u, &vh)?)?.into_shape([SETS, 1, 1])?;
    // Reversing the vector of the smallest value turns a reflection into a rotation at the least cost.
    let mut turned = dev.zeros(u.shape())?;
    map(dev, (&u, &sign), &mut turned, |(u, sign)| (index(2).eq(2) & sign.lt(0.0)).select(-u, u))?;
    matmul(dev, &turned, &vh)
}
