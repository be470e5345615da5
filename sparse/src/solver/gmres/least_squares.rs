//! The least-squares problem of GMRES: the `y` that minimises `|beta e1 - H y|`. A QR factorisation
//! by Givens rotations is updated as the Hessenberg matrix `H` gains columns.

use warpmath_device::{Complex64, Result};

use crate::csr::reserve;
use crate::solver::cycles::ROUTINE;

#[derive(Default)]
pub(super) struct LeastSquares {
    /// The columns of the triangular factor of `H`, one after another.
    triangle: Vec<Complex64>,
    rotations: Vec<GivensRotation>,
    /// The rotated `beta e1`. Its last element is the residual.
    right_side: Vec<Complex64>,
    y: Vec<Complex64>,
    /// The largest norm of any column in this solve, which estimates the norm of the operator.
    pub largest: f64,
}

/// A minimiser over the first columns.
pub(super) struct Solution<'a> {
    pub y: &'a [Complex64],
    pub norm: f64,
    pub residual: f64,
}

#[derive(Clone, Copy)]
struct GivensRotation {
    cosine: Complex64,
    sine: f64,
}

impl GivensRotation {
    fn apply(self, [upper, lower]: [Complex64; 2]) -> [Complex64; 2] {
        [self.cosine.conj() * upper + self.sine * lower, self.cosine * lower - self.sine * upper]
    }
}

impl LeastSquares {
    /// Makes room for `columns` in all.
    pub fn reserve(&mut self, columns: usize) -> Result<()> {
        fn grow_to<T>(values: &mut Vec<T>, len: usize) -> Result<()> {
            reserve(ROUTINE, values, len.saturating_sub(values.len()))
        }
        grow_to(&mut self.triangle, columns.saturating_mul(columns + 1) / 2)?;
        grow_to(&mut self.rotations, columns)?;
        grow_to(&mut self.right_side, columns + 1)?;
        grow_to(&mut self.y, columns)
    }

    /// Drops all columns.
    pub fn restart(&mut self, beta: f64) {
        self.triangle.clear();
        self.rotations.clear();
        self.right_side.clear();
        self.right_side.push(beta.into());
    }

    pub fn len(&self) -> usize {
        self.rotations.len()
    }

    /// Adds a column, with `below` under its diagonal, and returns the norm of the residual. A
    /// column that is not finite, or depends on the others, is refused.
    pub fn push(&mut self, column: &[Complex64], below: f64) -> Result<Option<f64>> {
        let (first, last) = (self.triangle.len(), self.len());
        self.reserve(last + 1)?;
        self.triangle.extend(column);
        let column = &mut self.triangle[first..];
        for (row, rotation) in self.rotations.iter().enumerate() {
            [column[row], column[row + 1]] = rotation.apply([column[row], column[row + 1]]);
        }
        let pivot = column[last].norm().hypot(below);
        if !pivot.is_normal() {
            self.triangle.truncate(first);
            return Ok(None);
        }
        let rotation = GivensRotation { cosine: column[last] / pivot, sine: below / pivot };
        column[last] = pivot.into();
        self.largest = self.largest.max(norm(column));
        let [solved, residual] = rotation.apply([self.right_side[last], Complex64::ZERO]);
        self.right_side[last] = solved;
        self.right_side.push(residual);
        self.rotations.push(rotation);
        Ok(Some(residual.norm()))
    }

    /// How many of the first columns give the least bound on the true residual, if rounding adds
    /// `noise |y|` to it. Where `H` is singular but for rounding, the other columns promise a
    /// smaller residual only through a huge `y`.
    pub fn safe_columns(&mut self, noise: f64) -> usize {
        let (mut least, mut best, mut residual) = (f64::INFINITY, 0, 0.0_f64);
        for columns in (0..=self.len()).rev() {
            residual = residual.hypot(self.right_side[columns].norm());
            if residual > least {
                break;
            }
            let bound = residual + noise * self.substitute(columns);
            if bound <= least {
                (least, best) = (bound, columns);
            }
        }
        best
    }

    /// The least residual over the first `columns`.
    pub fn residual(&self, columns: usize) -> f64 {
        norm(&self.right_side[columns..])
    }

    pub fn solve(&mut self, columns: usize) -> Solution<'_> {
        let norm = self.substitute(columns);
        Solution { y: &self.y, norm, residual: self.residual(columns) }
    }

    /// Sets `y` to the minimiser over the first `columns`, and returns its norm.
    fn substitute(&mut self, columns: usize) -> f64 {
        self.y.clear();
        self.y.extend(&self.right_side[..columns]);
        for number in (0..columns).rev() {
            let column = &self.triangle[number * (number + 1) / 2..];
            self.y[number] /= column[number].re;
            let (above, known) = self.y.split_at_mut(number);
            above.iter_mut().zip(column).for_each(|(y, entry)| *y -= entry * known[0]);
        }
        norm(&self.y)
    }
}

fn norm(values: &[Complex64]) -> f64 {
    values.iter().map(Complex64::norm_sqr).sum::<f64>().sqrt()
}
