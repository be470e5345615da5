use std::str::FromStr;

use crate::backend::{Backend, error};
use crate::device::sealed;
use crate::{Cpu, Cuda, Device, DeviceInfo, Error, Result};

/// A device that is chosen at run time.
///
/// It parses from `cpu`, `cuda`, `cuda:N` and `auto`.
#[derive(Clone, Debug)]
pub struct AnyDevice(Choice);

#[derive(Clone, Debug)]
enum Choice {
    Cpu(Cpu),
    Cuda(Cuda),
}

impl AnyDevice {
    /// The device that `WARPMATH_DEVICE` names, and an error if that one is absent. Without the
    /// variable, the first usable GPU, or else the CPU.
    pub fn auto() -> Result<Self> {
        match std::env::var_os("WARPMATH_DEVICE").filter(|name| !name.is_empty()) {
            Some(name) => name.to_string_lossy().parse().map_err(|cause: Error| {
                Error::new(cause.kind(), format!("WARPMATH_DEVICE: {cause}"))
            }),
            None => Ok(Self::best()),
        }
    }

    fn best() -> Self {
        Cuda::first_usable().map_or_else(|| Cpu::new().into(), Self::from)
    }

    /// The GPU, if this is one.
    pub fn as_cuda(&self) -> Option<&Cuda> {
        match &self.0 {
            Choice::Cpu(_) => None,
            Choice::Cuda(cuda) => Some(cuda),
        }
    }
}

impl From<Cpu> for AnyDevice {
    fn from(cpu: Cpu) -> Self {
        Self(Choice::Cpu(cpu))
    }
}

impl From<Cuda> for AnyDevice {
    fn from(cuda: Cuda) -> Self {
        Self(Choice::Cuda(cuda))
    }
}

impl FromStr for AnyDevice {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        let unknown = || {
            error!(InvalidArgument, "the device is {name:?}; expected cpu, cuda, cuda:N or auto")
        };
        let name = name.trim().to_ascii_lowercase();
        let (kind, ordinal) = match name.split_once(':') {
            Some((kind, ordinal)) => (kind, Some(ordinal.parse().map_err(|_| unknown())?)),
            None => (name.as_str(), None),
        };
        match (kind, ordinal) {
            ("auto", None) => Ok(Self::best()),
            ("cpu", None) => Ok(Cpu::new().into()),
            ("cuda", _) => Cuda::new(ordinal.unwrap_or(0)).map(Self::from),
            ("emulator", _) => Cuda::emulated(ordinal.unwrap_or(0)).map(Self::from),
            _ => Err(unknown()),
        }
    }
}

impl sealed::Device for AnyDevice {
    #[inline]
    fn backend(&self) -> Backend<'_> {
        match &self.0 {
            Choice::Cpu(cpu) => cpu.backend(),
            Choice::Cuda(cuda) => cuda.backend(),
        }
    }
}

impl Device for AnyDevice {
    fn info(&self) -> DeviceInfo {
        match &self.0 {
            Choice::Cpu(cpu) => cpu.info(),
            Choice::Cuda(cuda) => cuda.info(),
        }
    }

    fn to_any(&self) -> AnyDevice {
        self.clone()
    }

    fn new_stream(&self) -> Result<Self> {
        match &self.0 {
            Choice::Cpu(cpu) => cpu.new_stream().map(Self::from),
            Choice::Cuda(cuda) => cuda.new_stream().map(Self::from),
        }
    }
}
