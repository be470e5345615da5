//! The device layer on every backend.

mod arrays;
mod copy;
#[cfg(feature = "emulator")]
mod emulator;
#[cfg(target_os = "linux")]
mod guard_pages;
mod interop;
mod math;
mod streams;
#[cfg(all(target_os = "linux", feature = "cuda-unversioned"))]
mod subprocess;
mod views;

#[global_allocator]
static ALLOCATOR: warpmath_test_support::Allocator = warpmath_test_support::Allocator;
