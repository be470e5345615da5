//! Fits values into a narrower type, by dividing them all by one power of two.

use bytemuck::{Pod, Zeroable};
use warpmath_device::Result;
use warpmath_runtime::{Backend, ElementType, RawView, ensure};

use crate::precision::{Precision, exponent_of, power_of_two};
use crate::{cpu, cuda};

/// The extremes of the values that are finite and not zero. The size of a complex value is that of
/// its larger part. `extremes.cu` has the same layout.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub(crate) struct Extremes {
    largest: f64,
    smallest: f64,
    /// The least size that must stay normal. A value with few digits is exact even where it is
    /// subnormal, so it counts as the size whose last digit is its own lowest.
    frailest: f64,
}

impl Extremes {
    pub const NONE: Self = Self { largest: 0.0, smallest: f64::INFINITY, frailest: f64::INFINITY };

    /// `span` is the ratio of the first digit of the narrow type to its last.
    #[inline(always)]
    pub fn with<const PARTS: usize>(self, parts: [f64; PARTS], span: f64) -> Self {
        let parts = parts.map(|part| if part.is_finite() { part.abs() } else { 0.0 });
        let size = parts.into_iter().fold(0.0, f64::max);
        parts.into_iter().filter(|&part| part > 0.0).fold(self, |all, part| {
            let frailest = size.max(lowest_digit(part) * span);
            all.join(Self { largest: size, smallest: size, frailest })
        })
    }

    #[inline(always)]
    pub fn join(self, other: Self) -> Self {
        Self {
            largest: self.largest.max(other.largest),
            smallest: self.smallest.min(other.smallest),
            frailest: self.frailest.min(other.frailest),
        }
    }
}

/// The largest power of two that divides a positive `value`.
#[inline(always)]
fn lowest_digit(value: f64) -> f64 {
    let bits = value.to_bits();
    if bits << 12 == 0 { value } else { value - f64::from_bits(bits & (bits - 1)) }
}

/// The power of two by which to divide `values`, so that each keeps all the digits that `stored` has.
/// Unless that is their own type, it waits for them.
///
/// # Safety
/// `backend` must have admitted `values`, which are contiguous.
pub(crate) unsafe fn scale_for(
    routine: &str,
    backend: Backend,
    values: &RawView,
    stored: ElementType,
) -> Result<f64> {
    if stored == values.element() {
        return Ok(1.0);
    }
    let (wide, narrow) = (Precision::of(values.element()), Precision::of(stored));
    let span = narrow.epsilon().recip();
    // SAFETY: passed on to the caller.
    let Extremes { largest, smallest, frailest } = unsafe {
        match backend {
            Backend::Cpu(pool) => cpu::extremes::find(pool, values, span),
            Backend::Cuda(stream) => cuda::extremes::find(routine, stream, values, span),
        }
    }?;
    if largest == 0.0 {
        return Ok(1.0);
    }
    let (part, exponent) = (stored.real(), exponent_of(largest));
    let rounds_up = largest / power_of_two(exponent) >= 2.0 - narrow.epsilon() / 2.0;
    let top = exponent + i32::from(rounds_up);
    ensure!(
        top <= wide.highest(),
        InvalidArgument,
        "{routine}: a value of size {largest:e} is infinite once it is rounded to the digits of \
         {part}; expected a smaller one, or a wider type in `stored_as`"
    );
    let (least, most) =
        (top - narrow.highest(), exponent_of(frailest.min(f64::MAX)) + narrow.limit);
    ensure!(
        least <= most,
        InvalidArgument,
        "{routine}: the values have sizes from {smallest:e} to {largest:e}, and the small ones would \
         lose digits in {part}; expected a ratio of at most {:.0e}, or a wider type in `stored_as`",
        power_of_two(narrow.highest() + narrow.limit)
    );
    // The largest goes to the top of the range, unless that takes a subnormal scale, which is slow.
    Ok(power_of_two(least.max(most.min(-wide.limit))))
}
