//! FFTW 3, in single and double precision.

use std::ffi::{CStr, CString, c_char};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::ptr::null;
use std::sync::{Mutex, MutexGuard, PoisonError};

use anyhow::{Context, Result, ensure};
use warpmath::{Complex, Device, Real};
use warpmath_simt::Level;

use crate::Arena;
use crate::contest::address;
use crate::peers::foreign::{Library, Owned, function};
use crate::peers::{Addresses, FftShape, Peer, Transform, by_precision};

pub(super) const FORWARD: i32 = -1;
const BACKWARD: i32 = 1;
const REDFT10: i32 = 5;
pub(super) const MEASURE: u32 = 0;
pub(super) const DESTROY_INPUT: u32 = 1;
const PRESERVE_INPUT: u32 = 1 << 4;
const ESTIMATE: u32 = 1 << 6;

/// FFTW at its best, with the arena's threads. A real transform may overwrite its input.
pub(crate) fn transform<T: Real>(arena: &Arena, shape: &FftShape, kind: Transform) -> Result<Peer> {
    let is_real = matches!(kind, Transform::RealToComplex | Transform::ComplexToReal);
    let flags = if is_real { DESTROY_INPUT } else { 0 };
    Ok(Fftw::open::<T>(arena.threads)?.measured::<T>(arena, shape, kind, flags)?.into_peer(kind))
}

/// A measured plan for one thread, of which only `ComplexToReal` overwrites its input.
pub(in crate::peers) fn serial<T: Real>(
    arena: &Arena,
    shape: &FftShape,
    kind: Transform,
) -> Result<Plan> {
    let flags = if kind == Transform::ComplexToReal { DESTROY_INPUT } else { PRESERVE_INPUT };
    Fftw::open::<T>(1)?.measured::<T>(arena, shape, kind, flags)
}

/// A forward plan that is made at once, and is the same in every run.
pub(crate) fn estimated<T: Real>(arena: &Arena, shape: &FftShape) -> Result<Peer> {
    let kind = Transform::Forward;
    Ok(Fftw::open::<T>(arena.threads)?.plan::<T>(arena, shape, kind, ESTIMATE)?.into_peer(kind))
}

/// The version with the instruction sets that it was built for, and the kind of its threads.
pub(in crate::peers) fn build() -> Result<String> {
    Fftw::open::<f64>(1)?.build()
}

/// The best instruction set that this processor has, if the build lacks it.
pub(in crate::peers) fn unused_instructions() -> Result<Option<&'static str>> {
    let best = Level::available().next().map(Level::name);
    let build = build()?;
    Ok(best.filter(|set| ["avx2", "avx512", "neon"].contains(set) && !build.contains(set)))
}

/// A plan that any number of threads may run at once, on different arrays.
pub(in crate::peers) struct Plan {
    handle: Owned,
    execute: unsafe extern "C" fn(usize, usize, usize),
}

impl Plan {
    /// # Safety
    /// The arrays must have the planned sizes and placement, and be aligned to 64 bytes.
    pub unsafe fn execute(&self, from: usize, to: usize) {
        // SAFETY: the caller vouches that the arrays are like those that the plan was made on.
        unsafe { (self.execute)(self.handle.get(), from, to) }
    }

    fn into_peer(self, kind: Transform) -> Peer {
        Box::new(move |on| {
            // SAFETY: the operands have the planned shape, and every `Array` is aligned.
            unsafe { self.execute(kind.source(on), on.output) };
            Ok(())
        })
    }
}

/// Only the execution of a plan is thread-safe, so all other calls of FFTW take turns.
fn lock_planner() -> MutexGuard<'static, ()> {
    static PLANNER: Mutex<()> = Mutex::new(());
    PLANNER.lock().unwrap_or_else(PoisonError::into_inner)
}

/// The library of one precision. Dropping a [`Plan`] waits for it, so nothing may fail after a
/// method has made one.
struct Fftw {
    library: Library,
    prefix: &'static str,
    /// The suffix of the library's file: `omp` or `threads`.
    threading: &'static str,
    _planner: MutexGuard<'static, ()>,
}

impl Fftw {
    /// OpenMP's threads are preferred, since they spin where FFTW's own sleep.
    fn open<T: Real>(threads: usize) -> Result<Self> {
        let prefix = by_precision::<T, _>("fftwf", "fftw");
        let open = |threading| {
            let file = format!("libfftw3{}_{threading}.so.3", by_precision::<T, _>("f", ""));
            Library::open(&[&file]).map(|library| (library, threading))
        };
        let (library, threading) = open("omp").or_else(|_| open("threads"))?;
        let fftw = Self { library, prefix, threading, _planner: lock_planner() };
        // SAFETY: the signatures are those of fftw3.h and omp.h, and no other thread is planning.
        unsafe {
            let started = function!(fftw.library, format!("{prefix}_init_threads"), fn() -> i32)();
            ensure!(started != 0, "FFTW cannot start its threads");
            function!(fftw.library, format!("{prefix}_plan_with_nthreads"), fn(i32))(
                threads as i32,
            );
            // Otherwise a team has a thread for every core, whatever the plan can use.
            if fftw.threading == "omp" && threads > 1 {
                function!(fftw.library, "omp_set_num_threads", fn(i32))(threads as i32);
            }
        }
        Ok(fftw)
    }

