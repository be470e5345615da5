//! The scratch of one group of matrices.

use std::cell::Cell;

use warpmath_simt::{Float, Warp};

use super::matrix::{Matrix, Vector};
use super::qr_iteration::Condensed;
use crate::decomposition::problem::{A, Shape};
use crate::decomposition::tuning::MAX_FIXED_ORDER;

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
    #[inline]
    pub fn matrices(self) -> usize {
        if self.is_spread { 1 } else { self.lanes }
    }

    /// The order, if the matrices suit the stages that are compiled for one.
    #[inline(always)]
    pub fn fixed_order(self) -> Option<usize> {
        let Shape { rows, columns, has_b, .. } = self.shape;
        let is_tiny = rows == columns && (2..=MAX_FIXED_ORDER).contains(&rows);
        (is_tiny && !has_b && !self.is_spread).then_some(rows)
    }

    /// The numbers of a column with so many `rows`.
    #[inline]
    pub fn height(self, rows: usize) -> usize {
        if self.is_spread { rows.div_ceil(self.lanes) } else { rows }
    }

    /// The registers from one column to the next. An odd height keeps a row out of one set of the cache.
    #[inline]
    fn pitch(self, rows: usize) -> usize {
        (self.height(rows) | 1).saturating_mul(self.parts)
    }

    /// The registers of each part of a [`Workspace`], in the order of its fields.
    #[inline(always)]
    fn sizes(self) -> [usize; 10] {
        let (Shape { rows, columns: n, .. }, parts) = (self.shape, self.parts);
        let left = self.pitch(rows).saturating_mul(self.shape.left_columns());
        // A fixed order has one layout for every goal.
        let right_columns = self.fixed_order().unwrap_or(self.shape.right_columns());
        let right = self.pitch(n).saturating_mul(right_columns);
        let cholesky = if self.shape.has_b { left } else { 0 };
        let product = if n == 0 { 0 } else { self.height(rows).saturating_mul(parts) };
        [left, right, cholesky, product, n * parts, n * parts, n, n + 1, 2 * n, 2 * n]
    }

    #[inline(always)]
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
    pub fn new(warp: W, geometry: Geometry, memory: &'a [Cell<T>]) -> Self {
        let Geometry { shape, lanes, parts, is_spread } = geometry;
        let mut rest = Vector { warp, cells: memory, is_spread: false };
        // A loop would keep the compiler from folding the sizes of a fixed order.
        let sizes = geometry.sizes();
        let (left, right) = (rest.split_off(sizes[0]), rest.split_off(sizes[1]));
        let (cholesky, product) = (rest.split_off(sizes[2]), rest.split_off(sizes[3]));
        let (left_taus, right_taus) = (rest.split_off(sizes[4]), rest.split_off(sizes[5]));
        let (diagonal, off_diagonal) = (rest.split_off(sizes[6]), rest.split_off(sizes[7]));
        let rotations = [rest.split_off(sizes[8]).as_real(), rest.split_off(sizes[9]).as_real()];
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
            rotations,
        }
    }

    /// Where an input is read to.
    #[inline(always)]
    pub fn input(&self, operand: usize) -> Matrix<'a, T, W, COMPLEX> {
        if operand == A { self.left } else { self.cholesky }
    }

    #[inline(always)]
    pub fn condensed(&self) -> Condensed<'a, T, W> {
        let Self { diagonal, off_diagonal, rotations, .. } = *self;
        let vectors = [self.left.as_real(), self.right.as_real()];
        Condensed { diagonal, off_diagonal, rotations, vectors }
    }
}
