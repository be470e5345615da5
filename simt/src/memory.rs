//! The memory of a kernel: aligned buffers, global pointers and shared scratch.

mod buffer;
mod global;
mod shared;

pub use buffer::{Buffer, advise_huge_pages};
pub use global::{CACHE_LINE, Global, Stores, copy_strided};
pub use shared::Shared;
#[cfg(unix)]
pub(crate) use shared::abandon_locked_scratch;
