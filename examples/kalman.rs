//! Tracks 100,000 targets in a plane, each with a sensor of its own quality and a Kalman filter.
//!
//! A state is a position and a velocity. The sensor sees the position, so the measurement matrix is
//! only a slice. No step waits for the device or allocates.

use warpmath::blas::{Triangle, gemm, gemv, potrf, potrs, solve};
use warpmath::elementwise::{map, sum, update};
use warpmath::ndarray::{Array2, array};
use warpmath::prelude::*;
use warpmath::rand::{Normal, Philox, Uniform};

const TARGETS: usize = 100_000;
const STEPS: usize = 20;
/// The standard deviation of the noise that each step adds to each part of a state.
const PROCESS_NOISE: f64 = 0.05;

fn main() -> warpmath::Result<()> {
    let dev = AnyDevice::auto()?;
    let zeros = |shape: &[usize]| dev.zeros::<f64>([&[TARGETS], shape].concat());
    let (mut random, normal) = (Philox::new(1), Normal::new(0.0, 1.0)?);
    let identity = dev.upload(&Array2::<f64>::eye(4))?;
    let motion = dev.upload(&array![
        [1.0, 0.0, 0.1, 0.0],
        [0.0, 1.0, 0.0, 0.1],
        [0.0, 0.0, 1.0, 0.0],
        [0.0, 0.0, 0.0, 1.0]
    ])?;
    // The standard deviation of each sensor's noise, and each target's true state.
    let (mut sigma, mut truth) = (zeros(&[1])?, zeros(&[4])?);
    random.fill(&dev, &Uniform::new(0.1, 2.0)?, &mut sigma)?;
    random.fill(&dev, &normal, &mut truth)?;

    // The estimate, and its covariance.
    let (mut x, mut p) = (zeros(&[4])?, zeros(&[4, 4])?);
    dev.copy(&identity, &mut p)?;
    let (mut next, mut fp, mut z) = (zeros(&[4])?, zeros(&[4, 4])?, zeros(&[2])?);
    let (mut s, mut hp, mut gain) = (zeros(&[2, 2])?, zeros(&[2, 4])?, zeros(&[2, 4])?);
    let mut status = dev.zeros(TARGETS)?;
    for _ in 0..STEPS {
        // The targets move, and the sensors measure.
        random.fill(&dev, &normal, &mut next)?;
        gemv(&dev, 1.0, &motion, &truth, PROCESS_NOISE, &mut next)?;
        std::mem::swap(&mut truth, &mut next);
        random.fill(&dev, &normal, &mut z)?;
        update(&dev, (&truth.slice(s![.., ..2])?, &sigma), &mut z, |(position, sigma), z| {
            position + sigma * z
        })?;

        // Predict: x = F x, P = F P Fᵀ + Q
        gemv(&dev, 1.0, &motion, &x, 0.0, &mut next)?;
        std::mem::swap(&mut x, &mut next);
        gemm(&dev, 1.0, &motion, &p, 0.0, &mut fp)?;
        dev.copy(&identity, &mut p)?;
        gemm(&dev, 1.0, &fp, &motion.matrix_transpose(), PROCESS_NOISE * PROCESS_NOISE, &mut p)?;

        // The gain: S = H P Hᵀ + R, Kᵀ = S⁻¹ H P
        let (corner, sigmas) = (p.slice(s![.., ..2, ..2])?, sigma.slice(s![.., .., NewAxis])?);
        let inputs = (&corner, &sigmas, &identity.slice(s![..2, ..2])?);
        map(&dev, inputs, &mut s, |(p, sigma, one)| p + sigma * sigma * one)?;
        map(&dev, &p.slice(s![.., ..2, ..])?, (&mut hp, &mut gain), |p| (p, p))?;
        potrf(&dev, Triangle::Lower, &mut s, &mut status)?;
        potrs(&dev, Triangle::Lower, &s, &mut gain)?;

        // Correct: x += K (z - H x), P -= K H P
        update(&dev, &x.slice(s![.., ..2])?, &mut z, |x, z| z - x)?;
        gemv(&dev, 1.0, &gain.matrix_transpose(), &z, 1.0, &mut x)?;
        gemm(&dev, -1.0, &gain.matrix_transpose(), &hp, 1.0, &mut p)?;
    }

    assert!(status.to_vec()?.iter().all(|&status| status == 0), "S is positive definite");

    // If P is the covariance of the error e, then eᵀ P⁻¹ e has a mean of 4 and a variance of 8.
    update(&dev, &truth, &mut x, |truth, x| x - truth)?;
    let error = x.into_shape([TARGETS, 4, 1])?;
    let mean = sum(&dev, (&error, &solve(&dev, &p, &error)?), |(a, b)| a * b)? / TARGETS as f64;
    println!(
        "After {STEPS} steps of {TARGETS} filters the mean normalised error is {mean:.3} of 4."
    );
    assert!((mean - 4.0).abs() < 4.0 * (8.0 / TARGETS as f64).sqrt());
    Ok(())
}
