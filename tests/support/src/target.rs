use warpmath_device::{AnyDevice, Device};

use crate::devices;

/// What a device can afford: a GPU compiles a kernel for each new kind of call, the emulator
/// slowly.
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

/// Panics with what `failure` says of any of the `cases` on `dev`.
///
/// A GPU gets them from `gpu_threads` threads, which compile their kernels at once.
pub fn assert_none_fails<Case: Sync>(
    dev: &AnyDevice,
    gpu_threads: usize,
    cases: &[Case],
    failure: impl Fn(&Case) -> Option<String> + Sync,
) {
    let threads = if Target::of(dev) == Target::Gpu {
        gpu_threads
    } else {
        1
    };
    let failures: Vec<String> = std::thread::scope(|scope| {
        // Neighbours often share a kernel, so they stay on one thread.
        let workers: Vec<_> = (cases.chunks(cases.len().div_ceil(threads)))
            .map(|cases| scope.spawn(|| Vec::from_iter(cases.iter().filter_map(&failure))))
            .collect();
        workers
            .into_iter()
            .flat_map(|worker| worker.join().unwrap())
            .collect()
    });
    assert!(
        failures.is_empty(),
        "{} of {} cases fail on {}:\n{}",
        failures.len(),
        cases.len(),
        dev.info().name,
        failures[..failures.len().min(20)].join("\n")
    );
}
