//! Model problems, and residuals that the host computes.

use warpmath_runtime::{narrow, widen};
use warpmath_sparse_linalg::device::ndarray::{Array1, Array2, array};
use warpmath_sparse_linalg::device::{Complex64, Scalar};
use warpmath_sparse_linalg::sparse::Csr;

#[derive(Clone, Copy, PartialEq)]
pub enum Boundary {
    Dirichlet,
    Neumann,
}

/// Finite volumes on a grid of this `shape`. A face has the harmonic mean of the conductivities of
/// its cells, each of which is given for a cell and an axis. An axis of one cell has no faces.
pub fn diffusion(
    shape: [usize; 3],
    boundary: Boundary,
    conductivity: impl Fn([usize; 3], usize) -> f64,
) -> Csr<f64> {
    let (strides, rows) = ([shape[1] * shape[2], shape[2], 1], shape.iter().product());
    let cell = |row: usize| [0, 1, 2].map(|axis| row / strides[axis] % shape[axis]);
    let row_of = |row: usize| {
        let mut entries = [(row, row, 0.0); 7];
        for (axis, step) in
            (0..3).filter(|&axis| shape[axis] > 1).flat_map(|axis| [(axis, -1), (axis, 1)])
        {
            let own = conductivity(cell(row), axis);
            if cell(row)[axis].wrapping_add_signed(step) < shape[axis] {
                let other = row.wrapping_add_signed(step * strides[axis] as isize);
                let face = 2.0 / (own.recip() + conductivity(cell(other), axis).recip());
                entries[3usize.wrapping_add_signed(step * (3 - axis as isize))] =
                    (row, other, -face);
                entries[3].2 += face;
            } else if boundary == Boundary::Dirichlet {
                entries[3].2 += own;
            }
        }
        entries.into_iter().filter(|entry| entry.2 != 0.0)
    };
    Csr::from_triplets([rows; 2], (0..rows).flat_map(row_of)).unwrap()
}

pub fn poisson(shape: [usize; 3]) -> Csr<f64> {
    diffusion(shape, Boundary::Dirichlet, |_, _| 1.0)
}

/// Linear tetrahedra, six to a cube, with a Poisson ratio of 0.3. The nodes of the first plane are
/// left out if it `is_clamped`. Returns the stiffness and the six rigid motions.
pub fn elasticity(cubes: [usize; 3], is_clamped: bool) -> (Csr<f64>, Array2<f64>) {
    let (lambda, mu, [_, height, depth]) =
        (0.3 / (1.3 * 0.4), 1.0 / 2.6, cubes.map(|count| count + 1));
    let (skipped, mut entries) = (usize::from(is_clamped) * height * depth, Vec::new());
    let strides = [height * depth, depth, 1];
    let cubes_at = (0..cubes[0]).flat_map(|x| {
        (0..cubes[1]).flat_map(move |y| (0..cubes[2]).map(move |z| (x * height + y) * depth + z))
    });
    for corner in cubes_at {
        for path in [[0, 1, 2], [0, 2, 1], [1, 0, 2], [1, 2, 0], [2, 0, 1], [2, 1, 0]] {
            // The vertices lie along a path of edges, so each gradient is a difference of two axes.
            let axis =
                |step: usize| Array1::from_shape_fn(3, |k| f64::from(path.get(step) == Some(&k)));
            let vertices = [0usize, 1, 2, 3].map(|step| {
                let node = corner + path[..step].iter().map(|&axis| strides[axis]).sum::<usize>();
                (node.checked_sub(skipped), axis(step.wrapping_sub(1)) - axis(step))
            });
            for ((p, g), (q, h)) in
                vertices.iter().flat_map(|one| vertices.iter().map(move |other| (one, other)))
            {
                let (Some(p), Some(q)) = (p, q) else { continue };
                for (i, j) in (0..9).map(|at| (at / 3, at % 3)) {
                    let energy =
                        lambda * g[i] * h[j] + mu * (g[j] * h[i] + f64::from(i == j) * g.dot(h));
                    entries.push((3 * p + i, 3 * q + j, energy / 6.0));
                }
            }
        }
    }
    let rows = 3 * ((cubes[0] + 1) * strides[0] - skipped);
    let motions = Array2::from_shape_fn([rows, 6], |(row, motion)| {
        let node = row / 3 + skipped;
        let [x, y, z] =
            [node / strides[0], node / depth % height, node % depth].map(|at| at as f64);
        array![[1., 0., 0., 0., z, -y], [0., 1., 0., -z, 0., x], [0., 0., 1., y, -x, 0.]]
            [[row % 3, motion]]
    });
    (Csr::from_triplets([rows; 2], entries).unwrap(), motions)
}

/// The matrix in another type. A complex one is turned by small phases, which keep its eigenvalues.
pub fn converted<T: Scalar>(a: &Csr<f64>) -> Csr<T> {
    let twist = if size_of::<T>() == size_of::<T::Real>() { 0.0 } else { 0.01 };
    let phase = |row: usize| Complex64::cis(twist * (row % 3) as f64);
    Csr::from_triplets(
        a.shape(),
        a.triplets().map(|(i, j, value)| (i, j, narrow(phase(i) * phase(j).conj() * value))),
    )
    .unwrap()
}

pub fn times<T: Scalar>(a: &Csr<T>, x: &[T]) -> Vec<Complex64> {
    let mut y = vec![Complex64::ZERO; a.shape()[0]];
    a.triplets().for_each(|(i, j, value)| y[i] += widen(value) * widen(x[j]));
    y
}

pub fn norm(values: impl IntoIterator<Item = Complex64>) -> f64 {
    values.into_iter().fold(0.0, |norm, value| norm.hypot(value.norm()))
}

/// Calls a function with each device but the emulator, in each of the four types.
macro_rules! in_every_type {
    ($check:ident) => {{
        use warpmath_sparse_linalg::device::{Complex32, Complex64};
        warpmath_test_support::on_hardware("f32", &$check::<f32>);
        warpmath_test_support::on_hardware("f64", &$check::<f64>);
        warpmath_test_support::on_hardware("c64", &$check::<Complex32>);
        warpmath_test_support::on_hardware("c128", &$check::<Complex64>);
    }};
}
pub(crate) use in_every_type;
