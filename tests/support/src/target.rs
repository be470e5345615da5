use warpmath_device::{AnyDevice, Device};

use crate::devices;

/// What a device can afford: a GPU compiles a kernel for each new kind of call, the emulator slowly.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Target {
    /// The host.
    Cpu,
    /// A real GPU.
    Gpu,
    /// The GPU that is emulated on the host.
    Emulator,
}

impl Target {
    /// The kind of `dev`.
    pub fn of(dev: &AnyDevice) -> Self {
        match dev.as_cuda() {
            None => Self::Cpu,
            Some(_) if dev.info().name == "Emulated GPU" => Self::Emulator,
            Some(_) => Self::Gpu,
        }
    }
}

/// Every device but the emulator.
pub fn hardware() -> Vec<AnyDevice> {
    devices()
        .into_iter()
        .filter(|dev| Target::of(dev) != Target::Emulator)
        .collect()
}
