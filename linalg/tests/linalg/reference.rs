//! References that owe nothing to the library. All their arithmetic is in complex f64.

use warpmath_linalg::device::Complex64;
use warpmath_linalg::device::ndarray::Array2;

/// The entries of each row of a matrix, with their columns. Entries in one place add up.
pub type Rows = Vec<Vec<(usize, Complex64)>>;

/// The least change of any row, relative to its 1-norm, that makes `x` an exact solution. It is
/// infinite if `x` is not finite.
pub fn backward_error(rows: &Rows, x: &[Complex64], b: &[Complex64]) -> f64 {
    if !x.iter().all(|x| x.is_finite()) {
        return f64::INFINITY;
    }
    let largest = x.iter().map(|x| x.norm()).fold(f64::MIN_POSITIVE, f64::max);
    let error = |(row, b): (&Vec<(usize, Complex64)>, &Complex64)| {
        let norm: f64 = row.iter().map(|(_, entry)| entry.norm()).sum();
        let product: Complex64 =
            row.iter().map(|(column, entry)| entry.unscale(norm) * x[*column]).sum();
        (product - b.unscale(norm)).norm() / largest
    };
    rows.iter().zip(b).map(error).fold(0.0, f64::max)
}

/// The solution by Gauss-Jordan elimination of the dense matrix.
pub fn dense_solve(rows: &Rows, b: &[Complex64]) -> Vec<Complex64> {
    let n = b.len();
    let mut matrix = vec![vec![Complex64::ZERO; n + 1]; n];
    for ((dense, row), b) in matrix.iter_mut().zip(rows).zip(b) {
        row.iter().for_each(|(column, entry)| dense[*column] += entry);
        dense[n] = *b;
    }
    for column in 0..n {
        let size = |row: &usize| matrix[*row][column].norm();
        let best = (column..n).max_by(|a, b| size(a).total_cmp(&size(b))).unwrap();
        matrix.swap(column, best);
        let pivot =
            Vec::from_iter(matrix[column].iter().map(|entry| entry / matrix[column][column]));
        for row in &mut matrix {
            let factor = row[column];
            row.iter_mut().zip(&pivot).for_each(|(entry, pivot)| *entry -= factor * pivot);
        }
        matrix[column] = pivot;
    }
    matrix.iter().map(|row| row[n]).collect()
}

/// The singular values in descending order, by Hestenes's one-sided Jacobi method.
pub fn singular_values(a: &Array2<Complex64>) -> Vec<f64> {
    let a = if a.nrows() < a.ncols() { a.t() } else { a.view() };
    let mut columns = Vec::from_iter(a.columns().into_iter().map(|column| column.to_vec()));
    let square = |column: &[Complex64]| column.iter().map(Complex64::norm_sqr).sum::<f64>();
    let floor = a.iter().map(Complex64::norm_sqr).sum::<f64>() * f64::EPSILON.powi(3);
    let mut has_rotated = true;
    while std::mem::take(&mut has_rotated) {
        for (i, j) in (0..a.ncols()).flat_map(|j| (0..j).map(move |i| (i, j))) {
            let [x, y] = columns.get_disjoint_mut([i, j]).unwrap();
            let overlap: Complex64 = x.iter().zip(&*y).map(|(x, y)| x.conj() * y).sum();
            let [xx, yy] = [square(x), square(y)];
            if overlap.norm() <= 4.0 * f64::EPSILON * (xx * yy).sqrt() + floor {
                continue;
            }
            let (sine, cosine) = ((2.0 * overlap.norm() / (xx - yy)).atan() / 2.0).sin_cos();
            let sine = overlap.unscale(overlap.norm()) * sine;
            for (x, y) in x.iter_mut().zip(y) {
                (*x, *y) = (*x * cosine + *y * sine.conj(), *y * cosine - *x * sine);
            }
            has_rotated = true;
        }
    }
    let mut values = Vec::from_iter(columns.iter().map(|column| square(column).sqrt()));
    values.sort_by(|a, b| b.total_cmp(a));
    values
}
