//! The scratch of one group of matrices.

use std::cell::Cell;

use warpmath_simt::{Float, Warp};

use super::matrix::{Matrix, Vector};
use super::qr_iteration::Condensed;
use crate::decomposition::problem::Shape;

/// How a group's matrices lie in registers.
#[derive(Clone, Copy)]
pub(super) struct Geometry {
    pub shape: Shape,
    pub lanes: usize,
    /// The registers of a number: 2 if it is complex.
    pub parts: usize,
    pub is_spread: bool,
}

impl Geometry {
    /// The matrices of a group.
    pub fn matrices(self) -> usize {
        if self.is_spread { 1 } else { self.lanes }
    }

    /// The numbers of a column with so many `rows`.
    pub fn height(self, rows: usize) -> usize {
        if self.is_spread { rows.div_ceil(self.lanes) } else { rows }
    }

    /// The registers from one column to the next. An odd height keeps a row out of one set of the cache.
    fn pitch(self, rows: usize) -> usize {
        (self.height(rows) | 1).saturating_mul(self.parts)
    }

    /// The registers of each part of a [`Workspace`], in the order of its fields.
    #[inline]
    fn sizes(self) -> [usize; 10] {
        let (Shape { rows, columns: n, .. }, parts) = (self.shape, self.parts);
        let left = self.pitch(rows).saturating_mul(self.shape.left_columns());
        let right = self.pitch(n).saturating_mul(self.shape.right_columns());
        let cholesky = if self.shape.has_b { left } else { 0 };
        let product = if n == 0 { 0 } else { self.height(rows).saturating_mul(parts) };
        [left, right, cholesky, product, n * parts, n * parts, n, n + 1, 2 * n, 2 * n]
    }

    pub fn registers(self) -> usize {
        self.sizes().into_iter().fold(0, usize::saturating_add)
    }
}

#[derive(Clone, Copy)]
pub(super) struct Workspace<'a, T, W, const COMPLEX: bool> {
    pub warp: W,
    pub shape: Shape,
    /// It holds the matrix, then the left reflectors, and then the left vectors.
    pub left: Matrix<'a, T, W, COMPLEX>,
    /// It holds the right reflectors, and then the right vectors.
    pub right: Matrix<'a, T, W, COMPLEX>,
    /// It holds `B`, and then its Cholesky factor.
    pub cholesky: Matrix<'a, T, W, COMPLEX>,
    /// The product of the matrix and a reflector's vector.
    pub product: Vector<'a, T, W, COMPLEX>,
    /// The factors of the left and of the right reflectors.
    pub taus: [Vector<'a, T, W, COMPLEX>; 2],
    /// It holds the diagonal of the reduced matrix, then the values, and then what the goal makes of them.
    pub diagonal: Vector<'a, T, W, false>,
    /// Entry `i` couples rows `i - 1` and `i` of the reduced matrix, so both ends are zero. Once the
    /// matrix is diagonal, it is the place of value and vector `i` in the output.
    pub off_diagonal: Vector<'a, T, W, false>,
    rotations: [Vector<'a, T, W, false>; 2],
}

impl<'a, T: Float, W: Warp, const COMPLEX: bool> Workspace<'a, T, W, COMPLEX> {
    #[inline(always)]
    pub fn new(warp: W, geometry: Geometry, mut memory: &'a [Cell<T>]) -> Self {
        let Geometry { shape, lanes, parts, is_spread } = geometry;
        let mut vectors = [Vector { warp, cells: memory, is_spread: false }; _];
        for (vector, registers) in vectors.iter_mut().zip(geometry.sizes()) {
            (vector.cells, memory) = memory.split_at(registers * lanes);
        }
        let [
            left,
            right,
            cholesky,
            product,
            left_taus,
            right_taus,
            diagonal,
            off_diagonal,
            left_rotations,
            right_rotations,
        ] = vectors;
        let matrix = |entries, rows: usize, columns| Matrix {
            entries: Vector { is_spread, ..entries },
            rows,
            columns,
            len: geometry.height(rows).saturating_mul(parts * lanes),
            pitch: geometry.pitch(rows).saturating_mul(lanes),
        };
        Self {
            warp,
            shape,
            left: matrix(left, shape.rows, shape.left_columns()),
            right: matrix(right, shape.columns, shape.right_columns()),
            cholesky: matrix(cholesky, shape.rows, if shape.has_b { shape.columns } else { 0 }),
            product: Vector { is_spread, ..product },
            taus: [left_taus, right_taus],
            diagonal: diagonal.as_real(),
            off_diagonal: off_diagonal.as_real(),
            rotations: [left_rotations.as_real(), right_rotations.as_real()],
        }
    }

    #[inline(always)]
    pub fn condensed(&self) -> Condensed<'a, T, W> {
        let Self { diagonal, off_diagonal, rotations, .. } = *self;
        let vectors = [self.left.as_real(), self.right.as_real()];
        Condensed { diagonal, off_diagonal, rotations, vectors }
    }
}
