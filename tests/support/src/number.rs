//! Test data is `Complex64`. This converts it to and from the element types, and compares bits.

use warpmath_device::{Complex, Complex64, Element, bf16, f16};

use crate::{Random, RngExt};

/// An element type that test data can be stored in. The conversions owe nothing to the libraries.
pub trait Number: Element {
    /// The distance from 1 to the next value, or 0 for an integer type.
    const EPS: f64;
    /// True if the type has an imaginary part.
    const IS_COMPLEX: bool = false;

    /// Rounds `value`. A real type takes the real part, and an integer takes NaN as its maximum.
    fn narrow(value: Complex64) -> Self;

    /// The value as test data.
    fn widen(self) -> Complex64;

    /// Rounds a real `value`.
    fn real(value: f64) -> Self {
        Self::narrow(value.into())
    }

    /// What `value` becomes when it is stored in this type.
    fn rounded(value: Complex64) -> Complex64 {
        Self::narrow(value).widen()
    }
}

macro_rules! real_numbers {
    ($($type:ty: $eps:expr, $narrow:expr, $widen:expr;)*) => {$(
        impl Number for $type {
            const EPS: f64 = $eps;

            fn narrow(value: Complex64) -> Self {
                $narrow(value.re)
            }

            fn widen(self) -> Complex64 {
                Complex64::from($widen(self))
            }
        }
    )*};
}
real_numbers! {
    f16: f16::EPSILON.to_f64_const(), f16::from_f64, f16::to_f64;
    bf16: bf16::EPSILON.to_f64_const(), bf16::from_f64, bf16::to_f64;
    f32: f32::EPSILON as f64, |re| re as f32, f64::from;
    f64: f64::EPSILON, f64::from, f64::from;
    u32: 0.0, |re: f64| re.min(f64::MAX) as u32, f64::from;
    u64: 0.0, |re: f64| re.min(f64::MAX) as u64, |index| index as f64;
}

impl<T: Number> Number for Complex<T>
where
    Self: Element,
{
    const EPS: f64 = T::EPS;
    const IS_COMPLEX: bool = true;

    fn narrow(value: Complex64) -> Self {
        Self::new(T::real(value.re), T::real(value.im))
    }

    fn widen(self) -> Complex64 {
        Complex64::new(self.re.widen().re, self.im.widen().re)
    }
}

/// A number whose parts are each from -1 to 1.
pub fn random_complex(random: &mut Random) -> Complex64 {
    Complex64::new(
        random.random_range(-1.0..1.0),
        random.random_range(-1.0..1.0),
    )
}

/// True if both slices have the same length and the same bits.
pub fn same_bits<T: Element>(a: &[T], b: &[T]) -> bool {
    bytemuck::cast_slice::<T, u8>(a) == bytemuck::cast_slice::<T, u8>(b)
}

/// True if the bits are equal, or both values hold a NaN.
#[expect(clippy::eq_op, reason = "that finds a NaN in any type")]
pub fn same_bits_or_nan<T: Element>(a: T, b: T) -> bool {
    same_bits(&[a], &[b]) || a != a && b != b
}
