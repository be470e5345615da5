//! Dense matrices of chosen rank, condition and scale, and the orders at which they are tried.

use warpmath_blas::device::ndarray::Array3;
use warpmath_blas::device::{AnyDevice, Array, Complex64, Device};
use warpmath_test_support::{
    Random, RngExt, Target, assert_none_fails, catch_panic, devices, seeded,
};

use super::{BlasScalar, general};
use crate::reference::{Matrix, ONE};

/// A device, a size of matrix and of batch, and a seeded generator.
pub struct Bench<'a> {
    pub dev: &'a AnyDevice,
    pub n: usize,
    pub count: usize,
    pub random: Random,
}

/// A check in f32, f64 and both complex types.
macro_rules! in_every_type {
    ($check:ident) => {{
        use warpmath_blas::device::{Complex32, Complex64};
        [$check::<f32>, $check::<f64>, $check::<Complex32>, $check::<Complex64>]
    }};
}
pub(crate) use in_every_type;

/// Runs each check at orders from one in registers to a blocked one, alone and in a batch.
pub fn at_each_order(checks: [fn(&mut Bench); 4]) {
    for dev in &devices() {
        let in_all_types = |sizes: &[[usize; 2]]| {
            Vec::from_iter(sizes.iter().flat_map(|&size| (0..4).map(move |kind| (kind, size))))
        };
        let cases = match Target::of(dev) {
            Target::Cpu => in_all_types(&[[2, 1], [2, 35], [3, 19], [7, 1], [20, 5], [70, 2]]),
            Target::Gpu => in_all_types(&[[3, 19], [12, 5], [70, 2]]),
            Target::Emulator => vec![(3, [3, 19]), (0, [36, 2])],
        };
        assert_none_fails(dev, 12, &cases, |&(kind, [n, count])| {
            let bench = &mut Bench { dev, n, count, random: seeded((n * 4 + kind) as u64) };
            let problem = catch_panic(|| checks[kind](bench)).err()?;
            Some(format!("type {kind}, {count} of order {n}: {problem}"))
        });
    }
}

impl Bench<'_> {
    /// Entries from -1 to 1, which are real if `T` is.
    pub fn general<T: BlasScalar>(&mut self, shape: [usize; 2]) -> Matrix {
        rounded::<T>(&general(&mut self.random, shape))
    }

    /// `U Σ Vᴴ`, where the unitary factors are products of reflections. It is not rounded to `T`.
    pub fn with_singular_values<T: BlasScalar>(
        &mut self,
        shape: [usize; 2],
        value: impl Fn(usize) -> f64,
    ) -> Matrix {
        let mut a = Matrix::identity(shape).map(|i, _, z| z * value(i));
        for _ in 0..2 * shape[0].min(shape[1]).min(12) {
            let v = self.general::<T>([a.rows, 1]);
            let factor = -2.0 / v.norm().powi(2);
            a = a.plus(factor.into(), &v.times(&v.adjoint().times(&a))).adjoint();
        }
        a
    }

    /// Singular values that fall from 1 to `1 / condition`, evenly in their logarithm.
    pub fn with_condition<T: BlasScalar>(&mut self, shape: [usize; 2], condition: f64) -> Matrix {
        let last = (shape[0].min(shape[1]) - 1) as f64;
        self.with_singular_values::<T>(shape, |i| condition.powf(-(i as f64).min(last) / last))
    }

    /// Powers of two with exponents up to `fraction` of the largest that `T` has.
    pub fn scales<T: BlasScalar>(&mut self, len: usize, fraction: f64) -> Vec<f64> {
        let most = (fraction * f64::from(max_exponent::<T>())) as i32;
        Vec::from_iter((0..len).map(|_| 2f64.powi(self.random.random_range(-most..=most))))
    }

    /// A batch of what `draw` makes.
    pub fn batch<R>(&mut self, mut draw: impl FnMut(&mut Self) -> R) -> Vec<R> {
        Vec::from_iter((0..self.count).map(|_| draw(self)))
    }

    pub fn upload<T: BlasScalar>(&self, matrices: &[Matrix]) -> Array<T> {
        let shape = [matrices.len(), matrices[0].rows, matrices[0].columns];
        let entries = Array3::from_shape_fn(shape, |(k, i, j)| T::narrow(matrices[k][[i, j]]));
        self.dev.upload(&entries).unwrap()
    }
}

pub fn download<T: BlasScalar>(batch: &Array<T>) -> Vec<Matrix> {
    let (entries, &[count, m, n]) = (batch.to_vec().unwrap(), batch.shape()) else {
        panic!("a batch has three axes")
    };
    let matrix = |k: usize| Matrix::from_fn([m, n], |i, j| entries[(k * m + i) * n + j].widen());
    Vec::from_iter((0..count).map(matrix))
}

pub fn max_exponent<T: BlasScalar>() -> i32 {
    if T::EPS == f64::EPSILON { 1023 } else { 127 }
}

pub fn rounded<T: BlasScalar>(a: &Matrix) -> Matrix {
    a.map(|_, _, z| T::rounded(z))
}

/// Each entry times the scales of its row and its column. A missing scale is 1.
pub fn with_scales(a: &Matrix, rows: &[f64], columns: &[f64]) -> Matrix {
    a.map(|i, j, z| z * *rows.get(i).unwrap_or(&1.0) * *columns.get(j).unwrap_or(&1.0))
}

pub fn reciprocals(scales: &[f64]) -> Vec<f64> {
    Vec::from_iter(scales.iter().map(|scale| scale.recip()))
}

/// Holds the Frobenius norm of the difference to `tolerance` times that of `expected`.
#[track_caller]
pub fn assert_near(what: &str, got: &Matrix, expected: &Matrix, tolerance: f64) {
    let error = got.plus(-ONE, expected).norm() / expected.norm();
    assert!(error <= tolerance, "{what}: the error is {error:.3e}, above {tolerance:.3e}");
}

/// `value 2^exponent`, for exponents beyond those of one `f64`.
pub fn shifted(value: Complex64, exponent: i32) -> Complex64 {
    value * 2f64.powi(exponent / 2) * 2f64.powi(exponent - exponent / 2)
}
