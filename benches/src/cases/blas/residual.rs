//! How far a factorisation or a solution is from its matrix.
//!
//! Both sides of the defining equation are applied to one vector, which takes n² operations. Any
//! right answer passes, whichever way it has broken a near-tie between pivots.

use anyhow::{Result, ensure};
use rayon::prelude::*;
use warpmath::{Complex64, Scalar};
use warpmath_runtime::widen;

use crate::peers::Order;

type Vector = Vec<Complex64>;

/// A batch of square or tall matrices on the host.
pub(super) struct Matrices<T> {
    pub entries: Vec<T>,
    pub m: usize,
    pub n: usize,
    pub order: Order,
}

impl<T: Scalar> Matrices<T> {
    fn at(&self, matrix: usize, row: usize, column: usize) -> Complex64 {
        let place = if self.order == Order::RowMajor {
            row * self.n + column
        } else {
            column * self.m + row
        };
        widen(self.entries[matrix * self.m * self.n + place])
    }

    /// `x` times the part of a matrix where `keep` holds for the row and the column.
    fn times(&self, matrix: usize, keep: fn(&usize, &usize) -> bool, x: &[Complex64]) -> Vector {
        let sum = |row| {
            let columns = (0..self.n).filter(|column| keep(&row, column));
            columns.map(|column| self.at(matrix, row, column) * x[column]).sum()
        };
        (0..self.m).map(sum).collect()
    }

    /// The largest error among these matrices, each relative to its norm. `rebuilt` multiplies a
    /// vector by what should equal the matrix with that number.
    fn worst(&self, rebuilt: impl Fn(usize, &[Complex64]) -> Result<Vector> + Sync) -> Result<f64> {
        let probe: Vector = (0..self.n).map(|j| Complex64::cis((j * j) as f64)).collect();
        let error = |(matrix, entries): (usize, &[T])| {
            let (got, expected) = (rebuilt(matrix, &probe)?, self.times(matrix, ALL, &probe));
            let difference: f64 = got.iter().zip(expected).map(|(a, b)| (a - b).norm_sqr()).sum();
            let size: f64 = entries.iter().map(|&entry| widen(entry).norm_sqr()).sum();
            let error = if difference == 0.0 { 0.0 } else { (difference / size).sqrt() };
            Ok(if error.is_nan() { f64::INFINITY } else { error })
        };
        let errors = self.entries.par_chunks(self.m * self.n).enumerate().map(error);
        errors.try_reduce(|| 0.0, |a, b| Ok(a.max(b)))
    }
}

const ALL: fn(&usize, &usize) -> bool = |_, _| true;
const LOWER: fn(&usize, &usize) -> bool = usize::ge;
const BELOW: fn(&usize, &usize) -> bool = usize::gt;
const UPPER: fn(&usize, &usize) -> bool = usize::le;

/// The residual of `P L U = A`, with zero-based pivots.
/// The multipliers must be those of partial pivoting.
pub(super) fn lu<T: Scalar>(
    a: &Matrices<T>,
    lu: &Matrices<T>,
    pivots: &[u32],
    statuses: &[u32],
) -> Result<f64> {
    // A complex pivot is the largest in |re| + |im|, which can be √2 times the modulus.
    let limit = 1.000_01 * (size_of::<T>() / size_of::<T::Real>()) as f64;
    let (m, n) = (a.m, a.n);
    a.worst(|matrix, x| {
        let zero = (0..n).position(|i| lu.at(matrix, i, i) == Complex64::ZERO);
        let status = statuses[matrix];
        ensure!(status as usize == zero.map_or(0, |i| i + 1), "a status is {status}");
        ensure!(
            !(0..m).any(|i| (0..i.min(n)).any(|j| lu.at(matrix, i, j).norm_sqr() > limit)),
            "a pivot is not the largest of its column"
        );
        let ux = lu.times(matrix, UPPER, x);
        let mut y: Vector =
            lu.times(matrix, BELOW, &ux).iter().zip(ux).map(|(a, b)| a + b).collect();
        for (row, &pivot) in pivots[matrix * n..][..n].iter().enumerate().rev() {
            ensure!((row..m).contains(&(pivot as usize)), "pivot {row} is {pivot}");
            y.swap(row, pivot as usize);
        }
        Ok(y)
    })
}

/// The residual of `L L^H = A`.
pub(super) fn cholesky<T: Scalar>(
    a: &Matrices<T>,
    l: &Matrices<T>,
    statuses: &[u32],
) -> Result<f64> {
    a.worst(|matrix, x| {
        ensure!(statuses[matrix] == 0, "a status is {}", statuses[matrix]);
        let sum = |j| (j..a.n).map(|i| l.at(matrix, i, j).conj() * x[i]).sum();
        Ok(l.times(matrix, LOWER, &(0..a.n).map(sum).collect::<Vector>()))
    })
}

/// The residual of `Q R = A`, in LAPACK's form.
pub(super) fn qr<T: Scalar>(a: &Matrices<T>, qr: &Matrices<T>, tau: &[T]) -> Result<f64> {
    a.worst(|matrix, x| {
        let mut y = qr.times(matrix, UPPER, x);
        for j in (0..a.n).rev() {
            let v = |i| if i == j { Complex64::ONE } else { qr.at(matrix, i, j) };
            let along: Complex64 = (j..a.m).map(|i| v(i).conj() * y[i]).sum();
            (j..a.m).for_each(|i| y[i] -= widen(tau[matrix * a.n + j]) * along * v(i));
        }
        Ok(y)
    })
}

/// The residual of `L X = B`.
pub(super) fn solution<T: Scalar>(
    b: &Matrices<T>,
    l: &Matrices<T>,
    x: &Matrices<T>,
) -> Result<f64> {
    b.worst(|matrix, probe| Ok(l.times(matrix, LOWER, &x.times(matrix, ALL, probe))))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn matrix(entries: [f64; 4]) -> Matrices<f64> {
        Matrices { entries: entries.into(), m: 2, n: 2, order: Order::RowMajor }
    }

    #[test]
    fn only_a_pivoted_lu_passes() -> Result<()> {
        let (a, right) = (matrix([1.0, 3.0, 2.0, 4.0]), matrix([2.0, 4.0, 0.5, 1.0]));
        assert!(lu(&a, &right, &[1, 1], &[0])? < 1e-15);
        assert!(lu(&a, &right, &[0, 1], &[0])? > 0.1);
        assert!(lu(&a, &matrix([2.0, 4.0, 0.5, f64::NAN]), &[1, 1], &[0])? > 0.1);
        assert!(lu(&a, &right, &[1, 1], &[1]).is_err());
        assert!(lu(&a, &matrix([1.0, 3.0, 2.0, -2.0]), &[0, 1], &[0]).is_err());
        Ok(())
    }
}
