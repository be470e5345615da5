//! FFTW 3, in single and double precision.

use std::ffi::{CString, c_char};
use std::ptr::null;

use anyhow::{Context, Result, ensure};
use warpmath::{Complex, Device, Real};

use super::foreign::{Library, Owned, function};
use super::{Addresses, FftShape, Peer, Transform, by_precision};
use crate::Arena;
use crate::contest::address;

pub(super) const FORWARD: i32 = -1;
const BACKWARD: i32 = 1;
const REDFT10: i32 = 5;
pub(super) const MEASURE: u32 = 0;
const ESTIMATE: u32 = 1 << 6;

/// FFTW at its best: a measured plan, remembered between runs as wisdom.
pub(crate) fn transform<T: Real>(arena: &Arena, shape: &FftShape, kind: Transform) -> Result<Peer> {
    let (fftw, prefix) = (open::<T>(arena)?, prefix::<T>());
    let folder = dirs::cache_dir().context("there is no cache folder")?.join("warpmath-benches");
    std::fs::create_dir_all(&folder)?;
    let file = folder.join(format!("{prefix}.wisdom"));
    let file = CString::new(file.into_os_string().into_encoded_bytes())?;
    // A file that cannot be read or written only costs planning time.
    let wisdom = |verb: &str| -> Result<i32> {
        let name = format!("{prefix}_{verb}_filename");
        // SAFETY: see `Peer`.
        Ok(unsafe { function!(fftw, name, fn(*const c_char) -> i32)(file.as_ptr()) })
    };
    wisdom("import_wisdom_from")?;
    let peer = plan::<T>(arena, fftw, shape, kind, MEASURE)?;
    wisdom("export_wisdom_to")?;
    Ok(peer)
}

/// A forward plan that is made at once, and is the same in every run.
pub(crate) fn estimated<T: Real>(arena: &Arena, shape: &FftShape) -> Result<Peer> {
    plan::<T>(arena, open::<T>(arena)?, shape, Transform::Forward, ESTIMATE)
}

fn prefix<T: Real>() -> &'static str {
    by_precision::<T, _>("fftwf", "fftw")
}

fn open<T: Real>(arena: &Arena) -> Result<Library> {
    let file = by_precision::<T, _>("libfftw3f_threads.so.3", "libfftw3_threads.so.3");
    let (fftw, prefix) = (Library::open(&[file])?, prefix::<T>());
    // SAFETY: see `Peer`.
    unsafe {
        let started = function!(fftw, format!("{prefix}_init_threads"), fn() -> i32)();
        ensure!(started != 0, "FFTW cannot start its threads");
        function!(fftw, format!("{prefix}_plan_with_nthreads"), fn(i32))(arena.threads as i32);
    }
    Ok(fftw)
}

fn plan<T: Real>(
    arena: &Arena,
    fftw: Library,
    shape: &FftShape,
    kind: Transform,
    flags: u32,
) -> Result<Peer> {
    let (prefix, lengths, batch) = (prefix::<T>(), shape.dimensions(), shape.batch as i32);
    let family = match kind {
        Transform::Forward | Transform::InverseInPlace => "dft",
        Transform::RealToComplex => "dft_r2c",
        Transform::ComplexToReal => "dft_c2r",
        Transform::Dct2 => "r2r",
    };
    // Measuring overwrites the arrays, so it gets its own. These are large enough for every kind.
    let array = || arena.device.zeros::<Complex<T>>(shape.batched());
    let (input, output) = (array()?, array()?);
    let own = Addresses { inputs: [address(&input), 0], output: address(&output) };
    let [from_distance, to_distance] = kind.sides(shape).map(|side| side.points() as i32);

    // The planners differ only in what comes between the arrays and the flags.
    macro_rules! plan_many {
        ($($extra:expr => $type:ty)?) => {
            function!(
                fftw,
                format!("{prefix}_plan_many_{family}"),
                fn(i32, *const i32, i32, usize, *const i32, i32, i32, usize, *const i32, i32, i32,
                   $($type,)? u32) -> usize
            )(
                lengths.len() as i32, lengths.as_ptr(), batch,
                kind.source(own), null(), 1, from_distance,
                own.output, null(), 1, to_distance,
                $($extra,)? flags,
            )
        };
    }
    // SAFETY: see `Peer`.
    unsafe {
        let plan = match kind {
            Transform::Forward => plan_many!(FORWARD => i32),
            Transform::InverseInPlace => plan_many!(BACKWARD => i32),
            Transform::RealToComplex | Transform::ComplexToReal => plan_many!(),
            Transform::Dct2 => plan_many!([REDFT10; 3].as_ptr() => *const i32),
        };
        ensure!(plan != 0, "FFTW has no plan");
        let plan = Owned::destroyed_by(plan, fftw, &format!("{prefix}_destroy_plan"))?;
        let execute =
            function!(fftw, format!("{prefix}_execute_{family}"), fn(usize, usize, usize));
        Ok(Box::new(move |on| {
            execute(plan.get(), kind.source(on), on.output);
            Ok(())
        }))
    }
}
