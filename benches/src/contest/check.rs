//! Tells a right output from a wrong one.

use anyhow::{Result, ensure};
use rayon::prelude::*;
use warpmath::{Array, Complex, Complex64, Element, Real, bf16, f16};

use super::on_host;
use crate::peers::Order;

/// One entry may err by this many times the tolerance, relative to the largest entry.
const PEAK_ALLOWANCE: f64 = 16.0;

/// An element that can be compared with a reference.
pub(crate) trait Value: Element {
    fn exact(self) -> Complex64;
}

macro_rules! values {
    ($([$($generics:tt)*] $value:ty: $exact:expr;)*) => {$(
        impl<$($generics)*> Value for $value {
            fn exact(self) -> Complex64 {
                $exact(self)
            }
        }
    )*};
}
values! {
    [] u32: |x| f64::from(x).into();
    [] i64: |x| (x as f64).into();
    [] f16: |x| f64::from(x).into();
    [] bf16: |x| f64::from(x).into();
    [] f32: |x| f64::from(x).into();
    [] f64: Complex64::from;
    [T: Real] Complex<T>: warpmath_runtime::widen;
}

/// What an output holds until an entrant writes it: a huge number, in every type. It is finite
/// because a peer may multiply it by a `beta` of 0.
pub(crate) fn unwritten<T: Element>() -> T {
    bytemuck::pod_read_unaligned(&[0x7b; 16][..size_of::<T>()])
}

/// What a right output is.
#[derive(Default)]
pub(crate) struct Expected<O> {
    pub values: Vec<O>,
    /// The largest [`relative_error`] that is allowed.
    pub tolerance: f64,
}

/// A measure of an output's error, and its limit.
pub(crate) struct Check<O> {
    pub error: Error<O>,
    pub tolerance: f64,
    pub(super) collect: Option<Collect<O>>,
}

/// The error of an output, whose matrices have the given order.
type Error<O> = Box<dyn Fn(&Array<O>, Order) -> Result<f64>>;
type Collect<O> = Box<dyn Fn(&mut Array<O>) -> Result<()>>;

impl<O> Check<O> {
    pub fn new(tolerance: f64, error: impl Fn(&Array<O>, Order) -> Result<f64> + 'static) -> Self {
        Self { error: Box::new(error), tolerance, collect: None }
    }

    /// For entrants that return their result: `collect` moves it to the output before each check.
    pub fn collecting(self, collect: impl Fn(&mut Array<O>) -> Result<()> + 'static) -> Self {
        Self { collect: Some(Box::new(collect)), ..self }
    }
}

impl<O: Value> From<Expected<O>> for Check<O> {
    fn from(Expected { values, tolerance }: Expected<O>) -> Self {
        Self::new(tolerance, move |output, _| relative_error(&on_host(output)?, &values))
    }
}

/// The relative L2 error, or a share of the largest error if that is more. In a long output of low
/// precision, the L2 error alone would hide a wrong entry. A NaN makes the error infinite.
pub(crate) fn relative_error<T: Value>(got: &[T], expected: &[T]) -> Result<f64> {
    ensure!(got.len() == expected.len(), "it has {} values of {}", got.len(), expected.len());
    let squares = got.par_iter().zip(expected).map(|(got, expected)| {
        let error = (got.exact() - expected.exact()).norm_sqr();
        let size = expected.exact().norm_sqr();
        [error, size, error, size]
    });
    let [error, size, peak_error, peak] = squares
        .reduce(|| [0.0; 4], |a, b| [a[0] + b[0], a[1] + b[1], a[2].max(b[2]), a[3].max(b[3])]);
    Ok(match error {
        0.0 => 0.0,
        _ if (error / size).is_nan() => f64::INFINITY,
        _ => (error / size).sqrt().max((peak_error / peak).sqrt() / PEAK_ALLOWANCE),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn one_wrong_entry_shows_however_long_the_output() -> Result<()> {
        let right = vec![1f32; 1 << 20];
        let error = |wrong| relative_error(&[&[wrong], &right[1..]].concat(), &right);
        assert_eq!([error(1.0)?, error(0.0)?], [0.0, 1.0 / PEAK_ALLOWANCE]);
        assert_eq!(error(f32::NAN)?, f64::INFINITY);
        assert!(relative_error(&right[1..], &right).is_err());
        Ok(())
    }
}
