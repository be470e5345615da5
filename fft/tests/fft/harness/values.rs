//! Test data is always `Complex64`, and is narrowed on its way to a device.

use std::fmt::Debug;

use warpmath_fft::device::ndarray::ArrayD;
use warpmath_fft::device::{Complex, Complex64, f16};
use warpmath_test_support::{Number, RngExt, seeded};

pub type Values = ArrayD<Complex64>;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Precision {
    F16,
    F32,
    F64,
}

impl Precision {
    fn of<T: Number>() -> Self {
        match T::EPS {
            1e-4.. => Self::F16,
            1e-8.. => Self::F32,
            _ => Self::F64,
        }
    }
    pub fn round(self, value: Complex64) -> Complex64 {
        match self {
            Self::F16 => Complex::<f16>::rounded(value),
            Self::F32 => Complex::<f32>::rounded(value),
            Self::F64 => value,
        }
    }

    /// The relative L2 error that a result may have.
    pub fn tolerance(self, expected: &Values) -> f64 {
        match self {
            // This leaves no room for a second rounding to f16.
            Self::F16 => {
                let rounding = distance(&expected.mapv(|value| self.round(value)), expected);
                rounding + 2.0 * Self::F32.tolerance(expected)
            }
            Self::F32 => 7e-7,
            // The reference has about half of this error.
            Self::F64 => 2e-15,
        }
    }
}

pub fn store<T: Number>(values: &Values) -> ArrayD<T> {
    values.mapv(T::narrow)
}

pub fn widen<T: Number>(stored: &ArrayD<T>) -> Values {
    stored.mapv(T::widen)
}

/// Real and imaginary parts from -1 to 1.
pub fn random_values(seed: u64, shape: &[usize]) -> Values {
    let mut random = seeded(seed);
    let mut part = || 2.0 * random.random::<f64>() - 1.0;
    Values::from_shape_simple_fn(shape, || Complex64::new(part(), part()))
}

pub fn bits(values: &Values) -> ArrayD<[u64; 2]> {
    values.mapv(bytemuck::cast)
}

/// The relative L2 error, which is NaN if any value is.
pub fn distance(got: &Values, expected: &Values) -> f64 {
    assert_eq!(got.shape(), expected.shape(), "the result has the wrong shape");
    let (mut error, mut size) = (0.0, 0.0);
    for (got, expected) in got.iter().zip(expected) {
        error += (got - expected).norm_sqr();
        size += expected.norm_sqr();
    }
    if error == 0.0 { 0.0 } else { f64::sqrt(error / size) }
}

/// Checks `got` to the tolerance of its type.
#[track_caller]
pub fn assert_close<T: Number>(got: &ArrayD<T>, expected: &Values, context: impl Debug) {
    assert_eq!(got.shape(), expected.shape(), "{context:?}");
    let (error, tolerance) =
        (distance(&widen(got), expected), Precision::of::<T>().tolerance(expected));
    assert!(error <= tolerance, "{context:?}: error {error:.2e} at shape {:?}", got.shape());
}
