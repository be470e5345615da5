//! The choice of a device at run time.

use std::str::FromStr;
use std::sync::Arc;

use warpmath_runtime::{Backend, ErrorExt, HasBackend, Token, error};

use crate::{Cpu, Cuda, Device, DeviceInfo, Error, Result};

/// A device that is chosen at run time.
///
/// It parses from `cpu`, `cuda`, `cuda:N` and `auto`.
#[derive(Clone, Debug)]
pub struct AnyDevice {
    choice: Choice,
    /// The value of [`DeviceInfo::passed_over`], or `None` if that is empty.
    passed_over: Option<Arc<[String]>>,
}

#[derive(Clone, Debug)]
enum Choice {
    Cpu(Cpu),
    Cuda(Cuda),
}

impl AnyDevice {
    /// The device that `WARPMATH_DEVICE` names, and an error if that one is absent. Without the
    /// variable, the first usable GPU, or else the CPU.
    ///
    /// If that passes over a GPU, it logs a `tracing` warning with the cause and the cure, and
    /// keeps them in [`DeviceInfo::passed_over`].
    pub fn auto() -> Result<Self> {
        match std::env::var_os("WARPMATH_DEVICE").filter(|name| !name.is_empty()) {
            Some(name) => name
                .to_string_lossy()
                .parse()
                .map_err(|cause: Error| cause.context(format_args!("WARPMATH_DEVICE: "))),
            None => Ok(Self::best()),
        }
    }

    fn best() -> Self {
        let (cuda, passed_over) = Cuda::first_usable();
        for reason in &passed_over {
            tracing::warn!("passing over a GPU: {reason}");
        }
        Self {
            choice: cuda.map_or_else(|| Choice::Cpu(Cpu::new()), Choice::Cuda),
            passed_over: (!passed_over.is_empty()).then(|| passed_over.into()),
        }
    }

    /// The GPU, if this is one.
    pub fn as_cuda(&self) -> Option<&Cuda> {
        match &self.choice {
            Choice::Cpu(_) => None,
            Choice::Cuda(cuda) => Some(cuda),
        }
    }
}

impl From<Cpu> for AnyDevice {
    fn from(cpu: Cpu) -> Self {
        Self { choice: Choice::Cpu(cpu), passed_over: None }
    }
}

impl From<Cuda> for AnyDevice {
    fn from(cuda: Cuda) -> Self {
        Self { choice: Choice::Cuda(cuda), passed_over: None }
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

#[doc(hidden)]
impl HasBackend for AnyDevice {
    #[inline]
    fn backend(&self, _: Token) -> Backend<'_> {
        match &self.choice {
            Choice::Cpu(cpu) => Backend::of(cpu),
            Choice::Cuda(cuda) => Backend::of(cuda),
        }
    }
}

impl Device for AnyDevice {
    fn info(&self) -> DeviceInfo {
        let info = match &self.choice {
            Choice::Cpu(cpu) => cpu.info(),
            Choice::Cuda(cuda) => cuda.info(),
        };
        DeviceInfo { passed_over: self.passed_over.as_deref().unwrap_or_default().to_vec(), ..info }
    }

    fn to_any(&self) -> AnyDevice {
        self.clone()
    }

    fn new_stream(&self) -> Result<Self> {
        let choice = match &self.choice {
            Choice::Cpu(cpu) => Choice::Cpu(cpu.new_stream()?),
            Choice::Cuda(cuda) => Choice::Cuda(cuda.new_stream()?),
        };
        Ok(Self { choice, passed_over: self.passed_over.clone() })
    }
}
