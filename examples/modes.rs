//! The lowest vibration modes of a steel cantilever, from trilinear finite elements.
//!
//! The matrices are assembled on the device. LOBPCG then solves `K x = ω² M x`, with multigrid of the
//! stiffness as its preconditioner.

use std::f64::consts::TAU;

use warpmath::ndarray::{Array2, Array3};
use warpmath::prelude::*;
use warpmath::sparse::Assembly;
use warpmath::sparse_linalg::{Amg, Lobpcg};

/// The cubic elements along each axis, and their side in metres. The end at `x = 0` is clamped.
const ELEMENTS: [usize; 3] = [80, 4, 6];
const SIDE: f64 = 0.01;
const YOUNG: f64 = 200e9;
const POISSON: f64 = 0.3;
const DENSITY: f64 = 7850.0;
const MODES: usize = 6;

fn main() -> warpmath::Result<()> {
    let (dev, [length, width, height]) = (AnyDevice::auto()?, ELEMENTS);
    let plane = (width + 1) * (height + 1);
    let rows = 3 * length * plane;

    // The unknowns of each element's corners. Those at the clamped end have none.
    let elements = (0..length * width * height).map(|at| {
        let [x, y, z] = [at / (width * height), at / height % width, at % height];
        std::array::from_fn::<_, 24, _>(|local| {
            let [dx, dy, dz] = corner(local / 3);
            let node = ((x + dx) * (width + 1) + y + dy) * (height + 1) + z + dz;
            node.checked_sub(plane).map(|node| 3 * node + local % 3)
        })
    });
    let pairs = elements.flat_map(|unknowns| {
        (0..24 * 24).filter_map(move |at| {
            Some(((unknowns[at / 24]?, unknowns[at % 24]?), [at / 24, at % 24]))
        })
    });
    let assembly = Assembly::new(&dev, [rows; 2], pairs.clone().map(|(place, _)| place))?;
    let [stiffness, mass] = element_matrices().map(|element| {
        assembly
            .assemble(&dev.upload(&Vec::from_iter(pairs.clone().map(|(_, local)| element[local])))?)
    });
    let (stiffness, mass) = (stiffness?, mass?);

    // Three translations and three rotations would cost no energy without the clamp.
    let motions = Array3::from_shape_fn([rows / 3, 3, 6], |(node, axis, motion)| {
        let [x, y, z] =
            [node / plane, node % plane / (height + 1), node % (height + 1)].map(|at| at as f64);
        [[1., 0., 0., 0., z, -y], [0., 1., 0., -z, 0., x], [0., 0., 1., y, -x, 0.]][axis][motion]
    });
    let amg = Amg::with_near_null_space(&stiffness, 3, &motions.as_view().reshape([rows, 6])?)?;

    let (mut squares, mut shapes) = ([0.0; MODES], dev.zeros([rows, MODES])?);
    let report = Lobpcg::lowest(&stiffness.to_matrix()?)
        .mass(&mass.to_matrix()?)
        .preconditioner(&amg)
        .tolerance(1e-6)
        .solve(&dev, &mut squares, &mut shapes)?;
    println!("{rows} unknowns and {} iterations, on {}", report.iterations, dev.info().name);
    let frequencies = squares.map(|square: f64| square.sqrt() / TAU);
    println!("The lowest modes have {frequencies:.1?} Hz.");

    let [span, thickness] = [length, width].map(|count| count as f64 * SIDE);
    let beam = 1.8751f64.powi(2) / TAU * thickness / span.powi(2) * (YOUNG / 12.0 / DENSITY).sqrt();
    println!("Euler-Bernoulli theory gives {beam:.1} Hz for the first.");
    assert!((frequencies[0] / beam - 1.0).abs() < 0.03);
    Ok(())
}

fn corner(number: usize) -> [usize; 3] {
    [number / 4, number / 2 % 2, number % 2]
}

/// The stiffness and the mass of one cube, by Gauss's rule with two points along each axis.
fn element_matrices() -> [Array2<f64>; 2] {
    let shear = YOUNG / (2.0 + 2.0 * POISSON);
    let lame = 2.0 * shear * POISSON / (1.0 - 2.0 * POISSON);
    let [mut stiffness, mut mass] = [(); 2].map(|()| Array2::zeros([24, 24]));
    for point in
        (0..8).map(|point| corner(point).map(|side| 0.5 + (side as f64 - 0.5) / 3f64.sqrt()))
    {
        // The shape function of a corner at this point, and its gradient.
        let shape = |number: usize| {
            let ends = corner(number).map(|side| side as f64);
            let factors = [0, 1, 2].map(|axis| 1.0 - (point[axis] - ends[axis]).abs());
            let value: f64 = factors.iter().product();
            (value, [0, 1, 2].map(|axis| value / factors[axis] * (2.0 * ends[axis] - 1.0) / SIDE))
        };
        for (row, column) in (0..24 * 24).map(|at| (at / 24, at % 24)) {
            let ((u, g), (v, h), i, j) = (shape(row / 3), shape(column / 3), row % 3, column % 3);
            let (same, weight) = (f64::from(i == j), SIDE.powi(3) / 8.0);
            let dot: f64 = g.iter().zip(h).map(|(g, h)| g * h).sum();
            stiffness[[row, column]] +=
                weight * (lame * g[i] * h[j] + shear * (g[j] * h[i] + same * dot));
            mass[[row, column]] += weight * DENSITY * same * u * v;
        }
    }
    [stiffness, mass]
}
