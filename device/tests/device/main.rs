//! The device layer on every backend.

mod arrays;
mod copy;
// The test support turns CUDA and the emulator on for Linux.
#[cfg(target_os = "linux")]
mod emulator;
#[cfg(target_os = "linux")]
mod guard_pages;
mod interop;
mod math;
#[cfg(target_os = "linux")]
mod methods;
mod reduce;
#[cfg(target_os = "linux")]
mod shared_types;
mod streams;
#[cfg(target_os = "linux")]
mod subprocess;
mod views;

#[global_allocator]
static ALLOCATOR: warpmath_test_support::Allocator = warpmath_test_support::Allocator;
