//! Arrays and views without their element type, for code that is compiled once.

mod array;
mod derived;
mod host;
mod view;

pub use array::{Purpose, RawArray};
pub(crate) use view::MemorySpace;
pub use view::{RawView, RawViewMut};
