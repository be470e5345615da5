//! Conversions between the element types and `Complex64`, in which the harness works.

use warpmath_blas::device::{Complex32, Complex64, Element, Scalar, bf16, f16};

pub trait Stored: Element {
    const EPS: f64;
    const IS_COMPLEX: bool = false;

    /// A real type takes the real part. An index takes NaN as its largest value.
    fn narrow(value: Complex64) -> Self;
    fn widen(self) -> Complex64;

    fn real(value: f64) -> Self {
        Self::narrow(value.into())
    }
}

/// The four types that every routine takes.
pub trait Number: Stored + Scalar<Real: Stored> {}
impl<T: Stored + Scalar<Real: Stored>> Number for T {}

macro_rules! stored {
    ($($type:ty: $eps:expr, $complex:expr, $narrow:expr, $widen:expr;)*) => {$(
        impl Stored for $type {
            const EPS: f64 = $eps;
            const IS_COMPLEX: bool = $complex;

            fn narrow(value: Complex64) -> Self {
                $narrow(value.re, value.im)
            }

            fn widen(self) -> Complex64 {
                Complex64::from($widen(self))
            }
        }
    )*};
}

stored! {
    f16: f16::EPSILON.to_f64_const(), false, |re, _| f16::from_f64(re), f16::to_f64;
    bf16: bf16::EPSILON.to_f64_const(), false, |re, _| bf16::from_f64(re), bf16::to_f64;
    f32: f32::EPSILON as f64, false, |re, _| re as f32, f64::from;
    f64: f64::EPSILON, false, |re, _| re, f64::from;
    Complex32: f32::EPS, true, |re, im| Self::new(re as f32, im as f32),
        |z: Self| Complex64::new(z.re.into(), z.im.into());
    Complex64: f64::EPS, true, Self::new, Self::from;
    u32: 0.0, false, |re: f64, _| re.min(f64::MAX) as u32, f64::from;
    u64: 0.0, false, |re: f64, _| re.min(f64::MAX) as u64, |index| index as f64;
}
