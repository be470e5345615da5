//! NVIDIA's run-time compiler, opened at run time.

use std::cmp::Reverse;
use std::ffi::{CString, OsString, c_char, c_int, c_void};
use std::fmt;
use std::path::Path;
use std::ptr::{null, null_mut};

use libloading::Library;

use crate::cuda::Properties;
use crate::cuda::driver::Program;
use crate::{Result, ensure, error};

/// How to get an NVRTC whose code a driver for CUDA `driver_major` can load.
fn cure(driver_major: u32) -> String {
    let (major, package) = match driver_major {
        ..=12 => (12, "nvidia-cuda-nvrtc-cu12"),
        _ => (13, "nvidia-cuda-nvrtc"),
    };
    format!(
        "install the CUDA {major} toolkit, or `pip install {package}` and set WARPMATH_NVRTC to \
         the path of its library"
    )
}

/// What NVRTC makes, and for which compute capability.
#[derive(Clone, Copy)]
pub(super) enum Target {
    /// Machine code.
    Cubin(u32),
    /// Text with a final NUL, which the driver compiles for any later GPU.
    Ptx(u32),
}

impl fmt::Display for Target {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            // The warpgroup instructions exist only in code that is for this one architecture, and
            // that therefore runs on no later one.
            Self::Cubin(90) => write!(f, "sm_90a"),
            Self::Cubin(architecture) => write!(f, "sm_{architecture}"),
            Self::Ptx(architecture) => write!(f, "compute_{architecture}"),
        }
    }
}

type Handle = *mut c_void;
type Status = c_int;
type GetSize = unsafe extern "C" fn(Handle, *mut usize) -> Status;
type GetBytes = unsafe extern "C" fn(Handle, *mut u8) -> Status;
type Create = unsafe extern "C" fn(
    *mut Handle,
    *const c_char,
    *const c_char,
    c_int,
    *const *const c_char,
    *const *const c_char,
) -> Status;

pub(super) struct Nvrtc {
    version: (c_int, c_int),
    architectures: Vec<c_int>,
    create: Create,
    compile: unsafe extern "C" fn(Handle, c_int, *const *const c_char) -> Status,
    destroy: unsafe extern "C" fn(*mut Handle) -> Status,
    log: (GetSize, GetBytes),
    cubin: (GetSize, GetBytes),
    ptx: (GetSize, GetBytes),
}

impl Nvrtc {
    /// The library at `WARPMATH_NVRTC`, or else the newest whose code a driver for CUDA
    /// `driver_major` can load.
    pub(super) fn open(driver_major: Option<u32>) -> Result<Self> {
        Self::find(std::env::var_os("WARPMATH_NVRTC"), driver_major.unwrap_or(u32::MAX))
    }

    fn find(path: Option<OsString>, newest: u32) -> Result<Self> {
        let cure = cure(newest);
        if let Some(path) = path.filter(|path| !path.is_empty()) {
            let nvrtc = Self::load(&path).map_err(|cause| {
                let cause = std::error::Error::source(&cause).unwrap_or(&cause);
                error!(Unavailable, "WARPMATH_NVRTC is not an NVRTC library ({cause}); {cure}")
            })?;
            let major = nvrtc.version.0 as u32;
            ensure!(
                (12..=newest).contains(&major),
                Unavailable,
                "WARPMATH_NVRTC is NVRTC {major}, but it must be 12 or later, and no newer than \
                 the driver's CUDA {newest}; {cure}"
            );
            return Ok(nvrtc);
        }
        let file = |major| {
            if cfg!(windows) {
                format!("nvrtc64_{major}0_0.dll")
            } else {
                format!("libnvrtc.so.{major}")
            }
        };
        let files: Vec<_> =
            [13, 12].into_iter().filter(|&major| major <= newest).map(file).collect();
        let found = files.iter().find_map(|file| Self::load(&file.into()).ok());
        found.ok_or_else(|| {
            error!(Unavailable, "NVRTC was not found ({}); {cure}", files.join(" or "))
        })
    }

