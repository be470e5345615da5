//! cuFFT.

use std::ptr::null;

use anyhow::Result;

use super::Peer;
use super::foreign::{Library, Owned, call, check, function};
use crate::Arena;

const Z2Z: i32 = 105;
const FORWARD: i32 = -1;

pub(crate) fn c2c(arena: &Arena, len: usize, batch: usize) -> Result<Peer> {
    let (cufft, len) = (Library::open(&["libcufft.so.12", "libcufft.so.11"])?, len as i32);
    // SAFETY: see `Peer`.
    unsafe {
        let mut handle = 0i32;
        call!(
            cufft,
            "cufftPlanMany",
            &raw mut handle,
            1,
            &raw const len,
            null::<i32>(),
            1,
            len,
            null::<i32>(),
            1,
            len,
            Z2Z,
            batch as i32
        );
        let plan = Owned::destroyed_by(handle as usize, cufft, "cufftDestroy")?;
        call!(cufft, "cufftSetStream", handle, arena.cuda_stream().unwrap_or(0));
        let execute = function!(cufft, "cufftExecZ2Z", fn(i32, usize, usize, i32) -> i32);
        Ok(Box::new(move |on| {
            check("cufftExecZ2Z", execute(plan.get() as i32, on.inputs[0], on.output, FORWARD))
        }))
    }
}
