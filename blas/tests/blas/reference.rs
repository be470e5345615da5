//! Linear algebra by its definitions, in `Complex64` on the host.

use std::ops::Index;

use warpmath_blas::device::Complex64;
use warpmath_blas::{Diagonal, Triangle};

pub const NAN: Complex64 = Complex64::new(f64::NAN, f64::NAN);
pub const ONE: Complex64 = Complex64::ONE;
pub const ZERO: Complex64 = Complex64::ZERO;

/// Row-major. A vector is a column, and a scalar is 1 x 1.
#[derive(Clone, Debug, PartialEq)]
pub struct Matrix {
    pub rows: usize,
    pub columns: usize,
    pub entries: Vec<Complex64>,
}

impl Index<[usize; 2]> for Matrix {
    type Output = Complex64;

    #[inline]
    fn index(&self, [i, j]: [usize; 2]) -> &Complex64 {
        &self.entries[i * self.columns + j]
    }
}

pub fn is_in(triangle: Triangle, i: usize, j: usize) -> bool {
    if triangle == Triangle::Lower { i >= j } else { i <= j }
}

/// Adds pairwise: a running sum of many positive terms is less exact than what it is to judge.
pub fn sum(terms: &[Complex64], term: fn(&Complex64) -> f64) -> f64 {
    if terms.len() <= 16 {
        return terms.iter().map(term).sum();
    }
    let (left, right) = terms.split_at(terms.len() / 2);
    sum(left, term) + sum(right, term)
}

impl Matrix {
    /// The rows and columns that stand for zero, one or two axes.
    pub fn shape_for(core: &[usize]) -> [usize; 2] {
        [0, 1].map(|axis| core.get(axis).copied().unwrap_or(1))
    }

    pub fn from_fn(
        [rows, columns]: [usize; 2],
        mut entry: impl FnMut(usize, usize) -> Complex64,
    ) -> Self {
        let mut entries = Vec::with_capacity(rows * columns);
        for i in 0..rows {
            entries.extend((0..columns).map(|j| entry(i, j)));
        }
        Self { rows, columns, entries }
    }

    pub fn identity(shape: [usize; 2]) -> Self {
        Self::from_fn(shape, |i, j| if i == j { ONE } else { ZERO })
    }

    pub fn scalar(&self) -> Complex64 {
        self.entries[0]
    }

    pub fn indices(&self) -> Vec<usize> {
        self.entries.iter().map(|z| z.re as usize).collect()
    }

    pub fn diagonal(&self) -> impl Iterator<Item = Complex64> {
        (0..self.rows.min(self.columns)).map(|i| self[[i, i]])
    }

    pub fn map(&self, mut entry: impl FnMut(usize, usize, Complex64) -> Complex64) -> Self {
        Self::from_fn([self.rows, self.columns], |i, j| entry(i, j, self[[i, j]]))
    }

    pub fn column(&self, j: usize) -> Self {
        Self::from_fn([self.rows, 1], |i, _| self[[i, j]])
    }

    /// The top left corner.
    pub fn corner(&self, shape: [usize; 2]) -> Self {
        Self::from_fn(shape, |i, j| self[[i, j]])
    }

    pub fn transpose(&self) -> Self {
        Self::from_fn([self.columns, self.rows], |i, j| self[[j, i]])
    }

    pub fn adjoint(&self) -> Self {
        Self::from_fn([self.columns, self.rows], |i, j| self[[j, i]].conj())
    }

    pub fn magnitudes(&self) -> Self {
        self.map(|_, _, z| z.l1_norm().into())
    }

    pub fn scaled(&self, factor: Complex64) -> Self {
        self.map(|_, _, z| if factor == ZERO { ZERO } else { factor * z })
    }

    /// The Frobenius norm.
    pub fn norm(&self) -> f64 {
        sum(&self.entries, Complex64::norm_sqr).sqrt()
    }

    pub fn plus(&self, factor: Complex64, other: &Self) -> Self {
        assert_eq!([self.rows, self.columns], [other.rows, other.columns]);
        self.map(|i, j, z| z + factor * other[[i, j]])
    }

    pub fn times(&self, other: &Self) -> Self {
        assert_eq!(self.columns, other.rows);
        let mut product = Self::from_fn([self.rows, other.columns], |_, _| ZERO);
        let len = other.columns.max(1);
        for (i, sums) in product.entries.chunks_mut(len).enumerate() {
            for (p, row) in other.entries.chunks(len).enumerate() {
                let factor = self[[i, p]];
                sums.iter_mut().zip(row).for_each(|(sum, entry)| *sum += factor * entry);
            }
        }
        product
    }