    /// Opens the library at `path`. It stays open for good, so its functions stay valid.
    fn load(path: &OsString) -> Result<Self, libloading::Error> {
        // SAFETY: the signatures are those of nvrtc.h, and the outputs are locals of the right
        // size.
        unsafe {
            let library = Library::new(path)?;
            let (mut version, mut count) = ((0, 0), 0);
            library
                .get::<unsafe extern "C" fn(*mut c_int, *mut c_int) -> Status>("nvrtcVersion")?(
                &mut version.0,
                &mut version.1,
            );
            library
                .get::<unsafe extern "C" fn(*mut c_int) -> Status>("nvrtcGetNumSupportedArchs")?(
                &mut count,
            );
            let mut architectures = vec![0; count as usize];
            library.get::<unsafe extern "C" fn(*mut c_int) -> Status>("nvrtcGetSupportedArchs")?(
                architectures.as_mut_ptr(),
            );
            let nvrtc = Self {
                version,
                architectures,
                create: *library.get("nvrtcCreateProgram")?,
                compile: *library.get("nvrtcCompileProgram")?,
                destroy: *library.get("nvrtcDestroyProgram")?,
                log: (*library.get("nvrtcGetProgramLogSize")?, *library.get("nvrtcGetProgramLog")?),
                cubin: (*library.get("nvrtcGetCUBINSize")?, *library.get("nvrtcGetCUBIN")?),
                ptx: (*library.get("nvrtcGetPTXSize")?, *library.get("nvrtcGetPTX")?),
            };
            // NVRTC opens its builtins by name alone, which finds them beside it only if they are
            // open already.
            let (major, minor) = version;
            let builtins = if cfg!(windows) {
                format!("nvrtc-builtins64_{major}{minor}.dll")
            } else {
                format!("libnvrtc-builtins.so.{major}.{minor}")
            };
            let builtins = Library::new(Path::new(path).with_file_name(builtins).as_os_str());
            std::mem::forget((library, builtins));
            Ok(nvrtc)
        }
    }

    /// Machine code for a GPU that this version knows, and PTX for a newer one.
    pub(super) fn target(
        &self,
        Properties { name, architecture, .. }: &Properties,
    ) -> Result<Target> {
        let known = self.architectures.iter().map(|&known| known as u32);
        if known.clone().any(|known| known == *architecture) {
            return Ok(Target::Cubin(*architecture));
        }
        // The first of a generation is the safest: CUDA 13 renumbered a later one, sm_101.
        let older = known.filter(|known| known < architecture);
        let (major, minor) = self.version;
        older.max_by_key(|&known| (known / 10, Reverse(known))).map(Target::Ptx).ok_or_else(|| {
            error!(
                Unavailable,
                "NVRTC {major}.{minor} no longer compiles for {name} (sm_{architecture}); use an \
                 older version"
            )
        })
    }

    fn options(program: &Program, target: Target) -> [String; 4] {
        // A generic lambda cannot be marked as device code.
        let all_on_device = "--device-as-default-execution-space".into();
        [
            format!("--gpu-architecture={target}"),
            format!("--fmad={}", program.contracts),
            "--std=c++17".into(),
            all_on_device,
        ]
    }

    /// All that the compiled code depends on.
    pub(super) fn cache_key(&self, program: &Program, target: Target) -> String {
        format!("{:?} {:?}\n{}", self.version, Self::options(program, target), program.text)
    }

    pub(super) fn compile(&self, program: &Program, target: Target) -> Result<Vec<u8>> {
        let (architecture, code) = match target {
            Target::Cubin(architecture) => (architecture, self.cubin),
            Target::Ptx(architecture) => (architecture, self.ptx),
        };
        let _span = tracing::info_span!("compile", kernel = program.entry, architecture).entered();
        let c_string = |text: &str| CString::new(text).expect("our sources have no NUL");
        let (text, name) = (c_string(&program.text), c_string(&program.entry));
        let options = Self::options(program, target).map(|option| c_string(&option));
        let options = options.each_ref().map(|option| option.as_ptr());
        let mut handle = null_mut();
        // SAFETY: the strings outlive the calls, and each buffer has the size that NVRTC asked for.
        unsafe {
            let status =
                (self.create)(&mut handle, text.as_ptr(), name.as_ptr(), 0, null(), null());
            ensure!(status == 0, Backend, "nvrtcCreateProgram failed with code {status}");
            let status = (self.compile)(handle, options.len() as c_int, options.as_ptr());
            let (get_size, get_bytes) = if status == 0 { code } else { self.log };
            let mut size = 0;
            let sized = get_size(handle, &mut size);
            let mut output = vec![0; size];
            let fetched = if sized == 0 { get_bytes(handle, output.as_mut_ptr()) } else { sized };
            (self.destroy)(&mut handle);
            ensure!(
                status == 0,
                Backend,
                "NVRTC failed on {} with code {status}:\n{}",
                program.entry,
                String::from_utf8_lossy(&output).trim_end_matches('\0')
            );
            ensure!(
                fetched == 0,
                Backend,
                "NVRTC failed with code {fetched} to hand over {}",
                program.entry
            );
            Ok(output)
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_missing_library_is_reported_with_the_cure() {
        let error = Nvrtc::find(Some("no/such/library".into()), 13).err().unwrap();
        assert_eq!(error.kind(), crate::ErrorKind::Unavailable);
        let words = ["no/such/library", "`pip install nvidia-cuda-nvrtc`"];
        assert!(words.iter().all(|words| error.to_string().contains(words)));
    }
}
