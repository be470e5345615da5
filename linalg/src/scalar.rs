//! Arithmetic on one real or complex number that neither overflows nor underflows on the way.
//! `scalar.cuh` has the same for a GPU.

use warpmath_device::{Complex64, Scalar};
use warpmath_runtime::{ElementType, narrow, widen};

/// The distance from 1 to the next number of the real type of `element`.
pub(crate) fn epsilon(element: ElementType) -> f64 {
    if element.real() == ElementType::F64 { f64::EPSILON } else { f32::EPSILON.into() }
}

pub(crate) fn is_complex<T: Scalar>() -> bool {
    size_of::<T>() > size_of::<T::Real>()
}

pub(crate) fn real<T: Scalar>(value: f64) -> T {
    narrow(value.into())
}

pub(crate) fn conjugate<T: Scalar>(value: T) -> T {
    if is_complex::<T>() { narrow(widen(value).conj()) } else { value }
}

pub(crate) fn not_a_number<T: Scalar>() -> T {
    narrow(Complex64::new(f64::NAN, f64::NAN))
}

/// The larger of `|re|` and `|im|`, or NaN if either is NaN.
pub(crate) fn size<T: Scalar>(value: T) -> f64 {
    let Complex64 { re, im } = widen(value);
    if is_complex::<T>() && (im.abs() > re.abs() || im.is_nan()) { im.abs() } else { re.abs() }
}

/// `a / b`, even if the square of a complex `b` is out of range.
pub(crate) fn divide<T: Scalar>(a: T, b: T) -> T {
    if !is_complex::<T>() {
        return a / b;
    }
    narrow(widen(a).unscale(size(b)) / widen(b).unscale(size(b)))
}

/// The exponent of a finite `size`, or 0 for zero.
pub(crate) fn exponent_of(size: f64) -> i32 {
    if size > 0.0 { libm::ilogb(size) } else { 0 }
}

/// Multiplies by a power of two, which may be too large or too small to be a number itself.
#[derive(Clone, Copy)]
pub(crate) struct Scale<T>([T; 2]);

impl<T: Scalar> Scale<T> {
    /// The scale that brings a finite `size` to between 1 and 2. It is 1 for zero.
    pub fn normalizing(size: f64) -> Self {
        Self::of_exponent(-exponent_of(size))
    }

    pub fn of_exponent(exponent: i32) -> Self {
        Self([exponent / 2, exponent - exponent / 2].map(|half| real(libm::scalbn(1.0, half))))
    }

    pub fn times(self, value: T) -> T {
        value * self.0[0] * self.0[1]
    }
}
