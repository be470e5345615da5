//! Steps the heat equation in a square with cold edges, by the alternating-direction implicit (ADI)
//! method of Peaceman and Rachford. Each half step solves a tridiagonal system for every grid line.

use std::f64::consts::PI;

use warpmath::elementwise::{index, map, max};
use warpmath::prelude::*;

/// The points inside the square, along each side.
const N: usize = 62;
const STEPS: i32 = 5;
/// The time step over twice the square of the spacing. An explicit step would need 1/8 or less.
const R: f64 = 20.0;

fn main() -> warpmath::Result<()> {
    let dev = AnyDevice::auto()?;
    let angle = PI / (N + 1) as f64;
    // Both grids have the edges too, which stay zero.
    let (mut start, mut next) = (dev.zeros::<f64>([N + 2; 2])?, dev.zeros::<f64>([N + 2; 2])?);
    map(&dev, (), &mut start.slice_mut(s![1..=N, 1..=N])?, |()| {
        let wave = |axis| ((index(axis) + 1).cast::<f64>() * angle).sin();
        wave(0) * wave(1)
    })?;

    // One value stands for a whole diagonal of every system.
    let (off, diagonal) = (dev.upload(&[-R])?, dev.upload(&[1.0 + 2.0 * R])?);
    let (mut u, mut status) = (dev.upload(&start)?, dev.zeros(N)?);
    for axes in [[0, 1], [1, 0]].repeat(STEPS as usize) {
        // The half step is explicit along the first of these axes, and implicit along the second.
        let from = u.as_view().permute(&axes)?;
        let mut to = next.slice_mut(s![1..=N, 1..=N])?.permute(&axes)?;
        let [before, own, after] = [0, 1, 2].map(|first| from.slice(s![first..first + N, 1..=N]));
        map(&dev, (&before?, &own?, &after?), &mut to, |(before, own, after)| {
            own + (before - own * 2.0 + after) * R
        })?;
        linalg::gtsv(&dev, 1, &off, &diagonal, &off, &mut to, &mut status)?;
        std::mem::swap(&mut u, &mut next);
    }

    // The start is an eigenvector of the differences along both axes.
    let rate = 2.0 * R * (1.0 - angle.cos());
    let decay = ((1.0 - rate) / (1.0 + rate)).powi(2 * STEPS);
    let error = max(&dev, (&u, &start), |(u, start)| (u - start * decay).abs())?;
    println!("After {STEPS} steps the bump is {decay:.4} of its start, within {error:.1e}.");
    assert!(error < 1e-12);
    Ok(())
}
