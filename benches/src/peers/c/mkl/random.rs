//! MKL's generators of random numbers.

use anyhow::Result;
use warpmath::Element;
use warpmath_runtime::ElementType;

use super::{freed_by, open};
use crate::Arena;
use crate::peers::foreign::{call, function};
use crate::peers::{Peer, Threads, Variate};

/// `VSL_BRNG_PHILOX4X32X10`.
pub(crate) const PHILOX: i32 = 16 << 20;
/// `VSL_BRNG_SFMT19937`, a Mersenne twister for vectors.
pub(crate) const SFMT: i32 = 13 << 20;

/// The values of `VSL_RNG_METHOD` for a variate, with their names.
pub(crate) fn methods(variate: Variate) -> &'static [(&'static str, i32)] {
    match variate {
        Variate::Normal => &[("Box-Muller", 0), ("Box-Muller in pairs", 1), ("inversion", 2)],
        _ => &[("standard method", 0)],
    }
}

/// Each thread has a stream of `generator`. `method` is a `VSL_RNG_METHOD`.
pub(crate) fn fill<T: Element>(
    arena: &Arena,
    generator: i32,
    variate: Variate,
    method: i32,
    count: usize,
) -> Result<Peer> {
    let mkl = open(arena)?;
    let mut threads = Threads::with_states(arena, |seed| {
        let mut handle = 0usize;
        // SAFETY: the signatures are those of mkl_vsl_functions.h.
        unsafe {
            call!(mkl, "vslNewStream", &raw mut handle, generator, seed as u32);
            freed_by(handle, mkl, "vslDeleteStream")
        }
    })?;
    let law = if variate == Variate::Normal { "Gaussian" } else { "Uniform" };
    // SAFETY: the signatures are those of mkl_vsl_functions.h. The output has `count` values of the
    // function's type, and no other thread has this part or this stream.
    unsafe {
        let bits = function!(mkl, "viRngUniformBits32", fn(i32, usize, i32, usize) -> i32);
        let single =
            function!(mkl, &format!("vsRng{law}"), fn(i32, usize, i32, usize, f32, f32) -> i32);
        let double =
            function!(mkl, &format!("vdRng{law}"), fn(i32, usize, i32, usize, f64, f64) -> i32);
        Ok(Box::new(move |on| {
            threads.split(count, |stream, part| {
                let (stream, len, out) =
                    (stream.get(), part.len() as i32, on.output + part.start * size_of::<T>());
                let status = match ElementType::of::<T>() {
                    ElementType::F32 => single(method, stream, len, out, 0.0, 1.0),
                    ElementType::F64 => double(method, stream, len, out, 0.0, 1.0),
                    _ => bits(0, stream, len, out),
                };
                assert_eq!(status, 0, "MKL's generator failed");
            })
        }))
    }
}
