//! The generators, and what their fills share.

mod counter_based;
mod mrg32k3a;
mod pcg64;
mod philox;
mod philox4x64;
mod saved;
mod sequential;
mod sobol;
mod streams;
mod xorwow;

use warpmath_device::Result;
use warpmath_runtime::{Backend, ElementType, RawViewMut, ensure};

use crate::plan::{Fill, Mapping, RetryStream};
use crate::{cpu, cuda};
pub use mrg32k3a::Mrg32k3a;
pub use pcg64::Pcg64;
pub use philox::Philox;
pub use philox4x64::Philox4x64;
pub use sobol::Sobol;
pub use xorwow::Xorwow;

/// Fills `out` from `source`, and returns the number of words that it took.
///
/// `identity` tells this generator's stream from all others, and `position` is where in that stream
/// the source starts.
fn fill_from<S: cpu::WordSource + cuda::WordSource>(
    source: &S,
    (identity, position): (&[u64], u128),
    backend: Backend,
    mapping: Mapping,
    out: &mut RawViewMut,
) -> Result<u128> {
    let key = if mapping.may_retry() { crate::plan::philox::hash(identity) } else { 0 };
    let fill = checked_fill(backend, mapping, out, RetryStream { key, position: position as u64 })?;
    match backend {
        Backend::Cpu(pool) => cpu::fill(pool, source, &fill)?,
        Backend::Cuda(stream) => cuda::fill(stream, source, &fill)?,
    }
    Ok(fill.nest().count() as u128 * fill.words_per_value() as u128)
}

/// Checks that `out` is on `backend`, and that its type holds the distribution's values.
fn checked_fill<'a>(
    backend: Backend,
    mapping: Mapping<'a>,
    out: &'a mut RawViewMut,
    retry_stream: RetryStream,
) -> Result<Fill<'a>> {
    backend.acquire_write("fill", "out", out)?;
    let element = out.element();
    if let Mapping::Counts(counts) = mapping {
        let (largest, limit) = (counts.largest(), largest_count(element));
        ensure!(
            largest as u64 <= limit,
            InvalidArgument,
            "fill: `out` holds {element}, which has every count only up to {limit}; expected a type \
             that holds {largest}, the distribution's largest value, such as u64 or f64"
        );
    }
    // SAFETY: `out` was acquired above, and the fill borrows it exclusively. Every public `fill`
    // takes a distribution of the type of its output.
    Ok(unsafe { Fill::new(mapping, out, retry_stream) })
}

/// The largest number up to which `element` holds every whole number.
fn largest_count(element: ElementType) -> u64 {
    use ElementType::{F32, F64, I8, I16, I32, I64};

    let unsigned = u64::MAX >> (64 - 8 * element.size());
    match element {
        F32 => 1 << f32::MANTISSA_DIGITS,
        F64 => 1 << f64::MANTISSA_DIGITS,
        I8 | I16 | I32 | I64 => unsigned / 2,
        _ => unsigned,
    }
}

/// Implements `rand_core`'s generator over a method `next_word`.
macro_rules! words_as_rng {
    ($generator:ty) => {
        impl rand_core::TryRng for $generator {
            type Error = rand_core::Infallible;

            #[inline]
            fn try_next_u32(&mut self) -> Result<u32, Self::Error> {
                Ok(self.next_word())
            }

            #[inline]
            fn try_next_u64(&mut self) -> Result<u64, Self::Error> {
                rand_core::utils::next_u64_via_u32(self)
            }

            /// Each word gives four bytes, the lowest first. What is left of the last is dropped.
            fn try_fill_bytes(&mut self, bytes: &mut [u8]) -> Result<(), Self::Error> {
                rand_core::utils::fill_bytes_via_next_word(bytes, || self.try_next_u32())
            }
        }
    };
}
use words_as_rng;
