//! Builds kernels into shared libraries with the host's GCC, and runs them.

use std::ffi::{CStr, c_char, c_void};
use std::io::Write;
use std::ops::Range;
use std::process::Command;
use std::sync::LazyLock;

use libloading::os::unix::{Library, RTLD_GLOBAL, RTLD_LOCAL, RTLD_NOW};

use crate::cuda::disk_cache::DiskCache;
use crate::cuda::driver::Program;
use crate::cuda::{LayoutChecks, cuda_struct};
use crate::{Error, ErrorKind, Result, ensure, error};

const FLAGS: &[&str] =
    &["-std=c++17", "-O1", "-shared", "-fPIC", "-fno-exceptions", "-fno-strict-aliasing"];
/// `runtime.cpp` stands in for the sanitizers' libraries.
const KERNEL_FLAGS: &[&str] =
    &["-fsanitize=thread,alignment", "-ffp-contract=off", "-nostdlib", "-Wl,--no-as-needed", "-lm"];

/// A launch, as `runtime.cpp` takes it.
#[repr(C)]
pub(super) struct Grid {
    pub entry: usize,
    pub arguments: [usize; 2],
    pub allocations: *const [usize; 2],
    pub allocation_count: usize,
    pub blocks: u32,
    pub cluster: u32,
    pub threads: u32,
    pub shared_bytes: u32,
}

cuda_struct!(Grid {
    entry,
    arguments,
    allocations,
    allocation_count,
    blocks,
    cluster,
    threads,
    shared_bytes
});

type RunGrid = unsafe extern "C" fn(&Grid) -> *const c_char;

/// Builds the runtime on first use.
pub(super) fn runtime() -> Result<RunGrid> {
    static RUNTIME: LazyLock<Result<RunGrid, String>> = LazyLock::new(|| {
        let checks = LayoutChecks::of::<Grid>("Grid");
        let text = [include_str!("runtime.cpp"), include_str!("../include/layout.cuh"), &checks];
        let run_grid = build(&text.join("\n"), &[], RTLD_GLOBAL, "run_grid")
            .map_err(|cause| cause.to_string())?;
        // SAFETY: that is its signature.
        Ok(unsafe { std::mem::transmute::<*mut c_void, RunGrid>(run_grid) })
    });
    RUNTIME.clone().map_err(|cause| Error::new(ErrorKind::Unavailable, cause))
}

/// The address of a function that runs one thread of `program`.
pub(super) fn kernel(program: &Program) -> Result<usize> {
    let _span = tracing::info_span!("compile", kernel = program.entry).entered();
    let entry =
        "extern \"C\" void run_thread(const Arguments* arguments) { KERNEL_NAME(*arguments); }";
    let text = [include_str!("shim.hpp"), &program.text, entry].join("\n");
    build(&text, KERNEL_FLAGS, RTLD_LOCAL, "run_thread").map(|entry| entry as usize)
}

/// Runs a grid, and returns its fault if it has one.
///
/// # Safety
/// `grid` must describe a [`kernel`] and live memory, and no other grid may be running.
pub(super) unsafe fn run(grid: &Grid) -> Result<Option<String>> {
    // SAFETY: the caller vouches for the grid, and the result is a static string of the runtime.
    let fault = unsafe { CStr::from_ptr(runtime()?(grid)) };
    Ok((!fault.is_empty()).then(|| fault.to_string_lossy().into_owned()))
}

pub(super) fn bounds<T>(Range { start, end }: Range<*const T>) -> [usize; 2] {
    [start as usize, end as usize]
}

/// Compiles and opens a library for good, and finds `symbol` in it.
fn build(text: &str, flags: &[&str], scope: i32, symbol: &str) -> Result<*mut c_void> {
    let key = format!("g++ {} {FLAGS:?} {flags:?}\n{text}", std::env::consts::ARCH);
    let library = DiskCache::from_environment().get_or_make(&key, || compile(text, flags))?;
    let failed = |cause: &dyn std::fmt::Debug| {
        error!(Backend, "the emulator cannot open its code: {cause:?}")
    };
    let mut file = tempfile::NamedTempFile::new().map_err(|cause| failed(&cause))?;
    file.write_all(&library).map_err(|cause| failed(&cause))?;
    // SAFETY: the library is ours, and runs nothing when it is opened.
    unsafe {
        let library = Library::open(Some(file.path().as_os_str()), RTLD_NOW | scope)
            .map_err(|cause| failed(&cause))?;
        let address = *library.get::<*mut c_void>(symbol).map_err(|cause| failed(&cause))?;
        std::mem::forget(library);
        Ok(address)
    }
}

fn compile(text: &str, flags: &[&str]) -> Result<Vec<u8>> {
    let run = || {
        let folder = tempfile::tempdir()?;
        std::fs::write(folder.path().join("text.cpp"), text)?;
        let output = Command::new("g++")
            .args(FLAGS)
            .args(flags)
            .arg("text.cpp")
            .current_dir(&folder)
            .output()?;
        std::io::Result::Ok((
            output,
            std::fs::read(folder.path().join("a.out")).unwrap_or_default(),
        ))
    };
    let (output, library) = run().map_err(|cause| {
        error!(Unavailable, "the emulator cannot run g++ ({cause}); install GCC 12 or later")
    })?;
    ensure!(
        output.status.success(),
        Backend,
        "g++ failed:\n{}",
        String::from_utf8_lossy(&output.stderr)
    );
    Ok(library)
}
