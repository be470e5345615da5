//! Scaled residuals, as in the tests of the reference BLAS and of LAPACK. Every product is worked
//! out in full, so a single wrong entry shows at any size.

use warpmath_blas::Triangle;
use warpmath_blas::device::Complex64;
use warpmath_test_support::{catch_panic, same_bits, seeded};

use super::general;
use crate::reference::{Matrix, is_in};

const THRESHOLD: f64 = 30.0;

/// A scalar times a product of matrices. If the scalar is zero, the matrices are not read.
pub type Term<'a> = (Complex64, &'a [&'a Matrix]);

/// Holds `error` to the threshold, in units of `eps * scale`. NaN fails.
#[track_caller]
pub fn assert_small(what: &str, error: f64, eps: f64, scale: f64) {
    let is_small = scale.is_finite() && error <= THRESHOLD * eps * scale;
    assert!(is_small, "{what}: the scaled residual is {:.3e}", error / (eps * scale));
}

/// Holds each entry of `sum - terms` to the magnitudes that went into it.
#[track_caller]
pub fn assert_entrywise(eps: f64, sum: &Matrix, terms: &[Term]) {
    let (residual, scale) = (difference(sum, terms), magnitudes(sum, terms));
    for (place, (error, scale)) in residual.entries.iter().zip(&scale.entries).enumerate() {
        let ratio = error.l1_norm() / (eps * scale.re);
        let (row, column) = (place / residual.columns, place % residual.columns);
        assert!(
            *error == Complex64::ZERO || ratio < THRESHOLD,
            "the scaled residual is {ratio:.3e} in row {row}, column {column}"
        );
    }
}

/// Holds the Frobenius norm of `sum - terms` to the norms that went into it.
#[track_caller]
pub fn assert_normwise(eps: f64, sum: &Matrix, terms: &[Term]) {
    let error = difference(sum, terms).norm();
    let size = |(scalar, factors): &Term| {
        factors.iter().fold(scalar.norm(), |size, factor| size * factor.norm())
    };
    assert_small("in norm", error, eps, sum.norm() + terms.iter().map(size).sum::<f64>());
}

/// Allows one rounding to a format of `narrow_eps`, after sums in `f32`.
#[track_caller]
pub fn assert_rounded_once(narrow_eps: f64, sum: &Matrix, terms: &[Term]) {
    /// Below this, `f16` is subnormal and its spacing stops shrinking.
    const SMALLEST_NORMAL: f64 = 1.0 / 16384.0;
    let (residual, scale) = (difference(sum, terms), magnitudes(sum, terms));
    for ((got, error), scale) in sum.entries.iter().zip(&residual.entries).zip(&scale.entries) {
        let half_a_step =
            got.re.abs().max(SMALLEST_NORMAL).log2().floor().exp2() * narrow_eps / 2.0;
        assert_small(
            "beyond one rounding",
            error.re.abs() - half_a_step,
            f32::EPSILON.into(),
            scale.re,
        );
    }
}

#[track_caller]
pub fn assert_same_bits(what: &str, got: &Matrix, expected: &Matrix) {
    assert!(same_bits(&got.entries, &expected.entries), "{what} differs");
}

#[track_caller]
pub fn assert_only_written_in(triangle: Triangle, after: &Matrix, before: &Matrix) {
    let rest = |matrix: &Matrix| {
        matrix.map(|i, j, z| if is_in(triangle, i, j) { Complex64::ZERO } else { z })
    };
    assert_same_bits("the other triangle", &rest(after), &rest(before));
}

/// `sum - terms`
fn difference(sum: &Matrix, terms: &[Term]) -> Matrix {
    total(sum, terms, Matrix::clone, |scalar| -scalar)
}

/// For each entry of `sum - terms`, the sum of the magnitudes of all that went into it.
fn magnitudes(sum: &Matrix, terms: &[Term]) -> Matrix {
    total(sum, terms, Matrix::magnitudes, |scalar| scalar.l1_norm().into())
}

/// `sum + terms`, with each matrix and scalar passed through a function first.
fn total(
    sum: &Matrix,
    terms: &[Term],

    matrix: fn(&Matrix) -> Matrix,
    scalar: fn(Complex64) -> Complex64,
) -> Matrix {
    let product = |factors: &[&Matrix]| {
        let from_the_right = factors.iter().copied().rev().map(matrix);
        from_the_right.reduce(|product, factor| factor.times(&product)).unwrap()
    };
    let terms = terms.iter().filter(|term| term.0 != Complex64::ZERO);
    terms.fold(product(&[sum]), |total, term| total.plus(scalar(term.0), &product(term.1)))
}

#[test]
fn one_wrong_entry_of_a_large_product_is_seen() {
    let (random, eps) = (&mut seeded(0), f64::from(f32::EPSILON));
    let (a, b) = (general(random, [257, 131]), general(random, [131, 259]));
    let (product, terms) = (a.times(&b), [(Complex64::ONE, &[&a, &b][..])]);
    assert_entrywise(eps, &product, &terms);
    let spoiled = product.map(|i, j, z| if [i, j] == [200, 258] { z + 1e-3 } else { z });
    let message = catch_panic(|| assert_entrywise(eps, &spoiled, &terms)).unwrap_err();
    assert!(message.ends_with("in row 200, column 258"), "{message}");
}
