//! cuRAND's Philox generator.

use anyhow::Result;
use warpmath::Element;
use warpmath::backend::ElementType;

use super::Peer;
use super::foreign::{Library, Owned, call, check, function};
use crate::Arena;

const PHILOX: i32 = 161;

/// Bits for an integer type, and uniform values for a float.
pub(crate) fn fill<T: Element>(arena: &Arena, count: usize) -> Result<Peer> {
    let curand = Library::open(&["libcurand.so.10"])?;
    let name = match ElementType::of::<T>() {
        ElementType::F32 => "curandGenerateUniform",
        ElementType::F64 => "curandGenerateUniformDouble",
        _ => "curandGenerate",
    };
    // SAFETY: see `Peer`.
    unsafe {
        let mut handle = 0usize;
        call!(curand, "curandCreateGenerator", &raw mut handle, PHILOX);
        let generator = Owned::destroyed_by(handle, curand, "curandDestroyGenerator")?;
        call!(curand, "curandSetStream", handle, arena.cuda_stream().unwrap_or(0));
        call!(curand, "curandGenerateSeeds", handle);
        let generate = function!(curand, name, fn(usize, usize, usize) -> i32);
        Ok(Box::new(move |on| check(name, generate(generator.get(), on.output, count))))
    }
}
