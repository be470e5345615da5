//! Chooses the devices of a test, and runs its cases on them.

use std::panic::{AssertUnwindSafe, catch_unwind};

use warpmath_device::{AnyDevice, Device, Result};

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

/// A real GPU, for a test that is ignored by default. Panics if there is none, so that such a test
/// cannot pass without running.
#[track_caller]
pub fn real_gpu() -> AnyDevice {
    let dev = AnyDevice::auto().unwrap();
    assert_eq!(
        Target::of(&dev),
        Target::Gpu,
        "this test needs a GPU: {:?}",
        dev.info()
    );
    dev
}

/// Runs `check` on all [`hardware`]. It first prints `label` and the device, so that the last lines
/// of a failed test's output say where it was.
pub fn on_hardware(label: &str, check: &dyn Fn(&AnyDevice) -> Result<()>) {
    for dev in hardware() {
        println!("== {label} on {}", dev.info().name);
        check(&dev).unwrap();
    }
}

/// The result of `run`, or the message of its panic.
pub fn catch_panic<R>(run: impl FnOnce() -> R) -> Result<R, String> {
    catch_unwind(AssertUnwindSafe(run)).map_err(|panic| {
        let formatted = panic.downcast_ref::<String>().map(String::as_str);
        formatted
            .or(panic.downcast_ref::<&str>().copied())
            .unwrap_or("a panic")
            .to_owned()
    })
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
