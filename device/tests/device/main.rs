//! The device layer on every backend.

mod arrays;
mod copy;
// The test support turns the emulator on for Linux.
#[cfg(target_os = "linux")]
mod emulator;
#[cfg(target_os = "linux")]
mod guard_pages;
mod interop;
mod math;
#[cfg(target_os = "linux")]
mod reduce;
#[cfg(target_os = "linux")]
mod shared_types;
mod streams;
#[cfg(all(target_os = "linux", feature = "cuda-unversioned"))]
mod subprocess;
mod views;

#[global_allocator]
static ALLOCATOR: warpmath_test_support::Allocator = warpmath_test_support::Allocator;
