//! Casts between element types, each with at most one rounding.

use warpmath_device::ErrorKind;
use warpmath_runtime::ElementType::{self, F32, F64, I32, U8, U32};

use super::value::word_type;
use super::{Value, Word};
use crate::program::Op;
use crate::program::trace::refuse;

impl Value {
    /// One where `mask` is set, and else zero.
    pub fn of_mask(mask: Word, element: ElementType) -> Self {
        let one = Self::one(element);
        if one.re.is_float() {
            return one.map_exactly(|one| mask.select(one, one.like(0.0)));
        }
        // Through a byte, a sum shows that it cannot overflow.
        Self { element: U8, re: (mask.cast(U32) & 1u64).unary(Op::Narrow(U8)), im: None }
            .cast(element)
    }

    pub fn cast(self, element: ElementType) -> Self {
        if element.parts() < self.element.parts() {
            return Self::real(refuse(word_type(element), ErrorKind::InvalidArgument, || {
                format!(
                    "`f` casts {} to {element}; expected a complex type (`re` takes the real part)",
                    self.element
                )
            }));
        }
        if element.real() == self.element.real() {
            return Self::from_parts(element, |index| self.part(index));
        }
        Self::from_parts(element, |index| before_narrowing(self.part(index), element.real()))
            .narrowed()
    }
}

/// The word that gives the right `real` once it is narrowed.
fn before_narrowing(word: Word, real: ElementType) -> Word {
    let ty = word_type(real);
    match (word.is_float(), ty) {
        _ if real == ty || word.ty == ty => word.cast(ty),
        (_, F32) => sticky(nearly_exact(word).bits(), 40).reinterpret(F64).cast(F32),
        (true, _) => {
            let values = f64::from(1 << (8 * real.size()));
            let lowest = if ty == I32 { -values / 2.0 } else { 0.0 };
            word.cast(I32).max(lowest).min(lowest + values - 1.0).cast(ty)
        }
        (false, _) => word.cast(ty),
    }
}

/// An `f64` that rounds to 16 bits as `word` does.
fn nearly_exact(word: Word) -> Word {
    let nearest = word.cast(F64);
    if word.is_float() || word.ty.size() == 4 {
        return nearest;
    }
    nearest.abs().below(2f64.powi(53)).select(nearest, sticky(word, 11).cast(F64))
}

/// Replaces the lowest `count` bits with a sticky bit above them, which is rounding to odd. A later
/// rounding of at least two more bits then gives what a single rounding would.
fn sticky(integer: Word, count: u32) -> Word {
    let low = (1u64 << count) - 1;
    (integer | ((integer & low) + low)) & !low
}
