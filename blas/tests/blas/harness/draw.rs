//! Random matrices. All are complex; a real type keeps their real parts.

use warpmath_blas::device::Complex64;
use warpmath_test_support::{Random, RngExt};

use crate::reference::{Matrix, NAN};

pub fn pick<T: Copy>(random: &mut Random, choices: &[T]) -> T {
    choices[random.random_range(0..choices.len())]
}

/// Both parts from -1 to 1.
fn entry(random: &mut Random) -> Complex64 {
    let bits: u64 = random.random();
    Complex64::new(f64::from(bits as i32), f64::from((bits >> 32) as i32)) / 2_147_483_647.0
}

pub fn general(random: &mut Random, shape: [usize; 2]) -> Matrix {
    Matrix::from_fn(shape, |_, _| entry(random))
}

pub fn unset(_: &mut Random, shape: [usize; 2]) -> Matrix {
    Matrix::from_fn(shape, |_, _| NAN)
}

/// For an argument that is multiplied by `factor`, and must not be read if that is zero.
pub fn unread_if_zero(factor: Complex64) -> fn(&mut Random, [usize; 2]) -> Matrix {
    if factor == Complex64::ZERO { unset } else { general }
}

/// Well conditioned, as are its triangles. The diagonal is near the unit circle, so that the
/// determinant stays in range.
pub fn well_conditioned(random: &mut Random, shape: [usize; 2]) -> Matrix {
    let scale = 0.25 / (shape[0].max(shape[1]) as f64).sqrt();
    Matrix::from_fn(shape, |i, j| {
        let z = entry(random);
        if i == j {
            Complex64::new(1.0 + 0.25 * z.re, 0.4 * z.im) * pick(random, &[1.0, -1.0])
        } else {
            z * scale
        }
    })
}

/// Either triangle, with a real diagonal, is that of a positive definite matrix or of its factor.
pub fn positive(random: &mut Random, shape: [usize; 2]) -> Matrix {
    let matrix = well_conditioned(random, shape);
    matrix.map(|i, j, z| if i == j { (2.0 * z.re.abs()).into() } else { z })
}

/// Swaps as `getrf` gives them.
pub fn swaps(random: &mut Random, [n, _]: [usize; 2]) -> Matrix {
    Matrix::from_fn([n, 1], |i, _| (random.random_range(i..n) as f64).into())
}
