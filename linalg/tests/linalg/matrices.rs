//! Dense test matrices, and the measures of their decompositions. All their arithmetic is in complex f64.

use std::cmp::Ordering;

use warpmath_linalg::device::ndarray::{Array1, Array2, Array3, ArrayD, ArrayView2, Axis, stack};
use warpmath_linalg::device::{AnyDevice, Array, Complex64, Result, Scalar};
use warpmath_test_support::{Number, Random, RngExt, Target, random_complex};

pub type Matrix = Array2<Complex64>;

/// The limit of each of LAPACK's ratios, which are errors over the order times epsilon. LAPACK's own
/// tests allow 30 or more.
pub const MAX_RATIO: f64 = 6.0;

/// A type that the routines take.
pub trait Entry: Number + Scalar<Real: Number> {}
impl<T: Number + Scalar<Real: Number>> Entry for T {}

/// Calls a function that is generic over an [`Entry`] with each of them.
macro_rules! for_each_type {
    ($check:ident($($argument:expr),*)) => {{
        $check::<f32>($($argument),*)?;
        $check::<f64>($($argument),*)?;
        $check::<warpmath_linalg::device::Complex32>($($argument),*)?;
        $check::<warpmath_linalg::device::Complex64>($($argument),*)?;
    }};
}
pub(crate) use for_each_type;

/// The emulator takes only the first list, since it is slow.
pub fn affordable<T: Clone>(dev: &AnyDevice, few: &[T], more: &[T]) -> Vec<T> {
    if Target::of(dev) == Target::Emulator { few.to_vec() } else { [few, more].concat() }
}

/// Sets of `n` values that are hard for an iteration.
pub fn spectra<T: Entry>(random: &mut Random, n: usize) -> Vec<Vec<f64>> {
    let share = |i: usize| i as f64 / n.saturating_sub(1).max(1) as f64;
    let rules: [&dyn Fn(usize) -> f64; 9] = [
        &|_| 0.0,
        &|_| 1.0,
        &|i| 1.0 - share(i),
        &|i| T::EPS.powf(share(i)),
        &|i| T::EPS.powf(3.0 * share(i)),
        &|i| f64::from(i == 0),
        &|i| (i % 3) as f64,
        &|i| 1.0 + i as f64 * T::EPS,
        &|i| (i / 2) as f64 + (i % 2) as f64 * T::EPS.sqrt() / 15.0,
    ];
    let mut spectra = Vec::from_iter(rules.map(|rule| Vec::from_iter((0..n).map(rule))));
    spectra.push(Vec::from_iter((0..n).map(|_| random.random_range(0.0..1.0))));
    spectra
}

pub fn random_matrix<T: Entry>(random: &mut Random, sizes: [usize; 2]) -> Matrix {
    Matrix::from_shape_simple_fn(sizes, || T::rounded(random_complex(random)))
}

/// Random orthonormal columns, by the Gram-Schmidt process done twice.
pub fn orthonormal<T: Entry>(random: &mut Random, sizes: [usize; 2]) -> Matrix {
    let mut q = random_matrix::<T>(random, sizes);
    for j in 0..sizes[1] {
        let (done, mut rest) = q.view_mut().split_at(Axis(1), j);
        let mut column = rest.column_mut(0);
        for earlier in (0..2 * j).map(|i| done.column(i % j)) {
            let overlap: Complex64 = earlier.iter().zip(&column).map(|(a, b)| a.conj() * b).sum();
            column.scaled_add(-overlap, &earlier);
        }
        let norm = column.iter().map(Complex64::norm_sqr).sum::<f64>().sqrt();
        column.map_inplace(|entry| *entry /= norm);
    }
    q
}

pub fn adjoint(a: ArrayView2<Complex64>) -> Matrix {
    a.t().map(Complex64::conj)
}

/// `u diag(values) vh`
pub fn product(u: ArrayView2<Complex64>, values: &[f64], vh: ArrayView2<Complex64>) -> Matrix {
    (&u * &Array1::from_iter(values.iter().map(Complex64::from))).dot(&vh)
}

/// Matrices whose entries make the reduction do nothing, or give the iteration a hard start.
pub fn patterns<T: Entry>(random: &mut Random, sizes @ [m, n]: [usize; 2]) -> Vec<Matrix> {
    let (k, dense) = (m.min(n), random_matrix::<T>(random, sizes));
    let grade = |i: usize| T::EPS.powf(i as f64 / k as f64);
    let near = |i: usize, j: usize| f64::from(i.abs_diff(j) <= 1);
    let rules: [&dyn Fn(usize, usize) -> Complex64; 11] = [
        &|i, j| dense[[i, j]],
        &|_, _| 1.0.into(),
        &|i, j| f64::from(i == j + 1 || j == i + 1).into(),
        &|i, j| f64::from(j == i + 1).into(),
        &|i, j| f64::from(i + j + 1 == k).into(),
        &|i, j| dense[[i, j]] * f64::from(i == j),
        &|i, j| dense[[i, j]] * f64::from(i % 3 != 1 && j % 3 != 1),
        &|i, j| dense[[i, j]] * grade(i) * grade(j),
        &|i, j| dense[[i, j]] * near(i, j) * grade(k.saturating_sub(i.min(j) + 1)),
        // Wilkinson's matrix has pairs of values that agree to many digits.
        &|i, j| if i == j { (i as f64 - (k / 2) as f64).abs() } else { near(i, j) }.into(),
        &|i, j| (1.0 / (i + j + 1) as f64).into(),
    ];
    Vec::from_iter(rules.map(|rule| Matrix::from_shape_fn(sizes, |(i, j)| T::rounded(rule(i, j)))))
}

