//! Devices, random data and awkward layouts for the test suites.

mod allocator;
mod exact;
mod format;
#[cfg(target_os = "linux")]
mod guard_pages;
mod number;
mod peak;
mod placed;
mod target;

use std::path::PathBuf;

pub use allocator::{Allocator, refusing, with_ration};
pub use exact::{ExactComplex, exact_fft, relative_error};
pub use format::{Dyadic, Format, ROUNDINGS};
pub use number::{Number, random_complex, same_bits, same_bits_or_nan};
pub use peak::{is_own_process, peak_bytes};
pub use placed::{Layout, Placed};
pub use rand::RngExt;
use rand::SeedableRng;
pub use rand::rngs::Xoshiro256PlusPlus as Random;
pub use target::{Target, assert_none_fails, catch_panic, hardware, on_hardware, real_gpu};
use warpmath_device::ndarray::ArrayD;
use warpmath_device::{AnyDevice, Cpu, Device, Error, ErrorKind, Real};

/// The CPU, and the GPU that `WARPMATH_DEVICE` names or that is found. Panics if one is asked for
/// and absent.
pub fn devices() -> Vec<AnyDevice> {
    [Some(Cpu::new().into()), gpu()]
        .into_iter()
        .flatten()
        .collect()
}

/// A CPU that runs so many `threads` at once, however few cores this machine has.
pub fn cpu_with_threads(threads: usize) -> Cpu {
    warpmath_simt::ThreadPool::allow_oversubscription();
    Cpu::with_threads(threads).unwrap()
}

/// The GPU of [`devices`].
pub fn gpu() -> Option<AnyDevice> {
    Some(AnyDevice::auto().unwrap()).filter(|dev| dev.as_cuda().is_some())
}

/// Keeps a real GPU's stream busy for a millisecond or so, to widen any race.
pub fn delay(dev: &impl Device) {
    if dev.info().name.starts_with("NVIDIA") {
        (0..4).for_each(|_| drop(dev.zeros::<u8>(512 << 20).unwrap()));
    }
}

/// The folder of outside test files.
pub fn data_folder() -> PathBuf {
    std::env::var_os("WARPMATH_TEST_DATA")
        .expect("WARPMATH_TEST_DATA must name the data folder")
        .into()
}

/// A generator that gives the same values in every run.
pub fn seeded(seed: u64) -> Random {
    Random::seed_from_u64(seed)
}

/// Values from -1 to 1.
pub fn random_reals<T: Real>(random: &mut Random, shape: &[usize]) -> ArrayD<T> {
    ArrayD::from_shape_simple_fn(shape, || T::of(random.random_range(-1.0..1.0)))
}

/// Checks that `outcome` is an error of `kind` whose message has each of `words`.
#[track_caller]
pub fn assert_error<T>(outcome: Result<T, Error>, kind: ErrorKind, words: &[&str]) {
    let Err(error) = outcome else {
        panic!("expected {kind:?}, but the call succeeded")
    };
    assert_eq!(error.kind(), kind, "{error}");
    for word in words {
        assert!(
            error.to_string().contains(word),
            "{word:?} is missing from: {error}"
        );
    }
}
