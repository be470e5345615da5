//! FFTW 3, with measured plans and saved wisdom.

use std::ffi::{CString, c_char};
use std::ptr::null;

use anyhow::{Context, Result, ensure};
use warpmath::{Complex64, Device};

use super::Peer;
use super::foreign::{Library, Owned, function};
use crate::Arena;
use crate::contest::address;

const FORWARD: i32 = -1;
const MEASURE: u32 = 0;

pub(crate) fn c2c(arena: &Arena, len: usize, batch: usize) -> Result<Peer> {
    let fftw = Library::open(&["libfftw3_threads.so.3"])?;
    let folder = dirs::cache_dir().context("there is no cache folder")?.join("warpmath-benches");
    std::fs::create_dir_all(&folder)?;
    let wisdom = CString::new(folder.join("fftw.wisdom").into_os_string().into_encoded_bytes())?;
    // Measuring overwrites the arrays, so it gets its own.
    let (from, to) = (
        arena.device.zeros::<Complex64>(len * batch)?,
        arena.device.zeros::<Complex64>(len * batch)?,
    );
    let (len, batch) = (len as i32, batch as i32);
    // SAFETY: see `Peer`.
    unsafe {
        ensure!(
            function!(fftw, "fftw_init_threads", fn() -> i32)() != 0,
            "FFTW cannot start its threads"
        );
        function!(fftw, "fftw_plan_with_nthreads", fn(i32))(arena.threads as i32);
        function!(fftw, "fftw_import_wisdom_from_filename", fn(*const c_char) -> i32)(
            wisdom.as_ptr(),
        );
        let plan_many = function! {
            fftw, "fftw_plan_many_dft",
            fn(i32, *const i32, i32, usize, *const i32, i32, i32, usize, *const i32, i32, i32, i32,
               u32) -> usize
        };
        let plan = plan_many(
            1,
            &len,
            batch,
            address(&from),
            null(),
            1,
            len,
            address(&to),
            null(),
            1,
            len,
            FORWARD,
            MEASURE,
        );
        ensure!(plan != 0, "FFTW has no plan");
        let plan = Owned::destroyed_by(plan, fftw, "fftw_destroy_plan")?;
        function!(fftw, "fftw_export_wisdom_to_filename", fn(*const c_char) -> i32)(
            wisdom.as_ptr(),
        );
        let execute = function!(fftw, "fftw_execute_dft", fn(usize, usize, usize));
        Ok(Box::new(move |on| {
            execute(plan.get(), on.inputs[0], on.output);
            Ok(())
        }))
    }
}