    /// Keeps one triangle, and puts `other` in the rest and `unit` on a unit diagonal.
    pub fn masked(
        &self,
        triangle: Triangle,
        diagonal: Diagonal,
        [other, unit]: [Complex64; 2],
    ) -> Self {
        self.map(|i, j, z| match is_in(triangle, i, j) {
            true if i == j && diagonal == Diagonal::Unit => unit,
            true => z,
            false => other,
        })
    }

    pub fn triangular(&self, triangle: Triangle, diagonal: Diagonal) -> Self {
        self.masked(triangle, diagonal, [ZERO, ONE])
    }

    /// The matrix with its rows swapped as `getrf` reports.
    pub fn swapped(&self, pivots: &[usize]) -> Self {
        let mut order = Vec::from_iter(0..self.rows);
        pivots.iter().enumerate().for_each(|(i, &pivot)| order.swap(i, pivot));
        self.map(|i, j, _| self[[order[i], j]])
    }

    /// L and U from the form in which `getrf` leaves them.
    pub fn lower_and_upper(&self) -> [Self; 2] {
        let steps = self.rows.min(self.columns);
        [
            self.corner([self.rows, steps]).triangular(Triangle::Lower, Diagonal::Unit),
            self.corner([steps, self.columns]).triangular(Triangle::Upper, Diagonal::Stored),
        ]
    }

    /// Gaussian elimination with the first largest `|re| + |im|` as the pivot.
    pub fn lu(&self) -> (Self, Vec<usize>) {
        let (mut a, mut pivots, n) = (self.clone(), vec![], self.columns);
        for step in 0..self.rows.min(n) {
            let size = |i| a[[i, step]].l1_norm();
            let pivot =
                (step..a.rows).fold(step, |best, i| if size(i) > size(best) { i } else { best });
            pivots.push(pivot);
            (0..n).for_each(|j| a.entries.swap(step * n + j, pivot * n + j));
            if a[[step, step]] == ZERO {
                continue;
            }
            for i in step + 1..a.rows {
                let multiplier = a[[i, step]] / a[[step, step]];
                a.entries[i * n + step] = multiplier;
                for j in step + 1..n {
                    a.entries[i * n + j] = a[[i, j]] - multiplier * a[[step, j]];
                }
            }
        }
        (a, pivots)
    }

    /// The determinant, given LU factors.
    pub fn determinant(&self, pivots: &[usize]) -> Complex64 {
        self.diagonal().enumerate().map(|(i, z)| if pivots[i] == i { z } else { -z }).product()
    }

    /// Householder vector `step` of QR factors.
    pub fn reflector(&self, step: usize) -> Self {
        Self::from_fn([self.rows, 1], |i, _| {
            if i > step { self[[i, step]] } else { f64::from(i == step).into() }
        })
    }

    /// `Q b`, or `Q^H b`, given QR factors.
    pub fn reflect(&self, tau: &Self, is_adjoint: bool, b: &Self) -> Self {
        (0..tau.rows).fold(b.clone(), |b, turn| {
            let step = if is_adjoint { turn } else { tau.rows - 1 - turn };
            let tau = if is_adjoint { tau.entries[step].conj() } else { tau.entries[step] };
            let v = self.reflector(step);
            let overlaps = v.adjoint().times(&b);
            b.map(|i, j, z| z - tau * v.entries[i] * overlaps.entries[j])
        })
    }
}

/// Says whether mirroring conjugates.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Symmetry {
    Symmetric,
    Hermitian,
}

impl Symmetry {
    pub fn mirror(self, matrix: &Matrix) -> Matrix {
        if self == Self::Hermitian { matrix.adjoint() } else { matrix.transpose() }
    }

    /// The matrix that one triangle stands for.
    pub fn whole(self, triangle: Triangle, half: &Matrix) -> Matrix {
        let mirrored = self.mirror(half);
        half.map(|i, j, z| match is_in(triangle, i, j) {
            true if i == j && self == Self::Hermitian => z.re.into(),
            true => z,
            false => mirrored[[i, j]],
        })
    }

    /// One triangle, with `filler` in all that must not be read.
    pub fn half(self, triangle: Triangle, filler: Complex64, whole: &Matrix) -> Matrix {
        whole.map(|i, j, z| match is_in(triangle, i, j) {
            true if i == j && self == Self::Hermitian => Complex64::new(z.re, filler.im),
            true => z,
            false => filler,
        })
    }
}
