//! Test data and references. All of it is `Complex64`, rounded to the type under test.
//!
//! Checks print each case first, so the last lines of a failed test's output say where it was.

pub mod entries;
pub mod patterns;
pub mod problem;
pub mod product;

use warpmath_runtime::{narrow, widen};
use warpmath_sparse::device::ndarray::ArrayD;
use warpmath_sparse::device::{AnyDevice, Complex64, Scalar};
use warpmath_test_support::random_complex;
use warpmath_test_support::{Layout, Placed, Random};

pub type Values = ArrayD<Complex64>;
pub type Round = fn(Complex64) -> Complex64;

pub const NAN: Complex64 = Complex64::new(f64::NAN, f64::NAN);

pub fn is_single<T: Scalar>() -> bool {
    size_of::<T::Real>() == 4
}

pub fn eps<T: Scalar>() -> f64 {
    if is_single::<T>() { f32::EPSILON.into() } else { f64::EPSILON }
}

/// A real type keeps the real part.
pub fn rounded<T: Scalar>(value: Complex64) -> Complex64 {
    widen(narrow::<T>(value))
}

/// A value whose parts are from -1 to 1.
pub fn draw(random: &mut Random, round: Round) -> Complex64 {
    round(random_complex(random))
}

pub fn draw_all(random: &mut Random, round: Round, shape: &[usize]) -> Values {
    Values::from_shape_simple_fn(shape, || draw(random, round))
}

/// Puts `values` on `dev`, with NaN in the gaps.
pub fn place<T: Scalar>(dev: &AnyDevice, layout: Layout, values: &Values) -> Placed<T> {
    Placed::laid_out(dev, layout, &values.mapv(narrow), narrow(NAN))
}

pub fn read<T: Scalar>(placed: &Placed<T>) -> Values {
    placed.read().mapv(widen)
}

/// Calls a closure with each device but the emulator, and with `T` as each of the four types.
macro_rules! each_type {
    ($check:expr) => {{
        use warpmath_sparse::device::{Complex32, Complex64};
        each_type!($check; f32, f64, Complex32, Complex64);
    }};
    ($check:expr; $($type:ty),*) => {$({
        type T = $type;
        warpmath_test_support::on_hardware(stringify!($type), &$check);
    })*};
}
pub(crate) use each_type;
