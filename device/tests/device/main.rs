//! The device layer on every backend.

mod arrays;
mod copy;
#[cfg(feature = "emulator")]
mod emulator;
mod interop;
mod math;
mod streams;
#[cfg(all(target_os = "linux", feature = "cuda-unversioned"))]
mod subprocess;
mod views;
