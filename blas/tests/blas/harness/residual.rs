//! Scaled residuals, as in the tests of the reference BLAS and of LAPACK.

use warpmath_blas::Triangle;
use warpmath_blas::device::Complex64;
use warpmath_test_support::{RngExt, seeded};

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
    let probe = probe_for(sum);
    let residual = difference(sum, terms, probe.as_ref());
    let scale =
        total(sum, terms, probe.as_ref(), Matrix::magnitudes, |scalar| scalar.l1_norm().into());
    for (place, (error, scale)) in residual.entries.iter().zip(&scale.entries).enumerate() {
        let ratio = error.l1_norm() / (eps * scale.re);
        let (row, column) = (place / residual.columns, place % residual.columns);
        assert!(
            *error == Complex64::ZERO || ratio < THRESHOLD,
            "the scaled residual is {ratio:.3e} in row {row}, {}",
            if probe.is_some() { "probed".into() } else { format!("column {column}") }
        );
    }
}

/// Holds the Frobenius norm of `sum - terms` to the norms that went into it.
#[track_caller]
pub fn assert_normwise(eps: f64, sum: &Matrix, terms: &[Term]) {
    let error = difference(sum, terms, probe_for(sum).as_ref()).norm();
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
    let residual = difference(sum, terms, None);
    let scale = total(sum, terms, None, Matrix::magnitudes, |scalar| scalar.l1_norm().into());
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
    let bits = |z: &Complex64| [z.re.to_bits(), z.im.to_bits()];
    assert!(got.entries.iter().map(bits).eq(expected.entries.iter().map(bits)), "{what} differs");
}

#[track_caller]
pub fn assert_only_written_in(triangle: Triangle, after: &Matrix, before: &Matrix) {
    let rest = |matrix: &Matrix| {
        matrix.map(|i, j, z| if is_in(triangle, i, j) { Complex64::ZERO } else { z })
    };
    assert_same_bits("the other triangle", &rest(after), &rest(before));
}

/// A column of signs. Multiplying by it first makes a check quadratic in the size.
pub fn probe(len: usize) -> Matrix {
    let mut random = seeded(len as u64);
    Matrix::from_fn([len, 1], |_, _| Complex64::from(if random.random() { 1.0 } else { -1.0 }))
}

fn probe_for(sum: &Matrix) -> Option<Matrix> {
    (sum.columns > 4 && sum.entries.len() > 300).then(|| probe(sum.columns))
}

fn difference(sum: &Matrix, terms: &[Term], probe: Option<&Matrix>) -> Matrix {
    total(sum, terms, probe, Matrix::clone, |scalar| -scalar)
}

/// `(sum + terms) probe`, with each matrix and scalar passed through a function first.
fn total(
    sum: &Matrix,
    terms: &[Term],
    probe: Option<&Matrix>,
    matrix: fn(&Matrix) -> Matrix,
    scalar: fn(Complex64) -> Complex64,
) -> Matrix {
    let product = |factors: &[&Matrix]| {
        let from_the_right = factors.iter().copied().chain(probe).rev().map(matrix);
        from_the_right.reduce(|product, factor| factor.times(&product)).unwrap()
    };
    let terms = terms.iter().filter(|term| term.0 != Complex64::ZERO);
    terms.fold(product(&[sum]), |total, term| total.plus(scalar(term.0), &product(term.1)))
}