    fn build(&self) -> Result<String> {
        let name = format!("{}_version", self.prefix);
        // SAFETY: fftw3.h declares this symbol as a text that ends in a zero.
        let version = unsafe { CStr::from_ptr(self.library.function::<*const c_char>(&name)?) };
        Ok(format!("{} {}", version.to_string_lossy().trim_start_matches("fftw-"), self.threading))
    }

    /// A plan from timings, which is remembered between runs as wisdom.
    fn measured<T: Real>(
        &self,
        arena: &Arena,
        shape: &FftShape,
        kind: Transform,
        flags: u32,
    ) -> Result<Plan> {
        let file = self.wisdom_file()?;
        // A file that cannot be read or written only costs planning time.
        let wisdom = |verb: &str| -> Result<_> {
            let (name, path) = (format!("{}_{verb}_filename", self.prefix), file.as_ptr());
            // SAFETY: both functions of fftw3.h take one path.
            let call = unsafe { function!(self.library, name, fn(*const c_char) -> i32) };
            // SAFETY: the path ends in a zero, and outlives the call.
            Ok(move || unsafe { call(path) })
        };
        let (import, export) = (wisdom("import_wisdom_from")?, wisdom("export_wisdom_to")?);
        import();
        let plan = self.plan::<T>(arena, shape, kind, MEASURE | flags)?;
        export();
        Ok(plan)
    }

    /// Each model of processor has a file for each build, since machines may share a home folder
    /// and the best plan on one is a poor plan on another.
    fn wisdom_file(&self) -> Result<CString> {
        const MODEL: [&str; 5] =
            ["vendor_id", "cpu family", "model", "CPU implementer", "CPU part"];
        let processors = std::fs::read_to_string("/proc/cpuinfo").unwrap_or_default();
        let first = processors.lines().take_while(|line| !line.is_empty());
        let mut hash = DefaultHasher::new();
        first
            .filter(|line| MODEL.iter().any(|key| line.starts_with(key)))
            .for_each(|line| line.hash(&mut hash));
        self.build()?.hash(&mut hash);

        let folder =
            dirs::cache_dir().context("there is no cache folder")?.join("warpmath-benches");
        std::fs::create_dir_all(&folder)?;
        let file = folder.join(format!("{}-{:016x}.wisdom", self.prefix, hash.finish()));
        Ok(CString::new(file.into_os_string().into_encoded_bytes())?)
    }

    fn plan<T: Real>(
        &self,
        arena: &Arena,
        shape: &FftShape,
        kind: Transform,
        flags: u32,
    ) -> Result<Plan> {
        let (fftw, prefix) = (self.library, self.prefix);
        let (lengths, batch) = (shape.dimensions(), shape.batch as i32);
        let family = match kind {
            Transform::Forward | Transform::ForwardInPlace | Transform::InverseInPlace => "dft",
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
                    fn(i32, *const i32, i32, usize, *const i32, i32, i32, usize, *const i32, i32,
                       i32, $($type,)? u32) -> usize
                )(
                    lengths.len() as i32, lengths.as_ptr(), batch,
                    kind.source(own), null(), 1, from_distance,
                    own.output, null(), 1, to_distance,
                    $($extra,)? flags,
                )
            };
        }
        // SAFETY: the signatures are those of fftw3.h, and the arrays hold the whole batch.
        unsafe {
            let execute = fftw.function(&format!("{prefix}_execute_{family}"))?;
            let destroy = function!(fftw, format!("{prefix}_destroy_plan"), fn(usize));
            let plan = match kind {
                Transform::Forward | Transform::ForwardInPlace => plan_many!(FORWARD => i32),
                Transform::InverseInPlace => plan_many!(BACKWARD => i32),
                Transform::RealToComplex | Transform::ComplexToReal => plan_many!(),
                Transform::Dct2 => plan_many!([REDFT10; 3].as_ptr() => *const i32),
            };
            ensure!(plan != 0, "FFTW has no plan");
            let handle = Owned::new(plan, move |plan| {
                let _planner = lock_planner();
                destroy(plan);
            });
            Ok(Plan { handle, execute })
        }
    }
}
