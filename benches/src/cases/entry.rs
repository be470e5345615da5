//! The types of the entries of matrices.

use anyhow::Result;
use warpmath::{Array, Complex32, Complex64, Scalar};

use crate::Arena;
use crate::contest::Value;

/// A type that every routine takes.
pub(super) trait Entry: Scalar<Real: Value> + Value {
    const EPSILON: f64;

    /// Each part from -1 to 1.
    fn random(arena: &Arena, seed: u64, shape: &[usize]) -> Result<Array<Self>>;
}

macro_rules! entries {
    ($($entry:ty: $epsilon:expr, $random:ident;)*) => {$(
        impl Entry for $entry {
            const EPSILON: f64 = $epsilon;

            fn random(arena: &Arena, seed: u64, shape: &[usize]) -> Result<Array<Self>> {
                arena.$random(seed, shape)
            }
        }
    )*};
}
entries! {
    f32: f32::EPSILON as f64, random;
    f64: f64::EPSILON, random;
    Complex32: f32::EPSILON as f64, random_complex;
    Complex64: f64::EPSILON, random_complex;
}
