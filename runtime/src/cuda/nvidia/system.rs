//! Finds the driver and its GPUs.

use std::ffi::{CStr, c_char, c_uint};
use std::path::Path;
use std::sync::{LazyLock, OnceLock};

use super::api::{self, Api, Device, LIBRARY};
use crate::cuda::Properties;
use crate::{Result, ensure, error};

const OLDEST_DRIVER: u32 = 12;

/// A driver that has started.
pub(super) struct System {
    pub api: &'static Api,
    /// The major version of the newest CUDA whose code the driver runs.
    pub cuda_major: u32,
    count: usize,
}

/// Why the driver cannot be used.
struct Obstacle {
    /// The cause and the cure.
    message: String,
    /// False if the machine seems to have no GPU, or the user has hidden them all.
    has_gpu: bool,
}

static SYSTEM: LazyLock<Result<System, Obstacle>> = LazyLock::new(System::start);

/// The number of GPUs that the process may use. It is an error if the machine has one that the
/// driver cannot reach.
pub fn count() -> Result<usize> {
    match &*SYSTEM {
        Err(Obstacle { has_gpu: false, .. }) => Ok(0),
        _ => Ok(System::get()?.count),
    }
}

/// Describes a GPU without opening a context on it.
pub fn properties(ordinal: usize) -> Result<Properties> {
    let system = System::get()?;
    let device = system.device(ordinal)?;
    let (mut name, mut memory_bytes) = ([0 as c_char; 256], 0);
    // SAFETY: both outputs are locals, and the last byte of the name stays NUL.
    let name = unsafe {
        system.api.cuDeviceGetName(name.as_mut_ptr(), 255, device)?;
        system.api.cuDeviceTotalMem_v2(&mut memory_bytes, device)?;
        CStr::from_ptr(name.as_ptr()).to_string_lossy().into_owned()
    };
    let attribute = |attribute| system.attribute(device, attribute);
    let architecture = 10 * attribute(api::CAPABILITY_MAJOR)? + attribute(api::CAPABILITY_MINOR)?;
    let multiprocessors = attribute(api::MULTIPROCESSOR_COUNT)? as usize;
    Ok(Properties {
        name,
        architecture,
        multiprocessors,
        memory_bytes,
        l2_bytes: attribute(api::L2_BYTES)? as usize,
        shared_bytes: attribute(api::MAX_SHARED_BYTES)? as usize,
        max_cluster: Properties::max_cluster_of(architecture, multiprocessors),
    })
}

impl System {
    pub(super) fn get() -> Result<&'static Self> {
        SYSTEM.as_ref().map_err(|obstacle| error!(Unavailable, "{}", obstacle.message))
    }

    fn start() -> Result<Self, Obstacle> {
        static API: OnceLock<Api> = OnceLock::new();
        // Without the real library, the kernel module's device file is the one sign of a GPU.
        let without_library =
            |message| Obstacle { message, has_gpu: Path::new("/dev/nvidiactl").exists() };
        let api = Api::load().map_err(|cause| {
            let cause = std::error::Error::source(&cause).unwrap_or(&cause);
            without_library(format!(
                "no NVIDIA driver was found ({LIBRARY}: {}); install one for CUDA {OLDEST_DRIVER} \
                 or later, or use the CPU",
                cause.to_string().trim_start_matches(&format!("{LIBRARY}: "))
            ))
        })?;
        let api = API.get_or_init(|| api);

        let (mut version, mut count) = (0, 0);
        // SAFETY: the outputs are locals.
        let started = unsafe {
            (api.cuInit(0))
                .and_then(|()| api.cuDriverGetVersion(&mut version))
                .and_then(|()| api.cuDeviceGetCount(&mut count))
        };
        started.map_err(|failure| match failure.status {
            api::STUB_LIBRARY => without_library(format!(
                "{LIBRARY} is the CUDA toolkit's stub, not a driver; take the toolkit's `stubs` \
                 folder off LD_LIBRARY_PATH, or use the CPU"
            )),
            status => Obstacle {
                message: format!(
                    "no GPU is usable ({failure}); check nvidia-smi and CUDA_VISIBLE_DEVICES, or \
                     use the CPU"
                ),
                has_gpu: status != api::NO_DEVICE,
            },
        })?;
        let cuda_major = version as u32 / 1000;
        if cuda_major < OLDEST_DRIVER {
            let message = format!(
                "the NVIDIA driver is for CUDA {cuda_major}; install one for CUDA {OLDEST_DRIVER} \
                 or later"
            );
            return Err(Obstacle { message, has_gpu: count > 0 });
        }
        Ok(Self { api, cuda_major, count: count as usize })
    }

    pub(super) fn device(&self, ordinal: usize) -> Result<Device> {
        let count = self.count;
        ensure!(
            ordinal < count,
            Unavailable,
            "there is no GPU {ordinal}; choose an ordinal below {count}, or check \
             CUDA_VISIBLE_DEVICES"
        );
        let mut device = 0;
        // SAFETY: `device` is a local.
        unsafe { self.api.cuDeviceGet(&mut device, ordinal as i32) }?;
        Ok(device)
    }

    pub(super) fn attribute(&self, device: Device, attribute: c_uint) -> Result<u32> {
        let mut value = 0;
        // SAFETY: `value` is a local.
        unsafe { self.api.cuDeviceGetAttribute(&mut value, attribute, device) }?;
        Ok(value as u32)
    }
}
