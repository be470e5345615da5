//! Division by a diagonal entry, as a product that stays in range for subnormal and huge ones.

use warpmath_device::{Complex64, Error, Result, Scalar};
use warpmath_runtime::{ElementType, error, narrow, widen};

use crate::csr::{Pattern, zeros};
use crate::precision::{Precision, exponent_of, power_of_two};

/// The entry on the diagonal of `row`, if it is stored.
pub(crate) fn diagonal_entry(pattern: &Pattern, row: usize) -> Option<usize> {
    let entries = pattern.entries(row);
    pattern.columns[entries.clone()].binary_search(&(row as u32)).ok().map(|at| entries.start + at)
}

/// A diagonal entry that is finite and not zero.
pub(crate) struct Pivot<'a, T> {
    value: T,
    /// The routine, and what it calls the entry.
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

    /// The shift is 0 unless the pivot is near an end of the range. It is one that `others`, the
    /// rest of the pivot's row, can take too.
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

    /// `1 / (2^shift value)`
    fn inverse(&self, shift: i32) -> T {
        match widen(self.value) * power_of_two(shift) {
            Complex64 { re, im: 0.0 } => narrow(re.recip().into()),
            complex => narrow(complex.finv()),
        }
    }

    fn refusal(&self, expected: &str) -> Error {
        let (Self { names: [routine, what], row, .. }, value) = (self, widen(self.value));
        let shown = if value.im == 0.0 { format!("{:?}", value.re) } else { format!("{value:e}") };
        error!(Singular, "{routine}: the {what} of row {row} is {shown}; expected {expected}")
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
fn exponent<T: Scalar>(value: T) -> i32 {
    let Complex64 { re, im } = widen(value);
    exponent_of(re.abs().max(im.abs()))
}

/// The inverse of the diagonal, as `2^shift` times a weight for each row, and that shift. It is 0
/// unless some reciprocal would leave the normal range.
pub(crate) fn inverse_diagonal<T: Scalar>(
    routine: &str,
    pattern: &Pattern,
    values: &[T],
) -> Result<(Vec<T>, i32)> {
    let limit = Precision::of(ElementType::of::<T>()).limit;
    let mut weights = zeros::<T>(routine, pattern.shape[0])?;
    let (names, mut least, mut most) = ([routine, "diagonal"], 0, 0);
    for (row, weight) in weights.iter_mut().enumerate() {
        *weight = Pivot::new(names, pattern, values, row)?.value;
        (least, most) = (least.min(exponent(*weight)), most.max(exponent(*weight)));
    }
    let shift = (limit - 2 - most).min(0).max(-limit - least);
    for (row, weight) in weights.iter_mut().enumerate() {
        let pivot = Pivot { value: *weight, names, row };
        // A weight may lose two bits to underflow, but only beside one that would overflow.
        if exponent(pivot.value) + shift > limit + 1 {
            return Err(pivot.refusal("one that is less far above the smallest on the diagonal"));
        }
        *weight = pivot.inverse(shift);
    }
    Ok((weights, shift))
}