/// The matrices as one batch.
pub fn stacked<T: Entry>(matrices: &[Matrix]) -> Array3<T> {
    let views = Vec::from_iter(matrices.iter().map(|a| a.view()));
    stack(Axis(0), &views).unwrap().map(|entry| T::narrow(*entry))
}

/// The Hermitian matrix that has the lower triangle of `a`, as `T` stores it.
pub fn hermitian<T: Entry>(a: &Matrix) -> Matrix {
    Matrix::from_shape_fn(a.dim(), |(i, j)| match i.cmp(&j) {
        Ordering::Less => T::rounded(a[[j, i]].conj()),
        Ordering::Equal => T::rounded(a[[i, j]].re.into()),
        Ordering::Greater => T::rounded(a[[i, j]]),
    })
}

/// Hermitian matrices as one batch, with NaN in all that must not be read.
pub fn lower_triangles<T: Entry>(matrices: &[Matrix]) -> Array3<T> {
    let mut batch = stacked::<T>(matrices);
    for ((_, i, j), entry) in batch.indexed_iter_mut().filter(|((_, i, j), _)| i <= j) {
        *entry =
            T::narrow(Complex64::new(if i == j { entry.widen().re } else { f64::NAN }, f64::NAN));
    }
    batch
}

pub fn widened<T: Number>(array: &Array<T>) -> Result<ArrayD<Complex64>> {
    Ok(array.to_ndarray()?.map(|entry| entry.widen()))
}

/// The matrices of a batch with one axis.
pub fn unstacked<T: Number>(array: &Array<T>) -> Result<Vec<Matrix>> {
    let whole = widened(array)?;
    Ok(Vec::from_iter(whole.outer_iter().map(|a| a.into_owned().into_dimensionality().unwrap())))
}

/// The real vectors of a batch with one axis.
pub fn rows<T: Number>(array: &Array<T>) -> Result<Vec<Vec<f64>>> {
    let whole = widened(array)?;
    Ok(Vec::from_iter(whole.outer_iter().map(|row| Vec::from_iter(row.iter().map(|x| x.re)))))
}

/// The 1-norm, or infinity if an entry is NaN.
pub fn norm(a: &Matrix) -> f64 {
    let sums = a.columns().into_iter().map(|column| column.iter().map(|x| x.norm()).sum::<f64>());
    sums.map(|sum| if sum.is_nan() { f64::INFINITY } else { sum }).fold(0.0, f64::max)
}

/// LAPACK's ratio for the distance of `got` from `expected`.
pub fn ratio<T: Entry>(got: &Matrix, expected: &Matrix) -> f64 {
    let order = expected.nrows().max(expected.ncols()).max(1) as f64;
    norm(&(got - expected)) / norm(expected).max(f64::MIN_POSITIVE) / (order * T::EPS)
}

/// Checks that the columns of `q` are orthonormal.
#[track_caller]
pub fn assert_orthonormal<T: Entry>(q: &Matrix, case: &str) {
    let error = norm(&(adjoint(q.view()).dot(q) - Matrix::eye(q.ncols())));
    assert!(error <= MAX_RATIO * q.nrows() as f64 * T::EPS, "{case}: off by {error:e}");
}

/// Checks that in each column the first entry within 1% of the largest is real and positive.
#[track_caller]
pub fn assert_oriented(q: ArrayView2<Complex64>, case: &str) {
    for column in q.columns() {
        let largest = column.iter().map(|entry| entry.norm()).fold(0.0, f64::max);
        // The range of thresholds allows for rounding.
        let pivots = [0.9899, 0.99].map(|share| column.iter().find(|x| x.norm() > share * largest));
        assert!(pivots.iter().flatten().any(|x| x.re > 0.0 && x.im == 0.0), "{case}: {column}");
    }
}

/// Checks sorted values, each to a few rounding errors of the largest.
#[track_caller]
pub fn assert_values<T: Entry>(got: &[f64], expected: &[f64], order: usize, case: &str) {
    let largest = expected.iter().fold(0.0, |most: f64, value| most.max(value.abs()));
    let tolerance = MAX_RATIO * (order as f64 + 2.0).sqrt() * T::EPS * largest;
    assert_eq!(got.len(), expected.len(), "{case}");
    for (got, expected) in got.iter().zip(expected) {
        assert!((got - expected).abs() <= tolerance, "{case}: {got:e} is not {expected:e}");
    }
}

/// Powers of two that take a matrix of moderate entries far toward overflow and underflow.
pub fn scales<T: Entry>() -> [f64; 4] {
    let exponents = if T::EPS < 1e-10 { [500, -500, 1015, -990] } else { [60, -60, 120, -95] };
    exponents.map(|exponent| 2f64.powi(exponent))
}

/// Two batches: `a` once for each of the [`scales`], and `a` times each of them.
pub fn plain_and_scaled<T: Entry>(a: &Matrix) -> [Array3<T>; 2] {
    [[1.0; 4], scales::<T>()].map(|scales| stacked(&scales.map(|scale| a.map(|x| x * scale))))
}

/// Checks that the values of the two batches of [`plain_and_scaled`] differ by exactly the scales.
pub fn assert_scaled<T: Entry>(plain: &Array<T::Real>, scaled: &Array<T::Real>) -> Result<()> {
    for ((got, plain), scale) in rows(scaled)?.iter().zip(rows(plain)?).zip(scales::<T>()) {
        assert_eq!(*got, Vec::from_iter(plain.iter().map(|value| value * scale)));
    }
    Ok(())
}
