//! Division by a diagonal entry, as a product that stays in range for subnormal and huge ones.

use warpmath_device::{Complex64, Error, Result, Scalar};
use warpmath_runtime::{ElementType, ErrorExt, error, narrow, widen};

use crate::common::precision::{Precision, exponent_of, power_of_two};
use crate::csr::Pattern;

/// The entry on the diagonal of `row`, if it is stored.
pub(crate) fn diagonal_entry(pattern: &Pattern, row: usize) -> Option<usize> {
    let entries = pattern.entries(row);
    pattern.columns[entries.clone()].binary_search(&(row as u32)).ok().map(|at| entries.start + at)
}

/// A diagonal entry that is finite and not zero.
pub(crate) struct Pivot<'a, T> {
    pub value: T,
    /// The routine, and its word for the entry, for error messages.
    names: [&'a str; 2],
    row: usize,
}

/// To divide by a pivot is to multiply by `2^shift`, and then by `inverse`.
#[derive(Clone, Copy)]
pub(crate) struct Reciprocal<T> {
    pub shift: i32,
    pub inverse: T,
}

impl<'a, T: Scalar> Pivot<'a, T> {
    pub fn new(names: [&'a str; 2], pattern: &Pattern, values: &[T], row: usize) -> Result<Self> {
        let value = diagonal_entry(pattern, row).map_or(T::zero(), |entry| values[entry]);
        let pivot = Self { value, names, row };
        if value.is_zero() || !widen(value).is_finite() {
            return Err(pivot.refusal("one that has a reciprocal"));
        }
        Ok(pivot)
    }

    /// The reciprocal, whose shift is 0 unless the pivot is near an end of the range. The shift
    /// also keeps `others`, the rest of the pivot's row, in range.
    pub fn reciprocal(&self, others: &[T]) -> Result<Reciprocal<T>> {
        let precision @ Precision { digits, limit } = Precision::of(ElementType::of::<T>());
        let shift = match exponent(self.value) {
            own if own > limit - digits => -2 * digits,
            own if own < digits - limit => {
                let others = others.iter().filter(|&&it| !it.is_zero() && widen(it).is_finite());
                others.map(|&it| precision.highest() - exponent(it)).fold(2 * digits, i32::min)
            }
            _ => 0,
        };
        let inverse = self.inverse(shift);
        if !widen(inverse).is_finite() {
            return Err(self.refusal("one that is less far below the other entries of its row"));
        }
        Ok(Reciprocal { shift, inverse })
    }

    /// The pivot of `row`, for a `value` that [`new`](Self::new) has accepted.
    pub fn accepted(names: [&'a str; 2], value: T, row: usize) -> Self {
        Self { value, names, row }
    }

    /// `1 / (2^shift value)`
    pub fn inverse(&self, shift: i32) -> T {
        match widen(self.value) * power_of_two(shift) {
            Complex64 { re, im: 0.0 } => narrow(re.recip().into()),
            complex => narrow(complex.finv()),
        }
    }

    /// The `Singular` error for this pivot.
    pub fn refusal(&self, expected: &str) -> Error {
        let (Self { names: [routine, what], row, .. }, value) = (self, widen(self.value));
        let shown = if value.im == 0.0 { format!("{:?}", value.re) } else { format!("{value:e}") };
        error!(Singular, "{routine}: the {what} of row {row} is {shown}; expected {expected}")
            .with_index(&[*row])
    }
}

impl<T: Scalar> Reciprocal<T> {
    #[inline]
    pub fn times(self, value: T) -> T {
        shifted(value, self.shift) * self.inverse
    }
}

/// `2^shift value`
#[inline]
pub(crate) fn shifted<T: Scalar>(value: T, shift: i32) -> T {
    if shift == 0 { value } else { narrow(widen(value) * power_of_two(shift)) }
}

/// The exponent of the larger part of a value that is finite and not zero.
pub(crate) fn exponent<T: Scalar>(value: T) -> i32 {
    let Complex64 { re, im } = widen(value);
    exponent_of(re.abs().max(im.abs()))
}
