//! The device layer on every backend.

mod arrays;
mod copy;
#[cfg(feature = "emulator")]
mod emulator;
mod interop;
mod streams;
mod views;
