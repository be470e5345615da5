//! Fits values into a narrower type, by dividing them all by one power of two.

mod cpu;
mod cuda;

use bytemuck::{Pod, Zeroable};
use warpmath_device::Result;
use warpmath_runtime::cuda::cuda_struct;
use warpmath_runtime::{Backend, ElementType, RawView, ensure};

use crate::common::precision::{Precision, exponent_of, power_of_two};

/// The extremes of the values that are finite and not zero. The size of a complex value is that of
/// its larger part.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub(crate) struct Extremes {
    largest: f64,
    smallest: f64,
    /// The least size that must stay normal. A value with few digits is exact even where it is
    /// subnormal, so it counts as the size whose last digit is its own lowest.
    least_normal: f64,
}

cuda_struct!(Extremes { largest, smallest, least_normal });

impl Extremes {
    pub const NONE: Self =
        Self { largest: 0.0, smallest: f64::INFINITY, least_normal: f64::INFINITY };

    /// Includes the value with these `parts`. `span` is the ratio of the first digit of the narrow
    /// type to its last.
    #[inline(always)]
    pub fn with<const PARTS: usize>(self, parts: [f64; PARTS], span: f64) -> Self {
        let parts = parts.map(|part| if part.is_finite() { part.abs() } else { 0.0 });
        let size = parts.into_iter().fold(0.0, f64::max);
        parts.into_iter().filter(|&part| part > 0.0).fold(self, |all, part| {
            let least_normal = size.max(lowest_digit(part) * span);
            all.join(Self { largest: size, smallest: size, least_normal })
        })
    }

    #[inline(always)]
    pub fn join(self, other: Self) -> Self {
        Self {
            largest: self.largest.max(other.largest),
            smallest: self.smallest.min(other.smallest),
            least_normal: self.least_normal.min(other.least_normal),
        }
    }
}

/// The largest power of two that divides a positive `value`.
#[inline(always)]
fn lowest_digit(value: f64) -> f64 {
    let bits = value.to_bits();
    if bits << 12 == 0 { value } else { value - f64::from_bits(bits & (bits - 1)) }
}

/// The power of two by which to divide `values`, so that each keeps all the digits that `stored`
/// has.
/// If that is not their own type, it waits for the device to scan them.
///
/// # Safety
/// `backend` must have acquired `values`, which are contiguous.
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
    // SAFETY: both backends ask only for acquired, contiguous values.
    let Extremes { largest, smallest, least_normal } = unsafe {
        match backend {
            Backend::Cpu(pool) => cpu::find(pool, values, span),
            Backend::Cuda(stream) => cuda::find(routine, stream, values, span),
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
        (top - narrow.highest(), exponent_of(least_normal.min(f64::MAX)) + narrow.limit);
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
