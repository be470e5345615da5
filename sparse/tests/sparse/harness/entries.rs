//! A matrix as a list of entries, and its products in double-double arithmetic.

use warpmath_runtime::narrow;
use warpmath_sparse::Csr;
use warpmath_sparse::device::{Complex64, Scalar};
use warpmath_test_support::ExactComplex;

use super::Values;

#[derive(Clone)]
pub struct Entries {
    pub shape: [usize; 2],
    /// Each place at most once.
    pub list: Vec<(usize, usize, Complex64)>,
}

/// An element of a result, and the error that it may have in units of epsilon.
pub struct Expected {
    pub value: Complex64,
    slack: f64,
}

impl Entries {
    pub fn diagonal(values: impl IntoIterator<Item = Complex64>) -> Self {
        let list = Vec::from_iter(values.into_iter().enumerate().map(|(i, value)| (i, i, value)));
        Self { shape: [list.len(); 2], list }
    }

    /// Convection and diffusion on a square grid, by five points.
    pub fn stencil(side: usize, centre: f64, wind: f64) -> Self {
        let mut a = Self::diagonal(vec![centre.into(); side * side]);
        let left = (0..side * side).filter(|i| i % side > 0).map(|i| (i, i - 1, 0.0));
        for (i, j, wind) in left.chain((side..side * side).map(|i| (i, i - side, wind))) {
            a.list.extend([(i, j, (-1.0 - wind).into()), (j, i, (wind - 1.0).into())]);
        }
        a
    }

    pub fn csr<T: Scalar>(&self) -> Csr<T> {
        Csr::from_triplets(self.shape, self.list.iter().map(|&(i, j, a)| (i, j, narrow(a))))
            .unwrap()
    }

    pub fn map(&self, value: impl Fn(usize, usize, Complex64) -> Complex64) -> Self {
        let list = self.list.iter().map(|&(i, j, a)| (i, j, value(i, j, a))).collect();
        Self { shape: self.shape, list }
    }

    pub fn filter(&self, keep: impl Fn(usize, usize) -> bool) -> Self {
        let list = self.list.iter().copied().filter(|&(i, j, _)| keep(i, j)).collect();
        Self { shape: self.shape, list }
    }

    pub fn transposed(&self) -> Self {
        let list = self.list.iter().map(|&(i, j, a)| (j, i, a)).collect();
        Self { shape: [self.shape[1], self.shape[0]], list }
    }

    /// `alpha A x + beta y`, for row-major vectors or blocks.
    pub fn product(&self, [alpha, beta]: [Complex64; 2], x: &Values, y: &Values) -> Vec<Expected> {
        let (k, x) = (x.shape().get(1).copied().unwrap_or(1), x.as_slice().unwrap());
        let mut sums = vec![(ExactComplex::default(), 0.0, 0.0_f64); y.len()];
        for &(i, j, a) in &self.list {
            for ((sum, size, terms), &x) in sums[i * k..][..k].iter_mut().zip(&x[j * k..]) {
                *sum = *sum + ExactComplex::from(a) * x.into();
                *size += a.l1_norm() * x.l1_norm();
                *terms += 1.0;
            }
        }
        let finish = |((sum, size, terms), &y): ((ExactComplex, f64, f64), &Complex64)| {
            let y = if beta == Complex64::ZERO { beta } else { y };
            let size = alpha.l1_norm() * size + beta.l1_norm() * y.l1_norm();
            let value = (sum * alpha.into() + ExactComplex::from(beta) * y.into()).rounded();
            // The roundings of a sum add up like a random walk.
            Expected { value, slack: (4.0 + terms.sqrt() / 2.0) * size }
        };
        sums.into_iter().zip(y).map(finish).collect()
    }

    /// `|b - A x| / |b|`, at any scale.
    pub fn relative_residual(&self, b: &Values, x: &Values) -> f64 {
        let residual = self.product([-Complex64::ONE, Complex64::ONE], x, b);
        let grow = |norm: f64, value: Complex64| norm.hypot(value.norm());
        residual.iter().map(|r| r.value).fold(0.0, grow) / b.iter().copied().fold(0.0, grow)
    }
}

/// Where the expected value is not finite, `poisoned` judges the result.
#[track_caller]
pub fn assert_close(
    got: &Values,
    expected: &[Expected],
    eps: f64,
    poisoned: &dyn Fn(Complex64) -> bool,
) {
    assert_eq!(got.len(), expected.len());
    for (at, (&got, &Expected { value, slack })) in got.iter().zip(expected).enumerate() {
        let bound = slack * eps;
        let good = if value.is_finite() { (got - value).l1_norm() <= bound } else { poisoned(got) };
        assert!(good, "element {at} is {got}; expected {value} within {bound:e}");
    }
}
