//! Multigrid and eigenpairs on every backend.

mod amg;
mod lobpcg;
#[cfg(target_os = "linux")]
mod memory;
mod models;
