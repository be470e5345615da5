//! Conversions on every backend, against rounding in whole numbers.

mod layouts;
mod loss;
mod rounding;
mod stochastic;

use warpmath_half_float::device::{FloatElement, bf16, f16};
use warpmath_test_support::Format;

#[global_allocator]
static ALLOCATOR: warpmath_test_support::Allocator = warpmath_test_support::Allocator;

trait Float: FloatElement {
    const FORMAT: Format;

    fn bits(self) -> u64;
    fn of_bits(bits: u64) -> Self;

    /// The nearest value to `other`.
    fn from_other<S: Float>(other: S) -> Self {
        Self::of_bits(S::FORMAT.convert(other.bits(), Self::FORMAT, Default::default()))
    }
}

macro_rules! floats {
    ($($float:ty: $format:ident),*) => {$(
        impl Float for $float {
            const FORMAT: Format = Format::$format;

            fn bits(self) -> u64 {
                self.to_bits() as _
            }

            fn of_bits(bits: u64) -> Self {
                Self::from_bits(bits as _)
            }
        }
    )*};
}
floats!(f16: F16, bf16: BF16, f32: F32, f64: F64);
